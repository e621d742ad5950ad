"""Findings in plain words, for the terminal and the page alike."""

import math
from collections.abc import Mapping
from dataclasses import replace

from countcost.core.costs import Costs, in_words
from countcost.core.errors import join_words
from countcost.core.labels import Names
from countcost.core.money import money_of, with_unit
from countcost.core.wording import (
    amount,
    cases,
    class_adjective,
    class_name,
    percent,
    typed_share,
)
from countcost.evaluation.curves.traces import flagging_of
from countcost.evaluation.findings import Comparison, Findings
from countcost.evaluation.lift_findings import LiftFindings
from countcost.metrics.ranking import Ranking
from countcost.policy.capacity import Capacity
from countcost.policy.rules import DecisionRule
from countcost.report import figures, missing_text, requirement_text
from countcost.report.figures import PER
from countcost.report.grid import MOST_NAMED, some_of

MOST_COSTS_SPELT_OUT = 6
# Of a rival that the winner does not clearly beat.
CLOSE = "close behind, and may be as good"
UNBOUND = "which does not meet the requirements"


def for_everyone(costs: Costs, action: str, whom: str = "everyone") -> str:
    """The constant policy, as a noun phrase."""
    if costs.actions == costs.classes:
        return f"classifying {whom} as {class_name(action)}"
    return f"choosing {action} for {whom}"


def baseline(found: Findings | LiftFindings) -> str:
    """The baseline, as a noun phrase."""
    assert found.baseline is not None
    action = found.baseline.action
    if isinstance(found, Findings) and (shares := found._baseline_shares) and max(shares) < 0.9995:
        given = zip(found.actions, shares, strict=True)
        drawn = join_words(f"{percent(share)} {action}" for action, share in given if share > 5e-4)
        return f"meeting the requirements at random ({drawn})"
    is_forced = isinstance(found, Findings) and any(m.forced for m in found.models.values())
    if not found._baseline_fills:
        return for_everyone(found.costs, action, "every unforced case" if is_forced else "everyone")
    if isinstance(found, LiftFindings):
        return "spending the budget at random"
    assert found.capacity is not None
    if len(found.capacities or ()) > 1:
        rest = for_everyone(found.costs, action, "the rest")
        return f"filling the capacities with random cases where that pays, and {rest}"
    capped = found.capacity.action
    if found.actions == found.classes:
        return (
            f"classifying random cases as {class_name(capped)} up to the capacity, and the rest as "
            f"{class_name(action)}"
        )
    return f"choosing {capped} for random cases up to the capacity, and {action} for the rest"


def subject(found: Findings, name: str) -> str:
    """A model's name as it starts a sentence. A pattern such as "p_{}" is no way to start one."""
    if "{}" not in name:
        return f"The score {name}" if name.startswith("-") else name
    return "The model" if len(found.models) == 1 else f"The model in the columns {name}"


def headline_saving(found: Findings) -> Comparison:
    """What the winner saves against the baseline, allowing for its having been picked."""
    assert found.verdict is not None
    base = next(c for c in found.verdict.comparisons if c.kind == "baseline")
    if found.expected is None:
        return base
    expected = found.expected
    return replace(base, mean_saving=expected.mean_saving, interval=expected.saving_interval)


def allows_for_selection(found: Findings) -> bool:
    """Whether the headline's figures, as they are shown, differ from the winner's own."""
    if found.verdict is None or found.expected is None:
        return False
    own, picked = (
        (
            figures.saving(found, one.mean_saving, one.saving_interval),
            figures.costs(found, [(one.mean_cost, one.interval)])[0],
        )
        for one in (found.models[found.verdict.best].expected, found.expected)
    )
    return own != picked


def verdict(found: Findings) -> str:
    """Which model is cheapest, by how much, and how sure that is."""
    failing = [name for name, model in found.models.items() if model._fails]
    if len(failing) == len(found.models):
        return requirement_text.unmet(found)
    verb = "is" if len(failing) == 1 else "are"
    left_out = f" {some_of(found, failing)} {verb} left out, as not shown to meet the requirements."
    return _among_rivals(found) + left_out * bool(failing)


def _among_rivals(found: Findings) -> str:
    if found.verdict is None:
        return (
            "These models cannot be compared, as they were not tested on the same cases. Each is "
            "set against its own baseline."
        )
    best, comparisons, money = found.verdict.best, found.verdict.comparisons, money_of(found.costs)
    base, name = headline_saving(found), subject(found, found.verdict.best)
    alone, against = all(c.kind != "model" for c in comparisons), baseline(found)
    if is_the_baseline(found):
        return f"{no_win(found, name, base, against)}: no threshold is worth using."
    picked = ", allowing for luck in picking it" if allows_for_selection(found) else ""
    saved = figures.settled_mean(found, base.mean_saving)
    if saved <= 0 and is_an_option(found, base):
        start = no_win(found, name, base, against)
        start += ": it" if alone else f": the {money.cheapest}, {best},"
        if saved == 0:
            return f"{start} {money.costs} the same{picked}."
        return f"{start} {money.costs} {loss_to(found, base)}{picked}."
    saving = saving_on(found, base, "more" * money.is_profit)
    saving = f"earns {saving} than" if money.is_profit else f"saves {saving} against"
    if saved == 0:
        saving = f"{money.costs} the same as"
    elif saved < 0:
        saving = f"{money.costs} {loss_to(found, base)} than"
    start = name if alone else f"{name} is {money.cheapest}. "
    if not alone:
        start += "Allowing for luck in picking it, it" if picked else "It"
    text = f"{start} {saving} {against}"
    if base.interval is None:
        text += "" if is_an_option(found, base) else f", {UNBOUND}"
        return f"{text}, but these cases cannot say how sure that is."
    if not is_an_option(found, base):
        text += f", {UNBOUND}"
    elif not base.is_clear:
        text += ", but that could be luck"
    elif not all(c.is_clear for c in comparisons if c.kind == "baseline"):
        text += ", but with so many choices compared, that could be luck"
    text += "."
    if close := found.verdict.too_close:
        text += f" {some_of(found, close)} {'is' if len(close) == 1 else 'are'} {CLOSE}."
    elif not alone:
        text += f" It is clearly {money.cheaper} than every other model."
    settling, amounts = _settling(found, comparisons), comparisons[-1]
    is_alike = any(c.kind == "baseline" and c.interval == amounts.interval for c in comparisons)
    if amounts.kind != "no_model" or is_alike:
        return text + settling
    # The number of cases follows the last doubt that it would settle.
    alone_too = f" {_against_amounts(found, amounts)}"
    return text + (alone_too + settling if _is_open(found, amounts) else settling + alone_too)


def is_an_option(found: Findings, rival: Comparison) -> bool:
    """Whether a rival could be used instead. One that breaks the requirements could not."""
    return rival.kind not in found._unbound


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
    for one in found.verdict.comparisons:
        rival = headline_saving(found) if one.kind == "baseline" else one
        is_lost = figures.settled_mean(found, rival.mean_saving) <= 0 or is_the_baseline(found)
        if rival.kind != "model" and is_lost and is_an_option(found, rival):
            return rival
    return None


def no_win(found: Findings, best: str, rival: Comparison, against: str) -> str:
    """That no model beats a baseline or, if the cheapest yet might, that none is shown to."""
    might = rival.interval is not None and figures.settled_mean(found, rival.interval[1]) > 0
    if len(found.models) == 1:
        return f"{best} {'is not shown to' if might else 'does not'} beat {against}"
    return f"No model {'is shown to beat' if might else 'beats'} {against}"


def is_a_clear_loss(found: Findings, rival: Comparison) -> bool:
    """Whether the whole interval of the saving on a rival is below 0."""
    return rival.interval is not None and figures.settled_mean(found, rival.interval[1]) < 0


def saving_on(found: Findings, rival: Comparison, more: str = "") -> str:
    """What the best model saves on a rival. `more` is a word to follow the figure."""
    figure = with_unit(figures.saving(found, rival.mean_saving, rival.interval), found.costs)
    return f"about {figure}{more and ' '}{more} per {PER:,} cases"


def loss_to(found: Findings, rival: Comparison) -> str:
    """How much worse the best model does than a rival."""
    return saving_on(found, _turned(rival), money_of(found.costs).more)


def _turned(rival: Comparison) -> Comparison:
    """What the rival saves on the best model."""
    interval = rival.interval and (-rival.interval[1], -rival.interval[0])
    return replace(rival, mean_saving=-rival.mean_saving, interval=interval)


def _against_amounts(found: Findings, rival: Comparison) -> str:
    saving, money = figures.saving(found, rival.mean_saving, rival.interval), money_of(found.costs)
    amounts = "deciding by the amounts alone, with no model"
    start = f"It is not shown to beat {amounts}: it"
    if not is_an_option(found, rival):
        start = f"Against {amounts}, {UNBOUND}, it"
    elif rival.is_clear:
        start = f"Against {amounts}, it"
    elif is_a_clear_loss(found, rival):
        start = f"It loses to {amounts}: it"
    if figures.settled_mean(found, rival.mean_saving) >= 0:
        return f"{start} {money.saves} {saving}."
    worse = figures.saving(found, -rival.mean_saving, _turned(rival).interval)
    return f"{start} {money.costs} {worse} {money.more}."


def _is_open(found: Findings, rival: Comparison) -> bool:
    """Whether the best model leads a rival that matters, but not clearly."""
    leads = figures.settled_mean(found, rival.mean_saving) > 0
    return leads and not rival.is_clear and is_an_option(found, rival)


def _settling(found: Findings, comparisons: tuple[Comparison, ...]) -> str:
    """How many cases would settle the doubts. A rough count is all that a sample can give."""
    open_ones = [c for c in comparisons if _is_open(found, c)]
    if not open_ones:
        return ""
    gaps = [c for c in open_ones if c.cases_to_settle is not None]
    if not gaps:
        return " These cases show no real difference, so more may never settle it."
    needed = f"on the order of {cases(max(c.cases_to_settle or 0 for c in gaps))}"
    if len(gaps) == len(open_ones):
        return f" Settling that would take {needed}."
    names = {"baseline": "the baseline", "no_model": "the amounts alone"}
    models = [c.against for c in gaps if c.kind not in names]
    models = [f"{len(models):,} of those models"] if len(models) > MOST_NAMED else models
    rivals = join_words([*models, *(names[c.kind] for c in gaps if c.kind in names)])
    return f" Settling that for {rivals} would take {needed}; the rest may never be settled."


def policy(rule: DecisionRule, ranking: Ranking | None = None) -> str:
    """What to do with each case, as an instruction. `ranking` lets a long threshold be cut."""
    text = rule.describe(lambda _: figures.policy_cut(rule, ranking))
    who = who_gets_what(rule.costs, rule.positive, rule.flagging)
    if rule.method == "predicted" or math.isinf(rule.threshold or 0):
        who = None
    elif who and rule.threshold is None:
        who = f"as a rule, {who}"
    text = limited(rule, text)
    return f"{text}. That is, {who}" if who else text


def who_gets_what(costs: Costs, positive: int | None, flagging: int | None) -> str | None:
    """Which action the high scores get, unless its name says so. It shows up reversed costs."""
    if positive is None or flagging is None:
        return None
    label = costs.classes[positive]
    if Names(costs.actions).find(label) is not None:
        return None
    return f"{costs.actions[flagging]} for the cases most likely to be {class_adjective(label)}"


def flagged_action(found: Findings | LiftFindings) -> str | None:
    """The action for high scores, where "flag" would not say what it is."""
    flagging = flagging_of(found)
    if flagging is None or Names(found.actions).find(found.positive) is not None:
        return None
    return found.actions[flagging]


def instruction(costs: Costs, action: int, whom: str) -> str:
    """One action, as something to do."""
    name = costs.actions[action]
    if costs.actions == costs.classes:
        return f"classify {whom} as {class_name(name)}"
    return f"choose {name} for {whom}"


def room(cap: Capacity) -> str:
    """How many cases a capacity has room for."""
    return (f"{percent(cap.limit)} of cases" if cap.is_share else cases(cap.limit)) + cap._each


def limited(rule: DecisionRule, instruction: str) -> str:
    """An instruction, after the rule's forced actions and within its capacities."""
    by_class, firsts, limits = rule.costs.actions == rule.costs.classes, [], []
    for one in rule.forced:
        do = f"classify a case as {class_name(one.action)}" if by_class else f"choose {one.action}"
        firsts.append(f"{do} if {one.condition}")
    for cap in rule.capacities:
        size = room(cap)
        as_such, action = f"at most {size} as {class_name(cap.action)}", cap.action
        limits.append(as_such if by_class else f"{action} for at most {size}")
    if firsts:
        instruction = f"first {', or else '.join(firsts)}; for the other cases, {instruction}"
    if not limits:
        return instruction
    verb, helps = "classify" if by_class else "choose", "they help" if limits[1:] else "it helps"
    return f"{instruction}, but {verb} {join_words(limits)}: those where {helps} most"


def costs(given: Costs, whole: bool = False, positive: str | None = None) -> str:
    """The costs in plain words. A long list is cut short unless it is wanted whole."""
    return "; ".join(in_words(given, positive, None if whole else MOST_COSTS_SPELT_OUT)) + "."


def entries(given: Costs, positive: str | None) -> str:
    """The costs or the earnings, under their heading."""
    return f"{money_of(given).entries}: {costs(given, positive=positive)}"


def unit_of_cost(given: float | str | None) -> str | None:
    """What a cost is counted in, where the user gave no cost but a threshold probability."""
    if given is None:
        return None
    return (
        f"The costs follow from a threshold probability of {percent(typed_share(given))}, and are "
        "counted in false positives: a saving of 1 is worth one needless intervention fewer."
    )


def sample(found: Findings) -> str | None:
    """How many cases there were of each class, and any change of prevalence."""
    if found.baseline is None or found.cases is None:
        return None
    totals = next(iter(found.models.values())).confusion.counts.sum(axis=1)
    text = cases(found.cases)
    if len(found.classes) <= 6:
        weighed = "" if math.isclose(totals.sum(), found.cases) else "weighing "
        weighed = weighed or "an estimated " * missing_text.are_estimates(found)
        sizes = (
            f"{amount(n)} {class_adjective(label)}"
            for label, n in zip(found.classes, totals, strict=True)
        )
        text += f" ({weighed}{', '.join(sizes)})"
    return text + prevalence(found) + "."


def prevalence(found: Findings | LiftFindings) -> str:
    """A clause for the class mix in deployment, if one was given."""
    return f", adjusted to {mix(found.prevalence)}" if found.prevalence else ""


def mix(shares: Mapping[str, float]) -> str:
    """Each class's share."""
    return join_words(
        f"{percent(share)} {class_adjective(label)}" for label, share in shares.items()
    )
