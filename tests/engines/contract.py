"""What every engine must do: give the results and the refusals of the same rows in memory.

Each engine's test file subclasses `Contract` and has a fixture `on`, which puts a Polars frame on
that engine.
"""

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.problem.histograms import EXACT_ROWS

FEW, MANY = 600, EXACT_ROWS + 5_000
BINNED = ("auc", "average_precision", "ks", "h_measure")
ODD = ["it's", 'say "x"); drop table t; --', "back\\slash ${x} `y` %s"]


def cases(rows):
    rng = np.random.default_rng(rows)
    bad = rng.random(rows) < 0.2
    good = 1 / (1 + np.exp(2 - 1.5 * rng.normal(1.5 * bad)))
    kind = rng.integers(3, size=rows)
    chances = np.exp(rng.normal(1.5 * np.eye(3)[kind]))
    chances /= chances.sum(axis=1, keepdims=True)
    return pl.DataFrame(
        {
            "actual": bad.astype(int),
            "good": good,
            "tied": rng.normal(bad).round(1),
            "crowded": np.append([0.0, 1.0], 0.5 + 1e-11 * good[2:]),
            "said": good > 0.3,
            "amount": rng.lognormal(2, 1, rows).round(2),
            "weight": rng.choice([0, 0.3, 1, 7.1], rows),
            "count": rng.integers(4, size=rows),
            "region": rng.choice(ODD, rows),
            "shop": [("007", "7", None, " ")[row % 4] for row in range(rows)],
            "kind": np.array(["a", "b", "c"])[kind],
            **{f"p_{label}": chances[:, k] for k, label in enumerate("abc")},
        }
    )


REVIEW = {
    "1": {"approve": "amount", "review": 3, "decline": 0},
    "0": {"approve": 0, "review": 3, "decline": "4 + amount / 3"},
}
KINDS = {
    "a": {"a": 0, "b": 1, "c": 4},
    "b": {"a": 7, "b": 0, "c": 2},
    "c": {"a": 3, "b": 9, "c": -1},
}
CONSTANT = {"actual": "actual", "fn": 16 / 3, "fp": 1.1}
BY_ROW = {"actual": "actual", "fn": "amount", "fp": 10 / 3}
EVALUATIONS = {
    "ties and labels": CONSTANT | {"score": "tied", "predicted": "said", "by": "region"},
    "crowded scores": CONSTANT | {"score": "crowded", "by": "shop"},
    "weights and costs by row": BY_ROW
    | {"score": "good", "weight": "weight", "prevalence": "1=0.1", "by": "region"},
    "three actions": {"actual": "actual", "score": "good", "costs": REVIEW, "rule": "bayes"}
    | {"by": "said"},
    "three classes": {"actual": "kind", "proba": "p_{}", "costs": KINDS, "by": "shop"},
    "nobody flagged": CONSTANT | {"score": "tied", "threshold": np.inf},
}
LIFTS = {
    "crowded scores": CONSTANT | {"score": "crowded", "count": "count"},
    "a budget": BY_ROW | {"score": "good", "weight": "weight", "budget": 400, "contact_cost": 2},
}


def assert_same(ours, theirs, place=""):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), place
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{place}/{key}")
    elif isinstance(theirs, list):
        assert len(ours) == len(theirs), place
        for j, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{place}/{j}")
    elif isinstance(theirs, float) and not place.endswith("threshold"):
        assert ours == pytest.approx(theirs, rel=1e-8, abs=1e-10), place
    else:
        assert ours == theirs, place


def assert_same_evaluation(ours, theirs):
    """Everything agrees, except that a figure from bins need only be within its stated bound."""
    ours, theirs = ours.to_dict(), theirs.to_dict()
    binned = False
    for name, model in ours["models"].items():
        exact, bounds = theirs["models"][name], model["error_bounds"] or {}
        _near_segments(model, exact)
        for metric, bound in bounds.items():
            binned = True
            assert abs(model["metrics"][metric] - exact["metrics"][metric]) <= bound + 1e-12
            assert bound < 0.01
            model["metrics"][metric] = exact["metrics"][metric]
        if bounds:
            model["error_bounds"] = None
            for figures in ("metric_intervals", "per_class"):
                _near_auc(model[figures], exact[figures])
    assert binned == any(warning["code"] == "binned" for warning in ours["warnings"])
    ours["warnings"] = [warning for warning in ours["warnings"] if warning["code"] != "binned"]
    # These need the rows in order.
    unknown = dict.fromkeys(["auc_tests", "break_even"] if binned else ["auc_tests"])
    assert_same(ours | unknown, theirs | unknown)


def _near_segments(model, exact):
    bounds = {}
    for ours, theirs in zip(model["segments"] or (), exact["segments"] or (), strict=True):
        for metric, bound in (ours["error_bounds"] or {}).items():
            bounds[metric] = max(bound, bounds.get(metric, 0))
            assert bound < 0.01
            for key, slack in (("metrics", bound), ("metric_intervals", 3 * bound)):
                assert ours[key][metric] == pytest.approx(theirs[key][metric], abs=slack + 1e-12)
                ours[key][metric] = theirs[key][metric]
        ours["error_bounds"] = None
    pairs = (one["segment_differences"] or () for one in (model, exact))
    for ours, theirs in zip(*pairs, strict=True):
        for key in ("value", "others") if ours["figure"] in bounds else ():
            assert ours[key] == pytest.approx(theirs[key], abs=bounds[ours["figure"]] + 1e-12)
            ours[key] = theirs[key]


def _near_auc(ours, theirs):
    for key, value in (ours or {}).items():
        if key == "auc":
            assert value == pytest.approx(theirs[key], abs=1e-4)
            ours[key] = theirs[key]
        elif isinstance(value, dict):
            _near_auc(value, theirs[key])


def assert_monitors_as_in_memory(on, options):
    """`options` are those that the policy is learned with."""
    row = pl.int_range(pl.len())
    actual, policy = options["actual"], cc.evaluate(cases(2 * FEW), **options).policy()
    # The model fails in the second week, and the last still awaits outcomes.
    table = cases(4 * FEW).with_columns(
        pl.when(row < FEW).then(actual).when(row < 2_000).then(pl.col(actual).reverse()),
        date=(row * 7 // FEW + 20_094).cast(pl.Date),
    )
    asked = {"policy": policy, "time": "date", "period": "week", "actual": actual, "gate": 0}
    ours, theirs = (cc.monitor(one, **asked) for one in (on(table), table))
    assert theirs.alarm and theirs.relearning and theirs.periods[-1].bounds
    assert_same(ours.to_dict(), theirs.to_dict())


def refusal(table, **options):
    with pytest.raises(cc.InputError) as caught:
        cc.evaluate(table, **options)
    return str(caught.value)


def spoilt(column, value, row=431):
    table = cases(FEW)
    values = table[column].to_list()
    values[row] = values[row + 100] = value
    return table.with_columns(pl.Series(column, values, strict=False))


FAULTS = {
    "null label": (spoilt("actual", None), {}),
    "blank label": (
        spoilt("kind", " "),
        {"actual": "kind", "score": None, "predicted": "kind", "fn": None, "fp": None},
    ),
    "null": (spoilt("good", None), {}),
    "NaN": (spoilt("good", np.nan), {}),
    "infinity": (spoilt("good", -np.inf), {}),
    "no probability": (spoilt("good", 1.5), {"rule": "bayes"}),
    "negative weight": (spoilt("weight", -2.0), {"weight": "weight"}),
    "part of a case": (spoilt("count", 1.5), {"count": "count", "threshold": 0.5}),
    "division by zero": (spoilt("amount", 0.0), {"fn": "1 / amount"}),
    "no number": (spoilt("amount", -1.0), {"fn": "min(log(amount), 5)"}),
}


class Contract:
    @pytest.mark.parametrize("name", EVALUATIONS)
    @pytest.mark.parametrize("rows", [FEW, MANY])
    def test_evaluates_as_in_memory(self, on, rows, name):
        table, options = cases(rows), EVALUATIONS[name]
        assert_same_evaluation(cc.evaluate(on(table), **options), cc.evaluate(table, **options))

    @pytest.mark.parametrize("name", LIFTS)
    def test_lifts_as_in_memory(self, on, name):
        table, options = cases(MANY), LIFTS[name]
        assert_same(cc.lift(on(table), **options).to_dict(), cc.lift(table, **options).to_dict())

    def test_monitors_as_in_memory(self, on):
        assert_monitors_as_in_memory(on, CONSTANT | {"score": "good", "threshold": 0.3})

    @pytest.mark.parametrize("name", FAULTS)
    def test_refuses_a_bad_row_as_in_memory(self, on, name):
        table, options = FAULTS[name][0], CONSTANT | {"score": "good"} | FAULTS[name][1]
        ours, theirs = refusal(on(table), **options), refusal(table, **options)
        assert "row 432" in theirs
        # A file's name goes before the row, and only a local table can drop its gaps.
        for words in theirs.partition(" Fill it in")[0].split("row 432"):
            assert words in ours
        assert "row 432" in ours

    def test_matches_labels_as_in_memory_under_any_name(self, on):
        table = pl.DataFrame(
            {
                "a.b `c`": ["1", "1.0", " 1", "True", "0", "false", "0", "1"] * 5,
                'it\'s "x"': [1.0, 0.0, -0.0, 1.0, 1.0, 0.0, 0.0, 1.0] * 5,
                "*": [True, True, False, True, False, False, True, False] * 5,
                "^$ {a}": [1, 0, 0, 0, 1, 0, 1, 1] * 5,
                "net.amount ": [3, 1, 4, 1, 5, 9, 2, 6] * 5,
            }
        )
        options = {"actual": "A.B `c`", "predicted": table.columns[1:4], "fp": 1, "by": "*"}
        options["fn"] = "`net.amount` / 2"
        assert_same_evaluation(cc.evaluate(on(table), **options), cc.evaluate(table, **options))

    def test_formulas_keep_their_meaning_and_every_digit(self, on):
        table = pl.DataFrame({"actual": [1, 1, 1, 0], "said": [0] * 4, "x": [0, 49, -8, 1]})
        formula = (
            "(100 if x / x > 2 or log(x) >= 9 or x ** 0.5 == x ** 0.5 + 1 else 0) + (x / 49 >= 1)"
            " + (0 / x != 0) + min(exp(x * 99), 1 / 3) + 0.1234567890123456 * x + max(-x, 1e-300)"
        )
        options = {"actual": "actual", "predicted": "said", "fn": formula, "fp": 2}
        ours, theirs = (cc.evaluate(t, **options).models["said"] for t in (on(table), table))
        assert ours.total_cost == pytest.approx(theirs.total_cost, rel=1e-15, abs=0)

    def test_refuses_scores_given_as_labels(self, on):
        message = refusal(on(cases(MANY)), actual="actual", predicted="good")
        assert "'good' has more than 2,000 distinct values" in message and "--score" in message

    def test_refuses_a_table_without_rows(self, on):
        assert "at least one" in refusal(on(cases(FEW).clear()), **CONSTANT, score="good")


class RemoteContract(Contract):
    """For engines whose rows must never come back."""

    @pytest.mark.parametrize(
        "option",
        [
            {"capacity": {"1": 10}},
            {"group": "region"},
            {"costliest": 3},
            {"count": "count"},
            {"drop_missing": True},
            {"require": "recall >= 90%", "count": "count", "threshold": 0.5},
        ],
        ids=lambda option: next(iter(option)),
    )
    def test_refuses_by_name_what_needs_the_rows(self, on, option):
        message = refusal(on(cases(FEW)), **CONSTANT, score="good", **option)
        assert f"{next(iter(option))}=" in message and f"on {self.engine}" in message

    def test_refuses_by_name_an_outcome_column_for_each_class(self, on):
        table = cases(FEW).select("good", yes_won="actual", no_won=1 - pl.col("actual"))
        message = refusal(on(table), actual="{}_won", positive="yes", score="good", fn=5, fp=1)
        assert f"An outcome column for each class cannot be counted on {self.engine}" in message

    def test_refuses_numbers_with_units(self, on):
        table = cases(FEW).with_columns(amount="$" + pl.col("amount").cast(pl.String))
        assert "'amount'" in refusal(on(table), **BY_ROW, score="good")

    def test_refuses_rows_whose_order_changes(self, shuffled):
        assert "order, changed" in refusal(shuffled(cases(FEW)), **CONSTANT, score="tied")

    def test_only_counts_come_back(self, on, answers):
        table = cases(MANY)
        cc.evaluate(on(table), **CONSTANT, score="tied")
        # At most one answer for each score, class and fold.
        assert 0 < max(answers) <= table["tied"].n_unique() * 2 * 10 < MANY / 10
