"""How often `monitor` raises a false alarm, how soon a true one, and how far its estimates err.

    python -m benchmarks.monitoring [alarms] [worlds] [estimates] [--samples N] [--nannyml PYTHON]

The census table is read from ../shared, and NannyML is run by the interpreter that `--nannyml`
names; each is left out if it is absent. Every sample learns its own policy.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

import countcost as cc
from countcost.engines.choosing import open_cases
from countcost.evaluation.monitoring.watch import watch
from countcost.problem.options import Options
from countcost.problem.schema import read_schema

SHARED = Path(__file__).parents[2] / "shared"
CENSUS = SHARED / "data/predictions/census_2015_2016.parquet"
FN, FP, LEARNED, PERIOD, YEAR, BATCH, RISE = 1, 3, 20_000, 2_000, 52, 5_000, 0.15
SEED = 73_421
# What a flagged positive, a missed one, a flagged negative and a passed one cost.
CELLS = np.array([0, FN, FP, 0])
# The cells whose cases become commoner, so that the cost rises.
RISES = {
    "more mistakes of both kinds": [0, 1, 1, 0],
    "more false positives": [0, 0, 1, 0],
    "more false negatives": [0, 1, 0, 0],
}
FRAUD = cc.read_costs(Path(__file__).parents[1] / "examples/fraud_costs.toml")


def census():
    return pl.read_parquet(CENSUS).with_columns(actual=pl.col("employed").cast(int))


def watched(table, policy, **options):
    """`monitor` without learning the policy again, which would take most of the time."""
    given = {"actual": "actual", "time": "time", "folds": False, "watching": True}
    options = Options(saved=policy._stored.rule, **given, **options)
    schema, loaded = read_schema(open_cases(table)[0], options)
    return watch(schema, loaded.engine(schema), policy._stored)


def raised(shares, which):
    """The cells' shares, with some made commoner by just enough to raise the cost by `RISE`."""
    cost, some = shares @ CELLS * (1 + RISE), shares * which
    more = shares + some * (cost - shares @ CELLS) / (some @ CELLS - cost * some.sum())
    return more / more.sum()


def alarms_of(random, policy, shares_by_period):
    """Under one threshold and constant costs, the alarm sees only how many cases each cell has."""
    counts = np.array([random.multinomial(PERIOD, shares) for shares in shares_by_period])
    table = {
        "time": np.repeat(np.arange(len(counts)), 4),
        "actual": np.tile([1, 1, 0, 0], len(counts)),
        "score": np.tile([1.0, 0.0, 1.0, 0.0], len(counts)),
        "cases": counts.ravel(),
    }
    return [one.alarm for one in watched(table, policy, count="cases").periods]


def alarms(samples):
    people, late = census().select("actual", "score"), 44
    actual, score = people["actual"].to_numpy(), people["score"].to_numpy()
    false, caught = 0, {(name, start): [] for name in RISES for start in (0, late)}
    for sample in range(samples):
        random = np.random.default_rng([SEED, 0, sample])
        past = people[random.integers(people.height, size=LEARNED)]
        policy = cc.evaluate(past, actual="actual", score="score", fn=FN, fp=FP).policy()
        cell = 2 * (1 - actual) + (score < policy.threshold)
        shares = np.bincount(cell) / len(cell)
        false += any(alarms_of(random, policy, [shares] * YEAR))
        for (name, start), record in caught.items():
            on = alarms_of(random, policy, [shares] * start + [raised(shares, RISES[name])] * 4)
            # A false alarm that was already on has caught nothing.
            record += [] if start and on[start - 1] else [any(on[start:])]
    print(f"A stable year of {YEAR} periods raised a false alarm in {false / samples:.1%}.\n")
    print(f"| A {RISE:.0%} rise | Caught in four, from period 1 | From period {late + 1} |")
    print("|---|--:|--:|")
    for name in RISES:
        print(f"| {name} | {np.mean(caught[name, 0]):.1%} | {np.mean(caught[name, late]):.1%} |")


def payments(random, cases, size):
    risk = random.normal(-4.6, 1.9, cases)
    is_fraud = random.random(cases) < expit(risk)
    table = {"time": np.arange(cases) // size, "score": expit(0.8 * risk + 2)}
    table["amount"] = random.lognormal(4.4, 1.0, cases)
    return pl.DataFrame(table | {"actual": np.where(is_fraud, "fraud", "legit")})


def patients(random, cases, size):
    risk = random.normal(-1.5, 1.5, cases)
    actual = (random.random(cases) < expit(risk)).astype(int)
    return pl.DataFrame({"time": np.arange(cases) // size, "score": expit(risk), "actual": actual})


BY_AMOUNT = {"positive": "fraud", "costs": FRAUD}
# How cases are drawn, how many are learned on and how many a period has, and the policy's options.
WORLDS = {
    "costs by amount": (payments, 5_000, 1_750, BY_AMOUNT),
    "costs by amount, small periods": (payments, 5_000, 100, BY_AMOUNT),
    "a capacity": (payments, 5_000, 250, BY_AMOUNT | {"capacity": {"review": 10}, "per": "time"}),
    "rare large gains": (
        payments,
        20_000,
        250,
        {"positive": "fraud", "profit": True, "tp": "amount", "fp": -5},
    ),
    "learned on 300": (patients, 300, 1_000, {"fn": 4, "fp": 1}),
    "recall of 90 %": (patients, 20_000, 200, {"fn": 1, "fp": 1, "require": "recall >= 90%"}),
}


def worlds(samples):
    print("| World | Learned on | A period | Cost alarm | Any drift | Intervals that cover |")
    print("|---|--:|--:|--:|--:|--:|")
    for place, (name, (draw, learned, size, options)) in enumerate(WORLDS.items()):
        found = []
        for sample in range(samples):
            random = np.random.default_rng([SEED, 3, place, sample])
            past = draw(random, learned, size)
            policy = cc.evaluate(past, actual="actual", score="score", **options).policy()
            year = watched(draw(random, YEAR * size, size), policy)
            # The truth is taken from the year's other periods.
            total = year.change.mean_cost * YEAR
            truths = [(total - one.mean_cost) / (YEAR - 1) for one in year.periods]
            ends = np.array([one.interval for one in year.periods])
            found.append(
                [
                    any(one.alarm for one in year.periods),
                    any(one.drift for one in year.periods),
                    np.mean((ends[:, 0] <= truths) & (truths <= ends[:, 1])),
                    any(check.broken for one in year.periods for check in one.requirements or ()),
                ]
            )
        *shares, broken = np.mean(found, axis=0)
        name += f" (shown broken in {broken:.1%})" if "require" in options else ""
        cells = " | ".join(f"{share:.1%}" for share in shares)
        print(f"| {name} | {learned:,} | {size:,} | {cells} |", flush=True)


def shifts(later, batches):
    """The year 2016 in whole batches, and batches drawn from it under each shift."""
    random = np.random.default_rng([SEED, 2])
    age, actual = later["age"].to_numpy(), later["actual"].to_numpy()

    def drawn(weights):
        return pl.concat(later[random.choice(len(age), BATCH, p=w / w.sum())] for w in weights)

    yield "2016 as it is", later.head(later.height // BATCH * BATCH)
    tilts = np.linspace(-1, 1, batches)
    yield "a shift in age", drawn(np.exp(t * (age - age.mean()) / age.std()) for t in tilts)
    shares = np.linspace(0.3, 0.7, batches)
    mixes = (np.where(actual, p / actual.mean(), (1 - p) / (1 - actual.mean())) for p in shares)
    yield "a shift in prevalence", drawn(mixes)


def by_nannyml(python, reference, batches):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("reference.parquet", "batches.parquet")]
        for table, path in zip((reference, batches), paths, strict=True):
            table.select("score", "action", "actual").write_parquet(path)
        command = [python, Path(__file__).with_name("nannyml_costs.py"), *paths, BATCH, FN, FP]
        quiet = os.environ | {"NML_DISABLE_USAGE_LOGGING": "1", "PYTHONPATH": ""}
        done = subprocess.run(
            list(map(str, command)), env=quiet, check=True, stdout=subprocess.PIPE
        )
    return json.loads(done.stdout.splitlines()[-1])


def estimates(python):
    earlier, later = (census().filter(year=year) for year in (2015, 2016))
    policy = cc.evaluate(earlier, actual="actual", score="score", fn=FN, fp=FP).policy()
    action = (pl.col("score") >= policy.threshold).cast(int).alias("action")
    print("| Mean absolute error | Batches | Covariate shift | Label shift | NannyML |")
    print("|---|--:|--:|--:|--:|")
    for name, table in shifts(later, 100):
        table = table.with_columns(action, time=pl.int_range(pl.len()) // BATCH)
        mistake = (pl.col("action") - pl.col("actual")).replace_strict({1: FP, 0: 0, -1: FN})
        truth = table.select(mistake).to_numpy().reshape(-1, BATCH).mean(axis=1)
        periods = cc.monitor(table.drop("actual"), policy=policy, time="time").periods
        guesses = [*np.transpose([list(vars(one.estimated).values()) for one in periods])]
        guesses += [by_nannyml(python, earlier.with_columns(action), table)] if python else []
        errors = " | ".join(f"{np.abs(truth - guess).mean():.4f}" for guess in guesses)
        print(f"| {name} | {len(truth)} | {errors} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--samples", type=int)
    parser.add_argument("--nannyml")
    asked = parser.parse_args()
    parts = {
        "alarms": lambda: alarms(asked.samples or 1_000),
        "worlds": lambda: worlds(asked.samples or 100),
        "estimates": lambda: estimates(asked.nannyml),
    }
    for part in asked.parts or parts:
        if part != "worlds" and not CENSUS.exists():
            print(f"The {part} are left out, as there is no census table.", file=sys.stderr)
            continue
        parts[part]()
        print(flush=True)
