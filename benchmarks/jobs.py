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

from benchmarks.commands import COUNTCOST, judged, made, run

RELEASE = "5c24aed"
COSTS = ["--actual", "actual", "--fn", "5", "--fp", "1"]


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


def many_models(path):
    import numpy as np

    scores(np.random.default_rng(0), 50_000, 100).write_parquet(path)


def features(path):
    import numpy as np
    import polars as pl

    rng, rows = np.random.default_rng(0), 10_000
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


JOBS = {
    "probabilities": Job(
        "--proba, 300 classes, 10,000 rows",
        probabilities,
        ["evaluate", "--actual", "actual", "--proba", "p_{}"],
        10,
        first("auc"),
        most_memory=500 * 2**20,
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
    ),
    "models": Job(
        "100 models, 50,000 rows",
        many_models,
        ["evaluate", *COSTS, *(f"--score=m{m}" for m in range(100))],
        3,
        first("auc"),
    ),
    "train": Job("train, 10,000 rows", features, ["train", "--target", *COSTS[1:]], 2),
}


def old_release(folder):
    """The command that runs release 1.0."""
    root, here = folder / RELEASE, Path(__file__).parent
    if not root.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=here.parent)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(root, filter="data")
    return ["env", f"PYTHONPATH={root / 'src'}", *COUNTCOST]


def trial(folder, name, repeats):
    job = JOBS[name]
    path = made(folder / (name if name == "files" else f"{name}.parquet"), job.make)
    arguments = [job.command[0], path, *job.command[1:], *job.output]
    now, before = run([*COUNTCOST, *arguments], repeats), run([*old_release(folder), *arguments])
    print(f"{job.title}\n  now         {now}\n  release 1.0 {before}")
    results = [now.output, before.output]
    if job.same and not math.isclose(*map(job.same, results)):
        sys.exit(f"The answers differ: {list(map(job.same, results))}.")
    ratio = before.seconds / now.seconds
    yield f"{ratio:.1f}x as fast (target {job.target}x)", ratio >= job.target
    if job.most_memory < math.inf:
        finding = f"{now.peak / 2**20:.0f} MiB (target {job.most_memory / 2**20:.0f})"
        yield finding, now.peak <= job.most_memory
    if name == "train":
        ours, theirs = (json.loads(result)["expected"]["mean_saving"] for result in results)
        yield f"saves {ours:.4f} a case (target {theirs:.4f})", ours >= theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="*", choices=list(JOBS), default=list(JOBS))
    parser.add_argument("--repeats", type=int, default=2, help="release 1.0 is run once")
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()

    def findings_in(folder):
        for name in options.only:
            yield from trial(folder, name, options.repeats)

    return judged(findings_in, options.folder)


if __name__ == "__main__":
    sys.exit(main())
