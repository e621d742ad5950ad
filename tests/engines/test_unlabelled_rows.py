"""Rows without an actual class are kept, and marked, on every engine."""

import numpy as np
import polars as pl
import pytest

from countcost import InputError
from countcost.engines.choosing import open_cases
from countcost.problem.engine import Query
from countcost.problem.options import Options
from countcost.problem.schema import read_schema

CLASSES = {
    "text": ["yes", None, "no", " ", "", "no", "yes", "yes"],
    "whole": [1, None, 0, None, None, 0, 1, 1],
    "real": [1.0, np.nan, 0.0, None, np.nan, 0.0, 1.0, 1.0],
    "truth": [True, None, False, None, None, False, True, True],
}
TABLE = pl.DataFrame(CLASSES | {"score": [2.0**k for k in range(8)]})


@pytest.fixture(params=["memory", "csv", "parquet", "duckdb", "dask"])
def on(request, tmp_path):
    def put(table):
        if request.param == "duckdb":
            return pytest.importorskip("duckdb").from_arrow(table.to_arrow())
        if request.param == "dask":
            frames = pytest.importorskip("dask.dataframe")
            return frames.from_pandas(table.to_pandas(), npartitions=4)
        if request.param == "memory":
            return table
        request.getfixturevalue("streaming")(2)
        path = tmp_path / f"cases.{request.param}"
        getattr(table.fill_nan(None), f"write_{request.param}")(path)
        return path

    return put


def read(data, actual):
    options = Options(actual=actual, models=(("score", "score"),), keep_unlabelled=True)
    schema, loaded = read_schema(open_cases(data)[0], options)
    return schema, loaded.engine(schema)


@pytest.mark.parametrize("actual", CLASSES)
def test_unlabelled_rows_are_kept_and_marked(on, actual):
    schema, engine = read(on(TABLE.select(actual, "score")), actual)
    found = engine.totals(
        lambda rows: Query([rows.ops.where(rows.labelled, rows.actual, 2)], [rows.numbers["score"]])
    )
    assert len(schema.classes) == 2 and not schema.notices and engine.size == 8
    assert found.sums[0].tolist() == [1 + 64 + 128, 4 + 32, 2 + 8 + 16]


def test_a_missing_score_is_still_refused(on):
    table = TABLE.select("whole", score=pl.when(pl.col("score") != 4).then("score"))
    with pytest.raises(InputError, match="'score' has no value"):
        read(on(table), "whole")
