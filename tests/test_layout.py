"""The source keeps the shape that the manual's map describes."""

import ast
import re
from collections import Counter

from tests.support import FAMILIES, ROOT

MODULES = [path for part in ("lmcore", "explorer") for path in (ROOT / part).rglob("*.py")]


def test_no_folder_has_more_than_fifteen_modules():
    counts = Counter(path.parent for path in MODULES if path.name != "__init__.py")
    assert {folder: count for folder, count in counts.items() if count > 15} == {}


def test_no_code_asks_which_family_it_has():
    def names_a_family(node):
        names = {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}
        return "family" in ast.unparse(node) and names & set(FAMILIES)

    asking = [
        f"{path.name}: {ast.unparse(node)}"
        for path in MODULES
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Compare) and names_a_family(node)
    ]
    assert asking == []


def test_every_path_on_the_map_exists():
    page = (ROOT / "book" / "reference" / "source.md").read_text(encoding="utf-8")
    paths = [f"/{path.relative_to(ROOT).as_posix()}" for path in MODULES]
    named = re.findall(r"`([\w/]+(?:\.py|/))`", page)
    missing = [n for n in named if not (ROOT / n).exists() and not any(f"/{n}" in p for p in paths)]
    assert len(named) > 40 and missing == []
