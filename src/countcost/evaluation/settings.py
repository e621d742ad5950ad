"""Warnings about options that these cases defeat."""

import math
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from countcost.core.errors import Notice, join_words, printable, quote
from countcost.core.types import Column
from countcost.core.wording import about, amount, cases, exact, percent
from countcost.evaluation.monitoring.drift import shifted_scores
from countcost.policy.capacity import Capacity
from countcost.policy.policy_file import PolicyFile
from countcost.policy.rules import DecisionRule
from countcost.problem.engine import Engine, Query, total_of
from countcost.problem.options import Options
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

# New scores may stray outside the old range, but not this many of them.
_MOST_STRAYS = 0.25
# Rounding down to whole cases may take this much of a share before it means something else.
_MOST_ROUNDED_AWAY = 0.2
_LABELS = re.compile(r"(?i)^(?!.*(score|prob|conf))(.*pred|label$)")
_NEARLY_ALL = 0.95


def about_threshold(
    engine: Engine, rule: DecisionRule, scores: tuple[float, float] | None, *, is_whole_sample: bool
) -> Iterator[Notice]:
    """Warnings about a typed threshold. A batch to decide may well lie on one side of it."""
    if rule.method != "threshold" or rule.threshold is None or math.isinf(rule.threshold):
        return
    assert scores is not None
    column, threshold, (low, high) = rule.model.columns[0], rule.threshold, scores
    single = float(np.float32(threshold)) if abs(threshold) < 1e38 else threshold
    are_shares = low >= 0 and high <= 1 and not rule.model.negated
    is_share = 0 < threshold < 1

    def count(passes: Callable[[Column], Column]) -> float:
        return total_of(engine, lambda rows: rows.ops.where(passes(rows.numbers[column]), 1.0, 0.0))

    model = rule.model
    typed, ends = exact(model.shown(threshold)), sorted(map(model.shown, scores))
    lie = f"The scores of {quote(model.negated or model.name)} lie from"
    if model.negated and not low < threshold <= high and low < -threshold <= high:
        yield Notice(
            "scores_out_of_range",
            f"{lie} {amount(ends[0])} to {amount(ends[1])}, and a threshold is on their scale. For "
            f"{model.condition(-threshold, exact)}, give --threshold={exact(threshold)}.",
        )
    elif are_shares and threshold > 1 and (is_whole_sample or 0 < low < 1 or 0 < high < 1):
        yield Notice(
            "scores_out_of_range",
            f"{lie} 0 to 1, so none reaches the threshold {amount(threshold)}. If that is a "
            "percentage, divide it by 100.",
        )
    elif not are_shares and (is_whole_sample or is_share):
        share = float(threshold <= low)
        if is_share and 0 <= low < threshold:
            share = count(lambda score: score >= threshold) / engine.size
        if share >= _NEARLY_ALL or (threshold > high and is_whole_sample):
            yield Notice(
                "scores_out_of_range",
                f"{lie} {amount(ends[0])} to {amount(ends[1])}, so the threshold {typed} "
                f"flags {percent(share)} of the cases. Check that it is on their scale.",
            )
    if single < threshold and (short := count(lambda score: score == single)):
        yield Notice(
            "single_precision",
            f"In {quote(model.negated or column)}, {amount(short)} of the scores are {typed} in "
            f"single precision, which is just {'above' if model.negated else 'below'} the "
            f"threshold. To flag them too, give the threshold as {exact(model.shown(single))}.",
        )


def no_costs(options: Options, are_probabilities: bool) -> Iterator[Notice]:
    """A warning where a threshold or a capacity is judged as if all errors were alike."""
    threshold = options.threshold
    if isinstance(threshold, Mapping):
        threshold, are_probabilities = next(iter(threshold.values())), False
    if options.costs is not None or options.saved is not None:
        return
    if threshold is None or not math.isfinite(threshold):
        if not options.capacity:
            return
        doubt = "The capacity is then used only for cases that are likelier positive than not."
        example = "5"
    elif not (are_probabilities and 0 < threshold < 1):
        doubt, example = "The threshold may have been chosen for other costs.", "5"
    elif threshold == 0.5:
        return
    else:
        odds = (1 - threshold) / threshold
        ratio = f"{about(odds)}:1" if odds > 1 else f"1:{about(1 / odds)}"
        doubt = f"The threshold {exact(threshold)} implies {ratio}, for a miss to a false alarm."
        example = f"{odds:.4g}"
    yield Notice(
        "no_costs",
        f"No costs were given, so every error costs 1. {doubt} Give the costs, as in "
        f"--fn {example} --fp 1.",
    )


def winners_confidence(problem: Problem, columns: Sequence[str]) -> Iterator[Notice]:
    """A warning where a score looks like the probability of whichever label was predicted."""
    schema = problem.schema
    labels = [c for c in columns if _LABELS.search(c) and c != schema.options.actual]
    labels = [column for column in labels if column not in schema.numbers]
    for model in schema.models:
        if model.kind != "score" or model.source is not None or not labels:
            continue
        low, high = problem.ranges[model.name]
        if 0.5 <= low < high <= 1 and problem.shares[problem.positive] < 0.75:
            score, label = (n if n.isidentifier() else f"`{n}`" for n in (model.name, labels[0]))
            test = label if schema.positive == "1" else f'{label} == "{schema.positive}"'
            formula = shlex.quote(f"{score} if {test} else 1 - {score}")
            yield Notice(
                "confidence_as_score",
                f"No score in {quote(model.name)} is below 0.5, so it may be the confidence in "
                f"whichever label was predicted. If so, give --score {printable(formula)}.",
            )


def reused_columns(options: Options) -> Iterator[Notice]:
    """A warning where one column plays two parts that cannot both be meant."""
    parts = [("actual", options.actual), ("count", options.count), ("weight", options.weight)]
    parts += [("propensity", options.propensity)]
    parts += [(kind, name) for kind, name in options.models if name == options.actual]
    for column in dict.fromkeys(name for _, name in parts if name is not None):
        if len(flags := [f"--{flag}" for flag, name in parts if name == column]) > 1:
            message = f"The column {quote(column)} is given as {join_words(flags)}. Check both."
            yield Notice("column_reused", message)


def no_details(rule: DecisionRule) -> Iterator[Notice]:
    """A warning where every action's expected cost was asked for, and the policy has none."""
    if not rule.has_probabilities:
        yield Notice(
            "no_probabilities",
            "This policy has no probabilities, so --details has no expected costs to add. If the "
            "scores are probabilities, give them to evaluate as --proba, or use --rule bayes.",
        )


def drift(engine: Engine, column: str, stored: PolicyFile) -> Iterator[Notice]:
    """A warning where scores seem to be on another scale than the one a policy was made on."""
    yield from list(_strays(engine, column, stored)) or shifted_scores(engine, column, stored)


def _strays(engine: Engine, column: str, stored: PolicyFile) -> Iterator[Notice]:
    if stored.score_range is None or stored.rule.method == "bayes":
        return
    low, high = stored.score_range

    def outside(rows: Rows) -> Column:
        score = rows.numbers[column]
        return rows.ops.where((score < low) | (score > high), 1.0, 0.0)

    share = total_of(engine, outside) / engine.size
    if share > _MOST_STRAYS:
        yield Notice(
            "scores_out_of_range",
            f"{percent(share)} of the scores in {quote(column)} lie outside {amount(low)} to "
            f"{amount(high)}, the range that the policy was made on. Check that they come from "
            "the same model, on the same scale.",
        )


def about_capacity(engine: Engine, capacity: Capacity | None) -> Iterator[Notice]:
    """A warning where the periods are too small for their cap."""
    if capacity is None:
        return
    (sizes,) = engine.totals(lambda rows: Query([rows.period] if capacity.per else [], [1.0])).sums
    action, places = quote(capacity.action), capacity.in_periods(sizes, whole=True)
    if capacity.is_share:
        if places.sum() >= (1 - _MOST_ROUNDED_AWAY) * capacity.limit * sizes.sum():
            return
        fault = (
            f"Rounded down to whole cases, {percent(capacity.limit)} leaves room for {action} in "
            f"only {amount(places.sum())} of {cases(sizes.sum())}."
        )
    else:
        if 2 * sizes[places == sizes].sum() <= sizes.sum():
            return
        fault = (
            f"The cap of {cases(capacity.limit)} on {action} limits nothing for "
            f"{percent(sizes[places == sizes].sum() / sizes.sum())} of these cases."
        )
    if capacity.per is None or len(sizes) == 1:
        cause = f"There {'is' if sizes.sum() == 1 else 'are'} only {cases(sizes.sum())} to fill it"
        remedy = "Give a whole period's cases together."
    else:
        cause = (
            f"Each of the {len(sizes):,} values of {quote(capacity.per)} is a period of its own, "
            f"with {cases(round(float(sizes.mean()), 1))} on average"
        )
        remedy = "Give whole periods, in a column of days or weeks and not of timestamps."
    yield Notice("capacity_degenerate", f"{fault} {cause}. {remedy}")
