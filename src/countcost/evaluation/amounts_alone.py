"""What the amounts say of the class with no model, so that no model takes the credit for it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from countcost.evaluation import sampling
from countcost.policy import fitting
from countcost.policy.adjusted_rules import AdjustedRule
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows


def learned_rule(problem: Problem) -> Callable[[Rows], AdjustedRule] | None:
    """Each action's expected cost, cross-fitted on the amounts alone. None if they say nothing,
    or if no model may learn from them."""
    options = problem.schema.options
    model = next((m for m in problem.schema.models if options.learns(m.kind, m.name)), None)
    if model is None or not options.folds or not sampling.amount_columns(problem, model):
        return None
    sample, fold = sampling.draw(problem, model)
    # One score for every case, which is no probability, makes each calibration a level line.
    blind = [np.full(len(fold), 2.0)] * len(model.columns)
    sample = replace(sample, scores=blind, numbers={}, categories={})
    fits = [np.ones(len(fold), dtype=bool), *problem.schema.split.learns_from[:, fold]]
    fitted = fitting.shifted(problem.context(model), sample, fits)
    if not fitted or not fitted[0].shifts:
        return None
    rules = fitted[1:]

    def rule(rows: Rows) -> AdjustedRule:
        merged = rules[0].merged(rules, rows.fold, rows.ops)
        assert merged is not None
        return merged

    return rule
