import polars as pl
import pytest

from countcost.core.errors import InputError
from countcost.tables.cells.numerals import parse_numerals


def parse(cells, marks="."):
    return parse_numerals(pl.Series(cells), "x", lambda row: f"row {row + 1}", marks).to_list()


@pytest.mark.parametrize(
    ("cells", "marks", "expected"),
    [
        (["1,234", "0,5"], ".", [1.234, 0.5]),
        (["1,234", "0.5"], ".", [1234, 0.5]),
        (["1,234"], "point", [1234]),
        (["1,234"], "comma", [1.234]),
        (["1.234"], "comma", [1234]),
        (["1.234"], ".", [1.234]),
        (["1.234", "0.5"], "comma", [1.234, 0.5]),
        (["1.234", "1.200,5"], ".", [1234, 1200.5]),
        (["1 234,5", "1\u202f000"], ".", [1234.5, 1000]),
        (["1'234.5", "12,34,567"], ".", [1234.5, 1234567]),
        (["$1,200.50", "-$3", "$-4", "($5.00)", "6"], ".", [1200.5, -3, -4, -5, 6]),
        (["7 EUR", "−2 EUR"], ".", [7, -2]),
        (["7%", "0.7 %", "1e1%"], ".", [0.07, 0.007, 0.1]),
        (["1,5E-3", " ,5 "], ".", [0.0015, 0.5]),
        (["TRUE", "false", "NA"], ".", [1, 0, None]),
    ],
)
def test_numbers_are_read_as_they_were_meant(cells, marks, expected):
    assert parse(cells, marks) == expected


@pytest.mark.parametrize(
    ("cells", "marks", "message"),
    [
        (["5", "1,234"], ".", "thousands or decimals"),
        (["5", "1.234"], "", "thousands or decimals"),
        (["0,5", "1.234"], ".", "thousands or decimals"),
        (["0.5", "0,5", "0.25"], ".", "one decimal mark"),
        (["5%", "0.5"], ".", "one unit"),
        (["$5", "€5"], ".", "one unit"),
        *[
            (["1", odd], "point", "not a number")
            for odd in ["1,2,3", "1 2", "1_000", "5k", "#DIV/0!", "1-", "1/2", "%", "$", "true"]
        ],
    ],
)
def test_doubtful_numbers_are_refused_by_row(cells, marks, message):
    with pytest.raises(InputError, match=f"row 2, column 'x' holds .*{message}"):
        parse(cells, marks)
