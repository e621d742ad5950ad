"""The command that decides new cases."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

import polars as pl
import typer

from countcost.api.decisions import decisions
from countcost.api.policy import Policy, apply
from countcost.cli import flags as f
from countcost.cli.flags import OUTPUT, flag
from countcost.cli.output import say, warn
from countcost.cli.repeats import repeated
from countcost.core.errors import InputError
from countcost.core.wording import cases
from countcost.problem.options import Options, classes_of, costs_of, models_of, paths_of
from countcost.report import sentences
from countcost.tables.table import open_table
from countcost.tables.writing import check_output, write_table


def decide(
    context: typer.Context,
    file: f.File,
    out: Annotated[
        str, flag(OUTPUT, "FILE", "CSV, TSV, Parquet or JSON Lines; or - for standard output.")
    ],
    policy: f.PolicyFile = None,
    predicted: f.Predicted = None,
    score: f.Score = None,
    proba: f.Proba = None,
    costs: f.CostsFile = None,
    fn: f.Fn = None,
    fp: f.Fp = None,
    tp: f.Tp = None,
    tn: f.Tn = None,
    positive: f.Positive = None,
    classes: f.Classes = None,
    sheet: f.Sheet = None,
    threshold: f.Threshold = None,
    rule: Annotated[f.Text, flag(f.POLICY, "RULE", "bayes, the default here.")] = None,
    capacity: f.Capacity = None,
    per: f.Per = None,
    details: Annotated[
        bool, flag(OUTPUT, None, "Add the expected cost of every action.", "--details")
    ] = False,
    prefix: Annotated[str, flag(OUTPUT, "TEXT", "Goes before the new columns' names.")] = "",
) -> None:
    """Give each new case an action, by a saved policy or by its probabilities and costs.

    countcost decide new.csv --policy policy.json --out decisions.csv
    """
    saved = None if policy is None else Policy.load(policy)
    models = models_of(predicted, score, proba)
    if len(models) > 1:
        raise InputError("Cases are decided by one model. Name only one; evaluate compares them.")
    if rule == "tuned":
        raise InputError(
            "--rule tuned learns from actual classes, which new cases lack. Run evaluate "
            "--save-policy on labelled cases, and give that file here as --policy."
        )
    options = Options(
        models=models,
        costs=costs_of(costs, fn, fp, tp, tn),
        positive=positive,
        classes=classes_of(classes),
        threshold=threshold,
        rule=rule or ("bayes" if threshold is None and (score or proba) else None),
        capacity=capacity,
        per=per,
        saved=saved._stored.rule if saved else None,
        folds=False,
    )
    table = open_table(file, sheet=sheet)
    inputs = [*table.paths, *paths_of(policy, costs)]
    check_output(out, inputs)
    made = (
        apply(saved, table, details, prefix, positive)
        if saved
        else decisions(table, options, details, prefix)
    )
    taken: Counter[str] = Counter()

    def counted() -> Iterator[pl.DataFrame]:
        for frame in made.frames():
            taken.update(dict(frame[made.names[0]].value_counts(name=made.names[0] + "s").rows()))
            yield frame

    write_table(counted(), out, inputs=inputs, like=table)
    mix = "; ".join(f"{action}: {taken[action]:,}" for action in made.rule.costs.actions)
    say(f"Decided {cases(taken.total())} ({mix}). Policy: {sentences.policy(made.rule)}.")
    say(f"Costs: {sentences.costs(made.rule.costs)}")
    if saved and saved._stored.prevalence:
        say(f"The policy is made for {sentences.mix(saved._stored.prevalence)}.")
    warn([*repeated(context), *made.warnings])
