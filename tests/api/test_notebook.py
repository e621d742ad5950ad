"""Results and their parts in a notebook."""

import os
import pickle
import re
import subprocess
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest

import countcost as cc

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = "<b>$x$</b>"


def words(html):
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())


def test_the_example_notebook_runs_and_displays_its_results(tmp_path, monkeypatch):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    pytest.importorskip("ipykernel")
    from jupyter_client import AsyncKernelManager

    notebook = nbformat.read(EXAMPLES / "tour.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(Path(cc.__file__).parents[1]), prepend=os.pathsep)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    kernel = AsyncKernelManager(kernel_name="python3", ip="127.0.0.1")
    place = {"metadata": {"path": str(EXAMPLES)}}
    nbclient.NotebookClient(notebook, kernel, timeout=300, resources=place).execute(cleanup_kc=True)

    outputs = {cell.id: cell.outputs for cell in notebook.cells if cell.cell_type == "code"}
    assert not [out for each in outputs.values() for out in each if out.get("name") == "stderr"]
    shown = {
        "costs": "positive 0 5 negative 1 0",
        "result": "(baseline) 700",
        "verdict": "best forest too_close logistic",
        "model": "hindsight threshold 0.24, total_cost 506",
        "policy": "forest &gt;= ",
        "table": "total_cost",
        "training": "tree+expected_cost",
    }
    for cell, text in shown.items():
        data = outputs[cell][-1].data
        assert text in words(data["text/html"]), cell
        assert len(data["text/plain"]) < 2_000 and data["text/html"].count("<tr") < 25, cell
    assert "dataframe" in outputs["table"][-1].data["text/html"]
    assert "image/png" in outputs["chart"][-1].data
    assert "150 x -1 + 40 x 100" in outputs["working"][0].text


def parts_within(value):
    """A result, and every record or collection of records that its attributes lead to."""
    if isinstance(value, cc.Costs | cc.Confusion):
        yield value
    elif is_dataclass(value):
        yield value
        for field in fields(value):
            if not field.name.startswith("_"):
                yield from parts_within(getattr(value, field.name))
    elif isinstance(value, tuple | dict):
        items = list(value.values() if isinstance(value, dict) else value)
        if items and is_dataclass(items[0]):
            yield value
            yield from parts_within(items[0])


@pytest.fixture(scope="module")
def results():
    data = {
        "actual": [MARKUP if row % 3 == 0 else "well" for row in range(300)],
        "<b>one": [(row * 37 % 100 + 60 * (row % 3 == 0)) / 160 for row in range(300)],
        "<b>two": [row * 53 % 100 / 100 for row in range(300)],
        "region": [f"<b>{row % 40}" for row in range(300)],
    }
    given = {"actual": "actual", "positive": MARKUP, "score": ["<b>one", "<b>two"]}
    given["costs"] = cc.Costs.binary(fn=5, fp=1, unit=MARKUP)
    return (
        cc.evaluate(data, **given, by="region", costliest=3),
        cc.evaluate(data, **given, capacity={MARKUP: 20}),
        cc.evaluate(data, **given).policy(),
        cc.lift(data, **given, budget=50, contact_cost=1),
        cc.matrix("0,1;0,999"),
    )


def test_every_part_displays_briefly_and_keeps_text_as_text(results):
    parts = [part for result in results for part in parts_within(result)]
    kinds = {type(part).__name__ for part in parts}
    assert {"Segment", "Notice", "CapacityUse", "LiftRow", "Stretch", "Policy"} <= kinds
    for part in parts:
        html = part._repr_html_()
        assert "<b>" not in html and "mathjax_ignore" in html, type(part)
        assert re.search("<td>|Warning", html), type(part)
        assert isinstance(part, cc.Evaluation) or html.count("<tr") <= 50, type(part)
    segments = words(results[0].models["<b>one"].segments._repr_html_())
    assert "&lt;b&gt;" in segments and "The first 25 of 40 rows." in segments


@pytest.mark.parametrize(
    "parts",
    [
        "cc.evaluate(data, **given, keep_unlabelled=True).models",
        'cc.monitor(known, policy=policy, actual="y", time="day").periods',
    ],
)
def test_the_parts_of_a_capability_that_loads_late_display_too(parts):
    program = f"""
import numpy as np, polars as pl, countcost as cc
random = np.random.default_rng(0)
s = random.random(600)
known = pl.DataFrame({{"y": 1 * (random.random(600) < s), "s": s, "day": np.arange(600) % 3}})
data = known.with_columns(y=pl.when(pl.col("s") < 0.9).then("y"))
given = dict(actual="y", score="s", fn=5, fp=1, threshold=0.3)
policy = cc.evaluate(known, **given).policy()
parts = {parts}
part = parts["s"].unknown if isinstance(parts, dict) else parts[0]
print(parts._repr_html_() and part._repr_html_())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "<table" in done.stdout, done.stderr


def test_parts_that_display_are_still_tuples_and_dicts(results):
    segments = results[0].models["<b>one"].segments
    assert segments == tuple(segments) and repr(segments) == repr(tuple(segments))
    assert pickle.loads(pickle.dumps(results[0])).to_dict() == results[0].to_dict()


def test_tables_come_as_pandas_without_pyarrow():
    program = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
import countcost as cc
result = cc.evaluate(sys.argv[1], actual="actual", positive="bad", score="forest", fn=5, fp=1)
for name in result.tables:
    frame, polars = result.table(name, pandas=True), result.table(name)
    expected = pd.DataFrame(polars.fill_nan(None).to_dict(as_series=False))
    assert isinstance(frame, pd.DataFrame) and len(frame)
    pd.testing.assert_frame_equal(frame.fillna(-1), expected.fillna(-1), check_dtype=False)
print(len(result.tables))
"""
    arguments = [sys.executable, "-c", program, EXAMPLES / "german_credit.csv"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 5
