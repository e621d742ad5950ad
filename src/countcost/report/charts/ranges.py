"""The least and the most that each policy can cost, where some outcomes are missing."""

from countcost.report import bounds_text, sentences
from countcost.report.charts.outcomes import end_bars, named_bar
from countcost.report.charts.style import PALE, WIDTH, Sheet

_MOST_BARS = 20


def ranges(sheet: Sheet) -> None:
    found, ax, money = sheet.subject.evaluation, sheet.ax, sheet.subject.money
    assert found is not None
    sheet.resize(WIDTH + 40, 0)
    models = list(bounds_text.models(found).items())[:_MOST_BARS]
    bars = [(name, sheet.colour(name), model.bounds) for name, model in models]
    words = {
        "(incumbent)": "the incumbent",
        "(no model)": "the amounts alone, with no model",
        "(baseline)": sentences.baseline(found),
    }
    bars += [(words[key], PALE, ends) for key, ends in bounds_text.rivals(found).items()]

    down = 0.0
    for name, colour, ends in bars:
        figure, shown = bounds_text.total_range(found, ends), money.interval(ends)
        assert shown is not None
        down = named_bar(sheet, down, name, figure)
        # An edge keeps a bar in sight where the bounds are the same.
        style = {"color": colour, "edgecolor": colour, "linewidth": 1.5}
        ax.barh(down + 9, shown[1] - shown[0], 11, shown[0], label=name, **style)  # type: ignore[arg-type]
        down += 15
    ax.use_sticky_edges = False
    ax.update_datalim([(0, 0)])
    ax.autoscale_view()
    end_bars(sheet, down)
    sheet.label(sheet.in_unit(f"{money.noun.capitalize()} on these cases"), "")
