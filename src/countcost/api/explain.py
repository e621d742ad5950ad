"""A policy in words and tables, or what it does with one case."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from countcost.core.column_names import matching_columns, own_name
from countcost.core.errors import InputError, Notice, listing, quote, suggest
from countcost.core.rounding import denoised
from countcost.core.wording import amount
from countcost.engines.choosing import LocalTable
from countcost.evaluation.unlabelled import prepare
from countcost.policy.adjusted_rules import CutOffRule
from countcost.policy.charges import charges, with_charges
from countcost.policy.policy_file import PolicyFile
from countcost.policy.probes import asked, inputs, without_room
from countcost.policy.rules import ExpectedCostRule
from countcost.problem.options import Options
from countcost.report.explained_case import Explained, case_text
from countcost.report.explanation import policy_text
from countcost.report.rule_tables import score_name
from countcost.tables.cells.columns import MissingValue
from countcost.tables.table import open_table

# Remedies for a cell that make no sense without a file.
_NO_NUMBER = re.compile(r"(Save the column|Correct it, or remove the row)[^']*$")


def explain(stored: PolicyFile, case: Any = None) -> tuple[str, tuple[Notice, ...]]:
    """The text, and any warnings. `case` has a value for each column that the policy reads."""
    if case is None:
        return policy_text(stored), ()
    found = explained(stored, case)
    return case_text(found), found.warnings


def explained(stored: PolicyFile, case: Any) -> Explained:
    """Read and check a case as `decide` would a table of one row, and decide it."""
    rule = stored.rule
    cells = _cells(stored, case)
    # Which period a case is in matters only to a queue.
    periods = {c.per: "2000-01-01" for c in rule.capacities if c.per}
    table = open_table({name: [cell] for name, cell in (periods | cells).items()})
    try:
        checked = prepare(LocalTable(table), Options(saved=rule, folds=False), stored)
    except InputError as error:
        message = f"{error.fault}. Give it a value." if isinstance(error, MissingValue) else error
        message = str(message).replace("In row 1,", "In this case,")
        raise InputError(_NO_NUMBER.sub("Give a number such as 1500 or 1.5.", message)) from None
    rows = checked.engine.arrays
    assert rows is not None

    def own(column: Any) -> float:
        return float(np.ravel(column)[0])

    cut, probabilities, costs = rule.threshold, [], []
    if isinstance(rule, CutOffRule):
        cut = own(rows.lookup(rule.cut_offs.column, rule.cut_offs.segments, rule.cut_offs.common))
    if rule.has_probabilities:
        probabilities = [*map(own, rule.probabilities(rows))]
        gross = max(
            p * abs(own(c)) for p, row in zip(probabilities, rows.costs, strict=True) for c in row
        )
        costs = [denoised(own(cost), gross) for cost in rule.expected_costs(rows)]
    score = own(rows.numbers[rule.model.columns[0]]) if rule.model.has_one_score else None
    forced = next((one for one in rule.forced if own(one.holds(rows))), None)
    action = rule.costs.actions.index(forced.action) if forced else int(own(asked(rule, rows)))
    priced, added = costs, {}
    if isinstance(rule, ExpectedCostRule) and rule.is_priced:
        priced = [*map(own, with_charges(rule, rows))]
        added = {limit: [*map(own, each)] for limit, each in charges(rule, rows).items()}
    numbers = {own_name(name, list(cells)): column for name, column in rows.numbers.items()}
    return Explained(
        rule,
        {name: own(numbers[name]) if name in numbers else str(x) for name, x in cells.items()},
        action,
        forced,
        int(own(without_room(rule, rows))) if action in rule.capped and not forced else None,
        score,
        cut,
        probabilities,
        costs,
        priced,
        added,
        tuple(_out_of_range(stored, score)),
    )


def _out_of_range(stored: PolicyFile, score: float | None) -> Iterator[Notice]:
    rule, ends = stored.rule, stored.score_range
    if score is None or ends is None or rule.method == "bayes" or ends[0] <= score <= ends[1]:
        return
    low, high = sorted(map(rule.model.shown, ends))
    yield Notice(
        "scores_out_of_range",
        f"This case's {score_name(rule)} lies outside {amount(low)} to {amount(high)}, the range "
        "that the policy was made on. Check that it is on the same scale.",
    )


def _cells(stored: PolicyFile, case: Any) -> dict[str, Any]:
    """The case under the policy's own names for its columns."""
    needed = inputs(stored.rule, stored.columns)
    if not callable(getattr(case, "items", None)):
        raise InputError(f"A case is a dict with a value for {listing(needed)}, not {quote(case)}.")
    cells: dict[str, Any] = {}
    for given, value in _entries(case, needed):
        found = matching_columns(str(given), needed)
        if len(found) != 1:
            raise InputError(
                f"The policy reads no column {quote(given)}. {suggest(str(given), needed)}"
            )
        if found[0] in cells:
            raise InputError(f"The case has two values for {quote(found[0])}. Give it one.")
        if np.ndim(value) or isinstance(value, Mapping):
            raise InputError(f"The case has several values for {quote(given)}. Give it one.")
        cells[found[0]] = value
    if missing := [name for name in needed if name not in cells]:
        raise InputError(
            f"The case lacks {listing(missing)}. The policy reads {listing(needed)}: give each "
            "a value."
        )
    return {name: cells[name] for name in needed}


def _entries(case: Any, needed: list[str]) -> Iterator[tuple[object, Any]]:
    """A case's values, with a vector of probabilities as its entries: "p[0]" and so on."""
    for name, value in case.items():
        if np.ndim(value) == 1 and matching_columns(f"{name}[0]", needed):
            yield from ((f"{name}[{place}]", entry) for place, entry in enumerate(value))
        else:
            yield name, value
