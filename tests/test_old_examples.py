"""Release 1.0's documented examples still run, and give every key that they gave.

1.0's own code made the record, as `replaying.py` says. Never edit it.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.replaying import RECORD, digest, replay

EXAMPLES = Path(__file__).parents[1] / "examples"
LINES = list(map(json.loads, RECORD.read_text("utf-8").splitlines()))
FILES = {line["file"]: line for line in LINES if "file" in line}
PAGES = sorted({line["page"] for line in LINES if "page" in line})
# These print a sentence, or what was learned, and a release may put or learn that better.
MAY_DIFFER = (
    "result.policy()",
    "cc.Costs.binary(fn=5, fp=1).describe()",
    'result.table("costs").select("model", "total_cost").rows()',
    "round(-search.fit(X, y).best_score_)",
)
# It could always be null, and now is so wherever the gap is within a standard error of zero.
MAY_BE_NULL = ".cases_to_settle"


def lost(then, now, path=""):
    """The keys that have gone, or whose value has become null or of another type."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then:
            inner = f"{path}.{key}"
            yield from lost(then[key], now[key], inner) if key in now else [inner]
    elif isinstance(then, list) and isinstance(now, list):
        yield from lost(*then, *now, f"{path}[]")
    elif then not in (None, now) and not (now is None and path.endswith(MAY_BE_NULL)):
        yield path


def test_a_lost_key_is_noticed_at_any_depth():
    then = {"a": [{"b": "number", "c": None, "d": "text"}], "e": {"f": "bool"}, "g": None}
    now = {"a": [{"b": "text", "d": "text", "new": None}], "e": None, "g": "number"}
    assert list(lost(then, now)) == [".a[].b", ".a[].c", ".e"]


@pytest.mark.parametrize("name", FILES)
def test_its_example_files_mean_what_they_did(name):
    assert digest(EXAMPLES / name, FILES[name]["columns"]) == FILES[name]["digest"]


@pytest.mark.parametrize("page", PAGES)
def test_its_examples_run_and_give_every_key(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names, faults = {}, []
    for step in (line for line in LINES if line.get("page") == page):
        printed, keys = replay(step, names)
        faults += [(key, step.get("command")) for key in lost(step.get("keys"), keys)]
        if printed != step.get("prints", printed) and step["line"].strip() not in MAY_DIFFER:
            faults.append((step["line"], step["prints"], printed))
    assert faults == []
