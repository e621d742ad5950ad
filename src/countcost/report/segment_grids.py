"""Segments as tables of text: their costs, their shares and metrics, and what stands out."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, cast

from countcost.core.money import money_of
from countcost.core.rounding import round_together, round_up
from countcost.core.wording import amount, percent, ratio
from countcost.evaluation.findings import (
    Findings,
    Interval,
    ModelResult,
    Segment,
    SegmentDifference,
)
from countcost.report import figures, missing_text
from countcost.report.grid import Grid, saving_heading

if TYPE_CHECKING:
    from countcost.evaluation.bounds.findings import BoundedSegment

_MOST_DIFFERENCES = 12
_MOST_SHARES = 12
_MANY_SEGMENTS = 10
_TITLES = {"auc": "AUC", "fpr": "false positive rate"}
_ESTIMATED = (
    "Each segment is estimated from its own cases, so they need not add up to the whole. One in "
    "which no case with a propensity under 1 was seen has no estimate."
)
_ALLOWING = "allowing for the number of segments and figures compared"


def grids(found: Findings, name: str, details: bool) -> Iterator[Grid]:
    """One model's tables. `details` gives every metric, and the interval of each figure."""
    model = found.models[name]
    if not model.segments:
        return
    from countcost.evaluation.bounds.findings import BoundedSegment

    for column in dict.fromkeys(segment.column for segment in model.segments):
        segments = [one for one in model.segments if one.column == column]
        clear = [one for one in model.segment_differences or () if one.column == column]
        where = f"by {column} under {name}"
        costs = _bounds if isinstance(segments[0], BoundedSegment) else _costs
        yield costs(found, segments, where)
        yield _rates(found, model, segments, where, details, _verdict(model, segments, clear))
        yield from _ratios(found, model, segments, where)
        if clear:
            yield _differences(found, segments, clear, where)


def _costs(found: Findings, segments: Sequence[Segment], where: str) -> Grid:
    money = money_of(found.costs)

    def per_case(one: Segment) -> str:
        if one.interval is None:
            is_zero = not (math.isnan(one.mean_cost) or figures.settled(found, one.total_cost))
            return amount(0 if is_zero else money.shown(one.mean_cost))
        mean = money.shown(figures.settled_mean(found, one.mean_cost))
        low, high = (figures.settled_mean(found, end) for end in one.interval)
        return str(round_together([(mean, money.interval((low, high)))])[0])

    rows = [
        [
            one.segment,
            amount(one.cases),
            figures.outcome(found, one.total_cost),
            per_case(one),
            figures.total(found, one.saving),
        ]
        for one in segments
    ]
    sure = sum(one.interval is not None for one in segments)
    per = f"{money.noun} per case" + "\n(95% interval)" * bool(sure)
    note = "A segment with too few cases has no interval." if 0 < sure < len(segments) else ""
    if missing_text.are_estimates(found):
        note = f"{_ESTIMATED} {note}".strip()
    header = ["segment", "cases", money.noun, per, saving_heading(found)]
    return Grid(f"{money.noun.capitalize()} {where}", header, rows, note)


def _bounds(found: Findings, segments: Sequence[Segment], where: str) -> Grid:
    money, unknown = money_of(found.costs), (math.nan, math.nan)
    rows = [
        [
            one.segment,
            amount(one.cases),
            *(figures.total(found, end) for end in money.interval(one.bounds) or unknown),
            *(figures.total(found, end) for end in one.saving_bounds or unknown),
        ]
        for one in cast("Sequence[BoundedSegment]", segments)
    ]
    header = [f"{end}\n{noun}" for noun in (money.noun, money.saving) for end in ("least", "most")]
    note = _ESTIMATED * missing_text.are_estimates(found)
    if found.incumbent is not None:
        note = f"The {money.saving} is against the baseline, not the incumbent. {note}".strip()
    return Grid(f"{money.noun.capitalize()} {where}", ["segment", "cases", *header], rows, note)


def _rates(
    found: Findings,
    model: ModelResult,
    segments: Sequence[Segment],
    where: str,
    details: bool,
    verdict: str,
) -> Grid:
    actions = _actions_shown(found, model)
    metrics = [
        m for m in segments[0].metrics if details or not m.startswith(("precision(", "auc("))
    ]

    def cell(value: float, ends: Interval | None, shown: Callable[[float], str]) -> str:
        limits = f" ({shown(ends[0])} to {shown(ends[1])})" if details and ends else ""
        return shown(value) + limits

    rows = [
        [
            one.segment,
            *(
                cell(one.action_shares[a], (one.share_intervals or {}).get(a), percent)
                for a in actions
            ),
            *(cell(one.metrics[m], (one.metric_intervals or {}).get(m), ratio) for m in metrics),
        ]
        for one in segments
    ]
    header = ["segment", *(_share_of(found, a, "\n") for a in actions)]
    header += [_title(found, metric, "\n") for metric in metrics]
    notes = ["Shares and metrics are at the prevalence given." * bool(found.prevalence), verdict]
    if bounds := [bound for one in segments for bound in (one.error_bounds or {}).values()]:
        worst = round_up(max(bounds), 1)
        notes.append(f"Each AUC comes from bins of scores, and is off by at most {worst:.1g}.")
    has_limits = details and any(one.share_intervals or one.metric_intervals for one in segments)
    title = f"Shares{' and metrics' * bool(metrics)} {where}" + ", with 95% intervals" * has_limits
    return Grid(title, header, rows, " ".join(filter(None, notes)))


def _verdict(
    model: ModelResult, segments: Sequence[Segment], clear: Sequence[SegmentDifference]
) -> str:
    """What to say where no difference is listed."""
    if clear or len(segments) < 2:
        return ""
    is_tested = any(one.interval or one.share_intervals for one in segments)
    if model.segment_differences is None or not is_tested:
        remedy = " Put the column's values into bands." * (len(segments) > _MANY_SEGMENTS)
        return f"There are too few cases to tell any difference from noise.{remedy}"
    return f"No difference is beyond noise, {_ALLOWING}. That does not show the segments are alike."


def _ratios(
    found: Findings, model: ModelResult, segments: Sequence[Segment], where: str
) -> Iterator[Grid]:
    shares, actions = {one.segment: one.action_shares for one in segments}, _commonest(model)
    rows = [
        [
            one.action,
            *(f"{_short(s)}, {percent(shares[s][one.action])}" for s in (one.lowest, one.highest)),
            ratio(one.ratio)
            + (f" ({ratio(one.interval[0])} to {ratio(one.interval[1])})" if one.interval else ""),
        ]
        for one in model.share_ratios or ()
        if one.column == segments[0].column and one.action in actions
    ]
    if rows:
        first = "classified as" if found.actions == found.classes else "action"
        last = "ratio" + " (95% interval)" * any("(" in row[-1] for row in rows)
        note = "Chance alone puts a ratio below 1, and further with more and smaller segments."
        header = [first, "lowest", "highest", last]
        yield Grid(f"Lowest and highest share {where}", header, rows, note)


def _differences(
    found: Findings, segments: Sequence[Segment], clear: Sequence[SegmentDifference], where: str
) -> Grid:
    money = money_of(found.costs)

    def shown(one: SegmentDifference) -> list[str]:
        pair = (one.value, one.others)
        if one.figure == "mean_cost":
            return [amount(money.shown(figures.settled_mean(found, mean))) for mean in pair]
        return list(map(ratio if one.figure in segments[0].metrics else percent, pair))

    rows = [[one.segment, _title(found, one.figure, " "), *shown(one)] for one in clear]
    names = [one.segment for one in segments if not math.isnan(one.mean_cost)]
    others = f"in {_short(names[1])}" if len(names) == 2 else "in the others"
    note = f"Each is too large for chance, {_ALLOWING}. It does not say why they differ."
    if len(rows) > _MOST_DIFFERENCES:
        note += f" These are the clearest of {len(rows):,}; the JSON has them all."
    header = ["segment", "figure", "in it", others]
    return Grid(f"Differences beyond noise {where}", header, rows[:_MOST_DIFFERENCES], note)


def _commonest(model: ModelResult) -> list[str]:
    given = model.action_shares
    most = sorted(given, key=lambda action: -given[action])[:_MOST_SHARES]
    return [action for action in given if action in most]


def _actions_shown(found: Findings, model: ModelResult) -> list[str]:
    """Of two actions, the one that flags says it all."""
    flagging = model._workings.rule.flagging
    return _commonest(model) if flagging is None else [found.actions[flagging]]


def _share_of(found: Findings, action: str, gap: str) -> str:
    return f"{'classified as' if found.actions == found.classes else 'share given'}{gap}{action}"


def _title(found: Findings, figure: str, gap: str) -> str:
    """A figure's name in words. `gap` is where a heading may break."""
    if figure == "mean_cost":
        return f"{money_of(found.costs).noun} per case"
    for action in found.actions if figure.startswith("share(") else ():
        if figure == f"share({action})":
            return _share_of(found, action, gap)
        if figure.startswith(start := f"share({action}, of="):
            return f"{figure[len(start) : -1]}{gap}given {action}"
    metric, _, label = figure.partition("(")
    title = _TITLES.get(metric, metric)
    return f"{title}{gap}of {label[:-1]}" if label else title.replace(" rate", f"{gap}rate")


def _short(name: str) -> str:
    return name if len(name) <= 20 else f"{name[:8]}...{name[-9:]}"
