"""A whole policy, for someone who is to sign it."""

from collections.abc import Iterator, Mapping, Sequence

from countcost.core.errors import join_words
from countcost.core.money import money_of, with_unit
from countcost.core.rounding import round_together
from countcost.core.wording import amount, cases, class_adjective
from countcost.policy.adjusted_rules import CutOffRule
from countcost.policy.policy_file import PolicyFile
from countcost.policy.probes import Beside, beside
from countcost.policy.rules import DecisionRule
from countcost.report import limit_text, sentences
from countcost.report.cost_grid import cost_grid
from countcost.report.figures import PER
from countcost.report.rule_tables import rule_tables, score_name
from countcost.report.terminal import paragraphs, table


def policy_text(stored: PolicyFile) -> str:
    """What the policy does, the limits on it, and what it rests on."""
    rule = stored.rule
    other = beside(rule, stored.columns)
    tables, notes = rule_tables(stored, other), [*_about_rows(rule, other, stored.quantiles or {})]
    if tables.has_slivers:
        notes.append(
            "Long cuts are rounded into their bands, so all that is printed is true. A score in "
            "the sliver between two bands gets one of their two actions."
        )
    blocks = [
        paragraphs(limit_text.forced_first(rule)),
        paragraphs([_opening(rule, other)]),
        *map(table, tables.grids),
    ]
    blocks += [
        paragraphs([" ".join(notes)]),
        paragraphs(limit_text.limits(stored)),
    ]
    blocks += [table(cost_grid(rule.costs)), paragraphs([" ".join(_basis(stored))])]
    return "\n\n".join(filter(None, blocks))


def _opening(rule: DecisionRule, other: Beside) -> str:
    model, money = rule.model, money_of(rule.costs)
    columns = [*other.numbers, *other.texts]
    start = "For any other case, the policy" if rule.forced else "The policy"
    if model.kind == "predicted":
        return f"{start} follows the label in {model.columns[0]}. Any other label is refused."
    if not model.has_one_score:
        own = f", at its own {join_words(columns)}" if columns else ""
        return (
            f"{start} decides by the probabilities in {join_words(model.columns)}, so it has no "
            f"bands of one score. For each case, it weighs what each action {money.costs} for each "
            f"class by that class's probability{own}, and chooses the {money.cheapest} action"
            f"{_with_prices(rule)}."
        )
    assert rule.positive is not None
    named = f" ({model.name})" if model.source not in (None, model.name) else ""
    way = "lower" if model.negated else "higher"
    return (
        f"{start} decides by {join_words([score_name(rule) + named, *columns])}. The {way} "
        f"{score_name(rule)} is, the likelier a case is to be "
        f"{class_adjective(rule.costs.classes[rule.positive])}."
    )


def _about_rows(
    rule: DecisionRule, other: Beside, recorded: Mapping[str, Sequence[float]]
) -> Iterator[str]:
    if rule.model.kind == "predicted":
        return
    if other.numbers and rule.model.has_one_score:
        yield (
            f"A row is for exactly that {' or '.join(other.numbers)}, and not for a range: other "
            "values have their own cuts."
        )
    if known := [column for column in other.numbers if column in recorded]:
        which = (
            "5th, 25th, 50th, 75th and 95th percentiles" if rule.model.has_one_score else "median"
        )
        yield (
            f"For {join_words(known)}, the tables use the {which}, rounded, of the cases that the "
            "policy was made on."
        )
    if unknown := [column for column in other.numbers if column not in recorded]:
        yield (
            f"The policy does not record the range of {join_words(unknown)}, so the tables use "
            "round numbers. It is recorded when evaluate saves a policy from a table in memory."
        )
    if other.reads_score and rule.model.has_one_score:
        yield (
            f"The policy uses {score_name(rule)} twice over, so the bands are only for the range "
            "that it was made on, and one narrower than a thousandth of that could be missing."
        )


def _with_prices(rule: DecisionRule) -> str:
    return " once the limits' prices are counted" if rule.is_priced else ""


def _basis(stored: PolicyFile) -> Iterator[str]:
    rule, money = stored.rule, money_of(stored.rule.costs)
    entries, best = money.entries.lower(), f"the {money.cheapest} action{_with_prices(rule)}"
    if rule.threshold is not None and stored.is_frozen:
        yield "The cut stands in for a capacity, which has been frozen."
    elif rule.method == "threshold":
        yield f"The cut was given, and does not follow from these {entries}."
    elif rule.method == "bayes":
        yield f"Each case gets {best}, with the model's probabilities taken at their word."
    elif rule.threshold is not None or isinstance(rule, CutOffRule):
        cuts = "cuts were" if rule.threshold is None else "cut was"
        within = ", within the requirements" if rule.requirements else ""
        yield f"The {cuts} tuned for these {entries} on past cases{within}."
    elif rule.method == "tuned":
        yield f"Each case gets {best}, under probabilities that were calibrated on past cases."
    if stored.prevalence:
        yield f"The policy is made for {sentences.mix(stored.prevalence)}."
    if stored.score_range and rule.model.has_one_score:
        low, high = sorted(map(rule.model.shown, stored.score_range))
        yield f"Where it was made, {score_name(rule)} ran from {amount(low)} to {amount(high)}."
    if made := stored.learned_on:
        ends = money.interval(made["interval"] and tuple(PER * end for end in made["interval"]))
        (figure,) = round_together([(PER * money.shown(made["mean_cost"]), ends)])
        yield (
            f"On the evidence of {cases(made['cases'])}, it should {money.cost} about "
            f"{with_unit(figure, rule.costs)} per {PER:,} new cases."
        )
