"""Reads CoNLL files: a word on each line with its tag last, and a blank line after a sentence."""

import re
from itertools import groupby, islice
from pathlib import Path

from lmcore.data.items import Dataset, Item, Task
from lmcore.data.tables.reading import read_lines
from lmcore.errors import InputError
from lmcore.text.files import file_suffix, open_text

_SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio")
_TABLES = (".csv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls")
_TAG = r"O|[BIESLU]-\S+"
_TAGGED_WORD = re.compile(rf"\S+([ \t]+\S+){{0,3}}[ \t]+({_TAG})\s*")
_COMMENT = re.compile(r"-DOCSTART-|# ?\S+.*=|# newdoc|# newpar")


def is_conll(path: Path, encoding: str | None = None) -> bool:
    if file_suffix(path) in _SUFFIXES + _TABLES or not path.is_file():
        return file_suffix(path) in _SUFFIXES
    with open_text(path, encoding) as file:
        lines = [line for line in islice(file, 200) if line.strip() and not _COMMENT.match(line)]
    return bool(lines) and all(map(_TAGGED_WORD.fullmatch, lines))


def read_conll(path: Path, encoding: str | None = None, labelled: bool = True) -> Dataset:
    """From CoNLL-U, the tag is the universal part of speech."""
    lines, encoding = read_lines(path, encoding)
    rows = [(n, _fields(line)) for n, line in enumerate(lines, 1) if not _COMMENT.match(line)]
    blocks = [list(block) for filled, block in groupby(rows, lambda row: bool(row[1])) if filled]
    numbered = all(len(fields) > 2 and fields[0][0].isdigit() for _, fields in rows if fields)
    items = []
    for block in blocks:
        if labelled and (bare := [number for number, fields in block if len(fields) < 2]):
            raise InputError(f"{path}, line {bare[0]:,} has a word and no tag. Add its tag.")
        # In a numbered file, "1-2" and "1.1" are notes about words.
        kept = [fields for _, fields in block if not numbered or fields[0].isdigit()]
        words = " ".join(fields[numbered] for fields in kept)
        tags = tuple(_tag(fields, numbered) for fields in kept)
        items.append(Item(words, label=tags if labelled else None, line=block[0][0]))
    if not items:
        raise InputError(f"{path} has no tagged words. Put a word and its tag on each line.")
    names = sorted({t for item in items for t in item.label or ()}, key=lambda t: (t != "O", t))
    return Dataset(Task(kind="tags", labels=tuple(names)), items, str(path), encoding)


def _fields(line: str) -> list[str]:
    by_tab = line.strip().split("\t")
    return (
        ["_".join(field.split()) or "_" for field in by_tab] if len(by_tab) == 10 else line.split()
    )


def _tag(fields: list[str], numbered: bool) -> str:
    if numbered and len(fields) == 10:
        return fields[3]
    return fields[2] if numbered and re.fullmatch(_TAG, fields[2]) else fields[-1]
