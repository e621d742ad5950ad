"""Several capacities served together, against a general solver."""

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from countcost.policy.joint_queue import serve_jointly
from countcost.policy.queue import Queue


def most_gain(gains, period, size, capacity, whole):
    caps, rows = gains.shape
    in_period = (period == np.arange(capacity.shape[1])[:, None]) * size
    limits = [
        LinearConstraint(np.tile(np.eye(rows), caps), ub=1),
        LinearConstraint(np.kron(np.eye(caps), in_period), ub=capacity.ravel()),
    ]
    found = milp(
        -(gains * size).ravel(),
        constraints=limits,
        bounds=Bounds(0, 1),
        integrality=int(whole),
        options={"mip_rel_gap": 0},
    )
    return -found.fun


def table(seed, weighted=False):
    """Gains that are unrelated, heavily tied, nearly in proportion, or a constant apart."""
    random = np.random.default_rng(seed)
    caps, rows, periods = 2 + seed % 3, random.integers(1, 90), random.integers(1, 4)
    risk, each = random.exponential(5, rows), random.random((caps, 1))
    gains = [
        random.normal(1, 2, (caps, rows)),
        random.integers(-1, 4, (caps, rows)).astype(float),
        (1 + each / 20) * risk - 3 * random.random((caps, 1)),
        risk - each,
    ][seed % 4]
    size = random.choice([0, 0.1, 0.7, 3.3], rows) if weighted else np.ones(rows)
    capacity = random.integers(0, rows // periods // 2 + 2, (caps, periods)) * (0.9**weighted)
    return gains, random.integers(0, periods, rows), size, capacity.astype(float)


def serve(gains, period, size, capacity, ties=()):
    return serve_jointly([Queue(period, size, places) for places in capacity], gains, ties)


def loads(shares, period, size, capacity):
    return np.array([np.bincount(period, size * share, capacity.shape[1]) for share in shares])


@pytest.mark.parametrize("weighted", [False, True])
def test_the_allocation_gains_as_much_as_milp_and_keeps_every_cap(weighted):
    for seed in range(72):
        gains, *rest = table(seed, weighted)
        _, size, capacity = rest
        served, best = serve(gains, *rest), most_gain(gains, *rest, whole=not weighted)
        given = served.whole == np.arange(len(gains))[:, None]
        assert (served.part * gains * size).sum() == pytest.approx(best, abs=1e-6)
        assert served.part.sum(axis=0).max() <= 1 + 1e-9
        for shares in (served.part, given):
            assert (loads(shares, *rest) <= capacity + 1e-9).all()
            assert (gains[shares > 0] > 0).all()
        if not weighted:
            assert gains[given].sum() == pytest.approx(best, abs=1e-6)


def test_a_price_is_what_one_more_place_gains():
    for seed in range(12):
        gains, period, size, capacity = table(seed)
        prices = serve(gains, period, size, capacity).prices
        best = most_gain(gains, period, size, capacity, whole=False)
        for cap in range(len(gains)):
            more = capacity + (np.arange(len(gains)) == cap)[:, None]
            gained = most_gain(gains, period, size, more, whole=False) - best
            assert prices[cap].sum() == pytest.approx(gained, abs=1e-6)


@pytest.mark.parametrize("seed", [1, 3, 5, 9])
def test_even_shares_do_not_depend_on_the_order_of_the_rows(seed):
    gains, period, size, capacity = table(seed)
    order = np.random.default_rng(0).permutation(len(size))
    shuffled = serve(gains[:, order], period[order], size, capacity)
    assert shuffled.part == pytest.approx(serve(gains, period, size, capacity).part[:, order])


def test_equal_gains_go_to_the_higher_score_and_then_the_earlier_row():
    gains, scores = np.repeat([[2.0], [5.0]], 5, axis=1), np.array([1.0, 1, 3, 1, 2])
    served = serve(gains, np.zeros(5, int), np.ones(5), np.array([[2.0], [1.0]]), [scores])
    assert served.whole.tolist() == [0, -1, 1, -1, 0]
    assert served.part[0] == pytest.approx([1 / 3, 1 / 3, 0, 1 / 3, 1])


def test_a_row_too_heavy_for_the_best_queue_takes_the_next():
    gains, size = np.array([[9.0, 8, 2], [5, 4, 1]]), np.array([2.0, 2, 1])
    served = serve(gains, np.zeros(3, int), size, np.array([[3.5], [2.0]]))
    assert sorted(served.whole[:2]) == [0, 1]
