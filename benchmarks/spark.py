"""Time one model on Spark beside MLlib's BinaryClassificationEvaluator, and count the jobs.

    python -m benchmarks.spark [--rows 2000000] [--repeats 2]

Spark runs on this machine's cores and its loopback address, and reads a Parquet file that is not
cached. Each time is the best of the repeats, so the first run's compiling is left out. The
evaluator gives only the AUC: from 1,000 bins by default, and exactly with `numBins=0`.

The exit status is 1 if an AUC is off by more than its stated bound, or constant costs take more
than six jobs.
"""

import argparse
import math
import os
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.sql import SparkSession

import countcost as cc

MOST_JOBS = 6


def write_cases(path, rows):
    """Calibrated probabilities with an AUC of about 0.86, for 10% of positives."""
    rng = np.random.default_rng(0)
    actual = (rng.random(rows) < 0.1).astype(np.int8)
    score = 1 / (1 + 9 * np.exp(1.125 - 1.5 * rng.normal(1.5 * actual)))
    table = pl.DataFrame({"actual": actual, "score": score, "amount": rng.lognormal(2, 1, rows)})
    table.write_parquet(path, row_group_size=2**17)


@contextmanager
def local_spark(folder):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    try:
        yield spark
    finally:
        spark.stop()


def timed(context, name, work, repeats):
    """The best time, and the last run's jobs and answer."""
    best = math.inf
    for repeat in range(repeats):
        context.setJobGroup(group := f"{name} {repeat}", name)
        start = time.perf_counter()
        answer = work()
        best = min(best, time.perf_counter() - start)
    # The tracker hears of jobs through a queue.
    context._jsc.sc().listenerBus().waitUntilEmpty()
    return best, len(context.statusTracker().getJobIdsForGroup(group)), answer


def by_mllib(frame, bins):
    """The AUC, for which it states no bound unless it is exact."""
    columns = {"rawPredictionCol": "score", "labelCol": "actual"}
    auc = BinaryClassificationEvaluator(**columns, numBins=bins).evaluate(frame)
    return auc, math.inf if bins else 0.0


def by_countcost(frame, miss):
    model = cc.evaluate(frame, actual="actual", score="score", fn=miss, fp=1).models["score"]
    return model.metrics["auc"], (model.error_bounds or {}).get("auc", 0.0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    given = parser.parse_args()
    contestants = {
        "BinaryClassificationEvaluator": (partial(by_mllib, bins=1_000), math.inf),
        "BinaryClassificationEvaluator, exact": (partial(by_mllib, bins=0), math.inf),
        "cc.evaluate, constant costs": (partial(by_countcost, miss=5), MOST_JOBS),
        "cc.evaluate, per-row costs": (partial(by_countcost, miss="amount"), math.inf),
    }
    failed = False
    with tempfile.TemporaryDirectory() as folder, local_spark(Path(folder)) as spark:
        write_cases(path := Path(folder) / "cases.parquet", given.rows)
        exact = cc.ranking(*pl.read_parquet(path, columns=["actual", "score"])).auc
        frame = spark.read.parquet(str(path))
        print(f"Spark {spark.version}, {given.rows:,} rows, {os.cpu_count()} cores")
        print(f"{'work':<38}{'seconds':>9}{'jobs':>6}{'error in AUC':>14}")
        for name, (work, most) in contestants.items():
            run = partial(work, frame)
            seconds, jobs, (auc, bound) = timed(spark.sparkContext, name, run, given.repeats)
            missed = jobs > most or not abs(auc - exact) <= bound + 1e-9
            line = f"{name:<38}{seconds:>9.1f}{jobs:>6}{abs(auc - exact):>14.1e}"
            print(line + "  MISSED" * missed, flush=True)
            failed |= missed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
