"""Finds a table's header under its titles, and makes one name for each column."""

from __future__ import annotations

from datetime import date

from .dates import moments
from .figures import readings
from .grid import Cell, DataError, Grid, Row, some


def split_header(grid: Grid, header_row: int | None) -> tuple[list[str | None], list[Row]]:
    """The names, and the rows under them, all of one width. `header_row` 0 means that there is none."""
    rows = grid.rows
    width = max(len(row.cells) for row in rows)
    for row in rows:
        row.cells += [None] * (width - len(row.cells))
    first = end = 0
    if header_row is None:
        first, end = _find(grid)
    elif header_row:
        first = next((at for at, row in enumerate(rows) if row.number == header_row), -1)
        if first < 0:
            raise DataError(f"Row {header_row} of {grid.name} is empty, so it cannot be the header.")
        end = first + 1 + _continues_below(grid, first)
    if first:
        titles = [" ".join(map(label, row.filled()))[:100] for row in rows[:first]]
        grid.remarks.notes.append(f"Above the table: {some([repr(title) for title in titles])}.")
    if end > first:
        numbers = " and ".join(str(row.number) for row in rows[first:end])
        grid.remarks.notes.append(f"The header is in row {numbers}.")
    elif header_row is None:
        grid.remarks.warnings.append("Found no header. If there is one, pass header_row=.")
    return _names(grid, rows[first:end], width), rows[end:]


def label(cell: Cell) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, date) else str(cell)


def kind(cell: Cell) -> str:
    if isinstance(cell, date) or (isinstance(cell, str) and moments(cell)):
        return "date"
    values = readings(cell)
    if not values:
        return "empty" if cell is None else "text"
    return "year" if len(label(cell)) == 4 and 1900 <= values[0] <= 2100 else "number"


def is_labels(row: Row) -> bool:
    return all(kind(cell) != "number" for cell in row.cells)


def _is_data(rows: list[Row], at: int) -> bool:
    """Years and dates head columns too, but then something else stands under them."""
    kinds = [kind(cell) for cell in rows[at].cells]
    below = [[kind(row.cells[column]) for row in rows[at + 1 : at + 6]] for column in range(len(kinds))]
    if any(own == "text" and under.count("number") * 2 > len(under) for own, under in zip(kinds, below)):
        # A word over a column of numbers names it, unless it is one stray value among numbers.
        return kinds.count("number") * 2 >= len(kinds) and at > 0
    return "number" in kinds or any(own in ("year", "date") and own in under for own, under in zip(kinds, below))


def _find(grid: Grid) -> tuple[int, int]:
    rows = grid.rows
    counts = [len(row.filled()) for row in rows[:200]]
    usual = sorted(counts)[(len(counts) - 1) * 4 // 5]

    def is_preamble(at: int) -> bool:
        start = label(rows[at].filled()[0])
        if start.startswith("# ") or (start.endswith(":") and counts[at] <= 2):
            return True
        stands_apart = at + 2 < len(rows) and rows[at + 1].number > rows[at].number + 1
        return (
            stands_apart and counts[at + 1] >= counts[at + 2] and not _is_data(rows, at + 1) and _is_data(rows, at + 2)
        )

    at = next((at for at, count in enumerate(counts) if count >= usual * 0.75 and not is_preamble(at)), 0)
    if _is_data(rows, at):
        # The first rows of data, and the header, may have too many gaps to count as wide.
        while at and _is_data(rows, at - 1) and counts[at - 1] > 1 and not is_preamble(at - 1):
            at -= 1
        if not at or not is_labels(rows[at - 1]) or counts[at - 1] * 3 <= usual or is_preamble(at - 1):
            return at, at
        at -= 1
    first = at
    while first and at - first < 2 and not is_preamble(first - 1) and _groups(grid, rows[first - 1], rows[first]):
        first -= 1
    return first, at + 1 + _continues_below(grid, at)


def _continues_below(grid: Grid, at: int) -> bool:
    rows = grid.rows
    if at + 2 >= len(rows) or _is_data(rows, at + 1) or not _is_data(rows, at + 2):
        return False
    return len(rows[at + 1].filled()) > 1 and _groups(grid, rows[at], rows[at + 1])


def _groups(grid: Grid, upper: Row, lower: Row) -> bool:
    """Whether the upper row names groups of the lower one's columns. A title spans them all."""
    if upper.number + 1 != lower.number or not is_labels(upper):
        return False
    start = next(column for column, cell in enumerate(lower.cells) if cell is not None)
    if len(upper.filled()) == 1 and any(cell is not None for cell in upper.cells[: start + 1]):
        return False
    if any(merge.top == upper.number and merge.right > merge.left for merge in grid.merges):
        return True
    has_gaps = any(above is None and below is not None for above, below in zip(upper.cells[1:], lower.cells[1:]))
    fills_gaps = any(above is not None and below is None for above, below in zip(upper.cells, lower.cells))
    return has_gaps and (fills_gaps or len(set(lower.filled())) < len(lower.filled()))


def _names(grid: Grid, header: list[Row], width: int) -> list[str | None]:
    parts: list[list[str]] = [[] for _ in range(width)]
    for row in header:
        cells = list(row.cells)
        merges = [merge for merge in grid.merges if merge.top == row.number and merge.left < width]
        for merge in merges:
            for column in range(merge.left, min(merge.right + 1, width)):
                cells[column] = cells[merge.left]
        if not merges and row is not header[-1]:
            # Saved without its merges, a group's name stands over its first column only.
            under = header[-1].cells
            for column in range(1, width):
                if cells[column] is None and None not in under[column - 1 : column + 1]:
                    cells[column] = cells[column - 1]
        for names, cell in zip(parts, cells):
            if cell is not None:
                names.append(" ".join(label(cell).split()))
    return [" ".join(dict.fromkeys(names)) or None for names in parts]
