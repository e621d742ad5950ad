"""What imports what. A program loads only what it uses, and no module imports itself by way of
others, even inside a function or under TYPE_CHECKING.
"""

import ast
import pickle
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import countcost

CREDIT = Path(__file__).parents[1] / "examples/german_credit.csv"


def import_graph(root):
    """Each module of the package in the folder `root`, with the others there that it imports."""
    files = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in root.rglob("*.py")
    }
    graph = {}
    for module, path in files.items():
        package = module if path.name == "__init__.py" else module.rpartition(".")[0]
        imported = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                names = (f"{source}.{alias.name}" for alias in node.names)
                imported.update(name if name in files else source for name in names)
        graph[module] = sorted(imported & files.keys())
    return graph


def cycle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def test_the_package_has_no_import_cycle():
    graph = import_graph(Path(countcost.__file__).parent)
    assert "countcost.core.errors" in graph["countcost.core.costs"]
    assert not (cycle := cycle_in(graph)), " imports ".join(cycle)


@pytest.mark.parametrize(
    "closing",
    [
        "import pkg.a",
        "from pkg import a",
        "def f():\n    from .a import x",
        "if TYPE_CHECKING:\n    from . import a",
    ],
)
def test_a_cycle_is_found_however_the_import_is_written(tmp_path, closing):
    root = tmp_path / "pkg"
    root.mkdir()
    for name, text in {
        "__init__": "",
        "a": "from pkg.b import y",
        "b": "from pkg import c",
        "c": closing,
    }.items():
        (root / f"{name}.py").write_text(text, encoding="utf-8")
    assert set(cycle_in(import_graph(root))) == {"pkg.a", "pkg.b", "pkg.c"}


def printed(code, *arguments):
    """The words of the last line that a new interpreter prints."""
    said = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
    return said.splitlines()[-1].split()


def test_a_plain_evaluation_loads_no_other_capability_and_collects_garbage():
    code = """
import atexit, gc, sys
from countcost.cli.main import main
atexit.register(lambda: print(gc.isenabled(), *sys.modules))
main()
"""
    flags = "--actual actual --positive bad --score forest --score logistic --fn 5 --fp 1"
    is_collecting, *loaded = printed(code, "evaluate", CREDIT, *flags.split())
    assert is_collecting == "True"
    assert "countcost.evaluation.assess" in loaded
    assert not {"scipy", "sklearn", "matplotlib", "jinja2", "narwhals", "pandas"} & set(loaded)
    spared = {
        "api": ["decisions", "explain", "lift", "matrix", "monitor"],
        "cli": ["decide", "explain", "export", "lift", "monitor", "train"],
        "engines": ["export", "sql", "stream", "tracing"],
        "evaluation": [
            *("bounds.findings", "lift", "monitoring.findings", "out_of_time"),
            *("segments.tables", "training_findings"),
        ],
        "report": ["explanation", "monitor_text", "page.rendering", "working"],
        "tables": ["matrix_files.cost_files"],
    }
    names = {f"countcost.{layer}.{name}" for layer in spared for name in spared[layer]}
    assert names <= import_graph(Path(countcost.__file__).parent).keys()
    assert not names & set(loaded)


@pytest.mark.parametrize("given", [None, "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"])
def test_a_command_gives_openblas_one_thread_unless_told_otherwise(monkeypatch, given):
    pytest.importorskip("threadpoolctl")
    for name in ("OPENBLAS", "OMP", "GOTO"):
        monkeypatch.delenv(f"{name}_NUM_THREADS", raising=False)
    if given:
        monkeypatch.setenv(given, "2")
    code = """
import atexit, threadpoolctl
found = lambda: threadpoolctl.ThreadpoolController().select(internal_api="openblas").info()
atexit.register(lambda: print("threads", *(one["num_threads"] for one in found())))
"""
    alone = printed(f"{code}import numpy")
    code += "from countcost.cli.main import main; main()"
    found = printed(code, "matrix", "5,1;2,9", "--fn", "5", "--fp", "1")
    assert found == (alone if given else ["threads", *"1" * len(alone[1:])])


def test_public_names_are_listed_before_they_load_and_come_with_their_display():
    code = """
import sys, countcost
assert set(countcost.__all__) <= set(dir(countcost)) and "numpy" not in sys.modules
assert "<table" in countcost.Costs.binary(fn=5, fp=1)._repr_html_()
given = {}
exec("from countcost import *", given)
print(*(thing.__name__ for name, thing in given.items() if name != "__builtins__"))
"""
    assert printed(code) == countcost.__all__
    with pytest.raises(AttributeError, match="no attribute 'evalaute'"):
        _ = countcost.evalaute


def test_type_checkers_see_each_public_name_where_it_is_loaded_from():
    tree = ast.parse(Path(countcost.__file__).read_text(encoding="utf-8"))
    (checked,) = (node.body for node in tree.body if isinstance(node, ast.If))
    seen = {alias.name: node.module for node in checked for alias in node.names}
    assert seen == {name: f"countcost.{home}" for name, home in countcost._HOMES.items()}
    assert sorted(seen) == countcost.__all__


def test_a_policy_is_pickled_by_its_public_name_though_that_was_never_used():
    code = """
import pickle, countcost
result = countcost.evaluate({"y": [0, 1], "said": [0, 1]}, actual="y", predicted="said", fn=5, fp=1)
print(pickle.dumps([result.policy(), result.costs]).hex())
"""
    stored = bytes.fromhex(*printed(code))
    assert b"countcost." not in stored
    assert list(map(type, pickle.loads(stored))) == [countcost.Policy, countcost.Costs]
