"""Evaluate a file in which outcomes may be missing, and say what that rests on."""

import math
from collections.abc import Iterator
from dataclasses import replace

from countcost.core.errors import InputError, Notice, join_words, listing, quote
from countcost.core.labels import MISSING
from countcost.core.types import Column
from countcost.core.wording import about, amount, cases, percent
from countcost.evaluation.assess import assess
from countcost.evaluation.findings import Findings, UnlabelledCases
from countcost.evaluation.propensity import THIN, design
from countcost.policy.cases import Model
from countcost.problem.engine import Query, total_of
from countcost.problem.missing_outcomes import SAMPLED, MissingOutcomes
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

# Propensities are doubted when a total is this many standard errors from what they imply, which
# chance gives about once in 2,000 times, and is also off by this share.
_SURE, _LARGE = 3.5, 0.05
# Thinly sampled cases matter from this share of the file.
_MANY_THIN = 0.01


def assess_with_missing(problem: Problem, costliest: int = 0) -> Findings:
    """Bounds if there are cases that nothing stands for, and else the usual findings."""
    options, missing = problem.schema.options, problem.missing
    if not options.keeps_unlabelled:
        return assess(problem, costliest)
    notices = list(_gaps_as_classes(problem))
    if missing is not None:
        notices += _about_propensities(problem, missing)
    if problem.is_bounded:
        from countcost.evaluation.bounds.assess import assess_bounds

        notices += [*_untested(problem), *_learned(problem)]
        found = assess_bounds(problem, costliest)
    else:
        found = assess(problem, costliest)
    models = found.models
    if options.keep_unlabelled and not problem.is_bounded:
        models = {n: replace(m, bounds=(m.total_cost, m.total_cost)) for n, m in models.items()}
    every, bounded = (
        (int(missing.unlabelled.sum()), int(missing.bounded_cases)) if missing else (0, 0)
    )
    unlabelled = UnlabelledCases(every, every - bounded, bounded, options.propensity)
    return replace(
        found, models=models, unlabelled=unlabelled, warnings=(*notices, *found.warnings)
    )


def _gaps_as_classes(problem: Problem) -> Iterator[Notice]:
    for label in problem.schema.classes:
        if label.lower() in MISSING and label.lower() != "none":
            yield Notice(
                "missing_read_as_class",
                f"{quote(label)} was read as a class. If it means that there is no outcome, add "
                f"--missing {quote(label)}.",
            )


def _untested(problem: Problem) -> Iterator[Notice]:
    """Refuse a requirement that the missing outcomes leave open, or warn of a saved policy's."""
    options, tested = problem.schema.options, [one.text for one in problem.requirements]
    if not (left := [t for t in options.requirements if " ".join(t.split()) not in tested]):
        return
    assert problem.missing is not None
    why = (
        f"{listing(left)} cannot be tested, as the classes of "
        f"{cases(problem.missing.bounded_cases)} are unknown and no others stand for them."
    )
    if options.require:
        raise InputError(
            f"{why} Require only share(ACTION) or total(...), which count every case, or give "
            "--propensity a chance above 0 for every case."
        )
    yield Notice("requirement_not_tested", f"The policy's own {why}")


def _learned(problem: Problem) -> Iterator[Notice]:
    options = problem.schema.options
    learners = [
        m for m in problem.schema.models if not options.saved and options.learns(m.kind, m.name)
    ]
    if not learners:
        return
    names, beyond = join_words(quote(model.name) for model in learners), ""
    if outside := max(_outside(problem, model) for model in learners):
        some = "up to " * (len(learners) > 1) + amount(outside)
        beyond = f", and {some} of them score outside the labelled cases' range"
    yield Notice(
        "learned_from_labelled",
        f"The {'policies' if learners[1:] else 'policy'} of {names} "
        f"{'were' if learners[1:] else 'was'} learned from the {amount(problem.cases.sum())} "
        "labelled cases alone. That assumes that the others are like them at the same score, which "
        f"this file cannot check{beyond}. The bounds and the verdict do not assume it.",
    )


def _outside(problem: Problem, model: Model) -> float:
    """How many cases have a score that is above or below every labelled case's."""
    if not model.has_one_score:
        return 0.0
    column = model.columns[0]

    def ends(rows: Rows) -> Query:
        score = rows.numbers[column]
        return Query([rows.ops.where(rows.labelled, 0, 1)], lows=[score], highs=[score])

    def beyond(rows: Rows) -> Column:
        is_beyond = (rows.numbers[column] < low) | (rows.numbers[column] > high)
        return rows.ops.where(is_beyond, rows.count, 0.0)

    found = problem.engine.totals(ends)
    low, high = float(found.lows[0][0]), float(found.highs[0][0])
    return total_of(problem.engine, beyond)


def _about_propensities(problem: Problem, missing: MissingOutcomes) -> Iterator[Notice]:
    seen, unseen = missing.labelled[SAMPLED], missing.unlabelled[SAMPLED]
    if not seen + unseen:
        return
    column = quote(problem.schema.options.propensity)
    sampled = f"{cases(seen + unseen)} with a propensity between 0 and 1"
    if not missing.is_sampled:
        message = f"None of the {sampled} has an outcome, so they get bounds and no estimate."
        yield Notice("no_sampled_outcome", message)
        return
    if unseen and problem.schema.options.weight and _weights_are_inverse(problem):
        raise InputError(
            f"The weights in {quote(problem.schema.options.weight)} are 1 / {column}, which "
            "--propensity applies already, so those cases would count twice. Leave out --weight."
        )
    if (expected := _if_mismatched(problem, missing)) is not None:
        if not unseen:
            raise InputError(
                f"All the {sampled} have an outcome, where {column} implies about "
                f"{about(expected)}, so the file seems to lack the cases that were never seen. Add "
                "them, with no class; or else give --weight a column of 1 / propensity."
            )
        yield Notice(
            "propensity_mismatch",
            f"The propensities in {column} do not fit the outcomes. Of the {sampled}, "
            f"{amount(seen)} have one where about {about(expected)} should, and their weights add "
            f"up to {percent(missing.inverse[SAMPLED] / missing.weights[SAMPLED])} of those cases. "
            "The weights were scaled to fit, but the estimates may be biased. Check that it is "
            "the chance that the outcome would be seen, and that no rows were left out.",
        )
    _, thin, thin_seen = design(problem)
    if unseen and (share := max(thin, thin_seen) / problem.total_weight) > _MANY_THIN:
        yield Notice(
            "few_weights_dominate",
            f"For {percent(share)} of the cases the propensity is so small that one outcome stands "
            f"for over {percent(THIN)} of the file, so a few decide the estimates, and the "
            "intervals are unsure. Let more cases through or, for bounds, leave out --propensity "
            "and give --keep-unlabelled.",
        )


def _weights_are_inverse(problem: Problem) -> bool:
    """Whether every labelled case weighs one over its propensity, to two figures, and some weigh
    well over 1."""

    def ask(rows: Rows) -> Query:
        weight = rows.ops.where(rows.labelled, rows.given_weight, 1.0)
        product = rows.ops.where(rows.labelled, weight * rows.role("propensity"), 1.0)
        return Query(lows=[product], highs=[product, weight])

    found = problem.engine.totals(ask)
    (low,), (high,), (heaviest,) = *found.lows, *found.highs
    return bool(low > 0.95 and high < 1.05 and heaviest > 1.1)


def _if_mismatched(problem: Problem, missing: MissingOutcomes) -> float | None:
    """How many sampled cases should have been seen, if their number or their weights belie it."""

    def sums(rows: Rows) -> Iterator[Column]:
        ops, is_sampled = rows.ops, missing.stratum(rows) == SAMPLED
        chance = ops.keep(ops.where(is_sampled, ops.maximum(rows.role("propensity"), 1e-100), 1.0))
        yield ops.where(is_sampled, rows.count * chance, 0.0)
        yield rows.count * chance * (1 - chance)
        yield problem.size(rows) * rows.given_weight * (1 - chance) / chance

    found = problem.engine.totals(lambda rows: Query(sums=sums(rows)))
    expected, of_count, of_weights = (float(column[0]) for column in found.sums)
    size = float(missing.weights[SAMPLED])
    tests = (
        (missing.labelled[SAMPLED], expected, of_count, 1.0),
        (missing.inverse[SAMPLED], size, of_weights, of_weights / size),
    )
    # Two more cases' worth allows for the skew of a small count.
    is_off = any(
        abs(total - mean) > max(_SURE * math.sqrt(variance) + 2 * unit, _LARGE * mean)
        for total, mean, variance, unit in tests
    )
    return expected if is_off else None
