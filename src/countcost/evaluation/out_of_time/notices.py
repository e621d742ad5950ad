"""Warnings about an evaluation out of time."""

from collections.abc import Iterator, Sequence

from countcost.core.errors import Notice, listing, quote
from countcost.core.money import money_of
from countcost.core.rounding import round_together
from countcost.evaluation.findings import Findings
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.requirements.by_fold import ENOUGH_PERIODS

# A gap is worth a warning from this share of what is at stake, however sure it is.
_MATERIAL = 0.01


def random_folds_flatter(
    found: Findings, weight: float, promised: float, later: Estimate, which: str
) -> Iterator[Notice]:
    """A warning where the cost that random folds promise lies below the later cases' interval."""
    assert found.verdict and found.baseline and found.perfect
    at_stake = (found.baseline.total_cost - found.perfect.total_cost) / weight
    low, high = later.interval()
    if not (promised < low and later.mean - promised > _MATERIAL * at_stake):
        return
    money = money_of(found.costs)
    cost = money.shown(1e3 * later.mean), money.interval((1e3 * low, 1e3 * high))
    real, promise = round_together([cost], [money.shown(1e3 * promised)])
    yield Notice(
        "random_folds_flatter",
        f"Random folds would have promised a {money.noun} of {promise} per 1,000 cases for "
        f"{quote(found.verdict.best)}, but {which} it {money.did} {real}. Those cases differ from "
        "the others, or what was learned did not last, so do not go by random folds.",
    )


def few_periods(periods: int, has_requirements: bool) -> Iterator[Notice]:
    """A warning where too few periods were charged to say how much they differ."""
    if periods >= ENOUGH_PERIODS:
        return
    if periods == 1:
        start = "Only one period was charged, so the intervals do not allow for periods differing."
    else:
        start = (
            f"Only {periods} periods were charged, too few to say how much periods differ, so the "
            "intervals may be too narrow or needlessly wide"
            + (", and the requirements' limits do not allow for it." if has_requirements else ".")
        )
    remedy = f"Give {ENOUGH_PERIODS} or more, as with a shorter --period."
    yield Notice("few_periods", f"{start} {remedy}")


def unmet_in_past(name: str, periods: Sequence[str]) -> Iterator[Notice]:
    """A warning where a period was charged under a policy that lacked a requirement."""
    if periods:
        yield Notice(
            "requirement_unmet_in_past",
            f"For {quote(name)}, no policy learned before {listing(periods)} could be shown to "
            "meet every requirement, as often happens while the past is short. The cases there "
            "were decided by a policy that left out the later requirements that it could not "
            "meet, so their cost may be too low. The final policy, learned on all the cases, "
            "leaves out none.",
        )
