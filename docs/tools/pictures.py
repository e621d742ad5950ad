"""Draw the manual's pictures from the example data, into docs/images. `make pictures` runs this.

The picture of the page needs Chromium on the PATH.
"""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import countcost as cc

DOCS = Path(__file__).parents[1]
EXAMPLES = DOCS.parent / "examples"
# Charts are saved at 240 dots an inch, which is more than a manual needs.
SCALE = 0.42
PAGE_WIDTH = 1040


def credit(*scores: str, **options) -> cc.Evaluation:
    table = EXAMPLES / "german_credit.csv"
    return cc.evaluate(table, actual="actual", positive="bad", score=scores, fn=5, fp=1, **options)


def fraud(**options) -> cc.Evaluation:
    table, costs = EXAMPLES / "fraud.csv", EXAMPLES / "fraud_costs.toml"
    return cc.evaluate(
        table, actual="actual", positive="fraud", score="score", costs=costs, **options
    )


def charts(three_models: cc.Evaluation) -> Iterator[tuple[str, object, str]]:
    """Each picture's name, the result that it shows, and the name of the chart."""
    for name in three_models.charts:
        yield name, three_models, name
    yield "requirements", credit("forest", require="recall >= 90%"), "requirements"
    yield "actions", fraud(), "actions"
    yield "periods", fraud(time="day"), "periods"

    by_property = cc.evaluate(
        EXAMPLES / "loans.csv",
        actual="outcome",
        positive="bad",
        score="months",
        threshold=18,
        fn=2,
        fp=1,
        by="property",
    )
    for name in ("segment_costs", "segment_shares"):
        yield name, by_property, name

    bounded = cc.evaluate(
        EXAMPLES / "applications.csv",
        actual="outcome",
        positive="bad",
        score="risk",
        costs=EXAMPLES / "applications_costs.csv",
        against="today",
        keep_unlabelled=True,
    )
    yield "bounds", bounded, "costs"

    def watch(**options) -> cc.Monitoring:
        policy = fraud(capacity={"review": 10}, per="day", **options).policy()
        later = EXAMPLES / "fraud_later.csv.gz"
        return cc.monitor(later, policy=policy, time="day", period="week", actual="actual")

    watched = watch()
    for name in watched.charts:
        yield f"monitor_{name}", watched, name
    yield "monitor_requirements", watch(require="share(approve) >= 90%"), "requirements"


def photograph(page_file: Path, picture: Path) -> None:
    """The top of a saved page, down to the end of its first charts."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": PAGE_WIDTH, "height": 2000})
        page.goto(page_file.as_uri())
        box = page.locator("figure").first.bounding_box()
        clip = {"x": 0, "y": 0, "width": PAGE_WIDTH, "height": box["y"] + box["height"] + 12}
        page.screenshot(path=picture, clip=clip)


def keep(picture: Path, name: str, scale: float) -> None:
    """Store a picture with a palette, which keeps the file small."""
    image = Image.open(picture).convert("RGB")
    size = round(image.width * scale), round(image.height * scale)
    image = image.resize(size, Image.Resampling.LANCZOS)
    image = image.quantize(256, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    image.save(DOCS / "images" / f"{name}.png", optimize=True)


def main() -> None:
    from matplotlib import pyplot

    three_models = credit("logistic", "naive_bayes", "forest")
    with tempfile.TemporaryDirectory() as folder:
        picture, page = Path(folder, "picture.png"), Path(folder, "page.html")
        for name, result, chart in charts(three_models):
            figure = result.plot(chart).figure
            figure.savefig(picture, dpi=240)
            pyplot.close(figure)
            keep(picture, name, SCALE)
        three_models.save(page)
        photograph(page, picture)
        keep(picture, "report", 1)


if __name__ == "__main__":
    main()
