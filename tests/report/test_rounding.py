"""Figures that are rounded together still compare as they truly do."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from countcost.core.rounding import round_together
from countcost.engines.loading import WholeTable
from countcost.evaluation.assess import assess
from countcost.evaluation.diagnostics import about_model
from countcost.problem.options import Options
from countcost.problem.problem import resolve
from countcost.tables.table import open_table


def numbers(shown):
    return [float(text.replace(",", "")) for text in (shown.figure, *shown.limits.split(" to "))]


def test_rounding_keeps_every_order_and_sign_in_random_tables():
    random = np.random.default_rng(12)
    for _ in range(1_500):
        centre = random.choice([-1, 1]) * 10 ** random.uniform(-4, 9)

        def gaps(count, centre=centre):
            return abs(centre) * 10 ** random.uniform(-6, 2, count)

        means, marks = (centre + gaps(n) * random.choice([-1, 1], n) for n in (3, 2))
        true = list(zip(means, means - gaps(3), means + gaps(3), strict=True))
        *models, first, second = round_together([(m, (a, b)) for m, a, b in true], marks)
        shown = [numbers(model) for model in models]
        shown_marks = [float(mark.figure.replace(",", "")) for mark in (first, second)]
        for real, (mean, low, high) in zip(true, shown, strict=True):
            assert low < mean < high
            assert (np.sign(real) == np.sign([mean, low, high])).all()
            assert np.allclose(real, [mean, low, high], rtol=0, atol=(real[2] - real[1]) / 19)
            for mark, shown_mark in zip(marks, shown_marks, strict=True):
                assert np.sign(real[0] - mark) == np.sign(mean - shown_mark)
                assert (real[1] - mark) * (low - shown_mark) >= 0
                assert (real[2] - mark) * (high - shown_mark) >= 0
        for i, j in itertools.combinations(range(3), 2):
            assert (means[i] - means[j]) * (shown[i][0] - shown[j][0]) >= 0


def test_it_adds_no_digit_that_nothing_needs():
    shown = round_together([(512.34, (457.1, 578.9)), (0.12345, None)], [700.0, 0.0])
    assert [*map(str, shown)] == ["510 (460 to 580)", "0.123", "700", "0"]


def test_an_estimate_that_equals_a_yardstick_is_shown_as_equal():
    model, mark = round_together([(1263.4, (900.0, 1700.0))], [1263.4])
    assert model.figure == mark.figure


def test_noise_is_neither_a_figure_nor_an_interval():
    shown = round_together([(-1.8e-15, (-3e-15, 2e-15)), (0.3, (0.3, 0.1 + 0.2))], scale=10)
    assert [*map(str, shown)] == ["0", "0.3"]


@pytest.mark.parametrize(
    ("bound", "said"), [(0.00014, "0.0002"), (0.0003, "0.0003"), (0.091, "0.1")]
)
def test_a_bound_on_an_error_is_never_rounded_down(bound, said):
    table = {"bad": [1, 0] * 20, "score": list(range(40))}
    options = Options(actual="bad", models=(("score", "score"),))
    problem = resolve(WholeTable(open_table(table)), options)
    model = replace(assess(problem).models["score"], error_bounds={"auc": bound})
    (notice,) = (one for one in about_model(problem, "score", model) if one.code == "binned")
    assert f"off by at most {said}." in notice.message
