"""Bias and coverage when a policy declines cases, and only a random few of those get an outcome.

Files are drawn from the census table, which is read from ../shared, at --fn 1 --fp 3. A policy
learned on 20,000 cases approves some, and 5 % of the others are let through. The truth is what the
policy that is judged costs on the whole table.

    python -m benchmarks.missing_outcomes [SAMPLES]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import countcost as cc

CENSUS = Path(__file__).parents[2] / "shared/data/predictions/census_2015_2016.parquet"
SEED, LEARNED_ON, LET_THROUGH, SAMPLES_TO_A_POLICY = 577_215, 20_000, 0.05, 50
GIVEN = {"actual": "employed", "score": "score", "fn": 1, "fp": 3}
# The number of cases, and the options; or None, for the policy that logged them.
WORLDS = {
    "the logging policy": (2_000, None),
    "the logging policy, larger file": (20_000, None),
    "a threshold of 0.6": (2_000, {"threshold": 0.6}),
    "learned from the logged file": (2_000, {}),
    "learned from it, larger file": (20_000, {}),
    "learned, at most 25 % approved": (2_000, {"capacity": {"1": "25%"}}),
    "learned, recall at least 80 %": (2_000, {"require": "recall >= 80%"}),
    "learned, propensity rises with score": (2_000, {}),
    "0.6, a miss costs a log-normal amount": (2_000, {"threshold": 0.6, "fn": "amount"}),
}


class Census:
    def __init__(self):
        self.table = pl.read_parquet(CENSUS, columns=["employed", "score"]).sort("score")
        self.scores, employed = (self.table[name].to_numpy() for name in ("score", "employed"))
        self.auc = cc.ranking(employed, self.scores).auc
        self.missed = np.append(0, employed.cumsum())
        self.false = np.append((1 - employed)[::-1].cumsum()[::-1], 0)

    def cost(self, threshold):
        at = self.scores.searchsorted(threshold)
        return (self.missed[at] + 3 * self.false[at]) / len(self.scores)

    def recall(self, threshold):
        return 1 - self.missed[self.scores.searchsorted(threshold)] / self.missed[-1]

    def draw(self, random, cases):
        return self.table[random.integers(len(self.scores), size=cases)]

    def logs(self, world, cases, samples, chance=lambda score: LET_THROUGH):
        """Logged files, each with the policy that logged it and that policy's threshold."""
        for sample in range(samples):
            random = np.random.default_rng([SEED, world, sample])
            if sample % SAMPLES_TO_A_POLICY == 0:
                learned = cc.evaluate(self.draw(random, LEARNED_ON), **GIVEN)
                policy, threshold = learned.policy(), learned.models["score"].threshold
            table = self.draw(random, cases)
            score = table["score"].to_numpy()
            propensity = np.where(score >= threshold, 1.0, chance(score))
            seen = pl.Series(random.random(cases) < propensity)
            logged = table.with_columns(employed=pl.when(seen).then("employed"), p=propensity)
            # Amounts have a mean of 1 and say nothing of the class, so the true cost is the same.
            yield logged.with_columns(amount=random.lognormal(-0.5, 1, cases)), policy, threshold


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]


def estimates(census, name, samples):
    cases, options = WORLDS[name]
    chance = (lambda s: 0.02 + 0.1 * s) if "rises" in name else (lambda s: LET_THROUGH)
    rows = []
    for table, policy, old in census.logs(list(WORLDS).index(name), cases, samples, chance):
        given = {"actual": "employed", "policy": policy} if options is None else GIVEN | options
        result = cc.evaluate(table, **given, propensity="p", against=policy)
        (model,), threshold = result.models.values(), result.models["score"].threshold
        if model.capacity:
            threshold = max(threshold, np.quantile(census.scores, 0.75))
        truth, (low, high) = census.cost(threshold), model.expected.interval
        saved = result.verdict.comparisons[0].interval
        rows.append(
            {
                "error": model.expected.mean_cost / truth - 1,
                "covered": low <= truth <= high,
                "width": (high - low) / truth,
                "saving": holds(saved, census.cost(old) - truth),
                "excess": truth / census.cost(census.scores).min() - 1,
                "recall": holds(model.metric_intervals["recall"], census.recall(threshold)),
                "auc": holds(model.metric_intervals["auc"], census.auc),
                "broken": census.recall(threshold) < 0.8,
                "warned": any("propensity" in w.message for w in result.warnings),
            }
        )
    found = pl.DataFrame(rows)
    mean, error = found.mean().row(0, named=True), found["error"].std() / samples**0.5
    broken = f"  recall broken {mean['broken']:.1%}" if "recall" in name else ""
    print(
        f"{name:<38}{cases:>7,}{samples:>7,}{mean['error']:>+8.1%}{error:>7.1%}{mean['covered']:>9.1%}"
        f"{mean['width']:>7.0%}"
        + "".join(f"{mean[key]:>8.1%}" for key in ("saving", "recall", "auc", "excess", "warned"))
        + broken,
        flush=True,
    )


def segments(census, samples, count):
    """Segments drawn at random are all like the whole, so any difference found is an error."""
    held, false = {"cost": [], "recall": [], "auc": []}, 0
    for table, policy, threshold in census.logs(100 + count, 2_000, samples):
        table = table.with_columns(part=pl.int_range(pl.len()) % count)
        result = cc.evaluate(table, actual="employed", policy=policy, propensity="p", by="part")
        model = result.models["score"]
        truths = census.cost(threshold), census.recall(threshold), census.auc
        false += bool(model.segment_differences)
        for one in model.segments:
            limits = {"cost": one.interval, **(one.metric_intervals or {})}
            for name, truth in zip(held, truths, strict=True):
                held[name] += [holds(limits[name], truth)] if limits.get(name) else []
    each = ", ".join(f"{name} {np.mean(found):.1%}" for name, found in held.items())
    print(f"In {count} segments, coverage is: {each}. A false difference: {false / samples:.1%}.")


def dropped(census, samples):
    """What becomes of the logging policy's cost if the rows without an outcome are dropped."""
    errors = [
        cc.evaluate(table, actual="employed", policy=policy, drop_missing=True).expected.mean_cost
        / census.cost(threshold)
        for table, policy, threshold in census.logs(len(WORLDS), 2_000, samples)
    ]
    print(f"With --drop-missing in place of --propensity, the bias is {np.mean(errors) - 1:+.1%}.")


def bounds(census, samples):
    """Nobody declined is seen. A lower threshold is gated at the margin that its worst case needs,
    so every pass is an error."""
    passed = covered = 0
    for table, policy, old in census.logs(len(WORLDS) + 1, 2_000, samples, lambda score: 0.0):
        new = old - 0.02
        # At worst, every case that is newly approved is negative, and every other declined one too.
        share = np.diff(census.scores.searchsorted([new, old]))[0] / len(census.scores)
        least = 3 * census.false[census.scores.searchsorted(old)] / len(census.scores)
        gate = f"{100 * 3 * share / least:.6f}%"
        options = {"threshold": new, "against": policy, "gate": gate, "keep_unlabelled": True}
        result = cc.evaluate(table, **GIVEN, **options)
        low, high = result.verdict.comparisons[0].interval
        passed, covered = (
            passed + result.gate.passed,
            covered + (low <= -3 * share <= share <= high),
        )
    print(
        f"With --keep-unlabelled, the saving's interval held both true bounds in "
        f"{covered / samples:.1%}, and a gate at the worst case passed in {passed / samples:.1%}."
    )


def main(samples):
    if not CENSUS.exists():
        print(f"There is no {CENSUS.name} in ../shared, so nothing is measured.", file=sys.stderr)
        return
    census = Census()
    print("'saving' is the coverage of the saving on the logging policy, and 'recall' and 'AUC'")
    print("theirs. 'excess' is the policy's true cost over that of the best threshold.")
    columns = "cases  files    bias   s.e. coverage  width  saving  recall     AUC  excess  warned"
    print(f"{'policy judged':<38}  {columns}")
    for place, name in enumerate(WORLDS):
        estimates(census, name, samples if place in (0, len(WORLDS) - 1) else samples * 3 // 10)
    for count in (2, 10):
        segments(census, samples * 3 // 10, count)
    dropped(census, samples // 10)
    bounds(census, samples * 3 // 10)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000)
