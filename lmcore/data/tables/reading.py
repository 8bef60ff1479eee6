"""Reads CSV, TSV, JSON, JSON Lines, parquet and xlsx files into one plain form."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lmcore.data.tables.delimited import DELIMITERS, MAX_TITLE_LINES, split_cells
from lmcore.errors import InputError, warn
from lmcore.text.files import detect_encoding, file_suffix, open_bytes, open_text

MAX_BYTES = 2**30
Row = tuple[int, list[Any]]  # Its line or row number, and its cells: text, lists or objects.


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[Row]  # All as wide as each other. None is empty.
    header: list[str] | None = None  # None if it is still to be found among the rows.
    encoding: str | None = None


def name_key(name: str) -> str:
    """Equal for names that differ in case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def read_lines(path: Path, encoding: str | None = None) -> tuple[list[str], str]:
    """The file's lines, and the encoding that they were read in."""
    encoding = encoding or detect_encoding(path)
    _require_size(path)
    with open_text(path, encoding) as file:
        lines = [line.replace("\ufeff", "").rstrip("\x1a") for line in file]
    return [unicodedata.normalize("NFC", line) for line in lines], encoding


def read_table(path: Path, encoding: str | None = None, lone: Iterable[str] = ()) -> Table:
    """A file whose first line is one of the `lone` names has one column, commas or no commas."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it, or the benchmark with --task.")
    with open_bytes(path) as file:
        magic = file.read(4)
    if magic == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{path} is an old or a locked Excel file. Save it as .xlsx or .csv.")
    if magic in (b"PAR1", b"PK\x03\x04"):
        _require_size(path)
        try:
            return _parquet(path) if magic == b"PAR1" else _tidy(path, _worksheet(path), None)
        except InputError:
            raise
        except Exception as error:  # Neither library has one class for a damaged file.
            raise InputError(
                f"{path} is not a whole parquet or xlsx file ({error}). Export or copy it again."
            ) from error

    lines, encoding = read_lines(path, encoding)
    first = next((line.strip() for line in lines if line.strip()), "")
    if file_suffix(path) in (".json", ".jsonl", ".ndjson"):
        return _from_objects(path, json_objects(path, lines), encoding)
    is_text = file_suffix(path) == ".txt"
    delimiters = "\t" if is_text else DELIMITERS
    if re.fullmatch(r'"?[\w ]+"?', first) and name_key(first) in set(lone):
        delimiters = ""
    return _tidy(path, split_cells(lines, delimiters, quotes=not is_text), encoding)


def json_objects(path: Path, lines: list[str]) -> list[tuple[int, Any]]:
    """The rows of JSON Lines, of a JSON list, or of an object that holds the rows."""

    def parse(text: str) -> Any:  # Numbers stay as they were typed: a label 1.0 is not 1.
        return json.loads(text, parse_float=str, parse_constant=lambda name: None)

    try:
        whole = parse("".join(lines))
    except ValueError:
        rows = []
        for number, line in enumerate(lines, start=1):
            try:
                rows += [(number, parse(line))] if line.strip() else []
            except ValueError as error:
                raise InputError(
                    f"{path}, line {number:,} is not JSON ({error}). Mend it: the file must be "
                    "one JSON value, or have one on each line."
                ) from error
        return rows
    if isinstance(whole, dict):
        lists = [v for v in whole.values() if v and isinstance(v, list) and isinstance(v[0], dict)]
        all_rows = all(isinstance(value, dict) for value in whole.values())
        whole = lists[0] if len(lists) == 1 else list(whole.values()) if all_rows else [whole]
    return list(enumerate(whole if isinstance(whole, list) else [whole], start=1))


def _from_objects(path: Path, objects: list[tuple[int, Any]], encoding: str | None) -> Table:
    objects = [(n, row if isinstance(row, dict) else {"text": row}) for n, row in objects]
    names: dict[str, str] = {}
    for key in dict.fromkeys(key for _, row in objects for key in row):
        names.setdefault(name_key(key), key.strip())
    keyed = ((n, {name_key(key): value for key, value in row.items()}) for n, row in objects)
    rows = [(n, [_cell(row.get(key)) for key in names]) for n, row in keyed]
    if not rows:
        raise InputError(f"{path} has no rows. Give a file that has some.")
    return Table(path, rows, list(names.values()), encoding)


def _parquet(path: Path) -> Table:
    import pyarrow.parquet

    with open_bytes(path) as file:
        rows = pyarrow.parquet.read_table(file).to_pylist()
    return _from_objects(path, list(enumerate(rows, start=1)), None)


def _worksheet(path: Path) -> list[Row]:
    import openpyxl

    with open_bytes(path) as file:
        sheets = {}
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some programs record the wrong size.
            rows = enumerate(sheet.iter_rows(values_only=True), start=1)
            if filled := [(n, list(map(_cell, row))) for n, row in rows if any(map(_cell, row))]:
                sheets[sheet.title] = filled
    longest = max(sheets, key=lambda title: len(sheets[title]), default="")
    if len(sheets) > 1:
        warn(f"{path} has {len(sheets)} sheets, and only the longest, {longest!r}, is read.")
    return sheets.get(longest, [])


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return value
    if value is None or value != value:  # NaN is how many tools write an empty cell.
        return ""
    return str(value).encode(errors="replace").decode()


def _tidy(path: Path, rows: list[Row], encoding: str | None) -> Table:
    """Drop empty rows, a title above the table, and empty columns to its right."""
    rows = [(n, cells) for n, cells in rows if any(cell.strip() for cell in cells)]
    if not rows:
        raise InputError(f"{path} has no rows. Give a file that has some.")
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]
    usual = max(Counter(filled).items(), key=lambda pair: pair[::-1])[0]
    title = next(n for n, count in enumerate(filled) if count >= min(usual, max(usual - 1, 2)))
    if 0 < title <= MAX_TITLE_LINES:
        warn(f"{path}: the {title} line(s) above line {rows[title][0]} were taken as a title.")
        rows = rows[title:]
    width = max(len(rows[0][1]), Counter(len(cells) for _, cells in rows).most_common(1)[0][0])
    for number, cells in rows:
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{path}, line {number:,} has {len(cells)} cells, and the table has {width} "
                "columns. Put quotes around any text that holds the separator."
            )
    rows = [(n, cells + [""] * (width - len(cells))) for n, cells in rows]
    width = max(c + 1 for c in range(width) if any(cells[c].strip() for _, cells in rows))
    return Table(path, [(n, cells[:width]) for n, cells in rows], None, encoding)


def _require_size(path: Path) -> None:
    if path.is_file() and (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(
            f"{path} has {size / 2**30:.1f} GiB, and labelled data is held in memory, up to "
            f"{MAX_BYTES // 2**30} GiB a file. Give a part of it."
        )
