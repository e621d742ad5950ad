"""Why requirements cannot be met: which conflict, the nearest bound, and the cases needed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from countcost.core.errors import join_words, quote
from countcost.core.wording import amount, cases, percent
from countcost.evaluation.requirements.evidence import cases_needed
from countcost.evaluation.requirements.holding import Holder
from countcost.policy.requirement import Requirement
from countcost.policy.rules import DecisionRule

_MORE_CASES = (2, 5, 10, 30, 100)
_HALVINGS = 10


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
        text = "No policy on these scores is shown to meet it."
    together, nearest = [*kept, unmet], []
    for changed in [unmet, *against]:
        if (bound := _nearest(holder, together, changed)) is not None:
            shown = amount(bound) if changed.amount else percent(bound)
            nearest.append(shown if changed is unmet else f"{shown} in {quote(changed.text)}")
    text += (
        f" The nearest bound that can be met is {', or else '.join(nearest)}." if nearest else ""
    )
    times = next((times for times in _MORE_CASES if holder.hold(together, times)), None)
    if times is None:
        return f"{text} More cases are unlikely to help."
    needed = float(f"{times * holder.sample.count.sum():.1g}")
    return f"{text} About {cases(needed)} in all might show it as it stands."


def why_everyone(holder: Holder, rule: DecisionRule, j: int) -> str | None:
    """A note where only ignoring the scores meets a requirement, for want of cases."""
    requirement, sample = rule.requirements[j], holder.sample
    needed = cases_needed(requirement, holder.judge(rule.requirements).tail)
    classes = np.asarray(np.all(requirement.among, axis=1))
    have = float(sample.count @ classes[sample.actual])
    if not (
        requirement.is_monotone
        and holder.is_overruled(rule, requirement)
        and needed
        and have < needed
    ):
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
