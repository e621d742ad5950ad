import numpy as np
import pytest

import countcost as cc


@pytest.mark.parametrize("seed", range(12))
def test_ranges_agree_with_a_fine_grid(seed):
    random = np.random.default_rng(seed)
    actual = random.random(80) < 0.35
    table = {name: (random.normal(size=80) + actual).round(1) for name in ("s", "t")}
    table |= {"said": actual ^ (random.random(80) < 0.3), "y": actual, "w": random.random(80) + 0.5}
    options = {"score": ["s", "t"], "predicted": "said", "weight": "w", "fn": 5, "tp": -1, "fp": 2}
    found = cc.evaluate(table, actual="y", **options).break_even

    choices = {name: [table[name] >= t for t in np.unique(table[name])] for name in ("s", "t")}
    choices |= {"said": [table["said"]], "True": [actual | True], "False": [actual & False]}
    misses, alarms = (
        {
            name: np.array([table["w"][wrong(flagged)].sum() for flagged in each])
            for name, each in choices.items()
        }
        for wrong in (lambda flagged: actual & ~flagged, lambda flagged: flagged & ~actual)
    )
    share = table["w"][actual].sum() / table["w"].sum()

    def check(ranges, value, per_miss):
        costs = {name: (per_miss * misses[name] + alarms[name]).min() for name in choices}
        cheapest = {name for name, cost in costs.items() if cost < min(costs.values()) + 1e-9}
        (stretch,) = [s for s in ranges.ranges if s.low < value <= s.high]
        assert (
            ({stretch.action} <= cheapest) if stretch.action else (set(stretch.models) == cheapest)
        )

    for ratio in np.geomspace(0.011, 101, 400):
        check(found.cost_ratio, ratio, ratio)
    for p in np.linspace(0.0013, 0.9987, 400):
        check(found.prevalence, p, 3 * (p / share) / ((1 - p) / (1 - share)))
    assert (found.cost_ratio.given, found.prevalence.given) == pytest.approx((3, share))
    assert (found.cost_ratio.switch_below or 0) <= 3 <= (found.cost_ratio.switch_above or np.inf)


def test_one_matrix_beats_the_constant_actions_between_two_ratios():
    found = cc.matrix("80,20;50,350", fn=5, fp=1).break_even.cost_ratio
    assert (found.switch_below, found.switch_above) == pytest.approx((50 / 80, 350 / 20))
    assert [s.action for s in found.ranges] == ["negative", None, "positive"]


@pytest.mark.parametrize("seed", range(4))
def test_equal_weights_change_no_range(seed):
    """Long sums of 0.1 differ with their order, which must not leave misses where none are."""
    random = np.random.default_rng(seed)
    s = random.random(30_000)
    table = {"y": random.random(len(s)) < s, "s": s, "w": np.full(len(s), 0.1)}
    found, wanted = (
        cc.evaluate(table, actual="y", score="s", weight=weight, fn=3, fp=1).break_even.cost_ratio
        for weight in ("w", None)
    )
    assert [one.high for one in found.ranges] == pytest.approx([one.high for one in wanted.ranges])
