"""Estimates under --propensity, against sums made by hand and against every possible sample."""

from itertools import product

import numpy as np
import polars as pl
import pytest

import countcost as cc

COSTS = {"actual": "actual", "fn": 1, "fp": 3, "propensity": "p"}
FIXED = COSTS | {"score": "score", "threshold": 0.6}


def logged(cases, chance=lambda score: 0.1, seed=0):
    """Those who score 0.75 are seen, and the others by chance. `truth` has every class."""
    random = np.random.default_rng(seed)
    score = random.random(cases)
    truth, p = (random.random(cases) < score).astype(int), np.where(score >= 0.75, 1, chance(score))
    table = pl.DataFrame({"score": score, "truth": truth, "p": p, "today": (score >= 0.75) * 1})
    return table.with_columns(
        actual=pl.when(pl.Series(random.random(cases) < p)).then("truth"),
        amount=random.lognormal(0, 0.5, cases),
        w=random.choice([0.5, 2.0], cases),
        n=random.integers(1, 4, cases),
    )


def weights(table, own=1.0):
    """Hájek's weights, by hand."""
    p, seen = table["p"].to_numpy(), table["actual"].is_not_null().to_numpy()
    own, sampled = own * np.ones(len(p)), (p > 0) & (p < 1)
    inverse = own * seen / np.where(seen, p, 1)
    return np.where(sampled, inverse * own[sampled].sum() / inverse[sampled].sum(), inverse)


def losses(table, flagged, fn=1.0):
    return np.where(table["truth"].to_numpy() == 1, fn * ~flagged, 3.0 * flagged)


def codes(table, **options):
    return [warning.code for warning in cc.evaluate(table, **FIXED | options).warnings]


@pytest.mark.parametrize("weighted", [False, True])
def test_costs_are_weighted_sums_and_shares_count_every_row(weighted):
    table = logged(1_500, lambda score: 0.05 + score / 4)
    own = (table["w"] * table["n"]).to_numpy() if weighted else np.ones(1_500)
    more = {"weight": "w", "count": "n"} if weighted else {}
    result = cc.evaluate(table, **FIXED | {"fn": "amount"}, **more, against="today")
    model, w, amount = result.models["score"], weights(table, own), table["amount"].to_numpy()
    flagged, positive = table["score"].to_numpy() >= 0.6, table["truth"].to_numpy() == 1
    assert model.total_cost == pytest.approx(w @ losses(table, flagged, amount))
    assert model.mean_cost == pytest.approx(model.total_cost / own.sum())
    assert model.metrics["recall"] == pytest.approx(w @ (flagged & positive) / (w @ positive))
    assert result.baseline.total_cost == pytest.approx(w @ (positive * amount))
    assert model.action_shares["1"] == pytest.approx(own @ flagged / own.sum())
    assert result.cases == (table["n"].sum() if weighted else 1_500) and model.bounds is None
    (swap,), changed = result.swaps, flagged & (table["today"] == 0).to_numpy()
    count = table["n"].to_numpy() if weighted else own
    assert swap.cases == count @ changed and swap.classes["1"] == count @ (
        changed & positive & (w > 0)
    )
    assert swap.saving == pytest.approx(result.incumbent.total_cost - model.total_cost)


def test_the_mean_over_every_possible_sample_is_the_true_cost():
    truth, score, chance = [1, 0, 1, 0, 1, 0, 1], [0.9, 0.8, 0.7, 0.65, 0.3, 0.2, 0.1], 0.3
    table, total = {"score": score, "p": [1, 1] + [chance] * 5}, 0.0
    for seen in list(product([False, True], repeat=5))[1:]:
        actual = truth[:2] + [y if s else None for y, s in zip(truth[2:], seen, strict=True)]
        cost = cc.evaluate(table | {"actual": actual}, **FIXED).models["score"].total_cost
        total += cost * np.prod(np.where(seen, chance, 1 - chance))
    assert total / (1 - (1 - chance) ** 5) == pytest.approx(3 + 3 + 1 + 1)


def test_the_variance_is_that_of_two_phase_sampling():
    table = logged(4_000)
    loss, w = losses(table, table["score"].to_numpy() >= 0.6), weights(table)
    sampled = table["p"].to_numpy() < 1
    seen, share = loss[sampled & (w > 0)], sampled.mean()
    mean = w @ loss / 4_000
    of_cases = w @ (loss - mean) ** 2 / 4_000**2
    of_sample = share**2 * seen.var() * (1 / len(seen) - 1 / sampled.sum())
    found = cc.evaluate(table, **FIXED).models["score"]._workings.cost
    assert found.variance == pytest.approx(of_cases + of_sample, rel=2e-3)


def test_the_interval_allows_for_a_dear_case_that_none_seen_was():
    table = logged(2_000, lambda score: 0.01).with_columns(
        actual=pl.when(pl.col("p") < 1).then(pl.col("actual") * 0).otherwise("actual")
    )
    model = cc.evaluate(table, **FIXED | {"threshold": 0.75}).models["score"]
    # About 15 were seen, so that 15 % of the 1,500 could well be positive.
    assert model.expected.interval[1] > model.mean_cost + 0.1
    assert model.metrics["recall"] == 1 and model.metric_intervals["recall"][0] < 0.8


def test_the_policy_is_learned_with_the_weights():
    # Negatives are seen far more often than positives, by something that the score does not know.
    table = logged(20_000).with_columns(p=pl.when(pl.col("truth") == 1).then(0.15).otherwise(0.9))
    seen = pl.Series(np.random.default_rng(1).random(20_000)) < table["p"]
    table = table.with_columns(actual=pl.when(seen).then("truth"))
    options = COSTS | {"score": "score", "fp": 1}
    assert cc.evaluate(table, **options).models["score"].threshold == pytest.approx(0.5, abs=0.05)
    unweighted = cc.evaluate(table, **options | {"propensity": None}, drop_missing=True)
    assert unweighted.models["score"].threshold > 0.8


def test_a_capacity_is_filled_from_every_row():
    table = logged(2_000)
    result = cc.evaluate(table, **FIXED | {"fn": 9, "threshold": 0.2}, capacity={"1": 900})
    model, w, positive = result.models["score"], weights(table), table["truth"].to_numpy() == 1
    flagged = (table["score"].rank(descending=True) <= 900).to_numpy()
    assert model.capacity.used == 900 and model.action_shares["1"] == 0.45
    assert model.total_cost == pytest.approx(w @ losses(table, flagged, 9))
    assert result.baseline.total_cost == pytest.approx(w @ np.where(positive, 0.55 * 9, 0.45 * 3))
    assert result.perfect.total_cost == pytest.approx(9 * max(w @ positive - 900, 0))
    assert result.perfect.total_cost > 0


def test_a_required_share_is_as_on_a_whole_file_and_a_rate_is_weighted():
    table = logged(2_000)
    options = COSTS | {"score": "score", "require": "share(1) >= 60%"}
    ours = cc.evaluate(table, **options).models["score"]
    theirs = cc.evaluate(table, **options | {"actual": "truth", "propensity": None}).models["score"]
    assert ours.threshold == theirs.threshold
    assert ours.requirements[0].interval == theirs.requirements[0].interval

    model = cc.evaluate(table, **options | {"require": "recall >= 80%"}).models["score"]
    positives = weights(table) * table["truth"].to_numpy()
    found = positives @ (table["score"].to_numpy() >= model.threshold) / positives.sum()
    assert model.requirements[0].met and model.requirements[0].value == pytest.approx(found)
    assert found > 0.85


def test_cases_that_could_never_be_seen_get_bounds_beside_the_estimate():
    table = logged(2_000, lambda score: 0.2 * (score > 0.3))
    never, result = (table["p"] == 0).sum(), cc.evaluate(table, **FIXED)
    model = result.models["score"]
    known = weights(table) @ losses(table, table["score"].to_numpy() >= 0.6)
    assert model.bounds == pytest.approx((known, known + never))
    assert (result.unlabelled.bounded, result.unlabelled.cases) == (
        never,
        table["actual"].null_count(),
    )
    # At each bound, the interval is that of a file in which those cases were seen.
    for end in (0, 1):
        filled = table.with_columns(
            actual=pl.when(pl.col("p") == 0).then(end).otherwise("actual"),
            p=pl.when(pl.col("p") == 0).then(1).otherwise("p"),
        )
        whole = cc.evaluate(filled, **FIXED).models["score"].expected.interval
        assert model.expected.interval[end] == pytest.approx(whole[end])


@pytest.mark.parametrize(
    ("actual", "p", "words"),
    [
        (1, 1.5, "row 3, column 'p' is 1.5, but a propensity is a probability"),
        (None, -0.1, "row 3, column 'p' is -0.1, but a propensity is a probability"),
        (0, 0.0, "row 3, column 'p' is 0, so the case's outcome could not be seen"),
        (None, 1.0, "row 3, column 'p' is 1, so .* sure to be seen.* --keep-unlabelled"),
        (1, None, "row 3, column 'p' has no value"),
    ],
)
def test_an_impossible_propensity_is_refused(actual, p, words):
    table = {"actual": [1, 0, actual], "score": [0.9, 0.1, 0.5], "p": [1.0, 0.5, p]}
    with pytest.raises(cc.InputError, match=words):
        cc.evaluate(table, **FIXED)


def test_a_late_outcome_is_bounded_on_request():
    table = {"actual": [1, 0, None, None], "score": [0.9, 0.7, 0.7, 0.8], "p": [1, 0.5, 0.5, 1]}
    assert cc.evaluate(table, **FIXED, keep_unlabelled=True).models["score"].bounds == (6, 9)


def test_doubtful_propensities_are_pointed_out_and_sound_ones_are_not():
    table = logged(3_000)
    assert codes(table) == []
    halved = table.with_columns(p=pl.when(pl.col("p") < 1).then(0.05).otherwise(1.0))
    assert codes(halved) == ["propensity_mismatch"]
    assert "few_weights_dominate" in codes(logged(3_000, lambda s: np.where(s < 0.3, 1e-4, 0.2)))
    assert "no_sampled_outcome" in codes(logged(300, lambda score: 1e-6))
    with pytest.raises(cc.InputError, match="seems to lack the cases that were never seen"):
        cc.evaluate(table.drop_nulls(), **FIXED)


def test_weights_that_repeat_the_propensities_are_caught():
    table = logged(1_000, lambda score: 0.3).with_columns(inverse=(1 / pl.col("p")).round(1))
    with pytest.raises(cc.InputError, match="would count twice"):
        cc.evaluate(table, **FIXED, weight="inverse")
    assert "column_reused" in codes(table, weight="p") and not codes(table, weight="w")


def test_the_text_says_that_the_figures_are_estimates():
    text = " ".join(cc.evaluate(logged(1_000), **FIXED).to_text().split())
    assert "have no outcome. So costs and metrics are estimated" in text
