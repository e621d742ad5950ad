"""Judge models by cost, from a table of their predictions."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from countcost.api.policy import Policy
from countcost.api.results import Evaluation, Lift, Origin, parts_of
from countcost.core.costs import Entry
from countcost.core.errors import InputError, Notice, quote
from countcost.engines.choosing import open_cases
from countcost.evaluation.assess import assess
from countcost.evaluation.lift import check_budget, checked_depths, lift_tables
from countcost.evaluation.settings import drift
from countcost.policy.policy_file import PolicyFile
from countcost.problem.options import (
    ColumnNames,
    CostsLike,
    Options,
    Settings,
    classes_of,
    column_name,
    costs_of,
    is_number,
    models_of,
    paths_of,
)
from countcost.problem.problem import resolve
from countcost.problem.schema import CaseSource


def evaluate(
    data: Any,
    *,
    actual: str,
    predicted: ColumnNames = None,
    score: ColumnNames = None,
    proba: ColumnNames = None,
    costs: CostsLike = None,
    fn: Entry | None = None,
    fp: Entry | None = None,
    tp: Entry | None = None,
    tn: Entry | None = None,
    positive: object = None,
    classes: Iterable[object] | None = None,
    count: str | None = None,
    weight: str | None = None,
    group: str | None = None,
    threshold: float | None = None,
    rule: str | None = None,
    prevalence: Settings | float = None,
    capacity: Settings = None,
    per: str | None = None,
    policy: Policy | str | os.PathLike[str] | None = None,
    by: str | None = None,
    costliest: int = 0,
    seed: int = 0,
    sheet: str | None = None,
    drop_missing: bool = False,
) -> Evaluation:
    """What each model costs, what to do with each case, and how sure that is.

    `data` is a path, a data frame or a dict of columns. A large file is streamed, and a Spark,
    Dask or DuckDB table is counted where it is. The keywords are the flags of
    `countcost evaluate`; `prevalence` and `capacity` take dicts, such as `{"review": 200}`.

    >>> table = {"actual": [1, 0, 0], "said": [0, 1, 1]}
    >>> evaluate(table, actual="actual", predicted="said", fn=9, fp=1).models["said"].total_cost
    11.0
    """
    if not isinstance(costliest, Integral) or costliest < 0:
        raise InputError(f"costliest is {quote(costliest)}. Give a number of cases, 0 or more.")
    saved = policy if policy is None or isinstance(policy, Policy) else Policy.load(policy)
    named = {
        "actual": actual,
        "count": count,
        "weight": weight,
        "group": group,
        "by": by,
        "per": per,
    }
    options = Options(
        models=models_of(predicted, score, proba),
        costs=costs_of(costs, fn, fp, tp, tn),
        positive=positive,
        classes=classes_of(classes),
        threshold=threshold,
        rule=rule,
        prevalence=prevalence,
        capacity=capacity,
        saved=saved._stored.rule if saved else None,
        seed=seed,
        drop_missing=drop_missing,
        folds=saved is None,
        **_columns(named),
    )
    source, inputs = _open(data, sheet, options, costliest)
    notices: list[Notice] = []
    if saved is not None:
        options, notices = _as_saved(options, saved._stored, source)
    problem = resolve(source, options)
    if problem.engine.arrays is None and options.count is not None:
        # Outside memory a row's cases cannot be shared among folds, so nothing may be learned.
        unlearned = replace(problem.schema.options, folds=False)
        problem = replace(problem, schema=replace(problem.schema, options=unlearned))
    if saved is not None:
        notices += drift(problem.engine, problem.schema.models[0].columns[0], saved._stored)
        inputs += saved._inputs
    found = assess(problem, int(costliest))
    found = replace(found, warnings=(*notices, *found.warnings))
    return Evaluation(**parts_of(found), _origin=Origin(options, inputs))


def lift(
    data: Any,
    *,
    actual: str,
    score: ColumnNames,
    costs: CostsLike = None,
    fn: Entry | None = None,
    fp: Entry | None = None,
    tp: Entry | None = None,
    tn: Entry | None = None,
    depth: float | str | Sequence[float | str] = (),
    budget: float | None = None,
    contact_cost: float | None = None,
    positive: object = None,
    classes: Iterable[object] | None = None,
    count: str | None = None,
    weight: str | None = None,
    prevalence: Settings | float = None,
    sheet: str | None = None,
    drop_missing: bool = False,
) -> Lift:
    """Gains, lift and cost at each depth (the deciles by default), and the cheapest depth.

    A `budget` reaches `budget / contact_cost` cases. It limits the depth and adds nothing to the
    costs, which should already hold the price of a contact.

    >>> table = {"bought": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.1]}
    >>> lift(table, actual="bought", score="score", depth=0.25).models["score"].rows[0].lift
    2.0
    """
    depths = checked_depths(depth)
    for name, value in (("budget", budget), ("contact_cost", contact_cost)):
        if value is not None and not is_number(value):
            raise InputError(f"{name} is {quote(value)}. Give one number, the same for every case.")
    check_budget(budget, contact_cost)
    options = Options(
        models=models_of(score=score),
        costs=costs_of(costs, fn, fp, tp, tn),
        positive=positive,
        classes=classes_of(classes),
        prevalence=prevalence,
        drop_missing=drop_missing,
        folds=False,
        **_columns({"actual": actual, "count": count, "weight": weight}),
    )
    source, inputs = _open(data, sheet, options)
    found = lift_tables(resolve(source, options), depths, budget, contact_cost)
    return Lift(**parts_of(found), _origin=Origin(options, inputs))


def _open(
    data: Any, sheet: str | None, options: Options, costliest: int = 0
) -> tuple[CaseSource, tuple[Path, ...]]:
    source, paths = open_cases(data, sheet, costliest)
    return source, (*paths, *paths_of(options.costs))


def _columns(named: Mapping[str, str | None]) -> dict[str, Any]:
    given = {key: name for key, name in named.items() if name is not None or key == "actual"}
    return {key: column_name(name, key) for key, name in given.items()}


def _as_saved(
    options: Options, stored: PolicyFile, source: CaseSource
) -> tuple[Options, list[Notice]]:
    """Count the file's cases as the policy's own file was counted, unless told otherwise."""
    kept: dict[str, Any] = {
        key: column
        for key, column in (("count", stored.count), ("weight", stored.weight))
        if column is not None and getattr(options, key) is None and source.has(column)
    }
    notes = [
        f"The column {quote(c)} is used as --{key}, as the policy's was." for key, c in kept.items()
    ]
    if stored.prevalence and options.prevalence is None:
        if stored.rule.capacity is not None:
            kept["prevalence"] = {label: p for label, p in stored.prevalence.items() if p}
            notes.append("The policy's capacity is a share at its own --prevalence, which is used.")
        else:
            notes.append(
                "The policy was made for another prevalence, and is charged at this file's own. "
                "If the file is not a fair sample of deployment, add --prevalence."
            )
    return replace(options, **kept), [Notice("policy_settings", note) for note in notes]
