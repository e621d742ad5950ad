"""Warnings about costs that are probably not what the user meant."""

from collections.abc import Sequence

import numpy as np

from countcost.core.costs import Costs, constant_matrix, is_constant, is_profit
from countcost.core.errors import Notice, listing, printable, quote
from countcost.core.types import Column, Floats
from countcost.core.wording import a_case, amount


def check_costs(
    costs: Costs,
    means: Floats,
    shares: Floats | None = None,
    per_row: Sequence[Sequence[Column]] | None = None,
    capped: Sequence[int] = (),
) -> list[Notice]:
    """Warnings from each cell's mean cost, the classes' shares, and each row's costs if at hand.

    A class without cases has NaN means.
    """
    entries = constant_matrix(costs) if is_constant(costs) else per_row
    notices = []
    if costs.actions == costs.classes:
        notices += _wrong_sign(costs, means)
        if not notices and shares is not None:
            notices += _transposed(costs, means, shares)
    if entries is not None and (len(costs.classes) == 2 or is_constant(costs)):
        sure = _best_for_a_class(entries) if isinstance(entries, np.ndarray) else set()
        for a in sorted(set(range(len(costs.actions))) - sure):
            action = costs.actions[a]
            rivals = [b for b in range(len(costs.actions)) if b not in (a, *capped)]
            if rivals and not _can_be_best(entries, a, rivals):
                best, figures = (
                    ("most profitable", "gains") if is_profit(costs) else ("cheapest", "costs")
                )
                message = (
                    f"The action {quote(action)} can never be the {best}, whatever a case's "
                    f"probabilities. Check its {figures}."
                )
                notices.append(Notice("action_never_best", message))
    return notices


def _wrong_sign(costs: Costs, means: Floats) -> list[Notice]:
    odd = [label for k, label in enumerate(costs.classes) if means[k, k] > means[k].min()]
    if not odd:
        return []
    message = (
        f"For {listing(odd)}, a mistake earns more than the right answer. As profit, a loss is "
        "negative. If these figures are costs, leave out --profit, or the file's profit = true."
        if is_profit(costs)
        else f"For {listing(odd)}, a mistake costs less than the right answer. If these figures "
        "are profits, say so with --profit. As costs, lower is better, and a reward is negative."
    )
    return [Notice("costs_wrong_sign", message)]


def _transposed(costs: Costs, means: Floats, shares: Floats) -> list[Notice]:
    """The rare class is nearly always the one that is dear to get wrong."""
    rare, common = int(np.argmin(shares)), int(np.argmax(shares))
    on_rare = means[rare, common] - means[rare, rare]
    on_common = means[common, rare] - means[common, common]
    if not (0 < 2 * shares[rare] <= shares[common] and 0 < 2 * on_rare <= on_common):
        return []
    names = [printable(costs.classes[k]) for k in (rare, common)]
    figures = "profits" if is_profit(costs) else "costs"
    message = (
        f"The {figures} may be transposed: mistaking {a_case(names[0])}, the rarer kind, loses "
        f"{amount(on_rare)}, and mistaking {a_case(names[1])} loses {amount(on_common)}. "
        "If you mean that, all is well."
    )
    return [Notice("costs_transposed", message)]


def _best_for_a_class(entries: Floats) -> set[int]:
    """The actions that are strictly the cheapest for some class."""
    least = entries == entries.min(axis=1, keepdims=True)
    return set(least[least.sum(axis=1) == 1].argmax(axis=1).tolist())


def _can_be_best(entries: Column, action: int, rivals: list[int]) -> bool:
    """Whether some probabilities make `action` strictly cheaper than every rival, on some row."""
    if len(entries) == 2:
        # Against each rival, the action wins on an interval of the first class's probability.
        low: Column = 0.0
        high: Column = 1.0
        for rival in rivals:
            at_one, at_zero = (np.subtract(row[action], row[rival]) for row in entries)
            with np.errstate(all="ignore"):
                crossing = at_zero / (at_zero - at_one)
            low = np.maximum(low, np.where(at_zero < 0, 0, np.where(at_one < 0, crossing, 1)))
            high = np.minimum(high, np.where(at_one < 0, 1, np.where(at_zero < 0, crossing, 0)))
        return bool(np.any(high - low > 1e-14))
    margins = entries.T[rivals] - entries.T[action]
    if (margins > 0).all(axis=0).any():
        return True
    from scipy.optimize import linprog

    # The largest margin over every rival that any mix of the classes gives.
    classes = len(entries)
    best = linprog(
        c=np.append(np.zeros(classes), -1.0),
        A_ub=np.column_stack([-margins / (np.abs(margins).max() or 1), np.ones(len(rivals))]),
        b_ub=np.zeros(len(rivals)),
        A_eq=[np.append(np.ones(classes), 0.0)],
        b_eq=[1.0],
        bounds=[(0, 1)] * classes + [(-1, 1)],
    )
    return best.fun is None or -best.fun > 1e-12
