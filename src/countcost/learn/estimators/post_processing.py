"""Post-processing methods, which train without the costs and apply them to each decision."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from countcost.core.costs import is_constant
from countcost.core.errors import InputError, listing, quote
from countcost.core.types import Bools, Floats, Ints
from countcost.learn.estimators.base import CostClassifier
from countcost.learn.estimators.cost_weights import targets_and_weights
from countcost.learn.estimators.fits import Fits, class_probabilities, scores, take, warn_if_certain
from countcost.learn.estimators.required import required
from countcost.learn.estimators.row_costs import CostCells, RowCosts, as_rows, cells_of
from countcost.learn.estimators.training_time import has_probabilities
from countcost.policy import fitting
from countcost.policy.cases import Model
from countcost.policy.counts import ScoreCounts, unit_weights
from countcost.policy.rules import Context, DecisionRule, ExpectedCostRule, ThresholdRule
from countcost.policy.sample import CaseSample
from countcost.policy.threshold import tuned_threshold
from countcost.problem.given_costs import CostsLike
from countcost.problem.keywords import ColumnNames
from countcost.problem.rows import Rows

_FOLDS = 5
# Cases enough to see whether a learner is ever unsure.
_ENOUGH = 2_000


class ExpectedCostClassifier(CostClassifier):
    """Gives each case the action of least expected cost, under calibrated probabilities.

    It takes any classes and actions, and per-row costs apply to each new case exactly. The
    calibration is learned from scores held out by `cv`; the learner is then fitted to all the
    cases.

    Parameters
    ----------
    {shared parameters}
    calibrate : bool, default True
        False trusts the learner's own probabilities, and needs only one fit.
    cv : int, splitter or list of splits, default 5
        The folds whose held-out scores are calibrated. A number gives stratified folds.
    require : str or list of str, optional
        What the decisions must meet on new cases, as in `evaluate`: "recall >= 90%", say. It is
        shown on the held-out scores, and `fit` is refused if it cannot be.
    confidence : float or str, optional
        How sure it must be that the requirements all hold; 95% if not given.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from countcost import Costs
    >>> costs = Costs({"ill": {"treat": 0, "test": 2, "wait": 50},
    ...                "well": {"treat": 9, "test": 2, "wait": 0}})
    >>> model = ExpectedCostClassifier(DummyClassifier(), costs)
    >>> model.fit([[0]] * 50, ["ill"] * 10 + ["well"] * 40).predict([[0]]).tolist()
    ['test']
    """

    # For a classifier that was pickled before it had them.
    require: str | Sequence[str] | None = None
    confidence: float | str | None = None

    def __init__(
        self,
        estimator: Any,
        costs: CostsLike = None,
        *,
        calibrate: bool = True,
        cv: Any = _FOLDS,
        require: str | Sequence[str] | None = None,
        confidence: float | str | None = None,
        positive: object = None,
        ignore: ColumnNames = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            estimator, costs, positive=positive, ignore=ignore, random_state=random_state
        )
        self.calibrate = calibrate
        self.require = require
        self.confidence = confidence
        self.cv = cv

    def _recalibrates(self) -> bool:
        return bool(self.calibrate)

    def _learn(self, fits: Fits, rows: RowCosts) -> None:
        if isinstance(self.calibrate, str):
            warnings.warn(
                f"calibrate is {quote(self.calibrate)}, which is taken as {bool(self.calibrate)}. "
                "Give True or False; there is one method of calibration.",
                stacklevel=4,
            )
        if not (self.calibrate or self.require) and self.cv != _FOLDS:
            warnings.warn("cv has no effect with calibrate=False. Leave it out.", stacklevel=4)
        if not self.calibrate and not hasattr(fits.whole, "predict_proba"):
            raise InputError(
                f"The {type(self.estimator).__name__} gives no probabilities to trust. Leave "
                "calibrate=True, which makes them from its scores."
            )
        self.estimator_, context = fits.whole, _context(rows)
        self._rule: DecisionRule = ExpectedCostRule.within(context, "bayes")
        if self.calibrate:
            held, found = fits.held_out(self.cv)
            self._rule = _calibrated(context, rows, held, found)
        else:
            some = take(fits.X, np.arange(0, len(fits.y), len(fits.y) // _ENOUGH + 1))
            warn_if_certain(
                class_probabilities(fits.whole, some, rows.classes), "Leave calibrate=True."
            )
        if self.require is not None or self.confidence is not None:
            held, found = fits.held_out(self.cv)
            self._rule = required(self._rule, self.require, self.confidence, rows, held, found)

    def _choose(self, X: Any) -> Ints:
        cells = cells_of(self.costs_, X)[: len(self.classes_)]
        return np.asarray(self._rule.actions(_scored(self, X, cells)))

    def predict_proba(self, X: Any) -> Floats:
        """Each class's calibrated probability. The costs are not in it.

        Parameters
        ----------
        X : data frame, array or sparse matrix
            The cases. Named columns are matched by name, and others by position.
        """
        check_is_fitted(self)
        return np.column_stack(self._rule.probabilities(_scored(self, X, [])))


class ThresholdClassifier(CostClassifier):
    """Flags the cases that score `threshold_` or more, for two classes and two actions.

    The threshold is tuned as by `evaluate`, on scores held out by `cv`; the learner is then fitted
    to all the cases. The score is the positive class's probability, or else the learner's
    `decision_function` turned towards that class. Per-row costs get one threshold for all cases.

    Parameters
    ----------
    {shared parameters}
    cv : int, splitter or list of splits, default 5
        The folds whose held-out scores the threshold is tuned on. A number gives stratified folds.
    """

    def __init__(
        self,
        estimator: Any,
        costs: CostsLike = None,
        *,
        cv: Any = _FOLDS,
        positive: object = None,
        ignore: ColumnNames = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            estimator, costs, positive=positive, ignore=ignore, random_state=random_state
        )
        self.cv = cv

    def _recalibrates(self) -> bool:
        return True

    def _needs_two_classes(self) -> bool:
        return True

    def _learn(self, fits: Fits, rows: RowCosts) -> None:
        if rows.flagging is None:
            raise InputError(
                f"A threshold needs two classes and two actions, but the costs have the classes "
                f"{listing(rows.costs.classes)} and the actions {listing(rows.costs.actions)}. "
                "Use ExpectedCostClassifier."
            )
        self.estimator_, context = fits.whole, _context(rows)
        held, found = fits.held_out(self.cv)
        score = found[:, rows.positive]
        if is_constant(rows.costs):
            counts = _score_counts(score, rows.actual[held] == rows.positive)
            self._rule = fitting.tuned(context, [[counts]])[0]
        else:
            # With the stakes in the weights, a unit of either error costs the same.
            targets, weights = targets_and_weights(rows)
            counts = _score_counts(score, targets[held] == rows.positive, weights[held])
            self._rule = ThresholdRule.within(
                context, "tuned", cut=tuned_threshold(counts, 1.0, 1.0)
            )
        self.threshold_ = self._rule.threshold

    def _choose(self, X: Any) -> Ints:
        return np.asarray(self._rule.actions(_scored(self, X, [])))

    @available_if(has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """The learner's own probabilities, uncalibrated. The costs are not in them.

        Parameters
        ----------
        X : data frame, array or sparse matrix
            The cases. Named columns are matched by name, and others by position.
        """
        check_is_fitted(self)
        return class_probabilities(self.estimator_, self._features(X), self.classes_)


def _context(rows: RowCosts) -> Context:
    """Of two classes, one score says all."""
    if len(rows.classes) > 2:
        model = Model("", "proba", tuple(map(str, range(len(rows.classes)))))
        return Context(model, rows.costs)
    positive = min(rows.positive, 1)
    return Context(Model("", "score", (str(positive),)), rows.costs, positive, rows.flagging)


def _calibrated(context: Context, rows: RowCosts, held: Ints, found: Floats) -> DecisionRule:
    """The rule that `evaluate` would learn from the held-out scores.

    The amounts shift nothing here: the learner has them among its features, unless told not to.
    """
    classes, actual = list(map(int, context.model.columns)), rows.actual[held]

    def plain() -> list[ExpectedCostRule]:
        counts = [_score_counts(found[:, k], actual == k) for k in classes]
        return fitting.calibrated(context, [counts])

    ones = np.ones(len(held))
    sample = CaseSample(actual, ones, ones, [found[:, k].astype(np.float64) for k in classes])
    return fitting.adjusted(context, sample, [ones > 0], plain)[0]


def _scored(fitted: CostClassifier, X: Any, cells: CostCells) -> Rows:
    """Cases as a rule sees them. A class's scores are in the column named by its index."""
    found = scores(fitted.estimator_, fitted._features(X), fitted.classes_)
    return as_rows(cells, {str(k): column for k, column in enumerate(found.T)})


def _score_counts(score: Floats, is_positive: Bools, weights: Floats | None = None) -> ScoreCounts:
    """Each distinct score as a bin of its own."""
    weights = np.ones(len(score)) if weights is None else weights
    negated, bins = np.unique(-score, return_inverse=True)
    sides = np.array([weights * is_positive, weights * ~is_positive])
    positives, negatives = (np.bincount(bins, side).astype(np.float64) for side in sides)
    units = unit_weights(sides.sum(axis=1), (sides**2).sum(axis=1))
    cases = np.bincount(bins).astype(np.float64)
    return ScoreCounts(-negated, -negated, cases, positives, negatives, tuple(units.tolist()))
