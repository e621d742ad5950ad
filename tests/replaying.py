"""Run release 1.0's documented examples under any release, and note the shape of what they give.

Under 1.0 itself, this wrote `fixtures/examples-1.0.jsonl`:

    git worktree add ../old 5c24aed
    PYTHONPATH=../old/src python -m tests.replaying ../old
"""

import contextlib
import csv
import doctest
import hashlib
import io
import json
import re
import shlex
import shutil
import sys
import tempfile
import tomllib
from functools import reduce
from pathlib import Path

from countcost.cli.main import run

RECORD = Path(__file__).parent / "fixtures/examples-1.0.jsonl"
BLOCK = re.compile(r"^```(console|pycon|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
INF = ("inf", "-inf")
# The manual describes these options' keys, but has no example of them.
UNSHOWN = [
    "countcost evaluate examples/loans.csv --actual outcome --positive bad --score months "
    "--fn 'amount / 500' --fp 1 --by property --costliest 2",
    "countcost evaluate examples/german_credit.csv --actual actual --positive bad --score forest "
    "--fn 5 --fp 1 --threshold 50",
    "countcost evaluate examples/german_credit.csv --actual actual --positive bad --score forest "
    "--fn 5 --fp 1 --rule bayes --capacity bad=100",
]


def steps_of(page):
    """Each command, statement or block of code, in order."""
    for kind, text in BLOCK.findall(page):
        if kind == "console":
            lines = re.findall(r"^\$ (.*)", re.sub(r" *\\\n *", " ", text), re.MULTILINE)
            yield from ({"command": line} for line in lines)
        elif kind == "pycon":
            yield from ({"line": one.source} for one in doctest.DocTestParser().get_examples(text))
        else:
            yield {"block": text}


def shape(value):
    """The value with each figure or text replaced by its type, and each list by one that has
    every key of its items."""
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    if isinstance(value, list):
        return [reduce(merged, map(shape, value), None)]
    if value is None:
        return None
    return {bool: "bool", str: "text"}.get(type(value), "number") if value not in INF else "number"


def merged(one, other):
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: merged(one.get(key), other.get(key)) for key in one | other}
    if isinstance(one, list) and isinstance(other, list):
        return [merged(*one, *other)]
    return one or other


def printed_by(action):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        action()
    return out.getvalue()


def replay(step, names):
    """Run one step in the current folder: what a line of Python prints, and the keys of its JSON,
    of the results that it names, and of the files that it writes."""
    files, before, found, printed = set(Path().glob("*.*")), dict(names), {}, None
    if "command" in step:
        arguments = shlex.split(step["command"])[1:]

        def succeed(*more):
            assert run([*arguments, *more]) == 0, step

        printed_by(succeed)
        if arguments[0] != "decide":
            found["--json"] = shape(json.loads(printed_by(lambda: succeed("--json"))))
    else:
        mode = "single" if "line" in step else "exec"
        code = compile(step.get("line") or step["block"], "example", mode)
        printed = printed_by(lambda: exec(code, names))
    for name, value in names.items():
        if value is not before.get(name) and type(value).__module__.startswith("countcost"):
            found[name] = shape(value.to_dict()) if hasattr(value, "to_dict") else None
    for path in sorted(set(Path().glob("*.*")) - files):
        found[path.name] = None
        if path.suffix == ".json":
            found[path.name] = shape(json.loads(path.read_text("utf-8")))
        elif path.suffix == ".csv":
            found[path.name] = path.read_text("utf-8").splitlines()[0]
    return printed, found


def digest(path, columns=None):
    """Of what a file means: its costs, or the cells of some columns."""
    text = path.read_text("utf-8")
    if path.suffix == ".toml":
        meaning = tomllib.loads(text)
    else:
        meaning = [[row[name] for name in columns] for row in csv.DictReader(text.splitlines())]
    return hashlib.sha256(json.dumps(meaning).encode()).hexdigest()[:16]


def record(root):
    paths = [root / "README.md", *sorted(root.glob("docs/*.md"))]
    pages = {path.name: list(steps_of(path.read_text("utf-8"))) for path in paths}
    pages = {name: steps for name, steps in pages.items() if steps}
    pages["unshown"] = [{"command": command} for command in UNSHOWN]
    for steps in pages.values():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            shutil.copytree(root / "examples", "examples")
            names = {}
            for step in steps:
                printed, keys = replay(step, names)
                step |= {"prints": printed} if printed else {}
                step |= {"keys": keys} if keys else {}
    files = {}
    for path in sorted([*root.glob("examples/*.csv"), *root.glob("examples/*.toml")]):
        is_table = path.suffix == ".csv"
        columns = next(csv.reader(path.read_text("utf-8").splitlines())) if is_table else None
        files[path.name] = {"columns": columns, "digest": digest(path, columns)}
    return [{"file": name, **one} for name, one in files.items()] + [
        {"page": name, **step} for name, steps in pages.items() for step in steps
    ]


if __name__ == "__main__":
    RECORD.write_text("".join(f"{json.dumps(x)}\n" for x in record(Path(sys.argv[1]).resolve())))
