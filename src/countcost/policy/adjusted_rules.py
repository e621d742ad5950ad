"""Rules whose calibration looks beyond one score: at the other classes', or at other columns."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from countcost.core.errors import join_words
from countcost.core.logistic import expit, logit
from countcost.core.ops import Ops
from countcost.core.types import Column
from countcost.core.wording import class_name, exact
from countcost.policy.cases import Cases
from countcost.policy.rules import Context, ExpectedCostRule
from countcost.policy.scaling import Scaling
from countcost.policy.shifts import CategoryShift, NumberShift, Shift
from countcost.policy.threshold import CLOSE, implied_threshold, shortest

_MOST_LISTED = 30


@dataclass(frozen=True, kw_only=True)
class AdjustedRule(ExpectedCostRule):
    """Least expected cost, with a `scaling` before the calibration and `shifts` within it."""

    scaling: Scaling | None = None
    shifts: tuple[Shift, ...] = ()

    @property
    def number_columns(self) -> tuple[str, ...]:
        return tuple(one.column for one in self.shifts if isinstance(one, NumberShift))

    @property
    def text_columns(self) -> tuple[str, ...]:
        return tuple(one.column for one in self.shifts if isinstance(one, CategoryShift))

    def _calibrated(self, scores: list[Column], cases: Cases) -> list[Column]:
        assert self.calibration is not None
        scores = self.scaling.scaled(scores, cases.ops) if self.scaling else scores
        each = zip(self.calibration, scores, *(one.of(cases) for one in self.shifts), strict=True)
        return [curve.probability(score, cases.ops, shifts) for curve, score, *shifts in each]

    @property
    def has_cut_offs(self) -> bool:
        """Whether, among cases that are alike in the other columns, it is a threshold."""
        return self.stakes is not None and min(self.stakes) > 0 and not self.is_priced

    def cut_off(self, shift: float) -> float:
        """Where it `has_cut_offs`: a short score from which a case with this shift is flagged."""
        assert self.calibration is not None and self.stakes is not None
        curve, implied = self.calibration[0], implied_threshold(*self.stakes)
        target, heights = float(logit(implied)) - shift, np.array(curve.log_odds)
        if not heights[0] < target <= heights[-1]:
            return math.inf if target > heights[-1] else -math.inf
        end = int(np.searchsorted(heights, target))
        position = np.interp(target, heights[end - 1 : end + 1], curve.knots[end - 1 : end + 1])

        def is_close(short: float) -> bool:
            at = logit(short) if curve.logit else short
            inside = curve.knots[0] < at <= curve.knots[-1]
            return bool(inside and abs(np.interp(at, curve.knots, heights) - target) <= CLOSE)

        return shortest(float(expit(position) if curve.logit else position), is_close)

    def describe(self, show: Callable[[float], str]) -> str:
        if not self.shifts:
            return super().describe(show)
        columns = join_words([one.column for one in self.shifts])
        if not self.has_cut_offs:
            return f"{super().describe(show)} and adjusted for {columns}"
        parts = [f"{self._when(self.cut_off(0.0))} for a typical case"]
        for one in self.shifts:
            if isinstance(one, CategoryShift):
                cuts = {name: self.cut_off(shift) for name, shift in one.segments[0].items()}
                parts += self._by_segment(one.column, cuts)
                continue
            for end in (one.low, one.high):
                cut = self.cut_off(float(one.slopes[0] * one.distance(end)))
                parts.append(f"{self._when(cut)} where {one.column} is {end:,.6g}")
        alone = ", each for a case that is otherwise typical" if len(self.shifts) > 1 else ""
        return (
            f"{self._flag()} at a cut-off that moves with {columns} "
            f"(roughly{alone}: {'; '.join(parts)}){self._otherwise()}"
        )

    def _by_segment(self, column: str, cuts: Mapping[str, float]) -> list[str]:
        listed = list(cuts.items())[:_MOST_LISTED]
        parts = [f"{self._when(cut)} for {column} {name or '(blank)'}" for name, cut in listed]
        more = len(cuts) - len(listed)
        return [*parts, f"as the saved policy says for {more:,} more"] if more else parts

    def _when(self, cut: float) -> str:
        if math.isinf(cut):
            return "always" if cut < 0 else "never"
        return f"when {self.model.condition(cut, exact)}"

    def _flag(self) -> str:
        assert self.flagging is not None
        flag, by_class = self.costs.actions[self.flagging], self.costs.actions == self.costs.classes
        return f"classify a case as {class_name(flag)}" if by_class else f"choose {flag}"

    def _otherwise(self) -> str:
        assert self.flagging is not None
        by_class = self.costs.actions == self.costs.classes
        return "" if by_class else f", and otherwise {self.costs.actions[1 - self.flagging]}"

    def entries(self) -> dict[str, Any]:
        own = {"scaling": self.scaling, "shifts": self.shifts}
        return super().entries() | {key: value for key, value in own.items() if value}

    @classmethod
    def from_entries(cls, context: Context, method: str, entries: Mapping[str, Any]) -> Self | None:
        if not {"calibration"} < entries.keys() <= {"calibration", "scaling", "shifts"}:
            return None
        rule = cls.within(context, method, **entries)
        return rule if rule._is_whole() else None

    def _is_whole(self) -> bool:
        sizes = [len(s.slopes if isinstance(s, NumberShift) else s.segments) for s in self.shifts]
        if self.scaling:
            sizes.append(len(self.scaling.biases) if len(self.model.columns) > 1 else 0)
        return super()._is_whole() and set(sizes) == {len(self.model.columns)}

    def merged(self, rules: Sequence[Self], key: Column, ops: Ops) -> Self | None:
        def own(values: Sequence[float]) -> Column:
            return ops.keep(ops.pick(key, list(values)))

        scaling = self.scaling
        if scaling is not None:
            each = [rule.scaling or scaling for rule in rules]
            biases = tuple(map(own, zip(*(one.biases for one in each), strict=True)))
            scaling = Scaling(scaling.floor, own([one.temperature for one in each]), biases)
        by_column: list[dict[str, Any]] = [{s.column: s for s in rule.shifts} for rule in rules]
        some = {column: shift for shifts in by_column for column, shift in shifts.items()}
        shifts = (one.merged([s.get(c) for s in by_column], key, ops) for c, one in some.items())
        curves = super().merged(rules, key, ops)
        return curves and replace(curves, scaling=scaling, shifts=tuple(shifts))


class CutOffs(NamedTuple):
    """A threshold for each segment of a column, and the `common` one for any other."""

    column: str
    common: float
    segments: Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class CutOffRule(AdjustedRule):
    """Flags the cases that reach their segment's cut-off. The calibration only prices them."""

    cut_offs: CutOffs

    def actions(self, cases: Cases) -> Column:
        assert self.flagging is not None
        column, common, segments = self.cut_offs
        flagged = cases.numbers[self.model.columns[0]] >= cases.lookup(column, segments, common)
        return cases.ops.where(flagged, self.flagging, 1 - self.flagging)

    def describe(self, show: Callable[[float], str]) -> str:
        column, common, segments = self.cut_offs
        parts = "; ".join(self._by_segment(column, segments))
        others = f"{self._when(common)} for any other {column}"
        return f"{self._flag()} {parts}; and {others}{self._otherwise()}"

    def entries(self) -> dict[str, Any]:
        return super().entries() | {"cut_offs": self.cut_offs}

    @classmethod
    def from_entries(cls, context: Context, method: str, entries: Mapping[str, Any]) -> Self | None:
        if entries.keys() != {"calibration", "shifts", "cut_offs"} or context.capacity:
            return None
        rule = cls.within(context, method, **entries)
        agrees = rule.text_columns == (rule.cut_offs.column,) and context.flagging is not None
        return rule if agrees and rule._is_whole() else None

    def merged(self, rules: Sequence[Self], key: Column, ops: Ops) -> None:
        return None


def simplest(rule: AdjustedRule) -> ExpectedCostRule:
    """The same policy as the plainest kind of rule that can hold it."""
    if not rule.shifts and not rule.scaling:
        return ExpectedCostRule.within(rule, rule.method, calibration=rule.calibration)
    if not rule.has_cut_offs or rule.capacity or len(rule.shifts) != 1:
        return rule
    if not isinstance(shift := rule.shifts[0], CategoryShift):
        return rule
    segments = {name: rule.cut_off(by) for name, by in shift.segments[0].items()}
    cut_offs = CutOffs(shift.column, rule.cut_off(0.0), segments)
    return CutOffRule.within(rule, rule.method, **rule.entries(), cut_offs=cut_offs)
