"""Warnings about what a policy, or a file, leaves `monitor` unable to say."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from countcost.core.errors import InputError, Notice, join_words, quote
from countcost.core.wording import amount, cases, percent
from countcost.evaluation.monitoring.estimates import MOST_CLASSES
from countcost.evaluation.monitoring.findings import MonitorFindings
from countcost.policy.policy_file import PolicyFile
from countcost.problem.options import Options

_RENEW = (
    "To add it, run countcost evaluate FILE --actual COL --policy OLD.json --save-policy NEW.json "
    "on labelled cases, best of all ones that it was not learned on."
)
# A limit on a whole batch means something else for a batch that is this many times as large.
_UNLIKE = 1.25
# A class is scarce below this part of its expected share, if chance gives so few this seldom.
_SCARCE, _SELDOM = 0.5, 1e-4


def check_gate(stored: PolicyFile, options: Options) -> None:
    """Refuse a gate that could never fail."""
    if options.gate is None:
        return
    if options.actual is None:
        raise InputError(
            "--gate goes by outcomes, and never by estimates. Name their column with --actual, or "
            "leave out --gate."
        )
    if not (stored.learned_on and stored.learned_on["interval"]):
        raise InputError(
            f"--gate needs a promised cost with an interval, and this policy has none. {_RENEW}"
        )


def about(found: MonitorFindings, stored: PolicyFile, options: Options) -> Iterator[Notice]:
    """Each of them that applies."""
    yield from _lacking(found, stored)
    yield from _batches(found, stored, options)
    if len(found.periods) == 1:
        message = f"All the cases fall in one period, {quote(found.periods[0].period)}."
        yield Notice("one_period", f"{message} Check --time, or choose a shorter --period.")
    if options.actual is not None and not any(one.labelled for one in found.periods):
        message = f"The column {quote(options.actual)} is empty, so every cost is an estimate."
        yield Notice("no_outcomes", message)
    elif options.actual is not None and found.change is None and found.alarm is None:
        yield Notice(
            "no_whole_period",
            "No period has all its outcomes, so each has only bounds on its cost. If a missing "
            "outcome means that nothing went wrong, fill that class in.",
        )


def not_relearned(stored: PolicyFile, options: Options, in_memory: bool) -> Notice | None:
    """Why a policy that reads scores cannot be learned again, if it cannot."""
    rule = stored.rule
    if stored.is_frozen:
        # A new policy would be held to no capacity, and would seem to save by overrunning it.
        return Notice(
            "not_relearned",
            "There is no figure for learning the policy again, as a frozen policy no longer holds "
            "its capacities. For one, monitor the policy as it was before freezing.",
        )
    needs = "its requirements" if rule.requirements else "--count" if options.count else None
    if in_memory or needs is None:
        return None
    return Notice(
        "not_relearned",
        f"There is no figure for learning the policy again, as with {needs} that needs the rows in "
        "memory. For one, monitor the latest periods in a small file, or in pandas or Polars.",
    )


def too_few(
    period: str, seen: Mapping[str, float], expected: Sequence[float], worth: float
) -> Iterator[Notice]:
    """Late outcomes are often recorded as the usual class until they arrive, which hides a rise.

    `seen` and `expected` are the classes' shares of a period that is worth that many cases.
    """
    from scipy.special import gammaincc

    for (label, share), due in zip(seen.items(), expected, strict=True):
        # This is the Poisson chance of so few or fewer.
        if share < _SCARCE * due and gammaincc(share * worth + 1, due * worth) < _SELDOM:
            yield Notice(
                "outcomes_look_early",
                f"In the period {quote(period)}, {percent(share)} of the cases are {quote(label)}, "
                f"where the policy expects {percent(due)} or more of cases like them. If some "
                "outcomes are still to come, leave their cells empty, or the cost and the alarm "
                "will be wrong.",
            )
            return


def _lacking(found: MonitorFindings, stored: PolicyFile) -> Iterator[Notice]:
    estimated = found.periods[0].estimated
    if found.promised is None:
        lost = ["alarm on its cost", "PSI"]
        if estimated.covariate_shift is None:
            lost.append("estimate without outcomes")
        elif estimated.label_shift is None:
            lost.append("estimate under label shift")
        why = "release 1.0 did not record it" if stored.format == 1 else "its cost was not known"
        yield Notice(
            "no_promise",
            f"This policy does not hold what it was learned on, as {why}. "
            f"So there is {join_words([f'no {one}' for one in lost])}. {_RENEW}",
        )
    elif found.promised.interval is None:
        yield Notice(
            "no_promise",
            "This policy's promised cost has no interval, as its cases were too few, so there is "
            f"no alarm on its cost. {_RENEW}",
        )
    if stored.learned_on and stored.learned_on["class_costs"] is None and found.change:
        yield Notice(
            "no_class_costs",
            "This policy does not hold what each class cost, which lift does not record where "
            f"costs vary by case. So a change is not split by class mix. {_RENEW}",
        )
    if found.promised is not None and len(found.classes) > MOST_CLASSES:
        message = f"There are no estimates without outcomes for more than {MOST_CLASSES} classes."
        yield Notice("no_estimates", message)


def _batches(found: MonitorFindings, stored: PolicyFile, options: Options) -> Iterator[Notice]:
    rule = stored.rule
    limits = [f"the capacity for {quote(c.action)}" for c in rule.capacities if not c.is_share]
    limits += [quote(one.text) for one in rule.requirements if one.amount]
    if not limits or "per" in options.roles:
        return
    size = median(one.cases for one in found.periods)
    message = f"Each period is taken as one batch for {join_words(limits)}"
    if found.promised is None:
        yield Notice("period_as_batch", f"{message}. Choose the --period that was meant.")
    elif not 1 / _UNLIKE < size / found.promised.cases < _UNLIKE:
        yield Notice(
            "period_as_batch",
            f"{message}. A period has about {amount(round(size))} cases, but the limit was set for "
            f"{cases(found.promised.cases)}, so the promise may not apply. Choose another "
            "--period, or learn the policy with --per.",
        )
