"""The page on the architecture names only what is there."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "countcost"
PAGE = (ROOT / "docs" / "architecture.md").read_text("utf-8")


def test_its_files_and_folders_exist():
    named = set(re.findall(r"`(\w[\w/-]*(?:\.py|\.json|/))`", PAGE))
    assert "api/evaluate.py" in named
    assert not {name for name in named if not any((at / name).exists() for at in (SOURCE, ROOT))}


def test_its_classes_and_tables_are_defined():
    named = set(re.findall(r"`(_?[A-Z]\w+)[`.]", PAGE))
    files = [*SOURCE.rglob("*.py"), *(ROOT / p for p in re.findall(r"`(tests/\S+\.py)`", PAGE))]
    code = "\n".join(path.read_text("utf-8") for path in files)
    assert "DecisionRule" in named
    assert not named - set(re.findall(r"(?m)^(?:class )?(\w+)", code))
