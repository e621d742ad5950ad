"""What differs between databases. SQLGlot knows their quoting, types and functions."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from sqlglot import exp

from countcost.core.errors import InputError, quote, suggest
from countcost.engines.export.notation import short


@dataclass(frozen=True)
class Dialect:
    """One database's way of writing things.

    The steps must not show among the result's columns, or clash with the table's. Where there is a
    way to `pack` a row into one value, it travels beside them. Elsewhere they are in a subquery,
    or else have a `prefix` and are left out by name.
    """

    name: str
    pack: str | None = None
    prefix: str = ""
    infinity: str | None = "Infinity"
    is_nan: str | None = "ISNAN({})"
    # Whether 0.1 would be a decimal, and not come to the nearest double.
    needs_exponent: bool = True
    # Whether the planner copies a step into each place that uses it.
    inlines: bool = False
    # What a column's name cannot hold, however it is quoted.
    unquotable: str = r"\x00"

    def write(self, node: Any) -> str:
        return str(node.sql(dialect=self.name))

    def call(self, function: Any, first: str, *rest: str) -> str:
        """A function of SQLGlot's, on arguments that are already SQL."""
        others = [exp.var(text) for text in rest]
        if function in (exp.Least, exp.Greatest):
            return self.write(function(this=exp.var(first), expressions=others, ignore_nulls=True))
        return self.write(function.from_arg_list([exp.var(first), *others]))

    def cast(self, text: str, to: str) -> str:
        return self.write(exp.Cast(this=exp.var(text), to=exp.DataType.build(to)))

    def identifier(self, name: str) -> str:
        if not name or re.search(self.unquotable, name):
            raise InputError(
                f"The name {quote(name)} cannot be written for {self.name}. Rename it."
            )
        # Snowflake keeps a plain name in capitals, and minds the case of a quoted one.
        is_plain = self.name == "snowflake" and re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
        return self.write(exp.to_identifier(name.upper() if is_plain else name, quoted=True))

    def string(self, text: str) -> str:
        """Control characters are given by number. So is the $ of Spark's ${variable}."""
        if "\0" in text:
            raise InputError(f"SQL cannot hold the text {quote(text)}. Rename it.")
        pieces = [
            exp.Chr(expressions=[exp.Literal.number(ord(piece))]) if k % 2 else exp.convert(piece)
            for k, piece in enumerate(re.split(r"([\x01-\x1f\x7f]|\$(?=\{))", text))
            if piece or not text
        ]
        if len(pieces) == 1:
            return self.write(pieces[0])
        written = list(map(self.write, pieces))
        return f"CONCAT({', '.join(written)})" if self.name == "mysql" else " || ".join(written)

    def number(self, value: float) -> str:
        """A constant that comes to exactly this double. NaN is a null."""
        if math.isnan(value):
            return self.cast("NULL", "double")
        if math.isinf(value):
            sign = "-" if value < 0 else ""
            if self.infinity is None or self.infinity[0].isdigit():
                return sign + (self.infinity or "1.7e308")
            return self.cast(f"'{sign}{self.infinity}'", "double")
        text = short(value)
        if self.name == "sqlite":
            # It reads digits with a small error, which matters halfway between two doubles.
            is_safe = abs(Fraction(text) - Fraction(value)) < Fraction(math.ulp(value)) * 49 / 100
            return text if is_safe else f"{value:.17e}"
        return f"{text}e0" if self.needs_exponent and "." in text and "e" not in text else text

    def as_number(self, column: str) -> str:
        cast = self.cast(column, "double")
        # SQLite would take any text, even an empty one, for 0.
        is_loose = self.name == "sqlite"
        return f"IIF(CAST({column} AS NUMERIC) = {column}, {cast}, NULL)" if is_loose else cast

    def entry(self, column: str, place: int) -> str:
        """An entry of an array or, where there are none, of a JSON list."""
        if self.name in ("sqlite", "mysql"):
            return f"JSON_EXTRACT({column}, '$[{place}]')"
        return f"{column}[{place + (self.name in ('duckdb', 'postgres', 'trino'))}]"

    def trimmed(self, text: str) -> str:
        if self.name == "mysql":
            return f"TRIM({text})"
        return self.write(exp.Trim(this=exp.var(text), expression=exp.var(self.string(" \t\r\n"))))


_IS_NAN = "{} = CAST('NaN' AS DOUBLE PRECISION)"
_SPARK: dict[str, Any] = {"pack": "STRUCT(*)", "unquotable": r"\x00|\$\{"}
DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect("duckdb", pack="STRUCT_PACK(*COLUMNS(*))"),
        Dialect("postgres", is_nan=_IS_NAN, needs_exponent=False, inlines=True),
        Dialect("spark", **_SPARK),
        Dialect("sqlite", infinity="9e999", is_nan=None, inlines=True),
        Dialect(
            "bigquery",
            pack="(SELECT AS STRUCT cases.*)",
            is_nan="IS_NAN({})",
            needs_exponent=False,
            unquotable=r"[\x00\n\\`]",
        ),
        Dialect("databricks", **_SPARK),
        Dialect("mysql", infinity=None, is_nan=None),
        Dialect("snowflake", prefix="countcost_", infinity="inf", is_nan=_IS_NAN),
        Dialect("trino", is_nan="IS_NAN({})"),
    )
}


def dialect_of(name: object) -> Dialect:
    key = str(name).strip().lower()
    if (found := DIALECTS.get("postgres" if key == "postgresql" else key)) is None:
        raise InputError(f"There is no dialect {quote(name)}. {suggest(key, DIALECTS)}")
    return found
