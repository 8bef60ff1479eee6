"""A table's cells, kept by column: a list for each row would take more memory than its text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, overload

Row = tuple[int, list[Any]]  # Its line or row number, and its cells: text, lists or objects.


@dataclass
class Rows(Sequence[Row]):
    """Reads like a list of rows."""

    lines: list[int]
    columns: list[list[Any]]

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[Row]:
        return zip(self.lines, map(list, zip(*self.columns, strict=True)), strict=True)

    @overload
    def __getitem__(self, at: int) -> Row: ...

    @overload
    def __getitem__(self, at: slice) -> "Rows": ...

    def __getitem__(self, at: int | slice) -> "Row | Rows":
        if isinstance(at, slice):
            return Rows(self.lines[at], [column[at] for column in self.columns])
        return self.lines[at], [column[at] for column in self.columns]

    def extend(self, batch: Sequence[Row]) -> None:
        """Add rows of text. Short ones are padded, and long ones cut."""
        self.lines += [line for line, _ in batch]
        found = islice(zip_longest(*(cells for _, cells in batch), fillvalue=""), len(self.columns))
        for column, cells in zip_longest(self.columns, found, fillvalue=[""] * len(batch)):
            once: dict[str, str] = {}  # A label that recurs is held once.
            column.extend(map(once.setdefault, cells, cells))
