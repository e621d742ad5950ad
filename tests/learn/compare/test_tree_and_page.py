"""The decision tree, the page, and costs that are given in other ways."""

import html
import json
import pickle
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import countcost as cc
from countcost import learn
from countcost.cli.main import run
from countcost.core.costs import is_profit
from countcost.learn.compare.candidates import candidates, learners
from countcost.learn.estimators.row_costs import row_costs

LOANS = Path(__file__).parents[3] / "examples/loans.csv"
QUICK = {"target": "outcome", "positive": "bad", "folds": 2, "methods": "plain,expected_cost"}
TREE = QUICK | {"models": "tree", "seed": 3, "ignore": "purpose"}
COMMAND = ["train", str(LOANS), "--target", "outcome", "--positive", "bad", "--models", "tree"]


@pytest.fixture(scope="module")
def tree():
    return learn.train(LOANS, **TREE, fn=5, fp=1)


def reproduced(page):
    names = {"data": LOANS}
    exec(html.unescape(re.search(r"<pre><code>(.*)</code>", page, re.DOTALL)[1]), names)
    return names["result"]


def test_a_tree_is_trained_only_on_request(tree):
    assert list(learners(None, 1_000, False)) == ["logistic", "naive_bayes", "forest", "boosting"]
    assert isinstance(learners("tree", 1_000, False)["tree"][-1], DecisionTreeClassifier)
    # Its leaves have probabilities, so the costs change its decisions for the better.
    assert [one.name for one in tree.candidates] == ["tree+expected_cost", "tree+plain"]
    assert tree.candidates[0].total_cost < tree.baseline.total_cost


def test_the_page_has_the_answer_and_a_program_that_gives_it_again(tree, tmp_path):
    tree.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert tree.summary in html.unescape(page) and "tree+plain" in page
    assert page.count("<svg") == 2 and "<script" not in page and str(LOANS.parent) not in page
    assert reproduced(page).to_dict() == tree.to_dict()
    tree.save(tmp_path / "result.json")
    assert json.loads((tmp_path / "result.json").read_text()) == tree.to_dict()


def test_a_models_name_stays_text(tmp_path):
    result = learn.train(LOANS, **QUICK, models={"<b>x": LogisticRegression(max_iter=500)})
    result.save(tmp_path / "page.html")
    parts = (result, result.candidates, result.verdict, result.expected)
    for shown in ((tmp_path / "page.html").read_text(), *(part._repr_html_() for part in parts)):
        assert "<b>" not in shown and "<table>" in shown


def test_saving_never_overwrites_the_table(tmp_path):
    path = tmp_path / "cases.json"
    path.write_text(before := "\n".join(json.dumps({"x": n % 7, "y": n % 2}) for n in range(60)))
    result = learn.train(path, target="y", models="tree", methods="plain")
    with pytest.raises(cc.InputError):
        result.save(path)
    assert path.read_text() == before


def test_the_command_writes_the_page(tmp_path, capsys):
    assert run([*COMMAND, "--methods", "plain", "--report", str(tmp_path / "page.html")]) == 0
    assert "Saved the page" in capsys.readouterr().err
    assert "countcost train" in (tmp_path / "page.html").read_text()


def test_a_page_that_cannot_be_written_is_refused_before_training(tmp_path, capsys):
    assert run([*COMMAND, "--report", str(tmp_path / "page.txt")]) == 2
    assert "Cross-validating" not in capsys.readouterr().err


def same_winner(result, plain):
    """The winner, from its pickle, once it is seen to decide as under the plain costs."""
    assert result.candidates == plain.candidates
    opened = pickle.loads(pickle.dumps(result.estimator))
    assert opened.predict(LOANS).tolist() == plain.estimator.predict(LOANS).tolist()
    return opened[-1]


def test_gains_reach_the_winner_its_pickle_and_the_page(tree, tmp_path):
    result = learn.train(LOANS, **TREE, fn=-5, fp=-1, profit=True)
    assert is_profit(same_winner(result, tree).costs)
    result.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "Profit per 1,000 cases" in page
    again = reproduced(page)
    assert is_profit(again.costs) and again.to_dict() == result.to_dict()


def test_a_threshold_probability_reaches_the_winner():
    result = learn.train(LOANS, **TREE, threshold_probability="20%")
    same_winner(result, learn.train(LOANS, **TREE, fn=4, fp=1))


def test_costs_with_the_predictions_in_rows_reach_the_winner(tree):
    given = {"costs": "0,1;5,0", "rows": "predicted", "classes": ["bad", "good"]}
    same_winner(learn.train(LOANS, **TREE, **given), tree)


def test_costs_in_the_tables_own_workbook_reach_the_winner(tree, tmp_path):
    path = tmp_path / "loans.xlsx"
    with xlsxwriter.Workbook(path) as book:
        pl.read_csv(LOANS).write_excel(book, "cases")
        costs = {"actual": ["bad", "good"], "bad": [0, 1], "good": [5, 0]}
        pl.DataFrame(costs).write_excel(book, "costs")
    same_winner(learn.train(path, **TREE, sheet="cases", costs_sheet="costs"), tree)


@pytest.mark.parametrize(("rows", "trees"), [(2_500, 100), (2_501, 20)])
def test_only_the_built_in_forest_is_thinned_and_only_where_fits_are_averaged(rows, trees):
    actual, costs = np.arange(rows) % 2, cc.Costs.binary(fn=3, fp=1)
    models = learners({"forest": "forest", "own": RandomForestClassifier()}, rows, False)
    by_row = row_costs(costs, np.array([0, 1]), 1, actual, pl.DataFrame({"x": actual}))
    found, _ = candidates(models, None, by_row)
    sizes = {m: {k: c.estimator[-1].n_estimators for k, c in found[m].items()} for m in found}
    assert sizes["forest"] == sizes["own"] | {"resampled": trees, "metacost": trees}
    assert set(sizes["own"].values()) == {100}
