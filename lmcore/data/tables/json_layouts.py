"""Finds the rows in one JSON value, in each of the layouts that pandas and `datasets` write."""

from collections.abc import Callable, Iterable
from typing import Any


def rows_in(whole: Any) -> list[Any]:
    """A list's items, an object's one list of objects, or its values if they are all objects."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [whole]
    lists = [v for v in whole.values() if v and isinstance(v, list) and isinstance(v[0], dict)]
    if len(lists) == 1:
        return lists[0]
    return list(whole.values()) if _all_are(dict, whole.values()) else [whole]


def columns_in(whole: Any, is_name: Callable[[str], bool]) -> dict[str, list[Any]] | None:
    """Each column's cells, if the value is laid out by column. `is_name` knows the usual names."""
    if not isinstance(whole, dict) or not whole:
        return None
    values = list(whole.values())
    if {"columns", "data"} <= set(whole) <= {"columns", "data", "index"}:
        return _split(whole["columns"], whole["data"])
    if _all_are(list, values):
        is_even = len(set(map(len, values))) == 1
        return whole if is_even and len(values) > 1 and rows_in(whole) == [whole] else None
    if _all_are(str, values) and _are_numbers(whole):  # A Series.
        return {"text": values}
    if not _all_are(dict, values) or any(v.keys() != values[0].keys() for v in values):
        return None
    index = list(values[0])
    by_number = _are_numbers(index) and (len(index) > len(whole) or not _are_numbers(whole))
    by_name = any(map(is_name, whole)) and not any(map(is_name, index))
    if by_number or by_name:
        return {name: [cells[key] for key in index] for name, cells in whole.items()}
    return None


def by_row(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _split(names: Any, rows: Any) -> dict[str, list[Any]] | None:
    if not _all_are(list, [names, rows]) or not _all_are(list, rows):
        return None
    if any(len(row) != len(names) for row in rows):
        return None
    return {str(name): [row[n] for row in rows] for n, name in enumerate(names)}


def _all_are(kind: type, values: Iterable[Any]) -> bool:
    return all(isinstance(value, kind) for value in values)


def _are_numbers(keys: Iterable[str]) -> bool:
    return all(map(str.isdecimal, keys))
