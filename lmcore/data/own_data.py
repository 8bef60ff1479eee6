"""Reads a user's labelled file, whatever its form."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lmcore.data.conll import is_conll, read_conll
from lmcore.data.items import Dataset, Item, Task
from lmcore.data.kinds import KINDS
from lmcore.data.labels import class_names, kind_of_labels, label_key, without_thousands
from lmcore.data.questions import no_questions, questions_in
from lmcore.data.tables.columns import TEXT_NAMES, Chooser, Columns, number, with_header
from lmcore.data.tables.reading import Row, Table, name_key, read_table
from lmcore.errors import InputError, require_choice, warn
from lmcore.storage import PathLike


def read_dataset(
    path: PathLike,
    *,
    columns: Columns | None = None,
    kind: str | None = None,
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
    require_choice("kind of label", kind or "classes", list(KINDS))
    form = KINDS[kind] if kind else None
    may_be_tagged, must_be_tagged = form is None or form.per_word, form and form.per_word
    if (must_be_tagged and labelled) or (may_be_tagged and is_conll(path, encoding)):
        return read_conll(path, encoding, labelled)

    hints = list(like.columns.values()) if like else []
    lone = [*TEXT_NAMES, *map(name_key, [*hints, asked.text or "text"])]
    table = with_header(read_table(path, encoding, lone), asked, hints)
    may_be_questions = not asked.text and (form is None or form.questions)
    if may_be_questions and (questions := questions_in(table, kind, labelled)):
        return questions
    if kind and KINDS[kind].questions:
        raise no_questions(path, kind)
    return _texts_in(table, _roles(table, asked, like, labelled), kind)


def _roles(table: Table, asked: Columns, like: Task | None, labelled: bool) -> dict[str, int]:
    """The number of the column of the "text" and, if they are read, the "pair" and "label"."""
    chooser = Chooser(table)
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
    return roles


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


def _texts_in(table: Table, roles: dict[str, int], kind: str | None) -> Dataset:
    source, header = str(table.path), table.header or []
    named = {role: header[n] or str(n + 1) for role, n in roles.items()}
    items = [_item(table, row, roles) for row in table.rows]
    labels: tuple[str, ...] = ()
    skipped: Sequence[tuple[int, str]] = ()
    if "label" in roles:
        cells = without_thousands([item.label for item in items])
        kind = kind or kind_of_labels(list(filter(None, cells)))
        numeric = KINDS[kind].numeric
        usable, skipped = _usable(list(zip(items, cells, strict=True)), named, numeric, source)
        names = {} if numeric else class_names(cell for _, cell in usable)
        labels = tuple(names.values())
        items = [
            replace(item, label=number(cell) if numeric else names[label_key(cell)])
            for item, cell in usable
        ]
    task = Task(kind=kind or "classes", labels=labels, paired="pair" in roles, columns=named)
    return Dataset(task, items, source, table.encoding, skipped)


def _item(table: Table, row: Row, roles: dict[str, int]) -> Item:
    line, cells = row
    if not all(isinstance(cells[n], str) for n in roles.values()):
        raise InputError(
            f"{table.path}, row {line:,} has a list or an object where a text or a label should "
            "be. Give each row plain values, and one label."
        )
    found = {role: cells[n].strip() for role, n in roles.items()}
    return Item(found["text"], found.get("pair", ""), found.get("label"), line=line)


def _usable(
    rows: list[tuple[Item, str]], columns: dict[str, str], numeric: bool, source: str
) -> tuple[list[tuple[Item, str]], list[tuple[int, str]]]:
    """The rows that can be learnt from, each with its label's cell, and why the rest can't."""
    header = name_key(columns["text"]), name_key(columns["label"])

    def fault(item: Item, cell: str) -> str | None:
        if not item.text or ("pair" in columns and not item.pair):
            return "no text"
        if not cell:
            return "no label"
        if len(item.text) < 100 and (name_key(item.text), name_key(cell)) == header:
            return "the header again"
        return "the score is not a number" if numeric and number(cell) is None else None

    usable, skipped = [], []
    for item, cell in rows:
        if reason := fault(item, cell):
            skipped.append((item.line, reason))
        else:
            usable.append((item, cell))
    if not usable:
        raise InputError(
            f"No row of {source} can be used ({skipped[0][1]}, in the column "
            f"{columns['label']!r} or {columns['text']!r}). Check the columns."
        )
    if skipped:
        shown = "; ".join(f"line {line:,}: {reason}" for line, reason in skipped[:5])
        more = " `lmcore data` lists them all." * (len(skipped) > 5)
        warn(f"Skipped {len(skipped):,} row(s) of {source} ({shown}).{more}")
    return usable, skipped
