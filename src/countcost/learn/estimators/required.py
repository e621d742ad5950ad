"""A classifier's rule, held to its requirements on held-out scores."""

from dataclasses import replace

import numpy as np

from countcost.core.errors import InputError, listing, quote
from countcost.core.types import Floats, Ints
from countcost.evaluation.requirements.conflicts import most_that_hold, why_not
from countcost.evaluation.requirements.evidence import Sample
from countcost.evaluation.requirements.holding import Holder
from countcost.learn.estimators.row_costs import RowCosts, as_rows
from countcost.policy.allocation import Allocation, Forcing
from countcost.policy.requirement import confidence_of, parse_requirement
from countcost.policy.rules import DecisionRule, ExpectedCostRule, ThresholdRule
from countcost.problem.keywords import texts_of


def required(
    rule: DecisionRule, given: object, confidence: object, rows: RowCosts, held: Ints, found: Floats
) -> DecisionRule:
    """`found` holds each class's scores for the rows `held`. Requirements that fail are refused."""
    texts = texts_of(given, "require")
    if not texts:
        raise InputError(
            "confidence says how sure the requirements must be. Add some with require=."
        )
    if absent := rows.costs.classes[len(rows.classes) :]:
        raise InputError(f"Requirements need cases of every class, and y has no {listing(absent)}.")
    wanted = [parse_requirement(text, rule.costs, rule.positive, rule.flagging) for text in texts]
    if totals := [one.text for one in wanted if one.amount]:
        raise InputError(
            f"The requirement {quote(totals[0])} is a total over a period, and a classifier knows "
            "no periods. Use evaluate on its scores, or require a share."
        )
    cells = [[cost[held] if np.ndim(cost) else cost for cost in row] for row in rows.cells]
    scores = {str(k): column.astype(np.float64) for k, column in enumerate(found.T)}
    cases, ones = as_rows(cells, scores, rows.actual[held]), np.ones(len(held))
    rule = replace(rule, confidence=confidence_of(confidence))
    if rule.stakes is not None and min(rule.stakes) > 0 and isinstance(rule, ExpectedCostRule):
        # It is a threshold in effect, and a threshold can also part scores that calibrate alike.
        flagged = scores[rule.model.columns[0]][rule.actions(cases) == rule.flagging]
        cut = float(flagged.min(initial=np.inf))
        rule = ThresholdRule.within(rule, rule.method, cut=cut, calibration=rule.calibration)
    sample = Sample(cases.actual, ones, ones, {})
    holder = Holder(rule, cases, Allocation(Forcing()), sample, rule.confidence)
    kept, rule = most_that_hold(holder, wanted)
    if unmet := [one for j, one in enumerate(wanted) if j not in kept]:
        reason = why_not(holder, unmet[0], rule.requirements)
        raise InputError(f"The requirement {quote(unmet[0].text)} cannot be met. {reason}")
    return rule
