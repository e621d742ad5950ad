import numpy as np
import polars as pl
import pytest

from countcost.core.errors import InputError
from countcost.tables.matrix_files.cost_files import read_costs
from countcost.tables.table import open_table

ARFF = r"""% A comment
@RELATION 'a test'
@attribute 'net amount' numeric
@attribute grade {2, 1}
@attribute note string
@attribute class {good, 'very, bad', '?'}
@data
1.5,1,x,good
% Another
?, 2, 'it\'s 5%', "very, bad" % and a third
{0 3, 2 y, 3 '?'}
"""
PLAIN = """=== Predictions on test data ===

 inst#     actual  predicted error distribution (age)
     1 1:Iris-set 1:Iris-set       *0.9,0.1,0,0 (31)
     2 2:Iris-ver 3:Iris-ver   +   0,1.0E-4,*0.9999,0 (a b)
     3        1:? 3:Iris-ver       0,0.2,*0.8,0 (7)

=== Summary ===
Kappa statistic 0.5
"""


def opened(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    return open_table(tmp_path / "a.txt")


def test_wekas_own_files_give_its_cost_and_kappa(shared):
    table = open_table(shared / "data/weka/credit-g.naivebayes.predictions.txt")
    classes = table.declared_classes("actual")
    costs = read_costs(shared / "data/weka/credit-g.cost", classes=classes)
    got = table.read(["actual", "predicted"], ["p_good", "p_bad"])
    counts = np.zeros((2, 2))
    np.add.at(
        counts, tuple(c.recode([*map(classes.index, c.names)]) for c in got.labels.values()), 1
    )
    chance = counts.sum(0) @ counts.sum(1) / 1000
    assert (counts * costs.entries).sum() == 850
    assert round((counts.trace() - chance) / (1000 - chance), 4) == 0.3813


def test_arff_equals_its_csv_twin(shared):
    arff, twin = (open_table(shared / f"data/train/credit-g.{end}") for end in ("arff", "csv"))
    assert arff.features().equals(twin.features())


def test_arff_quotes_comments_gaps_and_sparse_rows(tmp_path):
    table = opened(tmp_path, ARFF)
    assert table.features().rows() == [
        (1.5, "1", "x", "good"),
        (None, "2", "it's 5%", "very, bad"),
        (3.0, "2", "y", "?"),
    ]
    assert table.features()["grade"].dtype == pl.String
    assert table.declared_classes("class") == ("good", "very, bad", "?")
    with pytest.raises(InputError, match="line 10, column 'net amount' has no value"):
        table.read([], ["net amount"])


@pytest.mark.parametrize(
    "row", ["1,1,x", "1,3,x,good", "1,1,'x,good", "1,1,x,good,{2}", "{9 1}", "{0 1, 0 2}", "{0}"]
)
def test_a_bad_arff_row_is_refused_by_line(tmp_path, row):
    with pytest.raises(InputError, match="line 12"):
        opened(tmp_path, ARFF + row)


def test_cut_labels_stay_apart_and_unseen_classes_keep_their_place(tmp_path):
    table = opened(tmp_path, PLAIN)
    classes = ("Iris-set", "2:Iris-ver", "3:Iris-ver", "class_4")
    assert table.declared_classes("actual") == classes
    assert table.columns == ("actual", "predicted", *(f"p_{name}" for name in classes))
    assert table.features().row(1) == ("2:Iris-ver", "3:Iris-ver", 0, 0.0001, 0.9999, 0)
    notices = table.read(["actual"], [], drop_missing=True).notices
    assert [notice.code for notice in notices] == ["labels_truncated", "rows_dropped"]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (" inst# actual predicted error prediction\n 1 1:no 2:type 1 + 0.7\n", ("no", "type 1")),
        (
            "inst#,actual,predicted,error,distribution,\n1,1:no,'2:a, b',+,0.3,*0.7\n",
            ("no", "a, b", "0.3", "0.7"),
        ),
    ],
)
def test_other_layouts_of_predictions(tmp_path, text, row):
    assert opened(tmp_path, text).frame().rows() == [row]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + PLAIN, "line 12 starts a second table"),
        (PLAIN.replace("0.2,", ""), "line 6 does not have one probability"),
        (PLAIN.replace("1:?", "1:other"), "line 6 has the label '1:other'"),
        (" inst# actual predicted error\n 1 2.5 2.1 -0.4\n", "line 2 is not one of Weka's"),
    ],
)
def test_bad_predictions_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        opened(tmp_path, text)
