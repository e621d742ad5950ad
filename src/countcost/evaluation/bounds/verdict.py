"""A verdict, and a gate, that hold whatever the missing outcomes are.

A saving's lower limit is that of its lower bound, and its upper limit that of its upper bound.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from countcost.evaluation.baselines import constants, no_model
from countcost.evaluation.bounds.extremes import Difference, End, at_extreme, bounded
from countcost.evaluation.bounds.findings import BoundedComparison
from countcost.evaluation.cross_fitting import Fitted
from countcost.evaluation.findings import Gate, Interval, Rival, Verdict
from countcost.evaluation.incumbent import Today, cannot_differ, today
from countcost.evaluation.intervals import TAIL, Estimate
from countcost.evaluation.verdict import shared_tail
from countcost.policy.allocation import Assignment, Constant
from countcost.problem.incumbent import margin_of
from countcost.problem.problem import Problem


@dataclass(frozen=True)
class Contest:
    """The models and their rivals. `sure` says that there are cases enough for intervals."""

    problem: Problem
    fits: Mapping[str, Fitted]
    sure: bool

    def bounds(self, one: Assignment, other: Assignment | None = None) -> Interval:
        """On the total cost of an assignment on these cases, or on its excess over another's."""
        (parts,) = bounded(self.problem, [Difference(one, other)]).values()
        return parts.bounds()

    @cached_property
    def worst_costs(self) -> dict[str, float]:
        """The most that each model can cost on these cases, out of fold."""
        return {name: self._learned[one.out_of_fold][1] for name, one in self.fits.items()}

    @cached_property
    def best(self) -> str:
        """The model whose worst is least. One that is cheapest throughout must be that one."""
        return min(self._contenders, key=lambda name: self.worst_costs[name])

    @cached_property
    def constant(self) -> Constant:
        """One that surely beats the best model, if any does. Else the one nearest to doing so."""
        savings = self._constant_savings
        if min(high for _, high in savings.values()) < 0:
            return self._constants[min(savings, key=lambda one: savings[one][1])]
        return self._constants[self._hardest(lambda _: 1.0)[0]]

    @cached_property
    def no_model(self) -> Assignment | None:
        return no_model(self.problem)

    @cached_property
    def incumbent(self) -> Today | None:
        return today(self.problem)

    def interval(self, wanted: Difference, tail: float = TAIL) -> Interval | None:
        """Limits on a mean per new case, for any classes that the unknown cases may have."""
        if not self.sure:
            return None
        return self._limit(wanted, "low", tail), self._limit(wanted, "high", tail)

    def verdict(self) -> Verdict:
        rivals: list[tuple[str, Rival, Assignment, Assignment]] = [
            (name, "model", one.in_sample, one.out_of_fold)
            for name, one in self._contenders.items()
            if name != self.best
        ]
        rivals.append(("baseline", "baseline", *[self.constant.assignment] * 2))  # type: ignore[arg-type]
        if self.no_model is not None:
            rivals.append(("no_model", "no_model", self.no_model, self.no_model))
        found = [self._compared(*rival, self._tail) for rival in rivals]
        too_close = [one.against for one in found if one.kind == "model" and not one.is_clear]
        beats_baseline = all(one.is_clear for one in found if one.kind != "model")
        if (old := self.incumbent) and (against := self.problem.schema.options.against):
            pair = old.in_sample, old.randomised
            found.insert(0, self._compared(against.name, "incumbent", *pair, self._incumbent_tail))
        return Verdict(self.best, too_close, beats_baseline, tuple(found))

    def gate(self, verdict: Verdict) -> Gate | None:
        """With no margin it is the verdict's own comparison."""
        if self.problem.schema.options.gate is None:
            return None
        margin, old = margin_of(self.problem.schema.options.gate), self.incumbent
        kind: Rival = "incumbent" if old else "baseline"

        def factor(rival: Assignment) -> float:
            # Both 1 + margin and 1 - margin times a cost are within what the margin allows.
            return 1 + math.copysign(margin, sum(self.bounds(rival)))

        limits = next(one.interval for one in verdict.comparisons if one.kind == kind)
        headroom = None if limits is None else limits[0]
        if limits and margin and old:
            room = Difference(old.randomised, self._winner, factor(old.randomised))
            headroom = self._limit(room, "low", self._incumbent_tail)
        elif limits and margin:
            headroom = self._hardest(factor)[1]
        passed = headroom is not None and headroom > 0 and not self.fits[self.best].fails
        return Gate(margin, kind, passed, headroom)

    @cached_property
    def size(self) -> float:
        """The weight of all the cases."""
        assert self.problem.missing is not None
        return float(self.problem.missing.weights.sum())

    @cached_property
    def _contenders(self) -> Mapping[str, Fitted]:
        return {name: one for name, one in self.fits.items() if not one.fails} or self.fits

    @property
    def _winner(self) -> Assignment:
        return self.fits[self.best].out_of_fold

    @property
    def _tail(self) -> float:
        return shared_tail(len(self._contenders) + (self.no_model is not None))

    @property
    def _incumbent_tail(self) -> float:
        return TAIL / len(self._contenders)

    @cached_property
    def _learned(self) -> dict[Assignment, Interval]:
        each = (a for one in self.fits.values() for a in (one.out_of_fold, one.randomised))
        return self._totals([Difference(assignment) for assignment in each])

    @cached_property
    def _constants(self) -> dict[Assignment, Constant]:
        return {one.assignment: one for one in constants(self.problem)}

    @cached_property
    def _constant_savings(self) -> dict[Assignment, Interval]:
        return self._totals([Difference(one, self._winner) for one in self._constants])

    def _totals(self, wanted: Sequence[Difference]) -> dict[Assignment, Interval]:
        return {key.one: parts.bounds() for key, parts in bounded(self.problem, wanted).items()}

    def _hardest(self, factor: Callable[[Assignment], float]) -> tuple[Assignment, float]:
        """The first constant that the best model is not shown to beat, or else the closest; and
        the lower limit of the saving. To beat them all needs no allowance for their number."""
        limits = {}
        for one in sorted(self._constants, key=lambda one: self._constant_savings[one]):
            wanted = Difference(one, self._winner, factor(one))
            limits[one] = self._limit(wanted, "low", self._tail) if self.sure else 0.0
            if limits[one] <= 0:
                break
        return min(limits.items(), key=lambda pair: pair[1])

    def _compared(
        self, name: str, kind: Rival, in_sample: Assignment, judged: Assignment, tail: float
    ) -> BoundedComparison:
        low, high = self.bounds(in_sample, self.fits[self.best].in_sample)
        if limits := self.interval(Difference(judged, self._winner), tail):
            # So that no verdict goes against what may have happened on these very cases.
            limits = min(limits[0], low / self.size), max(limits[1], high / self.size)
        return BoundedComparison(name, kind, math.nan, limits, None, (low, high))

    @cached_property
    def _estimates(self) -> dict[tuple[Difference, End], Estimate]:
        return {}

    def _limit(self, wanted: Difference, end: End, tail: float) -> float:
        old, on_baseline = self.incumbent, wanted.one in self._constants
        if (wanted, end) not in self._estimates:
            may_swap = old is not None and wanted.one is old.randomised
            may_swap = may_swap and not (old and cannot_differ(old.rule, self.fits[self.best].rule))
            found = at_extreme(
                self.problem, wanted, end, on_baseline=on_baseline, may_swap=may_swap
            )
            learned = (one for one in self.fits.values() if one.out_of_fold in wanted[:2])
            self._estimates[wanted, end] = found.widened(map(self._optimism, learned))
        found, is_paired = self._estimates[wanted, end], wanted.other and not on_baseline
        return (found.paired_interval(tail) if is_paired else found.interval(tail))[end == "high"]

    def _optimism(self, fitted: Fitted) -> float:
        """How much dearer a case is out of fold than on the file, midway between the bounds."""
        out, own = (sum(self._learned[one]) for one in (fitted.out_of_fold, fitted.randomised))
        return (out - own) / 2 / self.size
