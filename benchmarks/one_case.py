"""How long one case takes under the fraud recipe's policy, against a function written by hand."""

import math
import timeit
from bisect import bisect_right
from pathlib import Path

import polars as pl

import countcost as cc
from countcost.api.shipping import as_python

EXAMPLES = Path(__file__).parents[1] / "examples"


def by_hand(policy):
    """What an engineer would write from the policy file: no checks, and only the action."""
    (curve,) = policy.to_dict()["calibration"]
    knots, heights = curve["knots"], curve["log_odds"]

    def decide(case):
        score, amount = case["score"], case["amount"]
        end = bisect_right(knots, score)
        if end == 0 or end == len(knots):
            log_odds = heights[-1 if end else 0]
        else:
            along = (score - knots[end - 1]) / (knots[end] - knots[end - 1])
            log_odds = heights[end - 1] + along * (heights[end] - heights[end - 1])
        p = 1 / (1 + math.exp(-log_odds))
        approve, decline = p * amount, (1 - p) * (10 + 0.1 * amount)
        if decline < approve and decline < 5:
            return "decline"
        return "review" if approve > 5 else "approve"

    return decide


def main():
    policy = cc.evaluate(
        EXAMPLES / "fraud.csv",
        actual="actual",
        positive="fraud",
        score="score",
        costs=EXAMPLES / "fraud_costs.toml",
    ).policy()
    table = pl.read_csv(EXAMPLES / "fraud.csv").select("score", "amount")
    cases, wanted = table.to_dicts(), policy.decide(table)["action"].to_list()
    exec(as_python(policy._stored, None), exported := {})
    ways = {
        "by hand": by_hand(policy),
        "exported": exported["decide"],
        "decide_one": policy.decide_one,
    }
    for name, decide in ways.items():
        assert [getattr(found, "action", found) for found in map(decide, cases)] == wanted, name

    # In turns, so that a busy moment slows them alike.
    best = dict.fromkeys(ways, math.inf)
    for _ in range(30):
        for name, decide in ways.items():
            seconds = timeit.timeit(lambda decide=decide: list(map(decide, cases)), number=1)
            best[name] = min(best[name], seconds / len(cases))
    for name, seconds in best.items():
        print(f"{name:<12}{seconds * 1e6:6.2f} µs a case {seconds / best['by hand']:5.1f} times")


if __name__ == "__main__":
    main()
