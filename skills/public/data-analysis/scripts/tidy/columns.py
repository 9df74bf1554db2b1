"""Gives a column its type. What could be read in two ways stays text, with a warning that names the option."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import pandas as pd

from .dates import moments
from .figures import Figure, figure, is_code, readings
from .grid import Cell, Remarks, some
from .header import label

# Only among numbers or dates: in a column of countries, NA is Namibia.
MISSING = re.compile(r"[-–—?]+|\.+|n/?a|n\.a\.|nan|null|none|#[A-Z/0]+[!?]?", re.IGNORECASE)
DATE_NAME = re.compile(r"(?<![a-z])(date|datum|day|fecha)(?![a-z])|дата|日期|日付", re.IGNORECASE)
PLAIN = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
# The share of a column that has to be of one type. The rest is reported.
MOST = 0.75


@dataclass
class Conventions:
    """What the caller or the whole sheet says. A column's own values come before the sheet's."""

    decimal: str | None
    dayfirst: bool | None
    sheet_decimal: str | None
    usual_decimal: str | None


def decimal_mark(figures: Iterable[Figure | None]) -> str | None:
    """The mark that some of these need, if none needs the other."""
    needed = {next(iter(found.readings)) for found in figures if found and len(found.readings) == 1}
    return needed.pop() if len(needed) == 1 else None


@dataclass
class Column:
    name: str
    cells: list[Cell]
    row_numbers: list[int]
    conventions: Conventions
    remarks: Remarks

    def typed(self) -> pd.Series:
        distinct = dict.fromkeys(self.cells)
        present: list[Cell] = [cell for cell in distinct if cell is not None and not _is_missing(cell)]
        texts = [cell for cell in present if isinstance(cell, str)]
        if not present or any(map(is_code, texts)):
            return self._text()
        if all(isinstance(cell, bool) or label(cell).lower() in ("true", "false") for cell in present):
            truths = {cell: label(cell).lower() == "true" for cell in present}
            return pd.Series([truths.get(cell) for cell in self.cells], dtype="boolean")
        if len(texts) == len(present) and self.conventions.decimal != "," and _are_plain(texts):
            return self._series({text: float(text) for text in texts})
        numbers = {cell for cell in present if readings(cell)}
        dates = {cell for cell in present if isinstance(cell, date) or (isinstance(cell, str) and moments(cell))}
        known = set(present)
        enough = MOST * sum(cell in known for cell in self.cells)
        if sum(cell in numbers for cell in self.cells) >= enough:
            return self._numbers(present, texts)
        if sum(cell in dates for cell in self.cells) >= enough:
            return self._dates(present, texts)
        if len(numbers | dates) * 2 >= len(present):
            self._warn("mixes words with numbers or dates, and stays text.")
        return self._text()

    def _text(self) -> pd.Series:
        return pd.Series([None if cell is None else label(cell) for cell in self.cells])

    def _numbers(self, present: list[Cell], texts: list[str]) -> pd.Series:
        figures = {text: found for text in texts if (found := figure(text))}
        units = sorted({found.unit for found in figures.values()} - {""})
        if len(units) > 1:
            self._warn(f"mixes {some(units)}, and stays text. Split it by unit before you add it up.")
            return self._text()
        mark = self.conventions.decimal or decimal_mark(figures.values()) or self.conventions.sheet_decimal
        doubtful = next((text for text, found in figures.items() if found.is_ambiguous()), None)
        if not mark and doubtful:
            mark = self.conventions.usual_decimal
            if not mark:
                self._warn(f'stays text: {self._place(doubtful)} has two readings. Pass decimal="," or decimal=".".')
                return self._text()
            reading = figures[doubtful].readings[mark]
            self._note(f'{self._place(doubtful)} was read as {reading:g}. If that is wrong, pass decimal=",".')
        values: dict[Cell, float] = {cell: readings(cell)[0] for cell in present if readings(cell)}
        for text, found in figures.items():
            if mark in found.readings:
                values[text] = found.readings[mark]
            elif self.conventions.decimal:
                del values[text]
        if units == ["%"]:
            self._note("percentages became fractions.")
            if any(not found.unit and any(found.readings.values()) for found in figures.values()):
                self._warn("has numbers with and without %. Those without were not divided by 100.")
        elif units:
            self._note(f"the amounts are in {units[0]}.")
        self._report_unread([cell for cell in present if cell not in values], "numbers")
        return self._series(values)

    def _series(self, values: dict[Cell, float]) -> pd.Series:
        if DATE_NAME.search(self.name) and all(20_000 < value < 60_000 for value in values.values()):
            self._warn('may hold Excel\'s day numbers. Use pd.to_datetime(column, unit="D", origin="1899-12-30").')
        series = pd.Series([values.get(cell) for cell in self.cells], dtype="float64")
        return series.astype("int64") if ((series % 1 == 0) & (series.abs() < 2**53)).all() else series

    def _dates(self, present: list[Cell], texts: list[str]) -> pd.Series:
        options = {text: found for text in texts if (found := moments(text))}
        dayfirst = self.conventions.dayfirst
        if dayfirst is None:
            needed = {next(iter(found)) for found in options.values() if len(found) == 1}
            doubtful = next((text for text, found in options.items() if len(set(found.values())) > 1), None)
            if doubtful and len(needed) != 1:
                self._warn(f"stays text: {self._place(doubtful)} has two readings. Pass dayfirst=True or False.")
                return self._text()
            dayfirst = True in needed
        values: dict[Cell, date] = {cell: cell for cell in present if isinstance(cell, date)}
        values.update((text, found.get(dayfirst, next(iter(found.values())))) for text, found in options.items())
        # pandas 2 cannot hold the likes of 9999-12-31, which stand for "no date" anyway.
        values = {cell: value for cell, value in values.items() if 1678 <= value.year <= 2261}
        self._report_unread([cell for cell in present if cell not in values], "dates")
        zoned = any(getattr(value, "tzinfo", None) for value in values.values())
        if zoned:
            self._note("times are in UTC.")
        return pd.to_datetime(pd.Series([values.get(cell) for cell in self.cells], dtype=object), utc=zoned)

    def _report_unread(self, cells: list[Cell], what: str) -> None:
        unread = set(cells)
        places = [
            f"{label(cell)[:40]!r} in row {row}" for cell, row in zip(self.cells, self.row_numbers) if cell in unread
        ]
        if places:
            self._warn(f"has values that are not {what}, and became empty: {some(places)}.")

    def _place(self, cell: Cell) -> str:
        return f"{cell!r} in row {self.row_numbers[self.cells.index(cell)]}"

    def _note(self, text: str) -> None:
        self.remarks.notes.append(f"{self.name}: {text}")

    def _warn(self, text: str) -> None:
        self.remarks.warnings.append(f"{self.name} {text}")


def _are_plain(texts: list[str]) -> bool:
    """As programs write numbers, and with no second reading. Most large files are so, and need no slower look."""
    if not all(map(PLAIN.fullmatch, texts)):
        return False
    decimals = {len(text) - 1 - text.index(".") for text in texts if "." in text}
    return decimals != {3}


def _is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and MISSING.fullmatch(cell) is not None
