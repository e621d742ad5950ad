"""Fill the templates. Everything that goes into them is escaped, unless it is our own markup."""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from countcost.core.costs import in_words, outcome_name
from countcost.core.errors import printable
from countcost.core.money import money_of
from countcost.core.wording import class_adjective
from countcost.evaluation.curves.what_if import WhatIf, what_if
from countcost.evaluation.findings import Findings
from countcost.evaluation.lift_findings import LiftFindings
from countcost.metrics.operating_points import OperatingPoints
from countcost.report import grids, incumbent_text, lift_text, notices, sentences, switches
from countcost.report.as_json import plain
from countcost.report.charts import catalogue
from countcost.report.grid import Grid, panels
from countcost.report.lift_grid import lift_grid
from countcost.report.page import answer, lift_answer
from countcost.report.page.look_up import look_up

# The charts that the decision rests on. The others are about the scores.
_LEADING = {
    Findings: (
        "actions",
        "requirements",
        "costs",
        "periods",
        "segment_costs",
        "segment_shares",
        "confusion",
        "threshold",
        "cost_curves",
    ),
    LiftFindings: ("depth", "gains"),
}
_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT_RUN = re.compile(f"{_RIGHT_TO_LEFT}(?:[ _\u200c\u200d-]*{_RIGHT_TO_LEFT})*")
_WITH_LIMITS = re.compile(r"([-~\d.,]+) (\([-\d.,]+ to [-\d.,]+\))")
_MOST_COSTS_LISTED = 12
_WIDE = 440
# About how many characters of a table fit across a sheet of paper, and in a name before it wraps.
_PRINTED, _PRINTED_NAME = 100, 24


@dataclass(frozen=True)
class Picture:
    """A chart as a page holds it. `width` is in points."""

    name: str
    title: str
    reading: str
    svg: Markup
    width: float

    @property
    def is_wide(self) -> bool:
        return self.width > _WIDE


def page(
    found: Findings | LiftFindings,
    seed: int,
    how: Sequence[str],
    threshold_probability: float | str | None = None,
) -> str:
    """The whole page. `how` holds the lines of the command or program that gives it again."""
    subject = catalogue.Subject(found, seed)
    pictures, panel, caution = pictures_of(subject), None, None
    changes: list[Grid] = []
    if isinstance(found, Findings):
        changes += incumbent_text.grids(found)
        panel, caution = what_if(found), switches.why_hindsight_differs(found)
        context = [sentences.unit_of_cost(threshold_probability), sentences.sample(found)]
        context += [switches.break_even(found), caution]
        tables = [grids.summary(found), *grids.leading(found, threshold_probability)]
        tables += [*grids.breakdowns(found), *grids.details(found, seed)]
    else:
        context, tables = [lift_text.lift_sample(found)], [lift_grid(found)]
    leading = _LEADING[Findings if isinstance(found, Findings) else LiftFindings]
    one_case = look_up(subject.policy)
    scripts = ["fields.js", *["what_if.js"] * bool(panel), *["look_up.js"] * bool(one_case)]
    return filled(
        found,
        _answer(found),
        how,
        Markup("").join(map(asset, scripts)),
        context=[text for text in context if text],
        leading=[picture for picture in pictures if picture.name in leading],
        others=[picture for picture in pictures if picture.name not in leading],
        changes=changes,
        tables=[grid for grid in tables if grid.rows and grid not in changes],
        panel=panel,
        caution=caution,
        fields=panel and _fields(panel, found),
        counts=panel and _counts(panel, found),
        look_up=one_case,
        rule=one_case and _as_json(one_case.data),
    )


def pictures_of(subject: Any) -> list[Picture]:
    """Every chart that applies."""
    from countcost.report.charts.drawing import inline_svg

    pictures = []
    for name in catalogue.names(subject):
        chart, (svg, width) = catalogue.charts_of(subject)[name], inline_svg(subject, name)
        pictures.append(
            Picture(name, chart.title_for(subject), chart.reading(subject), Markup(svg), width)
        )
    return pictures


def filled(
    found: Any,
    top: answer.Answer,
    how: Sequence[str],
    script: str = "",
    **parts: Any,
) -> str:
    """The page's template with some of its `parts`. It leaves out those that are not given."""
    costs = in_words(found.costs, found.positive)
    if len(costs) > _MOST_COSTS_LISTED:
        costs[_MOST_COSTS_LISTED - 1 :] = [f"and {len(costs) - _MOST_COSTS_LISTED + 1:,} more"]
    values = dict.fromkeys(("changes", "others", "panel", "look_up")) | parts
    return (
        templates()
        .get_template("page.html")
        .render(
            values,
            found=found,
            answer=top,
            costs=costs,
            how=how,
            version=version("countcost"),
            style=asset("page.css"),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def fragment(
    found: Findings | LiftFindings, threshold_probability: float | str | None = None
) -> str:
    """The answer and its main tables, with no chart and no script, for a notebook."""
    if isinstance(found, Findings):
        tables = [grids.summary(found), *grids.leading(found, threshold_probability)]
        tables += grids.breakdowns(found)
    else:
        tables = [lift_grid(found)]
    return filled_fragment(found, _answer(found), tables)


def filled_fragment(found: Findings | LiftFindings, top: answer.Answer, tables: list[Grid]) -> str:
    """The notebook's template."""
    template = templates().get_template("fragment.html")
    costs = sentences.entries(found.costs, found.positive)
    return template.render(found=found, answer=top, tables=tables, costs=costs)


def _answer(found: Findings | LiftFindings) -> answer.Answer:
    if isinstance(found, Findings):
        return answer.of_evaluation(found)
    return lift_answer.of_lift(found)


@cache
def templates() -> Environment:
    """The templates, which escape what they are given."""
    loaded = Environment(
        loader=PackageLoader("countcost.report.page", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    loaded.filters.update(
        prose=_prose, figure=_figure, on_paper=_on_paper, messages=notices.messages
    )
    loaded.globals.update(class_adjective=class_adjective, money_of=money_of)
    return loaded


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    """Keep a right-to-left name from reordering the words and numbers around it."""
    return Markup(_RIGHT_TO_LEFT_RUN.sub(r"<bdi>\g<0></bdi>", str(escape(printable(text)))))


def _figure(cell: str) -> Markup:
    """A table's cell. An interval stays on one line."""
    if match := _WITH_LIMITS.fullmatch(cell):
        return Markup('{} <span class="limits">{}</span>').format(*match.groups())
    return _prose(cell)


def _on_paper(grid: Grid) -> list[Grid]:
    """A table in as many parts as it takes to print it. Paper cannot scroll."""
    widths = [
        max(min(max(map(len, head.split() or [""])), _PRINTED_NAME), *map(len, cells), 0)
        for head, *cells in zip(grid.header, *grid.rows, strict=True)
    ]
    widths[0] = min(widths[0], _PRINTED_NAME)
    return [
        Grid(
            f"{grid.title}, continued" if place and grid.title else grid.title,
            [grid.header[j] for j in part],
            [[row[j] for j in part] for row in grid.rows],
        )
        for place, part in enumerate(panels(widths, range(len(widths)), _PRINTED))
    ]


def _fields(panel: WhatIf, found: Findings | LiftFindings) -> dict[str, str]:
    """The label of each of the panel's four costs, by its id."""
    names = (
        outcome_name(found.costs, label, action, found.positive)
        for label in panel.classes
        for action in panel.actions
    )
    return dict(zip(("tp", "fn", "fp", "tn"), names, strict=True))


def asset(name: str) -> Markup:
    """One of our own styles or scripts, as it stands."""
    return Markup(files("countcost.report.page").joinpath("assets", name).read_text("utf-8"))


def _counts(panel: WhatIf, found: Findings | LiftFindings) -> Markup:
    """The what-if panel's data."""

    def columns(cuts: OperatingPoints | None) -> dict[str, Any] | None:
        keys = ("thresholds", "tp", "fp")
        return {key: plain(getattr(cuts, key)) for key in keys} if cuts else None

    assert isinstance(found, Findings) and found.verdict and found.baseline
    money, recommended = money_of(found.costs), found.verdict.best
    if sentences.loses_to(found):
        recommended = sentences.for_everyone(found.costs, found.baseline.action)
    data = {
        "costs": panel.costs.ravel().tolist(),
        "money": {"sign": money.sign, "cost": money.cost, "least": money.least},
        "recommended": printable(recommended),
        "positives": panel.positives,
        "negatives": panel.negatives,
        "constants": [
            printable(sentences.for_everyone(found.costs, a)) for a in panel.actions[::-1]
        ],
        "models": [
            {"name": printable(model.name), "scale": plain(model.scale), "sign": model.sign}
            | {key: columns(getattr(model, key)) for key in ("policy", "hull", "ladder")}
            for model in panel.models
        ],
    }
    return _as_json(data)


def _as_json(data: object) -> Markup:
    """JSON with no "<" in it, so that no name can end its element."""
    return Markup(json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"))
