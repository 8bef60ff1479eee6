"""Reads the public interface from the code: each name, its arguments and what they mean.

An argument is described by a line `name: text` in the docstring, by the comment on a dataclass's
field, or by `reference/arguments.toml`, in that order.
"""

import ast
import dataclasses
import enum
import inspect
import re
import textwrap
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any

Shared = Mapping[str, Mapping[str, str]]  # By a module, class or function, then by an argument.


@dataclass(frozen=True)
class Argument:
    name: str
    annotation: str
    default: str
    description: str


@dataclass(frozen=True)
class Entry:
    name: str  # In full, as in "lmcore.Checkpoint.save".
    value: Any
    prose: str
    signature: str = ""  # Empty for what is not called.
    returns: str = ""
    arguments: list[Argument] = field(default_factory=list)
    members: list["Entry"] = field(default_factory=list)

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    def undescribed(self) -> Iterator[str]:
        if not self.prose:
            yield self.name
        yield from (f"{self.name}({each.name})" for each in self.arguments if not each.description)
        for member in self.members:
            yield from member.undescribed()


def entries(module: ModuleType, shared: Shared) -> list[Entry]:
    values = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    return [
        read_entry(f"{module.__name__}.{name}", value, shared)
        for name, value in values.items()
        if not inspect.ismodule(value)
    ]


def returned_classes(found: list[Entry], shared: Shared) -> list[Entry]:
    """The dataclasses that calls return, and that have no public name of their own."""
    calls = [each.value for entry in found for each in (entry, *entry.members) if each.returns]
    hints = [call.__annotations__["return"] for call in calls]
    for hint in hints:  # The list grows as it is read.
        hints += [*typing.get_args(hint), *filter(_is_ours, getattr(hint, "__bases__", ()))]
    classes = {hint for hint in hints if _is_ours(hint) and dataclasses.is_dataclass(hint)}
    ordered = sorted(classes - {e.value for e in found if inspect.isclass(e.value)}, key=_name)
    return [read_entry(_name(each), each, shared) for each in ordered]


def read_entry(name: str, value: Any, shared: Shared) -> Entry:
    scopes = [name.rsplit(".", cut)[0] for cut in reversed(range(name.count(".") + 1))]
    known = {key: text for scope in scopes for key, text in shared.get(scope, {}).items()}
    summary = shared.get("summaries", {}).get(name, "")
    if isinstance(value, property | cached_property):
        return Entry(name, value, inspect.cleandoc(value.__doc__ or summary))
    if not callable(value):
        return Entry(name, value, summary)
    tree = _tree(value)[0]
    written = ast.get_docstring(tree) or summary
    if inspect.isclass(value) and issubclass(value, enum.Enum):
        notes = {key: note for key, _, note in _fields(value)}
        listed = [f"`{each.name}` is {each.value}. {notes[each.name]}".strip() for each in value]
        return Entry(name, value, written and f"{written}\n\n{' '.join(listed)}")
    if inspect.isclass(value) and issubclass(value, BaseException):
        return Entry(name, value, f"{written} It is a `{value.__bases__[0].__name__}`.")

    parameters = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
    prose, described = split_docstring(written, {each.name for each in parameters})
    annotations, comments = _annotations(value)
    inherited: dict[str, str] = {}
    for base in _our_bases(value) if inspect.isclass(value) else ():
        inherited |= split_docstring(inspect.cleandoc(base.__doc__ or ""), {*annotations})[1]
    descriptions = known | comments | inherited | described
    arguments = [
        Argument(p.name, annotations.get(p.name, ""), _default(p), descriptions.get(p.name, ""))
        for p in parameters
    ]
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    signature = str(bare).replace("<factory>", "...")
    if isinstance(tree, ast.FunctionDef):
        returns = ast.unparse(tree.returns) if tree.returns else ""
        return Entry(name, value, prose, signature, returns, arguments)
    members = [read_entry(f"{name}.{key}", each, shared) for key, each in _members(value).items()]
    return Entry(name, value, prose, signature, "", arguments, members)


def split_docstring(docstring: str, names: set[str]) -> tuple[str, dict[str, str]]:
    """Its prose, and what it says of each of these arguments."""
    described: dict[str, str] = {}

    def take(found: re.Match[str]) -> str:
        listed = [name.lstrip("*") for name in found[1].split(", ")]
        if not names.issuperset(listed):
            return found[0]
        described.update(dict.fromkeys(listed, " ".join(found[2].split())))
        return ""

    prose = re.sub(r"^([\w*]+(?:, \w+)*): (.*(?:\n +.*)*)\n?", take, docstring, flags=re.M)
    return prose.strip(), described


def _members(kind: type) -> dict[str, Any]:
    defined = {key: each for base in _our_bases(kind) for key, each in vars(base).items()}
    functions = {key: getattr(each, "__func__", each) for key, each in defined.items()}
    return {
        key: each if isinstance(each, property | cached_property) else getattr(kind, key)
        for key, each in functions.items()
        if not key.startswith("_")
        and (inspect.isfunction(each) or isinstance(each, property | cached_property))
    }


def _annotations(value: Any) -> tuple[dict[str, str], dict[str, str]]:
    """Each argument's type as the source spells it, and the comments on a dataclass's fields."""
    if inspect.isclass(value) and dataclasses.is_dataclass(value):
        found = [each for base in _our_bases(value) for each in _fields(base)]
        return {key: hint for key, hint, _ in found}, {key: note for key, _, note in found if note}
    function = value.__init__ if inspect.isclass(value) else value
    if not inspect.isfunction(inspect.unwrap(function)):
        return {}, {}
    tree = _tree(function)[0]
    assert isinstance(tree, ast.FunctionDef)
    arguments = [each for each in ast.walk(tree.args) if isinstance(each, ast.arg)]
    return {each.arg: ast.unparse(each.annotation) for each in arguments if each.annotation}, {}


def _fields(kind: type) -> Iterator[tuple[str, str, str]]:
    """The name, the type and the comment: the one beside the field, or else those above it."""
    tree, lines = _tree(kind)
    for node in tree.body:
        if isinstance(node, ast.AnnAssign | ast.Assign):
            target = node.target if isinstance(node, ast.AnnAssign) else node.targets[0]
            hint = ast.unparse(node.annotation) if isinstance(node, ast.AnnAssign) else ""
            beside = lines[(node.end_lineno or 0) - 1].encode()[node.end_col_offset :].decode()
            above = re.search(r"(?:^ *#.*\n)*\Z", "".join(lines[: node.lineno - 1]), re.M)
            comment = beside.strip() or (above[0] if above else "")
            yield ast.unparse(target), hint, " ".join(re.sub(r"(?m)^ *# ", "", comment).split())


def _tree(value: Any) -> tuple[ast.FunctionDef | ast.ClassDef, list[str]]:
    source = textwrap.dedent(inspect.getsource(value))
    tree = ast.parse(source).body[0]
    assert isinstance(tree, ast.FunctionDef | ast.ClassDef)
    return tree, source.splitlines(keepends=True)


def _default(parameter: inspect.Parameter) -> str:
    shown = "" if parameter.default is parameter.empty else repr(parameter.default)
    return shown.replace("<factory>", "")


def _our_bases(kind: type) -> list[type]:
    return [base for base in reversed(kind.__mro__) if _is_ours(base)]


def _is_ours(hint: Any) -> bool:
    return inspect.isclass(hint) and hint.__module__.startswith("lmcore.")


def _name(kind: Any) -> str:
    return str(kind.__name__)
