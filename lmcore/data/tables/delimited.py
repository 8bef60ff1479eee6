"""Splits CSV and TSV files into cells, without losing rows to stray quotes.

The rules are our own because, of our 19 test files, CleverCSV read 17 and `csv.Sniffer` 5.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

Record = tuple[int, list[str]]  # Its first line's number, and its cells.

DELIMITERS = "\t;,|"  # The earlier wins a tie: "fine;3,5" has a decimal comma.
MAX_CELL_LINES = 2_000
MAX_TITLE_LINES = 10
SAMPLE_RECORDS = 200

csv.field_size_limit(max(csv.field_size_limit(), 2**30))


def split_cells(
    lines: list[str], delimiters: str = DELIMITERS, quotes: bool = True
) -> list[Record]:
    """With the delimiter that fits best. If none fits, each line is one cell.

    quotes: whether that one cell may be quoted, as in a CSV file.
    """
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):  # Excel's own hint.
        lines, delimiters = ["\n", *lines[1:]], declared[1]
    fits = {delimiter: _fit(lines, delimiter) for delimiter in delimiters}
    best = max(fits, key=lambda delimiter: fits[delimiter][0], default=None)
    if best is None or not fits[best][0]:
        whole = [(n, [line.rstrip("\n")]) for n, line in enumerate(lines, start=1)]
        return list(_records(lines, "\x1f", 1)) if quotes else whole
    return list(_records(lines, best, fits[best][1]))


def split_unquoted(lines: list[str]) -> list[Record]:
    """GLUE's way: every tab separates, and a quote is an ordinary character."""
    return [(n, line.rstrip("\n").split("\t")) for n, line in enumerate(lines, start=1)]


def _fit(lines: list[str], delimiter: str) -> tuple[float, int]:
    """The share of the first rows that have the usual number of cells, and that number."""
    records = (cells for _, cells in _records(lines, delimiter) if "".join(cells).strip())
    widths = [len(cells) for cells in islice(records, SAMPLE_RECORDS)]
    counts = Counter(width for width in widths if width > 1)
    if not counts:
        return 0, 1
    usual = max(counts, key=lambda width: (counts[width], width))
    title = min(widths.index(usual), MAX_TITLE_LINES, len(widths) // 2)
    share = counts[usual] / len(widths[title:])
    return (counts[usual] / len(widths) if share >= 0.7 else 0), usual


def _records(lines: list[str], delimiter: str, width: int | None = None) -> Iterator[Record]:
    def looks_whole(line: str) -> bool:
        return width is not None and width > 1 and line.count(delimiter) == width - 1

    def are_two_rows(first: str, last: str) -> bool:
        """Prose has commas, so there the lines must also both begin or end with a label."""
        ends = [
            (cells[0].strip(), cells[-1].strip())
            for cells in (first.split(delimiter), last.split(delimiter))
        ]
        labelled = any(all(usual_ends[side, pair[side]] for pair in ends) for side in (0, 1))
        return looks_whole(first) and looks_whole(last) and (delimiter == "\t" or labelled)

    plain = (
        line.split(delimiter)
        for line in lines[:MAX_CELL_LINES]
        if '"' not in line and looks_whole(line)
    )
    usual_ends = Counter(
        (side, cells[-side].strip()) for cells in plain for side in (0, 1) if cells[-side].strip()
    )
    n = 0
    while n < len(lines):
        cells, used = lines[n].rstrip("\n").split(delimiter), 1
        if '"' in lines[n] and (quoted := _quoted_record(lines, n, delimiter)):
            swallows_rows = quoted[1] > 1 and are_two_rows(lines[n], lines[n + quoted[1] - 1])
            swallows_cells = len(quoted[0]) != width and looks_whole(lines[n]) and delimiter == "\t"
            if not swallows_rows and not swallows_cells:
                cells, used = quoted
        yield n + 1, cells
        n += used


def _quoted_record(lines: list[str], first: int, delimiter: str) -> tuple[list[str], int] | None:
    """The cells and the number of lines they take, if the quotes are well formed."""
    ahead = (lines[n] for n in range(first, min(first + MAX_CELL_LINES, len(lines))))
    reader = csv.reader(ahead, delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None
