"""What a model's policy comes to on the cases: its bands, its shares and its use of a capacity."""

from countcost.core.errors import join_words
from countcost.core.money import money_of, with_unit
from countcost.core.wording import about, cases, class_name, exact, percent
from countcost.evaluation.findings import Findings, ModelResult
from countcost.policy.bands import score_bands
from countcost.policy.capacity import Capacity, CapacityUse
from countcost.report import figures, limit_text
from countcost.report.sentences import limited, policy

_MOST_SHARES = 6


def policy_of(found: Findings, name: str) -> str:
    """A model's policy, with its bands, or the cut that a capacity imposes on these cases."""
    model = found.models[name]
    rule = model._workings.rule
    if in_bands := bands(model):
        return limited(rule, in_bands)
    text = policy(rule, model._workings.ranking)
    if model.capacity is None or model.capacity.cut is None or rule.capacity is None:
        return text
    where = "In a typical full period" if model.capacity.periods > 1 else "On these cases"
    needs = rule.model.condition(model.capacity.cut, exact, rule.flagging in rule.capped)
    return f"{text}. {where} the capacity runs out first, so {rule.capacity.action} needs {needs}"


def bands(model: ModelResult) -> str | None:
    """A policy as bands of its score, if it comes down to that and is not one threshold already.

    A capacity that runs out narrows a band by an amount that depends on the batch.
    """
    workings, is_full = model._workings, any(use.full_periods for use in model.capacities or ())
    rule = workings.rule
    if rule.threshold is not None or workings.score_range is None or is_full:
        return None
    found = score_bands(rule, *((0, 1) if rule.needs_probabilities else workings.score_range))
    if found is None:
        return None
    by_class = rule.costs.actions == rule.costs.classes
    names = [rule.costs.actions[band.action] for band in found]
    names = [*map(class_name, names)] if by_class else names
    if len(found) == 1:
        start = f"classify every case as {names[0]}"
        return start if by_class else f"choose {names[0]} for every case"
    cuts = figures.cut_points([band.start for band in found[1:]], workings.ranking)
    start = "classify a case as" if by_class else "choose"
    steps = [
        f"{name} when {rule.model.condition(cut, exact)}"
        for name, cut in zip(names[1:], cuts, strict=True)
    ]
    if len(found) == 3:
        lowest = f"{names[0]} when {rule.model.condition(cuts[0], exact, flagged=False)}"
        return f"{start} {lowest}, {steps[1]}, and {names[1]} in between"
    # From the top down, each band needs only its own start.
    return f"{start} {', or else '.join(steps[::-1])}, and otherwise {names[0]}"


def shares(found: Findings, name: str, named: bool = False) -> str:
    """What share of the cases a model's policy gives each action. `named` says which model."""
    given = found.models[name].action_shares
    shown = set(sorted(given, key=lambda action: -given[action])[:_MOST_SHARES])
    parts = [(percent(share), action) for action, share in given.items() if action in shown]
    rest = sum(share for action, share in given.items() if action not in shown)
    where = "At the prevalence given" if found.prevalence else "Of these cases"
    where += f", under {name}" if named else ""
    if found.actions == found.classes:
        verbs = ["are classified as", *["as"] * (len(parts) - 1)]
        parts = [(share, class_name(action)) for share, action in parts]
    else:
        verbs = ["get"] * len(parts)
    phrases = [f"{share} {verb} {to}" for (share, to), verb in zip(parts, verbs, strict=True)]
    phrases += [f"{percent(rest)} {verbs[-1]} something else"] if rest else []
    text, forced = f"{where}, {join_words(phrases)}.", found.models[name].forced
    return (
        f"{text} {limit_text.forced((one.rule, one.cases) for one in forced)}" if forced else text
    )


def capacity(found: Findings, name: str) -> str | None:
    """How much of each capacity a model used, and what more would be worth."""
    pairs = zip(found.capacities or (), found.models[name].capacities or (), strict=True)
    return " ".join(_use(found, given, use) for given, use in pairs) or None


def _use(found: Findings, given: Capacity, use: CapacityUse) -> str:
    save = money_of(found.costs).save
    text = f"{cases(use.used)} got {given.action}"
    if found.actions == found.classes:
        verb = "was" if use.used == 1 else "were"
        text = f"{cases(use.used)} {verb} classified as {class_name(given.action)}"
    if not use.full_periods:
        return f"{text}; no case was turned away, so more room would {save} nothing."
    each = given._each
    text += ", and the limit was reached"
    if use.periods > 1:
        some = "all" if use.full_periods == use.periods else f"{use.full_periods:,} of the"
        text += f" in {some} {use.periods:,} periods"
    if use.worth_of_one_more <= 0:
        return f"{text}; room for one more{each} would probably {save} nothing."
    worth = with_unit(about(use.worth_of_one_more), found.costs)
    return f"{text}; room for one more{each} would {save} about {worth}{each}."
