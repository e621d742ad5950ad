"""Time wide and awkward jobs against release 1.0, through the command line.

    python -m benchmarks.jobs [--only labels] [--folder data]

Release 1.0 is taken from this repository's history, and runs on the same libraries. The exit
status is 1 if a target is missed.
"""

import argparse
import io
import json
import math
import re
import subprocess
import sys
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.commands import COUNTCOST, in_turn, judged, made, run

RELEASE = "5c24aed"
COSTS = ["--actual", "actual", "--fn", "5", "--fp", "1"]

# Trains one candidate on a whole table, and prints what it saves a case on another.
ON_NEW_CASES = """
import sys
import numpy as np, polars as pl
from countcost.learn import train

table, new, (model, method) = sys.argv[1], pl.read_parquet(sys.argv[2]), sys.argv[3].split("+")
found = train(table, target="actual", fn=5, fp=1, models=model, methods=method, folds=2)
flagged = np.asarray(found.estimator.predict(new.drop("actual"))).astype(str) == "1"
actual = new["actual"].to_numpy() == 1
cost = 5 * np.mean(actual & ~flagged) + np.mean(~actual & flagged)
print(min(5 * actual.mean(), 1 - actual.mean()) - cost)
"""


def probabilities(path):
    import numpy as np
    import polars as pl

    rng, rows, classes = np.random.default_rng(0), 10_000, 300
    actual = rng.integers(classes, size=rows)
    odds = np.exp(3 * rng.normal(3 * (actual[:, None] == np.arange(classes))))
    table = pl.DataFrame(odds / odds.sum(1, keepdims=True), [f"p_c{k}" for k in range(classes)])
    table.with_columns(actual=pl.Series([f"c{k}" for k in actual])).write_parquet(path)


def labels(path):
    import numpy as np
    import polars as pl

    rng, rows, classes = np.random.default_rng(0), 50_000, 1_000
    actual = rng.integers(classes, size=rows)
    guess = np.where(rng.random(rows) < 0.75, actual, rng.integers(classes, size=rows))
    pl.DataFrame({"actual": actual, "guess": guess}).write_parquet(path)


def scores(rng, rows, models):
    import numpy as np
    import polars as pl

    actual = rng.random(rows) < 0.1
    shared, table = rng.normal(size=rows), {"actual": actual.astype(np.int64)}
    for m, gap in enumerate(np.linspace(1.5, 1.2, models)):
        seen = gap * actual + 0.8 * shared + 0.6 * rng.normal(size=rows)
        table[f"m{m}"] = 1 / (1 + 9 * np.exp(gap**2 / 2 - gap * seen))
    return pl.DataFrame(table)


def small_files(path):
    import numpy as np

    path.mkdir()
    for part in range(2_000):
        scores(np.random.default_rng(part), 500, 1).write_parquet(path / f"{part:04}.parquet")


def one_file(path, files):
    import polars as pl

    pl.read_parquet(files).write_parquet(path)


def many_models(path):
    import numpy as np

    scores(np.random.default_rng(0), 50_000, 100).write_parquet(path)


def features(path, seed=0, rows=10_000):
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 12))
    kind = rng.integers(6, size=rows)
    odds = -2.2 + x[:, 0] - 0.7 * x[:, 1] + 0.8 * x[:, 2] * x[:, 3] + abs(x[:, 4]) - 0.3 * kind
    table = pl.DataFrame(x, [f"x{j}" for j in range(12)])
    actual = (rng.logistic(size=rows) < odds).astype(np.int64)
    table.with_columns(kind=np.array(list("abcdef"))[kind], actual=actual).write_parquet(path)


def first(key):
    """One figure of the first model, which both releases must give."""
    return lambda output: next(iter(json.loads(output)["models"].values()))["metrics"][key]


def total_cost(text):
    return float(re.search(r"^guess +([\d,]+) ", text, re.MULTILINE)[1].replace(",", ""))


@dataclass(frozen=True)
class Job:
    title: str
    make: Callable
    command: list[str]
    target: float
    same: Callable | None = None
    most_memory: float = math.inf
    # The JSON of a million costs is 100 MB, so that job is timed on its text.
    output: tuple[str, ...] = ("--json",)
    repeats: int = 1


JOBS = {
    "probabilities": Job(
        "--proba, 300 classes, 10,000 rows",
        probabilities,
        ["evaluate", "--actual", "actual", "--proba", "p_{}"],
        10,
        first("auc"),
        most_memory=500 * 2**20,
        repeats=3,
    ),
    "labels": Job(
        "--predicted, 1,000 classes, 50,000 rows",
        labels,
        ["evaluate", "--actual", "actual", "--predicted", "guess"],
        20,
        total_cost,
        output=(),
    ),
    "files": Job(
        "2,000 Parquet files of 500 rows",
        small_files,
        ["evaluate", *COSTS, "--score", "m0"],
        5,
        first("auc"),
        repeats=7,
    ),
    "models": Job(
        "100 models, 50,000 rows",
        many_models,
        ["evaluate", *COSTS, *(f"--score=m{m}" for m in range(100))],
        3,
        first("auc"),
        repeats=7,
    ),
    "train": Job("train, 10,000 rows", features, ["train", "--target", *COSTS[1:]], 2),
}


def old_release(folder):
    """What goes before a command, for it to run on release 1.0."""
    root, here = folder / RELEASE, Path(__file__).parent
    if not root.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=here.parent)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(root, filter="data")
    return ["env", f"PYTHONPATH={root / 'src'}"]


def both(folder, job, path, repeats=1):
    """The job's runs on this release and on 1.0."""
    command = [*COUNTCOST, job.command[0], path, *job.command[1:], *job.output]
    return in_turn([command, [*old_release(folder), *command]], repeats)


def savings_on_new_cases(folder, path, runs):
    """What each release's winner saves on 500,000 new cases. Their own estimates of that allow for
    selection in different ways, so they cannot be compared."""
    new = made(folder / "new_cases.parquet", features, 2**31, 500_000)
    for release, one in zip(([], old_release(folder)), runs, strict=True):
        best = json.loads(one.output)["verdict"]["best"]
        yield float(run([*release, sys.executable, "-c", ON_NEW_CASES, path, new, best]).output)


def trial(folder, name, repeats):
    job = JOBS[name]
    repeats = repeats or job.repeats
    path = made(folder / (name if name == "files" else f"{name}.parquet"), job.make)
    now, before = both(folder, job, path, repeats)
    print(f"{job.title}\n  now         {now}\n  release 1.0 {before}")
    results = [now.output, before.output]
    if job.same and not math.isclose(*map(job.same, results)):
        sys.exit(f"The answers differ: {list(map(job.same, results))}.")
    ratio = before.seconds / now.seconds
    yield f"{ratio:.1f}x as fast (target {job.target}x)", ratio >= job.target
    if name == "files":
        alone = both(folder, job, made(folder / "one.parquet", one_file, path), repeats)
        print(f"  as one file {alone[0]}\n  release 1.0 {alone[1]}")
        ratio = (before.seconds - alone[1].seconds) / (now.seconds - alone[0].seconds)
        yield f"the files add {ratio:.1f}x less time (target {job.target}x)", ratio >= job.target
    if job.most_memory < math.inf:
        finding = f"{now.peak / 2**20:.0f} MiB (target {job.most_memory / 2**20:.0f})"
        yield finding, now.peak <= job.most_memory
    if name == "train":
        ours, theirs = savings_on_new_cases(folder, path, (now, before))
        yield f"saves {ours:.4f} a new case (target {theirs:.4f})", ours >= theirs


def savings_by_table(folder, tables):
    """`train` on more tables of the same world."""
    gaps = []
    for seed in range(1, tables + 1):
        path = made(folder / f"train-{seed}.parquet", features, seed)
        runs = both(folder, JOBS["train"], path)
        ours, theirs = savings_on_new_cases(folder, path, runs)
        winners = [json.loads(one.output)["verdict"]["best"] for one in runs]
        print(f"{winners[0]:24}{ours:.4f}   1.0: {winners[1]:24}{theirs:.4f}", flush=True)
        gaps.append(ours - theirs)
    error = stdev(gaps) / math.sqrt(tables) if tables > 1 else math.nan
    print(f"Saves {fmean(gaps):+.4f} a case more than 1.0, with a standard error of {error:.4f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="*", choices=list(JOBS), default=list(JOBS))
    parser.add_argument("--repeats", type=int, help="by default, more for shorter jobs")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--tables", type=int, default=0, help="compare train's savings on more")
    options = parser.parse_args()

    def findings_in(folder):
        for name in options.only:
            yield from trial(folder, name, options.repeats)
        if options.tables:
            savings_by_table(folder, options.tables)

    return judged(findings_in, options.folder)


if __name__ == "__main__":
    sys.exit(main())
