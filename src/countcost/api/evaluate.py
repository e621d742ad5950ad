"""Judge models by cost, from a table of their predictions."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from countcost.api.against import about_incumbent, incumbent_of
from countcost.api.opening import as_counted, joined_stems, open_data
from countcost.api.parameters import documented
from countcost.api.policy import Policy
from countcost.api.results import Evaluation
from countcost.api.shown import Origin, parts_of, reading_of
from countcost.core.costs import Entry
from countcost.core.errors import InputError, Notice, quote
from countcost.evaluation.assess import counting
from countcost.evaluation.missing_outcomes import assess_with_missing
from countcost.evaluation.settings import drift, winners_confidence
from countcost.policy.policy_file import PolicyFile
from countcost.problem.given_costs import CostsLike
from countcost.problem.keywords import ColumnNames, options_of
from countcost.problem.missing_outcomes import offering_options
from countcost.problem.options import Options, Settings
from countcost.problem.problem import resolve
from countcost.problem.schema import CaseSource


@documented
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
    profit: bool = False,
    threshold_probability: float | str | None = None,
    rows: str | None = None,
    costs_sheet: str | None = None,
    positive: object = None,
    classes: Iterable[object] | None = None,
    count: str | None = None,
    weight: str | None = None,
    group: str | None = None,
    test: str | None = None,
    time: str | None = None,
    threshold: Settings | float = None,
    rule: str | None = None,
    adjust_for: ColumnNames = None,
    prevalence: Settings | float = None,
    capacity: Settings = None,
    per: str | None = None,
    period: str | None = None,
    require: str | Sequence[str] | None = None,
    confidence: float | str | None = None,
    force: str | Sequence[str] | None = None,
    policy: Policy | str | os.PathLike[str] | None = None,
    against: Policy | str | os.PathLike[str] | None = None,
    gate: float | str | None = None,
    by: str | Sequence[str] | None = None,
    costliest: int = 0,
    seed: int = 0,
    sheet: str | None = None,
    id: str | None = None,
    no_header: bool = False,
    missing: str | Sequence[str] | None = None,
    drop_missing: bool = False,
    keep_unlabelled: bool = False,
    propensity: str | None = None,
) -> Evaluation:
    """What each model costs, what to do with each case, and how sure that is.

    Name at least one model, with `predicted`, `score` or `proba`. The keywords are the flags of
    `countcost evaluate`.

    Parameters
    ----------
    predicted : str or list of str, optional
        The column of each model's predicted labels, which are its actions.
    proba : str or list of str, optional
        The pattern of each model's columns of probabilities, with {} for the class: "p_{}".
        Or a column of vectors, such as `predict_proba`'s array, in the order of `classes`.
    test : str, optional
        A condition such as 'split == "test"'. The policy is learned on the other rows, and every
        figure is of these.
    time : str, optional
        A column of dates or periods. Each period is charged under a policy learned on those before
        it, and the policy that is reported is learned on them all.
    threshold : float, str or dict, optional
        Flag the cases that score this or more: 0.2, "20%", or `{"forest": 0.2}` for some models.
        It needs two classes and two actions.
    rule : {"tuned", "bayes"}, optional
        How scores become actions. "tuned", the default, learns the policy from the data, and
        "bayes" trusts the probabilities.
    adjust_for : str or list of str, optional
        A column of numbers or categories that may shift the calibration, as far as the evidence
        warrants. It gives a cut-off for each country, say.
    require : str or list of str, optional
        What the policy must meet on new cases, such as "recall >= 90%", "share(approve) >= 70%",
        "rate(bad, among=approve) <= 8%" or "total(minutes, among=review) <= 480".
    confidence : float or str, optional
        How sure it must be that the requirements all hold; 95% if not given.
    force : str or list of str, optional
        Actions that some cases must get, such as "decline if age < 18". The first match wins.
    policy : Policy or path, optional
        A saved policy to apply as it is, in place of models and costs.
    against : str, Policy or path, optional
        The incumbent: a column of today's actions, or a saved policy. It is charged at these
        costs, and the answer is the saving over it.
    gate : float or str, optional
        A margin such as "1%". `gate.passed` says whether the best policy is shown to cost at most
        that much more than the incumbent, or else the baseline. 0 demands a clear win.
    costliest : int, default 0
        List this many of the cases that lose most against their best action.
    keep_unlabelled : bool, default False
        Keep the rows that have no actual class, and give the least and the most that each cost and
        each saving can be, as `bounds`. A figure that those rows leave open is NaN or None.

    Examples
    --------
    >>> table = {"actual": [1, 0, 0], "said": [0, 1, 1]}
    >>> evaluate(table, actual="actual", predicted="said", fn=9, fp=1).models["said"].total_cost
    11.0
    """
    if not isinstance(costliest, Integral) or costliest < 0:
        raise InputError(f"costliest is {quote(costliest)}. Give a number of cases, 0 or more.")
    saved = policy if policy is None or isinstance(policy, Policy) else Policy.load(policy)
    rule_saved = saved._stored.rule if saved else None
    options = options_of(locals(), saved=rule_saved, folds=saved is None, against=None)
    source, options, inputs = open_data(data, options, locals())
    incumbent, old = incumbent_of(against, source)
    options = replace(options, against=incumbent)
    notices: list[Notice] = []
    if saved is not None:
        options, notices = _as_saved(options, saved._stored, source)
    with offering_options(options):
        problem = resolve(source, options, counting)
    if problem.engine.arrays is None and options.count is not None:
        # Outside memory a row's cases cannot be shared among folds, so nothing may be learned.
        unlearned = replace(problem.schema.options, folds=False)
        problem = replace(problem, schema=replace(problem.schema, options=unlearned))
    if saved is not None:
        notices += drift(problem.engine, problem.schema.models[0].columns[0], saved._stored)
        inputs += saved._inputs
    if old is not None:
        notices += about_incumbent(problem, old)
        inputs += old._inputs
    notices += winners_confidence(problem, source.columns)
    if options.is_split:
        from countcost.engines.subsets import subset
        from countcost.evaluation.out_of_time.assess import assess_out_of_time
        from countcost.problem.parts import Parts

        found = assess_out_of_time(Parts(problem, subset), int(costliest))
    else:
        found = assess_with_missing(problem, int(costliest))
    found = replace(found, warnings=(*notices, *found.warnings))
    frozen = saved._stored.frozen if saved and saved._stored.is_frozen else None
    return _kind_of_result(problem.is_bounded)(
        **parts_of(found),
        _origin=Origin(options, inputs, reading_of(locals()), joined_stems(source), frozen),
    )


def _kind_of_result(is_bounded: bool) -> type[Evaluation]:
    if not is_bounded:
        return Evaluation
    from countcost.api.bounded_result import BoundedEvaluation

    return BoundedEvaluation


def _as_saved(
    options: Options, stored: PolicyFile, source: CaseSource
) -> tuple[Options, list[Notice]]:
    """Count the file's cases as the policy's own file was counted, unless told otherwise."""
    options, notices = as_counted(options, stored, source)
    kept: dict[str, Any] = {}
    notes = []
    if stored.prevalence and options.prevalence is None:
        if stored.rule.capacity is not None:
            kept["prevalence"] = {label: p for label, p in stored.prevalence.items() if p}
            notes.append("The policy's capacity is a share at its own --prevalence, which is used.")
        else:
            notes.append(
                "The policy was made for another prevalence, and is charged at this file's own. "
                "If the file is not a fair sample of deployment, add --prevalence."
            )
    if stored.is_frozen:
        notes.append(
            "The policy is frozen, and its prices hold it near its old capacity, but the baselines "
            "are held to none. So judge it with --against, such as the policy before freezing."
        )
    return replace(options, **kept), [*notices, *(Notice("policy_settings", x) for x in notes)]
