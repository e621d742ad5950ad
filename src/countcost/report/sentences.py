"""Findings in plain words, for the terminal and the page alike."""

import math
from collections.abc import Mapping

from countcost.core.costs import Costs, a_case
from countcost.core.errors import join_words
from countcost.core.labels import Names
from countcost.core.wording import about, amount, cases, exact, percent
from countcost.evaluation.curves.traces import flagging_of
from countcost.evaluation.findings import Comparison, Findings, Interval
from countcost.evaluation.lift_findings import LiftFindings
from countcost.metrics.ranking import Ranking
from countcost.policy.capacity import Capacity
from countcost.policy.rules import DecisionRule
from countcost.report import figures
from countcost.report.figures import PER

_MOST_COSTS_SPELT_OUT = 12


def for_everyone(costs: Costs, action: str) -> str:
    """The constant policy, as a noun phrase."""
    if costs.actions == costs.classes:
        return f"treating everyone as {'' if action[0].isalpha() else 'class '}{action}"
    return f"choosing {action} for everyone"


def baseline(found: Findings | LiftFindings) -> str:
    """The baseline, as a noun phrase."""
    assert found.baseline is not None
    text = for_everyone(found.costs, found.baseline.action)
    if isinstance(found, LiftFindings):
        return "spending the budget at random" if found._baseline_fills else text
    fills = found._baseline_fills and found.capacity
    return f"{text}, with {fills.action} filled at random" if fills else text


def verdict(found: Findings) -> str:
    """Which model is cheapest, by how much, and how sure that is."""
    if found.verdict is None:
        return (
            "These models cannot be compared, as they were not tested on the same cases. Each is "
            "set against its own baseline."
        )
    best, comparisons = found.verdict.best, found.verdict.comparisons
    base = next(c for c in comparisons if c.kind == "baseline")
    alone, against = len(found.models) == 1, baseline(found)
    if is_the_baseline(found):
        return f"{no_win(found, best, base, against)}: no threshold is worth using."
    if (saved := figures.settled_mean(found, base.mean_saving)) <= 0:
        start = no_win(found, best, base, against) + (
            ": it" if alone else f": the cheapest, {best},"
        )
        if saved == 0:
            return f"{start} costs the same."
        interval = base.interval and (-base.interval[1], -base.interval[0])
        return f"{start} costs {_money(found, -base.mean_saving, interval, ' more')}."
    saving = f"{_money(found, base.mean_saving, base.interval)} against {against}"
    text = f"{best} saves {saving}" if alone else f"{best} is cheapest, saving {saving}"
    text = f"The model {text}" if best.startswith("{}") else text
    if base.interval is None:
        return f"{text}, but these cases cannot say how sure that is."
    if not base.is_clear:
        text += ", but that could be luck"
    if close := found.verdict.too_close:
        text += f"; {join_words(close)} {'is' if len(close) == 1 else 'are'} too close to call"
    elif not alone:
        text += "; it is clearly cheaper than every other model"
    text += "."
    settling, amounts = _settling(found, comparisons), comparisons[-1]
    if amounts.kind != "no_model" or amounts.interval == base.interval:
        return text + settling
    # The number of cases follows the last doubt that it would settle.
    alone_too = f" {_against_amounts(found, amounts)}"
    return text + (settling + alone_too if amounts.is_clear else alone_too + settling)


def is_the_baseline(found: Findings) -> bool:
    """Whether the best that was learned from the scores is to ignore them."""
    assert found.verdict is not None
    model = found.models[found.verdict.best]
    ignores = model.threshold is not None and math.isinf(model.threshold)
    saves_nothing = figures.settled(found, model.saving) == 0
    return ignores and model.rule == "tuned" and not found.capacity and saves_nothing


def loses_to(found: Findings) -> Comparison | None:
    """The first baseline against which the cheapest model should save nothing."""
    assert found.verdict is not None
    for rival in found.verdict.comparisons:
        is_lost = figures.settled_mean(found, rival.mean_saving) <= 0 or is_the_baseline(found)
        if rival.kind != "model" and is_lost:
            return rival
    return None


def no_win(found: Findings, best: str, rival: Comparison, against: str) -> str:
    """That no model beats a baseline or, if the cheapest yet might, that none is shown to."""
    might = rival.interval is not None and figures.settled_mean(found, rival.interval[1]) > 0
    if len(found.models) == 1:
        return f"{best} {'is not shown to' if might else 'does not'} beat {against}"
    return f"No model {'is shown to beat' if might else 'beats'} {against}"


def _money(found: Findings, mean: float, interval: Interval | None, more: str = "") -> str:
    unit = f" {found.costs.unit}" if found.costs.unit else ""
    return f"about {figures.saving(found, mean, interval)}{unit}{more} per {PER:,} cases"


def _against_amounts(found: Findings, rival: Comparison) -> str:
    saving = figures.saving(found, rival.mean_saving, rival.interval)
    if rival.is_clear:
        return f"Against the amounts alone, with no model, it saves {saving}."
    start = "It is not shown to beat the amounts alone, with no model: it"
    if figures.settled_mean(found, rival.mean_saving) >= 0:
        return f"{start} saves {saving}."
    interval = rival.interval and (-rival.interval[1], -rival.interval[0])
    return f"{start} costs {figures.saving(found, -rival.mean_saving, interval)} more."


def _settling(found: Findings, comparisons: tuple[Comparison, ...]) -> str:
    open_ones = [
        c for c in comparisons if not c.is_clear and figures.settled_mean(found, c.mean_saving) > 0
    ]
    if not open_ones:
        return ""
    if any(c.cases_to_settle is None for c in open_ones):
        return " No likely number of cases would settle it."
    needed = max(c.cases_to_settle or 0 for c in open_ones)
    return f" If the gap is real, about {cases(needed)} in all should settle it."


def policy(rule: DecisionRule, ranking: Ranking | None = None) -> str:
    """What to do with each case, as an instruction. `ranking` lets a long threshold be cut."""
    text = rule.describe(lambda _: figures.policy_threshold(rule, ranking))
    who = who_gets_what(rule.costs, rule.positive, rule.flagging)
    if rule.method == "predicted" or math.isinf(rule.threshold or 0):
        who = None
    elif who and rule.threshold is None:
        who = f"as a rule, {who}"
    text += f", {_limit(rule.capacity)}" if rule.capacity else ""
    return f"{text}. That is, {who}" if who else text


def policy_of(found: Findings, name: str) -> str:
    """A model's policy, with the cut that a capacity imposes on these cases."""
    model = found.models[name]
    rule = model._workings.rule
    text = policy(rule, model._workings.ranking)
    if model.capacity is None or model.capacity.cut is None or rule.capacity is None:
        return text
    side = ">=" if rule.flagging in rule.capped else "<"
    where = "In a typical full period" if model.capacity.periods > 1 else "On these cases"
    return (
        f"{text}. {where} the capacity runs out first, so {rule.capacity.action} needs "
        f"{rule.model.columns[0]} {side} {exact(model.capacity.cut)}"
    )


def who_gets_what(costs: Costs, positive: int | None, flagging: int | None) -> str | None:
    """Which action the high scores get, unless its name says so. It shows up reversed costs."""
    if positive is None or flagging is None:
        return None
    label = costs.classes[positive]
    if Names(costs.actions).find(label) is not None:
        return None
    return f"{costs.actions[flagging]} for the cases most likely to be {class_name(label)}"


def flagged_action(found: Findings | LiftFindings) -> str | None:
    """The action for high scores, where "flag" would not say what it is."""
    flagging = flagging_of(found)
    if flagging is None or Names(found.actions).find(found.positive) is not None:
        return None
    return found.actions[flagging]


def _limit(capacity: Capacity) -> str:
    size = f"{percent(capacity.limit)} of cases" if capacity.is_share else cases(capacity.limit)
    per = f" per {capacity.per}" if capacity.per else ""
    return f"with {capacity.action} for at most {size}{per}, those that gain most"


def capacity(found: Findings, name: str) -> str | None:
    """How much of the capacity a model used, and what more would be worth."""
    use, given = found.models[name].capacity, found.capacity
    if use is None or given is None:
        return None
    text = f"{given.action} went to {cases(use.used)}"
    if not use.full_periods:
        return f"{text}; no case was turned away, so more room would save nothing."
    each = f" per {given.per}" if given.per else ""
    text += f", and ran out {use.full_periods:,} times in {use.periods:,}" if given.per else ""
    if use.worth_of_one_more <= 0:
        return f"{text}; room for one more{each} would probably save nothing."
    worth = f"{about(use.worth_of_one_more)} {found.costs.unit or ''}".rstrip()
    return f"{text}; room for one more{each} would save about {worth}{each}."


def costs(given: Costs, whole: bool = False) -> str:
    """The costs in plain words. A long list is cut short unless it is wanted whole."""
    phrases = given.describe()
    if not whole and len(phrases) > _MOST_COSTS_SPELT_OUT // 2:
        shown = phrases[: _MOST_COSTS_SPELT_OUT // 4]
        phrases = [*shown, f"and {len(phrases) - len(shown)} more"]
    return "; ".join(phrases) + "."


def sample(found: Findings) -> str | None:
    """How many cases there were of each class, and any change of prevalence."""
    if found.baseline is None or found.cases is None:
        return None
    totals = next(iter(found.models.values())).confusion.counts.sum(axis=1)
    text = cases(found.cases)
    if len(found.classes) <= 6:
        weighed = "" if math.isclose(totals.sum(), found.cases) else "weighing "
        sizes = (
            f"{amount(n)} {class_name(label)}"
            for label, n in zip(found.classes, totals, strict=True)
        )
        text += f" ({weighed}{', '.join(sizes)})"
    return text + prevalence(found) + "."


def prevalence(found: Findings | LiftFindings) -> str:
    """A clause for the class mix in deployment, if one was given."""
    return f", adjusted to {mix(found.prevalence)}" if found.prevalence else ""


def mix(shares: Mapping[str, float]) -> str:
    """Each class's share."""
    return join_words(f"{percent(share)} {class_name(label)}" for label, share in shares.items())


def class_name(label: str) -> str:
    """A label as it follows a number or "to be"."""
    return label if label[0].isalpha() else f"of class {label}"


def of_class(label: str) -> str:
    """ "bad cases", or "class 1 cases" where the label is not a word."""
    return a_case(label).split(" ", 1)[1] + "s"
