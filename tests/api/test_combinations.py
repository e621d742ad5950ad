"""Every combination of options is right against brute force, or is refused by the one table.

The scenarios and the brute force are in `together/`. What a rule learns has no brute force, so it
is read from the policy's file, and all that follows from it is worked out again. For other seeds:

    COUNTCOST_SEEDS=1000:4000 pytest tests/api/test_combinations.py
"""

import itertools
import json
import math
import os
from collections import Counter

import numpy as np
import polars as pl
import pytest
from scipy.stats import beta

import countcost as cc
from countcost.engines import choosing
from countcost.evaluation import baselines
from tests.api.together import refusals
from tests.api.together.cases import Cases
from tests.api.together.scenarios import Scenario
from tests.api.together.trial import Trial, close, rule_of

SEEDS = range(*map(int, os.environ.get("COUNTCOST_SEEDS", "0:120").split(":")))
TRIED = [seed for seed in SEEDS if not refusals.reasons(Scenario.drawn(seed))]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def check_model(trial, name, model):
    one, cases, limits = trial.scenario, trial.cases, trial.limits
    whole, even = trial.assignments[name]
    assert model.cases == len(cases)
    assert model.action_shares == close(cases.action_shares(whole))
    assert [use.cases for use in model.forced or ()] == limits.taken
    used = {use.action: use.used for use in model.capacities or ()}
    assert used == close({a: cases.size @ whole[:, cases.actions.index(a)] for a in one.capacity})
    if cases.unknown.any():
        assert model.bounds == close(cases.bounds(whole))
        assert model.known_total_cost == close(cases.cost(whole))
        unknown = dict(zip(cases.actions, cases.unknown @ whole, strict=True))
        assert {u.action: u.cases for u in model.unknown} == close(
            {action: number for action, number in unknown.items() if number}
        )
        return
    assert model.confusion.counts == close(cases.confusion(whole))
    assert model.total_cost == close(cases.cost(whole))
    assert model.mean_cost == close(cases.cost(whole) / cases.given.sum())
    assert model.saving == close(trial.result.baseline.total_cost - cases.cost(whole))
    if one.split or not trial.learns:
        assert model.expected.mean_cost == close(cases.cost(even) / cases.given.sum())
    if len(cases.actions) == 2 and one.rule != "labels" and not one.requires:
        scores = cases[name.format("a")]
        cuts = [limits.obeying(1 - (scores >= t)) for t in [math.inf, *np.unique(scores)]]
        least = min(cases.cost(given) for given in cuts if limits.fits(given))
        at_its_own = limits.obeying(1 - (scores >= model.hindsight.threshold))
        assert model.hindsight.total_cost == close(least) == cases.cost(at_its_own)
        assert limits.fits(at_its_own)


def check_rule(trial, name, model):
    """The parts of the policy that need no learning, and the rows that it was learned from."""
    one, policy = trial.scenario, rule_of(model)
    if one.rule == "saved":
        assert policy == trial.saved.to_dict()
        return
    assert policy["profit"] is one.profit
    assert one.rule != "threshold" or policy["threshold"] == 0.4
    if one.split == "test" and trial.learns:
        assert_same(policy, rule_of(trial.pasts[3].models[name]))
    elif one.split == "time" and trial.learns:
        assert_same(policy, rule_of(cc.evaluate(one.table, **one.options()).models[name]))
    elif one.prevalence and one.rule != "labels":
        assert list(policy["class_factors"].values()) == close(trial.cases.factors)


def assert_same(now, then):
    if isinstance(then, dict | list):
        assert len(now) == len(then)
        for key in then if isinstance(then, dict) else range(len(then)):
            assert_same(now[key], then[key])
    else:
        assert now == (close(then) if isinstance(then, float) else then)


def check_requirements(trial, name, model):
    one, cases, (whole, _) = trial.scenario, trial.cases, trial.assignments[name]
    assert [found.requirement for found in model.requirements or ()] == one.require
    for found in model.requirements or ():
        wanted = cases.requirement(found.requirement)
        assert found.value == close(wanted.value(whole))
        assert wanted.holds(whole) or not found.met
        is_plain = not (cases.is_weighted or one.group or one.per or one.missing or one.split)
        is_mixed = 0 < found.value < 1 and not (one.adjust_for or one.has_total)
        if is_plain and is_mixed and found.interval[0] < found.interval[1]:
            hits, trials = (wanted.top * whole).sum(), (wanted.bottom * whole).sum()
            tail = 0.05 / one.requires / len(trial.result.models)
            low = beta.ppf(tail, hits, trials - hits + 1)
            high = beta.ppf(1 - tail, hits + 1, trials - hits)
            assert found.interval == close((low, high))
            is_shown = low >= wanted.bound if wanted.at_least else high <= wanted.bound
            assert is_shown or not found.met


def check_parts(trial, name, model):
    """Segments and periods."""
    one, cases, (whole, _) = trial.scenario, trial.cases, trial.assignments[name]
    parts = [(part, cases["shop"] == part.segment) for part in model.segments or ()]
    parts += [(part, cases["week"] == int(part.period)) for part in model.periods or ()]
    assert len(parts) == 2 * one.by + len(set(cases["week"])) * (one.split == "time")
    for part, among in parts:
        assert part.cases == among.sum()
        assert part.action_shares == close(cases.action_shares(whole, among))
        # Under a propensity, a segment is estimated from its own cases alone.
        own, given = cases, whole * among[:, None]
        if one.missing:
            own, given = Cases(trial.table.filter(shop=part.segment), one), whole[among]
        if cases.unknown.any():
            assert part.bounds == close(own.bounds(given))
        else:
            assert part.total_cost == close(own.cost(given))
        for text, value in (getattr(part, "requirements", None) or {}).items():
            wanted = cases.requirement(text)
            if text.startswith("total"):
                assert value == close((wanted.top * given).sum() / len(set(cases["day"][among])))
            else:
                assert value == close(wanted.value(given))


def check_baselines(trial):
    result, cases, limits = trial.result, trial.cases, trial.limits
    if not cases.unknown.any():
        assert result.baseline.total_cost == close(limits.baseline(trial.binding))
        assert result.perfect.total_cost == close(limits.perfect(trial.binding))
        return
    for name, model in result.models.items():
        found, (whole, _) = (*result.baseline.bounds, *model.saving_bounds), trial.assignments[name]
        each = ((*cases.bounds(one), *cases.bounds(one - whole)) for one in limits.constants())
        assert any(found == close(one) for one in each)


def check_no_model(trial, learned):
    """`learned` has the cases' probabilities if the amounts alone were found to tell the class."""
    one, result, cases, limits = trial.scenario, trial.result, trial.cases, trial.limits
    if one.kind in ("constant", "three_classes"):
        assert result.no_model is None
        return
    if learned is not None and len(learned) != len(cases):
        # A row of several cases was kept whole.
        learned = np.repeat(learned, trial.table["n"], axis=0)
    chances = np.tile(cases.shares, (len(cases), 1)) if learned is None else learned
    believed = np.einsum("nk,nka->na", chances, cases.costs)
    _, even = limits.allocate(believed, np.zeros(len(cases)))
    holds = all(cases.requirement(text).holds(even) for text in trial.binding)
    if cases.unknown.any():
        assert result.no_model.bounds == close(cases.bounds(even))
    elif holds or "no_model" in result._unbound:
        assert result.no_model.total_cost == close(cases.cost(even))
    else:
        most = math.inf if "baseline" in result._unbound else result.baseline.total_cost
        assert limits.perfect(trial.binding) - 1e-6 <= result.no_model.total_cost <= most + 1e-6


def check_incumbent(trial):
    result, cases, limits = trial.result, trial.cases, trial.limits
    (was, _), (now, _) = trial.today, trial.assignments[result.verdict.best]
    is_bounded = cases.unknown.any()
    if is_bounded:
        assert result.incumbent.bounds == close(cases.bounds(was))
        assert result.verdict.comparisons[0].bounds == close(cases.bounds(was - now))
    else:
        assert result.incumbent.total_cost == close(cases.cost(was))
    swaps = {(swap.was, swap.now): swap for swap in result.swaps}
    # Which of a row's cases gets which action is open, if both sides divide the row.
    if not (now % 1).any():
        for (a, old), (b, new) in itertools.permutations(enumerate(cases.actions), 2):
            if (among := was[:, a] * now[:, b]).any():
                swap = swaps.pop((old, new))
                assert swap.cases == among.sum()
                found = swap.bounds if is_bounded else (swap.saving,) * 2
                assert found == close(cases.bounds(was - now, among))
        assert not swaps
    codes = {warning.code for warning in result.warnings}
    obeys = (was == limits.obeying(0))[~limits.free].all()
    assert ("incumbent_not_forced" in codes) == (not obeys)
    meets = all(cases.requirement(text).holds(was) for text in trial.scenario.require)
    assert ("incumbent_fails_requirement" in codes) == (not meets)


def check_verdict(trial):
    one, result, cases = trial.scenario, trial.result, trial.cases
    best = result.models[result.verdict.best]
    standing = [m for m in result.models.values() if not m._fails] or result.models.values()
    assert best in standing
    assert (result.gate is not None) == one.gate
    if one.gate:
        assert result.gate.passed == ((result.gate.headroom or 0) > 0 and not best._fails)
    if cases.unknown.any():
        return
    assert best.expected.mean_cost == close(min(m.expected.mean_cost for m in standing))
    old = cases.cost(trial.today[1]) if one.against else result.baseline.total_cost
    old, new = old / cases.given.sum(), best.expected.mean_cost
    if one.against and len(result.models) == 1:
        assert result.verdict.comparisons[0].mean_saving == close(old - new)
    if one.gate and result.gate.headroom is not None:
        assert result.gate.headroom <= old + 0.05 * abs(old) - new + 1e-9


def check_policy(trial, path):
    """The saved policy is the one that was charged, in `decide` and in `evaluate`."""
    one, result, cases = trial.scenario, trial.result, trial.cases
    name = result.verdict.best
    if result.models[name]._fails or (one.gate and not result.gate.passed):
        with pytest.raises(cc.InputError, match="There is no policy"):
            result.policy()
        return
    result.policy().save(path)
    if one.split == "time" and trial.learns:
        return
    whole, _ = trial.assignments[name]
    per = {"per": "day"} if one.per and not one.caps else {}
    again = cc.evaluate(trial.table, policy=path, **one.counting(), **per).models[name]
    assert again.action_shares == close(cases.action_shares(whole))
    assert (again.bounds or (again.total_cost,) * 2) == close(cases.bounds(whole))
    # `decide` sees no classes, so it cannot weigh the cases to a prevalence.
    if not (one.caps and one.prevalence) and not (whole % 1).any():
        decided = cc.Policy.load(path).decide(pl.DataFrame(cases.rows).drop("actual", "n"))
        assert decided["action"].to_list() == [cases.actions[a] for a in whole.argmax(axis=1)]


@pytest.fixture
def amounts_alone(monkeypatch):
    """Each problem for which the amounts alone were asked for a rule, with that rule."""
    seen, learned_rule = [], baselines.learned_rule

    def watched(problem):
        seen.append((problem, learned_rule(problem)))
        return seen[-1][1]

    monkeypatch.setattr(baselines, "learned_rule", watched)
    return seen


def test_each_option_and_each_pair_is_tried():
    tried = list(map(Scenario.drawn, TRIED))
    for name, values in Scenario.choices().items():
        times = Counter(getattr(one, name) for one in tried)
        assert min(times[value] for value in values) >= 4, name
    apart = {
        pair
        for pair in itertools.combinations(Scenario.choices(), 2)
        if not any(all(getattr(one, name) for name in pair) for one in tried)
    }
    assert apart == {
        *(("weight", "cap_in_cases"), ("prevalence", "cap_in_cases")),
        *(("prevalence", "missing"), ("split", "missing")),
    }


@pytest.mark.parametrize("words", refusals.REFUSED)
def test_a_combination_that_is_refused_is_refused_by_the_table(words):
    drawn = map(Scenario.drawn, itertools.count(SEEDS.start))
    # A saved policy would be refused while it was being made.
    alone = (one for one in drawn if refusals.reasons(one) == [words] and one.rule != "saved")
    for one in itertools.islice(alone, 3):
        with pytest.raises(cc.InputError, match=words) as refusal:
            Trial(one).evaluate()
        assert refusal.traceback[-1].path.name == "options.py"


@pytest.mark.parametrize("seed", TRIED)
def test_options_in_combination(seed, tmp_path, monkeypatch, amounts_alone):
    trial = Trial(one := Scenario.drawn(seed))
    print(one)
    with monkeypatch.context() as patch:
        if one.streamed:
            patch.setattr(choosing, "MEMORY_BUDGET", -1)
        result = trial.result
    learned = None
    if amounts_alone and amounts_alone[-1][1]:
        if one.streamed:
            trial.evaluate()
        problem, rule = amounts_alone[-1]
        rows = problem.engine.arrays
        learned = np.column_stack(rule(rows).probabilities(rows))
    json.dumps(result.to_dict(), allow_nan=False)
    assert result.to_text(details=True)
    for name, model in result.models.items():
        for check in (check_rule, check_model, check_requirements, check_parts):
            check(trial, name, model)
    check_baselines(trial)
    check_no_model(trial, learned)
    if one.against:
        check_incumbent(trial)
    check_verdict(trial)
    check_policy(trial, tmp_path / "policy.json")
