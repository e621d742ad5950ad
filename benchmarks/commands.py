"""Time whole commands, from start to exit, and check their answers.

    python -m benchmarks.commands [--csv-rows 10000000] [--rows 1000000 10000000 100000000]

The data is made in a temporary folder, or kept in --folder. Each time is the best of the repeats,
and memory is the peak resident size. The exit status is 1 if a target is missed.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

MISS, ALARM = 5, 1
MOST_MEMORY = 1 << 30
COUNTCOST = [sys.executable, "-m", "countcost"]
MODEL = ["--score", "score", "--fn", str(MISS), "--fp", str(ALARM)]
BY_ROW = ["--score", "score", "--fn", "amount", "--fp", str(ALARM)]

PEER = f"""
import json, sys
import numpy as np, pandas as pd
from sklearn import metrics

table = pd.read_csv(sys.argv[1])
actual, score = table["actual"].to_numpy(), table["score"].to_numpy()
_, fp, fn, _, thresholds = metrics.confusion_matrix_at_thresholds(actual, score)
costs = {MISS} * fn + {ALARM} * fp
flagged = score >= thresholds[costs.argmin()]
print(json.dumps({{
    "total_cost": costs.min(),
    "threshold": thresholds[costs.argmin()],
    "confusion": metrics.confusion_matrix(actual, flagged, labels=[1, 0]).tolist(),
    "kappa": metrics.cohen_kappa_score(actual, flagged),
    "auc": metrics.roc_auc_score(actual, score),
    "average_precision": metrics.average_precision_score(actual, score),
}}))
"""

PEER_BY_ROW = f"""
import json, sys
import numpy as np, pandas as pd
from sklearn import isotonic, metrics

table = pd.read_parquet(sys.argv[1])
actual, score, amount = (table[name].to_numpy() for name in ("actual", "score", "amount"))
chance = isotonic.IsotonicRegression().fit_transform(score, actual)
flagged = chance * amount >= (1 - chance) * {ALARM}
print(json.dumps({{
    "total_cost": np.where(flagged, {ALARM} * (1 - actual), amount * actual).sum(),
    "confusion": metrics.confusion_matrix(actual, flagged, labels=[1, 0]).tolist(),
    "auc": metrics.roc_auc_score(actual, score),
}}))
"""

# The least that any evaluation must do: read the rows, and count score bins by class and fold.
ONE_PASS = """
import os, sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np, pyarrow.parquet as pq

BINS, FOLDS, cores = 4096, 10, os.cpu_count()
def count(core):
    file, counts = pq.ParquetFile(sys.argv[1]), np.zeros(BINS * 2 * FOLDS, dtype=np.int64)
    for group in range(core, file.num_row_groups, cores):
        rows = file.read_row_group(group, ["actual", "score"], use_threads=False)
        actual, score = (column.to_numpy() for column in rows.columns)
        fold = np.arange(len(score)) % FOLDS
        cell = ((score * (BINS - 1)).astype(np.intp) * 2 + actual) * FOLDS + fold
        counts += np.bincount(cell, minlength=len(counts))
    return counts
with ThreadPoolExecutor(cores) as pool:
    print(sum(pool.map(count, range(cores))).sum())
"""

# The answers by a plain sort, for tables too large for the peer.
SORTED = f"""
import json, sys
import numpy as np, polars as pl

table = pl.scan_parquet(sys.argv[1])
sides = (table.filter(actual=k).select("score").collect()["score"].to_numpy() for k in (1, 0))
positives, negatives = map(np.sort, sides)
def errors(cut):
    return np.searchsorted(positives, cut), len(negatives) - np.searchsorted(negatives, cut)
cuts = np.append(np.inf, positives[::-1])
costs = np.dot([{MISS}, {ALARM}], errors(cuts))
fn, fp = map(int, errors(float(sys.argv[2])))
print(json.dumps({{
    "total_cost": int(costs.min()),
    "threshold": cuts[costs.argmin()],
    "confusion": [[len(positives) - fn, fn], [fp, len(negatives) - fp]],
}}))
"""

THREE_MODELS = f"""
import time
import numpy as np
from countcost import evaluate

rng = np.random.default_rng(0)
actual = rng.random(1000) < 0.3
table = {{name: 1 / (1 + np.exp(1.5 - rng.normal(1.5 * actual))) for name in "abc"}}
table["actual"] = actual
start = time.perf_counter()
evaluate(table, actual="actual", score=list("abc"), fn={MISS}, fp={ALARM})
print(time.perf_counter() - start)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu: float
    peak: int
    output: str

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.cpu:7.2f} s CPU {self.peak / 2**20:6.0f} MiB"


def run(command):
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            sys.exit(err.read())
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(seconds, usage.ru_utime + usage.ru_stime, peak, out.read())


def in_turn(commands, repeats):
    """The quickest run of each command. They take turns, so that a busy spell slows them alike."""
    rounds = [[run(command) for command in commands] for _ in range(repeats)]
    return [min(runs, key=lambda one: one.seconds) for runs in zip(*rounds, strict=True)]


def simulate(path, rows):
    """Write 2 % positives, calibrated scores with an AUC of about 0.86, and an amount."""
    import numpy as np
    import polars as pl

    def batch(start):
        rng, size = np.random.default_rng(start), min(rows - start, 1_000_000)
        actual = (rng.random(size) < 0.02).astype(np.int64)
        score = 1 / (1 + 49 * np.exp(1.125 - 1.5 * rng.normal(1.5 * actual)))
        amount = rng.lognormal(1.5, 1, size).round(2)
        return pl.DataFrame({"actual": actual, "score": score, "amount": amount})

    table = pl.concat(map(batch, range(0, rows, 1_000_000)), rechunk=False)
    table.write_csv(path) if path.suffix == ".csv" else table.write_parquet(path)


def made(path, make, *arguments):
    """The path, once it exists. Another process makes it, as a child's peak starts from its
    parent's."""
    if not path.exists():
        maker = get_context("spawn").Process(target=make, args=(path, *arguments))
        maker.start()
        maker.join()
    return path


def data(folder, rows, suffix):
    return made(folder / f"{rows}{suffix}", simulate, rows)


def judged(findings_in, folder):
    """Print the findings for data in a folder, or in a temporary one. 1 if a target is missed."""
    missed = False
    with tempfile.TemporaryDirectory() as temporary:
        folder = folder or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for finding, met in findings_in(folder):
            missed |= not met
            print(f"  {finding}{'' if met else '  missed'}", flush=True)
    return int(missed)


def labelled(command, path, *more, model=MODEL):
    return [*COUNTCOST, command, path, "--actual", "actual", *model, "--json", *more]


def model_of(result):
    return json.loads(result.output)["models"]["score"]


def agree(ours, theirs):
    for name, value in theirs.items():
        mine = float(ours[name]) if name != "confusion" else ours[name]
        if not (mine == value or (name != "confusion" and math.isclose(mine, value))):
            sys.exit(f"The answers differ on {name}: {mine} against {value}.")


def against_peer(folder, rows, repeats):
    path = data(folder, rows, ".csv")
    peer = [sys.executable, "-c", PEER, path]
    ours, theirs = in_turn([labelled("evaluate", path), peer], repeats)
    best = model_of(ours)["hindsight"]
    there = model_of(run(labelled("evaluate", path, "--threshold", best["threshold"])))
    agree(best | there["metrics"] | {"confusion": there["confusion"]}, json.loads(theirs.output))
    print(f"evaluate on {rows:,} rows of CSV; the answers agree")
    print(f"  countcost               {ours}\n  pandas and scikit-learn {theirs}")
    ratio = theirs.seconds / ours.seconds
    yield f"{ratio:.1f}x as fast (target 5x)", ratio >= 5
    yield f"{ours.peak / theirs.peak:.2f} of the memory (target 1)", ours.peak <= theirs.peak


def by_row_against_peer(folder, rows, repeats):
    """The two calibrate differently, so their policies are near each other and not the same."""
    path = data(folder, rows, ".parquet")
    commands = [labelled("evaluate", path, model=BY_ROW), [sys.executable, "-c", PEER_BY_ROW, path]]
    ours, theirs = in_turn(commands, repeats)
    model, peer = model_of(ours), json.loads(theirs.output)
    gap = model["total_cost"] / peer["total_cost"] - 1
    bound = (model["error_bounds"] or {"auc": 0})["auc"] + 1e-12
    if abs(gap) > 0.01 or abs(model["metrics"]["auc"] - peer["auc"]) > bound:
        sys.exit(f"The answers differ: {model} against {peer}.")
    print(f"evaluate on {rows:,} rows of Parquet, per-row costs; the costs differ by {gap:.2%}")
    print(f"  countcost               {ours}\n  pandas and scikit-learn {theirs}")
    ratio = theirs.seconds / ours.seconds
    yield f"{ratio:.1f}x as fast (target 5x)", ratio >= 5


def growth(folder, rows, per_row, repeats):
    """`per_row` keeps the seconds that a row took, by the table's size and the kind of costs."""
    path, out = data(folder, rows, ".parquet"), folder / "decisions.parquet"
    ours = [labelled("evaluate", path, model=model) for model in (MODEL, BY_ROW)]
    evaluated, by_row, floor = in_turn([*ours, [sys.executable, "-c", ONE_PASS, path]], repeats)
    model = model_of(evaluated)
    exact = json.loads(run([sys.executable, "-c", SORTED, path, model["threshold"]]).output)
    agree(model["hindsight"] | {"confusion": model["confusion"]}, exact)
    lifted = run(labelled("lift", path))
    agree(model_of(lifted)["best"], {"total_cost": exact["total_cost"]})
    decided = run([*COUNTCOST, "decide", path, *MODEL, "--out", out])
    out.unlink()
    print(f"{rows:,} rows of Parquet; the answers agree with a plain sort")
    print(f"  evaluate {evaluated}\n  per row  {by_row}\n  lift     {lifted}")
    print(f"  decide   {decided}\n  one pass {floor}")
    peak = max(one.peak for one in (evaluated, by_row, lifted, decided))
    yield f"{peak / 2**30:.2f} GiB at most (target 1)", peak <= MOST_MEMORY
    for costs, one, target in (("constant", evaluated, 5), ("per-row", by_row, 12)):
        per_row[rows, costs] = one.seconds / rows
        if rows >= 10**8:
            ratio = one.seconds / floor.seconds
            yield f"{costs} costs take {ratio:.1f}x one pass (target {target}x)", ratio <= target
        if rows > 10**7 and (10**7, costs) in per_row:
            ratio = per_row[rows, costs] / per_row[10**7, costs]
            yield f"and {ratio:.2f}x the time a row at 10 million (target 1.5x)", ratio <= 1.5


def start_up(folder, repeats):
    imports = [sys.executable, "-c", "import numpy, polars"]
    ours, bare = in_turn([labelled("evaluate", data(folder, 1000, ".csv")), imports], 3 * repeats)
    print(f"1,000 rows\n  evaluate             {ours}\n  import numpy, polars {bare}")
    ratio = ours.seconds / bare.seconds
    yield f"{ratio:.2f}x the imports (target 2x)", ratio <= 2
    three = min(float(run([sys.executable, "-c", THREE_MODELS]).output) for _ in range(repeats))
    yield f"{three:.3f} s for three models, after imports (target 0.2)", three <= 0.2


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--csv-rows", type=int, default=10**7, help="for the peers; 0 for none")
    parser.add_argument("--rows", type=int, nargs="*", default=[10**6, 10**7, 10**8])
    parser.add_argument("--repeats", type=int, default=3, help="lift and decide are run once")
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()

    def findings_in(folder):
        yield from start_up(folder, options.repeats)
        if options.csv_rows:
            yield from against_peer(folder, options.csv_rows, options.repeats)
            yield from by_row_against_peer(folder, options.csv_rows, options.repeats)
        per_row = {}
        for rows in options.rows:
            yield from growth(folder, rows, per_row, options.repeats)

    return judged(findings_in, options.folder)


if __name__ == "__main__":
    sys.exit(main())
