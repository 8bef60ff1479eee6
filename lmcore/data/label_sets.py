"""Finds several labels in a row: as a list, as joined text, or with a column for each label."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from lmcore.data.items import Dataset, Item, Task
from lmcore.data.labels import class_names, label_key
from lmcore.data.literals import unflattened
from lmcore.data.skipped import warn_of_skipped
from lmcore.data.tables.columns import LABEL_NAMES, SAMPLE_ROWS, Chooser, Columns, number
from lmcore.data.tables.reading import Table, name_key
from lmcore.errors import InputError, warn

Names = list[str] | None  # One row's labels. It may have none; None is when they are not known.

SEPARATORS = ",;|、，；\n"
WEAK_SEPARATORS = "/+ "  # These are as often inside one name, so they part labels only if told.
_FLAGS = dict.fromkeys(("1", "true", "yes", "y", "x", "是"), True)
_FLAGS |= dict.fromkeys(("0", "false", "no", "n", "否"), False)
_PLURAL = re.compile("labels|tags|topics|categories|classes|genres|intents|emotions|targets")
_THOUSANDS = re.compile(r"-?\d{1,3}(,\d{3})+(\.\d+)?")


def label_sets_in(
    table: Table, asked: Columns, like: Task | None, expected: bool
) -> Dataset | None:
    """The table's examples, or None if its rows have one label each.

    expected: the user or the model says that it is multi-label, so no evidence is needed.
    """
    chooser, header = Chooser(table), table.header or []
    known = like.labels if like else ()
    columns = _named_columns(chooser, asked, known) or _list_column(table, chooser)
    texts = chooser.texts(asked, like.paired if like else None, set(columns))
    columns = columns or _flag_columns(chooser, texts, expected) or [chooser.label(set(texts))]
    if set(columns) & set(texts):
        raise InputError("The label column is also a text column. Choose different columns.")
    if len(columns) > 1:
        sets: list[Names] | None = _from_columns(table, columns)
    else:
        sets = _from_lists(table.column(columns[0]), known)
        sets = sets or _from_joined(table, columns[0], known, expected)
    if sets is None:
        return None
    roles = dict(zip(("text", "pair"), texts, strict=False))
    chooser.note_doubts(roles, asked)
    named = {role: header[n] or str(n + 1) for role, n in roles.items()}
    named["label"] = ",".join(header[n] or str(n + 1) for n in columns)
    listed = [header[n] for n in columns] if len(columns) > 1 else []
    return _dataset(table, texts, sets, named, listed)


# Which columns


def _named_columns(chooser: Chooser, asked: Columns, known: Sequence[str]) -> list[int]:
    """Those that the user lists, as in "tax,war", or that have the names of a model's labels."""
    if asked.label:
        is_one = name_key(asked.label) in chooser.keys
        names = [asked.label] if is_one else filter(None, map(str.strip, asked.label.split(",")))
        return list(dict.fromkeys(map(chooser.named, names)))
    is_headless = chooser.header[0] == "1"
    if len(known) > 1 and not is_headless and set(known) <= set(chooser.header):
        return list(map(chooser.header.index, known))
    return []


def _list_column(table: Table, chooser: Chooser) -> list[int]:
    """The only column of lists, if no other is likelier to hold the labels."""
    if set(chooser.keys) & set(LABEL_NAMES):
        return []
    sample = [cells for _, cells in table.rows[:100]]
    columns = ([row[n] for row in sample if row[n] != ""] for n in range(len(chooser.keys)))
    found = [n for n, cells in enumerate(columns) if _are_lists(cells)]
    others = [n for n in range(len(chooser.keys)) if not (n in found or chooser.is_identifier(n))]
    if len(others) > 1:  # Beside the text, there is a column of plain values.
        found = [n for n in found if _PLURAL.search(chooser.keys[n])]
    return found if len(found) == 1 else []


def _flag_columns(chooser: Chooser, texts: list[int], expected: bool) -> list[int]:
    """Two or more columns of 1 and 0, or the like, when no other is plainly the label."""
    free = [n for n in range(len(chooser.keys)) if n not in texts and not chooser.is_identifier(n)]
    flags = [n for n in free if _are_flags(chooser.values[n])]
    usual = [n for n in free if chooser.keys[n] in LABEL_NAMES]
    if len(flags) < 2 or any(chooser.keys[n] in LABEL_NAMES[:3] for n in usual):
        return []
    names = ", ".join(chooser.header[n] for n in flags[:12]) + ", …" * (len(flags) > 12)
    if usual and not (expected and set(usual) <= set(flags)):
        if set(usual) <= set(flags):
            warn(f"{chooser.path}: if each of {names} is a label, pass --kind multi-label.")
        return []
    warn(
        f"{chooser.path}: each of the columns {names} is read as a label that a row may have. "
        "--label-column names one column, or several with commas between."
    )
    return flags


def _are_flags(cells: list[str]) -> bool:
    odd = sum(_flag(cell) is None for cell in cells)
    return odd < len(cells) / 2 and odd <= max(len(cells) // 50, 1) and len(set(cells)) < 10


def _flag(cell: Any) -> bool | None:
    value = number(str(cell))
    return _FLAGS.get(label_key(str(cell)) if value is None else f"{value:g}")


# Each row's labels


def _from_columns(table: Table, columns: list[int]) -> list[Names]:
    """A blank is a no, but where a column's noes are written out, it is a label not yet given."""
    answers = []
    for n in columns:
        cells = [str(cell).strip() for cell in table.column(n)]
        meaning = {cell: _flag(cell) for cell in set(cells)}
        if False not in meaning.values():
            meaning[""] = False
        answers.append(list(map(meaning.get, cells)))
    names = [(table.header or [])[n] for n in columns]
    return [
        None if None in row else [name for name, has in zip(names, row, strict=True) if has]
        for row in zip(*answers, strict=True)
    ]


def _are_lists(cells: Sequence[Any]) -> bool:
    return sum(_as_list(cell) is not None for cell in cells) > len(cells) / 2


def _as_list(cell: Any) -> list[Any] | None:
    """Also what pandas makes of a list, a tuple or a set in a CSV file, and {"tax": 1}."""
    if isinstance(cell, str) and re.fullmatch(r"""\s*(\(\)|set\(\)|[({]['"][^:]*[)}])\s*""", cell):
        cell = f"[{cell.strip().removeprefix('set')[1:-1]}]"
    value = unflattened(cell)
    if isinstance(value, dict) and None not in map(_flag, value.values()):
        return [name for name, has in value.items() if _flag(has)]
    is_flat = isinstance(value, list) and not any(isinstance(v, list | dict) for v in value)
    return value if is_flat else None


def _from_lists(cells: list[Any], known: Sequence[str]) -> list[Names] | None:
    has_lists = any(isinstance(cell, list) and _as_list(cell) is not None for cell in cells)
    if not has_lists and not _are_lists([cell for cell in cells[:SAMPLE_ROWS] if cell != ""]):
        return None

    def names(cell: Any) -> Names:
        if (found := _as_list(cell)) is not None:
            return [str(name) for name in found if name is not None and str(name).strip()]
        is_name = isinstance(cell, str) and cell.strip()[:1] not in ("", "[", "{")
        return [cell.strip()] if is_name else None

    sets = list(map(names, cells))
    given = [each for each in sets if each is not None]
    width, keys = len(given[0]), {label_key(name) for name in set().union(*given)}
    if width < 2 or any(len(each) != width for each in given) or not keys <= {"0", "1"}:
        return sets
    # A 1 or a 0 for every label, as transformers takes them.
    labels = known if len(known) == width else list(map(str, range(width)))
    return [each and [labels[n] for n in range(width) if _flag(each[n])] for each in sets]


def _from_joined(table: Table, n: int, known: Sequence[str], expected: bool) -> list[Names] | None:
    column = table.column(n)
    if not expected and not all(isinstance(cell, str) for cell in column):
        return None
    cells = {cell for cell in column if isinstance(cell, str)}
    separator = _separator(cells, known) if expected else _evident_separator(table, n, cells)
    if separator is None:
        return None
    whole = set(map(label_key, known))
    parts = {
        cell: [cell] if label_key(cell) in whole else _split(cell, separator) for cell in cells
    }
    if blanks := sum(isinstance(cell, str) and not cell.strip() for cell in column):
        warn(
            f"{table.path}: {blanks:,} row(s) with an empty label are read as having none of the "
            "labels. If they are not labelled yet, remove them."
        )
    return [parts[cell] if isinstance(cell, str) else None for cell in column]


def _split(cell: str, separators: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(f"[{re.escape(separators)}]", cell))))


def _commonest_separator(cells: Collection[str]) -> str | None:
    """Chinese text mixes its commas freely, so they count as one."""
    groups = [",，、", ";；", "|", "\n"]
    found = [group for group in groups if any(mark in cell for cell in cells for mark in group)]
    evident = [group for group in found if _are_combinations(cells, group)]
    counts = {group: sum(len(_split(cell, group)) > 1 for cell in cells) for group in found}
    return "".join(evident) or max(counts, key=counts.__getitem__, default=None)


def _separator(cells: Collection[str], known: Sequence[str]) -> str:
    """For a column that is known to hold several labels a row."""
    names = set(map(label_key, known))
    for mark in SEPARATORS + WEAK_SEPARATORS if known else "":
        if all({*map(label_key, _split(c, mark))} <= names or label_key(c) in names for c in cells):
            return mark
    weak = (mark for mark in WEAK_SEPARATORS if _are_combinations(cells, mark))
    return _commonest_separator(cells) or next(weak, SEPARATORS)


def _evident_separator(table: Table, n: int, cells: set[str]) -> str | None:
    """What parts the labels, if the column itself shows that it holds several. A doubt is told."""
    name = (table.header or [])[n]
    joined = [cell for cell in cells if any(mark in cell for mark in SEPARATORS)]
    are_numbers = all(number(c) is not None or _THOUSANDS.fullmatch(c.strip()) for c in joined)
    if joined and are_numbers and not _PLURAL.search(name_key(name)):
        return None
    separator = _commonest_separator(cells) if joined else None
    is_evident = separator is not None and _are_combinations(cells, separator)
    if separator and is_evident and not are_numbers:
        warn(
            f"{table.path}: a cell such as {_example(cells, separator)!r} is read as several "
            "labels. If it is the name of one class, pass --kind classes."
        )
        return separator
    for mark in filter(None, [separator, *WEAK_SEPARATORS]):
        if (mark == separator and is_evident) or _joins_lone_names(cells, mark):
            warn(
                f"{table.path}: {_example(cells, mark)!r} is read as one label. If it is several, "
                "pass --kind multi-label."
            )
            break
    return None


def _example(cells: Collection[str], separator: str) -> str:
    return min(cell for cell in cells if len(_split(cell, separator)) > 1)


def _keys(cells: Collection[str], separator: str) -> list[list[str]]:
    if not any(mark in cell for mark in separator for cell in cells):
        return []
    return [keys for cell in cells if (keys := list(map(label_key, _split(cell, separator))))]


def _joins_lone_names(cells: Collection[str], separator: str) -> bool:
    """Whether some cell holds two names that each also stand alone."""
    sets = _keys(cells, separator)
    alone = {keys[0] for keys in sets if len(keys) == 1}
    return any(len(alone.intersection(keys)) > 1 for keys in sets)


def _are_combinations(cells: Collection[str], separator: str) -> bool:
    """Labels combine freely. In "Salem, OR" or "Yes, often", each part keeps to its place."""
    joined = [keys for keys in _keys(cells, separator) if len(set(keys)) > 1]
    firsts, later = {keys[0] for keys in joined}, {key for keys in joined for key in keys[1:]}
    return len(firsts & later) > len(firsts) / 4 or _joins_lone_names(cells, separator)


# The examples


def _dataset(
    table: Table, texts: list[int], sets: list[Names], named: dict[str, str], listed: list[str]
) -> Dataset:
    """listed: the labels, in their order, if the header gives them."""
    rows, skipped, header = [], [], name_key(named["text"])
    for (line, cells), names in zip(table.rows, sets, strict=True):
        found = [cells[n].strip() if isinstance(cells[n], str) else "" for n in texts]
        if not all(found) or (not names and found[0].startswith("```")):  # Or a Markdown fence.
            skipped.append((line, "no text"))
        elif len(found[0]) < 100 and name_key(found[0]) == header and cells == table.header:
            skipped.append((line, "the header again"))
        elif names is None:
            skipped.append(
                (line, "a label is missing, or is not a yes or a no" if listed else "no label")
            )
        else:
            rows.append((line, found, names))
    if not any(names for _, _, names in rows):
        raise InputError(
            f"No row of {table.path} has a text in {named['text']!r} and a label in "
            f"{named['label']!r}. Check the columns."
        )
    warn_of_skipped(skipped, "row", str(table.path))
    given = [name for _, _, names in rows for name in names]
    spellings = class_names(listed or given)
    spelt = {name: spellings[label_key(name)] for name in {*listed, *given}}
    labels = tuple(spellings.values())
    order = {name: place for place, name in enumerate(labels)}
    items = [
        Item(
            found[0],
            "".join(found[1:]),
            tuple(sorted({spelt[name] for name in names}, key=order.__getitem__)),
            line=line,
        )
        for line, found, names in rows
    ]
    task = Task(kind="multi-label", labels=labels, paired=len(texts) == 2, columns=named)
    return Dataset(task, items, str(table.path), table.encoding, skipped)
