"""Set a saved policy against its promise, period by period."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from countcost.api.monitor_result import Monitoring
from countcost.api.opening import as_counted, open_data
from countcost.api.parameters import documented
from countcost.api.policy import Policy
from countcost.api.shown import Origin, parts_of
from countcost.engines.memory import Memory
from countcost.engines.subsets import subset
from countcost.evaluation import settings
from countcost.evaluation.monitoring.findings import MonitorFindings
from countcost.evaluation.monitoring.limits import in_batches
from countcost.evaluation.monitoring.notices import check_gate, not_relearned
from countcost.evaluation.monitoring.relearning import relearning
from countcost.evaluation.monitoring.watch import watch
from countcost.problem.checks import check_rows
from countcost.problem.keywords import column_name, options_of
from countcost.problem.problem import totalled
from countcost.problem.schema import Loaded, Schema, read_schema


@documented
def monitor(
    data: Any,
    *,
    policy: Policy | str | os.PathLike[str],
    time: str,
    period: str | None = None,
    actual: str | None = None,
    gate: float | str | None = None,
    count: str | None = None,
    weight: str | None = None,
    sheet: str | None = None,
    id: str | None = None,
    no_header: bool = False,
    missing: str | Sequence[str] | None = None,
    drop_missing: bool = False,
) -> Monitoring:
    """Whether a saved policy still costs what it promised, period by period.

    The keywords are the flags of `countcost monitor`.

    Parameters
    ----------
    policy : Policy or path
        The policy that decides these cases.
    time : str
        The column that says when each case arose: a date, a timestamp, or a period's number.
    period : {"day", "week", "month", "quarter", "year"}, optional
        The periods that the dates in `time` are put into.
    actual : str, optional
        The column of actual classes, which is empty where an outcome has not yet arrived. Without
        it, the cost is estimated from the scores.
    gate : float or str, optional
        A margin such as "5%". `gate.passed` is false if the latest cost is shown to exceed the
        promise by more than that, or if a requirement is shown to be broken.
    drop_missing : bool, default False
        Drop the rows that lack an input, and say how many. Those that lack only an outcome stay.

    Examples
    --------
    >>> from countcost import evaluate
    >>> past = {"bad": [1, 0, 0, 0] * 100, "said": [1, 0, 0, 0] * 90 + [0, 0, 0, 1] * 10}
    >>> policy = evaluate(past, actual="bad", predicted="said", fn=5, fp=1).policy()
    >>> new = past | {"week": [1] * 200 + [2] * 200, "said": [1, 0, 0, 0] * 50 + [0] * 200}
    >>> result = monitor(new, policy=policy, time="week", actual="bad")
    >>> [(round(one.mean_cost, 2), one.alarm) for one in result.periods]
    [(0.0, False), (1.25, True)]
    """
    given = {key: value for key, value in locals().items() if key not in ("data", "policy")}
    saved = policy if isinstance(policy, Policy) else Policy.load(policy)
    stored = saved._stored
    column_name(time, "time")
    # A required total is for each value of the column that it was learned with.
    per = (stored.learned_on or {}).get("per") or {}
    options = options_of(
        {key: value for key, value in given.items() if value is not None},
        saved=stored.rule,
        folds=False,
        keep_unlabelled=True,
        watching=True,
        per=per.get("column"),
        per_period=per.get("period"),
    )
    check_gate(stored, options)
    source, options, inputs = open_data(data, options, given)
    options, notices = as_counted(options, stored, source)
    schema, loaded = read_schema(source, options)
    engine = loaded.engine(schema)
    ranges = check_rows(engine, schema, loaded.where)
    found = watch(schema, engine, stored)
    if not found._has_bands:
        notices += settings.drift(engine, schema.models[0].columns[0], stored)
    if found.change and found.change._places and stored.rule.model.kind != "predicted":
        if reason := not_relearned(stored, options, in_memory=engine.arrays is not None):
            found = replace(found, warnings=(*found.warnings, reason))
        else:
            found = _with_relearning(found, schema, loaded, ranges)
    keywords = {key: x for key, x in given.items() if x is not None and x is not False}
    return Monitoring(
        **parts_of(replace(found, warnings=(*notices, *found.warnings))),
        _origin=Origin(options, (*inputs, *saved._inputs), keywords),
    )


def _with_relearning(
    found: MonitorFindings,
    schema: Schema,
    loaded: Loaded,
    ranges: Mapping[str, tuple[float, float]],
) -> MonitorFindings:
    """The periods of the change become a problem of their own, with folds to learn by."""
    assert found.change is not None
    schema = replace(schema, options=replace(schema.options, folds=True))
    kept = [int(t in found.change._places) for t in range(len(schema.periods))]
    engine = subset(loaded.engine(schema), lambda rows: rows.ops.pick(rows.role("time"), kept) == 1)
    if engine.arrays is not None:
        engine = Memory(in_batches(found._rule, engine.arrays), engine.size)
    again, notices = relearning(totalled(schema, engine, loaded.where, ranges), found._rule)
    return replace(found, relearning=again, warnings=(*found.warnings, *notices))
