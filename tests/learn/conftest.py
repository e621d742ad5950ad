import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="package")
def one_core():
    """These fits are tiny, and starting threads would take longer than they do."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def payments():
    """Cases whose true probability is known, and whose amount says nothing about their class."""

    def make(rows=600, seed=0):
        random = np.random.default_rng(seed)
        risk = random.normal(size=rows)
        chance = 1 / (1 + np.exp(1.5 - 1.5 * risk))
        X = pd.DataFrame({"risk": risk, "amount": random.lognormal(1.5, 1, rows).round(2) + 0.1})
        X.index = random.permutation(rows)
        return X, (random.random(rows) < chance).astype(int), chance

    return make
