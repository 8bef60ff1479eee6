"""The reference solution as text: a step whole, or as an outline to fill in."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lmcore.assignments.catalogue import STEPS, name_defined_by
from lmcore.messages import catalogue, current_language

Definition = ast.FunctionDef | ast.ClassDef
# The groups of imports, in the usual order, after the standard library's.
_IMPORT_GROUPS = {"scipy": 1, "torch": 1, "lmcore": 2}
_DOCSTRING = re.compile(r'^( +)"""(.+?)"""$', re.M | re.S)


@dataclass(frozen=True)
class Source:
    module: str
    tree: ast.Module
    lines: list[str]
    node: Definition


@cache
def source_of(step: str) -> Source:
    name = name_defined_by(step)
    for path in sorted(Path(__file__).with_name("solutions").glob("*.py")):
        text = path.read_text(encoding="utf-8")
        tree = ast.parse(text)
        for node in tree.body:
            if isinstance(node, Definition) and node.name == name:
                return Source(f"{__package__}.solutions.{path.stem}", tree, text.split("\n"), node)
    raise LookupError(name)


def solution(step: str) -> str:
    source = source_of(step)
    return "\n".join(source.lines[source.node.lineno - 1 : source.node.end_lineno])


def outline(step: str) -> str:
    """The signatures and docstrings, with every body left out."""
    lines = source_of(step).lines

    def without_body(node: Definition) -> str:
        first = node.body[0]
        last = first.end_lineno if ast.get_docstring(node) else first.lineno - 1
        head = "\n".join(lines[node.lineno - 1 : last])
        if isinstance(node, ast.FunctionDef):
            return f"{head}\n{' ' * first.col_offset}raise NotImplementedError"
        methods = [without_body(each) for each in node.body if isinstance(each, ast.FunctionDef)]
        return "\n\n".join([head, *methods])

    return translate_docstrings(without_body(source_of(step).node))


def translate_docstrings(code: str) -> str:
    """A docstring is the statement of its step, so the catalogues have each one."""
    translations = catalogue(current_language())

    def translated(found: re.Match[str]) -> str:
        if not (text := translations.get(inspect.cleandoc(found[2]))):
            return found[0]
        end = "\n" if "\n" in text else ""
        return textwrap.indent(f'"""{text}{end}"""', found[1])

    return _DOCSTRING.sub(translated, code)


def with_earlier_steps(steps: Iterable[str]) -> list[str]:
    """These steps and all whose code they use, in an order in which they can be defined."""
    wanted = set(steps)
    for step in reversed(STEPS):
        if step in wanted:
            used = names_in(source_of(step).node)
            wanted |= {earlier for earlier, name in STEPS.items() if name in used}
    return [step for step in STEPS if step in wanted]


def imports(steps: Iterable[str], code: str) -> str:
    """The lines that import, from the steps' modules, those names that `code` uses."""
    used = names_in(ast.parse(code)) - set(STEPS.values())
    found: dict[tuple[int, bool, str], set[str]] = {}
    for node in (node for step in steps for node in source_of(step).tree.body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            is_from = isinstance(node, ast.ImportFrom)
            module = getattr(node, "module", node.names[0].name)
            if names := {alias.name for alias in node.names} & used:
                key = _IMPORT_GROUPS.get(module, 0), is_from, module
                found[key] = found.get(key, set()) | names
    groups: dict[int, list[str]] = {}
    for (group, is_from, module), names in sorted(found.items()):
        line = f"from {module} import {', '.join(sorted(names))}" if is_from else f"import {module}"
        groups.setdefault(group, []).append(line)
    return "\n\n".join(map("\n".join, groups.values()))


def solution_file(steps: list[str]) -> str:
    code = "\n\n\n".join(map(solution, steps))
    return f"{imports(steps, code)}\n\n\n{code}\n".lstrip()


def names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
