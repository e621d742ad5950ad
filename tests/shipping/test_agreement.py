"""Every way of running a policy gives each case the same action."""

from functools import cache

import numpy as np
import pytest

import countcost as cc
from countcost.api.shipping import as_python
from countcost.policy.policy_file import STORED
from tests.shipping.policies import KINDS, a_trial, seeds_of, trial

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TRIALS = [(kind, seed) for kind in KINDS for seed in seeds_of(kind)]


@cache
def expected(kind, seed, if_missing=None):
    """What `decide` gives the complete cases, and `if_missing` for those that were given a gap."""
    policy, cases, has_gap = trial(kind, seed)
    decided = iter(policy.decide(cases.filter(~has_gap))["action"])
    return [if_missing if gap else next(decided) for gap in has_gap]


def exported(policy, if_missing=None):
    names = {}
    exec(compile(as_python(policy._stored, if_missing).encode(), "policy.py", "exec"), names)
    return names["decide"]


def attempt(decide, case, error):
    try:
        return decide(case)
    except error:
        return None


@pytest.mark.parametrize(("kind", "seed"), TRIALS)
def test_python_agrees_with_decide(kind, seed):
    policy, cases, _ = trial(kind, seed)
    rows, instead = cases.to_dicts(), policy.costs.actions[-1]
    wanted = expected(kind, seed)
    assert len(set(wanted) - {None}) > 1
    one = [attempt(policy.decide_one, case, cc.InputError) for case in rows]
    assert [decision and decision.action for decision in one] == wanted
    strict, lenient = exported(policy), exported(policy, instead)
    assert [attempt(strict, case, ValueError) for case in rows] == wanted
    assert list(map(lenient, rows)) == expected(kind, seed, instead)
    assert policy.decide(cases, if_missing=instead)["action"].to_list() == list(map(lenient, rows))


@pytest.mark.parametrize("kind", KINDS)
def test_one_case_has_the_expected_costs_of_the_table(kind):
    policy, cases, has_gap = a_trial(kind)
    table = policy.decide(cases.filter(~has_gap), details=True)
    for case in table.to_dicts():
        _, probabilities, costs = policy.decide_one(case)
        if "expected_cost" not in case:
            assert probabilities is costs is None
            continue
        assert list(probabilities) == list(policy.costs.classes)
        assert sum(probabilities.values()) == pytest.approx(1)
        wanted = {action: case[f"expected_cost_{action}"] for action in policy.costs.actions}
        assert costs == pytest.approx(wanted, rel=1e-11)


def check_sql(run, dialect, kind, seed):
    policy, cases, _ = trial(kind, seed)
    instead = policy.costs.actions[-1] if (seed + KINDS.index(kind)) % 2 else None
    columns, rows = run(policy.to_sql(dialect, if_missing=instead), cases)
    assert columns == [*cases.columns, "action"]
    rows = sorted(rows, key=lambda row: row[0])
    assert [row[-1] for row in rows] == expected(kind, seed, instead)
    assert [row[columns.index("said")] for row in rows] == cases["said"].to_list()


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres"])
@pytest.mark.parametrize(("kind", "seed"), TRIALS)
def test_sql_agrees_with_decide(dialect, kind, seed, request):
    check_sql(request.getfixturevalue(dialect), dialect, kind, seed)


# A query takes Spark a second or two, so it runs the kinds that between them use every construct.
@pytest.mark.parametrize(
    "kind",
    ["threshold", "text_costs", "wild_costs", "labels_by_class", "vector", "adjusted", "forced"],
)
def test_spark_agrees_with_decide(spark, kind):
    check_sql(spark, "spark", kind, seeds_of(kind)[0])


def test_the_trials_hold_every_kind_of_rule():
    rules = [trial(*one).policy._stored.rule for one in TRIALS]
    assert {type(rule) for rule in rules} == set(STORED)
    assert any(rule.is_priced for rule in rules)
    assert any(getattr(rule, "scaling", None) for rule in rules)
    assert np.any([getattr(s, "log", False) for r in rules for s in getattr(r, "shifts", ())])
