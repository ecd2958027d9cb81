import ast
from collections import Counter

from tests.support.gateway import ROOT

MODULES = sorted((ROOT / "gateway").rglob("*.py"))


def test_no_folder_but_cli_has_more_than_20_modules():
    sizes = Counter(path.parent.relative_to(ROOT).as_posix() for path in MODULES)
    assert [folder for folder, size in sizes.items() if size > 20] == ["gateway/cli"]


def test_a_public_class_name_has_one_meaning():
    nodes = (node for path in MODULES for node in ast.parse(path.read_text(encoding="utf-8")).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []
