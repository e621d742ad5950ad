import numpy as np
import pytest
from scipy import stats

from countcost.core.costs import Costs
from countcost.core.errors import InputError
from countcost.metrics import curves
from countcost.metrics.ranking import rank

_RNG = np.random.default_rng(3)
_ACTUAL = _RNG.random(120) < 0.35
RANKS = rank(_ACTUAL, _RNG.normal(_ACTUAL * 0.8).round(1), _RNG.random(120) + 0.1)
GRID = (np.arange(20_000) + 0.5) / 20_000


def by_grid(per_tp, per_fp):
    """The mean profit and depth of the best of all thresholds, for each pair of gains."""
    tp, fp = RANKS.true_positives, RANKS.false_positives
    profits = np.outer(per_tp, tp) + np.outer(per_fp, fp)
    size = (tp + fp)[-1]
    return [profits.max(axis=1).mean() / size, (tp + fp)[profits.argmax(axis=1)].mean() / size]


def both(profit):
    return [profit.mean_profit, profit.depth]


@pytest.mark.parametrize(
    "distribution",
    [stats.norm(0, 2), stats.gamma(3), stats.triang(0.2, -4, 9), stats.norm(1.234, 1e-6)],
    ids=["either sign", "skewed", "kinked", "narrow"],
)
@pytest.mark.parametrize("slope", [0, 0.7, -0.7])
def test_general_form_matches_a_fine_grid(distribution, slope):
    found = RANKS.expected_max_profit(lambda x: Costs.binary(fn=x, fp=1 + slope * x), distribution)
    x = distribution.ppf(GRID)
    assert both(found) == pytest.approx(by_grid(x, -1 - slope * x), abs=3e-4)


def test_churn_is_the_general_form_with_a_beta_distribution():
    general = RANKS.expected_max_profit(
        lambda rate: Costs.binary(tp=4 - 45 * rate, fp=9, fn=0), stats.beta(0.7, 3)
    )
    churn = RANKS.churn_profit(alpha=0.7, beta=3, clv=50, incentive_cost=5, contact_cost=4)
    assert both(churn) == pytest.approx(both(general), abs=1e-9)


def test_credit_matches_a_fine_grid():
    lost = np.clip((GRID - 0.3) / 0.5, 0, 1)
    found = RANKS.credit_profit(success_rate=0.3, default_rate=0.2, roi=0.15)
    assert both(found) == pytest.approx(by_grid(lost, np.full(len(GRID), -0.15)), abs=1e-4)


def test_listed_values_may_give_any_costs():
    found = RANKS.expected_max_profit(lambda x: Costs.binary(fn=x * x, fp=2), {1: 0.25, 3: 0.75})
    assert both(found) == pytest.approx(by_grid([1, 9, 9, 9], [-2] * 4))


def test_h_measure_matches_a_fine_grid():
    c = stats.beta(2, 1 + 1 / 0.3).ppf(GRID)
    size, share = RANKS.positives + RANKS.negatives, RANKS.positives / RANKS.negatives
    loss = (1 - c).mean() * RANKS.positives - by_grid(1 - c, -c)[0] * size
    baseline = np.minimum(c, (1 - c) * share).mean() * RANKS.negatives
    assert curves.h_measure(RANKS, 0.3) == pytest.approx(1 - loss / baseline, abs=1e-5)


def linear(x):
    return Costs.binary(fn=x, fp=1)


@pytest.mark.parametrize(
    ("costs", "distribution", "problem"),
    [
        (lambda x: linear(x * x), stats.uniform(), "not linear"),
        (linear, stats.cauchy(), "no finite mean"),
        (linear, stats.poisson(3), "frozen continuous"),
        (linear, stats.gamma, "frozen continuous"),
        (linear, {1: 0.5, 2: 0.4}, "add up to 0.9"),
        (linear, {1: 1.5, 2: -0.5}, "from 0 to 1"),
        (linear(1), {1: 1}, "must be a function"),
    ],
)
def test_bad_input_is_refused(costs, distribution, problem):
    with pytest.raises(InputError, match=problem):
        RANKS.expected_max_profit(costs, distribution)


def test_impossible_parameters_are_refused():
    with pytest.raises(InputError, match="alpha"):
        RANKS.churn_profit(alpha=0)
    with pytest.raises(InputError, match="default_rate"):
        RANKS.credit_profit(success_rate=0.7, default_rate=0.6)
