"""A Spark frame. A pass is dear there, so one surveys every column, and queries share the rest."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import polars as pl

from countcost.core.errors import InputError
from countcost.engines import sql
from countcost.engines.compiling import DIGEST, QueryPlan
from countcost.engines.counting import NO_ROWS, Profile, changed, most_spellings
from countcost.engines.projecting import OnSpark
from countcost.engines.sharing import SharedProfile, by_plans
from countcost.engines.sql import DIGEST_RANGE, Lookup, Relation, SqlEngine
from countcost.engines.tracing import ROW, ROWS
from countcost.problem.options import Options
from countcost.problem.schema import Coded

# Spark groups by at most 64 columns in sets, and each column of labels takes two.
_MOST_SURVEYED = 30
_MOST_PARTITIONS = 100_000


class Spark(SqlEngine):
    def __init__(self) -> None:
        # The rows in each partition, once they have been counted.
        self.sizes: Mapping[int, int] | None = None

    def select(self, native: Any, columns: Mapping[str, int]) -> Any:
        frame = OnSpark(native)
        return frame.native.selectExpr(*(f"{frame.plain(at)} as {n}" for n, at in columns.items()))

    def numbered(self, native: Any) -> Any:
        marked = _marked(native)
        if (sizes := self.sizes) is None:
            # The digest is asked for here too, so that Spark reads and partitions the same columns.
            found = marked.groupBy("piece").agg({"*": "count", DIGEST: "max"}).collect()
            sizes = {row["piece"]: row["count(1)"] for row in found}
        starts = [0, *accumulate(sizes.get(j, 0) for j in range(max(sizes, default=0)))]
        start = f"coalesce(get(array({', '.join(f'{n}L' for n in starts)}), piece), 0)"
        return marked.selectExpr("*", f"{start} + (id & {2**33 - 1}L) as `{ROW}`")

    def coded(self, native: Any, lookups: Mapping[str, Lookup]) -> Any:
        # Narwhals has no replace_strict for Spark Connect. In hexadecimal, no text is parsed.
        items = []
        for name, (column, codes, default) in lookups.items():
            pairs = ", ".join(
                f"string(X'{text.encode().hex()}'), {k}L" for text, k in codes.items()
            )
            found = f"try_element_at(map({pairs}), string({column}))"
            items.append(f"coalesce({found}, {default}L) as {name}")
        return native.selectExpr("*", *items)

    def collect(self, native: Any) -> pl.DataFrame:
        return pl.DataFrame(native.toArrow())


def _marked(native: Any) -> Any:
    """The frame with each row's id, its partition, and a digest of the id and the row."""
    # A window would move every row to one machine. This id is the partition's number above
    # 33 bits, and the row's number within the partition below them.
    marked = native.selectExpr("*", "monotonically_increasing_id() as id")
    digest = f"pmod(xxhash64(id, {', '.join(native.columns)}), {DIGEST_RANGE})"
    return marked.selectExpr("*", "int(shiftright(id, 33)) as piece", f"{digest} as {DIGEST}")


def profile_of(
    native: Any,
    positions: Mapping[str, int],
    labels: Sequence[str],
    numbers: Sequence[str],
    options: Options,
) -> Profile:
    """In one pass: the partitions' sizes, the labels' spellings, and the numbers' ranges."""
    dialect = Spark()
    relation = sql.relation_of(dialect, native, positions, numbers)
    limits = most_spellings(labels, options)
    if (found := _survey(relation, limits, numbers)) is None:
        return sql.profile_of(relation, labels, numbers, options)
    pieces = found.filter(pl.col("piece").is_not_null())
    if pieces.is_empty():
        raise InputError(NO_ROWS)
    dialect.sizes = dict(relation.unchanged(pieces).select("piece", ROWS).rows())
    size, seen = sum(dialect.sizes.values()), dict[str, Counter[str]]()
    for j, (name, most) in enumerate(limits.items()):
        own = found.filter(pl.col(f"ungrouped{j}") == 0)
        own = own.select(ROWS, label=f"label{j}", spelt=f"spelt{j}")
        seen[name] = sql.spellings(relation, name, own, most, options)
    # NumPy's maximum is NaN if any is, as is Spark's. A partition of nulls gives a NaN too.
    ends = (pieces.select(f"low{j}", f"high{j}").to_numpy() for j in range(len(numbers)))
    ranges = {n: (float(e.min()), float(e.max())) for n, e in zip(numbers, ends, strict=True)}
    filled = [pieces[f"filled{j}"].sum() for j in range(len(numbers))]
    filled += [counts.total() for counts in seen.values()]
    is_finite = all(math.isfinite(end) for both in ranges.values() for end in both)
    if not is_finite or any(rows != size for rows in filled):
        sql.check_cells(relation, seen, numbers)
        raise changed()
    each = partial(_total_each, relation)
    return SharedProfile(relation, size, seen, ranges=ranges, one_pass=partial(by_plans, each))


def _survey(
    relation: Relation, limits: Mapping[str, int], numbers: Sequence[str]
) -> pl.DataFrame | None:
    """A row for each partition, and one for each label of each column; or None if too many."""
    from pyspark.sql.functions import expr

    if len(limits) > _MOST_SURVEYED:
        return None
    copies, sets, figures = [], [["piece"]], [f"count(*) as `{ROWS}`", f"sum({DIGEST}) as {DIGEST}"]
    for j, name in enumerate(limits):
        copies += [f"{relation.own[name]} as label{j}", f"string({relation.own[name]}) as spelt{j}"]
        sets.append([f"label{j}", f"spelt{j}"])
        figures.append(f"grouping(label{j}) as ungrouped{j}")
    for j, name in enumerate(numbers):
        value = f"double({relation.own[name]})"
        figures += [f"min({value}) as low{j}", f"max({value}) as high{j}"]
        figures.append(f"count({value}) as filled{j}")
    frame = _marked(relation.native).selectExpr("*", *copies)
    grouped = frame.groupingSets(sets, *(column for one in sets for column in one))
    most = sum(limits.values()) + _MOST_PARTITIONS
    found = relation.dialect.collect(grouped.agg(*map(expr, figures)).limit(most))
    return found if found.height < most else None


def _total_each(
    relation: Relation, plans: Sequence[QueryPlan], coded: Sequence[Coded]
) -> list[pl.DataFrame]:
    """Each row becomes one for every plan, with that plan's keys and values in shared slots."""
    from pyspark.sql.functions import expr

    staged = plans[0].staged(relation.inputs(plans[0], coded)).to_native()
    slots = list(map(_slots, plans))
    used = list(dict.fromkeys(slot for own in slots for slot in own))
    digest = [DIGEST] * plans[0].numbered

    def record(j: int, own: Mapping[tuple[str, int], tuple[str, str]]) -> str:
        values = (f"`{own[slot][1]}`" if slot in own else "null" for slot in used)
        fields = (f"double({v}) as {how}{k}" for v, (how, k) in zip(values, used, strict=True))
        return f"struct({j} as plan, {', '.join(fields)})"

    records = ", ".join(record(j, own) for j, own in enumerate(slots))
    figures = [f"{how}({how}{k}) as {how}{k}" for how, k in used if how != "key"]
    figures += [f"count(*) as `{ROWS}`", *(f"sum({name}) as {name}" for name in digest)]
    grouped = staged.selectExpr(*digest, f"inline(array({records}))").groupBy(
        "plan", *(f"{how}{k}" for how, k in used if how == "key")
    )
    found = relation.dialect.collect(grouped.agg(*map(expr, figures)))
    # A key that is a whole number is a code or a row's number, which a double holds exactly.
    whole = {name for name, kind in staged.dtypes if kind != "double"}
    answers = []
    for j, (plan, own) in enumerate(zip(plans, slots, strict=True)):
        named = {name: f"{how}{k}" for (how, k), (name, _) in own.items()}
        answer = found.filter(pl.col("plan") == j).select(ROWS, *digest, **named)
        answer = answer.cast(dict.fromkeys(whole.intersection(plan.keys), pl.Int64))
        answers.append(relation.unchanged(answer))
    return answers


def _slots(plan: QueryPlan) -> dict[tuple[str, int], tuple[str, str]]:
    """By slot, such as the second sum: a column of the answer, and the one that goes into it."""
    taken, slots = Counter[str](), {}
    keys = {key: ("key", key) for key in plan.keys}
    for name, (how, column) in {**keys, **plan.figures}.items():
        slots[how, taken[how]] = name, column
        taken[how] += 1
    return slots
