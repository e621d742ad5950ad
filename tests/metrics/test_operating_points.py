"""The one cost of a cut and the one hull, against sums done case by case."""

import itertools

import numpy as np
import pytest

from countcost.metrics.hull import upper_hull
from countcost.metrics.operating_points import cut_cost, oriented
from countcost.metrics.ranking import rank
from countcost.metrics.sorted_scores import every_point


@pytest.mark.parametrize(("positive", "flagging"), list(itertools.product((0, 1), repeat=2)))
def test_a_cut_costs_what_its_cases_do_in_any_order_of_classes_and_actions(positive, flagging):
    rng = np.random.default_rng(3)
    actual, scores, weights = rng.integers(0, 2, 40), rng.random(40).round(1), rng.random(40)
    costs = np.array([[-2.0, 7.0], [3.0, 0.5]])
    points = every_point(rank(actual == positive, scores, weights))
    wanted = [
        weights @ costs[actual, np.where(scores >= threshold, flagging, 1 - flagging)]
        for threshold in points.thresholds
    ]
    matrix, totals = oriented(costs, positive, flagging), (points.positives, points.negatives)
    singly = [
        cut_cost(matrix, tp, fp, *totals) for tp, fp in zip(points.tp, points.fp, strict=True)
    ]
    assert points.total_cost(matrix) == pytest.approx(wanted)
    assert singly == pytest.approx(wanted)


def test_a_corner_within_the_tolerance_is_no_vertex():
    x, y = np.array([0.0, 0.5, 1.0]), np.array([0.0, 0.5 + 1e-12, 1.0])
    assert upper_hull(x, y) == [0, 1, 2]
    assert upper_hull(x, y, 1e-13) == [0, 1, 2]
    assert upper_hull(x, y, 1e-9) == [0, 2]
