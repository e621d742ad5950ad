"""Policies under requirements, against known answers and against brute force."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit

import countcost as cc
from countcost.evaluation.requirements.holding import Holder

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BASE = {"actual": "actual", "score": "score"}
THREE = {1: {"stop": 0, "check": 0.4, "pass": 5}, 0: {"stop": 1, "check": 0.4, "pass": 0}}


def scored(size=400, seed=0, strength=1.6):
    random = np.random.default_rng(seed)
    risk = random.normal(size=size)
    actual = (random.random(size) < expit(strength * risk - 0.8)).astype(int)
    amount = random.lognormal(0, 0.7, size)
    return pl.DataFrame({"actual": actual, "score": expit(risk), "amount": amount})


def run(table, **options):
    result = cc.evaluate(table, **BASE | options)
    return result, result.models[result.verdict.best]


def decided(result, table):
    return result.policy().decide(table)["action"].cast(pl.String).to_numpy()


def limits(hits, cases, tail):
    found = stats.binomtest(int(hits), int(cases)).proportion_ci(1 - 2 * tail, "exact")
    return found.low, found.high


def interleaved(positives):
    """Each positive has three negatives just above it, so the costs favour passing."""
    return {"actual": [1, 0, 0, 0] * positives + [0], "score": [*range(4 * positives), -1]}


@pytest.mark.parametrize(("confidence", "flagged"), [(None, 96), ("50%", 91)])
def test_recall_of_90_percent_takes_96_of_100_positives(confidence, flagged):
    table = pl.DataFrame(interleaved(100))
    result, _ = run(table, fn=1, fp=1, require="recall >= 90%", confidence=confidence)
    assert table.filter(decided(result, table) == "1")["actual"].sum() == flagged


def test_recall_of_95_percent_takes_59_positives():
    _, enough = run(interleaved(59), fn=1, fp=1, require="recall >= 95%")
    assert -1 < enough.threshold <= 0 and enough.requirements[0].reason is None
    result, short = run(interleaved(58), fn=1, fp=1, require="recall >= 95%")
    assert short.threshold == -np.inf and short.requirements[0].met
    assert "59 would do" in " ".join(str(result).split())


@pytest.mark.parametrize("seed", range(6))
def test_the_threshold_is_the_nearest_to_the_cheapest_that_passes_every_exact_test(seed):
    table = scored(150, seed).with_columns(pl.col("score").round(2 + seed % 2))
    actual, score = table["actual"].to_numpy() == 1, table["score"].to_numpy()
    recall, share, fn = [(0.75, 0.15, 0.5), (0.3, 0.5, 6)][seed // 3]
    wanted = [f"recall >= {recall}", f"share(0) >= {share}"]

    def passes(flagged):
        # One-sided binomial tests, each with half of the error rate.
        caught = stats.binom.sf(flagged[actual].sum() - 1, actual.sum(), recall)
        return max(caught, stats.binom.sf((~flagged).sum() - 1, len(score), share)) <= 0.025

    free = (score >= run(table, fn=fn, fp=1)[1].threshold).sum()
    allowed = [(score >= cut).sum() for cut in np.unique(score) if passes(score >= cut)]
    assert free not in allowed
    _, model = run(table, fn=fn, fp=1, require=wanted)
    assert (score >= model.threshold).sum() == min(allowed, key=lambda n: abs(n - free))


@pytest.mark.parametrize("seed", range(3))
def test_a_rate_is_loosened_only_until_its_exact_test_first_fails(seed):
    table = scored(500, seed, strength=2.5)
    _, model = run(table, fn=30, fp=1, require="precision >= 60%")
    hits = table.sort("score", descending=True)["actual"].cum_sum().to_numpy()
    passes = stats.binom.sf(hits - 1, np.arange(1, 501), 0.6) <= 0.05
    flagged = (table["score"] >= model.threshold).sum()
    assert passes[flagged - 1] and not passes[flagged]
    assert flagged >= np.flatnonzero(passes).max() - 10
    assert model.requirements[0].interval == pytest.approx(limits(hits[flagged - 1], flagged, 0.05))


def test_with_per_row_costs_the_price_flags_the_cases_that_gain_most_and_no_more():
    table = scored()
    options = {"fn": "4 * amount", "fp": 1, "rule": "bayes", "require": "share(1) <= 30%"}
    result, _ = run(table, **options)
    gain = (4 * table["amount"] * table["score"] - (1 - table["score"])).to_numpy()
    most = max(k for k in range(400) if stats.binom.cdf(k, 400, 0.3) <= 0.05)
    assert set(np.flatnonzero(decided(result, table) == "1")) == set(np.argsort(-gain)[:most])


@pytest.mark.parametrize("size", [300, 900])
def test_two_prices_that_pull_against_each_other_find_the_best_of_all_pairs_of_cut_offs(size):
    table = scored(size, 1, strength=1).sort("score")
    wanted = ["share(check) <= 20%", "share(stop) <= 45%"]
    result, _ = run(table, costs=THREE, rule="bayes", positive=1, require=wanted)
    p = table["score"].to_numpy()
    cost = {"pass": 5 * p, "check": np.full(size, 0.4), "stop": 1 - p}
    passing, checking, stopping = (np.append(0, np.cumsum(c)) for c in cost.values())
    checks, stops = (stats.binom.ppf(0.025, size, share).astype(int) for share in (0.2, 0.45))
    best = min(
        passing[i] + checking[j] - checking[i] + stopping[size] - stopping[j]
        for j in range(size + 1 - stops, size + 1)
        for i in range(j - checks + 1, j + 1)
    )
    actions = decided(result, table)
    assert best - 1e-9 <= sum(cost[a][actions == a].sum() for a in cost) <= best * 1.001


def test_several_classes_are_held_to_one_class_s_recall():
    random = np.random.default_rng(2)
    p = random.dirichlet([3, 2, 1], 300)
    actual = (random.random((300, 1)) > p.cumsum(axis=1)[:, :2]).sum(axis=1)
    table = pl.DataFrame({"actual": actual} | {f"p{k}": p[:, k] for k in range(3)})
    result = cc.evaluate(table, actual="actual", proba="p{}", require="share(2, of=2) >= 70%")
    fewest = stats.binom.isf(0.05, (actual == 2).sum(), 0.7) + 1
    assert (decided(result, table)[actual == 2] == "2").sum() == fewest


def test_a_level_calibration_does_not_make_a_price_all_or_nothing():
    # Risk falls with the score, so the rising calibration is level from end to end.
    table = scored(600, 3, strength=-0.5)
    _, model = run(table, costs=THREE, positive=1, require="share(check) <= 40%")
    assert 0.34 < model.action_shares["check"] < 0.4


@pytest.mark.parametrize("costs", [{"fn": 3, "fp": 1}, {"fn": "3 * amount", "fp": 1}])
def test_a_requirement_that_does_not_bind_changes_nothing_and_costs_nothing(costs):
    table = scored(strength=0.6)
    (free, _), (held, model) = run(table, **costs), run(table, **costs, require="recall >= 2%")
    assert (decided(free, table) == decided(held, table)).all()
    assert model.requirements[0].mean_cost == 0
    assert "Requiring recall >= 2% costs nothing." in str(held)


def test_each_fold_is_charged_at_a_threshold_that_was_searched_without_it(monkeypatch):
    table = scored(1_500, 4).with_columns(pl.col("score").rank() * 60 // 1_501)
    actual, score = table["actual"].to_numpy() == 1, table["score"].to_numpy()
    folds, part = [], Holder.part

    def spy(self, rule, kept):
        folds.append(kept)
        return part(self, rule, kept)

    monkeypatch.setattr(Holder, "part", spy)
    _, model = run(table, fn=0.5, fp=1, require="recall >= 88%")

    def passes(kept, cut):
        # A fold's counts are scaled up to the whole file's, so that its margin is the same.
        hits, misses = (sum(kept & actual & side) for side in (score >= cut, score < cut))
        return stats.beta.ppf(0.05, hits / kept.mean(), misses / kept.mean() + 1) >= 0.88

    cuts = sum(~kept * max(cut for cut in range(60) if passes(kept, cut)) for kept in folds)
    assert (np.sum(folds, axis=0) == 9).all() and len(set(cuts)) > 1
    paid = np.where(actual, 0.5 * (score < cuts), score >= cuts)
    assert model.expected.mean_cost == pytest.approx(paid.mean())


def test_a_price_is_the_rise_in_the_cost_on_new_cases_and_is_never_negative():
    rises = []
    for seed in range(5):
        table = scored(200, seed)
        _, free = run(table, fn=2, fp=1)
        _, held = run(table, fn=2, fp=1, require=f"recall >= {free.metrics['recall'] - 0.08}")
        rises.append(held.expected.mean_cost - free.expected.mean_cost)
        assert held.requirements[0].mean_cost == pytest.approx(max(rises[-1], 0))
    assert min(rises) < 0 < max(rises)


def test_the_winner_s_price_is_against_the_best_model_without_it():
    table = scored().with_columns(poor=pl.col("amount"))
    options = {"score": ["poor", "score"], "fn": 2, "fp": 1}
    free, _ = run(table, **options)
    result, model = run(table, **options, require="recall >= 100%")
    assert (free.verdict.best, result.verdict.best) == ("score", "poor")
    least = free.models["score"].expected.mean_cost
    assert model.requirements[0].mean_cost == pytest.approx(model.expected.mean_cost - least)
    assert "against score, which would be the best model" in " ".join(str(result).split())


def test_a_model_that_fails_counts_as_a_rival_once_what_it_fails_is_dropped():
    table = scored(strength=3).with_columns(poor=pl.col("amount"))
    options = {"score": ["poor", "score"], "threshold": {"score": 0.6}, "fn": 2, "fp": 1}
    result, model = run(table, **options, require=["recall >= 90%", "share(1) >= 5%"])
    assert result.verdict.best == "poor"
    gap = model.expected.mean_cost - result.models["score"].expected.mean_cost
    assert model.requirements[0].mean_cost == pytest.approx(gap)
    assert model.requirements[1].mean_cost < gap / 2


def test_models_share_the_error_rate():
    table = pl.DataFrame(interleaved(100)).with_columns(b="score", c="score", d="score")
    result, model = run(table, score=["score", *"bcd"], fn=1, fp=1, require="recall >= 90%")
    assert table.filter(decided(result, table) == "1")["actual"].sum() == 97
    assert model.requirements[0].interval == pytest.approx(limits(97, 100, 0.05 / 4))


def test_under_adjust_for_the_price_and_the_limit_are_found_out_of_fold():
    random = np.random.default_rng(5)
    region, risk = random.integers(25, size=1_000), random.normal(size=1_000)
    actual = random.random(1_000) < expit(risk + random.normal(0, 1, 25)[region] - 0.5)
    table = {"actual": actual * 1, "score": expit(risk), "region": [f"r{r}" for r in region]}
    _, model = run(table, fn=1, fp=1, adjust_for="region", require="recall >= 80%")
    one, positives = model.requirements[0], actual.sum()
    fewest = stats.binom.isf(0.05, positives, 0.8) + 1
    assert one.interval == pytest.approx(limits(fewest, positives, 0.05))
    # The rule has seen these cases, and so does better on them than the test that it passed.
    assert one.value == pytest.approx(model.metrics["recall"])
    assert one.value > (fewest + 2) / positives


def test_a_count_is_the_same_as_repeating_a_row():
    table = scored(150).with_columns(n=np.arange(150) % 3 + 1)
    repeated = table[np.repeat(np.arange(150), table["n"])]
    options = {"fn": 0.5, "fp": 1, "require": "recall >= 85%"}
    counted, plain = run(table, count="n", **options)[1], run(repeated, **options)[1]
    assert counted.threshold == plain.threshold
    assert counted.requirements[0].interval == pytest.approx(plain.requirements[0].interval)


def test_uneven_weights_set_the_value_and_widen_the_margin():
    table = scored()
    options = {"fn": 0.5, "fp": 1, "require": "recall >= 80%"}
    result, model = run(table, weight="amount", **options)
    positives = table.with_columns(flagged=decided(result, table) == "1").filter(actual=1)
    weighted = np.average(positives["flagged"], weights=positives["amount"])
    assert model.requirements[0].value == pytest.approx(weighted)
    assert weighted > run(table, **options)[1].requirements[0].value + 0.01


def test_requirements_are_checked_after_forced_actions_and_capacities():
    table = scored()
    options = {"fn": 0.5, "fp": 1, "require": "recall >= 60%"}
    result, _ = run(table, force="0 if amount > 2", **options)
    flagged, actual = decided(result, table) == "1", table["actual"].to_numpy() == 1
    assert not flagged[table["amount"].to_numpy() > 2].any()
    assert flagged[actual].sum() == stats.binom.isf(0.05, actual.sum(), 0.6) + 1
    assert not run(table, capacity={"1": 50}, **options)[1].requirements[0].met


@pytest.mark.parametrize(
    "options",
    [
        {"fn": 0.5, "fp": 1, "require": "recall >= 85%", "confidence": "90%"},
        {"costs": THREE, "positive": 1, "require": "total(amount, among=check) <= 60"},
    ],
)
def test_a_saved_policy_decides_and_is_judged_as_it_was(options, tmp_path):
    table = scored()
    result, model = run(table, **options)
    result.policy().save(tmp_path / "policy.json")
    stored = json.loads((tmp_path / "policy.json").read_text())
    assert stored["requirements"] == [options["require"]]
    again = cc.evaluate(table, actual="actual", policy=tmp_path / "policy.json")
    assert (decided(again, table) == decided(result, table)).all()
    (before,), (after,) = model.requirements, again.models["score"].requirements
    assert before.mean_cost > 0 and after.mean_cost is None
    assert after.met and after.interval == pytest.approx(before.interval)
    assert (model.hindsight, model.miscalibration, result.break_even) == (None, None, None)


def test_the_chart_s_bounds_are_searched_only_when_asked_for_and_on_the_rows_as_they_were(
    monkeypatch,
):
    table = {name: column.to_numpy().copy() for name, column in scored().to_dict().items()}
    bounds, hold = set(), Holder.hold

    def spy(self, wanted):
        bounds.update(one.bound for one in wanted)
        return hold(self, wanted)

    monkeypatch.setattr(Holder, "hold", spy)
    result, model = run(table, fn=0.5, fp=1, require="recall >= 85%")
    assert str(result) and result.to_dict() and bounds == {0.85}
    table["score"][:] = 0.5
    frontier = pickle.loads(pickle.dumps(model.requirements[0]))._frontier
    at, costs = frontier.points
    assert len(at) > 10 and costs[at == 0.85] == pytest.approx([model.mean_cost])
    assert list(vars(frontier)) == ["points"]
