"""The one way in which loaded columns become rows, whether as arrays or as expressions."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from countcost.core.ops import Ops
from countcost.core.types import Column
from countcost.problem.incumbent import beside
from countcost.problem.roles import ROLES
from countcost.problem.rows import Rows, Text
from countcost.problem.schema import Coded, Schema


def build_rows(
    schema: Schema,
    ops: Ops,
    number: Column,
    numbers: Mapping[str, Column],
    codes: Callable[[Coded], Column],
    exact_codes: Callable[[str], Column] | None = None,
) -> Rows:
    """Rows without folds. `number` counts them, and `codes` applies a coding to its column."""

    def values(keyword: str, columns: tuple[str, ...]) -> tuple[Column, ...]:
        if ROLES[keyword].read_as == "number":
            return tuple(numbers[column] for column in columns)
        if ROLES[keyword].read_as == "code":
            return tuple(map(codes, schema.codes[keyword]))
        assert exact_codes is not None, "Such a role keeps the rows in memory."
        return tuple(map(exact_codes, columns))

    rows = Rows(
        ops=ops,
        entries=schema.entries,
        numbers=numbers,
        predicted={coded.column: codes(coded) for coded in schema.predicted},
        number=number,
        actual=0 if schema.actual is None else codes(schema.actual),
        roles={key: values(key, columns) for key, columns in schema.options.roles.items()},
        texts={column: Text(coded.names, codes(coded)) for column, coded in schema.texts.items()},
    )
    if schema.actual is not None and len(schema.classes) in schema.actual.codes.values():
        labelled = rows.actual < len(schema.classes)
        roles = {**rows.roles, "labelled": (labelled,)}
        rows = replace(rows, actual=ops.where(labelled, rows.actual, 0), roles=roles)
    derived = {formula.text: rows.value(formula) for formula in schema.formulas}
    rows = replace(rows, numbers={**numbers, **derived}) if derived else rows
    if schema.incumbent is None:
        return rows
    return beside(rows, build_rows(schema.incumbent, ops, number, numbers, codes, exact_codes))
