"""Why requirements cannot be met: which conflict, the nearest bound, and the cases needed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from countcost.core.errors import join_words, printable, quote
from countcost.core.rounding import round_up
from countcost.core.types import Bools
from countcost.core.wording import cases
from countcost.evaluation.requirements.evidence import cases_needed
from countcost.evaluation.requirements.holding import Holder
from countcost.policy.requirement import Requirement
from countcost.policy.rules import DecisionRule

_MORE_CASES = (2, 5, 10, 30, 100)
_HALVINGS = 10
# A rate of fewer cases than this says too little of what a larger file would hold.
_FEWEST = 30


def most_that_hold(holder: Holder, wanted: Sequence[Requirement]) -> tuple[list[int], DecisionRule]:
    """The places of the requirements that a rule is held to, the earlier first, and that rule."""
    if (rule := holder.hold(wanted)) is not None:
        return list(range(len(wanted))), rule
    kept: list[int] = []
    rule = replace(holder.rule, requirements=())
    for j in range(len(wanted)):
        is_all = len(kept) + 1 == len(wanted)
        if not is_all and (held := holder.hold([wanted[k] for k in (*kept, j)])) is not None:
            kept, rule = [*kept, j], held
    return kept, rule


def why_not(holder: Holder, unmet: Requirement, kept: Sequence[Requirement]) -> str:
    """Why a requirement cannot be met beside some others that can."""
    against = list(kept)
    for one in kept:
        fewer = [other for other in against if other is not one]
        if holder.hold([*fewer, unmet]) is None:
            against = fewer
    if against:
        text = f"It conflicts with {join_words(quote(one.text) for one in against)}."
    else:
        limits = {"the forced actions": holder.rule.forced, "the capacity": holder.rule.capacities}
        given = " and ".join(name for name, some in limits.items() if some)
        text = f"No policy on these scores is shown to meet it{given and f', given {given}'}."
    together = [*kept, unmet]
    bounds = ((one, _nearest(holder, together, one)) for one in [unmet, *against])
    if nearest := [f"'{printable(one.worded(b))}'" for one, b in bounds if b is not None]:
        beside = " beside the others" if kept else ""
        text += (
            f" Any one of these changes would do: {'; '.join(nearest)}."
            if nearest[1:]
            else f" The nearest that can be met{beside} is {nearest[0]}."
        )
    return f"{text} {_more_cases(holder, together)}"


def _more_cases(holder: Holder, together: Sequence[Requirement]) -> str:
    """Whether a larger file with the same rates would show the requirements to hold."""
    have = holder.sample.count
    for times in _MORE_CASES:
        if holder.imagining(times, _FEWEST).hold(together):
            # Rounded up, since no smaller file was tried.
            needed = round_up(times * holder.sample.every_case.count.sum(), 2)
            grows = holder.sample.period is None and any(one.amount for one in together)
            how = ", if a total's bound grew in proportion" if grows else " as it stands"
            return f"About {cases(needed)} in all might show it{how}."
    is_thin = any(have @ _classes(one)[holder.sample.actual] < _FEWEST for one in together)
    if is_thin or holder.imagining(_MORE_CASES[-1], 0).hold(together):
        return "Too few cases bear on it to say whether more would show it."
    return "More cases are unlikely to help."


def _classes(requirement: Requirement) -> Bools:
    """The classes whose cases can count towards a requirement."""
    return np.asarray(np.any(requirement.among, axis=1))


def why_everyone(holder: Holder, rule: DecisionRule, j: int) -> str | None:
    """A note where only ignoring the scores meets a requirement, for want of cases."""
    requirement, sample = rule.requirements[j], holder.sample
    if requirement.amount or not (
        requirement.is_monotone and holder.is_overruled(rule, requirement)
    ):
        return None
    if requirement.bound == requirement.at_least:
        return "No sample can rule out one exception, so the scores are not used to meet it."
    needed = cases_needed(requirement, holder.judge(rule.requirements).tail)
    classes = _classes(requirement)
    sample = sample if requirement.needs_classes else sample.every_case
    have = float(sample.count @ classes[sample.actual])
    if not needed or have >= needed:
        return None
    which = "" if classes.all() else f" of the class {quote(rule.costs.classes[classes.argmax()])}"
    return (
        f"With {cases(have)}{which}, it can be shown only by giving every case the same action. "
        f"{needed:,} would do."
    )


def _nearest(holder: Holder, together: Sequence[Requirement], changed: Requirement) -> float | None:
    """The tightest bound for one requirement at which they all hold, to three digits."""

    def holds(bound: float) -> bool:
        each = [replace(one, bound=bound) if one is changed else one for one in together]
        return holder.hold(each) is not None

    others = holder.hold([one for one in together if one is not changed])
    if others is None:
        return None
    # What the others' own policy achieves is within reach, give or take a smaller error rate.
    judge = holder.judge(together)
    found = judge.sample.evidence(changed, holder.actions(others), judge.tail)
    reached = found.low if changed.at_least else found.high
    loosest = 2 * reached - changed.bound if changed.amount else float(not changed.at_least)
    loose = next((b for b in (reached, loosest) if np.isfinite(b) and holds(b)), None)
    if loose is None:
        return None
    tight = changed.bound
    for _ in range(_HALVINGS):
        middle = changed.loosened(loose / 2 + tight / 2)
        if not min(loose, tight) < middle < max(loose, tight):
            break
        loose, tight = (middle, tight) if holds(middle) else (loose, middle)
    return changed.loosened(loose)
