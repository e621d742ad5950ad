"""Drift in the scores: the population stability index, read against its sampling noise.

PSI is `sum((new - old) * log(new / old))` over the shares of some bands. With no change it is
about `(1 / n + 1 / m)` times a chi-squared variable, for `n` new cases and `m` old ones.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from countcost.core.errors import Notice, quote
from countcost.core.types import Column, Floats
from countcost.core.wording import about
from countcost.policy.policy_file import PolicyFile
from countcost.problem.engine import Engine, Query
from countcost.problem.rows import Rows

# By custom, a PSI below this is a small shift.
SMALL = 0.1
# A warning on one batch needs evidence this strong, and then a PSI that is not small or else
# scores that have been multiplied or divided by this.
_WARNING_TAIL, _RESCALED = 1e-4, 1.5
_MIXES = np.linspace(0, 1, 201)[:, None]


def band_of(score: Column, edges: Sequence[float], rows: Rows) -> Column:
    """The band that a score is in, from 0 for the highest."""
    return sum((rows.ops.where(score < edge, 1, 0) for edge in edges), start=0)


def band_shares(bands: Mapping[str, Any]) -> Floats:
    """Each band's share of the cases that a policy was learned on."""
    totals = np.add(bands["positives"], bands["negatives"], dtype=np.float64)
    return np.asarray(totals / totals.sum())


def psi(new: Floats, cases: float, old: Floats, old_cases: float) -> float:
    """A band that is empty on one side only counts as half a case there."""
    new, old = new[(used := (new > 0) | (old > 0))], old[used]
    new, old = np.where(new > 0, new, 0.5 / cases), np.where(old > 0, old, 0.5 / old_cases)
    return float((new - old) @ np.log(new / old))


def psi_limit(cases: float, old: Floats, old_cases: float, tail: float) -> float:
    """The PSI that sampling alone exceeds with the chance `tail`."""
    from scipy.special import chdtri

    # The logarithm magnifies a band that is nearly empty by chance. This allowance is simulated.
    fewest = min(cases, old_cases) * old[old > 0].min()
    allowance = 1 + min(0.3, 3 / fewest)
    freedom = max(int(np.count_nonzero(old)) - 1, 1)
    return float(chdtri(freedom, tail) * (1 / cases + 1 / old_cases) * allowance)


def shifted_scores(engine: Engine, column: str, stored: PolicyFile) -> Iterator[Notice]:
    """The warning of `unexplained`, for a whole table."""
    if not (known := stored.learned_on) or not known["bands"]:
        return
    edges = known["bands"]["from"]

    def ask(rows: Rows) -> Query:
        weight = rows.total_weight
        return Query([band_of(rows.numbers[column], edges, rows)], [weight, weight * rows.weight])

    weights, squares = engine.totals(ask).by_code(len(edges) + 1)
    cases = weights.sum() ** 2 / squares.sum()
    yield from unexplained(f"The scores in {quote(column)}", weights, cases, known)


def unexplained(
    subject: str, weights: Floats, cases: float, known: Mapping[str, Any]
) -> Iterator[Notice]:
    """A warning where scores are spread otherwise than a policy's were, whatever the class mix.

    `weights` are those of the bands in `known`, and are worth this many `cases`.
    """
    bands, old_cases, new = known["bands"], known["effective_cases"], weights / weights.sum()
    # A sample may have been drawn by class, as the policy's own may have been.
    sides = [np.array(bands[side]) / (sum(bands[side]) or 1) for side in ("positives", "negatives")]
    mixes = [band_shares(bands), *(_MIXES * sides[0] + (1 - _MIXES) * sides[1])]
    old = min((m for m in mixes if m.sum() > 0.999), key=lambda m: psi(new, cases, m, old_cases))
    # One class's bands rest on that class's cases alone.
    plain = band_shares(bands)
    worth = old_cases / max(float(old**2 @ (1 / np.maximum(plain, 1e-300))), 1.0)
    if (least := psi(new, cases, old, worth)) <= psi_limit(cases, old, worth, _WARNING_TAIL):
        return
    scale = _scale(bands["from"], new, plain)
    is_rescaled = scale is not None and not 1 / _RESCALED < scale < _RESCALED
    if least >= SMALL or is_rescaled:
        typical = f" A typical one is {about(scale or 0, 2)} times what it was." * is_rescaled
        yield Notice(
            "scores_shifted",
            f"{subject} are spread unlike those that the policy was made on "
            f"(PSI {about(psi(new, cases, plain, old_cases), 2)}), which no change of class mix "
            f"explains.{typical} Check that they come from the same model, on the same scale, for "
            "the same kind of cases.",
        )


def _scale(edges: Sequence[float], new: Floats, old: Floats) -> float | None:
    """The ratio of the new median to the old, where both lie between edges above zero."""
    medians = []
    for shares in (new, old):
        above = shares.cumsum()[:-1]
        if len(edges) < 2 or min(edges) <= 0 or not above[0] < 0.5 < above[-1]:
            return None
        medians.append(np.interp(0.5, above, np.log(edges)))
    return float(np.exp(medians[0] - medians[1]))
