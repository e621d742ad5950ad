"""Which row of a matrix is which class, and which rows are no class at all."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import countcost as cc

ACTUAL, PREDICTED = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [13, 4, 1, 12], axis=1)
ARRAY = confusion_matrix(ACTUAL, PREDICTED)
MARGINS = "88,10,2,100;14,40,6,60;18,10,12,40;120,60,20,200"


def judged(counts, **options):
    """The cost at 5 to 1, and the warnings about how the counts were read."""
    result = cc.matrix(counts, **options if "costs" in options else {"fn": 5, "fp": 1} | options)
    about = ("first_class_positive", "class_order_assumed", "margins_dropped")
    (model,) = result.models.values()
    return model.total_cost, [notice.code for notice in result.warnings if notice.code in about]


@pytest.mark.parametrize("form", ["array", "printed", "pasted", "one line", "savetxt", "shown"])
def test_w21_an_array_in_scikit_learns_order(form, tmp_path):
    (tmp_path / "printed").write_text(f"{ARRAY}\n")
    (tmp_path / "shown").write_text(repr(ARRAY.astype(np.float32)))
    np.savetxt(tmp_path / "savetxt", ARRAY)
    forms = {"array": ARRAY, "pasted": str(ARRAY), "one line": "[[13 4] [1 12]]"}
    counts = forms.get(form, tmp_path / form)
    assert judged(counts) == (21, ["first_class_positive"])
    assert judged(counts, positive=1) == (9, [])
    assert judged(counts, classes=[1, 0]) == (21, [])


@pytest.mark.parametrize(("positive", "cost"), [("1", 9), (True, 9), ("yes", 9), (0, 21)])
def test_a_positive_class_alone_implies_the_sorted_pair(positive, cost):
    assert judged("13,4;1,12", positive=positive) == (cost, [])


def test_typed_counts_keep_the_manuals_order_without_a_warning():
    assert judged("12,1;4,13") == judged([[12, 1], [4, 13]]) == (9, [])
    with pytest.raises(cc.InputError, match="which row is 'bad'.*--classes"):
        cc.matrix("12,1;4,13", positive="bad")


def test_costs_that_order_an_arrays_rows_otherwise_get_a_warning():
    costs = {1: {1: 0, 0: 5}, 0: {1: 1, 0: 0}}
    assert judged(ARRAY, costs=costs, positive=1) == (21, ["class_order_assumed"])
    assert judged(ARRAY, costs=costs, classes=[0, 1], positive=1) == (9, [])


def test_w22_margins_that_add_up_are_margins():
    result = cc.matrix(MARGINS)
    assert (result.cases, len(result.classes)) == (200, 3)
    assert result.models["A"].metrics["kappa"] == pytest.approx(58 / 118)
    assert judged(MARGINS, costs=None) == (60, ["margins_dropped"])
    four = cc.matrix(MARGINS, classes="a,b,c,d")
    assert four.models["A"].metrics["kappa"] == pytest.approx(0.112, abs=5e-4)
    assert judged(MARGINS, costs=None, classes="a,b,c,d") == (460, [])


@pytest.mark.parametrize("text", ["12,1,13;4,13,17;16,14,30", "12,1;4,13;16,14", "12,1,13;4,13,17"])
def test_either_margin_is_left_out(text):
    assert judged(text) == judged(text, classes="yes,no") == (9, ["margins_dropped"])


def test_a_class_or_action_that_adds_up_by_chance_stays():
    assert judged("5,1,1;1,5,1;6,6,2", costs=None) == (16, [])
    costs = {"a": {"x": 0, "y": 1, "z": 2}, "b": {"x": 1, "y": 0, "z": 2}}
    assert judged("12,1,13;4,13,17", costs=costs) == (65, [])
    assert cc.matrix(["1,1,2;1,1,2;2,2,4", "2,1,1;1,2,1;2,2,4"]).cases == 16


def test_a_crosstab_with_margins_either_way_round(tmp_path):
    cases = pd.DataFrame({"actual": ACTUAL, "predicted": PREDICTED})
    for down, across in (("actual", "predicted"), ("predicted", "actual")):
        table = pd.crosstab(cases[down], cases[across], margins=True)
        table.to_csv(tmp_path / "m.csv")
        for counts in (table, tmp_path / "m.csv"):
            assert judged(counts, positive=1) == (9, ["margins_dropped"])


def test_a_crosstab_is_turned_if_its_columns_are_titled_actual():
    table = pd.crosstab(PREDICTED, pd.Series(ACTUAL, name="actual"))
    assert judged(table, positive=1) == (9, [])


def test_a_crosstab_may_lack_a_class_that_the_costs_list():
    costs = {k: {a: abs(k - a) * (1 + 4 * (k > a)) for a in range(3)} for k in range(3)}
    assert judged(pd.crosstab(ACTUAL, PREDICTED), costs=costs) == (9, [])
    with pytest.raises(cc.InputError, match="'7'"):
        cc.matrix(pd.crosstab(7 * ACTUAL, PREDICTED), costs=costs)


def test_a_crosstab_of_a_model_that_flags_nobody():
    assert judged(pd.crosstab(ACTUAL, 0 * PREDICTED), positive=1) == (65, [])


@pytest.mark.parametrize(
    "counts", [{}, np.ma.masked_equal(ARRAY, 4), [[10**400, 1], [1, 1]], [[1e200, 1], [1, 1]]]
)
def test_counts_that_are_absent_hidden_or_too_large_are_refused(counts):
    with pytest.raises(cc.InputError):
        cc.matrix(counts)


def test_w24_matrices_that_cannot_be_compared_are_not_ranked():
    result = cc.matrix(["150,40;60,250", "250,45;5,200"], tp=-1, fn=100, fp=1)
    assert "cannot be compared" in result.summary
    assert "most_accurate_not_cheapest" not in [notice.code for notice in result.warnings]
