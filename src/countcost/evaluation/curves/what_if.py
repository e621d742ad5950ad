"""The counts from which the page's what-if panel works out costs."""

import math
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from countcost.core.types import Floats
from countcost.evaluation.curves.traces import Trace, traces
from countcost.evaluation.findings import Findings, Interval, Workings
from countcost.evaluation.short_thresholds import shortened
from countcost.metrics.operating_points import OperatingPoints
from countcost.metrics.sorted_scores import hull_points

# The thresholds that all the models share between them, which bounds the size of the page.
_MOST_THRESHOLDS = 9_000


@dataclass(frozen=True)
class Choices:
    """What one model can flag. Only `policy` is set for a model that gives labels.

    `hull` holds every threshold that can be cheapest, and `ladder` those that can be typed.
    `scale` spans its scores: 0 to 1 for probabilities, and otherwise their range, rounded outwards.
    `sign` is -1 where the user's own column is minus the score, and is to be shown so.
    """

    name: str
    policy: OperatingPoints
    hull: OperatingPoints | None
    ladder: OperatingPoints | None
    scale: Interval | None
    sign: float = 1.0


@dataclass(frozen=True)
class WhatIf:
    """`costs` is `[[tp, fn], [fp, tn]]`, and `classes` and `actions` are in the same order."""

    classes: tuple[str, str]
    actions: tuple[str, str]
    costs: Floats
    positives: float
    negatives: float
    models: tuple[Choices, ...]
    is_exact: bool


def what_if(found: Findings) -> WhatIf | None:
    """It needs what break-even ranges need: two classes, two actions, constant costs, no cap."""
    if found.break_even is None:
        return None
    models = sorted(traces(found).values(), key=lambda t: found.models[t.name].expected.mean_cost)
    first, rule = models[0], next(iter(found.models.values()))._workings.rule
    assert first.matrix is not None and rule.positive is not None and rule.flagging is not None
    most = min(_MOST_THRESHOLDS // len(models), _MOST_THRESHOLDS // 3)
    return WhatIf(
        classes=(found.classes[rule.positive], found.classes[1 - rule.positive]),
        actions=(found.actions[rule.flagging], found.actions[1 - rule.flagging]),
        costs=first.matrix,
        positives=first.positives,
        negatives=first.negatives,
        models=tuple(_choices(t, most, found.models[t.name]._workings) for t in models),
        is_exact=found.break_even.is_exact,
    )


def _choices(trace: Trace, most: int, workings: Workings) -> Choices:
    scores = workings.score_range
    assert trace.chosen is not None
    if trace.ranking is None or scores is None:
        return Choices(trace.name, trace.chosen, None, None, None)
    hull = _readable(trace, trace.at(hull_points(trace.ranking).thresholds))
    chosen = _readable(trace, trace.chosen)
    rungs = np.union1d(hull.thresholds, _round_thresholds(trace, max(most, 60)))
    if trace.is_binned:
        # Counts are known only at a bin's least score.
        edges = trace.ranking.thresholds[::-1]
        rungs = np.unique(edges[edges.searchsorted(rungs)])
    ladder = _readable(trace, trace.at(rungs[::-1])) if trace.is_binned else trace.at(rungs[::-1])
    if not math.isnan(own := float(chosen.thresholds[0])) and own not in ladder.thresholds:
        place = int((ladder.thresholds > own).sum())
        thresholds, tp, fp = (
            np.insert(getattr(ladder, name), place, getattr(chosen, name))
            for name in ("thresholds", "tp", "fp")
        )
        ladder = replace(ladder, thresholds=thresholds, tp=tp, fp=fp)
    return Choices(
        trace.name, chosen, hull, ladder, _scale(*scores), workings.rule.model.shown(1.0)
    )


def _readable(trace: Trace, cuts: OperatingPoints) -> OperatingPoints:
    short = [shortened(threshold, trace.ranking) for threshold in cuts.thresholds.tolist()]
    return replace(cuts, thresholds=np.array(short))


def _scale(low: float, high: float) -> Interval:
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    down, up = Context(4, ROUND_FLOOR), Context(4, ROUND_CEILING)
    return float(down.create_decimal(str(low))), float(up.create_decimal(str(high)))


def _round_thresholds(trace: Trace, most: int) -> Floats:
    """Even steps across the scores, and three-digit numbers where they crowd.

    Round numbers are what people type, and they keep each case's own score off the page.
    """
    scores = trace.sample(most // 3).thresholds[1:]
    crowded = [float(f"{score:.3g}") for score in scores]
    half_span = float(scores[0] / 2 - scores[-1] / 2)
    if not 1e-300 < half_span < 1e300:
        return np.array([*crowded, np.nextafter(scores[0], np.inf)])
    power = math.ceil(math.log10(3 * half_span / most))
    first, last = math.floor(scores[-1] / 10.0**power), math.floor(scores[0] / 10.0**power) + 1
    return np.array([*crowded, *(float(f"{step}e{power}") for step in range(first, last + 1))])
