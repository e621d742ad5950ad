"""What a rule does, as tables: bands of its score, its labels, or some probabilities."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from countcost.core.errors import join_words
from countcost.core.wording import amount, exact, percent
from countcost.policy.policy_file import PolicyFile
from countcost.policy.probes import Beside, Fixed, Probes, asked_for, at_scores
from countcost.policy.rules import DecisionRule
from countcost.policy.spans import Span, has_slivers, spans
from countcost.report.grid import Grid

ANY_OTHER = "(any other)"
# For a policy that does not record what its columns held.
_ROUND_AMOUNTS = (1.0, 10.0, 100.0, 1_000.0, 10_000.0)
_MOST_TABLES = 6
_PROBABILITIES = (0.1, 0.3, 0.5, 0.7, 0.9)
_NEVER, _UNDEFINED = "never", "undefined"

Value = float | str | None


@dataclass(frozen=True)
class Tables:
    """A rule's tables, and whether rounding left scores between the bands of any."""

    grids: list[Grid]
    has_slivers: bool = False


def score_name(rule: DecisionRule) -> str:
    """The column or formula in which the user reads the score."""
    return rule.model.condition(0.0, lambda _: "").rsplit(" ", 2)[0]


def span_text(span: Span, name: str = "") -> str:
    """The scores of a span: as a condition if they have a `name`, and else as a table's cell."""
    low, high = span.low, span.high
    if low and high and low.score == high.score:
        return f"{name} = {exact(low.score)}".lstrip()
    if low and high and not name:
        return f"{'> ' * low.is_open}{exact(low.score)} to {'< ' * high.is_open}{exact(high.score)}"
    if high:
        start = f"{exact(low.score)} {'<' if low.is_open else '<='} " if low else ""
        return f"{start}{name} {'<' if high.is_open else '<='} {exact(high.score)}".lstrip()
    if low:
        return f"{name} {'>' if low.is_open else '>='} {exact(low.score)}".lstrip()
    return "always"


def where(fixed: Mapping[str, Value]) -> str:
    """Some columns' values, as a clause."""
    return join_words(
        f"{column} is {'anything else' if value is None else _shown(value)}"
        for column, value in fixed.items()
    )


def rule_tables(stored: PolicyFile, other: Beside) -> Tables:
    """The tables of any rule, for the cases that are not forced."""
    rule, amounts = stored.rule, amounts_of(stored, other)
    if rule.model.kind == "predicted":
        return Tables([_labels(rule)])
    values: dict[str, Sequence[Value]] = {c: list(dict.fromkeys(amounts[c])) for c in other.numbers}
    values |= {column: [*known, None] for column, known in other.texts.items()}
    typical = typical_values(other, amounts)
    if not rule.model.has_one_score:
        return Tables([_some_probabilities(rule, typical)])
    if not values:
        found = spans(rule, stored.score_range, {}) or []
        rows = [[rule.costs.actions[s.action], span_text(s, score_name(rule))] for s in found]
        return Tables([Grid("", [action_heading(rule), "when"], rows)], has_slivers(found))
    made = [
        _by_column(stored, lead, values[lead], rest)
        for lead, rest in _layouts(other, values, typical)
    ]
    return Tables([one.grids[0] for one in made], any(one.has_slivers for one in made))


def amounts_of(stored: PolicyFile, other: Beside) -> dict[str, Sequence[float]]:
    """Five rising values of each number beside the score: percentiles, where they are recorded."""
    return {c: (stored.quantiles or {}).get(c, _ROUND_AMOUNTS) for c in other.numbers}


def typical_values(other: Beside, amounts: Mapping[str, Sequence[float]]) -> dict[str, Value]:
    """The middle value of each number, and for each text one that the rule does not name."""
    return {c: values[len(values) // 2] for c, values in amounts.items()} | dict.fromkeys(
        other.texts
    )


def action_heading(rule: DecisionRule) -> str:
    """What to call a column of actions."""
    return "classify as" if rule.costs.actions == rule.costs.classes else "action"


def _layouts(
    other: Beside, values: Mapping[str, Sequence[Value]], typical: Mapping[str, Value]
) -> Iterator[tuple[str, dict[str, Value]]]:
    """For each table, the column that runs down it and the values of the rest."""
    leads = other.numbers or (max(other.texts, key=lambda column: len(values[column])),)
    crossed = [column for column in other.texts if column not in leads]
    if len(leads) * math.prod(len(values[column]) for column in crossed) > _MOST_TABLES:
        leads, crossed = tuple(values), []
    for lead, chosen in product(leads, product(*(values[column] for column in crossed))):
        rest = {column: value for column, value in typical.items() if column != lead}
        yield lead, rest | dict(zip(crossed, chosen, strict=True))


def _by_column(
    stored: PolicyFile, lead: str, values: Sequence[Value], rest: Mapping[str, Value]
) -> Tables:
    rule = stored.rule
    each = [sound_spans(stored, {**rest, lead: value}) for value in values]
    # From the lowest scores to the highest, as far as the rows agree on that.
    longest_first = sorted(filter(None, each), key=len, reverse=True)
    places = {s.action: j / len(row) for row in longest_first[::-1] for j, s in enumerate(row)}
    actions = sorted(places, key=places.__getitem__) or range(len(rule.costs.actions))

    def cell(found: list[Span] | None, action: int) -> str:
        if found is None:
            return _UNDEFINED
        return " or ".join(span_text(s) for s in found if s.action == action) or _NEVER

    rows = [
        [_shown(value), *(cell(found, action) for action in actions)]
        for value, found in zip(values, each, strict=True)
    ]
    title = f"The values of {score_name(rule)} for each action, by {lead}"
    title += f", where {where(rest)}" if rest else ""
    note = "Where a cost is no finite number, a case is refused." if None in each else ""
    grid = Grid(title, [lead, *(rule.costs.actions[a] for a in actions)], rows, note)
    return Tables([grid], any(map(has_slivers, longest_first)))


def sound_spans(stored: PolicyFile, fixed: Fixed) -> list[Span] | None:
    """The rule's spans at some other inputs, unless its costs are no numbers there."""
    middle = np.array([sum(stored.score_range or (0, 1)) / 2])
    if not at_scores(stored.rule, middle, fixed).are_sound.all():
        return None
    return spans(stored.rule, stored.score_range, fixed)


def _labels(rule: DecisionRule) -> Grid:
    actions, classes = rule.costs.actions, rule.costs.classes
    codes = {name: code for code, name in enumerate(actions)}
    if rule.flagging is not None:
        codes |= {name: 2 + k for k, name in enumerate(classes) if name not in codes}
    column = rule.model.columns[0]
    cases = Probes(rule, len(codes), {}, {column: np.array([*codes.values()])})
    given = asked_for(cases)
    rows = [[label, actions[action]] for label, action in zip(codes, given, strict=True)]
    return Grid("", [column, action_heading(rule)], rows)


def _some_probabilities(rule: DecisionRule, fixed: Mapping[str, Value]) -> Grid:
    classes, shares = rule.costs.classes, np.array(_PROBABILITIES)
    rows = []
    for label, own in zip(classes, rule.model.columns, strict=True):
        given = dict.fromkeys(rule.model.columns, (1 - shares) / (len(classes) - 1))
        cases = Probes(rule, len(shares), {**fixed, **given, own: shares})
        pairs = zip(asked_for(cases), cases.are_sound, strict=True)
        rows.append([label, *(rule.costs.actions[a] if ok else _UNDEFINED for a, ok in pairs)])
    title = "Some examples: the action when the model gives one class this probability, and "
    title += "shares the rest equally among the others"
    title += f", where {where(fixed)}" if fixed else ""
    return Grid(title, ["class", *map(percent, _PROBABILITIES)], rows)


def _shown(value: Value) -> str:
    if value is None:
        return ANY_OTHER
    return value if isinstance(value, str) else amount(value, 15)
