"""The counts from which the page's what-if panel works out costs."""

import math
from dataclasses import dataclass

import numpy as np

from countcost.core.ranking import hull_points
from countcost.core.types import Floats
from countcost.evaluation.results import Findings
from countcost.evaluation.traces import Cuts, Trace, traces

# The thresholds that all the models share between them, which bounds the size of the page.
_ROOM = 9_000


@dataclass(frozen=True)
class Choices:
    """What one model can flag. Only `policy` is set for a model that gives labels.

    `hull` holds every threshold that can be cheapest, and `ladder` those that can be typed.
    """

    name: str
    policy: Cuts
    hull: Cuts | None
    ladder: Cuts | None


@dataclass(frozen=True)
class WhatIf:
    """`costs` is `[[tp, fn], [fp, tn]]`, and `classes` and `actions` are in the same order."""

    classes: tuple[str, str]
    actions: tuple[str, str]
    costs: Floats
    positives: float
    negatives: float
    models: tuple[Choices, ...]
    is_free: bool
    is_exact: bool


def what_if(found: Findings) -> WhatIf | None:
    """It needs what break-even ranges need: two classes, two actions, constant costs, no cap."""
    if found.break_even is None:
        return None
    models = sorted(traces(found).values(), key=lambda t: found.models[t.name].expected.mean_cost)
    first, plan = models[0], next(iter(found.models.values()))._workings.plan
    assert first.matrix is not None and plan.positive is not None and plan.flagging is not None
    return WhatIf(
        classes=(found.classes[plan.positive], found.classes[1 - plan.positive]),
        actions=(found.actions[plan.flagging], found.actions[1 - plan.flagging]),
        costs=first.matrix,
        positives=first.positives,
        negatives=first.negatives,
        models=tuple(_choices(trace, min(_ROOM // len(models), _ROOM // 3)) for trace in models),
        is_free=any(trace.is_free for trace in models),
        is_exact=found.break_even.is_exact,
    )


def _choices(trace: Trace, room: int) -> Choices:
    assert trace.chosen is not None
    if trace.ranking is None:
        return Choices(trace.name, trace.chosen, None, None)
    hull = trace.at(hull_points(trace.ranking).thresholds)
    rungs = np.union1d(hull.thresholds, _round_thresholds(trace, max(room, 60)))
    if trace.is_binned:
        # Counts are known only at a bin's least score.
        edges = trace.ranking.thresholds[::-1]
        rungs = np.unique(edges[edges.searchsorted(rungs)])
    ladder = trace.at(rungs[::-1])
    if not math.isnan(own := float(trace.chosen.thresholds[0])) and own not in rungs:
        place = int((rungs > own).sum())
        columns = (
            np.insert(getattr(ladder, name), place, getattr(trace.chosen, name))
            for name in ("thresholds", "tp", "fp")
        )
        ladder = Cuts(next(columns), next(columns), next(columns), trace.positives, trace.negatives)
    return Choices(trace.name, trace.chosen, hull, ladder)


def _round_thresholds(trace: Trace, room: int) -> Floats:
    """Even steps across the scores, and three-digit numbers where they crowd.

    Round numbers are what people type, and they keep each case's own score off the page.
    """
    scores = trace.sample(room // 3).thresholds[1:]
    crowded = [float(f"{score:.3g}") for score in scores]
    half_span = float(scores[0] / 2 - scores[-1] / 2)
    if not 1e-300 < half_span < 1e300:
        return np.array([*crowded, np.nextafter(scores[0], np.inf)])
    power = math.ceil(math.log10(3 * half_span / room))
    first, last = math.floor(scores[-1] / 10.0**power), math.floor(scores[0] / 10.0**power) + 1
    return np.array([*crowded, *(float(f"{step}e{power}") for step in range(first, last + 1))])
