"""Charts in the user's terms: for a paper, in profit, and for a bare ranking."""

import pickle

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn import metrics

import countcost as cc
from countcost.report.charts import catalogue


def axes():
    return Figure().add_subplot()


def legend(ax):
    return [" ".join(text.get_text().split()) for text in ax.get_legend().get_texts()]


def test_a_papers_charts_have_the_usual_axes_and_figures(judge):
    result = judge(score="logistic", fn=4)
    model = result.models["logistic"]
    auc = "AUC {:.3f} (95% CI {:.3f} to {:.3f})".format(
        model.metrics["auc"], *model.metric_intervals["auc"]
    )
    for name, x, y, entry in (
        ("roc", "1 - specificity", "Sensitivity", f"logistic, {auc}"),
        ("decision_curve", "Threshold probability", "Net benefit", "threshold probability 20%"),
        ("calibration", "Predicted probability", "Observed proportion", "slope 0.806, intercept"),
    ):
        ax = result.plot(name, axes())
        assert (ax.get_xlabel(), ax.get_ylabel()) == (x, y)
        assert any(entry in text for text in legend(ax))


def test_the_decision_curve_passes_through_the_given_threshold(judge, drawn):
    lines = drawn(judge(score="logistic", fn=4), "net_benefit")
    assert dict(lines["logistic"][0])[0.2] == pytest.approx(0.17375)
    assert lines["threshold probability 20%"][0][0, 0] == 0.2


@pytest.mark.parametrize(
    ("function", "name"), [(cc.evaluate, "threshold"), (cc.evaluate, "depth"), (cc.lift, "depth")]
)
def test_profit_is_the_cost_turned_over(judge, function, name):
    gains = judge(function, fn=None, tp=5, fp=-1, profit=True).plot(name, axes())
    costs = judge(function, fn=0, tp=-5, fp=1).plot(name, axes())
    for ours, theirs in zip(gains.lines, costs.lines, strict=True):
        assert ours.get_xydata() == pytest.approx(theirs.get_xydata() * [1, -1])
    assert gains.get_ylim() == pytest.approx(-np.array(costs.get_ylim())[::-1])
    assert gains.get_title("left").startswith("Profit") and "Profit" in gains.get_ylabel()


def test_under_profit_bars_rise_with_it_and_nothing_is_cheap(judge):
    result = judge(fn=None, tp=5, fp=-1, profit=True)
    bars = {bar.get_label(): bar[0].get_width() for bar in result.plot("costs", axes()).containers}
    assert bars["forest"] == pytest.approx(-1_000 * result.models["forest"].expected.mean_cost)
    subject = catalogue.Subject(result)
    for chart in catalogue.CHARTS.values():
        words = f"{chart.title_for(subject)} {chart.reading(subject)}".lower()
        assert "cost" not in words and "cheap" not in words


def test_thresholds_of_a_negated_score_are_on_the_users_scale(credit, drawn):
    table = credit.with_columns(points=(700 - 300 * pl.col("forest")).round())
    result = cc.evaluate(table, actual="actual", positive="bad", score="-points", fn=5, fp=1)
    curve, _ = drawn(result, "threshold")["-points"]
    flagged, bad = table["points"].to_numpy() <= curve[:, :1], table["actual"].to_numpy() == "bad"
    assert curve[:, 1] == pytest.approx(np.where(flagged, ~bad, 5 * bad).sum(axis=1))


def test_rankings_plot_side_by_side(credit):
    bad, ax, entries = credit["actual"] == "bad", axes(), []
    for name in ("logistic", "forest"):
        assert cc.ranking(bad, credit[name]).plot("roc", ax, label=name) is ax
        (line,) = (line for line in ax.lines if line.get_label() == name)
        wanted = metrics.roc_curve(bad, credit[name], drop_intermediate=False)[:2]
        assert line.get_xydata() == pytest.approx(np.column_stack(wanted))
        entries.append(f"{name}, AUC {metrics.roc_auc_score(bad, credit[name]):.3f}")
    assert legend(ax) == [*entries, "random"]
    assert len({line.get_color() for line in ax.lines if line.get_label() != "random"}) == 2


def test_a_pickled_ranking_draws_its_own_charts_and_no_others():
    ranks = pickle.loads(pickle.dumps(cc.ranking([1, 0, 1, 0], [4, 3, 2, 1])))
    assert isinstance(ranks, cc.Ranking)
    for name in ("precision_recall", "gains", "lift"):
        assert legend(ranks.plot(name, axes()))[0] == "model 1"
    with pytest.raises(cc.InputError, match=r"no chart 'costs'.*'roc'"):
        ranks.plot("costs")


def test_a_ranking_and_its_parts_display_as_short_tables():
    ranks = cc.ranking(["<b>", "no", "<b>", "no"], [4, 3, 2, 1], positive="<b>")
    assert "&lt;b&gt;" in ranks._repr_html_() and "<td>0.750</td>" in ranks._repr_html_()
    cut = ranks.cheapest(cc.Costs.binary(fn=5, fp=1))
    assert "threshold</th><td>2</td>" in cut._repr_html_()
    profit = ranks.expected_max_profit(lambda x: cc.Costs.binary(fn=x, fp=1), {5: 1})
    assert "mean_profit</th><td>2.25</td>" in profit._repr_html_()
