"""Expected maximum profit: the best threshold's profit, averaged over an uncertain cost.

Profit is what a threshold saves per case against flagging nobody. With costs linear in one
quantity, each threshold's profit is a line, and the best is their upper envelope. Its mean needs
only the probability and the partial mean of each stretch between two corners.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from countcost.core.costs import Costs
from countcost.core.errors import InputError, quote
from countcost.core.types import Floats
from countcost.metrics.hull import upper_hull
from countcost.metrics.sorted_scores import SortedScores, cheapest_cut, flagging_matrix

# For ascending corners: P(X <= corner) and E[X; X <= corner]. The last corner is infinity.
_Moments = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Profit:
    """The expected maximum profit per case, and the expected share of cases flagged for it."""

    mean_profit: float
    depth: float


def expected_max_profit(
    ranking: SortedScores, costs: Callable[[float], Costs], distribution: Any
) -> Profit:
    """The general form: `costs(x)`, with `x` from `{value: probability}` or from SciPy."""
    if not callable(costs):
        raise InputError(
            "The costs must be a function of the uncertain quantity, such as "
            "lambda x: Costs.binary(fn=x, fp=1)."
        )

    def gains(value: float) -> Floats:
        matrix = flagging_matrix(ranking, costs(value))
        return matrix[:, 1] - matrix[:, 0]

    if isinstance(distribution, Mapping):
        for value, probability in distribution.items():
            _check("A value of the distribution", value, -math.inf)
            _check(f"The probability of {value}", probability, 0, 1)
        if abs((total := math.fsum(distribution.values())) - 1) > 1e-9:
            raise InputError(f"The probabilities add up to {total:.12g}. Make them add up to 1.")
        return _mix([(p, _certain(ranking, gains(value))) for value, p in distribution.items()])
    # SciPy's families can be called, and the distributions frozen from them cannot.
    if callable(distribution) or not hasattr(getattr(distribution, "dist", None), "pdf"):
        raise InputError(
            "Give the distribution as {value: probability}, or as a frozen continuous SciPy "
            "distribution such as scipy.stats.gamma(5)."
        )
    mean = float(distribution.mean())
    if not math.isfinite(mean):
        raise InputError("The distribution has no finite mean. Check its parameters.")
    values = distribution.ppf([0.001, 0.2, 0.45, 0.8, 0.999])
    seen = np.array([gains(float(value)) for value in values])
    slope = (seen[-1] - seen[0]) / (values[-1] - values[0])
    start = seen[0] - slope * values[0]
    if (abs(start + slope * values[:, None] - seen) > 1e-9 * abs(seen).max()).any():
        raise InputError(
            "The costs are not linear in the uncertain quantity. Make them so, or give the "
            "distribution as {value: probability}, which takes any costs."
        )
    return _uncertain(ranking, start, slope, lambda corners: _moments(distribution, mean, corners))


def churn_profit(
    ranking: SortedScores,
    *,
    alpha: float,
    beta: float,
    clv: float,
    incentive_cost: float,
    contact_cost: float,
) -> Profit:
    """The churn form (EMPC). Leavers accept the incentive at a Beta(alpha, beta) rate."""
    from scipy.special import betainc

    _check("alpha", alpha, 1e-12)
    _check("beta", beta, 1e-12)
    _check("clv", clv, 0)
    _check("incentive_cost", incentive_cost, 0)
    _check("contact_cost", contact_cost, 0)

    def moments(corners: Floats) -> tuple[Floats, Floats]:
        rate = corners.clip(0, 1)
        return betainc(alpha, beta, rate), alpha / (alpha + beta) * betainc(alpha + 1, beta, rate)

    start = np.array([-contact_cost, -incentive_cost - contact_cost], dtype=np.float64)
    return _uncertain(ranking, start, np.array([clv - incentive_cost, 0.0]), moments)


def credit_profit(
    ranking: SortedScores, *, success_rate: float, default_rate: float, roi: float
) -> Profit:
    """The credit form (EMPCS). A default loses none of the loan, all of it, or a uniform share."""
    _check("success_rate", success_rate, 0, 1)
    _check("default_rate", default_rate, 0, 1)
    _check("success_rate + default_rate", success_rate + default_rate, 0, 1)
    _check("roi", roi, 0)

    def moments(corners: Floats) -> tuple[Floats, Floats]:
        share = corners.clip(0, 1)
        return share, share**2 / 2

    start, slope = np.array([0.0, -roi]), np.array([1.0, 0.0])
    return _mix(
        [
            (success_rate, _certain(ranking, start)),
            (default_rate, _certain(ranking, start + slope)),
            (1 - success_rate - default_rate, _uncertain(ranking, start, slope, moments)),
        ]
    )


def _certain(ranking: SortedScores, gains: Floats) -> Profit:
    """The best profit when flagging a positive earns `gains[0]`, and a negative `gains[1]`."""
    cut = cheapest_cut(ranking, [[-gains[0], 0], [-gains[1], 0]])
    return Profit(0.0 - cut.mean_cost, cut.depth)


def _uncertain(ranking: SortedScores, start: Floats, slope: Floats, moments: _Moments) -> Profit:
    """The mean of the best profit when the gains are `start + slope * x`."""
    # Where gains change sign, the best threshold can be on the underside of the ROC curve.
    upper, lower = ranking._sweep.hull, ranking._sweep.swapped.hull
    units = np.array(ranking._units) / (ranking.positives + ranking.negatives)
    tp, fp = np.append(upper.tp, lower.fp) * units[0], np.append(upper.fp, lower.tp) * units[1]
    heights, slopes = start[0] * tp + start[1] * fp, slope[0] * tp + slope[1] * fp
    # Of parallel lines only the highest matters, and of equal ones that which flags fewest.
    lines = np.lexsort((tp + fp, -heights, slopes))
    lines = lines[np.append(True, np.diff(slopes[lines]) > 0)]
    lines = lines[upper_hull(slopes[lines], heights[lines])]
    heights, slopes = heights[lines], slopes[lines]
    corners = np.maximum.accumulate(np.append(-np.diff(heights) / np.diff(slopes), np.inf))
    probability, partial_mean = (np.diff(moment, prepend=0.0) for moment in moments(corners))
    profit = heights @ probability + slopes @ partial_mean
    return Profit(float(profit) + 0.0, float((tp + fp)[lines] @ probability))


def _moments(distribution: Any, mean: float, corners: Floats) -> tuple[Floats, Floats]:
    from scipy.integrate import quad_vec

    probability = np.append(distribution.cdf(corners[:-1]), 1.0)
    # The quantile function is integrated, since quadrature can miss a narrow density altogether.
    inner = int(np.count_nonzero(probability < 1))
    partial_mean = np.full(len(corners), mean)
    if inner:
        width = np.diff(probability[:inner], prepend=0.0)
        low = probability[:inner] - width

        def quantiles(t: float) -> Any:
            return width * distribution.ppf(np.clip(low + t * width, 1e-300, 1 - 2**-53))

        partial_mean[:inner] = np.cumsum(quad_vec(quantiles, 0, 1, epsrel=1e-10, limit=200)[0])
    return probability, partial_mean


def _mix(parts: list[tuple[float, Profit]]) -> Profit:
    return Profit(
        math.fsum(probability * part.mean_profit for probability, part in parts),
        math.fsum(probability * part.depth for probability, part in parts),
    )


def _check(name: str, value: object, low: float, high: float = math.inf) -> None:
    if not (isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high):
        bounds = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}"
        raise InputError(
            f"{name} is {quote(value)}. Give a finite number{bounds if low > -math.inf else ''}."
        )
