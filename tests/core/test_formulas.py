import math
import random

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
import pytest

from countcost.core.errors import InputError
from countcost.core.formulas import parse_formula
from countcost.core.ops import Ops

DATA = {"a": np.array([-2.0, 0.0, 0.5, 3.0]), "b": np.array([1.0, 0.0, 7.0, 3.0])}


def expression(value):
    return value if isinstance(value, nw.Expr) else nw.lit(value, nw.Float64)


class Expressions(Ops):
    def where(self, condition, then, otherwise):
        return nw.when(condition).then(expression(then)).otherwise(expression(otherwise))

    def minimum(self, left, right):
        return nw.min_horizontal(expression(left), expression(right))

    def maximum(self, left, right):
        return nw.max_horizontal(expression(left), expression(right))

    def abs(self, values):
        return values.abs()


def random_formula(rng, depth):
    if not depth:
        return rng.choice(["a", "b", "2", "0.5", "0"])
    shapes = [
        *("({} + {})", "({} - {})", "({} * {})", "({} / 3)", "(-{})", "({} ** 2)", "abs({})"),
        *("min({}, {})", "max({}, {}, {})", "({} if {} else {})", "({} < {} <= {})", "(not {})"),
        *("({} == {} or {} > 1)", "({} if {} and {} != 0 else 4)"),
    ]
    return rng.choice(shapes).format(*(random_formula(rng, rng.randrange(depth)) for _ in "abc"))


def test_formulas_agree_with_python_on_arrays_and_on_expressions():
    frame = nw.from_native(pl.DataFrame(DATA))
    for seed in range(200):
        text = random_formula(random.Random(seed), 4)
        expected = [eval(text, {"a": a, "b": b}) for a, b in pl.DataFrame(DATA).rows()]
        expected = pytest.approx(list(map(float, expected)))
        formula = parse_formula(text, list(DATA))
        assert np.broadcast_to(formula.evaluate(DATA), 4).tolist() == expected, text
        lazy = formula.evaluate({name: nw.col(name) for name in DATA}, Expressions())
        result = frame.with_columns(cost=expression(lazy))["cost"]
        assert (result.to_list(), result.dtype) == (expected, nw.Float64), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1.0/3", 1 / 3), ("1/0", math.inf), ("9**9**9**9", math.inf), ("LOG(exp(2))", 2), ("1<2", 1)],
)
def test_a_formula_without_columns_is_a_float(text, expected):
    formula = parse_formula(text, ["a"])
    assert (formula.columns, type(formula.evaluate({}))) == ((), float)
    assert formula.evaluate({}) == pytest.approx(expected, rel=1e-15)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Loss (EUR)", ("loss (eur)",)),
        ("a-b", ("a-b",)),
        ("a - b", ("A", "b")),
        ("2*`loss (eur)` + `class` + `a-b` + b", ("loss (eur)", "class", "a-b", "b")),
        ("min(min, 1)", ("min",)),
        ("5", ()),
    ],
)
def test_names_resolve_to_the_tables_own(text, columns):
    names = ["loss (eur)", "a-b", "A", "b", "class", "min", "5"]
    assert parse_formula(text, names).columns == columns


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,5", "decimal point"),
        ("max(amount, 1,000)", "comma between digits"),
        ("5%", "0.05"),
        ("5% * amount", "0.05"),
        ("$5", "currency"),
        ("amount^2", r"\*\*"),
        ("=amount", "equals sign"),
        ("2 * amout", "Did you mean 'amount'"),
        ("sum(amount)", "The functions are"),
        ("max(amount)", "same row"),
        ("amount+" * 400 + "1", "2,000 characters"),
        ("-" * 500 + "1", "nested"),
        ("not " * 400 + "1", "nested"),
        *[
            (text, "cannot be read")
            for text in (
                *("amount.mean()", "amount[0]", "'text'", "lambda: 1", "[1 for x in amount]"),
                *("amount # 2", "amount or 5", "1j", "(x := 1)", "amount is 1", "(" * 300, ""),
                "min(*amount, 1)",
            )
        ],
    ],
)
def test_anything_else_is_refused_with_a_remedy(text, message):
    with pytest.raises(InputError, match=message):
        parse_formula(text, ["amount"])
