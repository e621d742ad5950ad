"""What the cheapest of many models should cost, given that it was picked on the same cases."""

from collections.abc import Callable

import numpy as np

from countcost.core.types import Floats, Ints
from countcost.evaluation.findings import (
    Expected,
    Findings,
    ModelResult,
)

_DRAWS = 2_000
# The noise that the choice is made under, in standard errors. Less would follow the actual choice
# more closely, and give a less steady figure.
_NOISE = 0.7
# A rival that is this many standard errors dearer is never picked.
_OUT_OF_REACH = 5


def selection_bias(
    gaps: Floats, variances: Floats, products: Callable[[Ints], Floats], seed: int
) -> float:
    """How much dearer per case the cheapest candidate should be on new cases.

    `gaps` says how much dearer each rival is, with these `variances`. `products` gives the
    covariance of some of the gaps, to a factor, and is asked only about close rivals.

    The cheapest of many is partly the luckiest. For normal gaps `X`, and noise `Z` of the same
    covariance, `X + a Z` and `X - Z / a` are independent. So the choice is made again on the
    first, and charged on the second, as if on cases held out. That is 0 for a clear winner.
    """
    errors = np.sqrt(variances)
    close = np.flatnonzero((gaps < _OUT_OF_REACH * errors) & (errors > 0))
    if not len(close):
        return 0.0
    covariance = products(close)
    spread = np.sqrt(np.diag(covariance))
    spread[spread == 0] = np.inf
    values, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
    # The symmetric root, unlike the vectors' signs, does not depend on an engine's rounding.
    root = vectors * np.sqrt(np.where(values > 1e-9, values, 0.0)) @ vectors.T
    noise = np.random.default_rng(seed).normal(size=(_DRAWS, len(close))) @ root * errors[close]
    noise = np.pad(np.vstack([noise, -noise]), ((0, 0), (1, 0)))
    gaps = np.append(0.0, gaps[close])
    picked = (gaps + _NOISE * noise).argmin(axis=1)
    return float(np.mean(gaps[picked] - noise[np.arange(len(noise)), picked] / _NOISE).clip(0))


def optimism(losses: Floats, seed: int) -> float:
    """The `selection_bias` of the cheapest column of `losses`, whose rows are cases."""
    best, cases = losses.sum(axis=0).argmin(), len(losses)
    excess = np.delete(losses, best, axis=1) - losses[:, [best]]
    gaps = excess.mean(axis=0)
    excess = excess - gaps
    variances = np.sum(excess**2, axis=0) / (cases * max(cases - 1, 1))
    return selection_bias(gaps, variances, lambda some: excess[:, some].T @ excess[:, some], seed)


def selected(model: ModelResult, bias: float) -> Expected:
    """A model's cost and saving per new case, where picking it flattered it by `bias`."""
    if not bias:
        return model.expected
    cost, saving = model._workings.cost.shifted(bias), model._workings.saving.shifted(-bias)
    if model.expected.interval is None:
        return Expected(cost.mean, None, saving.mean, None)
    return Expected(cost.mean, cost.interval(), saving.mean, saving.interval())


def after_selection(found: Findings, selection_bias: float) -> Expected:
    """The winner's cost and saving per new case, once its `optimism` is added."""
    assert found.verdict is not None
    return selected(found.models[found.verdict.best], selection_bias)
