"""Segments, against Fairlearn, scikit-learn, known answers and their own rows alone."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics

import countcost as cc
from countcost.cli.main import run
from countcost.engines import choosing
from countcost.evaluation.segments import auc

FIXED = {"actual": "y", "score": "score", "fn": 4, "fp": 1, "threshold": 0.3}


def world(cases=1_500, seed=0, shift=0.0):
    """Only in the north are the scores moved, by `shift` in log-odds. `shop` says nothing."""
    random = np.random.default_rng(seed)
    risk, region = random.normal(-1, 1.4, cases), random.choice(["north", "south", "west"], cases)
    table = {
        "y": 1 * (random.random(cases) < 1 / (1 + np.exp(-risk))),
        "score": np.round(1 / (1 + np.exp(-risk - shift * (region == "north"))), 2),
        "region": region,
        "shop": random.integers(0, 4, cases),
        "weight": random.choice([1.0, 2.0, 5.0], cases),
        "amount": random.lognormal(1, 0.7, cases),
    }
    return pl.DataFrame(table)


def judge(table, **options):
    return cc.evaluate(table, **FIXED | options).models["score"]


def flagged_ratio(model, action="1"):
    return next(one for one in model.share_ratios if one.action == action)


@pytest.mark.parametrize("weight", [None, "weight"])
def test_rates_and_ratios_agree_with_fairlearn(weight):
    fair = pytest.importorskip("fairlearn.metrics")
    table = world(shift=1.0)
    y, score, region = (table[name].to_numpy() for name in ("y", "score", "region"))
    said, weights = 1 * (score >= 0.3), table[weight].to_numpy() if weight else np.ones(len(y))

    def frame(functions, output):
        extra = {name: {"sample_weight": weights} for name in functions}
        return fair.MetricFrame(
            metrics=functions,
            y_true=y,
            y_pred=output,
            sensitive_features=region,
            sample_params=extra,
        )

    rates = {"recall": metrics.recall_score, "precision": metrics.precision_score}
    rates = frame(rates | {"fpr": fair.false_positive_rate, "share": fair.selection_rate}, said)
    aucs = frame({"auc": metrics.roc_auc_score}, score).by_group["auc"]
    model = judge(table, by="region", weight=weight)
    assert [one.segment for one in model.segments] == list(rates.by_group.index)
    for one in model.segments:
        theirs = {**rates.by_group.loc[one.segment], "auc": aucs[one.segment]}
        assert one.metrics | {"share": one.action_shares["1"]} == pytest.approx(theirs, abs=1e-12)
    assert flagged_ratio(model).ratio == pytest.approx(rates.ratio()["share"], abs=1e-12)


@pytest.mark.parametrize("stream", [False, True])
def test_the_census_flags_men_more_often_than_women(shared, stream, tmp_path, monkeypatch):
    if stream:
        monkeypatch.setattr(choosing, "MEMORY_BUDGET", -1)
        monkeypatch.setattr(auc, "EXACT_ROWS", 0)
    table = pl.read_parquet(shared / "data/predictions/census_2015_2016.parquet")
    table.filter(year=2016).write_parquet(path := tmp_path / "2016.parquet")
    options = {"actual": "employed", "fn": 1, "fp": 3, "threshold": 0.75}
    model = judge(path, by="sex", **options)
    flagged = {s.segment: (round(s.action_shares["1"] * s.cases), s.cases) for s in model.segments}
    assert flagged == {"female": (12_650, 35_944), "male": (13_558, 33_182)}
    assert sum(one.total_cost for one in model.segments) == 22_270
    ratio = flagged_ratio(model)
    assert (round(ratio.ratio, 3), ratio.lowest, ratio.highest) == (0.861, "female", "male")
    for one in model.segments:
        own = table.filter(year=2016, sex=one.segment)
        bound = one.error_bounds["auc"] if stream else 1e-12
        exact = metrics.roc_auc_score(own["employed"], own["score"])
        assert abs(one.metrics["auc"] - exact) <= bound < 1e-3
    assert "share(1)" in {one.figure for one in model.segment_differences}


@pytest.mark.parametrize("options", [{}, {"fn": "amount", "weight": "weight"}])
def test_a_segment_has_the_figures_of_its_rows_alone(options):
    table = world(6_000)
    for one in judge(table, by="region", **options).segments:
        alone = judge(table.filter(region=one.segment), **options)
        assert (one.total_cost, one.mean_cost) == pytest.approx((alone.total_cost, alone.mean_cost))
        assert one.action_shares == pytest.approx(alone.action_shares)
        assert one.metrics == pytest.approx({name: alone.metrics[name] for name in one.metrics})
        low, high = alone.expected.interval
        # The high limits allow for one more dear case, whose size is found in different ways.
        assert one.interval[0] == pytest.approx(low, abs=(high - low) / 50)
        assert one.interval[1] == pytest.approx(high, abs=(high - low) / 5)
        assert one.metric_intervals["auc"] == pytest.approx(alone.metric_intervals["auc"], abs=1e-3)


def test_the_intervals_of_shares_and_their_ratio_are_near_the_textbook_ones():
    table = world(shift=1.0).filter(pl.col("region") != "west")
    model = judge(table, by="region")
    counts = [(round(one.action_shares["1"] * one.cases), int(one.cases)) for one in model.segments]
    for one, count in zip(model.segments, counts, strict=True):
        exact = stats.binomtest(*count).proportion_ci()
        assert one.share_intervals["1"] == pytest.approx(tuple(exact), abs=0.003)
    katz = stats.contingency.relative_risk(*counts[1], *counts[0])
    assert flagged_ratio(model).interval[0] == pytest.approx(
        katz.confidence_interval().low, abs=0.01
    )
    # The high limit allows for either segment's being the lower.
    high = katz.confidence_interval(0.975).high
    assert flagged_ratio(model).interval[1] == pytest.approx(high, abs=0.01)


def test_several_columns_are_each_taken_alone():
    table = world(shift=1.5)
    both = judge(table, by=["region", "shop", "region"])
    apart = [judge(table, by=column) for column in ("region", "shop")]
    assert both.segments == apart[0].segments + apart[1].segments
    assert both.share_ratios == apart[0].share_ratios + apart[1].share_ratios
    assert {one.column for one in both.segment_differences} == {"region"}
    clearest = both.segment_differences[0]
    said = table.group_by(north=pl.col("region") == "north").agg((pl.col("score") >= 0.3).mean())
    assert (clearest.segment, clearest.figure) == ("north", "share(1)")
    assert [clearest.others, clearest.value] == pytest.approx(said.sort("north")["score"].to_list())
    assert judge(table, by=[]).segments is None


def test_a_difference_that_one_test_would_find_is_noise_among_many():
    flags = np.concatenate([np.arange(100) < n for n in [58, *[40] * 60]])
    part = np.repeat(np.arange(61), 100)
    table = {"y": np.arange(6_100) % 2, "said": 1 * flags, "part": part, "first": part == 0}

    def found(by):
        result = cc.evaluate(table, actual="y", predicted="said", fn=1, fp=1, by=by)
        return [one.figure for one in result.models["said"].segment_differences]

    # The gap is 3.6 standard errors, in one of 5 comparisons or in one of 305.
    assert (found("first"), found("part")) == (["share(1)"], [])


def test_segments_that_are_alike_are_seldom_said_to_differ():
    models = [judge(world(400, seed), by=["region", "shop"], fn="amount") for seed in range(25)]
    assert sum(bool(model.segment_differences) for model in models) <= 2


def test_counts_are_repeated_rows():
    table = world(shift=1.0).select("y", "score", "region")
    counted = judge(table.group_by(pl.all()).len().sort(pl.all()), by="region", count="len")
    plain = judge(table, by="region")
    for ours, theirs in zip(counted.segments, plain.segments, strict=True):
        for (_, *one), (_, *other) in zip(ours.figures(), theirs.figures(), strict=True):
            assert np.hstack(one) == pytest.approx(np.hstack(other))
    assert len(counted.segment_differences) == len(plain.segment_differences) > 0


def test_copies_in_a_group_add_no_evidence():
    table = world(600).with_row_index("customer")
    copies = pl.concat([table] * 20)
    assert judge(copies, by="shop").segment_differences
    grouped = judge(copies, by="shop", group="customer")
    assert grouped.segment_differences == ()
    for ours, theirs in zip(grouped.segments, judge(table, by="shop").segments, strict=True):
        assert ours.interval == pytest.approx(theirs.interval, rel=0.05)


def test_a_tiny_segment_has_figures_but_no_interval_and_no_difference():
    tiny = pl.DataFrame({"y": [1, 1], "score": [0.0, 0.1], "region": ["isle"] * 2})
    result = cc.evaluate(pl.concat([world(), tiny], how="diagonal"), by="region", **FIXED)
    model = result.to_dict()["models"]["score"]
    isle = model["segments"][0]
    assert (isle["segment"], isle["mean_cost"], isle["interval"]) == ("isle", 4, None)
    assert isle["metrics"] == {"recall": 0, "precision": None, "fpr": None, "auc": None}
    assert model["segment_differences"] == []
    # Two cases do not show that the isle is never flagged.
    (ratio,) = (one for one in model["share_ratios"] if one["action"] == "1")
    assert ratio["ratio"] == 0 and ratio["interval"][1] > 0.9


def test_three_classes_have_each_class_s_metrics():
    table = pl.read_csv(Path(__file__).parents[2] / "examples/triage.csv").with_columns(
        ward=pl.int_range(pl.len()) % 2
    )
    result = cc.evaluate(table, actual="actual", proba="p_{}", rule="bayes", by="ward")
    classes, (model,) = list(result.classes), result.models.values()
    for one in model.segments:
        own = table.filter(ward=int(one.segment))
        chances = own.select(f"p_{label}" for label in classes).to_numpy()
        said = np.array(classes)[chances.argmax(axis=1)]
        precision, recall, *_ = metrics.precision_recall_fscore_support(
            own["actual"], said, labels=classes
        )
        for k, label in enumerate(classes):
            area = metrics.roc_auc_score(own["actual"] == label, chances[:, k])
            ours = [one.metrics[f"{name}({label})"] for name in ("precision", "recall", "auc")]
            assert ours == pytest.approx([precision[k], recall[k], area])


def test_the_command_repeats_by_and_says_what_stands_out(tmp_path, capsys):
    world(shift=1.5).write_csv(path := tmp_path / "cases.csv")
    flags = [f"--{key}={value}" for key, value in FIXED.items()]
    assert run(["evaluate", str(path), *flags, "--by", "region", "--by", "shop"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "Differences beyond noise by region" in text
    assert "Differences beyond noise by shop" not in text
    assert text.count("No difference is beyond noise") == 1
    assert text.count("Lowest and highest share by") == 2


def test_frames_and_charts_show_the_same_figures():
    result = cc.evaluate(world(shift=1.5), by=["region", "shop"], **FIXED)
    model = result.models["score"]
    north = result.table("segment_figures").filter(segment="north", figure="recall")
    one = model.segments[0]
    assert north.select("value", "low", "high").row(0) == (
        one.metrics["recall"],
        *one.metric_intervals["recall"],
    )
    assert result.table("segment_differences").height == len(model.segment_differences)
    assert result.table("share_ratios")["ratio"].to_list() == [r.ratio for r in model.share_ratios]

    costs, shares = Figure().subplots(2)
    result.plot("segment_costs", ax=costs)
    lines = {line.get_label(): list(line.get_xdata()) for line in costs.lines}
    assert lines["north"] == list(one.interval)
    assert lines["score"] == [segment.mean_cost for segment in model.segments]
    result.plot("segment_shares", ax=shares)
    bars = [bar.get_width() for bar in shares.containers[0]]
    assert bars == pytest.approx([segment.action_shares["1"] for segment in model.segments])
    names = [label.get_text() for label in shares.get_yticklabels()]
    assert names == ["region", "north", "south", "west", "shop", "0", "1", "2", "3"]


@pytest.mark.parametrize("split", [{"test": "year == 2"}, {"time": "year"}])
def test_segments_are_of_the_charged_rows(split):
    table = world(shift=1.0).with_columns(year=1 + pl.int_range(pl.len()) // 750)
    table = table.filter((pl.col("year") == 1) | (pl.col("region") != "west"))
    model = judge(table, by="region", threshold=None, **split)
    cut = judge(table.filter(year=1), threshold=None).threshold
    alone = judge(table.filter(year=2), by="region", threshold=cut)
    assert sum(one.total_cost for one in model.segments) == model.total_cost
    for ours, theirs in zip(model.segments, alone.segments, strict=True):
        assert (ours.segment, ours.cases) == (theirs.segment, theirs.cases)
        for (_, *one), (_, *other) in zip(ours.figures(), theirs.figures(), strict=True):
            assert np.hstack(one) == pytest.approx(np.hstack(other))
    assert flagged_ratio(model).ratio == pytest.approx(flagged_ratio(alone).ratio)
