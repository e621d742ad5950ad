"""Whether `expected`, its interval and the verdict keep their word, in worlds of known truth.

python -m benchmarks.intervals [SAMPLES]
"""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import countcost as cc
from benchmarks import designs
from benchmarks.worlds import VARIANTS, WORLDS, World

ALL = (*WORLDS, *VARIANTS)
# A world that costs less than this per case has no bias worth a percentage.
NEXT_TO_NOTHING = 1e-3


def _evaluate(world: World, table: dict) -> cc.Evaluation:
    models = [name for name in table if name.startswith("m")]
    return cc.evaluate(table, actual="actual", score=models, costs=world.costs)


def _names_a_winner(result: cc.Evaluation) -> bool:
    return not result.verdict.too_close


def study(seed: int, samples: int) -> list[float]:
    """True cost, bias and its standard error, coverage, false winners, power, and baseline wins."""
    warnings.simplefilter("ignore", UserWarning)
    world, random = ALL[seed], np.random.default_rng(seed)
    truths, errors, covered, beats = [], [], [], []
    for _ in range(samples):
        result = _evaluate(world, world.draw(random))
        expected, truth = result.models["m0"].expected, world.true_cost(result.policy())
        truths.append(truth)
        errors.append(expected.mean_cost - truth)
        covered.append(expected.interval[0] <= truth <= expected.interval[1])
        beats.append(result.verdict.beats_baseline)
    tied = [_evaluate(world, world.draw(random, (1, 1))) for _ in range(samples // 2)]
    unequal = [_evaluate(world, world.draw(random, (1, 0.7))) for _ in range(samples // 5)]
    cost = float(np.mean(truths))
    return [
        cost,
        np.mean(errors) / abs(cost),
        np.std(errors) / np.sqrt(samples) / abs(cost),
        np.mean(covered),
        np.mean([_names_a_winner(result) for result in tied]),
        np.mean([_names_a_winner(result) and result.verdict.best == "m0" for result in unequal]),
        np.mean(beats),
    ]


def main(samples: int = 600) -> None:
    print("| World | Bias | Coverage | False winner | Power | Beats baseline |")
    print("|---|--:|--:|--:|--:|--:|")
    rows = []
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        found = pool.map(study, range(len(ALL)), [samples] * len(ALL))
        for world, (cost, bias, error, *shares) in zip(ALL, found, strict=True):
            costly = abs(cost) > NEXT_TO_NOTHING
            rows += [shares] if costly else []
            shown = f"{bias:+.1%} ± {error:.1%}" if costly else "costs nothing"
            print(
                f"| {world.name} | {shown} | {' | '.join(f'{x:.1%}' for x in shares)} |", flush=True
            )
        means = " | ".join(f"{x:.1%}" for x in np.mean(rows, 0))
        print(f"| mean, of those that cost something | | {means} |\n")
        designs.main(samples, spread=pool.map)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
