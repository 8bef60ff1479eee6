"""Writes predictions for a spreadsheet or a program, in the order of the rows that were read."""

import csv
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lmcore.errors import InputError
from lmcore.storage import write_atomically

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
MAX_EXCEL_CELL = 32_767
_FORMULA = re.compile(r"\s*[=+\-@]")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel would show _x0041_ as A.


def require_new_table(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"Can't write {path}. End its name with one of: {', '.join(SUFFIXES)}.")
    if path.exists():
        raise InputError(f"{path} already exists. Choose a new name.")


def write_table(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    """Text that a spreadsheet would run as a formula stays text."""
    require_new_table(path)
    suffix = path.suffix.lower()
    if suffix == ".jsonl":
        lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        content = lines.encode(errors="replace")
    else:
        grid = [list(rows[0]), *([_flat(value) for value in row.values()] for row in rows)]
        content = _workbook(grid) if suffix == ".xlsx" else _delimited(grid, suffix)
    write_atomically(path, content)


def _flat(value: Any) -> Any:
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    return " ".join(value) if isinstance(value, tuple) else value


def _delimited(grid: list[list[Any]], suffix: str) -> bytes:
    """CSV has no types, so the only guard is the apostrophe that spreadsheets take for one."""
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",")
    for row in grid:
        writer.writerow(f"'{cell}" if _would_run(cell) else cell for cell in row)
    # Without the mark, Excel misreads Chinese.
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _would_run(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_FORMULA.match(cell)) and not re.fullmatch(r"-\d+", cell)


def _workbook(grid: list[list[Any]]) -> bytes:
    import openpyxl

    book = openpyxl.Workbook()
    for row_number, row in enumerate(grid, start=1):
        for column, value in enumerate(row, start=1):
            cell = book.active.cell(row_number, column)
            if isinstance(value, str):
                text = _LIKE_AN_ESCAPE.sub("_x005F_", _NOT_XML.sub("\ufffd", value))
                cell.value = text[:MAX_EXCEL_CELL]
                cell.data_type = "s"
            else:
                cell.value = value
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
