"""Reads a user's labelled file, whatever its form."""

import os
from dataclasses import replace
from pathlib import Path

from lmcore.data.conll import is_conll, read_conll
from lmcore.data.items import KINDS, Dataset, Item, Kind, Task
from lmcore.data.labels import class_names, kind_of_labels, label_key, without_thousands
from lmcore.data.questions import question_format, read_questions
from lmcore.data.tables.columns import TEXT_NAMES, Chooser, Columns, number, split_header
from lmcore.data.tables.reading import Row, Table, name_key, read_table
from lmcore.errors import InputError, require_choice, warn
from lmcore.storage import PathLike


def read_dataset(
    path: PathLike,
    *,
    columns: Columns | None = None,
    kind: Kind | None = None,
    encoding: str | None = None,
    like: Task | None = None,
    labelled: bool = True,
) -> Dataset:
    """A table of texts or pairs, a CoNLL file, or questions laid out as a benchmark's are.

    kind: "classes" or "score" for a table's labels, or "tags" for CoNLL. Left out, it is inferred.
    like: the task of the model that will read the data, which settles what is in doubt.
    labelled: False reads texts to predict on. No row is then skipped.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give a file's path or a lmcore.Dataset, not a {type(path).__name__}.")
    path, asked = Path(path).expanduser(), columns or Columns()
    kind = like.kind if like else kind
    require_choice("kind of label", kind or "classes", KINDS)
    if (kind in (None, "tags") and is_conll(path, encoding)) or (kind == "tags" and labelled):
        return read_conll(path, encoding, labelled)
    hints = list(like.columns.values()) if like else []
    lone = [*TEXT_NAMES, *map(name_key, [*hints, asked.text or "text"])]
    table = read_table(path, encoding, lone)
    header, rows = split_header(table, asked, hints)
    layout = None if asked.text else question_format(header, kind == "span")
    if layout and kind in (None, "choice", "span"):
        return read_questions(layout, replace(table, header=header, rows=rows), labelled)
    if kind in ("choice", "span"):
        columns_needed = "context and question" if kind == "span" else "those of RACE or SWAG"
        raise InputError(f"{path} holds no such questions. Its columns must be {columns_needed}.")

    chooser = Chooser(table, header, rows)
    asked = _with_training_columns(asked, like, chooser)
    label = chooser.named(asked.label) if asked.label and labelled else None
    texts = chooser.texts(asked, like.paired if like else None, set() if label is None else {label})
    if labelled and label is None:
        label = chooser.label(set(texts))
    if label in texts:
        raise InputError("The label column is also a text column. Choose different columns.")
    roles = dict(zip(("text", "pair"), texts, strict=False))
    roles |= {} if label is None else {"label": label}
    chooser.note_doubts(roles, asked)
    named = {role: header[n] or str(n + 1) for role, n in roles.items()}
    task = Task(kind=kind or "classes", paired=len(texts) == 2, columns=named)
    items = [_item(table, row, roles) for row in rows]
    dataset = Dataset(task, items, str(path), table.encoding)
    return _with_labels(dataset, kind) if labelled else dataset


def _with_training_columns(asked: Columns, like: Task | None, chooser: Chooser) -> Columns:
    """A file that has the training file's column names is read as that was."""
    present = {
        role: name
        for role, name in (like.columns if like else {}).items()
        if name_key(name) in chooser.keys and not name.isdecimal()
    }
    if like and not asked.text and {"text", "pair" if like.paired else "text"} <= set(present):
        asked = replace(asked, text=present["text"], pair=asked.pair or present.get("pair"))
    return replace(asked, label=asked.label or present.get("label"))


def _item(table: Table, row: Row, roles: dict[str, int]) -> Item:
    line, cells = row
    if not all(isinstance(cells[n], str) for n in roles.values()):
        raise InputError(
            f"{table.path}, row {line:,} has a list or an object where a text or a label should "
            "be. Give each row plain values, and one label."
        )
    found = {role: cells[n].strip() for role, n in roles.items()}
    return Item(found["text"], found.get("pair", ""), found.get("label"), line=line)


def _with_labels(dataset: Dataset, kind: Kind | None) -> Dataset:
    task, cells = dataset.task, without_thousands([item.label for item in dataset.items])
    pairs = zip(dataset.items, cells, strict=True)
    dataset = replace(dataset, items=[replace(item, label=cell) for item, cell in pairs])
    header = name_key(task.columns["text"]), name_key(task.columns["label"])
    kind = kind or kind_of_labels([item.label for item in dataset.items if item.label])

    def fault(item: Item) -> str | None:
        if not item.text or (task.paired and not item.pair):
            return "no text"
        if not item.label:
            return "no label"
        if len(item.text) < 100 and (name_key(item.text), name_key(item.label)) == header:
            return "the header again"
        return (
            "the score is not a number" if kind == "score" and number(item.label) is None else None
        )

    skipped = [(item.line, reason) for item in dataset.items if (reason := fault(item))]
    items = [item for item in dataset.items if not fault(item)]
    if not items:
        raise InputError(
            f"No row of {dataset.source} can be used ({skipped[0][1]}, in the column "
            f"{task.columns['label']!r} or {task.columns['text']!r}). Check the columns."
        )
    if skipped:
        shown = "; ".join(f"line {line:,}: {reason}" for line, reason in skipped[:5])
        more = " `lmcore data` lists them all." * (len(skipped) > 5)
        warn(f"Skipped {len(skipped):,} row(s) of {dataset.source} ({shown}).{more}")
    names = class_names(item.label for item in items) if kind == "classes" else {}
    items = [
        replace(item, label=names[label_key(item.label)] if names else number(item.label))
        for item in items
    ]
    task = replace(task, kind=kind, labels=tuple(names.values()))
    return replace(dataset, task=task, items=items, skipped=skipped)
