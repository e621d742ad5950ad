"""Learning on some rows and charging on others, outside memory."""

import polars as pl
import pytest

import countcost as cc
from tests.engines.contract import CONSTANT, FEW, assert_same_evaluation, cases

SPLITS = {
    "a test set": CONSTANT | {"test": 'kind == "a" or amount > 20', "against": "said"},
    "through time": CONSTANT | {"time": "date", "period": "month"},
}


class SplittingContract:
    @pytest.mark.parametrize("name", SPLITS)
    def test_charges_other_rows_as_in_memory(self, on, name):
        # The days run from 1 January 2025 into March, and are out of order.
        days = pl.int_range(pl.len()) * 7 % 80 + 20_089
        table, options = cases(FEW).with_columns(date=days.cast(pl.Date)), SPLITS[name]
        ours, theirs = (cc.evaluate(t, **options, score="good") for t in (on(table), table))
        assert ours.split is not None and ours.cases < FEW
        assert_same_evaluation(ours, theirs)
