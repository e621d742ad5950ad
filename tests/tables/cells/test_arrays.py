import datetime
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from countcost.core.errors import InputError
from countcost.core.labels import find_classes
from countcost.tables.cells.arrays import read_arrays
from countcost.tables.cells.codes import code_integers


def written(values):
    labels = read_arrays({"x": values}, {}).labels["x"]
    assert set(labels.codes.tolist()) == set(range(len(labels.names)))
    assert len(set(labels.names)) == len(labels.names)
    return [labels.names[code] for code in labels.codes]


@given(
    arrays.arrays(
        arrays.integer_dtypes() | arrays.unsigned_integer_dtypes() | arrays.boolean_dtypes(),
        arrays.array_shapes(max_dims=1, max_side=20),
    )
)
def test_codes_agree_with_sorting(values):
    codes, distinct = code_integers(values)
    expected, inverse = np.unique(values, return_inverse=True)
    assert distinct == expected.tolist()
    assert codes.tolist() == inverse.tolist()


@pytest.mark.parametrize("kind", ["i1", "i2", "i8", "f4", "f8"])
@pytest.mark.parametrize("late", [[3], [-128, 127], [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 40]])
def test_a_value_that_first_shows_late_is_a_class(kind, late):
    values = np.array([0, 9] * 40_000 + late).astype(kind)
    codes, distinct = code_integers(values)
    assert distinct == sorted({0, 9, *late})
    assert (np.array(distinct)[codes] == values).all()


@pytest.mark.parametrize(
    "make",
    [
        list,
        tuple,
        iter,
        np.array,
        np.ma.array,
        pd.Series,
        pd.Index,
        pd.Categorical,
        pd.DataFrame,
        pl.Series,
        pl.DataFrame,
        pa.array,
        lambda values: np.array(values, dtype=object),
        lambda values: np.array(values)[:, None],
        lambda values: pd.Series(values).convert_dtypes(),
        lambda values: pd.Series(values).astype("category"),
        lambda values: pa.chunked_array([values[:1], values[1:]]),
        lambda values: pa.array(values).dictionary_encode(),
    ],
)
def test_every_container_gives_the_same_columns(make):
    assert written(make(["NA", "é ", "NA"])) == ["NA", "é ", "NA"]
    assert written(make([7, -1, 7])) == ["7", "-1", "7"]
    assert written(make([1.0, 0.5, 0.0])) == ["1", "0.5", "0"]
    assert written(make([True, False, True])) == ["True", "False", "True"]
    assert read_arrays({}, {"x": make([0.25, -3.0])}).numbers["x"].tolist() == [0.25, -3]


def test_one_as_integer_float_text_and_truth_is_one_class():
    assert len(find_classes(written([1, 0, 1.0, "1", "0.0", True, False]))) == 2


def test_categories_that_never_occur_are_not_labels():
    assert written(pd.Categorical(["b", "a"], categories=["z", "b", "a"])) == ["b", "a"]
    assert written(pl.Series(["b", "a"], dtype=pl.Enum(["z", "b", "a"]))) == ["b", "a"]


def test_dates_and_huge_ids_are_labels():
    day = datetime.date(2024, 3, 1)
    for dates in ([day], pl.Series([day]), pd.Series(pd.to_datetime([day]))):
        assert written(dates) == ["2024-03-01"]
    ids = [2**63 + 1, 2**63 + 2, -1]
    assert written(ids) == list(map(str, ids))


@pytest.mark.parametrize(
    "values",
    [
        [1, None],
        ["1", float("nan")],
        ["1", " "],
        [Decimal(1), Decimal("NaN")],
        np.array([1, np.nan]),
        np.ma.array([1, 2], mask=[False, True]),
        pd.Series([1, None], dtype="Int64"),
        pd.Series(["1", None]),
        pd.Series([1, pd.NA], dtype=object),
        pd.Categorical([1, None]),
        pl.Series([True, None]),
        pl.Series([1, None]),
        pa.array(["1", None]),
    ],
)
def test_a_missing_value_is_refused_by_row(values):
    for labels, numbers in (({"x": values}, {}), ({}, {"x": values})):
        with pytest.raises(InputError, match="row 2, column 'x' has no value"):
            read_arrays(labels, numbers)


@pytest.mark.parametrize(
    ("actual", "score", "message"),
    [
        ([1, 0, 1], [0.1, 0.2], "'actual' has 3 and 'score' has 2, so row 3"),
        ([], [], "no cases"),
        ([1, 0], np.ones((2, 2)), "shape"),
        ([1, 0], [[1], [2, 3]], "row 1|lists"),
        ([1, 0], [0.5, np.inf], "row 2, column 'score' is infinite"),
        ([1, 0], [0.5, "high"], "row 2, column 'score' holds 'high'"),
        ([1, 0], [1j, 2], "not a number"),
        ("10", [1, 2], "one value per case"),
        ({1, 0}, [1, 2], "one value per case"),
        (pd.Series([1, 0]), pd.Series([0.1, 0.9], index=[1, 0]), "different pandas indexes"),
    ],
)
def test_columns_that_cannot_be_matched_are_refused(actual, score, message):
    with pytest.raises(InputError, match=message):
        read_arrays({"actual": actual}, {"score": score})


def test_arrays_of_the_right_type_are_not_copied():
    flags, scores = np.array([True, False]), np.array([1e308, 1e308])
    columns = read_arrays({"a": flags}, {"s": scores})
    assert np.shares_memory(columns.labels["a"].codes, flags)
    assert np.shares_memory(columns.numbers["s"], scores)


def test_numeric_arrays_need_no_polars(monkeypatch):
    for module in ("polars", "countcost.tables.cells.series"):
        monkeypatch.setitem(sys.modules, module, None)
    assert read_arrays({"a": np.array([0, 1]), "b": ["x", "y"]}, {"s": [0.5, 1]}).rows == 2


@pytest.mark.parametrize("repeats", [1, 4])
def test_many_distinct_labels_keep_their_rows(repeats):
    ids = [f"id{i * 7919 % 12_007}" for i in range(12_000) for _ in range(repeats)]
    assert written(pl.Series(ids)) == ids
