"""Matrices as other tools write them. Each has 2 misses and 3 false alarms, which cost 13."""

from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter

import countcost as cc

WRITTEN = Path(__file__).parents[2] / "fixtures" / "matrices"
SILENT = [
    "pandas_unnamed.txt",
    "pandas_unnamed.xlsx",
    "r_unnamed.txt",
    "r_write_csv.csv",
    "r_write_table.txt",
]
SAYING = sorted({p.name for p in WRITTEN.iterdir()} - {*SILENT, "README.md", "sklearn_report.txt"})
K = {"fn": 5, "fp": 1}
CASES = {"y": ["bad", "bad", "bad", "good", "good"], "p": ["good", "good", "bad", "bad", "good"]}


def cost(counts, **options):
    (model,) = cc.matrix(counts, **options).models.values()
    return model.total_cost


def codes(counts, **options):
    return {notice.code for notice in cc.matrix(counts, **options).warnings}


@pytest.fixture
def save(tmp_path):
    def write(text, name="m.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", SAYING)
def test_a_file_that_says_which_way_round_it_is_is_believed(name):
    assert cost(WRITTEN / name, **K, positive="faulty") == 13
    other = "actual" if "matrix_turned" in codes(WRITTEN / name) else "predicted"
    with pytest.raises(cc.InputError, match="--rows says"):
        cc.matrix(WRITTEN / name, rows=other)


@pytest.mark.parametrize("name", SILENT)
def test_a_file_that_does_not_say_needs_rows(name):
    with pytest.raises(cc.InputError, match="--rows"):
        cc.matrix(WRITTEN / name)
    assert cost(WRITTEN / name, **K, positive="faulty", rows="actual") == 13
    assert cost(WRITTEN / name, **K, positive="faulty", rows="predicted") == 17


@pytest.mark.parametrize(
    "name", [n for n in SAYING + SILENT if "margins" not in n and "weka" not in n]
)
def test_costs_take_the_same_layouts(name):
    cases = {"y": ["faulty", "ok", "ok"], "p": ["ok", "ok", "faulty"]}
    rows = "actual" if name in SILENT else None
    result = cc.evaluate(cases, actual="y", predicted="p", costs=WRITTEN / name, rows=rows)
    assert result.models["p"].total_cost == 2 + 14 + 3


@pytest.mark.parametrize(
    ("name", "options", "total"),
    [
        ("sklearn_matrix.txt", {"positive": 1}, 9),
        ("sklearn_matrix.txt", {}, 21),
        ("titled_matrix.txt", {"positive": 1}, 13),
        ("caret_print.txt", {"positive": "faulty"}, 13),
        ("weka_matrix.txt", {"positive": "faulty"}, 13),
        ("prefixed_matrix.csv", {"positive": "faulty"}, 13),
        ("blank_corner.csv", {"positive": 1, "rows": "actual"}, 13),
        ("long_counts.csv", {"positive": "faulty"}, 13),
    ],
)
def test_the_reference_exports(shared, name, options, total):
    assert cost(shared / "exports" / name, **K, **options) == total


@pytest.mark.parametrize(
    ("text", "positive"),
    [
        ("| y_true | ok | bad |\n|:--|--:|--:|\n| ok | 14 | 3 |\n| bad | 2 | 9 |\n", "bad"),
        ("          Reference\nPrediction  0  1\n         0 14  2\n         1  3  9\n", 1),
        ("Reference\nPrediction 0 1\n0 14 2\n1 3 9\n", 1),
        ("y_pred   0  1\ny_true       \n0       14  3\n1        2  9\n", 1),
        ("Actual      0  1\nPredicted       \n0          14  2\n1           3  9\n", 1),
        ("       actual\np       FALSE TRUE\n  FALSE    14    2\n  TRUE      3    9\n", True),
        ("pred,False,True\nFalse,14,2\nTrue,3,9\n", True),
        ("obs,fake,real\nfake,14,3\nreal,2,9\n", "real"),
        (
            "        pred\nobs      is ok is bad\n  is ok     14      3\n  is bad     2      9\n",
            "is bad",
        ),
        (
            "  Predicted 0  Predicted 1\nActual 0  14  3\nActual 1  2  9\n",
            1,
        ),
        (",true:n,true:y\npred:n,14,2\npred:y,3,9\n", "y"),
        ("actual,Predicted n,Predicted y\nn,14,3\ny,2,9\n", "y"),
        (",,Actual,\n,,n,y\nPredicted,n,14,2\n,y,3,9\n", "y"),
        ("##     obs\n## pred  n y\n##    n 14 2\n##    y  3 9\n", "y"),
        ("Predictions in rows\n[[14  2]\n [ 3  9]]\n", 1),
        ("rows: predicted\n14,2\n3,9\n", 1),
        ("y_pred n y\ny_true\nn 14 3\ny 2 9\nAccuracy: 0.82\n", "y"),
        ("```\ny_true,,n,y\nn,,14,3\ny,,2,9\n```\n", "y"),
        ("Model 2\n14 3\n2 9\n", 1),
        ("     [,1] [,2]\n[1,]   14    3\n[2,]    2    9\n", 1),
    ],
)
def test_other_spellings_of_the_same_matrix(save, text, positive):
    assert cost(save(text), **K, positive=positive) == 13


@pytest.mark.parametrize(
    "text",
    [
        ",0,1\n0,14,2\n1,3,9\n",
        "    0  1\n0  14  2\n1   3  9\n",
        "0,1\n14,2\n3,9\n",
        '"0" "1"\n"0" 14 2\n"1" 3 9\n',
        '"0","1"\n"0",14,2\n"1",3,9\n',
        ",False,True\nFalse,14,2\nTrue,3,9\n",
        "row_0,0,1\n0,14,2\n1,3,9\n",
        "col_0   0  1\nrow_0       \n0      14  2\n1       3  9\n",
        "Var1,Var2,Freq\n0,0,14\n1,0,3\n0,1,2\n1,1,9\n",
    ],
)
def test_numbered_classes_are_not_taken_for_counts(save, text):
    with pytest.raises(cc.InputError, match="--rows"):
        cc.matrix(save(text))
    assert cost(save(text), **K, positive=1, rows="predicted") == 13
    assert cost(save("actual,0,1\n0,0,1\n1,0,0", "n.csv"), costs=save(text), rows="predicted") == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[1 2]\n [3 4]]\n[[1 2]\n [3 4]]\n", "2 matrices"),
        (
            " obs\npred a b\n a 1 2\n b 3 4\n c 5 6\n obs\npred c\n a 1\n b 3\n c 5\n",
            "wrapped",
        ),
        ("pred a b\n a 1 2\n b 3 4\n c 5 NA\n", "line 4"),
        ("pred a b\n c 5 NA\n a 1 2\n b 3 4\n", "line 2"),
        ("actual,predicted,score\na,a,1\na,a,2\nb,a,1\n", "evaluate"),
        (",Actual a,Actual b\nActual a,1,2\nActual b,3,4\n", "disagree|--rows"),
    ],
)
def test_what_is_not_one_clear_matrix_is_refused(save, text, message):
    with pytest.raises(cc.InputError, match=message):
        cc.matrix(save(text))


def test_an_array_is_found_in_scikit_learns_report():
    assert cost(WRITTEN / "sklearn_report.txt", **K, positive=1) == 13


def test_caret_names_the_positive_class_and_other_tools_get_a_warning():
    assert cost(WRITTEN / "caret_report.txt", **K) == 13
    assert "first_class_positive" in codes(WRITTEN / "r_xtabs.txt", **K)


def test_wekas_training_matrix_is_never_used_in_silence(save):
    training, heading, rest = (WRITTEN / "weka_report.txt").read_text().partition("=== Strat")
    training = training.replace(" 14  3 |", " 17  0 |")
    both = save(training + heading + rest)
    assert (cost(both, **K, positive="faulty"), "matrix_chosen" in codes(both)) == (13, True)
    assert "training_matrix" in codes(save(training))


def test_wekas_own_total_cost(shared):
    weka = shared / "data" / "weka"
    assert cost(weka / "credit-g.naivebayes.evaluation.txt", costs=weka / "credit-g.cost") == 850


def test_a_frames_titles_and_labels_are_believed():
    frame = pd.DataFrame([[14, 2], [3, 9]], ["pred n", "pred y"], ["true n", "true y"])
    assert cost(frame, **K, positive="y") == 13
    assert cost([[14, 2], [3, 9]], **K, positive=1, rows="predicted") == 13


def test_typed_costs_line_up_with_typed_counts():
    assert cost("150,40;60,250", costs="-1,100;1,0") == 3910
    assert cost("250,60;40,150", costs="0,1;100,-1", positive=1) == 3910
    assert cost("150,60;40,250", costs="1,-1;-100,0", rows="predicted", profit=True) == 3910
    assert "class_order_assumed" in codes(WRITTEN / "r_table.txt", costs="0,1;5,0")
    assert cost(WRITTEN / "r_table.txt", costs="0,1;5,0") == 13
    assert cost(WRITTEN / "r_table.txt", costs="0,5;1,0", classes="faulty,ok") == 13


def test_typed_costs_for_a_table_need_an_order():
    def total(data=CASES, **options):
        return cc.evaluate(data, actual="y", predicted="p", **options).models["p"].total_cost

    assert total(costs="0,5;1,0", positive="bad") == 11
    assert total(costs="0,1;min(5, 7),0", classes="good,bad") == 11
    for positive in (None, 1):
        with pytest.raises(cc.InputError, match="--classes"):
            total({"y": [0, 1], "p": [1, 1]}, costs="0,5;1,0", positive=positive)


def test_rows_goes_to_whichever_matrix_does_not_say(save):
    blank = save(",ok,faulty\nok,0,1\nfaulty,5,0\n")
    assert cost(WRITTEN / "caret_report.txt", costs=blank, rows="actual") == 13
    said = save("actual,ok,faulty\nok,0,1\nfaulty,5,0\n")
    assert cost(WRITTEN / "r_unnamed.txt", costs=said, rows="predicted") == 17
    with pytest.raises(cc.InputError, match="--rows says"):
        cc.matrix(WRITTEN / "caret_report.txt", costs=said, rows="predicted")


@pytest.mark.parametrize("option", [{"rows": "actual"}, {"rows": "up"}, {"costs_sheet": "Costs"}])
def test_an_option_with_nothing_to_apply_to_is_refused(option):
    with pytest.raises(cc.InputError, match="--rows|--costs-sheet"):
        cc.evaluate(CASES, actual="y", predicted="p", **option)


def test_costs_on_another_sheet(tmp_path):
    def book(name, first):
        costs = [["actual", "bad", "good"], ["bad", 0, 5], ["good", 1, 0]]
        with xlsxwriter.Workbook(tmp_path / name) as made:
            for title, rows in (("Data", first), ("Costs", costs)):
                sheet = made.add_worksheet(title)
                for i, row in enumerate(rows):
                    sheet.write_row(i, 0, row)
        return tmp_path / name

    counts = book("counts.xlsx", [["actual", "good", "bad"], ["good", 14, 3], ["bad", 2, 9]])
    assert (
        cost(counts, costs_sheet="costs") == cost(counts, costs=counts, costs_sheet="Costs") == 13
    )
    with pytest.raises(cc.InputError, match="--costs-sheet"):
        cc.matrix("9,2;3,14", costs=counts)
    table = book("table.xlsx", [list(CASES), *zip(*CASES.values(), strict=True)])
    result = cc.evaluate(table, sheet="Data", costs_sheet="Costs", actual="y", predicted="p")
    assert result.models["p"].total_cost == 11


def test_carets_statistics_by_class_are_not_taken_for_the_matrix():
    (model,) = cc.matrix(WRITTEN.parent / "caret_three_classes.txt").models.values()
    assert model.confusion.counts.tolist() == [[48, 1, 1], [1, 49, 0], [0, 1, 49]]
