"""Separates the rows of data from the totals, repeated headers and footnotes among them."""

from __future__ import annotations

import re

from .columns import MISSING
from .figures import readings
from .grid import Grid, Row, some
from .header import is_labels, kind, label

WORDS = (
    r"(?:grand |sub-?|sous-)?totals?|sum|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|totaal|totale|totalt|razem|suma"
    r"|итого|всего|σύνολο|合计|总计|小计|合計|総計|總計|小計|합계"
)
TOTAL = re.compile(rf"(?:{WORDS})\W*", re.IGNORECASE)
LIKE_TOTAL = re.compile(rf"^(?:{WORDS})\b|\b(?:{WORDS})\W*$|^(?:average|mean)\W*$", re.IGNORECASE)
# Each row that may be a total is compared with all rows. Past this, such rows are only reported.
MAX_CHECKS = 1_000_000
FOOTNOTE = re.compile(r"[*#†(©`]|(?:sources?|notes?|quelle|generated|exported|printed|end of)\b|注", re.IGNORECASE)


def data_rows(grid: Grid, names: list[str | None], rows: list[Row], keep_totals: bool) -> list[Row]:
    _fill_merged(grid, rows)
    rows = _drop_units(grid, _drop_repeated_headers(grid, rows))
    if sum(name is not None for name in names) < 2 and all(len(row.filled()) < 2 for row in rows):
        return rows if keep_totals else _drop_totals(grid, names, rows)
    rows = _drop_footnotes(grid, _first_table(grid, rows))
    _report_implied_labels(grid, names, rows)
    if len(names) > 2 and (lone := [str(row.number) for row in rows if _is_lone_text(row)]):
        grid.remarks.warnings.append(f"Only one cell is filled in row {some(lone)}. These may be headings, not data.")
    return rows if keep_totals else _drop_totals(grid, names, rows)


def _fill_merged(grid: Grid, rows: list[Row]) -> None:
    """A merged label holds for each of its rows. A merged amount must not be counted twice."""
    by_number = {row.number: row for row in rows} if grid.merges else {}
    filled = 0
    for merge in grid.merges:
        top = by_number.get(merge.top)
        if top and merge.left < len(top.cells) and kind(top.cells[merge.left]) in ("text", "date", "year"):
            for number in range(merge.top + 1, min(merge.bottom, rows[-1].number) + 1):
                if number in by_number:
                    by_number[number].cells[merge.left] = top.cells[merge.left]
                    filled += 1
    if filled:
        grid.remarks.notes.append(f"Copied merged labels down into {filled} cells.")


def _report_implied_labels(grid: Grid, names: list[str | None], rows: list[Row]) -> None:
    """Saved without its merges, a label stands on the first of its rows only. A plain gap looks the same."""
    column = next((at for at, name in enumerate(names) if name), 0)
    labels = [row.cells[column] for row in rows if row.cells[column] is not None]
    is_sparse = 1 < len(labels) <= len(rows) * 0.8 and len(set(labels)) == len(labels)
    if is_sparse and kind(rows[0].cells[column]) == "text":
        grid.remarks.warnings.append(
            f"{names[column]} has gaps. If each label holds for the rows under it, use ffill()."
        )


def _drop_repeated_headers(grid: Grid, rows: list[Row]) -> list[Row]:
    above = grid.rows[: len(grid.rows) - len(rows)]
    headers = [row.cells for row in above[-3:] if len(row.filled()) > 1]
    if repeats := [str(row.number) for row in rows if row.cells in headers]:
        grid.remarks.notes.append(f"Left out the header where it repeats, in row {some(repeats)}.")
    return [row for row in rows if row.cells not in headers]


def _drop_units(grid: Grid, rows: list[Row]) -> list[Row]:
    """Under the header, a row with no number or date, and with words where the next rows have numbers."""
    if len(rows) < 3 or any(kind(cell) not in ("text", "empty") for cell in rows[0].cells):
        return rows
    columns = zip(rows[0].cells, rows[1].cells, rows[2].cells)
    units = [label(top) for top, *under in columns if top and all(kind(cell) == "number" for cell in under)]
    if all(MISSING.fullmatch(unit) for unit in units):
        return rows
    grid.remarks.warnings.append(f"Left out row {rows[0].number}, which seems to hold units: {some(units)}.")
    return rows[1:]


def _first_table(grid: Grid, rows: list[Row]) -> list[Row]:
    """Another table shows as words, after a gap, where this one has numbers."""
    numeric = {at for row in rows[:3] for at, cell in enumerate(row.cells) if kind(cell) == "number"}
    for at in range(1, len(rows) - 1):
        if rows[at].number == rows[at - 1].number + 1:
            continue
        head = at + 1 if _is_lone_text(rows[at]) else at
        if head + 1 == len(rows) or not is_labels(rows[head]) or is_labels(rows[head + 1]):
            continue
        words = [column for column in numeric if kind(rows[head].cells[column]) == "text"]
        if len(rows[head].filled()) > 1 and (words or rows[at].number > rows[at - 1].number + 2):
            number = rows[head].number
            grid.remarks.warnings.append(f"Stopped at another table. Read that one with header_row={number}.")
            return rows[:at]
    return rows


def _is_lone_text(row: Row) -> bool:
    return row.cells.count(None) == len(row.cells) - 1 and kind(row.filled()[0]) == "text"


def _drop_footnotes(grid: Grid, rows: list[Row]) -> list[Row]:
    start = len(rows)
    while start > 1 and _is_lone_text(rows[start - 1]):
        start -= 1
    for at in range(start, len(rows)):
        after_end = rows[at].number > rows[at - 1].number + 1 or _total_label(rows[at - 1])
        if after_end or FOOTNOTE.match(label(rows[at].filled()[0])):
            texts = [repr(label(row.filled()[0])[:200]) for row in rows[at:]]
            grid.remarks.notes.append(f"Under the table: {some(texts)}.")
            return rows[:at]
    return rows


def _total_label(row: Row) -> str | None:
    texts = (cell for cell in row.cells[:4] if isinstance(cell, str) and len(cell) < 60)
    return next((text for text in texts if LIKE_TOTAL.search(text)), None)


def _drop_totals(grid: Grid, names: list[str | None], rows: list[Row]) -> list[Row]:
    """The word alone is no proof, since a firm may be called Total. The row has to add up, or look unlike the rest."""
    kept: list[Row] = []
    dropped, doubtful = [], []
    group = 0
    labels = [_total_label(row) for row in rows]
    is_checked = (len(rows) - labels.count(None)) * len(rows) <= MAX_CHECKS
    for row, text in zip(rows, labels):
        is_last = row is rows[-1]
        is_bare = is_last and len(kept) > 2 and _words(row) == 0 < _words(kept[-1])
        if not (text or is_bare) or not (is_checked or (is_last and (is_bare or TOTAL.fullmatch(text or "")))):
            kept.append(row)
            doubtful += [f"{row.number} ({text!r})"] if text else []
            continue
        amounts = [at for at, cell in enumerate(row.cells) if readings(cell)]
        spans = [kept[group:], kept] if is_last or group else [kept]
        if not kept:
            spans = [[other for other, its in zip(rows, labels) if not its]]
        agreeing = max(([at for at in amounts if _adds_up(row, span, at)] for span in spans), key=len)
        neighbour = kept[-1] if kept else rows[-1]
        stands_out = text and (_words(row) < _words(neighbour) or (is_last and TOTAL.fullmatch(text)))
        if not stands_out and not (agreeing and any(len(span) > 1 or TOTAL.fullmatch(text or "") for span in spans)):
            kept.append(row)
            doubtful += [f"{row.number} ({text!r})"] if text else []
            continue
        group = len(kept)
        dropped.append(f"{row.number} ({text or 'no label'!r})")
        if wrong := [f"{names[at]} ({label(row.cells[at])})" for at in amounts if at not in agreeing]:
            grid.remarks.warnings.append(f"Row {dropped[-1]} is not the sum of its rows for {some(wrong)}.")
    if dropped:
        grid.remarks.notes.append(f"Left out the totals in row {some(dropped)}.")
    if doubtful:
        grid.remarks.warnings.append(f"Kept row {some(doubtful)} as data. Drop any that is a total.")
    return kept


def _words(row: Row) -> int:
    return sum(kind(cell) in ("text", "date") for cell in row.cells)


def _adds_up(total: Row, rows: list[Row], column: int) -> bool:
    """With either decimal mark, since the column's is not known yet."""
    values = [found for row in rows if (found := readings(row.cells[column]))]
    for mark in (0, -1):
        stated = readings(total.cells[column])[mark]
        if values and abs(sum(found[mark] for found in values) - stated) <= max(0.011, abs(stated) * 1e-6):
            return True
    return False
