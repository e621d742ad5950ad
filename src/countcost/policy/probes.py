"""Made-up cases, with which to ask a rule what it would do."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from countcost.core.column_names import own_name
from countcost.core.costs import MAX_COST, Entry
from countcost.core.formulas import Formula, parse_formula
from countcost.core.labels import code_key
from countcost.core.ops import NUMPY, Ops
from countcost.core.types import Bools, Column, Floats, Ints
from countcost.policy.adjusted_rules import AdjustedRule
from countcost.policy.cases import Cases
from countcost.policy.least_cost import cheapest
from countcost.policy.rules import DecisionRule, ExpectedCostRule
from countcost.policy.shifts import CategoryShift
from countcost.policy.stored_formulas import formula_of

# A value for each column beside the score. None is a text that the rule does not know.
Fixed: TypeAlias = Mapping[str, float | Floats | str | None]


@dataclass(frozen=True)
class Probes:
    """`size` cases, which share their texts."""

    rule: DecisionRule
    size: int
    given: Fixed
    predicted: Mapping[str, Column] = field(default_factory=dict)
    ops: Ops = NUMPY

    @cached_property
    def numbers(self) -> dict[str, Column]:
        numbers = {
            name: np.full(self.size, value, float)
            for name, value in self.given.items()
            if not isinstance(value, str | None)
        }
        # A column that the calibration reads may be the score's own, as that was typed.
        numbers |= {name: numbers[own_name(name, [*numbers])] for name in self.rule.number_columns}
        for text in _priced_amounts(self.rule):
            formula = parse_formula(text, list(self.given))
            numbers[text] = formula.evaluate(numbers, lookup=self.lookup)
        return numbers

    @cached_property
    def costs(self) -> list[list[Column]]:
        return [[self.value(entry) for entry in row] for row in self.rule.costs.entries]

    @property
    def are_sound(self) -> Bools:
        """Which have costs that are numbers. Deciding refuses the others."""
        sound = np.ones(self.size, bool)
        for entry in (entry for row in self.costs for entry in row):
            sound &= np.abs(entry) <= MAX_COST
        return sound

    def lookup(self, column: str, values: Mapping[str, float], default: float = 0.0) -> Column:
        text, by_key = self.given[column], {code_key(name): x for name, x in values.items()}
        return by_key.get(code_key(text), default) if isinstance(text, str) else default

    def value(self, entry: Entry | Formula) -> Column:
        if isinstance(entry, str):
            entry = parse_formula(entry, list(self.given))
        if isinstance(entry, Formula):
            return entry.evaluate(self.numbers, lookup=self.lookup)
        return entry


def at_scores(rule: DecisionRule, scores: Floats, fixed: Fixed) -> Probes:
    """Cases with these values of the rule's one score."""
    own = {rule.model.negated: -scores} if rule.model.negated else {}
    return Probes(rule, len(scores), {**fixed, **own, rule.model.columns[0]: scores})


def asked(rule: DecisionRule, cases: Cases) -> Column:
    """Each case's action if it is not forced, and every queue has room."""
    if not (rule.capped and isinstance(rule, ExpectedCostRule)):
        return rule.actions(cases)
    # A case that would gain nothing by a scarce action does not queue for it.
    return cheapest(rule.priced_costs(cases), [*_uncapped(rule), *rule.capped], cases.ops)[0]


def without_room(rule: DecisionRule, cases: Cases) -> Column:
    """Each case's action if it is not forced, and every queue is full."""
    if not isinstance(rule, ExpectedCostRule):
        return _uncapped(rule)[0]
    return cheapest(rule.priced_costs(cases), _uncapped(rule), cases.ops)[0]


def _uncapped(rule: DecisionRule) -> list[int]:
    return [action for action in range(len(rule.costs.actions)) if action not in rule.capped]


def asked_for(cases: Probes) -> Ints:
    """What `asked` gives for each of some made-up cases, which may be impossible ones."""
    with np.errstate(all="ignore"):
        return np.broadcast_to(asked(cases.rule, cases), cases.size)


@dataclass(frozen=True)
class Beside:
    """The columns beside the model's own on which an action depends, unless it is forced.

    `texts` holds the values that the rule tells apart. `reads_score` says whether the costs or
    the calibration use the score's own column a second time.
    """

    numbers: tuple[str, ...]
    texts: Mapping[str, tuple[str, ...]]
    reads_score: bool


def beside(rule: DecisionRule, columns: Sequence[str] | None = None) -> Beside:
    """What a rule weighs beside its model's output. `columns` are the table's names, if known."""
    formulas = list(_formulas(rule, columns))
    numbers = [column for formula in formulas for column in formula.columns]
    pairs = [pair for formula in formulas for pair in formula.texts]
    for shift in rule.shifts if isinstance(rule, AdjustedRule) else ():
        if isinstance(shift, CategoryShift):
            pairs += [(shift.column, name) for each in shift.segments for name in each]
    texts: dict[str, dict[str, str]] = {column: {} for column in rule.text_columns}
    for column, text in pairs:
        texts.setdefault(column, {}).setdefault(code_key(text), text)
    read, own = dict.fromkeys([*numbers, *rule.number_columns]), rule.model.columns
    own += (rule.model.negated,) if rule.model.negated else ()
    own += tuple(own_name(column, columns) for column in own)
    return Beside(
        tuple(column for column in read if column not in own),
        {column: tuple(known.values()) for column, known in texts.items()},
        any(column in own for column in read),
    )


def inputs(rule: DecisionRule, columns: Sequence[str] | None = None) -> list[str]:
    """Every column that a case must have, the model's first."""
    model, other = rule.model, beside(rule, columns)

    def used(texts: Iterable[str]) -> list[str]:
        formulas = [formula_of(text, columns) for text in texts]
        return [column for one in formulas for column in (*one.columns, *dict(one.texts))]

    own = used(model.columns) if model.kind == "score" and model.source else model.columns
    own = [own_name(column, columns) for column in own]
    limits = [one.condition for one in rule.forced]
    limits += [one.amount for one in rule.requirements if one.amount]
    return list(dict.fromkeys([*own, *other.numbers, *other.texts, *used(limits)]))


def _formulas(rule: DecisionRule, columns: Sequence[str] | None) -> Iterator[Formula]:
    entries = [entry for row in rule.costs.entries for entry in row if isinstance(entry, str)]
    return (formula_of(text, columns) for text in [*entries, *_priced_amounts(rule)])


def _priced_amounts(rule: DecisionRule) -> list[str]:
    """The formulas that requirements total, where the rule weighs them."""
    if not (isinstance(rule, ExpectedCostRule) and rule.prices):
        return []
    return [one.amount for one in rule.requirements if one.amount]
