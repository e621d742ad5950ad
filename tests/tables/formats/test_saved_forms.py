"""Random tables, saved in random combinations of forms, must read as the clean table does."""

import csv
import gzip
import io
import json
import random

import polars as pl
import pytest
import xlsxwriter

from countcost.core.errors import InputError
from countcost.tables.formats import delimited, regular
from countcost.tables.sources import Source
from countcost.tables.table import open_table

LABELS = ["défaut", "payé", "NA", "a, b", "x;y", 'say "no"', "two\nlines", "007", "null", "a|b"]


def random_rows(rng):
    classes = rng.sample(LABELS, 3)
    return [
        (rng.choice(classes), rng.randrange(1, 10**6) / 10**6, rng.randrange(-(10**8), 10**8) / 100)
        for _ in range(rng.choice([3, 8, 30, 250]))
    ]


def random_grid(rng, rows, spell):
    """The cells that a spreadsheet would show, and which of its rows holds each case."""
    header = [
        rng.choice([name, name.upper(), f" {name.title()} "])
        for name in ("actual", "score", "amount")
    ]
    grid = [header] + [[label, *spell(score, amount)] for label, score, amount in rows]
    order = rng.sample(range(3), 3)
    grid = [[row[j] for j in order] for row in grid]
    if rng.random() < 0.3:
        grid = [[str(i) if i else "", *row] for i, row in enumerate(grid)]
    if rng.random() < 0.2:
        grid = [[*row, ""] for row in grid]
    pad = [""] * (len(grid[0]) - 1) * rng.randrange(2)
    out = [["Résultats, mai 2024", *pad], ["", *pad]][: rng.randrange(3)] + grid[:1]
    places, gappy = [], rng.random() < 0.3
    for row in grid[1:]:
        out += [["", *pad]] * (gappy and rng.random() < 0.2)
        places.append(len(out))
        out.append(row)
    return out + [["", *pad]] * rng.randrange(3), places


def save_text(rng, rows, path):
    comma, grouped, percent, money = (rng.random() < 0.4 for _ in range(4))

    def spell(score, amount):
        cells = [f"{score * 100:.4f}%" if percent else f"{score:.6f}"]
        cells += [f"{amount:{',' * grouped}.2f}" + " €" * money]
        return [cell.translate({44: 46, 46: 44} if comma else {}) for cell in cells]

    grid, places = random_grid(rng, rows, spell)
    options = {"delimiter": rng.choice(",;\t|"), "quoting": rng.choice([0, 0, csv.QUOTE_ALL])}
    end, records = rng.choice(["\n", "\r\n", "\r"]), []
    for row in grid:
        text = io.StringIO()
        csv.writer(text, **options).writerow(row)
        records.append(text.getvalue().removesuffix("\r\n"))
    text = end.join(records) + end * rng.randrange(2)
    data = text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    path.write_bytes(gzip.compress(data) if rng.random() < 0.2 else data)
    return [f"line {at + 1 + ''.join(records[:at]).count(chr(10))}" for at in places]


def save_workbook(rng, rows, path):
    grid, places = random_grid(rng, rows, lambda *numbers: numbers)
    top, left = rng.randrange(3), rng.randrange(3)
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(grid):
            sheet.write_row(top + i, left, row)
    return [f"row {top + at + 1}" for at in places]


def save_json_lines(rng, rows, path):
    lines = []
    for row in rows:
        pairs = rng.sample(list(zip(["Actual", "score", "amount"], row, strict=True)), 3)
        lines.append(json.dumps(dict(pairs), ensure_ascii=rng.random() < 0.5))
    text = rng.choice(["\n\n", "\r\n\r\n", "\r\r"]).join(lines)
    path.write_bytes(text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))
    return [f"line {2 * i + 1}" for i in range(len(rows))]


def save_parquet(rng, rows, path):
    schema = {"actual": rng.choice([pl.String, pl.Categorical]), "Score": float, "amount": float}
    with path.open("wb") as file:
        pl.DataFrame(rows, schema=schema, orient="row").write_parquet(file)
    return [f"row {i + 1}" for i in range(len(rows))]


@pytest.mark.parametrize(
    ("save", "seeds"),
    [(save_text, 50), (save_workbook, 12), (save_json_lines, 10), (save_parquet, 4)],
)
def test_every_form_gives_the_clean_table(save, seeds, tmp_path):
    for seed in range(seeds):
        rng = random.Random(seed)
        rows = random_rows(rng)
        path = tmp_path / rng.choice(["a.csv", "a [1] *.txt", "é %20 #?", "http:"])
        places = save(rng, rows, path)
        table = open_table(path)
        got = table.read(["actual"], ["score", "amount"])
        labels = [got.labels["actual"].names[code] for code in got.labels["actual"].codes]
        assert list(zip(labels, *got.numbers.values(), strict=True)) == rows, seed
        assert table.frame()[table.find("actual")].to_list() == labels, seed
        row = rng.randrange(len(rows))
        assert got.where(row).endswith(places[row]), seed
        ((part, own),) = table.parts
        names = [own[table.find(name)] for name in ("actual", "score", "amount")]
        if (lazy := part.scan(names, names[1:])) is not None:
            label, *numbers = lazy.collect()[names]
            numbers = [column.cast(pl.Float64) for column in numbers]
            assert list(zip(label, *numbers, strict=True)) == rows, seed


def random_csv(rng):
    cells = ["a", "1.5", "", '"x,y"', '"p\nq"', '"r""s"', "é", " b", "long" * 20]
    faults = [",", '"', "\n", "\r", "\n,,\n", "\n\n", ' "', '" ']
    end = rng.choice(["\n", "\r\n"])
    text = end.join(",".join(["k", *rng.choices(cells, k=2)]) for _ in range(rng.randrange(1, 40)))
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice([*faults, ""]) + text[at + rng.randrange(2) :]
    return "a,b,c" + end + text + end * rng.randrange(3)


def test_polars_is_trusted_only_where_it_agrees_with_the_csv_module(tmp_path, monkeypatch):
    monkeypatch.setattr(regular, "_BLOCK", 100)
    monkeypatch.setattr(delimited, "_LARGE", 0)
    path, outcomes = tmp_path / "a.csv", set()
    for seed in range(100):
        text = random_csv(random.Random(seed))
        path.write_bytes(text.encode())
        try:
            rows = list(csv.reader(io.StringIO(text, newline=""), strict=True))[1:]
            rows = [tuple(row) for row in rows if "".join(row).strip(" ")]
        except csv.Error:
            rows = [()]
        sound = all(len(row) == 3 for row in rows)
        shape = regular.regular_shape(Source("a", path), 1, ",", 3)
        outcomes.add((sound, shape is not None))
        if shape is not None:
            assert sound and shape.rows == len(rows), seed
        if sound and ' "' not in text:
            assert open_table(path).frame().fill_null("").rows() == rows, seed
            if all(row[0].strip() for row in rows):
                got = open_table(path).read(["a"], []).labels["a"]
                assert [got.names[code] for code in got.codes] == [row[0] for row in rows], seed
        elif ' "' not in text:
            with pytest.raises(InputError):
                open_table(path).read(["a"], [])
    assert outcomes == {(True, True), (True, False), (False, False)}
