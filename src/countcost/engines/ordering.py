"""A DuckDB relation whose rows have no order of their own, as after GROUP BY or a join."""

import json
import tempfile
from collections.abc import Mapping
from typing import Any

from countcost.engines.sql import DuckDB

# The operators of a query plan that pass rows on in the order in which they came, or sort them.
_ORDERLY = {"PROJECTION", "FILTER", "UNNEST", "UNION", "ORDER_BY", "TOP_N", "STREAMING_WINDOW"}
_ORDERLY |= {"LIMIT", "STREAMING_LIMIT", "LIMIT_PERCENT", "POSITIONAL_SCAN", "CTE"}
_SETTINGS = ("memory_limit", "threads", "TimeZone")


def dialect_for(relation: Any) -> DuckDB:
    """It goes by the plan, since an order that holds for one call may be another in the next."""
    try:
        plan = json.loads(relation.explain(format="json"))
    except TypeError:
        # An older DuckDB gives no plan as data. Its rows are refused if they are seen to move.
        return DuckDB()
    return DuckDB() if all(map(_keeps_order, plan)) else SortedCopy()


def _keeps_order(step: Mapping[str, Any], is_sorted_later: bool = False) -> bool:
    inputs, join = step["children"], step["extra_info"].get("Join Type")
    # These are how DuckDB runs a long IN (...) and a LIMIT.
    if join == "MARK" or (join == "SEMI" and is_sorted_later):
        inputs = inputs[:1]
    elif inputs and step["name"] not in _ORDERLY:
        return False
    return all(_keeps_order(one, is_sorted_later or step["name"] == "ORDER_BY") for one in inputs)


class SortedCopy(DuckDB):
    """Runs the relation once, sorted by all its columns, and counts a copy of those that are used.

    To sort in each pass would not do: a parallel sum or mean differs in its last digits from one
    run to the next. The copy is in a database of its own, so nothing is left in the user's.
    """

    def __init__(self) -> None:
        self._spilled = tempfile.TemporaryDirectory(prefix="countcost-")

    def select(self, native: Any, columns: Mapping[str, int]) -> Any:
        import duckdb

        asked = ", ".join(f"current_setting('{name}')" for name in _SETTINGS)
        ((_, *settings),) = native.limit(0).aggregate(f"count(*), {asked}").fetchall()
        own = duckdb.connect(config={"temp_directory": self._spilled.name})
        for name, value in zip(_SETTINGS, settings, strict=True):
            own.execute(f"SET {name} = ?", [value])
        # Fractions come last, so that their last digits do not move rows that a key tells apart.
        is_fraction = [kind.id in ("float", "double") for kind in native.types]
        keys = sorted(range(len(is_fraction)), key=is_fraction.__getitem__)
        ordered = native.order(", ".join(f"#{at + 1} ASC NULLS LAST" for at in keys))
        own.from_arrow(super().select(ordered, columns).to_arrow_reader()).create("cases")
        return own.table("cases")

    def where(self, row: int) -> str:
        return f"{super().where(row)} of the sorted table"
