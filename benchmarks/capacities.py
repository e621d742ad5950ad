"""How much longer two capacities take than one, through the public calls.

python -m benchmarks.capacities [ROWS]

Each figure is the least processor time of a few runs, on simulated payments in memory.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import countcost as cc

COSTS = Path(__file__).parents[1] / "examples/fraud_two_queues.toml"
# The number of periods, and the capacities of review and of sms in each.
SETTINGS = [(1, 2_000, 20_000), (365, 10, 200), (365, "5%", "20%"), (20_000, "5%", "20%")]


def payments(rows: int, periods: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    p = random.beta(0.5, 6, rows)
    actual = np.where(random.random(rows) < p, "fraud", "legit")
    amount, day = random.lognormal(4, 1.2, rows).round(2), random.integers(0, periods, rows)
    return pl.DataFrame({"actual": actual, "p": p, "amount": amount, "day": day})


def decide(table: pl.DataFrame, capacity: dict[str, object]) -> object:
    chances = {"fraud": table["p"], "legit": 1 - table["p"]}
    return cc.decide(chances, COSTS, data=table, capacity=capacity, per="day")


def evaluate(table: pl.DataFrame, capacity: dict[str, object]) -> object:
    options = {"actual": "actual", "positive": "fraud", "score": "p", "per": "day"}
    return cc.evaluate(table, costs=COSTS, capacity=capacity, **options)


def seconds(call: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def main(rows: int = 1_000_000) -> None:
    warnings.simplefilter("ignore")
    print("| Call | Periods | review, sms | One cap, s | Two caps, s | Ratio |")
    print("|---|--:|---|--:|--:|--:|")
    for call, runs in ((decide, 3), (evaluate, 1)):
        for periods, review, sms in SETTINGS:
            table = payments(rows, periods)
            caps = ({"review": review}, {"review": review, "sms": sms})
            one, two = (seconds(partial(call, table, capacity), runs) for capacity in caps)
            figures = f"{one:.2f} | {two:.2f} | {two / one:.1f}"
            print(f"| `{call.__name__}` | {periods:,} | {review}, {sms} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
