"""The arithmetic that --working prints. Every line is worked out again from its text."""

import ast
import math
import operator
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import countcost as cc
from countcost.cli.main import run
from countcost.core.costs import from_profits

EXAMPLES = Path(__file__).parents[2] / "examples"
SIGNS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
SCREENING = ["--fn", "10000", "--fp", "10"]
TRIAGE = ["--costs", str(EXAMPLES / "triage_costs.csv")]


def calculate(text):
    """What a printed expression comes to, exactly."""
    source = text.replace(",", "").replace(" x ", " * ")

    def value(node):
        if isinstance(node, ast.BinOp):
            return SIGNS[type(node.op)](value(node.left), value(node.right))
        return Fraction(ast.get_source_segment(source, node))

    try:
        return value(ast.parse(source, mode="eval").body)
    except ZeroDivisionError:
        return None


def unwrapped(text):
    return re.sub(r"\n {4,}(?=[=+/] )", " ", text)


def checked(text):
    """Check each line of arithmetic, and give the last result under each label."""
    results = {}
    for printed in re.findall(r"^  (\S.* = .*)$", unwrapped(text), re.MULTILINE):
        label, *steps, last = printed.split(" = ")
        values = set(map(calculate, steps))
        assert len(values) <= 1, printed
        result = None if last == "undefined" else calculate(last.removeprefix("about "))
        for value in values:
            if last.startswith("about "):
                digits, _, power = last.partition("e")
                unit = Fraction(10) ** (int(power or 0) - len(digits.partition(".")[2]))
                assert abs(value - result) <= min(unit, abs(value) / 999) / 2, printed
            else:
                assert value == result, printed
        results[label] = math.nan if result is None else float(result)
    assert results
    return results


def agrees(result, sign=1):
    """The working of one model comes to that model's own figures."""
    ((_, model),) = result.models.items()
    lines = checked(result.to_text(working=True))
    figures = {
        "Total": sign * model.total_cost,
        "Per case": sign * model.mean_cost,
        "Saving" if sign > 0 else "Gain": model.saving,
    }
    names = {"Accuracy": "accuracy", "Kappa": "kappa"}
    if result.positive is not None:
        names |= {"Recall (": "recall", "Specificity": "specificity", "False positive": "fpr"}
        names |= {"Precision,": "precision", "NPV": "npv", "F1": "f1"}
    if "kappa" in model.metrics:
        figures |= {start: model.metrics[name] for start, name in names.items()}
    for start, figure in figures.items():
        (printed,) = (value for label, value in lines.items() if label.startswith(start))
        assert printed == pytest.approx(figure, rel=6e-4, abs=1e-6, nan_ok=True), start
    return lines


@pytest.fixture
def command(capsys):
    def call(*arguments):
        status = run(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return status, unwrapped(out), " ".join(err.split())

    return call


def test_kappa_is_worked_from_the_margins(command):
    status, out, _ = command("matrix", "88,10,2;14,40,6;18,10,12", "--working")
    assert status == 0 and re.search(r"total +120 +60 +20 +200", out)
    assert "100 x 120 / 200" in out and "Correct by chance = 60 + 18 + 4 = 82" in out
    assert "Kappa = (140 - 82) / (200 - 82) = 58 / 118 = about 0.4915" in out
    assert checked(out)["Recall of class 3"] == 0.3


def test_each_rate_is_its_fraction():
    text = unwrapped(cc.matrix("4,6;3,7").to_text(working=True))
    for rate in ("4 / 10 = 0.4", "4 / 7 = about 0.5714", "3 / 10 = 0.3", "7 / 10 = 0.7", "8 / 17"):
        assert rate in text


def test_a_rate_of_no_cases_is_undefined():
    result = cc.matrix("0,1;0,999")
    assert "0 / (0 + 0) = undefined" in result.to_text(working=True)
    assert agrees(result)["Kappa"] == 0


def test_matrices_of_different_cases_have_a_baseline_each(command):
    costs = ["--tp", "-1", "--fn", "100", "--fp", "1"]
    out = command("matrix", "150,40;60,250", "250,45;5,200", *costs, "--working")[1]
    assert "150 x -1 + 40 x 100 + 60 x 1 + 250 x 0 = -150 + 4,000 + 60 + 0 = 3,910" in out
    assert "190 x -1 + 310 x 1 = -190 + 310 = 120" in out
    assert "295 x -1 + 205 x 1 = -295 + 205 = -90" in out
    assert checked(out)["Saving against the baseline"] == -90 - 4255


def test_profit_is_worked_in_gains():
    gains = from_profits(cc.Costs.binary(tp=100, fn=-10, fp=-50, tn=0))
    result = cc.matrix("30,10;20,140", costs=gains)
    working = unwrapped(result.to_text(working=True)).partition("Working")[2]
    assert "Total profit = 30 x 100 + 10 x -10 + 20 x -50 + 140 x 0" in working
    assert not re.search("cost|cheap|saving", working, re.IGNORECASE)
    assert agrees(result, sign=-1)["Threshold"] == 50 / 160


ENTRIES = st.sampled_from([0, 1, 5, -2.5, 0.1, 1 / 3, 1234567.89, 1e-8])


@settings(max_examples=40)
@given(st.data(), st.integers(2, 4), st.booleans(), st.booleans())
def test_the_working_comes_to_the_results_own_figures(data, size, weighted, adjusted):
    random = np.random.default_rng(data.draw(st.integers(0, 999)))
    classes = list("abcd"[:size])
    table = {
        "actual": classes + list(random.choice(classes, 30)),
        "model": random.choice(classes, 30 + size),
        "w": random.lognormal(0, 2, 30 + size),
    }
    result = cc.evaluate(
        table,
        actual="actual",
        predicted="model",
        positive=data.draw(st.sampled_from(classes)) if size == 2 else None,
        costs=cc.Costs({k: {a: data.draw(ENTRIES) for a in classes} for k in classes}),
        weight="w" if weighted else None,
        prevalence={"a": 0.07} if adjusted else None,
    )
    lines = agrees(result)
    least = min(value for label, value in lines.items() if "everyone" in label)
    assert least == pytest.approx(result.baseline.total_cost, rel=6e-4, abs=1e-6)


NAMED = cc.Costs({"bad": {"lend": 5, "refuse": 0}, "good": {"lend": -1, "refuse": 0}})


@pytest.mark.parametrize(
    "options",
    [
        {"fn": "0.75 * amount", "fp": 100},
        {"costs": NAMED},
        {"costs": NAMED, "capacity": {"refuse": 100}},
    ],
)
def test_formulas_actions_and_capacities_are_worked(options):
    credit = {"actual": "actual", "positive": "bad", "score": "forest"}
    agrees(cc.evaluate(EXAMPLES / "german_credit.csv", **credit, **options))


def test_three_actions_for_two_classes_have_no_rates():
    fraud = {"actual": "actual", "positive": "fraud", "score": "score"}
    result = cc.evaluate(EXAMPLES / "fraud.csv", **fraud, costs=EXAMPLES / "fraud_costs.toml")
    assert "Kappa" not in agrees(result) and "no kappa" in result.to_text(working=True)


def test_many_classes_stay_short():
    result = cc.matrix([np.eye(30, dtype=int) * 20 + 1], classes=range(30))
    agrees(result)
    assert len(result.to_text(working=True).partition("Working")[2].splitlines()) < 25


@pytest.mark.parametrize(
    "arguments", [["matrix", "4,6;3,7"], ["evaluate", "x", "--actual", "y", "--score", "z"]]
)
def test_working_is_refused_with_json(command, arguments):
    status, out, err = command(*arguments, "--working", "--json")
    assert (status, out) == (2, "") and "--json replaces" in err


@pytest.mark.parametrize(
    ("typed", "more", "flagging", "passing", "threshold"),
    [
        ("0.9", [], 1, 9000, "10 / 10,010"),
        ("30%", [], 7, 3000, "10 / 10,010"),
        ("0.9", ["--tp", "-100"], -89, 9000, "10 / 10,110"),
    ],
)
def test_a_typed_probability_is_decided(command, typed, more, flagging, passing, threshold):
    status, out, err = command("decide", typed, *SCREENING, *more)
    assert (status, err) == (0, "") and " = " not in out
    assert out.startswith(f"Classify this case as positive. Its expected cost is {flagging}.")
    out = command("decide", typed, *SCREENING, *more, "--working")[1]
    lines = checked(out)
    assert lines["Classify it as positive"] == flagging and threshold in out
    assert lines["Classify it as negative"] == passing


@pytest.mark.parametrize("shares", [(0.2, 0.3, 0.5), (0.01, 0.09, 0.9), (0.3333, 0.3333, 0.3333)])
def test_typed_classes_are_decided_as_in_python(command, shares):
    given = dict(zip(("routine", "urgent", "soon"), shares, strict=True))
    out = command("decide", ",".join(f"{k}={p}" for k, p in given.items()), *TRIAGE, "--working")[1]
    assert out.startswith(f"Classify this case as {cc.decide(given, TRIAGE[1])[0]}.")
    for action, (cost,) in cc.expected_costs(given, TRIAGE[1]).items():
        assert checked(out)[f"Classify it as {action}"] == pytest.approx(cost, rel=6e-4)


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        (["ill=0.3"], "as ill. Its expected cost is 7."),
        (["0.0001", "--positive", "ill"], "as not ill. Its expected cost is 1."),
        (["0.0001", "--positive", "1"], "as class 0. Its expected cost is 1."),
        (
            ["0.3", "--classes", "ill,well", "--positive", "well"],
            "as well. Its expected cost is 7.",
        ),
        (["well=0.7,ill=0.3", "--positive", "ill"], "as ill. Its expected cost is 7."),
    ],
)
def test_a_typed_case_may_name_its_classes(command, arguments, answer):
    out = command("decide", *arguments, *SCREENING, "--working")[1]
    assert answer in out and checked(out)


def test_a_typed_case_is_worked_in_profit(command):
    out = command("decide", "10%", "--profit", "--tp", "38", "--fp", "-2", "--working")[1]
    assert "Its expected profit is 2." in out and "0.1 x 38 + 0.9 x -2" in out
    assert checked(out)["Threshold"] == 0.05 and "cost" not in out.lower()


def test_a_tie_is_said_to_be_one(command):
    out = command("decide", "0.2", "--fn", "4", "--fp", "1")[1]
    assert "as positive. Its expected cost is 0.8, the same as for negative" in " ".join(
        out.split()
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["30", *SCREENING], "not a probability"),
        (["0.3", *SCREENING, "--out", "x.csv", "--threshold", "0"], "--out and --threshold"),
        (["0.3", "--fn", "2 * amount", "--fp", "1"], "is a formula"),
        (["0.3", *TRIAGE], "a probability for each"),
        (["a=0.3,A=0.7"], "two probabilities"),
        (["urgent=0.2,soon=0.3,routine=0.9", *TRIAGE], "1.4"),
        (["well=0.3", "--positive", "ill", *SCREENING], "both classes'"),
        (["0,3", *SCREENING], "--out FILE"),
        (["new.csv", "--out", "-", "--working"], "--working is for one case"),
    ],
)
def test_what_cannot_apply_to_a_typed_case_is_refused(command, arguments, cause):
    status, out, err = command("decide", *arguments)
    assert (status, out) == (2, "") and cause in err


def test_a_file_with_a_numbers_name_is_still_a_file(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("0.3").write_text("id,p\n7,0.9\n")
    status, out, _ = command("decide", "0.3", "--score", "p", *SCREENING, "--out", "-")
    assert status == 0 and out.startswith("id,p,action")


def test_a_baseline_that_is_held_to_a_requirement_is_not_called_the_cheapest_action():
    cases = {"bad": [1] * 300 + [0] * 700, "score": [*range(700, 1_000), *range(700)]}
    result = cc.evaluate(cases, actual="bad", score="score", fn=1, fp=1, require="recall >= 90%")
    text = " ".join(result.to_text(working=True).split())
    # Nine tenths of the 700 are flagged, and a tenth of the 300 are missed.
    assert "at random (90% 1 and 10% 0) Its cost, within the requirements = 660" in text
    assert "The cheapest of these is the baseline" not in text
