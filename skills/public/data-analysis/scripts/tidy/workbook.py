"""Writes DataFrames as a formatted workbook in which text is never a formula."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api import types

from .grid import DataError

MAX_ROWS = 1_048_575
MAX_TEXT = 32_767


def save(path: str | Path, sheets: pd.DataFrame | pd.Series | Mapping[str, pd.DataFrame | pd.Series]) -> None:
    """An index that has a name or labels becomes the first columns."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font, PatternFill

    if Path(path).suffix.lower() != ".xlsx":
        raise DataError("save writes a workbook, so the name must end in .xlsx.")
    book = Workbook()
    book.remove(book.active)
    for title, table in (sheets if isinstance(sheets, Mapping) else {"Data": sheets}).items():
        frame = pd.DataFrame(table)
        if any(frame.index.names) or not types.is_integer_dtype(frame.index):
            frame = frame.reset_index()
        if len(frame) > MAX_ROWS:
            raise DataError(f"{title} has {len(frame):,} rows, and a sheet holds {MAX_ROWS:,}.")
        sheet = book.create_sheet(re.sub(r"[\\/*?:\[\]]", " ", str(title))[:31].strip("' ") or "Data")
        for column, (name, series) in enumerate(frame.items(), 1):
            heading = " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
            head = _put(sheet, 1, column, heading)
            head.font, head.fill = Font(bold=True, color="FFFFFF"), PatternFill("solid", fgColor="1F4E79")
            head.alignment = Alignment(horizontal="right" if types.is_numeric_dtype(series) else "left")
            style = _number_format(series)
            for row, value in enumerate(series.tolist(), 2):
                _put(sheet, row, column, value).number_format = style
            lengths = [len(f"{it:,.2f}" if isinstance(it, float) else str(it)) for it in series.head(500)]
            sheet.column_dimensions[head.column_letter].width = min(max([len(heading) + 2, *lengths]) + 3, 60)
        sheet.freeze_panes, sheet.auto_filter.ref = "A2", sheet.dimensions
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    book.save(path)


def _put(sheet: Any, row: int, column: int, value: Any) -> Any:
    if types.is_scalar(value) and pd.isna(value):
        return sheet.cell(row, column)
    if isinstance(value, pd.Timestamp):
        value = value.tz_localize(None).to_pydatetime()
    if isinstance(value, (int, float, date)) and value not in (float("inf"), float("-inf")):
        return sheet.cell(row, column, value)
    text = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", str(value))
    if len(text) > MAX_TEXT:
        raise DataError(f"The text in row {row}, column {column} is longer than the {MAX_TEXT:,} that a cell holds.")
    cell = sheet.cell(row, column, text)
    cell.data_type = "s"
    return cell


def _number_format(series: pd.Series) -> str:
    if types.is_datetime64_any_dtype(series):
        known = series.dropna()
        return "yyyy-mm-dd" if (known == known.dt.normalize()).all() else "yyyy-mm-dd hh:mm"
    if types.is_float_dtype(series) and not (series.dropna() % 1 == 0).all():
        return "#,##0.00" if series.abs().median() >= 1 else "General"
    # Years take no separator.
    return "#,##0" if types.is_numeric_dtype(series) and (series.dropna() > 9_999).any() else "General"
