"""Each model's cost in each period of an evaluation with --time."""

from functools import partial

import numpy as np

from countcost.report.charts.by_period import marker_size, per_thousand, period_axis
from countcost.report.charts.style import DASHED, DOTTED, Sheet
from countcost.report.figures import PER

# The baseline is left out where it would squeeze the models into this share of the axis.
_LEAST_ROOM = 0.2


def periods(sheet: Sheet) -> None:
    subject = sheet.subject
    found, money, best = subject.evaluation, subject.money, subject.ranked[0]
    assert found is not None and found.split is not None
    own = found.models[best].periods or ()
    at = period_axis(sheet, [one.period for one in own])

    shown = partial(per_thousand, money)

    means = {
        n: shown(one.mean_cost for one in found.models[n].periods or ()) for n in subject.shown
    }
    for name in reversed([name for name in subject.ranked if name in means]):
        sheet.line(name, at, means[name])
        sheet.dots(name, at, means[name], marker_size(len(at)) + 1.5)
    for name in subject.ranked[: len(means)]:
        sheet.key(name)
    ends = [shown(one.interval[j] if one.interval else None for one in own) for j in (0, 1)]
    sheet.ax.vlines(at, ends[0], ends[1], sheet.colour(best), lw=0.9, alpha=0.55)
    if (promised := found.split.random_folds_mean_cost) is not None:
        sheet.level("promised by random folds", shown([promised])[0], DASHED)
    baseline, drawn = shown(one._baseline for one in own), np.concatenate([*means.values(), *ends])
    room = np.nanmax(drawn) - np.nanmin(drawn)
    if room >= _LEAST_ROOM * np.ptp([*drawn[~np.isnan(drawn)], *baseline]):
        sheet.guide("baseline", at, baseline, DOTTED | {"marker": "_" if len(at) == 1 else ""})
    else:
        sheet.notes.append("The baseline is off the scale.")
    across = found.split.period.capitalize() if found.split.period else found.split.time or ""
    sheet.label(across, sheet.in_unit(f"{money.noun.capitalize()} per {PER:,} cases"))
