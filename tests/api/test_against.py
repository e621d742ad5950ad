"""The saving over an incumbent and the gate, against arithmetic done row by row."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.engines import choosing, stream
from countcost.report.page.answer import of_evaluation
from countcost.report.page.reproduce import python_call

GERMAN = Path(__file__).parents[2] / "examples/german_credit.csv"
CREDIT = {"actual": "actual", "positive": "bad", "fn": 5, "fp": 1}
FOREST = CREDIT | {"score": "forest", "threshold": 0.228}
THREE = {
    "bad": {"pass": "amount", "check": 6, "stop": 0},
    "good": {"pass": 0, "check": 2, "stop": 9},
}
# Other figures, and the classes and the actions in another order.
STALE = {
    "good": {"stop": 30, "pass": 0, "check": 1},
    "bad": {"stop": 0, "pass": "2 * size", "check": 9},
}
BASE = {"actual": "actual", "positive": "bad"}


@pytest.fixture(scope="module")
def german():
    today = pl.when(pl.col("logistic") >= 0.5).then(pl.lit("bad")).otherwise(pl.lit("good"))
    return pl.read_csv(GERMAN).with_columns(today=today)


@pytest.fixture(scope="module")
def cases():
    random, n = np.random.default_rng(5), 900
    risk = random.normal(-1, 1.5, n)
    return pl.DataFrame(
        {
            "actual": np.where(random.random(n) < 1 / (1 + np.exp(-risk)), "bad", "good"),
            "new": 1 / (1 + np.exp(-risk)),
            "rival": 1 / (1 + np.exp(-risk - random.normal(0, 0.3, n))),
            "old": 1 / (1 + np.exp(-risk - random.normal(0, 1.5, n))),
            "amount": random.lognormal(3, 0.5, n),
            "size": random.lognormal(2, 0.5, n),
            "today": random.choice(["pass", "check", "stop"], n),
            "land": random.choice(["fr", "de"], n),
            "day": random.integers(0, 6, n),
            "week": random.integers(0, 3, n),
            "customer": random.integers(0, 200, n),
            "w": random.uniform(0.5, 2, n),
            "n": random.integers(0, 4, n),
        }
    )


def old_policy(cases, **more):
    return cc.evaluate(
        cases, **BASE, score="old", costs=STALE, classes=["good", "bad"], **more
    ).policy()


def charged(cases, actions):
    """Each row's cost under `THREE`."""
    entries = [THREE[label][action] for label, action in zip(cases["actual"], actions, strict=True)]
    return np.array(
        [a if e == "amount" else e for e, a in zip(entries, cases["amount"], strict=True)]
    )


def saving_of(result):
    (found,) = [one for one in result.verdict.comparisons if one.kind == "incumbent"]
    return found


def codes(result):
    return [notice.code for notice in result.warnings]


def assert_swaps(result, cases, was, counts=1, weights=1):
    was, now = np.array(was), result.policy().decide(cases.drop("n"))["action"].to_numpy()
    counts, bad = np.broadcast_to(counts, len(was)), cases["actual"].to_numpy() == "bad"
    old, new = (charged(cases, actions) * counts * weights for actions in (was, now))
    assert result.incumbent.total_cost == pytest.approx(old.sum())
    wanted = {(a, b) for a, b, n in zip(was, now, counts, strict=True) if a != b and n}
    assert {(swap.was, swap.now) for swap in result.swaps} == wanted
    for swap in result.swaps:
        rows = (was == swap.was) & (now == swap.now)
        assert swap.cases == counts[rows].sum()
        assert swap.classes == {"bad": counts[rows & bad].sum(), "good": counts[rows & ~bad].sum()}
        assert swap.saving == pytest.approx((old - new)[rows].sum())
    gap = result.incumbent.total_cost - result.models[result.verdict.best].total_cost
    assert sum(swap.saving for swap in result.swaps) == pytest.approx(gap)


@pytest.mark.parametrize("kind", ["column", "policy", "file"])
def test_the_forest_saves_345_on_the_logistic_model(german, kind, tmp_path):
    policy = cc.evaluate(german, **CREDIT, score="logistic", threshold=0.5).policy()
    policy.save(tmp_path / "old.json")
    against = {"column": "today", "policy": policy, "file": str(tmp_path / "old.json")}[kind]
    result = cc.evaluate(german, **FOREST, against=against)
    data = json.loads(json.dumps(result.to_dict()))
    assert (data["models"]["forest"]["total_cost"], data["incumbent"]["total_cost"]) == (512, 857)
    assert [list(swap.values()) for swap in data["swaps"]] == [
        ["good", "bad", 366, {"bad": 118, "good": 248}, 342],
        ["bad", "good", 3, {"bad": 0, "good": 3}, 3],
    ]
    assert saving_of(result).mean_saving == pytest.approx(0.345)
    assert data["summary"] == result.summary
    assert "against the incumbent" in result.summary.split(". ")[0]
    assert result.to_text().count("Who changes action") == 1
    assert result.summary.split(". ")[0] in result._repr_html_()
    assert of_evaluation(result).headline == "forest beats the incumbent"
    assert result.table("swaps")["saving"].to_list() == [342, 3]
    assert "incumbent" in result.table("comparisons")["kind"]


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"weight": "w"},
        {"count": "n"},
        {"count": "n", "group": "customer"},
        {"prevalence": {"bad": 0.1}},
        {"capacity": {"check": 20}, "per": "week"},
        {"require": "share(pass) >= 60%"},
        {"score": ["rival", "new"], "by": "today"},
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", ["column", "policy"])
def test_swaps_are_those_of_deciding_each_row_twice(cases, kind, more):
    against = "today" if kind == "column" else old_policy(cases, adjust_for="land")
    was = cases["today"] if kind == "column" else against.decide(cases)["action"]
    options = BASE | {"score": "new", "costs": THREE} | more
    result = cc.evaluate(cases, **options, against=against)
    weights, bad = cases["w"].to_numpy() if "weight" in more else 1, cases["actual"] == "bad"
    if "prevalence" in more:
        weights = np.where(bad, 0.1 / bad.mean(), 0.9 / (1 - bad.mean()))
    assert_swaps(result, cases, was, cases["n"].to_numpy() if "count" in more else 1, weights)
    alone = cc.evaluate(cases, **options)
    for one, other in zip(result.verdict.comparisons[1:], alone.verdict.comparisons, strict=True):
        assert (one.kind, one.interval) == (other.kind, pytest.approx(other.interval))
    assert result.verdict.beats_baseline == alone.verdict.beats_baseline
    assert alone.summary in result.summary


def test_each_policy_keeps_its_own_capacity_and_periods(cases):
    old = old_policy(cases, capacity={"check": 10}, per="day")
    new = cc.evaluate(
        cases, **BASE, score="new", costs=THREE, capacity={"check": 25}, per="week"
    ).policy()
    was = old.decide(cases)["action"]
    assert (was == "check").sum() == 60
    result = cc.evaluate(cases, actual="actual", policy=new, against=old)
    assert_swaps(result, cases, was)
    gap = sum(swap.saving for swap in result.swaps)
    assert saving_of(result).mean_saving == pytest.approx(gap / cases.height)


def test_a_capped_incumbent_counts_a_row_as_its_cases(cases):
    options = BASE | {"score": "new", "costs": THREE, "rule": "bayes"}
    options["against"] = old_policy(cases, capacity={"check": "10%"})
    repeated = cases[np.repeat(np.arange(cases.height), cases["n"])]
    counted, plain = cc.evaluate(cases, **options, count="n"), cc.evaluate(repeated, **options)
    assert counted.incumbent.total_cost == pytest.approx(plain.incumbent.total_cost)
    assert saving_of(counted).interval == pytest.approx(saving_of(plain).interval)


def test_the_incumbent_keeps_its_own_forced_actions(cases):
    old = old_policy(cases, force="stop if land == 'fr'")
    was = np.where(cases["land"] == "fr", "stop", old.decide(cases)["action"])
    assert_swaps(cc.evaluate(cases, **BASE, score="new", costs=THREE, against=old), cases, was)


def test_a_policy_of_labels_keeps_its_own_codes_for_a_shared_column(cases):
    old = cc.evaluate(cases, **BASE, predicted="today", costs=STALE).policy()
    result = cc.evaluate(cases, **BASE, predicted="today", costs=THREE, against=old, gate="1%")
    assert result.swaps == ()
    assert "the same action as the incumbent" in result.summary
    assert result.gate.passed
    assert not cc.evaluate(
        cases, **BASE, predicted="today", costs=THREE, against=old, gate=0
    ).gate.passed


def test_agreeing_on_a_few_cases_does_not_show_that_two_models_always_will(german):
    twins = german.head(200).with_columns(twin="today")
    result = cc.evaluate(twins, **CREDIT, predicted="twin", against="today", gate="1%")
    assert not result.gate.passed
    # By the rule of three, 3 cases in 200 could differ, and a miss costs 5.
    assert saving_of(result).interval == pytest.approx((-0.075, 0.075), rel=0.25)
    same = cc.evaluate(german, **FOREST).policy()
    assert cc.evaluate(twins, actual="actual", policy=same, against=same, gate="1%").gate.passed


def test_an_incumbent_may_have_two_capacities_and_a_forced_action(cases):
    limits = {"check": 8, "stop": 20}
    old = old_policy(cases, capacity=limits, per="day", force="pass if size < 4")
    result = cc.evaluate(cases, **BASE, score="new", costs=THREE, against=old)
    assert_swaps(result, cases, old.decide(cases)["action"])


def test_the_page_says_how_to_set_it_against_the_same_incumbent(german):
    result = cc.evaluate(german, **FOREST, against="today", gate="1%")
    lines = python_call(result, result._origin.options, ())
    exec("\n".join(lines), names := {"data": german})
    assert names["result"].summary == result.summary


def test_an_incumbent_may_read_probabilities_for_several_classes():
    table, costs = pl.read_csv(GERMAN.with_name("triage.csv")), GERMAN.with_name("triage_costs.csv")
    old = cc.evaluate(table, actual="actual", proba="p_{}").policy()
    table = table.with_columns(today=old.decide(table)["action"])
    by_policy, by_column = (
        cc.evaluate(table, actual="actual", proba="p_{}", costs=costs, against=one)
        for one in (old, "today")
    )
    assert len(by_policy.swaps) > 1
    assert by_policy.swaps == by_column.swaps


def test_picking_among_models_lowers_the_saving(cases):
    options = BASE | {"costs": THREE, "against": "today"}
    both = cc.evaluate(cases, **options, score=["new", "rival"])
    alone = cc.evaluate(cases, **options, score=both.verdict.best)
    bias = both.expected.mean_cost - alone.expected.mean_cost
    assert bias > 0
    assert saving_of(both).mean_saving == pytest.approx(saving_of(alone).mean_saving - bias)
    assert saving_of(both).interval[0] < saving_of(alone).interval[0]


@pytest.mark.parametrize("engine", ["stream", "duckdb"])
def test_engines_agree_with_memory(cases, engine, tmp_path, monkeypatch):
    options = BASE | {"score": "new", "costs": THREE, "rule": "bayes", "gate": "5%"}
    rivals = ["today", old_policy(cases, adjust_for="land", force="stop if land == 'fr'")]
    capped = old_policy(cases, capacity={"check": 50})
    wanted = [cc.evaluate(cases, **options, against=one) for one in rivals]
    cases.write_parquet(data := tmp_path / "cases.parquet")
    if engine == "duckdb":
        data = pytest.importorskip("duckdb").read_parquet(str(data))
        with pytest.raises(cc.InputError, match="capacity of the policy in --against"):
            cc.evaluate(data, **options, against=capped)
    else:
        monkeypatch.setattr(choosing, "MEMORY_BUDGET", -1)
        monkeypatch.setattr(stream, "BATCH_ROWS", 400)
        assert "not_streamed" in codes(cc.evaluate(data, **options, against=capped))
    for against, one in zip(rivals, wanted, strict=True):
        found = cc.evaluate(data, **options, against=against)
        assert "not_streamed" not in codes(found)
        assert [s.classes for s in found.swaps] == [s.classes for s in one.swaps]
        assert saving_of(found).interval == pytest.approx(saving_of(one).interval)
        assert found.gate.headroom == pytest.approx(one.gate.headroom)


def test_a_gap_in_the_incumbents_columns_drops_the_row_for_both(german):
    old = cc.evaluate(german, **CREDIT, score="logistic", threshold=0.5).policy()
    gaps = german.with_columns(logistic=pl.when(pl.col("amount") < 9000).then("logistic"))
    dropped = cc.evaluate(gaps, **FOREST, against=old, drop_missing=True)
    assert dropped.swaps == cc.evaluate(gaps.drop_nulls(), **FOREST, against=old).swaps
    assert len(codes(dropped)) == len(set(codes(dropped)))


def test_an_incumbent_that_breaks_this_runs_limits_is_pointed_out(cases):
    def said(**more):
        result = cc.evaluate(cases, **BASE, score="new", costs=THREE, against="today", **more)
        return " ".join(n.message for n in result.warnings if n.code.startswith("incumbent"))

    checks = (cases["today"] == "check").sum()
    assert f"{checks} cases where there is room for {checks - 1}" in said(
        capacity={"check": checks - 1}
    )
    assert not said(capacity={"check": checks})
    assert "in 3 of 3 periods" in said(capacity={"check": "5%"}, per="week", weight="w")
    missed = ((cases["land"] == "fr") & (cases["today"] != "stop")).sum()
    assert f"forced action to {missed} cases" in said(force="stop if land == 'fr'")
    assert "share(pass) >= 60%" in said(require="share(pass) >= 60%")
    assert not said(require="share(pass) >= 20%")


def test_an_incumbent_that_does_not_fit_is_refused_by_name(cases, german, tmp_path, monkeypatch):
    def refusal(data, against, **more):
        with pytest.raises(cc.InputError) as error:
            cc.evaluate(data, **(CREDIT | {"score": "new"} | more), against=against)
        return str(error.value)

    old = old_policy(cases)
    assert "can choose 'stop', 'pass' and 'check'" in refusal(cases, old)
    assert "incumbent cannot be applied" in refusal(cases.drop("old"), old)
    other = cases.with_columns(pl.col("actual").replace("good", "fine"))
    assert "for the classes 'good' and 'bad'" in refusal(other, old)
    assert "column 'today' holds" in refusal(cases, "today")
    assert "If the column is a score, save" in refusal(cases, "old")
    assert "Did you mean 'today'" in refusal(cases, "todya")
    assert "reads the actual class" in refusal(cases, "actual")
    assert "missing.json cannot be used" in refusal(cases, "missing.json")
    assert "type Series" in refusal(cases, cases["today"])
    trusting = cc.evaluate(cases, **CREDIT, score="old", rule="bayes").policy()
    assert "incumbent cannot be applied" in refusal(cases.with_columns(old="size"), trusting)
    monkeypatch.chdir(tmp_path)
    Path("today").write_text("{}")
    assert "both a column and a file" in refusal(german, "today", score="forest")


@pytest.mark.parametrize("shift", [0, -3], ids=["costs", "profits"])
def test_the_gate_tests_the_contrast_with_the_margin_in_it(german, shift):
    table = pl.concat([german] * 40)
    costs = {"tp": shift, "fn": 5 + shift, "fp": 1 + shift, "tn": shift}
    result = cc.evaluate(table, **FOREST | costs, against="today", gate="40%")
    bad = table["actual"].to_numpy() == "bad"
    old, new = (
        np.where(bad, 5 * ~flag, 1 * flag) + shift
        for flag in (table["logistic"].to_numpy() >= 0.5, table["forest"].to_numpy() >= 0.228)
    )
    room = old * (1.4 if old.mean() > 0 else 0.6) - new
    error = room.std() / len(room) ** 0.5
    assert result.gate.headroom == pytest.approx(room.mean() - 1.96 * error, abs=0.05 * error)


def test_a_dearer_policy_passes_only_a_gate_that_is_wide_enough(german):
    def gated(gate):
        old = cc.evaluate(german, **FOREST).policy()
        return cc.evaluate(german, **CREDIT, predicted="today", against=old, gate=gate)

    # It costs 67% more on these cases, which does not show that it is within 70%.
    assert [gated(gate).gate.passed for gate in (0, "70%", "120%")] == [False, False, True]
    failed = gated("70%")
    assert "The gate fails: today is not shown to cost at most 70% more" in failed.summary
    assert of_evaluation(failed).steps[0] == "Do not deploy this policy: it fails the gate."
    with pytest.raises(cc.InputError, match="the gate failed"):
        failed.policy()


@pytest.mark.parametrize("threshold", [0.228, 0.5])
def test_with_no_incumbent_the_gate_is_the_verdict_on_the_baseline(german, threshold):
    result = cc.evaluate(german, **FOREST | {"threshold": threshold}, gate=0)
    assert (result.gate.against, result.gate.passed) == ("baseline", threshold < 0.5)
    assert result.gate.headroom == result.verdict.comparisons[-1].interval[0]


def test_a_gate_fails_with_no_interval(german):
    result = cc.evaluate(german.head(8), **FOREST, against="today", gate="500%")
    assert (result.gate.passed, result.gate.headroom) == (False, None)
    assert "with no interval" in result.summary


@pytest.mark.parametrize("gate", [1, "1", "5", "-1%", "some", "nan", "inf%", True])
def test_a_gate_that_is_no_clear_margin_is_refused(german, gate):
    with pytest.raises(cc.InputError, match="The gate"):
        cc.evaluate(german, **FOREST, gate=gate)


def test_profit_is_spoken_of_as_profit(german):
    gains = {"tn": 1, "fn": -5, "fp": 0, "profit": True}
    result = cc.evaluate(german, **FOREST | gains, against="today", gate="1%")
    assert result.summary.startswith("forest earns about")
    assert "is shown to earn at most 1% less than the incumbent" in result.summary
    assert "the incumbent earns -157 and forest earns 188" in result.to_text()


def test_too_many_counted_cases_for_an_incumbent_s_queue_are_refused(german):
    old = cc.evaluate(german, **FOREST, capacity={"bad": "10%"}).policy()
    with pytest.raises(cc.InputError, match="leave out --against, whose policy has one"):
        cc.evaluate(german.with_columns(n=3_000), **FOREST, count="n", against=old)
