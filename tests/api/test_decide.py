import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import countcost as cc

SCREENING = cc.Costs.binary(fp=10, fn=10_000)
FRAUD = cc.Costs(
    {
        "fraud": {"approve": "amount", "review": 5, "decline": 0},
        "legit": {"approve": 0, "review": 5, "decline": "10 + 0.1 * amount"},
    }
)


def bayes_threshold(costs):
    table = {"actual": [1, 0], "p": [0.9, 0.3]}
    return (
        cc.evaluate(table, actual="actual", score="p", costs=costs, rule="bayes").policy().threshold
    )


def test_t7_both_patients_are_flagged():
    each = cc.expected_costs([0.9, 0.3], SCREENING)
    assert each[1] == pytest.approx([1, 7])
    assert each[0] == pytest.approx([9_000, 3_000])
    assert cc.decide([0.9, 0.3], SCREENING).tolist() == [1, 1]
    assert bayes_threshold(SCREENING) == 10 / 10_010


def test_t8_the_diagonal_counts():
    costs = cc.Costs.binary(fp=10, fn=10_000, tp=-100)
    assert bayes_threshold(costs) == 10 / 10_110
    assert cc.expected_costs(0.9, costs)[1] == pytest.approx([-89])


def test_t9_loans():
    assert bayes_threshold(cc.Costs.binary(tp=-100, fn=10, fp=50)) == 50 / 160


def test_a_probability_on_the_threshold_is_flagged():
    assert cc.decide([0.2, 0.19999], cc.Costs.binary(fn=4, fp=1)).tolist() == [1, 0]


def test_p5_probability_columns_are_matched_by_name():
    costs = {
        "low": {"low": 0, "mid": 1, "high": 2},
        "mid": {"low": 4, "mid": 0, "high": 1},
        "high": {"low": 20, "mid": 6, "high": 0},
    }
    columns = {"low": [0.97, 0.6, 0.5], "mid": [0.02, 0.39, 0.2], "high": [0.01, 0.01, 0.3]}
    for order in itertools.permutations(columns):
        table = {name: columns[name] for name in order}
        array = np.column_stack(list(table.values()))
        for given in (table, pl.DataFrame(table), pd.DataFrame(table), pa.table(table)):
            assert cc.decide(given, costs).tolist() == ["low", "mid", "high"]
        assert cc.decide(array, costs, classes=order).tolist() == ["low", "mid", "high"]


def test_a_classifiers_own_labels_come_back():
    chances = np.array([[0.9, 0.1], [0.7, 0.3]])
    decided = cc.decide(chances, cc.Costs.binary(fn=5, fp=1), classes=np.array([False, True]))
    assert decided.tolist() == [False, True]


def test_unnamed_columns_are_refused():
    with pytest.raises(cc.InputError, match="matched by name"):
        cc.decide(np.array([[0.9, 0.1]]), SCREENING)


@pytest.mark.parametrize("scores", [[3, -2], [0, 100], [0.5, 1.0001]])
def test_p17_scores_are_not_probabilities(scores):
    table = {"actual": [1, 0], "s": scores}
    with pytest.raises(cc.InputError, match="probability from 0 to 1"):
        cc.decide(scores, SCREENING)
    with pytest.raises(cc.InputError, match=r"row \d, column 's'"):
        cc.evaluate(table, actual="actual", score="s", rule="bayes")
    assert cc.evaluate(table, actual="actual", score="s").models["s"].hindsight is not None


def test_probabilities_must_sum_to_one_but_for_rounding():
    assert len(cc.decide({"a": [0.33], "b": [0.33], "c": [0.33]}, None)) == 1
    with pytest.raises(cc.InputError, match=r"row 2.*add up to 0.9,"):
        cc.decide({"a": [0.2, 0.3], "b": [0.3, 0.3], "c": [0.5, 0.3]}, None)


@pytest.mark.filterwarnings("ignore:The action")
@pytest.mark.parametrize("seed", range(40))
def test_decisions_under_a_capacity_equal_exhaustive_search(seed):
    random = np.random.default_rng(seed)
    cases, limit = 6, int(random.integers(0, 4))
    data = {"amount": random.lognormal(3.5, 1, cases), "day": random.integers(0, 2, cases)}
    chances, capped = random.beta(1, 2, cases), random.choice(FRAUD.actions)
    options = {"positive": "fraud", "data": data}
    each = cc.expected_costs(chances, FRAUD, **options)

    def total(actions):
        return sum(each[action][i] for i, action in enumerate(actions))

    def fits(actions):
        return np.bincount(data["day"], np.array(actions) == capped).max() <= limit

    decided = cc.decide(chances, FRAUD, capacity={capped: limit}, per="day", **options)
    assert fits(decided)
    every = itertools.product(FRAUD.actions, repeat=cases)
    assert total(decided) == pytest.approx(min(map(total, filter(fits, every))))


def test_a_scarce_action_stays_unused_where_it_does_not_pay():
    decided = cc.decide(
        [0.3, 0.001, 0.3], FRAUD, positive="fraud", data={"amount": [900] * 3}, capacity="review=3"
    )
    assert decided.tolist() == ["review", "approve", "review"]


def test_equal_gains_go_to_the_earlier_row():
    decided = cc.decide([0.5, 0.9, 0.5, 0.5], cc.Costs.binary(fn=5, fp=1), capacity={1: 2})
    assert decided.tolist() == [1, 1, 0, 0]


def test_a_share_is_not_lost_to_rounding():
    assert cc.decide([0.9] * 100, cc.Costs.binary(fn=5, fp=1), capacity={1: 0.29}).sum() == 29


@pytest.mark.parametrize("limit", [-1, 2.5, "120%", "many", float("nan"), float("inf"), True])
def test_an_impossible_capacity_is_refused(limit):
    with pytest.raises(cc.InputError, match="impossible"):
        cc.decide([0.5], SCREENING, capacity={1: limit})


def test_one_more_place_is_worth_the_next_gain():
    table = {"actual": [1, 0, 1, 0, 0], "p": [0.9, 0.8, 0.5, 0.6, 0.1], "day": list("aaabb")}
    result = cc.evaluate(
        table, actual="actual", score="p", fn=5, fp=1, rule="bayes", capacity={1: 1}, per="day"
    )
    use = result.models["p"].capacity
    # Day a turns away p = 0.8, which gains 0.8 * 5 - 0.2. Day b turns away nothing that pays.
    assert (use.used, use.periods, use.full_periods) == (2, 2, 1)
    assert use.worth_of_one_more == pytest.approx(3.8 / 2)


def test_doubtful_costs_are_warned_of():
    with pytest.warns(UserWarning, match="'review' can never be the cheapest"):
        costs = {"a": {"no": 4, "review": 2, "yes": 0}, "b": {"no": 0, "review": 2, "yes": 4}}
        cc.decide([0.5], costs, positive="a")


@pytest.mark.parametrize("capacity", [None, {"review": 1}])
def test_rounding_does_not_settle_a_tie(capacity):
    # Both actions cost 0.3, but 0.1 * 3 is the larger in floating point.
    costs = {
        "bad": {"approve": 3, "review": 0.3, "decline": 9},
        "good": {"approve": 0, "review": 0.3, "decline": 9},
    }
    chances = {"bad": [0.1], "good": [0.9]}
    assert cc.decide(chances, costs, capacity=capacity).tolist() == ["approve"]
