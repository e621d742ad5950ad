"""The figures of a result as they are shown, so that each reads the same wherever it appears."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from countcost.core.money import money_of
from countcost.core.rounding import Rounded, denoised, round_together
from countcost.core.types import Floats
from countcost.core.wording import amount, exact
from countcost.evaluation.curves.traces import mean_baselines
from countcost.evaluation.findings import Findings, Interval, ModelResult
from countcost.evaluation.lift_findings import LiftFindings
from countcost.evaluation.short_thresholds import SHORT, is_readable, shortened
from countcost.metrics.ranking import Ranking
from countcost.policy.rules import DecisionRule

# Costs per case are often fractions, and read better by the thousand.
PER = 1_000
_CUT_DIGITS = 4


def settled(found: Findings | LiftFindings, total: float) -> float:
    """A total cost or saving, which is 0 where it is only the noise of floating point."""
    return denoised(total, _gross(found))


def settled_mean(found: Findings, mean: float) -> float:
    """The same for a cost or saving per case."""
    return denoised(mean, _gross_mean(found))


def total(found: Findings | LiftFindings, value: float) -> str:
    """A total saving, or any total whose sign is already the one to show."""
    return amount(settled(found, value))


def outcome(found: Findings | LiftFindings, cost: float) -> str:
    """A total cost or, if gains were given, the profit that it comes to."""
    return total(found, money_of(found.costs).shown(cost))


def cell_costs(found: Findings, model: ModelResult) -> Floats:
    """A model's cost by class and action. `Money.shown` gives it the sign to show."""
    return np.asarray(np.vectorize(denoised)(model.cell_costs, _gross(found)))


def saving(found: Findings, mean: float, interval: Interval | None) -> Rounded:
    """A difference in cost per thousand cases. Its only baseline is zero."""
    return _per_thousand(found, [(mean, interval)], [])[0]


def costs(
    found: Findings, estimates: Iterable[tuple[float, Interval | None]] | None = None
) -> tuple[list[Rounded], dict[str, Rounded]]:
    """Costs per thousand cases: the models' own unless others are given, and the baselines'.

    The estimates go in as costs. If gains were given, everything comes out as profit.
    """
    if estimates is None:
        estimates = ((m.expected.mean_cost, m.expected.interval) for m in found.models.values())
    marks, money = mean_baselines(found), money_of(found.costs)
    signed = [(money.shown(mean), money.interval(ends)) for mean, ends in estimates]
    shown = _per_thousand(found, signed, map(money.shown, marks.values()))
    count = len(shown) - len(marks)
    return shown[:count], dict(zip(marks, shown[count:], strict=True))


def expected_costs(found: Findings) -> tuple[dict[str, Rounded], dict[str, Rounded]]:
    """Each model's cost, or profit, per thousand new cases by name, and each baseline's by key."""
    models, marks = costs(found)
    return dict(zip(found.models, models, strict=True)), marks


def incumbent_cost(found: Findings) -> tuple[float, Rounded]:
    """The incumbent's cost per case on these cases, and the figure for a thousand."""
    assert found.incumbent is not None
    weight = next(iter(found.models.values()))._total_weight
    mean = found.incumbent.total_cost / weight
    return mean, costs(found, [(mean, None)])[0][0]


def threshold(value: float, ranking: Ranking | None) -> str:
    """A threshold that, typed back in, flags the same cases of a ranking."""
    return exact(shortened(value, ranking))


def model_threshold(model: ModelResult, value: float) -> str:
    """One of a model's thresholds as a table shows it, in the terms of the user's own column."""
    if math.isinf(value):
        return "flag nobody" if value > 0 else "flag everybody"
    workings = model._workings
    return exact(workings.rule.model.shown(shortened(value, workings.ranking)))


def policy_threshold(rule: DecisionRule, ranking: Ranking | None) -> str:
    """A policy's threshold, in the terms of the user's own column."""
    return policy_cut(rule, ranking, rule.model.shown)


def policy_cut(
    rule: DecisionRule, ranking: Ranking | None, shown: Callable[[float], float] = float
) -> str:
    """A policy's cut of its score. One from the costs may have no short form, and says so."""
    assert rule.threshold is not None
    value = shortened(rule.threshold, ranking)
    if rule.method == "bayes" and value == rule.threshold and not is_readable(value):
        return f"about {shown(value):.{SHORT}g}"
    return exact(shown(value))


def cut_points(cuts: Sequence[float], ranking: Ranking | None) -> list[float]:
    """Rising cuts, as short as they can be while they part the same cases and still rise."""
    for digits in range(_CUT_DIGITS, 17):
        short = [shortened(cut, ranking, digits) for cut in cuts]
        if all(below < above for below, above in pairwise(short)):
            return short
    return list(cuts)


def _per_thousand(
    found: Findings, estimates: Iterable[tuple[float, Interval | None]], marks: Iterable[float]
) -> list[Rounded]:
    scaled = [(mean * PER, ends and (ends[0] * PER, ends[1] * PER)) for mean, ends in estimates]
    return round_together(scaled, [mark * PER for mark in marks], _gross_mean(found) * PER)


def _gross(found: Findings | LiftFindings) -> float:
    """The size of the sums behind a result's totals, before rewards and costs cancel."""
    if isinstance(found, LiftFindings):
        totals = [row.total_cost for m in found.models.values() for row in m.rows]
        totals += [m.best.total_cost for m in found.models.values()]
        return max(map(abs, [found.baseline.total_cost, *totals]))
    return max(model._gross for model in found.models.values())


def _gross_mean(found: Findings) -> float:
    return _gross(found) / max(model._total_weight for model in found.models.values())
