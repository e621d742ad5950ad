"""Trust in sound probabilities, and the fits on a sample of cases."""

import numpy as np
import pytest
from scipy.special import expit, logit

import countcost as cc
from benchmarks.populations import BY_NAME
from countcost.policy import fitting
from countcost.policy.cases import Model
from countcost.policy.counts import ScoreCounts
from countcost.policy.rules import Context
from countcost.policy.sample import CaseSample
from countcost.policy.threshold import tuned_threshold

COSTS = cc.Costs({"a": {"a": 0, "b": 4}, "b": {"a": 1, "b": 0}})
CONTEXT = Context(Model("s", "score", ("s",)), COSTS, 0, 0)


def samples(shift):
    random = np.random.default_rng(4)
    for _ in range(40):
        hidden = -np.sort(-random.normal(-1.1, 1.3, 300))
        actual, score = 1.0 * (random.random(300) < expit(hidden)), expit(hidden + shift)
        yield ScoreCounts(score, score, np.ones(300), actual, 1 - actual)


@pytest.mark.parametrize(("shift", "most"), [(0, 0.4), (-0.5, 1), (3, 1)])
def test_trust_brings_a_threshold_nearer_the_best(shift, most):
    cuts = [
        (fitting.tuned(CONTEXT, [[counts]])[0].threshold, tuned_threshold(counts, 4, 1))
        for counts in samples(shift)
    ]
    ours, alone = ((logit(cuts) - logit(0.2) - shift) ** 2).mean(axis=0)
    assert ours <= most * alone * 1.02
    assert shift or all(len(str(cut)) <= 7 for cut, _ in cuts)


def test_trust_keeps_a_calibration_near_sound_scores(monkeypatch):
    def error():
        scores = expit(np.linspace(-2.5, 0.5, 7))
        curves = (fitting.calibrated(CONTEXT, [[one]])[0].calibration[0] for one in samples(0))
        return np.mean([(curve.probability(scores) - scores) ** 2 for curve in curves])

    ours = error()
    monkeypatch.setattr("countcost.policy.trust.trust", lambda each: [None] * len(each))
    assert ours < 0.6 * error()


def test_a_folds_scaling_and_shifts_do_not_depend_on_its_own_labels():
    table = BY_NAME["six classes, tilted"].draw(np.random.default_rng(0))
    actual, ones, learns = table["actual"].to_numpy(), np.ones(1_000), np.arange(1_000) >= 100
    columns = tuple(f"p_{k}" for k in range(6))
    costs = cc.Costs({k: {a: float(a != k) for a in range(6)} for k in range(6)})
    numbers = {"x": np.random.default_rng(1).normal(actual == 0)}

    def rule(actual):
        sample = CaseSample(actual, ones, ones, [table[c].to_numpy() for c in columns], {}, numbers)
        context = Context(Model("p", "proba", columns), costs)
        return fitting.adjusted(context, sample, [ones > 0, learns], list)[1]

    one, other = rule(actual), rule(np.where(learns, actual, 5))
    assert one.scaling.biases == pytest.approx(other.scaling.biases, abs=1e-4)
    # The knots are shared, and lie among the scores as the whole sample scaled them.
    assert one.shifts[0].slopes == pytest.approx(other.shifts[0].slopes, abs=0.03)
    assert one.shifts[0].slopes[0] > 0.5
