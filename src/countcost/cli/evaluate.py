"""The commands that judge predictions: evaluate, matrix and lift."""

from typing import Annotated

import typer

import countcost
from countcost.cli import flags as f
from countcost.cli.flags import OUTPUT, POLICY, flag
from countcost.cli.output import plan_files, say, show
from countcost.cli.repeats import with_repeats


def evaluate(
    context: typer.Context,
    file: f.File,
    actual: f.Actual,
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
    count: f.Count = None,
    weight: f.Weight = None,
    group: f.Group = None,
    prevalence: f.Prevalence = None,
    sheet: f.Sheet = None,
    drop_missing: f.DropMissing = False,
    threshold: f.Threshold = None,
    rule: f.Rule = None,
    capacity: f.Capacity = None,
    per: f.Per = None,
    policy: f.PolicyFile = None,
    seed: f.Seed = 0,
    details: f.Details = False,
    by: Annotated[f.Text, flag(OUTPUT, "COL", "Also show the cost in each segment.")] = None,
    costliest: Annotated[int, flag(OUTPUT, "N", "Also show the N costliest cases.")] = 0,
    as_json: f.Json = False,
    report: f.Report = None,
    chart: f.Chart = None,
    save_policy: Annotated[
        f.Text, flag(OUTPUT, "FILE.json", "Write the cheapest model's policy.")
    ] = None,
) -> None:
    """Say which model is cheapest, what to do with each case, and how sure that is.

    countcost evaluate loans.csv --actual outcome --positive bad --score forest --fn 5 --fp 1
    """
    files = plan_files(context, report, chart, [file, costs, policy], save_policy)
    result = countcost.evaluate(
        file,
        actual=actual,
        predicted=predicted,
        score=score,
        proba=proba,
        costs=costs,
        fn=fn,
        fp=fp,
        tp=tp,
        tn=tn,
        positive=positive,
        classes=classes,
        count=count,
        weight=weight,
        group=group,
        threshold=threshold,
        rule=rule,
        prevalence=prevalence,
        capacity=capacity,
        per=per,
        policy=policy,
        by=by,
        costliest=costliest,
        seed=seed,
        sheet=sheet,
        drop_missing=drop_missing,
    )
    result = with_repeats(result, context)
    notices = files.write(result)
    if save_policy is not None:
        result.policy().save(save_policy)
    show(result, as_json, details=details)
    files.announce(notices)
    if save_policy is not None:
        say(f"Saved the policy of {result.policy().model} to {save_policy}.")


def matrix(
    context: typer.Context,
    counts: Annotated[
        list[str],
        typer.Argument(
            metavar="COUNTS...",
            help="Confusion matrices with the actual classes in rows: files, or '150,40;60,250'. "
            "Of two classes, the first is positive.",
        ),
    ],
    costs: f.CostsFile = None,
    fn: f.Fn = None,
    fp: f.Fp = None,
    tp: f.Tp = None,
    tn: f.Tn = None,
    positive: Annotated[
        f.Text, flag(f.DATA, "LABEL", "The positive class, if not the first.")
    ] = None,
    classes: f.Classes = None,
    prevalence: f.Prevalence = None,
    seed: f.Seed = 0,
    details: f.Details = False,
    as_json: f.Json = False,
    report: f.Report = None,
    chart: f.Chart = None,
) -> None:
    """Compare models by their confusion matrices.

    countcost matrix "150,40;60,250" "170,20;110,200" --fn 5 --fp 1
    """
    files = plan_files(context, report, chart, [*counts, costs])
    result = countcost.matrix(
        counts,
        costs=costs,
        fn=fn,
        fp=fp,
        tp=tp,
        tn=tn,
        positive=positive,
        classes=classes,
        prevalence=prevalence,
        seed=seed,
    )
    result = with_repeats(result, context)
    notices = files.write(result)
    show(result, as_json, details=details)
    files.announce(notices)


def lift(
    context: typer.Context,
    file: f.File,
    actual: f.Actual,
    score: Annotated[list[str], flag(f.MODELS, "COL", "A model's scores. May be repeated.")],
    costs: f.CostsFile = None,
    fn: f.Fn = None,
    fp: f.Fp = None,
    tp: f.Tp = None,
    tn: f.Tn = None,
    depth: Annotated[
        f.Texts,
        flag(POLICY, "SHARE", "A depth to show: 0.1, or 10%. May be repeated; deciles otherwise."),
    ] = None,
    budget: Annotated[float | None, flag(POLICY, "X", "The most to spend on contacts.")] = None,
    contact_cost: Annotated[
        float | None,
        flag(POLICY, "X", "What one contact uses of the budget. It is not added to the costs."),
    ] = None,
    positive: f.Positive = None,
    classes: f.Classes = None,
    count: f.Count = None,
    weight: f.Weight = None,
    prevalence: f.Prevalence = None,
    sheet: f.Sheet = None,
    drop_missing: f.DropMissing = False,
    as_json: f.Json = False,
    report: f.Report = None,
    chart: f.Chart = None,
) -> None:
    """Show gains, lift and cost down a ranked list, and the cheapest depth.

    countcost lift mailing.csv --actual bought --score score --tp -38 --fn 0 --fp 2
    """
    files = plan_files(context, report, chart, [file, costs])
    result = countcost.lift(
        file,
        actual=actual,
        score=score,
        costs=costs,
        fn=fn,
        fp=fp,
        tp=tp,
        tn=tn,
        depth=depth or (),
        budget=budget,
        contact_cost=contact_cost,
        positive=positive,
        classes=classes,
        count=count,
        weight=weight,
        prevalence=prevalence,
        sheet=sheet,
        drop_missing=drop_missing,
    )
    result = with_repeats(result, context)
    notices = files.write(result)
    show(result, as_json)
    files.announce(notices)
