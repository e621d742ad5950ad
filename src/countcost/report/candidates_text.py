"""A comparison of training methods, as text and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from countcost.core.errors import join_words
from countcost.core.money import money_of, with_unit
from countcost.core.wording import ratio
from countcost.evaluation.training_findings import Candidate, TrainingFindings
from countcost.report import as_json, figures, grids, sentences, split_text
from countcost.report.figures import PER
from countcost.report.grid import Grid
from countcost.report.terminal import paragraphs, table

_SHOWN = 5
_MOST_NAMED = 4
_REASONS = {
    "costs": "used by the costs",
    "split": "used to set rows apart",
    "identifier": "like an identifier",
    "constant": "constant",
    "ignored": "ignored",
}


def as_dict(found: TrainingFindings) -> dict[str, Any]:
    """Every key is always there, and is null where it does not apply."""
    return {"format": as_json.FORMAT, **as_json.plain(found), "summary": summary(found)}


def as_text(found: TrainingFindings, details: bool = False) -> str:
    """The answer, the head of the ranking, and what it rests on."""
    count = len(found.features)
    features, rows = (
        f"{count:,} feature{'s' * (count != 1)}",
        split_text.which_rows_trained(found._found),
    )
    how = f"{rows} {features}." if rows else f"{features}, {found.folds} folds."
    context = [
        f"{sentences.sample(found._found)} {how} {sentences.entries(found.costs, found.positive)}",
        left_out(found, details),
    ]
    shown = found.candidates if details else head(found.candidates)
    blocks = [paragraphs([summary(found)]), table(ranking(found, shown), titled=False)]
    blocks.append(paragraphs(context))
    blocks += map(table, split_text.period_grids(found._found))
    if details:
        blocks.append(paragraphs([f"Features: {', '.join(found.features)}."]))
        blocks += map(table, detail_grids(found))
    return "\n\n".join(blocks)


def summary(found: TrainingFindings) -> str:
    """Which candidate is cheapest, what it should cost, and how sure that is."""
    best, count, expected = found.verdict.best, len(found.candidates), found.expected
    money, text = money_of(found.costs), best
    if count > 1:
        text += f" is the {money.cheapest} of {count}. Allowing for luck in picking it, it"
    cost = figures.costs(found._found, [(expected.mean_cost, expected.interval)])[0][0]
    text += f" should {money.cost} about {with_unit(cost, found.costs)} per {PER:,} new cases"
    against = sentences.baseline(found._found)
    if figures.settled_mean(found._found, expected.mean_saving) <= 0:
        return f"{text}, which does not beat {against}."
    saving = figures.saving(found._found, expected.mean_saving, expected.saving_interval)
    if money.is_profit:
        text += f", which is {saving} more than {against}"
    else:
        text += f", saving {saving} against {against}"
    if expected.saving_interval is None:
        return f"{text}, but these cases cannot say how sure that is."
    rivals = {c.kind: c for c in found.verdict.comparisons}
    if not rivals["baseline"].is_clear or expected.saving_interval[0] <= 0:
        text += ", but that could be luck"
    if amounts := rivals.get("no_model"):
        verb = "clearly beats" if amounts.is_clear else "is not shown to beat"
        verb = "loses to" if sentences.is_a_clear_loss(found._found, amounts) else verb
        text += f". It {verb} deciding by the amounts alone, with no model"
    close = found.verdict.too_close
    if len(close) > 1:
        return f"{text}. {len(close)} others are {sentences.CLOSE}."
    if close:
        return f"{text}. {close[0]} is {sentences.CLOSE}."
    return f"{text}. It is clearly {money.cheaper} than the rest." if count > 1 else f"{text}."


def head(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The cheapest few, and the cheapest plain model, which shows what the costs were worth."""
    if len(candidates) <= _SHOWN + 1:
        return list(candidates)
    plain = next((c for c in candidates if c.method == "plain"), candidates[0])
    return list(dict.fromkeys([*candidates[:_SHOWN], plain]))


def ranking(found: TrainingFindings, shown: Sequence[Candidate]) -> Grid:
    def standing(one: Candidate) -> str:
        if one.name == found.verdict.best:
            return "best"
        return "close" if one.name in found.verdict.too_close else ""

    def is_cheaper(one: Candidate, other: Candidate) -> bool:
        return figures.settled(found._found, one.total_cost - other.total_cost) < 0

    means, _ = figures.costs(found._found, [(one.mean_cost, one.interval) for one in shown])

    rows = [
        [
            one.name,
            f"{1 + sum(is_cheaper(other, one) for other in found.candidates)}",
            figures.outcome(found._found, one.total_cost),
            str(mean),
            ratio(one.saving_share),
            standing(one),
        ]
        for one, mean in zip(shown, means, strict=True)
    ]
    for name, total in (("no model", found.no_model), ("baseline", found.baseline)):
        if total is not None:
            rows.append(
                [f"({name})", "", figures.outcome(found._found, total.total_cost), "", "", ""]
            )
    money = money_of(found.costs)
    header = [
        "candidate",
        "rank",
        f"{money.noun} on\nthese cases" if found.split else f"{money.noun} out\nof fold",
        f"per {PER:,} cases\n(95% interval)",
    ]
    hidden = len(found.candidates) - len(shown)
    note = f"--details lists the other {hidden}." if hidden else ""
    return Grid("Ranking", [*header, f"{money.saving}\nshare", ""], rows, note, spare=[4, 1, 2])


def left_out(found: TrainingFindings, whole: bool) -> str | None:
    phrases = []
    for reason, words in _REASONS.items():
        names = [name for name, why in found.left_out.items() if why == reason]
        if not whole and len(names) > _MOST_NAMED:
            names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
        if names and (whole or reason != "ignored"):
            phrases.append(f"{join_words(names)} ({words})")
    return f"Not features, unless given to --keep: {'; '.join(phrases)}." if phrases else None


def detail_grids(found: TrainingFindings) -> Iterator[Grid]:
    costs = {
        (c.method, c.model): figures.outcome(found._found, c.total_cost) for c in found.candidates
    }
    methods, models = (dict.fromkeys(names) for names in zip(*costs, strict=True))
    rows = [[method, *(costs.get((method, model), "") for model in models)] for method in methods]
    noun = money_of(found.costs).noun.capitalize()
    yield Grid(f"{noun} out of fold, by method and model", ["method", *models], rows)
    best = found.verdict.best
    yield grids.confusion(best, found._found.models[best])
