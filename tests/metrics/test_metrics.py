"""One set of invariants over every declared metric, and the label metrics against a peer."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from countcost import confusion, ranking
from countcost.metrics.calibration import Forecasts
from countcost.metrics.confusion import Confusion
from countcost.metrics.registry import (
    METRICS,
    calibration_metrics,
    confusion_metrics,
    label_metric_draws,
    probability_terms,
    ranking_metrics,
)

ROWS = st.lists(
    st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(0, 8), st.integers(0, 3)),
    min_size=1,
    max_size=25,
).filter(lambda rows: any(weight for *_, weight in rows))
SIZES = st.sampled_from([2, 3])


def measure(rows, size, names=(0, 1, 2), weighted=True):
    """Every metric, for rows of (actual, predicted, eighths, weight). Class 0 is positive."""
    actual, predicted, eighths, weights = np.array(rows).T
    actual, predicted, scores = actual % size, predicted % size, eighths / 8
    weights = weights if weighted else None
    spelt = [[names[k] for k in column] for column in (actual, predicted)]
    counts = confusion(*spelt, weights, classes=names[:size], positive=names[0])
    terms = probability_terms(actual, [scores, *[(1 - scores) / (size - 1)] * (size - 1)])
    mass = np.ones(len(actual)) if weights is None else weights.astype(float)
    forecasts = Forecasts(*(column[mass > 0] for column in (actual == 0, scores, mass)))
    return {
        **confusion_metrics(counts),
        **ranking_metrics(ranking(actual == 0, scores, weights)),
        **{name: np.average(column, weights=weights) for name, column in terms.items()},
        **calibration_metrics(forecasts),
    }


def same(found, wanted):
    assert found == pytest.approx(wanted, abs=1e-12, nan_ok=True)


@given(ROWS, SIZES)
def test_every_metric_stays_in_its_range(rows, size):
    found = measure(rows, size)
    assert list(found) == list(METRICS)
    for name, value in found.items():
        assert math.isnan(value) or METRICS[name].low <= value <= METRICS[name].high, name
        assert not math.isinf(value), name


@given(ROWS, SIZES)
def test_row_order_and_label_type_change_nothing(rows, size):
    wanted = measure(rows, size)
    same(measure(sorted(rows, reverse=True), size), wanted)
    same(measure(rows, size, names=("z", "m", "a")), wanted)
    same(measure(rows, size, names=(True, False, 2.5)), wanted)


@given(ROWS, SIZES)
def test_a_weight_is_a_repetition(rows, size):
    repeated = [row for row in rows for _ in range(row[-1])]
    same(measure(repeated, size, weighted=False), measure(rows, size))


def test_a_better_model_moves_every_metric_its_declared_way():
    def model(right):
        return measure([(0, 0, 7, right), (0, 1, 1, 2), (1, 1, 1, right), (1, 0, 7, 1)], 2)

    worse, better = model(3), model(9)
    for name, metric in METRICS.items():
        target = {"higher": 1e9, "lower": -1e9, "nearer 0": 0, "nearer 1": 1}[metric.direction]
        assert abs(better[name] - target) < abs(worse[name] - target), name


@pytest.mark.parametrize("size", [2, 3, 5])
def test_label_metrics_match_scikit_learn(size):
    rng = np.random.default_rng(size)
    actual, predicted = rng.integers(0, size, (2, 60))
    # With five classes, the last is never predicted, so its precision is undefined.
    pair, weights = (actual, np.minimum(predicted, 3)), {"sample_weight": rng.random(60)}
    wanted = {
        "balanced_accuracy": peer.balanced_accuracy_score(*pair, **weights),
        "kappa_linear": peer.cohen_kappa_score(*pair, weights="linear", **weights),
        "kappa_quadratic": peer.cohen_kappa_score(*pair, weights="quadratic", **weights),
        "mcc": peer.matthews_corrcoef(*pair, **weights),
    }
    for kind in ("macro", "micro", "weighted"):
        rates = peer.precision_recall_fscore_support(
            *pair, average=kind, zero_division=np.nan, **weights
        )
        wanted |= {f"{n}_{kind}": rates[k] for k, n in enumerate(["precision", "recall", "f1"])}
    found = confusion_metrics(confusion(*pair, weights["sample_weight"]))
    same({name: found[name] for name in wanted}, wanted)


@pytest.mark.parametrize(("classes", "positive"), [("ab", 1), ("abc", 0), ("abc", None)])
def test_draws_match_one_matrix_at_a_time(classes, positive):
    stack = np.random.default_rng(0).integers(0, 3, (40, len(classes), len(classes)))
    names = [name for name, metric in METRICS.items() if metric.source == "confusion"]
    draws = label_metric_draws(stack, positive, names)
    label = None if positive is None else classes[positive]
    for place, counts in enumerate(stack):
        wanted = confusion_metrics(Confusion(counts, tuple(classes), tuple(classes), label))
        same({name: draws[name][place] for name in names}, wanted)


def test_the_manual_lists_every_metric_as_declared():
    page = (Path(__file__).parents[2] / "docs/metrics.md").read_text(encoding="utf-8")
    table = page.partition("|---|---|---|---|---|\n")[2].partition("\n\n")[0]
    assert table.splitlines() == [
        f"| `{m.name}` | {m.formula} | {m.low:g} to {m.high:g} | {m.direction} | "
        f"{', '.join(m.synonyms)} |"
        for m in METRICS.values()
    ]


def test_the_default_metrics_do_not_import_scipy():
    script = (
        "import sys; from countcost import ranking;"
        "from countcost.metrics import registry as metrics;"
        "r = ranking([1, 0, 1], [3, 2, 1]); metrics.ranking_metrics(r); r.credit_profit();"
        "metrics.confusion_metrics(r.confusion(2)); sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
