"""From probabilities to log-odds, and back."""

import numpy as np

from countcost.core.ops import NUMPY, Ops
from countcost.core.types import Column, Floats

# Log-odds cannot tell probabilities apart within this of 0 or 1.
EDGE = 1e-12
# A probability this near 0 or 1 is a certainty: there are no floats between it and 1.
CERTAIN = float(np.finfo(np.float64).eps)


def logit(probability: Column, ops: Ops = NUMPY, edge: float = EDGE) -> Column:
    """A probability's log-odds, with the probability held `edge` away from 0 and 1."""
    inside = ops.clip(probability, edge, 1 - edge)
    return ops.log(inside / (1 - inside))


def expit(log_odds: Column) -> Column:
    """The probability that has these log-odds. SciPy has it too, but is slow to import.

    >>> expit(np.array([-1000.0, 0.0, np.inf])).tolist(), f"{expit(-40.0):.3g}"
    ([0.0, 0.5, 1.0], '4.25e-18')
    """
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def softplus(x: Floats) -> Floats:
    """`log(1 + exp(x))`. NumPy's `logaddexp` is not vectorised, and several times slower."""
    return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-abs(x))))
