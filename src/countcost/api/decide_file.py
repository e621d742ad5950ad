"""A file of new cases, decided and written out again with their actions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from countcost.api.decisions import decisions
from countcost.api.opening import open_local
from countcost.api.policy import Policy, apply
from countcost.core.errors import InputError, Notice
from countcost.policy.policy_file import PolicyFile
from countcost.policy.rules import DecisionRule
from countcost.problem.keywords import models_of, options_of, paths_of
from countcost.problem.options import Options
from countcost.tables.writing import check_output, check_room, write_table


@dataclass(frozen=True)
class Decided:
    """What was done: by which rule, from which saved policy, and how many cases got each action."""

    rule: DecisionRule
    stored: PolicyFile | None
    taken: Counter[str]
    warnings: tuple[Notice, ...]
    # How many cases each of the rule's forced actions took.
    forced: tuple[float, ...]


def decide_file(
    file: str,
    *,
    out: str | None,
    policy: str | None,
    details: bool,
    prefix: str,
    if_missing: str | None = None,
    freeze: bool = False,
    **keywords: Any,
) -> Decided:
    """Decide every case in a file. The keywords are the flags of `countcost decide`."""
    if out is None:
        raise InputError(
            "Say where the decisions go: --out decisions.csv (or .xlsx, .parquet or .jsonl), or "
            "--out - for standard output."
        )
    if (freeze or if_missing is not None) and policy is None:
        raise InputError(
            f"{'--freeze' if freeze else '--if-missing'} is for a saved policy. Save one with "
            "evaluate --save-policy, and give it here as --policy."
        )
    saved = None if policy is None else Policy.load(policy)
    saved = saved.freeze() if saved and freeze else saved
    options = _options(saved, keywords | {"data": file})
    table = open_local(file, keywords)
    inputs = [*table.paths, *paths_of(policy, options.costs)]
    check_output(out, inputs)
    check_room(out, table)
    made = (
        apply(saved, table, details, prefix, options.positive, if_missing)
        if saved
        else decisions(table, options, details, prefix)
    )
    taken: Counter[str] = Counter()

    def counted() -> Iterator[pl.DataFrame]:
        for frame in made.frames():
            taken.update(dict(frame[made.names[0]].value_counts(name=made.names[0] + "s").rows()))
            yield frame

    write_table(counted(), out, inputs=inputs, like=table)
    forced = made.cases.forced if made.cases else (0,) * len(made.rule.forced)
    return Decided(made.rule, saved._stored if saved else None, taken, made.warnings, forced)


def _options(saved: Policy | None, keywords: dict[str, Any]) -> Options:
    score, proba, rule = keywords["score"], keywords["proba"], keywords["rule"]
    if len(models_of(keywords["predicted"], score, proba)) > 1:
        raise InputError("Cases are decided by one model. Name only one; evaluate compares them.")
    if rule == "tuned":
        raise InputError(
            "--rule tuned learns from actual classes, which new cases lack. Run evaluate "
            "--save-policy on labelled cases, and give that file here as --policy."
        )
    rule = rule or ("bayes" if keywords["threshold"] is None and (score or proba) else None)
    return options_of(keywords, rule=rule, saved=saved._stored.rule if saved else None, folds=False)
