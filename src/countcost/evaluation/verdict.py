"""The verdict: is the cheapest model surely cheaper than each rival?"""

import math
from collections.abc import Sequence

from countcost.evaluation.findings import Comparison, Interval, Rival, Verdict
from countcost.evaluation.intervals import TAIL, Estimate, critical_value

# The number of cases that would settle a comparison is the one that does so four times in five.
_POWER = 0.8


def verdict(
    best: str,
    rivals: Sequence[tuple[str, Rival, Estimate]],
    cases: float,
    sure: bool,
    selection_bias: float = 0.0,
) -> Verdict:
    """Judge the best model by the estimate of what it saves against each rival.

    The best was picked by looking, so any pair might have been the one compared, and the error
    rate is shared among them all (Bonferroni). That already allows for the pick, so a saving on a
    baseline loses the `selection_bias` from its mean, and its interval only stretches to hold the
    corrected one.
    """
    tail = shared_tail(len(rivals))
    comparisons = []
    constant = next(saving for _, kind, saving in rivals if kind == "baseline")
    for name, kind, saving in rivals:
        # The amounts alone may give every case the baseline's action.
        alike = saving.mean == constant.mean and saving.variance == constant.variance
        is_constant = kind == "baseline" or (kind == "no_model" and alike)
        limits = constant.interval(tail) if is_constant else saving.paired_interval(tail)
        if selection_bias and kind != "model":
            saving = saving.shifted(-selection_bias)
            limits = min(limits[0], saving.interval()[0]), limits[1]
        comparisons.append(_compared(name, kind, saving, limits if sure else None, cases, tail))
    return Verdict(
        best,
        too_close=[c.against for c in comparisons if c.kind == "model" and not c.is_clear],
        beats_baseline=all(c.is_clear for c in comparisons if c.kind != "model"),
        comparisons=tuple(comparisons),
    )


def shared_tail(rivals: int) -> float:
    """Each limit's share of the error rate, among every pair of the best model and its rivals."""
    return TAIL / math.comb(rivals + 1, 2)


def over_incumbent(
    name: str, saving: Estimate, models: int, cases: float, sure: bool, selection_bias: float
) -> Comparison:
    """What the best of some `models` saves on the incumbent.

    The incumbent was named beforehand, so it takes no share of the other comparisons' error rate.
    But any of the models might have been picked to face it, so they share the lower limit's.
    """
    tail, corrected = TAIL / models, saving.shifted(-selection_bias)
    low, high = corrected.paired_interval()
    limits = min(low, saving.paired_interval(tail)[0]), high
    return _compared(name, "incumbent", corrected, limits if sure else None, cases, tail)


def _compared(
    name: str, kind: Rival, saving: Estimate, limits: Interval | None, cases: float, tail: float
) -> Comparison:
    needed = None
    if limits is not None and limits[0] <= 0 <= limits[1]:
        needed = _cases_to_settle(saving, limits, cases, tail)
    return Comparison(name, kind, saving.mean, limits, needed)


def _cases_to_settle(saving: Estimate, limits: Interval, cases: float, tail: float) -> int | None:
    """How many cases in all it would take, to one figure, if the difference seen is the true one.

    That grows as the inverse square of the difference, so for one within a standard error of zero
    it could be anything, and there is no answer.
    """
    low, high = limits
    reach = saving.mean - low if saving.mean > 0 else high - saving.mean
    error = reach / critical_value(tail)
    if abs(saving.mean) <= error or saving.mean**2 == 0:
        return None
    needed = cases * ((reach + critical_value(1 - _POWER) * error) / saving.mean) ** 2
    step = int(10 ** max(math.floor(math.log10(needed)), 0))
    return math.ceil(needed / step) * step
