"""What `monitor` found, in sentences, for the terminal, the JSON and the page alike."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from countcost.core.costs import is_constant
from countcost.core.errors import join_words, quote
from countcost.core.money import Money, money_of
from countcost.core.rounding import Rounded, round_together
from countcost.core.wording import about, amount, cases, of_class, percent
from countcost.evaluation.findings import Interval
from countcost.evaluation.monitoring.alarm import FALSE_ALARMS, looks_of
from countcost.evaluation.monitoring.drift import SMALL
from countcost.evaluation.monitoring.findings import Change, MonitorFindings, Period
from countcost.evaluation.monitoring.promise import is_calibrated
from countcost.report import sentences
from countcost.report.figures import PER

# Estimates that have erred by this share of the cost, where that can be checked, are pointed out.
_WORTH_SAYING = 0.1
_FEWEST_TO_AVERAGE = 3


@dataclass(frozen=True)
class Words:
    """The findings, with the words and figures that every sentence about them shares."""

    found: MonitorFindings

    @property
    def money(self) -> Money:
        return money_of(self.found.costs)

    @property
    def noun(self) -> str:
        """What one period is called."""
        return self.found.period or "period"

    @property
    def per(self) -> str:
        unit = self.found.costs.unit
        return f"{f'{unit} ' if unit else ''}per {PER:,} cases"

    def name(self, period: str) -> str:
        """A period in a sentence, where a bare number would not do."""
        return f"{self.found.time} {period}" if len(period) < 4 else period

    def count(self, periods: int) -> str:
        return f"{periods:,} {self.noun}{'s' * (periods != 1)}"

    def span(self, first: str, last: str) -> str:
        if first == last:
            return f"in {self.name(first)}"
        return f"from {self.name(first)} to {last}"

    def costs(self, *estimates: tuple[float, Interval | None]) -> list[Rounded]:
        """Costs per case as they are shown: per thousand, and as profit if gains were given."""
        money = self.money
        return self.amounts(*((money.shown(x), money.interval(ends)) for x, ends in estimates))

    def amounts(self, *estimates: tuple[float, Interval | None]) -> list[Rounded]:
        """The same for differences, which keep their sign."""
        scaled = [(x * PER, ends and (ends[0] * PER, ends[1] * PER)) for x, ends in estimates]
        promised = self.found.promised
        return round_together(scaled, scale=abs(promised.mean_cost) * PER if promised else 0.0)

    def cost(self, mean: float) -> str:
        return self.costs((mean, None))[0].figure

    @property
    def last_judged(self) -> Period | None:
        return next((one for one in self.found.periods[::-1] if one.alarm is not None), None)

    @property
    def broken(self) -> list[str]:
        """The requirements whose alarm is on, as of the last period that could judge each."""
        return [text for text, state in self.requirement_states.items() if state]

    @property
    def requirement_states(self) -> dict[str, bool | None]:
        states: dict[str, bool | None] = {}
        for one in (one for period in self.found.periods for one in period.requirements or ()):
            if one.broken is not None or one.requirement not in states:
                states[one.requirement] = one.broken
        return states


def headline(found: MonitorFindings) -> str:
    """The answer, with no full stop."""
    words = Words(found)
    money, last = words.money, words.last_judged
    if found.alarm is not None:
        since = words.name(found.alarm.since)
        return f"Alarm: since {since}, the policy has {money.did} {money.more} than it promised"
    if words.broken:
        return f"Alarm: the policy no longer meets {join_words(map(quote, words.broken))}"
    if last is not None:
        return f"No alarm, as of {words.name(last.period)}"
    if found.promised is None or found.promised.interval is None:
        return f"There is no promise to hold the policy's {money.noun} to"
    if any(one.labelled for one in found.periods):
        return f"Too many outcomes are missing to hold the policy's {money.noun} to its promise"
    return f"Without outcomes, the policy's {money.noun} can only be estimated"


def summary(found: MonitorFindings) -> str:
    """The answer in words."""
    return " ".join(paragraphs(found))


def paragraphs(found: MonitorFindings) -> list[str]:
    """The headline and the record, then one paragraph on each other finding."""
    return [f"{headline(found)}. {record(found)}".strip(), *findings(found)]


def findings(found: MonitorFindings) -> list[str]:
    """All that follows the headline and the record."""
    words = Words(found)
    each = (_class_mix, _relearning, _requirements, _awaited, _drift, _gate)
    return [text for say in each if (text := say(words))]


def record(found: MonitorFindings) -> str:
    """What the policy has cost, beside its promise."""
    return " ".join(_record(Words(found)))


def _record(words: Words) -> Iterator[str]:
    found, money = words.found, words.money
    change, promised = found.change, found.promised
    if found.alarm is not None and found.alarm.raised != found.alarm.since:
        yield f"The alarm was raised in {words.name(found.alarm.raised)}."
    if change is None:
        if promised is not None:
            (promise,) = words.costs((promised.mean_cost, promised.interval))
            yield f"It promised to {money.cost} {promise} {words.per}."
        return
    both = [(one.mean_cost, one.interval) for one in (change, promised) if one is not None]
    figure, *promises = words.costs(*both)
    against = "".join(f", against a promise of {promise}" for promise in promises)
    where = words.span(change.first, change.last)
    who = "the policy" if found.alarm is None else "it"
    yield f"On {cases(change.cases)} {where}, {who} {money.did} {figure} {words.per}{against}."
    if found.alarm is not None or change.excess_interval is None:
        return
    if earlier := [one.period for one in found.periods if one.alarm]:
        yield f"An earlier alarm, last on in {words.name(earlier[-1])}, has ended."
    elif change.excess_interval[0] > 0:
        yield (
            f"That looks worse, but looking again every {words.noun} turns up such gaps by chance."
        )
    elif change.excess_interval[1] < 0:
        yield "That is clearly better."


def _is_clear(change: Change) -> bool:
    low, high = change.excess_interval or (0, 0)
    return low > 0 or high < 0


def _class_mix(words: Words) -> str | None:
    found, change = words.found, words.found.change
    if change is None or found.promised is None or not (found.alarm or _is_clear(change)):
        return None
    if change.class_mix is None or change.class_shares is None or change.mean_excess is None:
        return None
    old, new = found.promised.class_shares, change.class_shares
    label = found.positive if len(old) == 2 and found.positive else None
    label = label or max(old, key=lambda one: abs(new[one] - old[one]))
    parts = [words.money.shown(part) * PER for part in (change.mean_excess, change.class_mix)]
    # At one decimal place, so that they add up.
    place = 1 - math.floor(math.log10(max(map(abs, parts)) or 1))
    parts = [round(part, place) for part in parts]
    digits = [amount(round(part, place) + 0.0) for part in (*parts, parts[0] - parts[1])]
    whole, mix, rest = (text if text[0] in "-0" else f"+{text}" for text in digits)
    return (
        f"Of the change of {whole}, the class mix makes {mix}: {of_class(label)} went "
        f"from {percent(old[label])} to {percent(new[label])} of all. The other {rest} is in what "
        f"a case of each class {words.money.costs}."
    )


def _relearning(words: Words) -> str | None:
    again, money = words.found.relearning, words.money
    if again is None or again.interval is None:
        return None
    (saving,) = words.amounts((again.mean_saving, again.interval))
    start = "Learning the policy again on those cases"
    if again.interval[0] > 0:
        return f"{start} would {money.save} {saving} {words.per} like them."
    return f"{start} is not shown to {money.save} anything: {saving} {words.per} like them."


def _requirements(words: Words) -> str | None:
    states, parts = words.requirement_states, []
    for place, text in enumerate(states):
        if not states[text]:
            continue
        checks = [(one.period, (one.requirements or ())[place]) for one in words.found.periods]
        judged = [(period, check) for period, check in checks if check.broken is not None]
        fine = max((j for j, (_, check) in enumerate(judged) if not check.broken), default=-1)
        parts.append(f"{quote(text)} has been broken since {words.name(judged[fine + 1][0])}")
    for state, one, several in (
        (False, "is not shown to be broken", "are not shown to be broken"),
        (None, "cannot be checked without outcomes", "cannot be checked without outcomes"),
    ):
        if texts := [quote(text) for text, own in states.items() if own is state]:
            parts.append(f"{join_words(texts)} {several if texts[1:] else one}")
    return f"Requirements: {'; '.join(parts)}." if parts else None


def _awaited(words: Words) -> str | None:
    found, money = words.found, words.money
    awaited = [one for one in found.periods if one.mean_cost is None]
    if not awaited:
        return None
    last, text = awaited[-1], ""
    if any(one.labelled for one in found.periods):
        text = f"Outcomes are missing in {words.count(len(awaited))}. "
    first, second = last.estimated.covariate_shift, last.estimated.label_shift
    if first is not None:
        text += f"By its {_source(found)}, {words.name(last.period)} should {money.cost} about "
        text += f"{words.cost(first)} {words.per} if the mix of cases has moved"
        text += "." if second is None else f", or {words.cost(second)} if the class shares have."
        text += f"{_track_record(words)} {_blind(words, second is not None)}"
        if found._shifted == last.period:
            text += (
                " Its scores have moved in a way that no class mix explains, so rely on neither "
                "until you know why."
            )
    return text.strip() or None


def _track_record(words: Words) -> str:
    """Each estimate's mean absolute error over the periods whose cost is known."""
    known = [(vars(one.estimated), one.mean_cost) for one in words.found.periods]
    errors = [
        [abs(guess - cost) for guess in guesses.values() if guess is not None]
        for guesses, cost in known
        if cost is not None
    ]
    if len(errors) < _FEWEST_TO_AVERAGE:
        return ""
    first, *second = (about(fmean(each) * PER, 2) for each in zip(*errors, strict=True))
    start = f" In the {words.count(len(errors))} with outcomes,"
    if not second:
        return f"{start} that estimate was off by {first} on average."
    return f"{start} the first was off by {first} on average, and the second by {second[0]}."


def _source(found: MonitorFindings) -> str:
    return "labels" if found._rule.model.kind == "predicted" else "scores"


def _blind(words: Words, has_two: bool) -> str:
    """What the estimates cannot see, and any sign that it has happened."""
    found, source = words.found, _source(words.found)
    text = f"{'Neither estimate can' if has_two else 'That cannot'} see a change in what the "
    text += f"{source} mean, such as a new kind of case that the model misses."
    if (change := found.change) is None or change.interval is None:
        return text
    guesses = (guess for guess in vars(change.estimated).values() if guess is not None)
    error = min((guess - change.mean_cost for guess in guesses), key=abs)
    is_outside = not change.interval[0] <= change.mean_cost + error <= change.interval[1]
    if is_outside and abs(error) > _WORTH_SAYING * abs(change.mean_cost):
        text += (
            f" Take care: {words.span(change.first, change.last)}, where the outcomes are known, "
            f"{'even the nearer one' if has_two else 'it'} was too "
            f"{'high' if words.money.shown(error) > 0 else 'low'} by {about(abs(error) * PER, 2)}."
        )
    return text


def _drift(words: Words) -> str | None:
    periods, what = words.found.periods, "scores" if words.found._has_bands else "actions' shares"
    last = periods[-1]
    if last.psi is None:
        return None
    moved = [one for one in periods if one.drift]
    if not moved:
        return f"In no {words.noun} have the {what} drifted beyond sampling noise."
    latest = moved[-1]
    size = ", which is slight" if (latest.psi or 0) < SMALL else ""
    return (
        f"The {what} have drifted beyond sampling noise in {len(moved):,} of "
        f"{words.count(len(periods))}, last in {words.name(latest.period)} "
        f"(PSI {about(latest.psi or 0, 2)}{size})."
    )


def _gate(words: Words) -> str | None:
    if (gate := words.found.gate) is None:
        return None
    side = "below" if words.money.is_profit else "above"
    gap = f"more than {percent(gate.margin)} {side}" if gate.margin else side
    if not (gate.passed or gate._is_dear):
        return "Gate: failed, as a requirement is broken."
    return (
        f"Gate: {'passed' if gate.passed else 'failed'}. As of {words.name(gate.period)}, the "
        f"{words.money.noun} is {'not ' * gate.passed}shown to be {gap} the promise."
    )


def context(found: MonitorFindings) -> list[str]:
    """What was monitored, and how sure the alarm is."""
    words, rule = Words(found), found._rule
    texts = [f"Policy: {sentences.policy(rule)}."]
    text = f"{cases(found.cases)} in {words.count(len(found.periods))}. Intervals are at 95%."
    if words.last_judged is not None:
        text += (
            " The alarm pools recent periods, and allows for the promise's own error. With no "
            f"change, its chance of going off within {words.count(looks_of(found.period))} is "
            f"about {percent(FALSE_ALARMS)} or less."
        )
    texts.append(text)
    if found.periods[0].estimated.covariate_shift is None:
        return texts
    if found.promised is None and not is_calibrated(rule):
        texts.append("The estimates take the probabilities at their word.")
    elif rule.forced or not (is_constant(found.costs) or is_calibrated(rule)):
        other = "being forced" if rule.forced else "a case's amounts"
        texts.append(
            f"The estimates assume that {other} can tell nothing of the class beyond what the "
            f"{_source(found)} do."
        )
    return texts
