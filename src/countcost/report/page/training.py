"""A comparison of training methods, as a page and for a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from countcost.core.money import money_of
from countcost.core.wording import capital
from countcost.evaluation.training_findings import TrainingFindings
from countcost.report import candidates_text, figures, sentences, split_text
from countcost.report.as_json import plain
from countcost.report.charts import catalogue
from countcost.report.notices import warning_lines
from countcost.report.page import pieces, rendering
from countcost.report.page.answer import UNPROVEN, Answer, tiles_of
from countcost.report.page.reproduce import costs_keywords, program

_METHODS = {
    "plain": "takes the likeliest class, and ignores the costs",
    "expected_cost": "weighs each action's costs by the model's probabilities",
    "threshold": "tunes a threshold on the model's scores",
    "weighted": "weights each training case by what a mistake on it would lose",
    "resampled": "trains on samples drawn in proportion to what a mistake would lose",
    "metacost": "relabels each training case with its best action, and trains on those labels",
}


def page(found: TrainingFindings, how: Sequence[str]) -> str:
    """The whole page. `how` holds the lines of the command or program that gives it again."""
    methods = {candidate.method for candidate in found.candidates}
    folds = f"Each was decided by models that never saw it, in {found.folds} folds."
    context = [
        f"{sentences.sample(found._found)} {split_text.which_rows_trained(found._found) or folds}",
        f"Features: {', '.join(found.features)}.",
        candidates_text.left_out(found, True),
        "Each candidate is a model and one of these methods.",
        *(f"{method}: {words}." for method, words in _METHODS.items() if method in methods),
    ]
    return rendering.filled(
        found,
        _answer(found),
        how,
        context=[text for text in context if text],
        leading=_pictures(found),
        tables=[
            candidates_text.ranking(found, found.candidates),
            *split_text.period_grids(found._found),
            *candidates_text.detail_grids(found),
        ],
    )


def fragment(found: TrainingFindings) -> str:
    """The answer and the head of the ranking."""
    ranking = candidates_text.ranking(found, candidates_text.head(found.candidates))
    note = f".candidates has all {len(found.candidates)}." if ranking.note else ""
    return pieces.fragment(
        [
            candidates_text.summary(found),
            replace(ranking, note=note),
            sentences.entries(found.costs, found.positive),
            *warning_lines(found.warnings),
        ]
    )


def python_call(found: TrainingFindings, keywords: Mapping[str, Any]) -> list[str]:
    """The lines of a program that gives the result again, from the keywords of `train`."""
    notes = ["# data is the same table as before."]
    given = {key: repr(plain(value)) for key, value in keywords.items() if value}
    if isinstance(keywords["models"], Mapping):
        notes.append("# models is the same dict of classifiers.")
        given["models"] = "models"
    given |= costs_keywords(found.costs)
    arguments = ["data", *(f"{key}={text}" for key, text in given.items())]
    return program("learn.train", arguments, notes, "from countcost import learn")


def _answer(found: TrainingFindings) -> Answer:
    money, best, expected = money_of(found.costs), found.verdict.best, found.expected
    baseline = sentences.baseline(found._found)
    steps = [
        f"Train {best} on all the cases, and follow its decisions.",
        "In Python, learn.train(...).estimator is that model, ready to predict.",
    ]
    if figures.settled_mean(found._found, expected.mean_saving) <= 0:
        headline = "No candidate beats the baseline"
        steps = [f"Do not deploy a model on this evidence: {baseline} should do as well."]
    elif not found.verdict.beats_baseline:
        headline = f"{best} looks {money.cheapest}, but its {money.saving} is not certain"
        steps.insert(1, UNPROVEN)
    elif len(found.candidates) == 1:
        headline = f"{best} is worth using"
    else:
        close = found.verdict.too_close
        rivals = f"{close[0]} is" if len(close) == 1 else "others are"
        headline = f"{best} is {money.cheapest}" + (f", but {rivals} close behind" if close else "")

    (cost,), marks = figures.costs(found._found, [(expected.mean_cost, expected.interval)])
    saving = figures.saving(found._found, expected.mean_saving, expected.saving_interval)
    tiles = tiles_of(found.costs, saving, cost, marks["baseline"], baseline)
    summary = candidates_text.summary(found)
    return Answer(headline, summary, found.verdict.beats_baseline, tiles, steps)


def _pictures(found: TrainingFindings) -> list[Any]:
    from countcost.report.charts.drawing import inline_svg

    money, every, best = money_of(found.costs), found._found, found.verdict.best
    head = {one.name: every.models[one.name] for one in candidates_text.head(found.candidates)}
    charts = (
        (
            "costs",
            head,
            f"{capital(money.noun)} out of fold",
            "The leading candidates, with 95% intervals. The winner is partly the luckiest: its "
            "bar does not allow for that, and the figures at the top do.",
        ),
        (
            "confusion",
            {best: every.models[best]},
            f"What {best} did",
            "Rows are what the cases really were, and columns what was done with them.",
        ),
    )
    pictures = []
    by_period = (
        "periods",
        head,
        f"{capital(money.noun)} in each period",
        "Thin lines are the winner's 95% intervals.",
    )
    for name, models, title, reading in (*charts, *[by_period] * bool(found.periods)):
        svg, width = inline_svg(catalogue.Subject(replace(every, models=models)), name)
        pictures.append(rendering.Picture(name, title, reading, Markup(svg), width))
    return pictures
