"""--test and --time, against the same work done by hand: cut the file, learn, save and charge."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit

import countcost as cc
from countcost.cli.main import run
from countcost.engines import choosing
from tests.engines.contract import assert_same

PLAIN = {"fn": 4, "fp": 1}
BY_ROW = {"fn": "4 * amount", "fp": 1}
REVIEW = {"costs": {1: {1: 0, "review": 0.4, 0: 5}, 0: {1: 1, "review": 0.4, 0: 0}}}
SETTINGS = {
    "a threshold": PLAIN,
    "per-row costs": BY_ROW,
    "weights": {**BY_ROW, "weight": "weight"},
    "counts": {**PLAIN, "count": "copies"},
    "groups": {**PLAIN, "group": "customer"},
    "a third action": REVIEW,
    "a shift by region": {**PLAIN, "adjust_for": "region"},
    "a forced action": {**PLAIN, "force": "1 if amount > 3"},
    "a daily capacity": {**BY_ROW, "capacity": {1: 9}, "per": "day"},
    "two capacities": {**REVIEW, "capacity": {1: 6, "review": 4}, "per": "day"},
    "two requirements": {**PLAIN, "require": ["recall >= 85%", "share(0) >= 10%"]},
    "a priced requirement": {**BY_ROW, "require": "recall >= 85%"},
    "trust, within a limit": {**PLAIN, "rule": "bayes", "require": "recall >= 85%"},
    "a daily total": {**PLAIN, "require": "total(amount, among=1) <= 18", "per": "day"},
}


def cases(months=4, size=500, seed=0, shifts=0.0):
    """`shifts` moves each month's log-odds, which the score does not know."""
    random, total = np.random.default_rng(seed), months * size
    month = np.repeat(np.arange(1, months + 1), size)
    risk, region = random.normal(-1, 1.5, total), random.integers(0, 2, total)
    truth = risk + region - 0.5 + np.broadcast_to(shifts, months)[month - 1]
    table = {
        "month": month,
        "day": month * 100 + random.integers(0, 15, total),
        "actual": (random.random(total) < expit(truth)).astype(int),
        "score": expit(risk),
        "rival": expit(risk + random.normal(size=total)),
        "amount": random.lognormal(0, 0.6, total),
        "weight": random.uniform(0.5, 2, total),
        "copies": random.integers(1, 4, total),
        "customer": random.integers(0, total // 3, total),
        "region": np.array(["north", "south"])[region],
    }
    return pl.DataFrame(table).sample(fraction=1, shuffle=True, seed=seed)


def evaluated(table, **keywords):
    return cc.evaluate(table, **{"actual": "actual", "score": "score"} | keywords)


def by_hand(past, later, settings, **more):
    """The policy of one file, and its result on another."""
    policy = evaluated(past, **settings).policy()
    kept = {k: v for k, v in settings.items() if k in ("weight", "count", "group", "prevalence")}
    kept |= {"per": "day"} if "per" in settings and "capacity" not in settings else {}
    return policy, cc.evaluate(later, actual="actual", policy=policy, **kept, **more)


def codes(result):
    return [notice.code for notice in result.warnings]


def stored(policy, folder):
    policy.save(folder / "policy.json")
    return json.loads((folder / "policy.json").read_text("utf-8"))


@pytest.mark.parametrize("name", [*SETTINGS, "a prevalence"])
def test_a_test_set_is_charged_as_a_policy_saved_from_the_other_rows(name, tmp_path):
    table, settings = cases(), SETTINGS.get(name, {**PLAIN, "prevalence": {1: 0.1}})
    found = evaluated(table, test="month > 2", **settings)
    policy, twin = by_hand(
        *(table.filter((pl.col("month") > 2) == x) for x in (False, True)), settings
    )
    ours, theirs = found.models["score"], twin.models["score"]
    assert ours.total_cost == pytest.approx(theirs.total_cost)
    assert ours.confusion.counts == pytest.approx(theirs.confusion.counts)
    assert ours.expected.mean_cost == pytest.approx(theirs.expected.mean_cost)
    assert ours.expected.interval == pytest.approx(theirs.expected.interval, rel=0.01)
    assert ours.metrics == pytest.approx(theirs.metrics)
    assert (found.cases, found.perfect) == (twin.cases, twin.perfect)
    assert found.baseline.total_cost == pytest.approx(twin.baseline.total_cost)
    assert [r.value for r in ours.requirements or ()] == [
        r.value for r in theirs.requirements or ()
    ]

    saved, wanted = stored(found.policy(), tmp_path), stored(policy, tmp_path)
    record, other = saved.pop("learned_on"), wanted.pop("learned_on")
    assert saved.pop("prevalence") == pytest.approx(wanted.pop("prevalence"))
    assert saved == wanted
    assert record["cases"] == other["cases"] == found.split.learned_from == found.split.not_charged
    assert record["mean_cost"] == ours.expected.mean_cost


@pytest.mark.parametrize("name", SETTINGS)
def test_each_period_is_charged_as_a_policy_saved_from_those_before(name):
    table, settings = cases(months=3), SETTINGS[name]
    found = evaluated(table, time="month", **settings)
    model = found.models["score"]
    assert [one.period for one in model.periods] == ["2", "3"]
    for one in model.periods:
        month = pl.col("month") - int(one.period)
        twin = by_hand(table.filter(month < 0), table.filter(month == 0), settings)[1].models[
            "score"
        ]
        assert (one.cases, one.threshold) == (twin.cases, twin.threshold)
        assert (one.total_cost, one.mean_cost) == pytest.approx((twin.total_cost, twin.mean_cost))
        assert one.action_shares == pytest.approx(twin.action_shares)
        values = {r.requirement: r.value for r in twin.requirements or ()}
        assert (one.requirements or {}) == pytest.approx(values)
    assert model.total_cost == pytest.approx(sum(one.total_cost for one in model.periods))
    assert model.saving == pytest.approx(sum(one.saving for one in model.periods))


@pytest.mark.parametrize("split", [{"test": "month > 1"}, {"time": "month"}])
def test_trusted_scores_are_moved_to_a_prevalence_from_the_class_shares_of_the_past(split):
    table, settings = cases(months=2, shifts=[1, -2]), {**PLAIN, "prevalence": {1: 0.1}}
    past, later = table.filter(month=1), table.filter(month=2)
    twin = by_hand(past, later, settings | {"rule": "bayes"})[1].models["score"]
    ours = evaluated(table, rule="bayes", **split, **settings).models["score"]
    assert ours.total_cost == pytest.approx(twin.total_cost)
    tuned = evaluated(table, **split, **settings).models["score"]
    assert tuned.miscalibration.total_cost == pytest.approx(twin.total_cost - tuned.total_cost)


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"test": "copies == 1", "capacity": {1: 9}}, "of the cases with their values of 'day'"),
        ({"test": "copies == 1", "require": "total(amount, among=1) <= 18"}, "the whole of 'total"),
        ({"time": "month", "capacity": {1: "9%"}, "per": "region"}, "span several periods"),
        ({"test": "copies == 1", "capacity": {1: "9%"}}, None),
        ({"test": "month > 2", "capacity": {1: 9}}, None),
        ({"time": "month", "capacity": {1: 9}}, None),
    ],
)
def test_a_split_that_cuts_through_the_batches_of_a_limit_is_warned_of(keywords, said):
    found = evaluated(cases(months=3), **PLAIN, **{"per": "day"} | keywords)
    messages = [one.message for one in found.warnings if one.code == "batch_divided"]
    assert [said in message for message in messages] == ([True] if said else [])


@pytest.mark.parametrize(
    ("split", "per", "said"),
    [
        ({"test": "copies == 1"}, "day", "the whole of the incumbent's capacity for '1'"),
        ({"time": "month"}, "region", "span several periods"),
        ({"test": "month > 2"}, "day", None),
        ({"time": "month"}, "day", None),
    ],
)
def test_so_is_one_that_cuts_through_the_batches_of_the_incumbent(split, per, said):
    table = cases(months=3)
    old = evaluated(table, **PLAIN, capacity={1: 9 if per == "day" else "9%"}, per=per).policy()
    found = evaluated(table, **PLAIN, **split, against=old)
    messages = [one.message for one in found.warnings if one.code == "batch_divided"]
    assert [said in message for message in messages] == ([True] if said else [])


def test_a_group_on_both_sides_of_a_test_set_is_warned_of():
    table = cases(months=2)

    def said(**keywords):
        found = evaluated(table, **PLAIN, group="customer", **keywords)
        return [one.message for one in found.warnings if one.code == "group_divided"]

    known = set(table.filter(month=1)["customer"])
    share = np.mean([customer in known for customer in table.filter(month=2)["customer"]])
    assert said(test="month == 2")[0].startswith(f"For {100 * share:.3g}% of the test cases")
    assert not said(test="customer > 200")
    assert not said(test="month == 2", threshold=0.3)
    assert not said(time="month")


def test_the_policy_to_save_has_learned_from_every_period(tmp_path):
    table = cases()
    found = evaluated(table, time="month", **BY_ROW)
    saved = stored(found.policy(), tmp_path)
    wanted = stored((shuffled := evaluated(table, **BY_ROW)).policy(), tmp_path)
    record = saved.pop("learned_on")
    assert saved | {"learned_on": None} == wanted | {"learned_on": None}
    assert (record["cases"], found.cases, found.split.not_charged) == (2_000, 1_500, 500)
    assert (record["mean_cost"], *record["interval"]) == (
        found.expected.mean_cost,
        *found.expected.interval,
    )
    assert found.split.random_folds_mean_cost == pytest.approx(shuffled.expected.mean_cost)


def test_no_decision_depends_on_its_own_period_or_a_later_one():
    table, settings = cases(), {**BY_ROW, "require": "share(0) >= 50%", "adjust_for": "region"}
    flipped = pl.when(pl.col("month") >= 3).then(1 - pl.col("actual")).otherwise("actual")
    before, after = (
        [
            one.action_shares
            for one in evaluated(t, time="month", **settings).models["score"].periods
        ]
        for t in (table, table.with_columns(actual=flipped))
    )
    assert before[:2] == after[:2]
    assert before[2] != after[2]


def test_the_census_years(shared):
    file = shared / "data/predictions/census_2015_2016.parquet"
    given = {"actual": "employed", "score": "score", "fn": 1, "fp": 3, "threshold": 0.75}
    periods = cc.evaluate(file, time="year", **given).models["score"].periods
    assert [(one.period, one.total_cost) for one in periods] == [("2015", 22_051), ("2016", 22_270)]
    model = cc.evaluate(file, test="year == 2016", by="sex", **given).models["score"]
    assert model.total_cost == 22_270
    flagged = {(s.cases, round(s.cases * s.action_shares["1"])) for s in model.segments}
    assert flagged == {(33_182, 13_558), (35_944, 12_650)}


def test_segments_swaps_and_the_gate_are_of_the_charged_rows():
    table = cases().with_columns(today=(pl.col("rival") > 0.6).cast(int))
    more = {"by": "month", "against": "today", "gate": "1%"}
    found = evaluated(table, test="month == 2 or month == 4", **PLAIN, **more, costliest=3)
    parts = (table.filter(pl.col("month") % 2 == odd) for odd in (1, 0))
    twin = by_hand(*parts, PLAIN, **more)[1]
    assert [one.segment for one in found.models["score"].segments] == ["2", "4"]
    ours, theirs = found.to_dict(), twin.to_dict()
    assert_same(ours["models"]["score"]["segments"], theirs["models"]["score"]["segments"])
    for key in ("swaps", "incumbent", "gate", "verdict"):
        assert theirs[key]
        assert_same(ours[key], theirs[key], key)


def test_an_incumbent_fills_its_own_capacity_in_each_charged_period():
    table = cases()
    old = evaluated(table, score="rival", capacity={1: 5}, per="day", **PLAIN).policy()
    found = evaluated(table, time="month", against=old, **PLAIN)
    alone = cc.evaluate(table.filter(pl.col("month") > 1), actual="actual", policy=old)
    assert found.incumbent.total_cost == alone.models["rival"].total_cost


def test_three_classes_are_scaled_on_the_past_alone():
    random = np.random.default_rng(1)
    chances = random.dirichlet([1, 1, 1], 900)
    actual = (random.random((900, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    tilted = chances**2 * [1, 2, 4]
    columns = {f"p{k}": tilted[:, k] / tilted.sum(axis=1) for k in range(3)}
    table = pl.DataFrame({"actual": actual, "month": np.arange(900) % 3, **columns})
    settings = {"score": None, "proba": "p{}"}
    for one in evaluated(table, time="month", **settings).models["p{}"].periods:
        month = pl.col("month") - int(one.period)
        twin = by_hand(table.filter(month < 0), table.filter(month == 0), settings)[1]
        assert one.total_cost == twin.models["p{}"].total_cost


def test_a_fixed_model_is_charged_on_the_same_periods_as_a_learned_one():
    table = cases()
    found = evaluated(
        table, score=["score", "rival"], threshold={"rival": 0.3}, time="month", **PLAIN
    )
    later = evaluated(table.filter(pl.col("month") > 1), score="rival", threshold=0.3, **PLAIN)
    assert found.models["rival"].total_cost == later.models["rival"].total_cost
    assert found.models["rival"].metrics == later.models["rival"].metrics


def test_where_periods_differ_much_the_interval_is_students_on_their_means():
    table = cases(months=8, size=4_000, shifts=np.array([0, 1, -1, 1.5, -1.5, 0.5, -0.5, 0]))
    found, alike = (evaluated(table, threshold=0.5, **PLAIN, **k) for k in ({"time": "month"}, {}))
    means = [one.mean_cost for one in found.models["score"].periods]
    expected = stats.t.interval(0.95, 7, np.mean(means), stats.sem(means))
    assert found.expected.interval == pytest.approx(expected, abs=0.005)
    assert np.ptp(found.expected.interval) > 5 * np.ptp(alike.expected.interval)


def test_a_periods_own_interval_is_that_of_its_cases():
    table = cases(size=2_000)
    last = evaluated(table, time="month", threshold=0.3, **BY_ROW).models["score"].periods[-1]
    alone = evaluated(table.filter(pl.col("month") == 4), threshold=0.3, **BY_ROW)
    assert last.interval == pytest.approx(alone.expected.interval, rel=0.01)


@pytest.mark.parametrize("split", [{"time": "month"}, {"test": "month > 4"}])
def test_random_folds_are_said_to_flatter_only_where_the_cases_change(split):
    for rise, warns in ((0.0, False), (1.2, True)):
        table = cases(months=8, size=1_500, shifts=rise * (np.arange(8) > 3) - 1)
        found = evaluated(table, fn=1, fp=1, **split)
        assert ("random_folds_flatter" in codes(found)) == warns
    promised = f"{found.split.random_folds_mean_cost * 1000:.0f}"
    assert f"promised a cost of {promised} per 1,000" in repr(found).replace("\n", " ")


def test_a_requirement_that_breaks_later_rules_the_model_out(tmp_path, capsys):
    table = cases(size=1_500).with_columns(
        score=pl.when(pl.col("month") > 2).then(pl.col("score") / 3).otherwise("score")
    )
    settings = {"fn": 1, "fp": 1, "require": "recall >= 80%", "time": "month"}
    found = evaluated(table, score=["score", "rival"], **settings)
    (broken,) = found.models["score"].requirements
    assert (found.verdict.best, broken.met, broken.value < 0.75) == ("rival", False, True)
    assert "these break it" in broken.reason
    table.write_csv(file := tmp_path / "cases.csv")
    flags = f"--actual actual --score score --time month --save-policy {tmp_path}/p.json"
    assert run(["evaluate", str(file), *flags.split(), "--require", "recall >= 80%"]) == 3
    assert not (tmp_path / "p.json").exists()
    assert "Requirements by period" in capsys.readouterr().out


def test_a_near_miss_later_is_not_met_and_rules_nothing_out():
    past = pl.DataFrame({"actual": [1] * 100 + [0] * 300, "late": 0})
    past = past.with_columns(score=pl.Series([*range(100), *range(-250, 50)]).cast(float))
    threshold = evaluated(past, fn=1, fp=9, require="recall >= 90%").models["score"].threshold
    later = past.with_columns(late=1, score=pl.col("score") + threshold - 11)
    found = evaluated(pl.concat([past, later]), fn=1, fp=9, require="recall >= 90%", test="late")
    (one,) = found.models["score"].requirements
    assert (one.value, one.met) == (0.89, False)
    assert "no more than luck" in one.reason
    assert found.policy().model == "score"


def test_a_stub_of_a_first_period_is_only_learned_from():
    table = cases().filter((pl.col("month") > 1) | (pl.col("day") == 100))
    found = evaluated(table, time="month", **PLAIN)
    assert [one.period for one in found.models["score"].periods] == ["3", "4"]
    assert found.split.not_charged == table.filter(pl.col("month") < 3).height


def test_charging_starts_when_the_past_can_show_the_requirements():
    wanted = {"fn": 4, "fp": 1, "require": ["recall >= 97%", "share(0) >= 2%"]}
    table = cases(months=8, size=150)
    found = evaluated(table, time="month", **wanted)
    first = int(found.models["score"].periods[0].period)
    met = [
        all(
            r.met
            for r in evaluated(table.filter(pl.col("month") < m), **wanted)
            .models["score"]
            .requirements
        )
        for m in range(2, first + 1)
    ]
    assert met == [False] * (first - 2) + [True] and first > 2


def test_past_sixty_periods_a_policy_is_kept_for_several():
    table = cases(months=70, size=40)
    found = evaluated(table, time="month", **PLAIN)
    cuts = [one.threshold for one in found.models["score"].periods]
    assert (len(cuts), found.split.fits) == (69, 35)
    assert cuts[0:68:2] == cuts[1::2]
    past = table.filter(pl.col("month") < 70)
    assert cuts[-1] == evaluated(past, **PLAIN).models["score"].threshold


def test_dates_are_put_into_periods():
    table = cases().with_columns(when=pl.format("{}/{}/2024", pl.col("day") % 100 + 10, "month"))
    dated, numbered = (
        evaluated(table, **PLAIN, **k).models["score"].periods
        for k in ({"time": "when", "period": "month"}, {"time": "month"})
    )
    assert [one.period for one in dated] == ["2024-02", "2024-03", "2024-04"]
    assert [one.total_cost for one in dated] == [one.total_cost for one in numbered]
    for test in ('when >= "2024-04-10"', "`WHEN` > 2024-03-24"):
        assert (
            evaluated(table, test=test, **PLAIN).models["score"].total_cost == dated[-1].total_cost
        )


def test_a_date_that_could_fall_on_either_side_is_refused():
    table = cases().with_columns(when=pl.format("{}/{}/2024", pl.col("day") % 10 + 1, "month"))
    with pytest.raises(cc.InputError, match=r"could be .* .day first. or"):
        evaluated(table, test="when >= 2024-03-01", **PLAIN)


@pytest.mark.parametrize(
    ("engine", "costs", "split"),
    [
        ("stream", BY_ROW, {"time": "month"}),
        ("stream", PLAIN, {"test": 'region == "south" and month > 2'}),
        ("duckdb", PLAIN, {"test": "when > 2024-02-29"}),
    ],
)
def test_engines_agree_with_memory(engine, costs, split, tmp_path, monkeypatch):
    table = cases(months=3).with_columns(when=pl.date(2024, "month", 15))
    table.write_parquet(data := tmp_path / "cases.parquet")
    settings = {"by": "month", **costs, **split}
    wanted = evaluated(data, **settings)
    if engine == "duckdb":
        data = pytest.importorskip("duckdb").connect().read_parquet(str(data))
    monkeypatch.setattr(choosing, "MEMORY_BUDGET", -1)
    found = evaluated(data, **settings)
    assert "not_streamed" not in codes(found)
    assert found.models["score"].total_cost == pytest.approx(wanted.models["score"].total_cost)
    assert found.expected.interval == pytest.approx(wanted.expected.interval)
    for part in ("periods", "segments"):
        ours, theirs = (
            [
                (one.cases, round(one.total_cost, 6))
                for one in getattr(r.models["score"], part) or ()
            ]
            for r in (found, wanted)
        )
        assert ours == theirs


@pytest.mark.parametrize(
    ("keywords", "says"),
    [
        ({"test": "month > 9"}, "No case meets --test 'month > 9'"),
        ({"test": "0.2"}, "For random folds, leave out --test"),
        ({"test": 0.2}, "--test takes a condition"),
        ({"test": "actual == 1"}, "uses the actual class"),
        ({"test": "mnth > 2"}, "month"),
        ({"test": "month > 2", "time": "month"}, "Give one or the other"),
        ({"time": "month", "keep_unlabelled": True}, "need every outcome"),
        ({"test": "region >= 2024-03-01"}, "Give a column of dates"),
        ({"test": "year >= 2024-13-01"}, "is no date"),
        ({"test": "month > 2 and year >= 2024-03-01"}, "must be the whole condition"),
        ({"time": "serial", "period": "week"}, "a spreadsheet's day numbers"),
        ({"time": "region"}, "whose order in time is not known"),
        ({"time": "year"}, "has one period, '2024'"),
        ({"time": "month", "capacity": {1: 50}}, "Say what it is for with --per"),
        ({"test": "month > 2", "require": "total(amount, among=1) <= 9"}, "needs --per"),
        ({"test": "month > 2 and score < 0.01", "prevalence": {1: 0.1}}, "rows that are charged"),
    ],
)
def test_refusals(keywords, says):
    with pytest.raises(cc.InputError, match=says):
        evaluated(
            cases().with_columns(year=2024, serial=pl.col("day") + 45_000), **PLAIN, **keywords
        )


def test_the_text_the_page_and_the_chart_say_which_rows_were_charged(tmp_path):
    found = evaluated(cases(), score=["score", "rival"], time="month", **PLAIN)
    said = "The figures are of the 1,500 cases in the 3 periods from 2 to 4"
    assert said in found.to_text().replace("\n", " ")
    assert said in found.to_dict()["summary"]
    assert "few_periods" in codes(found)
    found.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert said in page and "time=&#39;month&#39;" in page
    lines = {line.get_label(): line.get_ydata() for line in found.plot("periods").get_lines()}
    for name, model in found.models.items():
        assert lines[name] == pytest.approx([1000 * one.mean_cost for one in model.periods])
