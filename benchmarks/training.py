"""The default `train` beside scikit-learn's tuned threshold and empulse, on the same folds.

    python -m benchmarks.training FOLDER [--seeds N] [--tables german bank ...]
    python -m benchmarks.training FOLDER --quick      only time one default run of each table

FOLDER holds the tables named in `TABLES`. empulse is AGPL, so it is a peer here and never a
dependency. Install it, with xgboost, in an environment of its own; without it, it is skipped.
"""

import argparse
import subprocess
import sys
import time
import warnings
from collections import defaultdict
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn import config_context
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV
from threadpoolctl import threadpool_limits

from countcost import learn
from countcost.learn.compare.candidates import MODELS
from countcost.learn.compare.encoding import Encoder
from countcost.learn.estimators.fits import seeded
from countcost.tables.table import open_table

CELLS = ("tp", "fp", "fn", "tn")
PER_ROW = {cell: f"{cell}_cost" for cell in CELLS}
# The file, the target, the positive class and the costs.
TABLES = {
    "german": ("credit-g.arff", "class", "bad", {"tp": 0, "fp": 1, "fn": 5, "tn": 0}),
    "bank": ("bank_telemarketing.csv.gz", "subscribed", "1", PER_ROW),
    "churn": ("churn_tv.csv.gz", "churn", "1", PER_ROW),
    "pakdd": ("credit_pakdd.csv.gz", "default", "1", PER_ROW),
}


def total_cost(y, flagged, tp, fp, fn, tn):
    """Written out here, so that the peers and the winner are charged by the same few lines."""
    return float(np.where(y == 1, np.where(flagged, tp, fn), np.where(flagged, fp, tn)).sum())


def tuned(model):
    """scikit-learn's threshold search around one of train's own models, with the row's costs."""

    def fit(X, y, costs, seed):
        with config_context(enable_metadata_routing=True):
            scorer = make_scorer(total_cost, greater_is_better=False)
            scorer.set_score_request(**dict.fromkeys(CELLS, True))
            learner = seeded(MODELS[model](1.0)[-1], seed)
            return TunedThresholdClassifierCV(learner, scoring=scorer).fit(X, y, **costs)

    return fit


def empulse(name):
    """One of empulse's learners, at its defaults."""

    def fit(X, y, costs, seed):
        from empulse import models

        given = {f"{cell}_cost": values for cell, values in costs.items()}
        return seeded(getattr(models, name)(), seed).fit(X.astype(np.float64), y, **given)

    return fit


def peers():
    found = {f"TunedThresholdClassifierCV, {m}": tuned(m) for m in ("logistic", "boosting")}
    if not (find_spec("empulse") and find_spec("xgboost")):
        print("Skipping empulse: it and xgboost are not both installed.")
        return found
    print(f"empulse {version('empulse')}")
    return found | {f"empulse {n}": empulse(n) for n in ("CSLogitClassifier", "CSBoostClassifier")}


def one_seed(path, target, positive, cells, seed, rivals):
    """Each contender's total cost out of fold, and the result of `train`."""
    result = learn.train(path, target=target, positive=positive, seed=seed, **cells)
    table, said = open_table(path).features(), result.predictions
    y, fold = (said[target] == positive).to_numpy().astype(int), said["fold"].to_numpy()
    costs = {
        cell: table[entry].to_numpy() if isinstance(entry, str) else np.full(len(y), float(entry))
        for cell, entry in cells.items()
    }
    winner = total_cost(y, (said[result.verdict.best] == positive).to_numpy(), **costs)
    assert np.isclose(winner, result.candidates[0].total_cost)
    totals = {
        "train: the winner": winner,
        "train: allowing for selection": result.expected.mean_cost * len(y),
        "train: the best plain model": min(
            c.total_cost for c in result.candidates if c.method == "plain"
        ),
    }
    flagged = {name: np.zeros(len(y), dtype=bool) for name in rivals}
    features = table.select(result.features)
    for out in (fold == number for number in np.unique(fold)):
        encoder = Encoder().fit(features.filter(~out))
        seen, new = (encoder.transform(features.filter(rows)) for rows in (~out, out))
        own = {cell: values[~out] for cell, values in costs.items()}
        for name, fit in rivals.items():
            with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
                flagged[name][out] = fit(seen, y[~out], own, seed).predict(new) == 1
    totals |= {name: total_cost(y, flags, **costs) for name, flags in flagged.items()}
    if result.no_model:
        totals["no model"] = result.no_model.total_cost
    return totals, result


def compare(name, folder, seeds, rivals):
    file, *problem = TABLES[name]
    runs, winners = defaultdict(list), []
    for seed in range(seeds):
        totals, result = one_seed(folder / file, *problem, seed, rivals)
        winners.append(result.verdict.best)
        for contender, total in totals.items():
            runs[contender].append(total)
    baseline = result.baseline.total_cost
    print(f"\n{name}: baseline {baseline:,.0f}; winners {', '.join(winners)}")
    print(f"{'':40}{'mean cost':>12}{'1 - cost/baseline':>19}  cost by seed")
    for contender, totals in runs.items():
        mean, each = np.mean(totals), "  ".join(f"{total:,.0f}" for total in totals)
        print(f"{contender:40}{mean:12,.0f}{1 - mean / baseline:19.4f}  {each}", flush=True)


def time_command(name, folder):
    """The whole command, from its start to its exit."""
    file, target, positive, cells = TABLES[name]
    command = [sys.executable, "-m", "countcost", "train", str(folder / file), "--target", target]
    command += ["--positive", positive, *(f"--{cell}={entry}" for cell, entry in cells.items())]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    print(f"{name:8}{time.perf_counter() - start:6.0f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--seeds", type=int, help="5 for german and 2 for the others if not given")
    parser.add_argument("--quick", action="store_true", help="only time one default run of each")
    given = parser.parse_args()
    print(f"scikit-learn {version('scikit-learn')}")
    rivals = {} if given.quick else peers()
    for name in given.tables:
        if given.quick:
            time_command(name, given.folder)
        else:
            compare(name, given.folder, given.seeds or (5 if name == "german" else 2), rivals)


if __name__ == "__main__":
    main()
