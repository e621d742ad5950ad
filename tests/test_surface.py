"""The public surface is a promise for good. fixtures/surface.json may gain entries, and lose none.

After an addition, `python -m tests.test_surface` writes the file again. It keeps whatever was
there, so a name that has gone still fails.
"""

import inspect
import json
import re
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args

import polars as pl
import pytest

import countcost as cc
from countcost import learn
from countcost.cli.application import application
from countcost.engines.export.dialects import DIALECTS
from countcost.policy.capacity import PERIODS
from countcost.report.charts import catalogue, watched

ROOT = Path(__file__).parents[1]
PINNED, EXAMPLES = ROOT / "tests/fixtures/surface.json", ROOT / "examples"
# Under these keys, the next key is the user's own: a model, a class or a column.
NAMED_BY_USER = re.compile(
    r"(models|per_class|action_shares|class_shares|share_intervals|left_out|swaps\.classes"
    r"|costs\.actual(\.\*)?|^\w+\.prevalence)$"
)


def parameters(name, function):
    yield name
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        if one.name != "self" and not one.name.startswith("_"):
            where = "keyword" if one.kind is one.KEYWORD_ONLY else place
            default = "" if one.default is one.empty else f"={one.default!r}"
            yield f"{name}({where}: {one.name}{default})"


def python_names():
    for module in (cc, learn):
        for short in module.__all__:
            name, thing = f"{module.__name__}.{short}", getattr(module, short)
            if not inspect.isclass(thing):
                yield from parameters(name, thing)
                continue
            is_built_by_users = short in ("Costs", "Confusion") or short.endswith("Classifier")
            yield from parameters(name, thing) if is_built_by_users else [name]
            ours = [base for base in thing.__mro__ if base.__module__.startswith("countcost")]
            members = [member for base in ours for member in vars(base)]
            members += [field.name for field in fields(thing)] if is_dataclass(thing) else []
            # scikit-learn writes the set_*_request methods, and they differ between its releases.
            for member in (m for m in members if not re.match(r"_|set_\w+_request", m)):
                value = getattr(thing, member, None)
                is_method = inspect.isfunction(value) or inspect.ismethod(value)
                full = f"{name}.{member}"
                yield from parameters(full, value) if is_method else [full]


def inside(path, kind):
    """The attributes of the private records that a type holds, which are also their JSON keys."""
    for part in get_args(kind):
        yield from inside(path, part)
    if not inspect.isclass(kind) or not kind.__module__.startswith("countcost."):
        return
    if any(kind is getattr(module, name) for module in (cc, learn) for name in module.__all__):
        return
    own = {f.name: f.type for f in fields(kind)} if is_dataclass(kind) else kind.__annotations__
    for name in (name for name in own if not name.startswith("_")):
        yield f"{path}.{name}"
        yield from inside(f"{path}.{name}", own[name])


def records():
    """Unlike `outputs`, this does not depend on some run's giving each key a value."""
    for kind in (cc.Evaluation, cc.Lift, cc.Monitoring, learn.Training):
        for field in (field for field in fields(kind) if not field.name.startswith("_")):
            yield from inside(f"{kind.__name__}.{field.name}", field.type)
    for kind in (cc.Policy, cc.Ranking, cc.Confusion):
        for name, method in inspect.getmembers(kind, inspect.isfunction):
            if not name.startswith("_"):
                yield from inside(f"{kind.__name__}.{name}()", method.__annotations__.get("return"))


def choices():
    """The words that some options take."""
    named = {"chart": catalogue.CHARTS, "monitor chart": watched.CHARTS}
    for option, words in (named | {"dialect": DIALECTS, "period": PERIODS}).items():
        yield from (f"{option} {word}" for word in words)


def flags():
    for name, command in application().commands.items():
        for parameter in command.params:
            yield from (f"{name} {flag}" for flag in parameter.opts if flag.startswith("-"))


def keys(path, value):
    if isinstance(value, list):
        for item in value:
            yield from keys(path, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{'*' if NAMED_BY_USER.search(path) else key}"
            yield inner
            yield from keys(inner, item)


def decided(credit):
    options = {"actual": "actual", "positive": "bad", "score": "forest", "rule": "bayes"}
    policy = cc.evaluate(credit, **options).policy()
    return policy.decide(credit.select("forest"), details=True).columns[1:]


def outputs():
    credit = pl.read_csv(EXAMPLES / "german_credit.csv").with_columns(big=pl.col("amount") > 3000)
    options = {"actual": "actual", "positive": "bad", "score": ["logistic", "forest"], "fp": 1}
    results = [
        cc.evaluate(credit, **options, fn=5, by="big", costliest=1, prevalence={"bad": 0.2}),
        cc.evaluate(credit, **options, fn="amount / 500", capacity={"bad": 100}),
        # A threshold above every score gives a warning.
        cc.evaluate(credit, **options, fn=5, threshold=50),
        cc.lift(credit, **options, fn=5, budget=100, contact_cost=1),
    ]
    policy = cc.evaluate(credit, **options, fn=5, require="share(good) >= 20%").policy()
    later = credit.with_columns(pl.col("logistic", "forest") / 5, week=pl.int_range(1_000) // 250)
    results.append(cc.monitor(later, policy=policy, time="week", actual="actual", gate=0))
    results.append(cc.evaluate(later, **options, fn=5, time="week"))
    limits = {"force": "bad if amount > 9000", "require": "share(good) >= 20%", "gate": "1%"}
    results.append(cc.evaluate(credit, **options, fn=5, **limits, against=policy))
    yield from (f"decide column {name}" for name in decided(credit))
    some = credit.with_columns(
        actual=pl.when(pl.col("forest") < 0.6).then("actual"), old=pl.lit("bad")
    )
    options |= {"fn": "amount / 500", "by": "big", "against": "old"}
    results.append(cc.evaluate(some, **options, keep_unlabelled=True))
    for result in results:
        command = {cc.Lift: "lift", cc.Monitoring: "monitor"}.get(type(result), "evaluate")
        yield from keys(command, result.to_dict())
        yield from (f"{command} chart {name}" for name in result.charts)
        for name in result.tables:
            columns = result.table(name).columns
            yield from (f"{command} table {name}: {c}" for c in columns if c not in result.actions)
    ranks = cc.ranking([1, 0], [0.9, 0.1])
    for name, result in (
        ("cheapest", ranks.cheapest(cc.Costs.binary(fn=5, fp=1))),
        ("profit", ranks.credit_profit()),
    ):
        yield from (f"{name}.{field.name}" for field in fields(result))
    trained = learn.train(
        credit, target="actual", positive="bad", fn=5, fp=1, models="logistic", methods="plain"
    )
    yield from keys("train", trained.to_dict())


def warning_codes():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    return re.findall(r'Notice\(\s*"(\w+)"', source)


PARTS = {"python": python_names, "flags": flags, "outputs": outputs, "warnings": warning_codes}
PARTS |= {"records": records, "choices": choices}


@pytest.mark.parametrize("part", PARTS)
def test_the_surface_is_the_pinned_one(part):
    pinned, found = set(json.loads(PINNED.read_text())[part]), set(PARTS[part]())
    assert sorted(pinned - found) == [], "These were released, and must keep working."
    assert sorted(found - pinned) == [], "Pin these, if they are meant to be public."


def test_the_manual_names_every_flag_and_warning():
    manual = "".join(path.read_text("utf-8") for path in ROOT.glob("docs/*.md"))
    words = {flag.split()[1] for flag in flags()} | set(warning_codes())
    assert sorted(words - set(re.findall(r"[\w-]+", manual))) == []


if __name__ == "__main__":
    before = json.loads(PINNED.read_text()) if PINNED.exists() else {}
    now = {part: sorted({*before.get(part, ()), *find()}) for part, find in PARTS.items()}
    PINNED.write_text(json.dumps(now, indent=1) + "\n")
