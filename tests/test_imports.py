"""No module imports itself by way of others, even inside a function or under TYPE_CHECKING."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import countcost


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
