"""Every other option, with outcomes missing: no row without a class is taken for one of a class."""

import json
from itertools import product

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.engines import choosing
from tests.engines.contract import assert_same

TWO = {"actual": "actual", "fn": 2, "fp": 3, "score": "score"}
FIXED = TWO | {"threshold": 0.5}
REVIEW = {
    "1": {"pass": "2 * amount", "review": 0.6, "text": "0.2 + amount", "stop": 0},
    "0": {"pass": 0, "review": 0.6, "text": 0.1, "stop": 3},
}
WAYS = {
    "bounds": {"keep_unlabelled": True},
    "estimates": {"propensity": "p"},
    "both": {"propensity": "p_or_never"},
}
OPTIONS = {
    "a capacity": TWO | {"capacity": {"1": 90}, "per": "day", "against": "today", "gate": "5%"},
    "queues": {"actual": "actual", "score": "score", "costs": REVIEW, "force": "stop if amount > 2"}
    | {"capacity": {"review": "10%", "text": "10%"}, "costliest": 3},
    "requirements": TWO | {"require": ["share(1) >= 50%", "total(amount, among=0) <= 500"]},
    "segments": TWO | {"score": ["score", "amount"], "by": ["day", "today"], "weight": "w"},
    "groups": TWO | {"fn": "amount", "group": "customer", "adjust_for": "day"},
}


def logged(cases=900, seed=0):
    """Those who score 0.6 are seen, a third of those from 0.1, and in `p` of the others too."""
    random = np.random.default_rng(seed)
    score = random.random(cases).round(3)
    truth, p = (random.random(cases) < score).astype(int), np.where(score >= 0.6, 1, 1 / 3)
    seen = random.random(cases) < p
    return pl.DataFrame(
        {
            "score": score,
            "truth": truth,
            "p": p,
            "p_or_never": np.where(score < 0.1, 0, p),
            "seen": seen,
            "today": (score >= 0.6) * 1,
            "amount": random.lognormal(0, 0.5, cases).round(2),
            "w": random.choice([0.5, 2.0], cases),
            "day": random.choice(["mon", "tue", "wed"], cases),
            "customer": random.integers(cases // 3, size=cases),
        }
    )


def seen(table, way):
    is_seen = pl.col("seen") & (pl.col(WAYS[way].get("propensity", "p")) > 0)
    return table.with_columns(actual=pl.when(is_seen).then("truth"))


def figures(result):
    """Those that do not list the classes in order."""
    model = result.models[result.verdict.best]
    found = {
        "threshold": model.threshold,
        "shares": [model.action_shares[action] for action in sorted(result.actions)],
        "costs": [model.total_cost, model.bounds, result.baseline.total_cost],
        "marks": [one and one.total_cost for one in (result.no_model, result.perfect)],
        "expected": [model.expected.mean_cost, model.expected.interval],
        "comparisons": [one.interval for one in result.verdict.comparisons],
        "required": [[one.value, one.interval, one.mean_cost] for one in model.requirements or ()],
        "segments": [[one.total_cost, one.interval] for one in model.segments or ()],
        "costliest": [one.place for one in model.costliest or ()],
        "worth": [one.worth_of_one_more for one in model.capacities or ()],
        "frozen": (model._workings.frozen or {}).get("mean_cost"),
        "headroom": result.gate and result.gate.headroom,
    }
    return json.loads(json.dumps(found).replace("NaN", "null"))


@pytest.mark.parametrize("way", ["bounds", "estimates"])
@pytest.mark.parametrize("name", OPTIONS)
def test_the_order_of_the_classes_changes_nothing(name, way):
    # Internally, a row without a class holds the first one.
    table, options = seen(logged(), way), OPTIONS[name] | WAYS[way]
    one, other = (cc.evaluate(table, **options, classes=order) for order in ([0, 1], [1, 0]))
    assert one.classes != other.classes
    assert_same(figures(one), figures(other))
    assert " nan" not in one.to_text(details=True, working=True)
    assert all(len(one.table(table_name).columns) for table_name in one.tables)


@pytest.mark.parametrize(
    ("engine", "way"),
    [*product(["stream"], WAYS), *product(["duckdb"], ["bounds", "estimates"]), ("dask", "bounds")],
)
def test_engines_agree_with_memory(engine, way, tmp_path, monkeypatch):
    table = seen(logged(300), way)
    options = TWO | WAYS[way] | {"score": None, "predicted": "said", "by": "day"}
    options |= {"fn": "amount", "against": "today", "gate": "5%"} if engine == "stream" else {}
    table = table.with_columns(said=(pl.col("score") >= 0.5).cast(int))
    expected = cc.evaluate(table, **options).to_dict()
    if engine == "duckdb":
        data = pytest.importorskip("duckdb").from_arrow(table.to_arrow())
    elif engine == "dask":
        data = pytest.importorskip("dask.dataframe").from_pandas(table.to_pandas(), npartitions=2)
    else:
        monkeypatch.setattr(choosing, "MEMORY_BUDGET", 0)
        table.write_parquet(data := tmp_path / "cases.parquet")
    assert_same(cc.evaluate(data, **options).to_dict(), expected)
    with pytest.raises(cc.InputError, match="'actual' has no value.*--keep-unlabelled"):
        cc.evaluate(data, **FIXED)


def test_an_engine_refuses_requirements_by_name():
    data = pytest.importorskip("duckdb").from_arrow(seen(logged(), "estimates").to_arrow())
    with pytest.raises(cc.InputError, match="--require .* with missing outcomes"):
        cc.evaluate(data, **TWO, propensity="p", require="recall >= 80%")


@pytest.mark.parametrize("way", WAYS)
def test_a_segment_is_as_its_rows_would_be_alone(way):
    table, options = seen(logged(), way), FIXED | WAYS[way] | {"weight": "w"}
    result = cc.evaluate(table, **options, by="day")
    for segment in result.models["score"].segments:
        alone = cc.evaluate(table.filter(day=segment.segment), **options).models["score"]
        assert segment.cases == alone.cases
        assert segment.action_shares == pytest.approx(alone.action_shares)
        if way == "estimates":
            assert segment.total_cost == pytest.approx(alone.total_cost)
            assert segment.mean_cost == pytest.approx(alone.mean_cost)
            assert segment.metrics["recall"] == pytest.approx(alone.metrics["recall"])
            assert segment.metrics["auc"] == pytest.approx(alone.metrics["auc"])
        else:
            assert segment.bounds == pytest.approx(alone.bounds) and not segment.metrics
    whole = cc.evaluate(table, **FIXED | {"actual": "truth", "weight": "w"}, by="day")
    for one, other in zip(*(r.models["score"].share_ratios for r in (result, whole)), strict=True):
        assert one.ratio == pytest.approx(other.ratio)
        assert one.interval == pytest.approx(other.interval, abs=0.002)


@pytest.mark.parametrize("way", ["estimates", "both"])
def test_a_segment_with_no_sampled_outcome_has_only_its_shares(way):
    is_blind = (pl.col("day") == "mon") & ((pl.col("p") == 1) | ~pl.col("seen"))
    table = seen(logged(), way).with_columns(blind=is_blind)
    result = cc.evaluate(table, **FIXED | WAYS[way], by="blind")
    others, blind = result.to_dict()["models"]["score"]["segments"]
    key = "bounds" if way == "both" else "total_cost"
    assert blind[key] is None is blind["mean_cost"] is blind["interval"] and others[key]
    assert not any(blind["metrics"].values())
    assert blind["action_shares"]["1"] == (table.filter("blind")["score"] >= 0.5).mean()
    assert "has no estimate" in " ".join(result.to_text().split())


def test_what_freezing_costs_is_weighted_or_else_unknown(tmp_path):
    table, options = seen(logged(), "estimates"), FIXED | {"capacity": {"1": 90}, "per": "day"}
    result = cc.evaluate(table, **options, propensity="p")
    again = cc.evaluate(table, actual="actual", policy=result.policy().freeze(), propensity="p")
    extra = again.models["score"].mean_cost - result.models["score"].mean_cost
    assert extra and result.policy().to_dict()["frozen"]["mean_cost"] == pytest.approx(extra)

    cc.evaluate(table, **options, keep_unlabelled=True).policy().save(tmp_path / "policy.json")
    policy = cc.Policy.load(tmp_path / "policy.json")
    assert policy.freeze().threshold == result.policy().freeze().threshold
    assert "is not known" in " ".join(str(policy.explain()).split())


def test_other_gaps_can_still_be_dropped():
    table = {"actual": [1, 0, None, None], "score": [0.9, 0.7, 0.8, None]}
    result = cc.evaluate(table, **FIXED, keep_unlabelled=True, drop_missing=True)
    assert result.cases == 3 and result.models["score"].bounds == (3, 6)


def test_the_baseline_meets_a_required_share_on_every_row():
    """The two forced cases that were seen stand for six, but only four are forced."""
    table = {
        "actual": [0] * 6 + [None] * 4,
        "p": [1] * 4 + [0.5] * 6,
        "young": [0] * 4 + [1] * 4 + [0] * 2,
        "said": [1] * 10,
    }
    limits = {"force": "1 if young", "require": "share(1) >= 55%", "classes": [1, 0]}
    found = cc.evaluate(
        table, actual="actual", predicted="said", fn=2, fp=3, propensity="p", **limits
    )
    # So a quarter of the six others must be flagged too, and those are estimated to be four.
    assert found.baseline.total_cost == pytest.approx(3 * (6 + 4 / 4))
