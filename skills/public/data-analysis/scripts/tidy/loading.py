"""From a file to a DataFrame, in steps: header, rows of data, types."""

from __future__ import annotations

import sys
from pathlib import Path

import pandas as pd

from .body import TOTAL, data_rows
from .columns import Column, Conventions, decimal_mark
from .figures import figure
from .grid import DataError, Grid, some
from .header import split_header
from .sheets import read_sheets


def load(
    path: str | Path,
    sheet: str | int | None = None,
    *,
    header_row: int | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    keep_totals: bool = False,
) -> pd.DataFrame:
    """The table on a sheet, which is given by name or by position from 0. Warnings go to standard error.

    `header_row` counts from 1, as a spreadsheet does.
    """
    grids = choose(read_sheets(Path(path), encoding, separator), sheet)
    # A cover sheet may come first.
    grid = next((it for it in grids if sum(len(row.filled()) > 1 for row in it.rows[:50]) > 1), grids[0])
    frame = to_frame(grid, header_row, decimal, dayfirst, keep_totals)
    if len(grids) > 1:
        grid.remarks.warnings.append(
            f"Read this sheet only. Pass sheet= for {some([it.name for it in grids if it is not grid])}."
        )
    for warning in grid.remarks.warnings:
        print(f"WARNING ({grid.name}): {warning}", file=sys.stderr)
    return frame


def choose(grids: list[Grid], sheet: str | int | None) -> list[Grid]:
    chosen = [grid for at, grid in enumerate(grids) if sheet in (None, at, grid.name, grid.name.strip())]
    if not chosen:
        raise DataError(f"There is no sheet {sheet!r}. The sheets are {some([repr(it.name) for it in grids], 50)}.")
    if not any(grid.rows for grid in chosen):
        raise DataError(" ".join([f"{chosen[0].name} is empty.", *chosen[0].remarks.warnings]))
    return [grid for grid in chosen if grid.rows]


def to_frame(
    grid: Grid, header_row: int | None, decimal: str | None, dayfirst: bool | None, keep_totals: bool
) -> pd.DataFrame:
    if decimal not in (None, ".", ","):
        raise DataError('The decimal mark must be "." or ",".')
    names, rows = split_header(grid, header_row)
    rows = data_rows(grid, names, rows, keep_totals)
    if not rows:
        grid.remarks.warnings.append("There are no rows of data.")
    sample = (figure(cell) for row in rows[:2_000] for cell in row.cells if isinstance(cell, str))
    # Semicolons are what spreadsheets write where the comma is the decimal mark, but not only there.
    conventions = Conventions(decimal, dayfirst, decimal_mark(sample), None if grid.separator == ";" else ".")
    row_numbers = [row.number for row in rows]
    columns: dict[str, pd.Series] = {}
    for at, given in enumerate(names):
        cells = [row.cells[at] for row in rows]
        if given is None and cells.count(None) == len(cells):
            continue
        name = stem = given or f"column {at + 1}"
        copy = 1
        while name in columns:
            copy += 1
            name = f"{stem} ({copy})"
        if given is None and at and grid.separator and any(names) and not any(names[at:]):
            longer = [str(number) for number, cell in zip(row_numbers, cells) if cell is not None]
            grid.remarks.warnings.append(f"Row {some(longer)} has more cells than the header, and may be shifted.")
        if TOTAL.fullmatch(name):
            grid.remarks.notes.append(f"{name} may be the sum of other columns. Do not add it to them.")
        columns[name] = Column(name, cells, row_numbers, conventions, grid.remarks).typed()
    return pd.DataFrame(columns)
