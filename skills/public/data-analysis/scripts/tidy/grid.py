"""A sheet as it was saved: cells in numbered rows, with no meaning given to them yet."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date, time, timedelta
from typing import Union

Cell = Union[str, float, bool, date, time, timedelta, None]

# More would not fit in a sandbox's memory as Python objects.
MAX_CELLS = 4_000_000
TOO_LARGE = "Read it in parts with pandas.read_csv(chunksize=...) or openpyxl's read_only mode."


class DataError(ValueError):
    """The file cannot be read as asked. The message says what to do."""


@dataclass
class Remarks:
    """Notes say what was done. Warnings say what the reader has to check or decide."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class Row:
    number: int
    cells: list[Cell]

    def filled(self) -> list[Cell]:
        return [cell for cell in self.cells if cell is not None]


@dataclass(frozen=True)
class Merge:
    """Rows count from 1 as `Row.number` does, and columns from 0. Both ends are included."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class Grid:
    name: str
    rows: list[Row] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)
    remarks: Remarks = field(default_factory=Remarks)
    separator: str | None = None
    size: int = 0

    def add(self, number: int, cells: list[Cell]) -> None:
        """Empty rows are left out, and show as gaps in the numbers."""
        cells = [(cell.strip() or None) if isinstance(cell, str) else cell for cell in cells]
        while cells and cells[-1] is None:
            cells.pop()
        self.size += len(cells)
        if self.size > MAX_CELLS:
            raise DataError(f"{self.name} has over {MAX_CELLS:,} cells. {TOO_LARGE}")
        if cells:
            self.rows.append(Row(number, cells))


def some(items: list[str], most: int = 5) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
