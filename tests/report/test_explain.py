"""What `explain` prints is what `decide` does."""

import math
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer
from typer.testing import CliRunner

import countcost as cc
from countcost.api.explain import explain
from countcost.cli import explain as command
from tests.report.policies import KINDS, made

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
NUMBER = r"-?\d[\d.]*(?:e[-+]\d+)?"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def told(policy, case=None):
    return explain(policy._stored, case)[0]


def said(policy, case=None):
    return " ".join(told(policy, case).split())


def value_of(text):
    if text in ("(any other)", "anything else"):
        return "elsewhere"
    return float(text.replace(",", "")) if re.fullmatch(r"[-\d,.]+", text) else text


def ends_of(text, name, far):
    """The least and greatest score that a printed band claims."""
    low, high = far
    text = re.sub(rf"^({NUMBER}) <(=?) {name} ", r">\2 \1 to ", text).replace(f"{name} ", "")
    text = re.sub(rf"^= ({NUMBER})$", r"\1 to \1", text)
    if " to " in text:
        start, end = text.split(" to ")
        text = f"{start if '>' in start else f'>= {start}'} {end if '<' in end else f'<= {end}'}"
    for sign, is_closed, number in re.findall(rf"([<>])(=?) ({NUMBER})", text):
        end = float(number)
        end = end if is_closed else math.nextafter(end, math.inf if sign == ">" else -math.inf)
        low, high = (end, high) if sign == ">" else (low, end)
    assert text == "always" or re.search("[<>]", text), text
    return low, high


def printed_bands(text):
    """Each band of each table: the other columns' values, the action and the printed scores."""
    for block in text.split("\n\n"):
        lines = [re.split(r" {2,}", line) for line in block.splitlines()]
        if lines[0][-1] == "when":
            yield from (({}, action, cell) for action, cell in lines[1:])
        elif block.startswith("The values of"):
            title = " ".join(line[0] for line in lines if len(line) == 1).partition(", where ")[2]
            pairs = (part.split(" is ") for part in re.split(", | and ", title) if part)
            rest = {column: value_of(value) for column, value in pairs}
            (lead, *actions), *rows = (line for line in lines if len(line) > 1)
            for value, *cells in rows:
                for action, cell in zip(actions, cells, strict=True):
                    for part in cell.split(" or ") if cell != "never" else ():
                        yield rest | {lead: value_of(value)}, action, part


def check_bands(policy, name, far, decide=None):
    rows, wanted, covered = [], [], {}
    for fixed, action, text in printed_bands(told(policy)):
        low, high = ends_of(text, name, far)
        inside = [*np.linspace(low, high, 9)[1:-1], low, high]
        inside += [math.nextafter(low, high), math.nextafter(high, low)]
        rows += [fixed | {name: float(score)} for score in inside]
        wanted += [action] * len(inside)
        covered.setdefault(str(sorted(fixed.items())), set()).add((low, high))
    table = {column: [row[column] for row in rows] for column in rows[0]}
    assert (decide or policy.decide)(table)["action"].to_list() == wanted
    for bands in map(sorted, covered.values()):
        assert (bands[0][0], bands[-1][1]) == far
        for (_, end), (start, _) in pairwise(bands):
            assert 0 < start - end <= 1.001e-3 * max(abs(start), abs(end), 1e-300)
    return len(covered)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_every_printed_band_is_true_to_its_ends(kind, seed):
    policy = made(kind, seed)[0].policy()
    name = policy.model.lstrip("-")
    rows = check_bands(policy, name, (0, 1) if name == "p" else (-1e9, 1e9))
    assert rows == {"segments": 4, "texts": 10}.get(kind, rows)


def test_a_cut_beyond_the_scores_that_were_seen_is_printed():
    policy = made("negated", threshold=5)[0].policy()
    assert [text for *_, text in printed_bands(told(policy))] == ["points <= 5", "points > 5"]
    check_bands(policy, "points", (-1e9, 1e9))


def test_a_narrow_band_gets_the_digits_that_it_needs():
    costs = {"bad": {"approve": 100, "review": 20 - 1e-6, "decline": 0}}
    costs |= {"good": {"approve": 0, "review": 20 - 1e-6, "decline": 25}}
    policy = made("ties", costs=costs)[0].policy()
    assert [action for _, action, _ in printed_bands(told(policy))] == [*costs["bad"]]
    check_bands(policy, "p", (0, 1))


def test_under_a_queue_the_bands_are_what_a_case_gets_when_there_is_room():
    policy = made("ties", capacity={"review": 10_000})[0].policy()
    check_bands(policy, "p", (0, 1))
    assert "at most 10,000 cases in a batch can get review" in said(policy)


def test_rows_say_that_they_are_for_one_amount():
    assert "A row is for exactly that amount, and not for a range" in said(
        made("profit")[0].policy()
    )


def test_the_examples_of_three_classes_are_decided_as_printed():
    policy = made("classes")[0].policy()
    amount = value_of(re.search(r"where amount is (\S+)", said(policy))[1])
    block = next(b for b in told(policy).split("\n\n") if b.startswith("Some examples"))
    (_, *shares), *rows = (line.split() for line in block.splitlines()[-4:])
    shares = np.array([float(share[:-1]) / 100 for share in shares])
    for label, *actions in rows:
        table = {f"p_{k}": shares if k == label else (1 - shares) / 2 for k in "abc"}
        assert policy.decide(table | {"amount": [amount] * 5})["action"].to_list() == actions


def test_labels_that_name_classes_are_listed_with_their_actions():
    costs = {"bad": {"lend": 5, "refuse": 0}, "good": {"lend": 0, "refuse": 1}}
    policy = made("threshold", score=None, fn=None, fp=None, predicted="y", costs=costs)[0].policy()
    _, *rows = (line.split() for line in told(policy).split("\n\n")[1].splitlines())
    labels, actions = zip(*rows, strict=True)
    assert set(labels) == {"bad", "good", "lend", "refuse"}
    assert policy.decide({"y": list(labels)})["action"].to_list() == list(actions)
    assert said(policy, {"y": "BAD"}).startswith("Choose refuse for this case. Reason: the policy")


@pytest.mark.parametrize("name", ["bayes", "labels", "queue", "threshold", "triage"])
def test_format_1_policies_are_explained(name):
    policy = cc.Policy.load(FORMAT_1 / f"{name}.json")
    assert ("does not record the range of amount" in said(policy)) == (name in ("bayes", "queue"))
    assert "Costs per case" in told(policy)
    if name in ("bayes", "threshold"):
        check_bands(policy, policy.model, (0, 1) if name == "bayes" else (-1e9, 1e9))


@pytest.mark.parametrize("kind", [*KINDS, "classes"])
def test_a_case_gets_the_action_and_the_figures_of_decide(kind):
    result, table = made(kind, 1)
    policy = result.policy()
    with pytest.raises(cc.InputError, match="The case lacks") as refusal:
        told(policy, {})
    columns = set(re.findall(r"'(\w+)'", str(refusal.value)))
    decided = policy.decide(table.head(6), details=True)
    for row in decided.iter_rows(named=True):
        text = told(policy, {column: row[column] for column in columns})
        action = row["action"]
        assert re.match(rf"Choose {action} for|Classify this case as (class )?{action}\.", text)
        for name in policy.costs.actions if "expected_cost" in row else ():
            shown = re.search(rf"^{name} +(\S+)$", text, re.MULTILINE)[1]
            wanted = row[f"expected_cost_{name}"] * (-1 if kind == "profit" else 1)
            assert value_of(shown) == pytest.approx(wanted, rel=1e-3)


def test_a_case_shows_the_arithmetic_of_a_known_answer():
    costs = {"bad": {"approve": "amount", "review": 5}, "good": {"approve": 0, "review": 5}}
    policy = made("ties", costs=costs)[0].policy()
    text = said(policy, {"p": "10%", "Amount": 300})
    assert "cheapest action. It should cost 5, against 30 for approve." in text
    assert "Case: p = 0.1; amount = 300. Probabilities: 10% for bad; 90% for good." in text
    assert "level with approve" in said(policy, {"p": 0.1, "amount": 50})


def test_a_cut_is_given_as_the_reason_in_the_users_own_terms():
    policy = made("negated", threshold=620)[0].policy()
    assert "points is 620, and the rule gives that action when points <= 620." in said(
        policy, {"points": 620}
    )
    assert "when points > 620." in said(policy, {"points": 621})
    (notice,) = explain(policy._stored, {"points": 0.4})[1]
    assert re.search(r"points lies outside \d+ to \d+", notice.message)


def test_a_queued_case_is_told_what_it_gets_without_room():
    open_, shut = (made("ties", capacity={"review": n})[0].policy() for n in (9, 0))
    case = {"p": 0.3, "amount": 300}
    otherwise = shut.decide({name: [x] for name, x in case.items()})["action"][0]
    text = said(open_, case)
    assert text.startswith("If there is room, choose review") and "The queue decides" in text
    assert f"If there is no room, choose {otherwise}" in text


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"p": 0.2}, "The case lacks 'amount'"),
        ({"p": 0.2, "amout": 1}, "reads no column 'amout'. Did you mean 'amount'"),
        ({"p": 0.2, "amount": "ten"}, "'amount' holds 'ten', which is not a number. Give a number"),
        ({"p": 0.2, "amount": "1,500"}, "'amount' holds '1,500'.* Give a number such as"),
        ({"p": 0.2, "amount": None}, "In this case, column 'amount' has no value. Give it a"),
        ({"p": 0.2, "amount": [1, 2]}, "several values for 'amount'"),
        ({"p": 0.2, "P": 0.3, "amount": 1}, "two values for 'p'"),
        ({"p": 20, "amount": 1}, "'p' is 20, but a probability"),
        (0.2, "A case is a dict with a value for 'p' and 'amount'"),
    ],
)
def test_faulty_inputs_are_refused_by_name(case, message):
    with pytest.raises(cc.InputError, match=message):
        told(made("ties")[0].policy(), case)


def test_the_command_prints_the_same_text():
    app, path = typer.Typer(), str(FORMAT_1 / "queue.json")
    app.command()(command.explain)
    policy, run = cc.Policy.load(path), CliRunner().invoke
    assert run(app, [path]).stdout == told(policy) + "\n"
    printed = run(app, [path, "--case", "score=640", "--case", "amount = 300"]).stdout
    assert printed == told(policy, {"score": 640, "amount": 300}) + "\n"
    assert "needs a column and its value" in str(run(app, [path, "--case", "640"]).exception)


@pytest.mark.parametrize(
    "require",
    [
        "share(approve) >= 55%",
        "share(decline, of=bad) >= 60%",
        "rate(bad, among=approve) <= 20%",
        "total(age, among=review) <= 5000",
    ],
)
def test_a_price_is_the_change_in_costs_that_is_printed(require):
    result, table = made("ties", require=require, rule="tuned")
    policy = result.policy()
    check_bands(policy, "p", (0, 1), lambda t: policy.decide({"age": [50] * len(t["p"])} | t))
    said_of = said(policy).partition("acts as if ")[2].partition(" Costs per case")[0]
    changes = [
        value_of(size) * (1 if way == "more" else -1)
        for size, way in re.findall(r"cost (\S+) (more|less)", said_of)
    ]
    action = re.search("approve|review|decline", said_of)[0]
    by_class = changes if len(changes) == 2 else [changes[0], changes[0] * ("bad" not in said_of)]
    unit = table["age"].to_numpy() if "for each unit of age" in said_of else 1
    decided = policy.decide(table, details=True)
    costs = {a: decided[f"expected_cost_{a}"].to_numpy() for a in policy.costs.actions}
    bad = costs["approve"] / table["amount"].to_numpy()
    costs[action] = costs[action] + unit * (bad * by_class[0] + (1 - bad) * by_class[1])
    by_hand = np.array([*costs])[np.argmin([*costs.values()], axis=0)]
    # The printed price has three digits.
    assert (by_hand == decided["action"].to_numpy()).mean() > 0.995


def test_forced_actions_come_first_and_are_given_as_the_reason():
    rules = ["decline if age < 25", 'approve if land == "FR"']
    policy = made("ties", force=rules)[0].policy()
    assert '1. If age < 25, choose decline for the case. 2. If land == "FR", choose' in said(policy)
    others = {"age": 40, "land": "DE"}
    check_bands(
        policy,
        "p",
        (0, 1),
        lambda t: policy.decide(t | {c: [x] * len(t["p"]) for c, x in others.items()}),
    )
    case = {"p": 0.99, "amount": 900, "age": 20, "land": "fr"}
    assert 'forced by the rule "decline if age < 25"' in said(policy, case)
    assert said(policy, case | {"age": 25}).startswith(
        "Choose approve for this case. Reason: it is f"
    )


def test_a_cheaper_action_is_said_to_be_priced_out_by_its_limit():
    result, table = made("ties", require="share(approve) >= 55%", rule="tuned")
    policy = result.policy()
    for row in policy.decide(table.head(40), details=True).iter_rows(named=True):
        cheapest = min(policy.costs.actions, key=lambda action: row[f"expected_cost_{action}"])
        text = said(policy, {"p": row["p"], "amount": row["amount"]})
        assert text.startswith(f"Choose {row['action']} ")
        is_said = re.search(
            f"{cheapest} would be cheaper.* priced out by the requirement share", text
        )
        assert bool(is_said) == (cheapest != row["action"])
    # The last column adds just the price that the policy's own text gives.
    price = value_of(re.search(r"approve cost (\S+) less", said(policy))[1])
    figures = re.search(r"prices approve (\S+) (\S+) review (\S+) \3 ", text).groups()
    assert value_of(figures[0]) - value_of(figures[1]) == pytest.approx(price, rel=0.02)


def test_rows_are_at_the_percentiles_of_the_amounts():
    result, table = made("ties")
    rows = sorted({fixed["amount"] for fixed, *_ in printed_bands(told(result.policy()))})
    assert rows == pytest.approx(np.percentile(table["amount"], [5, 25, 50, 75, 95]), rel=0.05)


def test_a_frozen_capacity_is_a_price_that_the_bands_include():
    result, table = made("ties", capacity={"review": 50})
    policy = result.policy().freeze()
    check_bands(policy, "p", (0, 1))
    price = value_of(re.search(r"became a price of (\S+) on review", said(policy))[1])
    assert price == pytest.approx(policy.to_dict()["action_prices"][1], rel=5e-3)
    decided = policy.decide(table, details=True)
    wants = pl.col("expected_cost_review") < pl.min_horizontal("^expected_cost_(approve|decline)$")
    case = decided.filter(wants, pl.col("action") != "review").select("p", "amount").to_dicts()[0]
    assert "priced out by the capacity for review." in said(policy, case)


def test_a_frozen_threshold_says_where_its_cut_comes_from():
    result, table = made("threshold", capacity={"bad": 50})
    frozen = result.policy().freeze()
    check_bands(frozen, "raw", (-1e9, 1e9))
    for policy in (frozen, cc.evaluate(table, actual="y", policy=frozen).policy()):
        text = said(policy)
        assert "The cut stands in for a capacity" in text and "tuned" not in text
        assert f"became the rule to classify a case as bad when raw >= {frozen.threshold:g}" in text
        assert "The use of bad is 50, against a capacity of 50." in text


@pytest.mark.parametrize(
    ("kind", "options", "wanted"),
    [
        ("threshold", {"capacity": {"bad": 0}}, "the rule to classify every case as good"),
        (
            "threshold",
            {"capacity": {"bad": "100%"}, "threshold": -math.inf},
            "the rule to classify every case as bad",
        ),
        ("ties", {"capacity": {"review": 0}}, "a price that rules review out"),
        ("ties", {"capacity": {"review": 10_000}}, "against a capacity of 10,000."),
    ],
)
def test_freezing_an_extreme_capacity_is_told_truly(kind, options, wanted):
    assert wanted in said(made(kind, **options)[0].policy())


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({"score": "AGE", "fn": "age"}, ["age"]),
        ({"score": "-AGE", "fn": "age"}, ["age"]),
        ({"score": "Raw", "fn": "age", "adjust_for": ["AGE"]}, ["raw", "age"]),
    ],
)
def test_a_column_that_was_typed_in_two_ways_is_one_input(options, columns):
    policy = made("adjusted", **{"adjust_for": None} | options)[0].policy()
    text = said(policy, dict.fromkeys(columns, "40.0"))
    assert f"Case: {'; '.join(f'{column} = 40' for column in columns)}." in text
    assert ("twice over" in said(policy)) == (columns == ["age"])


def test_a_vector_of_probabilities_is_given_whole_or_by_entry():
    table = made("classes")[1].with_columns(v=pl.concat_list("p_a", "p_b", "p_c"))
    policy = cc.evaluate(table, actual="kind", proba="v", classes=["a", "b", "c"]).policy()
    text = told(policy, {"v": [0.1, 0.8, 0.1]})
    assert text == told(policy, {"v[0]": "0.1", "v[1]": "0.8", "v[2]": "0.1"})
    assert text.startswith("Classify this case as class b.")


def test_under_two_queues_a_case_is_told_both_ends():
    roomy, shut = (
        made("ties", capacity={"review": n, "decline": n})[0].policy() for n in (9_999, 0)
    )
    check_bands(roomy, "p", (0, 1))
    assert shut.decide({"p": [0.3], "amount": [300]})["action"][0] == "approve"
    assert "can get review and at most 9,999 cases in a batch can get decline" in said(roomy)
    assert "no room in any queue, choose approve" in said(roomy, {"p": 0.3, "amount": 300})
