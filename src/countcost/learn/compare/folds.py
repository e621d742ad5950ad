"""Cross-validation of every candidate on the same folds, over all the cores."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from countcost.core.errors import Notice, quote
from countcost.core.progress import report
from countcost.core.types import Floats, Ints
from countcost.learn.estimators.base import CostClassifier
from countcost.learn.estimators.by_name import without
from countcost.learn.estimators.fits import Fits, class_probabilities
from countcost.learn.estimators.row_costs import Values, row_costs


@dataclass(frozen=True)
class TrainingCases:
    """The features with the columns that the costs use, and each row's index in `classes`."""

    X: pl.DataFrame
    classes: Values
    actual: Ints


@dataclass(frozen=True)
class HeldOut:
    """One model's actions under each method, its plain probabilities, and what it warned of."""

    actions: dict[str, Ints]
    probabilities: Floats | None
    complaints: dict[str, None]


def deal(actual: Ints, folds: int, seed: int) -> Ints:
    """Each row's fold, with the classes spread evenly."""
    fold = np.empty(len(actual), dtype=np.int32)
    splits = StratifiedKFold(folds, shuffle=True, random_state=seed).split(actual, actual)
    for number, (_, out) in enumerate(splits):
        fold[out] = number
    return fold


def cross_validate(
    candidates: Mapping[str, Mapping[str, CostClassifier]],
    cases: TrainingCases,
    fold: Ints,
    onward: bool = False,
) -> tuple[dict[str, HeldOut], list[Notice]]:
    """Decide every case by fits that never saw it.

    If `onward`, a fit learns only from the folds before its own, and fold -1 is not decided.
    """
    numbers = range(int(fold.max()) + 1)
    masks = [(fold < number if onward else fold != number, fold == number) for number in numbers]
    jobs = [(name, pair) for name in candidates for pair in masks]
    task = "Training" if onward else f"Cross-validating in {len(masks)} folds"
    report(task, 0, len(jobs))
    parts: dict[str, list[HeldOut]] = {name: [] for name in candidates}
    results = Parallel(n_jobs=-1, batch_size=1, pre_dispatch="all", return_as="generator")(
        delayed(_one_fold)(name, candidates[name], cases, *pair) for name, pair in jobs
    )
    for done, (part, (name, _)) in enumerate(zip(results, jobs, strict=True), start=1):
        parts[name].append(part)
        report(task, done, len(jobs))

    back = np.argsort(np.argsort(fold[fold >= 0], kind="stable"))
    found = {name: _joined(pieces, back) for name, pieces in parts.items()}
    notices = [
        Notice("model_warning", f"From {quote(name)}: {complaint}")
        for name, held in found.items()
        for complaint in held.complaints
    ]
    return found, notices


def fit_methods(
    methods: Mapping[str, CostClassifier], cases: TrainingCases
) -> tuple[dict[str, CostClassifier], Fits]:
    """Fit one model under some methods, which share every fit that they have in common."""
    first = next(iter(methods.values()))
    rows = row_costs(first.costs, cases.classes, first.positive, cases.actual, cases.X)
    y = cases.classes[cases.actual]
    X = without(cases.X, first._ignored())
    fits = {
        id(one.estimator): Fits(one.estimator, X, y, first.random_state) for one in methods.values()
    }
    fitted = {name: clone(one)._fit(fits[id(one.estimator)], rows) for name, one in methods.items()}
    return fitted, fits[id(first.estimator)]


def _one_fold(
    name: str,
    methods: Mapping[str, CostClassifier],
    cases: TrainingCases,
    kept: Values,
    out: Values,
) -> HeldOut:
    seen, new = (
        TrainingCases(cases.X.filter(kept), cases.classes, cases.actual[kept]),
        cases.X.filter(out),
    )
    # One thread each: the jobs fill the cores, and sums then round alike however many there are.
    with warnings.catch_warnings(record=True) as caught, threadpool_limits(1):
        warnings.simplefilter("always", UserWarning)
        try:
            fitted, fits = fit_methods(methods, seen)
            actions = {method: one._choose(new) for method, one in fitted.items()}
            probabilities = None
            if hasattr(fits.whole, "predict_proba"):
                features = next(iter(fitted.values()))._features(new)
                probabilities = class_probabilities(fits.whole, features, cases.classes)
        except Exception as error:
            error.add_note(f"This happened while cross-validating the model {quote(name)}.")
            raise
    complaints = (str(w.message).strip().partition("\n")[0] for w in caught if _matters(w))
    return HeldOut(actions, probabilities, dict.fromkeys(complaints))


def _matters(caught: warnings.WarningMessage) -> bool:
    """Of a class with fewer cases than there are inner folds, `evaluate` has more to say."""
    return issubclass(caught.category, UserWarning) and "least populated" not in str(caught.message)


def _joined(parts: list[HeldOut], back: Ints) -> HeldOut:
    actions = {m: np.concatenate([p.actions[m] for p in parts])[back] for m in parts[0].actions}
    each = [part.probabilities for part in parts if part.probabilities is not None]
    complaints = {complaint: None for part in parts for complaint in part.complaints}
    return HeldOut(actions, np.vstack(each)[back] if each else None, complaints)
