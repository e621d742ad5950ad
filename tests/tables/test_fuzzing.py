"""Damaged input is either read or refused with our own error, in text that is safe to print."""

import io
import os
import random
import zipfile

import numpy as np
import pytest
import xlsxwriter

from countcost.core.errors import InputError
from countcost.core.formulas import parse_formula
from countcost.tables.matrix_files.cost_files import read_costs
from countcost.tables.matrix_files.count_files import read_counts
from countcost.tables.table import open_table

# Set COUNTCOST_FUZZ_ROUNDS for a longer run.
ROUNDS = int(os.environ.get("COUNTCOST_FUZZ_ROUNDS", "30"))
PIECES = [
    *",;\t|\n\r\"'`\\{}[]()%?*:#=.-+@ 019eé€\0\x1b\x1a\u00a0\u2028\ufeff²٣",
    *("\n\n", "1e999", "9" * 30, "nan", "Total", "actual", "@data", " if ", "**", "\\ud800", ""),
]
TABLES = [
    'Title,,\nactual,score,n\n"a,b",0.5,1\nc,"1,5",2\nc,3,\n',
    "actual;score\r\né;0,5\r\nb;1.200,5 €\r\n",
    '{"actual": "a", "score": 0.5, "n": "x"}\n{"actual": 1, "score": 2, "m": null}\n',
    "@relation r\n@attribute actual {a,'b c'}\n@attribute score real\n@data\na,1\n'b c',2\n{1 3}\n",
    " inst# actual predicted error distribution\n 1 1:a 2:b + 0.2,*0.8\n 2 2:b 2:b 0,*1\n",
    "inst#,actual,predicted,error,prediction\n1,1:a,2:b,+,0.8\n",
]
MATRICES = [
    "% Rows\n2 2\n0 1\n5 0\n",
    "[0 1; 5 0]",
    "1,2\n3,4\n",
    "Title\npredicted;a;b\na;0;1,5\nb;5;0\n",
    'unit = "EUR"\n[actual.a]\na = 0\nb = "x"\n[actual.b]\na = 5\nb = 0\n',
]


def damaged(text, rounds=None):
    rng = random.Random(text)
    yield text
    for _ in range(rounds or ROUNDS):
        result = text
        for _ in range(rng.choice([1, 1, 2, 4])):
            at = rng.randrange(len(result) + 1)
            result = result[:at] + rng.choice(PIECES) + result[at + rng.choice([0, 0, 1, 3, 99]) :]
        yield result


def outcome(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except InputError as error:
        assert not set(str(error)) & set("\x1b\n\r\0"), str(error)
        return "refused"
    return "read"


def read_all(path):
    table = open_table(path)
    outcome(table.features)
    for part, own in table.parts:
        outcome(part.scan, list(own.values()), list(own.values())[-1:])
    got = table.read(table.columns[:1], ["score"] * table.has("score"), drop_missing=True)
    assert got.where(got.rows - 1)
    assert table.frame().height >= got.rows


@pytest.mark.parametrize("text", TABLES)
def test_damaged_tables(tmp_path, text):
    path, seen = tmp_path / "a", set()
    for i, variant in enumerate(damaged(text)):
        path.write_bytes(variant.encode("cp1252" if i % 9 == 8 else "utf-8", errors="replace"))
        seen.add(outcome(read_all, path))
    assert seen == {"read", "refused"}


@pytest.mark.parametrize("text", MATRICES)
def test_damaged_matrices(tmp_path, text):
    path, seen = tmp_path / "a", set()
    for variant in damaged(text):
        path.write_bytes(variant.encode())
        seen |= {outcome(read_costs, path, classes=["a", "b"]), outcome(read_counts, path)}
    assert seen == {"read", "refused"}


def test_damaged_inline_counts():
    assert {outcome(read_counts, text) for text in damaged("150,40;60,250")} == {"read", "refused"}


def test_damaged_workbooks(tmp_path):
    saved, path, seen = io.BytesIO(), tmp_path / "a", set()
    with xlsxwriter.Workbook(saved) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["actual", "score"])
        sheet.write_row(1, 0, ["a", 0.5])
    with zipfile.ZipFile(saved) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    for name in ("xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/workbook.xml"):
        for variant in damaged(members[name], ROUNDS // 8):
            with zipfile.ZipFile(path, "w") as archive:
                for member, text in (members | {name: variant}).items():
                    archive.writestr(member, text)
            seen.add(outcome(read_all, path))
    assert seen == {"read", "refused"}


def test_damaged_formulas():
    def run(text):
        value = parse_formula(text, ["a", "b c"]).evaluate({"a": np.zeros(2), "b c": -np.ones(2)})
        assert np.asarray(value).dtype == np.float64

    texts = damaged("-max(a, 2) / `b c` ** 0.5 if 0 < a <= 1 or not a else log(a)", 20 * ROUNDS)
    assert {outcome(run, text) for text in texts} == {"read", "refused"}
