"""For random options, `decide` and a saved policy give each row the action that was charged."""

import warnings

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.cli.main import run

ROWS = 60
ENTRIES = ["0", "1", "2", "15", "-3", "7/2", "amount", "0.1 * amount", "20 - amount"]


def draw(seed):
    """A table in which every row is a segment of its own, and options to judge it by."""
    random = np.random.default_rng(seed)

    def one_of(*choices):
        return choices[random.integers(len(choices))]

    classes = one_of("ab", "ab", "ab", "abc")
    actions = one_of(classes, ("go", "stop"), ("stop", "go"), ("go", "check", "stop"))
    chances = random.dirichlet(np.ones(len(classes)), ROWS)
    actual = np.array([*classes, *(random.choice(list(classes), p=p) for p in chances)])[:ROWS]
    table = pl.DataFrame(
        {f"p_{label}": chances[:, k] for k, label in enumerate(classes)}
        | {
            "actual": actual,
            "said": np.array(list(classes))[chances.argmax(axis=1)],
            # The classes' amounts differ, which is what can make the labels matter.
            "amount": random.lognormal(np.where(actual == "a", *random.uniform(0, 4, 2))),
            "day": random.choice(["007", "7", "mon"], ROWS),
            "row": [f"{row:02}" for row in range(ROWS)],
        }
    )
    costs = {label: {action: one_of(*ENTRIES) for action in actions} for label in classes}
    options = one_of({"score": "p_a"}, {"proba": "p_{}"}, {"proba": "p_{}"}, {"predicted": "said"})
    if "predicted" not in options:
        options |= one_of({}, {"rule": "bayes"}, {"threshold": round(random.random(), 2)})
        cap = {"capacity": f"{one_of(*actions)}={one_of(5, '25%')}"}
        options |= one_of({}, {}, cap, cap | {"per": "day"})
    return table, costs, options | {"positive": "a"}


def charged(table, costs, options):
    """The result, and what it charged for each row."""
    result = cc.evaluate(table, actual="actual", costs=costs, by="row", **options)
    (model,) = result.models.values()
    return result, np.array([segment.total_cost for segment in model.segments])


def paid(table, costs, actions):
    cases = zip(table["actual"], actions, table["amount"], strict=True)
    return [eval(costs[label][action], {"amount": amount}) for label, action, amount in cases]


def counted(result, table, actions):
    return [
        [((table["actual"] == label) & (actions == action)).sum() for action in result.actions]
        for label in result.classes
    ]


def test_decide_gives_the_actions_that_evaluate_charged(tmp_path, capsys):
    new, out, outcomes = tmp_path / "new.parquet", tmp_path / "out.parquet", []
    for seed in range(250):
        table, costs, options = draw(seed)
        try:
            result, cost_of_row = charged(table, costs, options)
        except cc.InputError:
            continue
        (model,) = result.models.values()
        result.policy().save(tmp_path / "policy.json")
        with warnings.catch_warnings(action="ignore"):
            policy = cc.Policy.load(tmp_path / "policy.json")
            decided = [policy.decide(table.drop("actual"))["action"]]
        if options.keys() & {"rule", "threshold", "predicted"}:
            rows = [{"actual": label, **row} for label, row in costs.items()]
            pl.DataFrame(rows).write_csv(tmp_path / "costs.csv")
            table.drop("actual").write_parquet(new)
            flags = [f"--{key}={value}" for key, value in options.items()]
            flags += [f"--costs={tmp_path / 'costs.csv'}", f"--out={out}"]
            outcomes.append(run(["decide", str(new), *flags]))
            if outcomes[-1] == 0:
                decided.append(pl.read_parquet(out)["action"])
            else:
                assert "have no classes" in " ".join(capsys.readouterr().err.split()), seed
        for actions in decided:
            assert paid(table, costs, actions) == pytest.approx(cost_of_row), seed
            assert counted(result, table, actions) == model.confusion.counts.tolist(), seed
    assert outcomes.count(0) > 50 and outcomes.count(2) > 2
