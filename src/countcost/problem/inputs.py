"""The formulas and other columns that costs, limits and rules read."""

import re
from collections.abc import Iterable, Mapping, Sequence

from countcost.core.column_names import has_number
from countcost.core.costs import Costs, formula_cells
from countcost.core.errors import InputError, quote
from countcost.core.formulas import Formula, parse_formula
from countcost.policy.forced import condition_in
from countcost.policy.requirement import amount_in
from countcost.problem.cut_off_dates import cut_off_in
from countcost.problem.options import Options
from countcost.problem.source import CaseSource

# Whole numbers with no more distinct values than this are categories to adjust for.
_FEW_VALUES = 12


def cost_formulas(source: CaseSource, costs: Costs | None) -> dict[str, Formula]:
    texts = [text for *_, text in formula_cells(costs)] if costs else []
    return {text: parse_formula(text, source.columns) for text in texts}


def limit_formulas(source: CaseSource, options: Options) -> dict[str, list[Formula]]:
    """The conditions of forced actions and of --test, and the amounts that requirements total."""
    saved = options.saved
    conditions = (
        [one.condition for one in saved.forced] if saved else map(condition_in, options.force)
    )
    amounts = [one.amount for one in saved.requirements] if saved else []
    amounts += map(amount_in, options.requirements)
    test = None if cut_off_in(options.test) else options.test
    return {
        what: [parse_formula(text, source.columns, what) for text in texts if text]
        for what, texts in (("condition", [*conditions, test]), ("amount", amounts))
    }


def refuse_actual(
    source: CaseSource, actual: str | None, formulas: Mapping[str, Iterable[Formula]]
) -> None:
    for what, formula in ((what, one) for what, each in formulas.items() for one in each):
        if actual is not None and source.find(actual) in (*formula.columns, *dict(formula.texts)):
            remedy = "Give each class its own cost instead." if what == "cost" else "Leave it out."
            raise InputError(
                f"The {what} {quote(formula.text)} uses the actual class, which is not known when "
                f"a case is decided. {remedy}"
            )


def rule_columns(source: CaseSource, options: Options) -> tuple[Sequence[str], Sequence[str]]:
    """The columns of numbers and of categories that the rule itself reads, or may learn to."""
    if options.saved is not None:
        return options.saved.number_columns, options.saved.text_columns
    if not options.adjust_for:
        return (), ()
    if options.actual and source.find(options.actual) in map(source.find, options.adjust_for):
        raise InputError(
            "--adjust-for names the actual class, which no new case has. Leave it out."
        )
    loaded = source.load(options.adjust_for, [], options)
    numbers = [column for column in options.adjust_for if _is_quantity(loaded.spellings(column))]
    return numbers, [column for column in options.adjust_for if column not in numbers]


def _is_quantity(spellings: Sequence[str]) -> bool:
    """Whether values are numbers, and not codes: a few whole ones, or some with a leading zero."""
    if not all(has_number([text]) and not re.match(r"\s*0\d", text) for text in spellings):
        return False
    return len(spellings) > _FEW_VALUES or not all(text.strip().isdigit() for text in spellings)
