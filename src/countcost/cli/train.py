"""The command that compares ways of training."""

from typing import Annotated

import typer

from countcost.cli import flags as f
from countcost.cli.flags import DATA, MODELS, OUTPUT, flag
from countcost.cli.output import say, show
from countcost.cli.repeats import with_repeats
from countcost.core.errors import InputError
from countcost.problem.options import paths_of
from countcost.tables.table import open_table
from countcost.tables.writing import check_output, table_format, write_table


def train(
    context: typer.Context,
    file: f.File,
    target: Annotated[str, flag(DATA, "COL", "The column of classes to predict.")],
    costs: f.CostsFile = None,
    fn: f.Fn = None,
    fp: f.Fp = None,
    tp: f.Tp = None,
    tn: f.Tn = None,
    positive: f.Positive = None,
    classes: f.Classes = None,
    ignore: Annotated[
        f.Texts, flag(DATA, "COL", "A column that is not a feature. May be repeated.")
    ] = None,
    keep: Annotated[
        f.Texts,
        flag(
            DATA,
            "COL",
            "A column that is a feature, though the costs use it or it looks like an identifier. "
            "May be repeated.",
        ),
    ] = None,
    sheet: f.Sheet = None,
    drop_missing: f.DropMissing = False,
    models: Annotated[
        f.Texts, flag(MODELS, "A,B,...", "Some of logistic, naive_bayes, forest and boosting.")
    ] = None,
    methods: Annotated[
        f.Texts,
        flag(
            MODELS,
            "A,B,...",
            "Some of plain, expected_cost, threshold, weighted, resampled and metacost.",
        ),
    ] = None,
    folds: Annotated[int, flag(MODELS, "N", "The number of folds; 5 if not given.")] = 5,
    seed: Annotated[int, flag(MODELS, "N", "The seed of every random step; 0 if not given.")] = 0,
    details: Annotated[
        bool, flag(OUTPUT, None, "Print every candidate, and the features.", "--details")
    ] = False,
    as_json: f.Json = False,
    predictions: Annotated[
        f.Text, flag(OUTPUT, "FILE", "Write the out-of-fold predictions, for evaluate.")
    ] = None,
) -> None:
    """Find the cheapest way to train on a raw table, by cross-validation.

    countcost train loans.csv --target outcome --positive bad --fn 5 --fp 1
    """
    table = open_table(file, sheet=sheet)
    inputs = [*table.paths, *paths_of(costs)]
    if predictions == "-":
        raise InputError("The result goes to standard output. Give --predictions a file's name.")
    if predictions is not None:
        # Refused now, and not after minutes of training.
        table_format(predictions)
        check_output(predictions, inputs)
    # Imported late, so that the other commands never load scikit-learn.
    from countcost import learn

    result = learn.train(
        table,
        target=target,
        costs=costs,
        fn=fn,
        fp=fp,
        tp=tp,
        tn=tn,
        positive=positive,
        classes=classes,
        ignore=ignore,
        keep=keep,
        models=models,
        methods=methods,
        folds=folds,
        seed=seed,
        drop_missing=drop_missing,
    )
    show(with_repeats(result, context), as_json, details=details)
    if predictions is not None:
        write_table([result.predictions], predictions, inputs=inputs)
        say(f"Saved the out-of-fold predictions to {predictions}.")
