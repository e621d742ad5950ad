"""Columns that give the target away."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

from countcost.core.errors import Notice, quote
from countcost.core.types import Ints
from countcost.core.wording import percent
from countcost.learn.compare.encoding import Levels

# The mean recall over the classes from which one column alone is too good to be true.
_TOO_GOOD = 0.97
# With fewer cases of a class, some column among many would separate it by chance.
_FEWEST, _MOST = 10, 2_000
_MOST_LEVELS = 1_000


def leaks(
    columns: pl.DataFrame, actual: Ints, for_costs: Collection[str], seed: int
) -> Iterator[Notice]:
    """A warning for each column from which alone the class can be told, on held-out cases."""
    random = np.random.default_rng(seed)
    by_class = [random.permutation(np.flatnonzero(actual == k))[:_MOST] for k in np.unique(actual)]
    by_class = [rows for rows in by_class if len(rows) >= _FEWEST]
    if len(by_class) < 2:
        return
    halves = [np.concatenate([rows[half::2] for rows in by_class]) for half in (0, 1)]
    y = np.empty_like(actual, dtype=np.intp)
    for k, rows in enumerate(by_class):
        y[rows] = k
    both = np.concatenate(halves[::-1])
    for values in columns:
        guesses = [_guess(values, y, fit, out) for fit, out in (halves, halves[::-1])]
        hits = np.concatenate(guesses) == y[both]
        recall = float(np.mean(np.bincount(y[both], hits) / np.bincount(y[both])))
        if recall >= _TOO_GOOD:
            remedy = "leave it out with --ignore (ignore= in Python)"
            if values.name in for_costs:
                remedy = "the costs must not use it, since the decisions draw on them"
            yield Notice(
                "target_leak",
                f"The column {quote(values.name)} may give the target away: alone, it tells the "
                f"class of {percent(recall)} of held-out cases, averaged over the classes. If it "
                f"is not known when a case is decided, {remedy}.",
            )


def _guess(values: pl.Series, y: Ints, fit: Ints, out: Ints) -> Ints:
    sizes = np.bincount(y[fit])
    if values.dtype == pl.String:
        levels = Levels.of(values[fit], _MOST_LEVELS)
        votes = np.zeros((len(levels.places) + 1, len(sizes)))
        np.add.at(votes, (levels.codes(values[fit]), y[fit]), 1 / sizes[y[fit]])
        return np.asarray(votes.argmax(axis=1)[levels.codes(values[out])])
    # Ranks keep large ids and timestamps apart in a tree's single precision. Missing ranks first.
    ranks = values.rank("dense").fill_null(0).to_numpy()[:, None]
    tree = DecisionTreeClassifier(max_leaf_nodes=4 * len(sizes), random_state=0)
    return np.asarray(tree.fit(ranks[fit], y[fit], 1 / sizes[y[fit]]).predict(ranks[out]))
