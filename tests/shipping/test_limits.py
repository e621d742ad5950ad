"""Exact numbers, impossible values, awkward names and stored policies, on every way out."""

import math
import pickle
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlglot

import countcost as cc
from countcost.api.shipping import as_python
from countcost.engines.export.dialects import DIALECTS
from tests.shipping.policies import KINDS, a_trial, seeds_of, trial
from tests.shipping.test_agreement import attempt, exported

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
RUN = ["duckdb", "sqlite", "postgres"]
FITTED = {}


def policy_of(columns=(), **options):
    """It is fitted once, for all the databases."""
    if (key := repr((columns, options))) not in FITTED:
        FITTED[key] = _fitted(columns, options)
    return FITTED[key]


def _fitted(columns, options):
    table = {"y": [1, 0, 1, 0], "s": [0.9, 0.2, 0.6, 0.4], **dict.fromkeys(columns, (1, 2, 3, 4))}
    options = {"score": "s", "fn": 3, "fp": 1} | options
    return cc.evaluate(pl.DataFrame(table), actual="y", **options).policy()


@pytest.fixture(params=RUN)
def in_sql(request):
    """The actions that a database gives, in the order of the rows."""
    run = request.getfixturevalue(request.param)

    def actions(policy, columns, **options):
        table = pl.DataFrame(columns)
        table = table.select(pl.int_range(pl.len()).alias("row"), pl.all())
        _, rows = run(policy.to_sql(request.param, **options), table)
        return [row[-1] for row in sorted(rows)]

    return actions


@pytest.mark.parametrize("dialect", RUN)
def test_constants_are_exact_doubles(dialect, request):
    rng = np.random.default_rng(0)
    values = np.append(
        rng.random(9_000), rng.normal(size=3_000) * 10.0 ** rng.integers(-20, 20, 3_000)
    )
    rows = ", ".join(f"({k}, {DIALECTS[dialect].number(x)})" for k, x in enumerate(values.tolist()))
    query = f"WITH t(k, x) AS (VALUES {rows}) SELECT CAST(x AS DOUBLE PRECISION) FROM t ORDER BY k"
    _, found = request.getfixturevalue(dialect)(query, pl.DataFrame({"a": [1]}))
    assert [x for (x,) in found] == values.tolist()


def test_a_single_precision_score_is_widened_as_decide_widens_it(in_sql):
    policy, cases = policy_of(threshold=0.7), {"s": pl.Series([0.7, 0.71], dtype=pl.Float32)}
    assert in_sql(policy, cases) == policy.decide(cases)["action"].to_list()


@pytest.mark.parametrize(
    ("options", "case"),
    [
        ({"rule": "bayes"}, {"s": 70.0}),
        ({"rule": "bayes", "fn": "1 / n"}, {"s": 0.5, "n": 0}),
        ({"rule": "bayes", "fn": "log(n)"}, {"s": 0.5, "n": -1}),
        ({"rule": "bayes", "fn": "n ** 0.5"}, {"s": 0.5, "n": -1}),
        ({"rule": "bayes", "fn": "exp(n)"}, {"s": 0.5, "n": 1000}),
        ({"threshold": 0.1, "score": "s / n"}, {"s": 0.0, "n": 0}),
        ({"threshold": 0.1, "score": "max(s / n, 1)"}, {"s": 0.0, "n": 0}),
    ],
)
def test_an_impossible_value_is_not_taken_for_a_missing_one(options, case, in_sql):
    policy, table = policy_of(["n"], **options), {name: [value] for name, value in case.items()}
    with pytest.raises(cc.InputError):
        policy.decide(table, if_missing="1")
    with pytest.raises(cc.InputError, match="It must be from"):
        policy.decide_one(case)
    with pytest.raises(ValueError, match="It must be from"):
        exported(policy, "1")(case)
    assert in_sql(policy, table, if_missing="1") == [None]


def test_probabilities_that_add_up_to_zero_raise_no_error_in_sql(in_sql):
    policy = trial("multiclass_bayes", 0).policy
    assert in_sql(policy, {name: [0.0] for name in ("q_bad", "q_good", "q_odd")}) == [None]


def test_sqlite_takes_neither_text_nor_an_absent_column_for_a_number(sqlite):
    query = policy_of(threshold=0.5).to_sql("sqlite")
    _, rows = sqlite(query, pl.DataFrame({"s": ["0.7", "", "NA", "0.1"]}))
    assert [row[-1] for row in rows] == ["1", None, None, "0"]
    with pytest.raises(Exception, match="no such column"):
        sqlite(query, pl.DataFrame({"other": [0.7]}))


def test_a_threshold_is_one_line_and_a_calibration_has_named_steps():
    lines = policy_of(threshold=0.5).to_sql().splitlines()
    assert lines[0] == "-- Policy: classify a case as class 1 when s >= 0.5."
    assert len([line for line in lines if "WHEN" in line]) == 1
    policy = trial("three_actions", 0).policy
    for name in ("log_odds", "p_bad", "cost_stop", "cost_check"):
        assert f" AS {name}" in policy.to_sql()
        assert f"    {name} = " in as_python(policy._stored, None)


@pytest.mark.parametrize("dialect", RUN)
@pytest.mark.parametrize("table", ["step_1", 'a "b"; --', "select"])
def test_a_table_may_have_any_name_and_a_column_may_be_named_action(dialect, table, request):
    policy = policy_of(["action"], rule="bayes", fn="action")
    cases = pl.DataFrame({"s": [0.3, 0.3], "action": [1, 9]})
    columns, rows = request.getfixturevalue(dialect)(policy.to_sql(dialect, table), cases, table)
    assert (columns, [row[-1] for row in rows]) == (["s", "action", "new_action"], ["0", "1"])


def test_labels_match_as_they_do_in_decide(in_sql):
    costs = {a: {b: float(a != b) for b in ("a", "A", "1")} for a in ("a", "A", "1")}
    table = {"y": ["a", "A", "1"], "said": ["a", "A", "1"]}
    policy = cc.evaluate(table, actual="y", predicted="said", costs=costs).policy()
    for said, wanted in (
        (["a", " A ", "1.0", "TRUE", "b"], ["a", "A", "1", "1", None]),
        ([1.0, 2.0, math.nan], ["1", None, None]),
        ([True, False], ["1", None]),
    ):
        assert in_sql(policy, {"said": said}) == wanted
        assert [attempt(exported(policy), {"said": one}, ValueError) for one in said] == wanted
        decided = policy.decide({"said": said}, if_missing="a")["action"].to_list()
        assert decided == [action or "a" for action in wanted]


@cache
def many_classes():
    rng, names = np.random.default_rng(0), [f"c{k}" for k in range(28)]
    vectors = rng.dirichlet(np.full(len(names), 0.2), 600)
    table = pl.DataFrame(vectors, schema=[f"p_{name}" for name in names])
    actual = np.take(names, np.argmax(np.log(vectors) + rng.gumbel(size=vectors.shape), 1))
    policy = cc.evaluate(table.with_columns(y=actual), actual="y", proba="p_{}").policy()
    wanted = policy.decide(table[:20])["action"].to_list()
    return policy, table[:20], wanted


def test_many_classes_stay_within_each_databases_limits(in_sql):
    policy, table, wanted = many_classes()
    assert in_sql(policy, table) == wanted


def test_many_classes_stay_within_pythons_limits():
    policy, table, wanted = many_classes()
    assert list(map(exported(policy), table.to_dicts())) == wanted


@pytest.mark.parametrize("dialect", sorted(DIALECTS.keys() - {*RUN, "spark"}))
def test_the_dialects_that_are_not_run_at_least_parse(dialect):
    for kind in KINDS:
        # BigQuery cannot quote some of the other names.
        seed = next(seed for seed in seeds_of(kind) if seed in (0, 3))
        (statement,) = sqlglot.parse(trial(kind, seed).policy.to_sql(dialect), dialect)
        assert statement.selects[-1].alias.lower() == "action"


@pytest.mark.parametrize("kind", ["labels_by_class", "text_costs", "vector", "segments"])
def test_the_python_file_needs_only_the_standard_library(kind, tmp_path):
    policy, cases, _ = a_trial(kind)
    (tmp_path / "policy.py").write_text(as_python(policy._stored, None), encoding="utf-8")
    rows = cases[20:].to_dicts()
    code = f"import runpy; print(ascii(list(map(runpy.run_path('policy.py')['decide'], {rows!a}))))"
    code = f"from decimal import Decimal; {code}"
    command = [sys.executable, "-I", "-S", "-"]
    done = subprocess.run(command, input=code, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == ascii(policy.decide(cases[20:])["action"].to_list()), done.stderr


@pytest.mark.parametrize("name", ["bayes", "labels", "threshold", "triage"])
def test_format_1_policies_are_exported(name, in_sql):
    policy, cases = cc.Policy.load(FORMAT_1 / f"{name}.json"), pl.read_csv(FORMAT_1 / "cases.csv")
    wanted = policy.decide(cases, prefix="now_")["now_action"].to_list()
    assert in_sql(policy, cases) == list(map(exported(policy), cases.to_dicts())) == wanted


@pytest.mark.parametrize("cost", ["net amount", "2 * `net amount`", "Class", "in"])
@pytest.mark.parametrize("profit", [False, True])
def test_a_cost_may_be_a_column_whose_name_is_no_formula(cost, profit, in_sql):
    given = {"tp": cost, "fn": None, "fp": -1, "profit": True} if profit else {"fn": cost}
    policy = policy_of(["net amount", "Class", "in"], rule="bayes", **given)
    cases = {"s": [0.3, 0.3], "net amount": [1, 9], "Class": [1, 9], "in": [1, 9]}
    assert in_sql(policy, cases) == ["0", "1"]


@pytest.mark.parametrize("make", [cc.evaluate, cc.lift])
@pytest.mark.parametrize(
    ("typed", "column"),
    [("Score", "score"), ("m=SCORE", "score"), ("2 * SCORE", "score"), ("P[1]", "p[1]")],
)
def test_sql_reads_a_column_as_its_table_spelt_it(make, typed, column, in_sql):
    scores = {column: [0.9, 0.2, 0.6, 0.4]}
    policy = make({"y": [1, 0, 1, 0]} | scores, actual="y", score=typed, fn=3, fp=1).policy()
    assert in_sql(policy, scores) == ["1", "0", "1", "0"]
    assert exported(policy)({column: 0.9}) == "1"


def test_sql_reads_a_vector_and_a_category_as_their_table_spelt_them(in_sql):
    table = {"y": [1, 0, 1, 0] * 50, "v": [[0.1, 0.9], [0.5, 0.5], [0.5, 0.5], [0.9, 0.1]] * 50}
    table["land"] = ["a", "b", "a", "b"] * 50
    options = {"score": "V[1]", "adjust_for": "LAND", "fn": 1, "fp": 1}
    policy = cc.evaluate(pl.DataFrame(table), actual="y", **options).policy()
    assert in_sql(policy, table) == list(map(str, table["y"]))


def test_a_capacity_is_refused_with_the_remedy():
    policy = cc.Policy.load(FORMAT_1 / "queue.json")
    for attempted in (policy.to_sql, lambda: policy.decide_one({}), lambda: exported(policy)):
        with pytest.raises(cc.InputError, match=r"capacity for 'review'.*policy.freeze\(\)"):
            attempted()


def test_one_case_may_come_from_a_form_or_a_frame():
    policy = policy_of(threshold=0.5)
    for case in ({"s": "0.5"}, {" S": np.float32(0.5)}, pd.Series({"s": 0.5}), {"s": True}):
        assert policy.decide_one(case).action == "1"
    for case in ({}, {"s": None}, {"s": ""}, {"s": "NA"}, {"s": pd.NA}, {"s": math.nan}):
        with pytest.raises(cc.InputError, match="no finite number for 's'"):
            policy.decide_one(case)
        assert exported(policy, 0)(case) == "0"
    with pytest.raises(ValueError, match="'high'. Give a number"):
        exported(policy, 0)({"s": "high"})
    with pytest.raises(cc.InputError, match="maps columns to values"):
        policy.decide_one(0.5)
    assert pickle.loads(pickle.dumps(policy)).decide_one({"s": 0.1}).action == "0"


def test_decide_keeps_the_rows_that_lack_an_input_even_if_all_do():
    policy = policy_of(rule="bayes")
    with pytest.warns(UserWarning, match="1 of 3 cases lacked"):
        made = policy.decide(pd.DataFrame({"s": [0.0, None, 0.5]}, index=[7, 8, 9]), if_missing=1)
    assert made["action"].to_dict() == {7: "0", 8: "1", 9: "1"}
    assert made["expected_cost"].isna().tolist() == [False, True, False]
    assert policy.decide({"s": [math.nan]}, if_missing=0).row(0)[1:] == ("0", None)
    with pytest.raises(cc.InputError, match="In row 3, column 's' is 7"):
        policy.decide({"s": [None, 0.1, 7.0]}, if_missing=0)


def test_rows_that_lack_an_input_neither_use_nor_overfill_a_capacity():
    policy, cases = policy_of(threshold=0.5, capacity={"1": 1}), {"s": [None, 0.6, 0.9]}
    assert policy.decide(cases, if_missing=0)["action"].to_list() == ["0", "0", "1"]
    with pytest.raises(cc.InputError, match="could overfill"):
        policy.decide(cases, if_missing=1)
