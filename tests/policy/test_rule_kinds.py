"""The seams: any kind of rule can be cross-fitted, queued and split."""

from dataclasses import dataclass

import numpy as np
import pytest

import countcost as cc
from countcost.core.ops import NUMPY
from countcost.policy.calibration import Calibration
from countcost.policy.cases import Model
from countcost.policy.per_key import RulePerKey
from countcost.policy.rules import Context, ExpectedCostRule, ThresholdRule
from countcost.problem.rows import Rows
from countcost.problem.splits import RandomFolds

COSTS = cc.Costs({"a": {"a": 0, "b": 5}, "b": {"a": 1, "b": 0}})
CONTEXT = Context(Model("s", "score", ("s",)), COSTS, 0, 0)


@dataclass(frozen=True, kw_only=True)
class Unmerged(ThresholdRule):
    def merged(self, rules, key, ops):
        return None


def rules_of(kind):
    if kind is ExpectedCostRule:
        curves = [Calibration(False, (0.0, 1.0), (-4.0 + j, 1.0)) for j in range(3)]
        return [kind.within(CONTEXT, "tuned", calibration=(curve,)) for curve in curves]
    return [kind.within(CONTEXT, "tuned", cut=cut) for cut in (0.2, 0.5, 0.7)]


@pytest.mark.parametrize("kind", [ThresholdRule, ExpectedCostRule, Unmerged])
def test_a_rule_per_key_decides_each_row_as_its_own_rule_would(kind):
    random, size = np.random.default_rng(0), 200
    key, rules = random.integers(3, size=size), rules_of(kind)
    rows = Rows(NUMPY, COSTS.entries, {"s": random.random(size)}, {}, np.arange(size))
    together = RulePerKey(rules, lambda _: key)
    for j, rule in enumerate(rules):
        own = key == j
        assert (together.actions(rows)[own] == rule.actions(rows)[own]).all()
        ours, theirs = (one.priorities(rows, 0, size) for one in (together, rule))
        assert (ours.wants[own] == theirs.wants[own]).all()
        assert ours.keys[0][own] == pytest.approx(theirs.keys[0][own])
    assert len({tuple(rule.actions(rows)) for rule in rules}) == 3


def test_no_fit_learns_from_the_fold_that_it_is_charged_on():
    split, group = RandomFolds(seed=3), np.arange(3_000) // 3
    folds = split.fold(Rows(NUMPY, [], {}, {}, np.arange(3_000), roles={"group": (group,)}))
    assert not split.learns_from.diagonal().any()
    assert (split.learns_from.sum(axis=1) == split.folds - 1).all()
    assert (folds[::3] == folds.reshape(-1, 3).T).all() and set(folds) == set(range(split.folds))
