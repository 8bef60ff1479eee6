"""Picks out the cells of a page that can meet a GPU. The rest run just as they do in the build."""

import ast
import inspect
import symtable
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import lmcore

WAYS_TO_A_DEVICE = {"has_gpu", "device", "cuda", "to"}


@dataclass(frozen=True)
class _Names:
    read: set[str]
    assigned: set[str]
    imported: set[str]
    uses_device: bool


def device_cells(cells: Sequence[str]) -> list[str]:
    """Those that use a device, later ones that read what they touched, and what all these need."""
    names = [_names_in(cell) for cell in cells]
    variables = {name for each in names for name in each.assigned}
    chosen: set[int] = set()
    touched: set[str] = set()
    for number, each in enumerate(names):
        if each.uses_device:
            touched |= each.read & variables  # `predict` moves the model that it is given.
        if each.uses_device or each.read & touched:
            touched |= each.assigned
            chosen.add(number)
    needed: set[str] = set()
    for number, each in reversed(list(enumerate(names))):
        if number in chosen or needed & (each.assigned | each.imported):
            needed |= each.read
            chosen.add(number)
    return [cells[number] for number in sorted(chosen)]


def _names_in(cell: str) -> _Names:
    nodes = list(ast.walk(ast.parse(cell)))
    read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    attributes = {n.attr for n in nodes if isinstance(n, ast.Attribute)}
    dotted = {ast.unparse(n).removeprefix("lmcore.") for n in nodes if isinstance(n, ast.Attribute)}
    keywords = {n.arg for n in nodes if isinstance(n, ast.keyword)}
    symbols = symtable.symtable(cell, "cell", "exec").get_symbols()
    return _Names(
        read,
        {symbol.get_name() for symbol in symbols if symbol.is_assigned()},
        {symbol.get_name() for symbol in symbols if symbol.is_imported()},
        bool((read | attributes | keywords) & WAYS_TO_A_DEVICE or dotted & _choosing_a_device()),
    )


@cache
def _choosing_a_device() -> set[str]:
    """The public functions that take a GPU unasked, as they are written after `lmcore.`."""
    words = set()
    for prefix, module in {"": lmcore, "experiments.": lmcore.experiments}.items():
        for name, function in inspect.getmembers(module, inspect.isfunction):
            device = inspect.signature(function).parameters.get("device")
            if device and device.default == "auto":
                words.add(prefix + name)
    return words
