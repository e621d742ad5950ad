"""The search for a threshold, or for shadow prices, at which every requirement is shown to hold.

Choosing among many policies by the same cases would flatter the one chosen. So the policies are
put in a line, and tested in that order from a start that the classes did not choose, up to the
first that fails. This is fixed-sequence testing, which needs no allowance for their number.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import TypeAlias

import numpy as np

from countcost.core.types import Column, Floats
from countcost.evaluation.requirements.evidence import Evidence, Sample, cases_needed
from countcost.policy.requirement import Requirement
from countcost.policy.threshold import midway

# A rate can rise and fall along the thresholds, so its test has this many starts, which share
# the error rate, and looks at this many thresholds between them.
_STARTS, _LOOKS = 6, 48
# Prices are rungs of a ladder: 0, then from a millionth to a million times their natural scale,
# and last one that overrules all else.
_RUNGS, _REACH, _OVERRULING = 2**19, 1e6, 1e18
# The most rounds of setting each price, and how many times the last move a pattern move is.
_ROUNDS, _STRIDE = 24, 1.5
# At this multiple of its natural scale, a price leaves the costs next to no say.
_DWARFING = 1e3

Span: TypeAlias = tuple[int, int]


@dataclass(frozen=True)
class Judge:
    """Tests requirements on a sample. Each may be wrongly passed with the probability `tail`."""

    requirements: Sequence[Requirement]
    sample: Sample
    tail: float

    def evidence(self, j: int, actions: Column, is_sure: bool = False, tail: float = 0) -> Evidence:
        """With `is_sure`, an action that every row has is one that every new case would get."""
        requirement = self.requirements[j]
        found = self.sample.evidence(requirement, actions, tail or self.tail)
        if is_sure and requirement.is_monotone:
            counts = np.take(np.any(requirement.counted, axis=0), actions)
            if not counts.any() or (counts.all() and requirement.amount is None):
                return Evidence(found.value, found.value, found.value)
        return found

    def passes(self, j: int, actions: Column, is_sure: bool = False, tail: float = 0) -> bool:
        return self.evidence(j, actions, is_sure, tail).meets(self.requirements[j])


@dataclass(frozen=True)
class ThresholdSearch:
    """`scores` are the distinct ones, highest first, and step `i` flags the first `i` of them.

    One more step flags everybody, whatever they score. `actions` applies a threshold to the rows,
    and `cost` is the total of some actions.
    """

    scores: Floats
    actions: Callable[[float], Column]
    cost: Callable[[Column, Sample], float]

    def solve(self, judge: Judge, cheapest: float) -> float | None:
        """The threshold nearest the `cheapest` at which all the requirements hold, if any."""
        last = len(self.scores) + 1
        own = last if cheapest == -math.inf else int((self.scores >= cheapest).sum())
        every = range(len(judge.requirements))
        if all(judge.passes(j, self.actions(cheapest), math.isinf(cheapest)) for j in every):
            return cheapest
        spans = [(0, last)]
        for j in every:
            shown = self._shown(judge, j) if spans else []
            spans = [
                (max(a, c), min(b, d)) for a, b in spans for c, d in shown if a <= d and c <= b
            ]
        # A span's own ends were tested for one requirement, and may fall between another's looks.
        ends = {min(max(own, low), high) for low, high in spans}
        cuts = [self._cut(i) for i in ends if all(self._passes(judge, j, i) for j in every)]
        return min(cuts, key=lambda cut: self.cost(self.actions(cut), judge.sample), default=None)

    def _cut(self, step: int) -> float:
        if step == 0 or step > len(self.scores):
            return -math.inf if step else math.inf
        above = float(self.scores[step - 1])
        return midway(float(self.scores[step]), above) if step < len(self.scores) else above

    def _passes(self, judge: Judge, j: int, step: int, tail: float = 0) -> bool:
        cut = self._cut(step)
        return judge.passes(j, self.actions(cut), math.isinf(cut), tail)

    def _shown(self, judge: Judge, j: int) -> list[Span]:
        """The spans of steps over which one requirement is shown to hold."""
        requirement, last = judge.requirements[j], len(self.scores) + 1
        passes = cache(lambda step: self._passes(judge, j, step))
        starts = [0, last]
        looks = starts
        if not requirement.is_monotone:
            starts = self._starts(judge, j)
            looks = sorted({*starts, *np.linspace(0, last, _LOOKS).round().astype(int).tolist()})
            starts = [i for i in starts if self._passes(judge, j, i, judge.tail / _STARTS)]
        spans = []
        for is_passed, run in groupby(
            range(len(looks)) if starts else (), lambda k: passes(looks[k])
        ):
            places = list(run)
            first, final = places[0], places[-1]
            if is_passed and any(looks[first] <= start <= looks[final] for start in starts):
                low = _edge(passes, looks[first], looks[max(first - 1, 0)])
                spans.append(
                    (low, _edge(passes, looks[final], looks[min(final + 1, len(looks) - 1)]))
                )
        return spans

    def _starts(self, judge: Judge, j: int) -> list[int]:
        """Steps at which the rate is of more and more cases, from the fewest that could show it."""
        requirement, last = judge.requirements[j], len(self.scores) + 1
        among = np.asarray(np.any(requirement.among, axis=0))
        if among.all():
            return np.linspace(0, last, _STARTS + 2)[1:-1].round().astype(int).tolist()  # type: ignore[no-any-return]
        count = judge.sample.count * judge.sample.worth / judge.sample.share

        @cache
        def cases(step: int) -> float:
            return float(count @ np.broadcast_to(among[self.actions(self._cut(step))], len(count)))

        many, few = (last, 0) if cases(last) > cases(0) else (0, last)
        fewest = max(
            2.0 * (cases_needed(requirement, judge.tail / _STARTS) or 1), cases(many) / 500
        )
        sizes = np.geomspace(min(fewest, cases(many) or 1), cases(many) or 1, _STARTS + 1)[:-1]
        return [_edge(lambda i, size=size: cases(i) >= size, many, few) for size in sizes]  # type: ignore[misc]


@dataclass(frozen=True)
class PriceSearch:
    """`actions` decides the rows at some prices, and `scales` is each price's natural size."""

    scales: Sequence[float]
    actions: Callable[[Sequence[float]], Column]

    def solve(self, judge: Judge) -> tuple[float, ...] | None:
        """The least prices at which all the requirements hold, if any are found.

        Each price in turn is set as low as its requirement allows, until none moves. That is
        coordinate ascent on the Lagrangian dual. Requirements that pull against each other make
        it creep along a ridge, so each round starts from further along the way that the last one
        went (Hooke and Jeeves's pattern move), unless that one had to turn back.
        """
        every = range(len(judge.requirements))
        start = last = [0] * len(every)
        found: list[list[int]] = []
        for turn in range(_ROUNDS):
            rungs = list(start)
            for j in every:
                if (rung := self._least(judge, j, rungs)) is None:
                    return self._lowest(found)
                rungs[j] = rung
            actions = self.actions(self.prices(rungs))
            if all(judge.passes(j, actions, rungs[j] > _RUNGS) for j in every):
                found.append(rungs)
            if rungs in (start, last) or len(rungs) == 1 or (turn > 1 and _is_runaway(last, rungs)):
                break
            start, last = _onward(last, start, rungs) if turn else rungs, rungs
        return self._lowest(found)

    def _lowest(self, found: Sequence[Sequence[int]]) -> tuple[float, ...] | None:
        return self.prices(min(found, key=lambda rungs: _sizes(rungs).sum())) if found else None

    def prices(self, rungs: Sequence[int]) -> tuple[float, ...]:
        return tuple(float(f"{price:.5g}") for price in _sizes(rungs) * self.scales)

    def is_overruling(self, j: int, price: float) -> bool:
        """Whether a price is so high that the costs no longer count."""
        return price > 2 * _REACH * self.scales[j]

    def _least(self, judge: Judge, j: int, rungs: Sequence[int]) -> int | None:
        """The lowest rung for one price, coming down from the highest, with the others held."""

        @cache
        def passes(rung: int, tail: float = 0) -> bool:
            actions = self.actions(self.prices([*rungs[:j], rung, *rungs[j + 1 :]]))
            return judge.passes(j, actions, rung > _RUNGS, tail)

        if passes(0):
            return 0
        if judge.requirements[j].is_monotone:
            return _edge(passes, _RUNGS + 1, 0) if passes(_RUNGS + 1) else None
        # This start was chosen by the calibration, and so by the classes. It needs a margin.
        if not passes(_RUNGS, judge.tail / 2):
            return None
        least = _edge(passes, _RUNGS, 0)
        # Halving may have leapt over a failure, at which a test in sequence would have stopped.
        above = (min(least + 2**power, _RUNGS) for power in range(15, 6, -1))
        failed = next((rung for rung in above if not passes(rung)), None)
        return least if failed is None else _edge(passes, min(2 * failed - least, _RUNGS), failed)


def _sizes(rungs: Sequence[int]) -> Floats:
    """Each rung's price, as a multiple of its natural scale."""
    return np.array(
        [_OVERRULING if k > _RUNGS else k and _REACH ** (2 * k / _RUNGS - 1) for k in rungs], float
    )


def _onward(last: list[int], start: list[int], end: list[int]) -> list[int]:
    """Where to start next, after a round from `start` to `end`. The one before ended at `last`."""
    moves = np.maximum(last, end) <= _RUNGS
    before, origin, now = (_sizes(rungs) * moves for rungs in (last, start, end))
    # The first price is set first, so where it started had no effect.
    if (now - origin)[1:] @ (now - before)[1:] <= 0:
        return end
    sizes = np.clip(now + _STRIDE * (now - before), 1 / _REACH, _REACH)
    onward = (1 + np.log(sizes) / math.log(_REACH)) * _RUNGS / 2
    return [round(rung) for rung in np.where(moves, onward, end)]


def _is_runaway(last: list[int], end: list[int]) -> bool:
    """Whether prices that already dwarf the costs are still bidding each other up."""
    risen = [b for a, b in zip(last, end, strict=True) if a < b <= _RUNGS]
    return bool((_sizes(risen) > _DWARFING).sum() > 1)


def _edge(passes: Callable[[int], bool], good: int, bad: int) -> int:
    """By halving, the last step from `good` towards `bad` that passes."""
    while abs(good - bad) > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if passes(middle) else (good, middle)
    return good
