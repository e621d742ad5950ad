"""The decision curve's figures, its intervals and its tables."""

import numpy as np
import pytest

import countcost as cc
from countcost.report.grids import leading

# From dcurves 1.1.7: dca(german_credit, outcome=actual == "bad", modelnames=["logistic"]). It needs
# pandas 2, so cannot be installed beside ours. Threshold, net benefit, that of "all", and
# net_intervention_avoided.
DCURVES = [
    (0.05, 0.2654736842, 0.2631578947, 0.044),
    (0.1, 0.2273333333, 0.2222222222, 0.046),
    (0.15, 0.1990588235, 0.1764705882, 0.128),
    (0.2, 0.17375, 0.125, 0.195),
    (0.3, 0.1325714286, 0.0, 0.3093333333),
    (0.4, 0.092, -0.1666666667, 0.388),
    (0.5, 0.055, -0.4, 0.455),
]
FIGURES = ["threshold", "net_benefit", "net_benefit_of_all", "interventions_avoided"]


@pytest.mark.parametrize("name", ["decision_curve", "net_benefit"])
def test_the_tables_agree_with_dcurves(judge, name):
    table = judge(score="logistic", fn=4).table(name)
    found = table.filter(table["threshold"].is_in([row[0] for row in DCURVES])).select(FIGURES)
    assert found.to_numpy() == pytest.approx(np.array(DCURVES) * [1, 1, 1, 100], abs=1e-8)


def test_a_clinician_gets_the_decision_curve_and_a_papers_figures(judge):
    result = judge(score="logistic", fn=4, threshold=0.2)
    assert list(leading(result, None)) == []
    curve, accuracy = leading(result, 0.2)
    assert list(curve.rows[3]) == [
        "20% (yours)",
        "0.174 (0.145 to 0.204)",
        "0.125",
        "19.5 (11.9 to 25.9)",
    ]
    cells = dict(accuracy.rows)
    assert cells["Sensitivity (recall)"].startswith(f"{245 / 300:.3f} (")
    assert cells["Calibration slope"].startswith("0.806 (")
    assert len(cells) == 11 and all(" to " in cell for cell in cells.values())


@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_the_intervals_match_a_bootstrap(credit, judge, prevalence):
    bad, said = (credit["actual"] == "bad").to_numpy(), credit["logistic"].to_numpy()
    result = judge(score="logistic", fn=4, prevalence=prevalence and {"bad": prevalence})
    row = result.table("decision_curve").row(3, named=True)
    mass = np.random.default_rng(0).exponential(size=(4_000, len(bad)))
    if prevalence:
        mass *= np.where(bad, 0.1 / (mass @ bad)[:, None], 0.9 / (mass @ ~bad)[:, None])
        said = said / 3 / (said / 3 + (1 - said) * 9 / 7)
    mass, worth = mass / mass.sum(axis=1, keepdims=True), np.where(bad, 1, -0.25)
    for prefix, draws in (
        ("", mass @ (worth * (said >= 0.2))),
        ("avoided_", -400 * mass @ (worth * (said < 0.2))),
    ):
        found = [row[f"{prefix}low"], row[f"{prefix}high"]]
        assert found == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.2 * draws.std())


@pytest.mark.parametrize(
    ("changes", "has_one"),
    [
        ({"weight": "weight"}, False),
        ({"group": "amount"}, False),
        ({"score": "amount"}, False),
        ({"score": "amount", "threshold": 3_000}, True),
        ({"score": None, "predicted": "rule"}, True),
        ({"count": "count"}, True),
    ],
    ids=str,
)
def test_there_is_an_interval_only_where_it_holds(judge, changes, has_one):
    result = judge(**changes)
    assert result.table("decision_curve")["low"].is_not_null().to_list()[:7] == [has_one] * 7
    assert ("no interval" in next(leading(result, 1 / 6)).note) != has_one


def test_a_probability_equal_to_the_threshold_is_flagged():
    for share in (0.03, 0.07, 0.1, 0.3, 0.35, 0.9):
        table = {"y": [1, 0], "p": [share, 0.01]}
        result = cc.evaluate(table, actual="y", score="p", fn=(1 - share) / share, fp=1)
        assert (share, 0.5) in result.table("decision_curve").select(FIGURES[:2]).rows()
