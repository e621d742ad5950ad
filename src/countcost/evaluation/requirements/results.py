"""A model's requirements as they are reported, each with what dropping it would save."""

import math
from collections.abc import Mapping

from countcost.evaluation.contrasts import Contrasts
from countcost.evaluation.cross_fitting import Fitted
from countcost.evaluation.findings import RequirementResult
from countcost.evaluation.requirements.frontier import frontiers


def requirement_results(
    name: str, fits: Mapping[str, Fitted], found: Contrasts
) -> tuple[RequirementResult, ...]:
    """Without a requirement, another model might be the best, so the winner's prices allow that."""
    fitted, results = fits[name], []
    rivals = {name: fitted, **fits} if name == found.best else {name: fitted}
    charted = []
    if fitted.holder is not None and name == found.best:
        charted = frontiers(fitted.holder, [(c.requirement, c.met) for c in fitted.checked])
    for j, one in enumerate(fitted.checked):
        price, instead = None, None
        if fitted.holder is not None and not fitted.fails:
            each = {rival: own for rival, fit in rivals.items() if (own := fit.dropping(j))}
            cheapest = min(each, key=lambda rival: found.costs[each[rival]].mean_cost)
            saved = (
                found.costs[fitted.out_of_fold].mean_cost - found.costs[each[cheapest]].mean_cost
            )
            # Out of fold, a requirement that hardly binds can seem to pay.
            price = max(saved, 0.0)
            instead = None if each[cheapest] is fitted.out_of_fold else cheapest
        value, low, high = one.evidence
        interval = None if math.isnan(value) or math.isnan(low) else (low, high)
        figures = (value, interval, one.met, price, one.reason)
        frontier = charted[j] if charted else None
        private = (one.requirement, one.fails, one.is_dropped, instead, frontier)
        results.append(RequirementResult(one.requirement.text, *figures, *private))
    return tuple(results)
