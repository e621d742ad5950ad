"""Training under --test or --time: each fold is decided by fits to the rows before it."""

from dataclasses import replace

import numpy as np

from countcost.core.errors import InputError, quote
from countcost.core.types import Ints
from countcost.core.wording import cases
from countcost.evaluation.diagnostics import MIN_CASES
from countcost.evaluation.findings import Findings, SplitUsed
from countcost.evaluation.out_of_time.splitting import splitting
from countcost.problem.problem import Problem


def onward_folds(problem: Problem, most: int) -> Ints:
    """Each row's fold, of at most so many, or -1 for a row that is only learned from."""
    rows, classes = problem.engine.arrays, problem.schema.classes
    assert rows is not None
    split = splitting(problem, True, most, len(classes)).split
    fold = np.asarray(split.fold(rows), dtype=np.int32) - 1
    counts = np.bincount(rows.actual[fold < 0], minlength=len(classes))
    if counts.min() < MIN_CASES:
        raise InputError(
            f"The rows to learn from have {cases(counts.min())} of the class "
            f"{quote(classes[counts.argmin()])}, and training needs {MIN_CASES} of each. Set fewer "
            "rows apart, or merge rare classes."
        )
    return fold


def described(found: Findings, problem: Problem, fold: Ints) -> Findings:
    """The evaluation of the charged rows' actions, with the split that they came from."""
    options, codes = problem.schema.options, problem.schema.codes
    period = codes["time"][0].period if options.time else None
    counts = int(np.sum(fold < 0)), len(fold), int(fold.max()) + 1
    return replace(found, split=SplitUsed(options.test, options.time, period, *counts, None))
