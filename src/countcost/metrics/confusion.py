"""Counts per class and action: what they cost, and the metrics read off them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Self, overload

import numpy as np

from countcost.core.costs import Costs, bind, constant_matrix, flagging_action
from countcost.core.errors import InputError, listing, printable, quote, suggest
from countcost.core.labels import Names, listed_names
from countcost.core.types import Floats
from countcost.metrics import registry
from countcost.metrics.display import html_table
from countcost.metrics.tally import Cells, Tally, tally


@dataclass(frozen=True)
class Baseline:
    """The cheapest way to give every case the same action."""

    action: str
    total_cost: float


class _Metric:
    """An attribute whose value is the declared metric of the same name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._metric = registry.METRICS[name]
        self.__doc__ = f"{self._metric.title}: {self._metric.formula}."

    @overload
    def __get__(self, confusion: None, owner: type) -> Self: ...
    @overload
    def __get__(self, confusion: "Confusion", owner: type) -> float: ...
    def __get__(self, confusion: "Confusion | None", owner: type) -> Self | float:
        if confusion is None:
            return self
        with np.errstate(all="ignore"):
            return float(self._metric.compute(confusion._tally))


@dataclass(frozen=True, eq=False)
class Confusion:
    """Counts or weights, with a row per actual class and a column per action.

    Label metrics need one action per class, named for it, or else two of each and `flagging`. From
    `precision` on they are for `positive` against the rest. A metric that does not apply, or is
    undefined, is NaN.

    Parameters
    ----------
    counts : array of shape (classes, actions)
        Finite numbers of at least 0. They are copied.
    classes : sequence of str
        The name of each row.
    actions : sequence of str
        The name of each column. For predicted labels, these are the classes again.
    positive : str, optional
        The class that precision, recall and the like are for.
    flagging : int, optional
        The position of the action that stands for the positive class, where two actions are not
        named for the two classes.

    Examples
    --------
    >>> counts = Confusion([[4, 6], [3, 7]], ("ill", "well"), ("ill", "well"), positive="ill")
    >>> counts.recall, counts.total_cost(Costs.binary(fn=5, fp=1))
    (0.4, 33.0)
    """

    counts: Floats
    classes: tuple[str, ...]
    actions: tuple[str, ...]
    positive: str | None = None
    flagging: int | None = None

    accuracy = _Metric()
    balanced_accuracy = _Metric()
    kappa = _Metric()
    kappa_linear = _Metric()
    kappa_quadratic = _Metric()
    mcc = _Metric()
    precision = _Metric()
    recall = _Metric()
    specificity = _Metric()
    fpr = _Metric()
    npv = _Metric()
    f1 = _Metric()
    positive_likelihood_ratio = _Metric()
    negative_likelihood_ratio = _Metric()

    def __post_init__(self) -> None:
        classes = listed_names(self.classes, "classes")
        actions = listed_names(self.actions, "actions")
        positive = self.positive
        if positive is not None and positive not in classes:
            positive = classes[Names(classes).index(positive, "class")]
        if self.flagging is not None and self.flagging not in range(len(actions)):
            raise InputError(f"flagging is {quote(self.flagging)}. Give an action's position.")
        counts = _checked(self.counts, classes, actions)
        self.__dict__.update(counts=counts, classes=classes, actions=actions, positive=positive)

    @property
    def random_counts(self) -> Floats:
        """What a random predictor with the same row and column totals would count, on average."""
        total = float(self.counts.sum())
        unit = math.ldexp(0.5, math.frexp(total)[1])
        rows, columns = self.counts.sum(axis=1), self.counts.sum(axis=0)
        expected: Floats = np.outer(rows / unit, columns) / (total / unit or math.nan)
        return expected

    def f_beta(self, beta: float) -> float:
        """The harmonic mean of precision and recall, with recall `beta` times as important.

        Parameters
        ----------
        beta : float
            At least 0. At 0 this is precision, and at 1 it is F1.
        """
        if not (isinstance(beta, Real) and 0 <= beta < math.inf):
            raise InputError(f"beta is {quote(beta)}. Give a number of at least 0.")
        with np.errstate(all="ignore"):
            return float(registry.f_beta(self._tally.positive, beta))

    def per_class(self) -> dict[str, dict[str, float]]:
        """`{class: {metric: value}}`, each class taken as the positive one against the rest."""
        with np.errstate(all="ignore"):
            values = {name: rate(self._tally.each) for name, rate in _class_metrics().items()}
        return {
            label: {name: float(column[k]) for name, column in values.items()}
            for k, label in enumerate(self.classes)
        }

    def average(self, kind: str) -> dict[str, float]:
        """The metrics of `per_class`, averaged over the classes.

        A class whose value is undefined is left out of that metric's mean.

        Parameters
        ----------
        kind : {"macro", "weighted", "micro"}
            "macro" counts each class once, "weighted" counts it by its cases, and "micro" pools the
            counts first.
        """
        if kind not in registry.AVERAGES:
            hint = suggest(str(kind), registry.AVERAGES)
            raise InputError(f"There is no average {quote(kind)}. {hint}")
        with np.errstate(all="ignore"):
            return {
                name: float(registry.average(rate, kind, self._tally))
                for name, rate in _class_metrics().items()
            }

    def total_cost(self, costs: Costs) -> float:
        """The sum of each count times its cost.

        Parameters
        ----------
        costs : Costs
            Numbers, not formulas, for these classes and actions.
        """
        _, matrix, columns = self._priced(costs)
        return _sum(self.counts * matrix[:, columns])

    def mean_cost(self, costs: Costs) -> float:
        """The total cost per case.

        Parameters
        ----------
        costs : Costs
            Numbers, not formulas, for these classes and actions.
        """
        return self.total_cost(costs) / (float(self.counts.sum()) or math.nan)

    def baseline(self, costs: Costs) -> Baseline:
        """The cheapest of the costs' actions to give to every case. In a tie, nobody is flagged.

        Parameters
        ----------
        costs : Costs
            Numbers, not formulas, for these classes and actions.
        """
        actions, matrix, columns = self._priced(costs)
        totals = [_sum(self.counts * column[:, None]) for column in matrix.T]
        flag = None if self._flag is None else columns[self._flag]
        best = min(range(len(actions)), key=lambda a: (totals[a], a == flag))
        return Baseline(actions[best], totals[best])

    def perfect(self, costs: Costs) -> float:
        """The total cost if every case got the best action for its class.

        Parameters
        ----------
        costs : Costs
            Numbers, not formulas, for these classes and actions.
        """
        return _sum(self.counts * self._priced(costs)[1].min(axis=1, keepdims=True))

    def saving(self, costs: Costs) -> float:
        """The baseline's cost less the total cost.

        Parameters
        ----------
        costs : Costs
            Numbers, not formulas, for these classes and actions.
        """
        return self._savings(costs)[0]

    def saving_share(self, costs: Costs) -> float:
        """The saving, as a share of what a perfect model would save.

        Parameters
        ----------
        costs : Costs
            Numbers, not formulas, for these classes and actions.
        """
        saving, most = self._savings(costs)
        return saving / (most or math.nan)

    def __str__(self) -> str:
        heading, rows = self._texts()
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [
            "  ".join([label.ljust(first), *map(str.rjust, cells, widths)])
            for label, *cells in rows
        ]
        return "\n".join([" " * (first + 2) + heading, *lines])

    def _repr_html_(self) -> str:
        heading, rows = self._texts()
        rows[0][0] += f" \\ {heading}"
        return html_table(rows[0], rows[1:])

    def _texts(self) -> tuple[str, list[list[str]]]:
        """What the columns are, and the table as text."""
        rows = [["actual", *map(printable, self.actions)]]
        for label, counts in zip(self.classes, self.counts.tolist(), strict=True):
            cells = [f"{n:,.0f}" if n.is_integer() and n < 1e16 else f"{n:,.6g}" for n in counts]
            rows.append([printable(label), *cells])
        return "predicted" if self.actions == self.classes else "action", rows

    @cached_property
    def _columns(self) -> list[int] | None:
        """The action that stands for each class, if each has one."""
        if set(self.actions) == set(self.classes):
            return [self.actions.index(label) for label in self.classes]
        if self.counts.shape == (2, 2) and self.positive is not None and self.flagging is not None:
            flag = int(self.flagging)
            return [flag if label == self.positive else 1 - flag for label in self.classes]
        return None

    @property
    def _flag(self) -> int | None:
        if self.positive is None or self._columns is None:
            return None
        return self._columns[self.classes.index(self.positive)]

    @cached_property
    def _tally(self) -> Tally:
        size = len(self.classes)
        if self._columns is None:
            return tally(np.full((size, size), np.nan), None)
        positive = None if self.positive is None else self.classes.index(self.positive)
        return tally(self.counts.take(self._columns, axis=1), positive)

    def _priced(self, costs: Costs) -> tuple[tuple[str, ...], Floats, list[int]]:
        """The costs' actions, their matrix, and the column of it for each action here."""
        bound = bind(costs, self.classes, self.positive)
        matrix, names = constant_matrix(bound), Names(bound.actions)
        found = [column for action in self.actions if (column := names.find(action)) is not None]
        if len(set(found)) == len(self.actions):
            return bound.actions, matrix, found
        # Two actions pair off with two class names through the one that flags.
        by_class = set(self.classes) in (set(self.actions), set(bound.actions))
        if by_class and matrix.shape == (2, 2) and self.positive and self._flag is not None:
            same = flagging_action(bound, self.classes.index(self.positive), matrix) == self._flag
            return bound.actions, matrix, [0, 1] if same else [1, 0]
        raise InputError(
            f"The costs are for the actions {listing(bound.actions)}, but the counts are for "
            f"{listing(self.actions)}. Use the same names in both; or, with two classes and two "
            "actions, name the positive class."
        )

    def _savings(self, costs: Costs) -> tuple[float, float]:
        """This saving and a perfect model's, without subtracting one large total from another."""
        _, matrix, columns = self._priced(costs)
        regrets = matrix - matrix.min(axis=1, keepdims=True)
        constant = regrets[:, [int((self.counts.sum(axis=1) @ regrets).argmin())]]
        return _sum(self.counts * (constant - regrets[:, columns])), _sum(self.counts * constant)


def _class_metrics() -> dict[str, Callable[[Cells], Any]]:
    return {name: metric.of_class for name, metric in registry.METRICS.items() if metric.of_class}


def _sum(terms: Floats) -> float:
    return math.fsum(terms[terms != 0].tolist()) + 0.0


def _checked(values: Any, classes: tuple[str, ...], actions: tuple[str, ...]) -> Floats:
    """A read-only copy of the counts."""
    try:
        counts = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        counts = np.empty(0)
    if counts.shape != (len(classes), len(actions)) or not counts.size:
        raise InputError(
            f"The counts must be numbers, with a row for each class ({listing(classes)}) and a "
            f"column for each action ({listing(actions)})."
        )
    valid = (counts >= 0) & (counts < np.inf)
    if not valid.all():
        k, a = np.argwhere(~valid)[0]
        raise InputError(
            f"The count for the class {quote(classes[k])} and the action {quote(actions[a])} is "
            f"{counts[k, a]:.12g}. Give a finite number of at least 0."
        )
    counts.flags.writeable = False
    return counts
