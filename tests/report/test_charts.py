import re
import warnings

import matplotlib as mpl
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn import metrics

import countcost as cc
from countcost.report.charts import catalogue, drawing, fonts

RANKS = {"gains", "lift", "roc", "precision_recall"}
ASKED_FOR = {"requirements", "periods", "segment_costs", "segment_shares"}
PLAIN = set(catalogue.CHARTS) - {"actions", *ASKED_FOR}


def deployed(credit, weight=None, prevalence=None):
    """Which rows are bad, and their weights in deployment."""
    bad = (credit["actual"] == "bad").to_numpy()
    mass = credit[weight].to_numpy().astype(float) if weight else np.ones(len(bad))
    if prevalence:
        share = mass[bad].sum() / mass.sum()
        mass = mass * np.where(bad, prevalence / share, (1 - prevalence) / (1 - share))
    return bad, mass


@pytest.mark.parametrize(
    ("key", "prevalence"), [(None, None), ("count", None), ("weight", 0.05)], ids=str
)
def test_curves_agree_with_the_rows(credit, judge, drawn, key, prevalence):
    options = {key: key} if key else {}
    result = judge(tp=-1, prevalence=prevalence and {"bad": prevalence}, **options)
    (bad, mass), scores = deployed(credit, key, prevalence), credit["forest"].to_numpy()
    model = result.models["forest"]

    curve, dot = drawn(result, "threshold")["forest"]
    flagged = scores >= curve[:, :1]
    assert curve[:, 1] == pytest.approx(np.where(flagged, 1 - 2 * bad, 5 * bad) @ mass)
    assert curve[:, 1].min() == pytest.approx(model.hindsight.total_cost)
    assert dot[0] == pytest.approx([model.threshold, model.total_cost])

    fpr, recall, cuts = metrics.roc_curve(bad, scores, sample_weight=mass, drop_intermediate=False)
    assert drawn(result, "roc")["forest"][0] == pytest.approx(np.column_stack([fpr, recall]))
    depths = (scores >= cuts[:, None]) @ mass / mass.sum()
    assert drawn(result, "gains")["forest"][0] == pytest.approx(np.column_stack([depths, recall]))
    x, lift = drawn(result, "lift")["forest"][0].T
    assert lift == pytest.approx(np.interp(x, depths, recall) / x)
    x, precision = drawn(result, "precision_recall")["forest"][0].T
    area = metrics.average_precision_score(bad, scores, sample_weight=mass)
    assert np.diff(x) @ precision[1:] == pytest.approx(area)


@pytest.mark.parametrize("rows", [300, 4_000])
def test_costs_that_vary_by_case_are_drawn_at_each_threshold(drawn, rows):
    random = np.random.default_rng(rows)
    bad, amount = random.random(rows) < 0.1, random.lognormal(1, 1, rows)
    scores = random.normal(1.5 * bad)
    result = cc.evaluate({"y": bad, "s": scores, "x": amount}, actual="y", score="s", fn="x", fp=1)
    model, lines = result.models["s"], drawn(result, "threshold")
    curve, dot = lines["s"]
    assert len(curve) <= 1_202
    assert curve[:, 1] == pytest.approx(np.where(scores >= curve[:, :1], ~bad, bad * amount).sum(1))
    assert dot[0] == pytest.approx([model.hindsight.threshold, model.hindsight.total_cost])
    assert lines["s, deciding case by case"][0][0, 1] == model.total_cost
    assert drawn(result, "depth")["s"][0][:, 1].min() == model.hindsight.total_cost


def test_the_line_of_equal_cost_costs_what_the_cheapest_policy_does(judge, drawn):
    result = judge(tp=-1, tn=0.25, classes=["good", "bad"])
    fpr, recall = drawn(result, "roc")["equal cost"][0].T
    costs = 300 * (5 - 6 * recall) + 700 * (0.25 + 0.75 * fpr)
    assert costs == pytest.approx(min(model.total_cost for model in result.models.values()))


def test_thinning_keeps_the_cheapest_corner_and_the_area(drawn):
    random = np.random.default_rng(1)
    actual = random.random(60_000) < 0.02
    table = {"y": actual, "s": random.normal(1.5 * actual)}
    result = cc.evaluate(table, actual="y", score="s", fn=30, fp=1, threshold=1)
    model, (fpr, recall) = result.models["s"], drawn(result, "roc")["s"][0].T
    assert len(fpr) <= 1_200
    assert np.trapezoid(recall, fpr) == pytest.approx(model.metrics["auc"], abs=1e-3)
    assert drawn(result, "depth")["s"][0][:, 1].min() == model.hindsight.total_cost


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        ({}, PLAIN),
        ({"fn": "amount"}, PLAIN - {"cost_curves", "net_benefit"} | {"actions"}),
        ({"capacity": {"bad": 50}}, {"costs", "confusion", "calibration", *RANKS}),
        ({"score": None, "predicted": "rule"}, {"costs", "confusion", "roc", "cost_curves"}),
        ({"score": "amount"}, PLAIN - {"net_benefit", "calibration"}),
        ({"function": cc.lift, "fn": "amount"}, {"depth", *RANKS}),
    ],
)
def test_only_charts_that_cannot_mislead_apply(judge, drawn, changes, wanted):
    result = judge(**changes)
    assert set(result.charts) == wanted
    for name in set(catalogue.CHARTS) - wanted:
        with pytest.raises(cc.InputError, match=r"does not apply here.* that apply are .*'roc'"):
            result.plot(name)
    if changes.keys() & {"fn", "capacity"}:
        assert "equal cost" not in drawn(result, "roc")


def test_matrices_of_different_cases_are_not_compared_by_cost():
    assert cc.matrix(["150,40;60,250", "250,45;5,200"]).charts == ("confusion", "roc")


def test_scores_on_another_scale_stay_off_the_axis_of_thresholds(judge, drawn):
    result = judge(score=["forest", "amount"])
    assert "amount" not in drawn(result, "threshold")
    assert "amount" in drawn(result, "depth")


def test_a_lift_marks_its_best_depth_and_its_budget(judge, drawn):
    result = judge(cc.lift, budget=400, contact_cost=2)
    lines, best = drawn(result, "depth"), result.models["forest"].best
    assert lines["forest"][1][0] == pytest.approx([best.depth, best.total_cost])
    assert lines["end of the budget"][0][0, 0] == 0.2


def test_a_model_keeps_its_colour_and_the_users_settings_are_left_alone(judge):
    result, colours = judge(), {"logistic": set(), "forest": set()}
    with mpl.rc_context({"font.size": 17, "svg.fonttype": "path"}):
        before = dict(mpl.rcParams)
        for name in result.charts:
            ax = Figure().add_subplot()
            assert result.plot(name, ax) is ax
            for line in ax.lines:
                colours.get(line.get_label(), set()).add(line.get_color())
        assert before == dict(mpl.rcParams)
    assert [len(each) for each in colours.values()] == [1, 1]
    assert colours["logistic"] != colours["forest"]


def test_without_axes_it_opens_a_figure_that_holds_its_legend(judge):
    from matplotlib import pyplot

    ax = judge().plot("cost_curves")
    ax.figure.draw_without_rendering()
    assert ax.figure is pyplot.gcf()
    assert all(ax.figure.bbox.contains(*xy) for xy in ax.get_legend().get_window_extent().corners())
    pyplot.close(ax.figure)


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_a_file_has_the_same_bytes_whatever_the_users_settings(judge, kind):
    first = drawing.render(catalogue.Subject(judge()), "cost_curves", kind)
    with mpl.rc_context({"font.size": 17, "text.usetex": True, "axes.facecolor": "black"}):
        assert drawing.render(catalogue.Subject(judge()), "cost_curves", kind) == first
    assert not re.search(rb"CreationDate|dc:date", first[0])


def test_names_stay_whole_and_are_not_mathematics(credit):
    names = {"logistic": r"_from $\nope to $5", "forest": "boosted trees, " * 4}
    table = credit.rename(names).with_columns(pl.col("actual").replace({"good": "$a^$"}))
    result = cc.evaluate(table, actual="actual", positive="bad", score=list(names.values()))
    ax = result.plot("confusion", Figure().add_subplot())
    ax.figure.draw_without_rendering()
    shown = {tuple(text.get_text().split()) for text in ax.get_legend().get_texts()}
    assert shown == {tuple(name.split()) for name in names.values()}
    assert "$a^$" in [label.get_text() for label in ax.get_xticklabels()]


def test_a_character_that_no_font_has_is_reported_once():
    # No font has a character that Unicode leaves unassigned.
    result = cc.matrix({"model \u0378": [[5, 1], [2, 9]]})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result.plot("roc", Figure().add_subplot())
    assert [str(w.message)[:17] for w in caught] == ["No installed font"]
    assert drawing.render(catalogue.Subject(result), "roc", "svg")[1] == []
    assert fonts.families(["Ωμέγα", "дефолт"]) == ((fonts.MAIN,), [])


def test_past_seven_models_the_cheapest_are_drawn_and_the_legend_says_so():
    result = cc.matrix({f"m{j}": [[50 + j, 50 - j], [10, 90]] for j in range(9)})
    legend = result.plot("roc", Figure().add_subplot()).get_legend()
    assert legend.get_title().get_text() == "The 7 cheapest of 9 models."
    assert [t.get_text() for t in legend.get_texts()][:7] == [f"m{j}" for j in range(8, 1, -1)]
