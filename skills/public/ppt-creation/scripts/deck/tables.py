"""Native tables, cut into pages where they are too long."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.util import Pt

from .fit import text_height, text_width
from .model import Box, OutlineError, Run, Table, plain
from .text import add_runs

SIZES = (20, 18, 16, 14, 12)
LONG_TABLE_SIZE = 14
PAD = 10
NUMERIC = re.compile(r"[^a-zA-Z]{0,3}[0-9][0-9.,' ]*\W{0,2}[a-zA-Z]{0,2}|\W?|n/a")


@dataclass
class TablePage:
    rows: list[list[list[Run]]]
    size: int
    widths: list[float]

    def heights(self) -> list[float]:
        return [
            max(text_height(cell, self.size, width - 2 * PAD) for cell, width in zip(row, self.widths)) + self.size
            for row in self.rows
        ]


def table_pages(table: Table, box: Box, line: int) -> list[TablePage]:
    header = [[run._replace(bold=True) for run in cell] for cell in table.rows[0]]
    rows = [header, *table.rows[1:]]
    options = [TablePage(rows, size, widths) for size in SIZES if (widths := _widths(rows, size, box.width))]
    if not options:
        raise OutlineError(line, "this slide's table is too wide. Use fewer columns, or give it a slide of its own.")
    for page in options:
        if sum(page.heights()) <= box.height:
            return [page]
    whole = next(page for page in options if page.size <= LONG_TABLE_SIZE)
    top, *heights = whole.heights()
    if top + max(heights, default=0) > box.height:
        raise OutlineError(line, "a row of this slide's table is taller than a slide. Shorten it.")
    pages, used = [], box.height
    for row, height in zip(rows[1:], heights):
        if used + height > box.height:
            pages.append(TablePage([header], whole.size, whole.widths))
            used = top
        pages[-1].rows.append(row)
        used += height
    return pages


def _widths(rows: list[list[list[Run]]], size: int, total: float) -> list[float] | None:
    """Each column gets its longest word, and the rest goes to those with the most text."""
    least, most = [], []
    for column in zip(*rows):
        words = [run._replace(text=word) for cell in column for run in cell for word in run.text.split()]
        least.append(min(max((text_width(word, size) for word in words), default=0), size * 9) + 2 * PAD + 2)
        most.append(min(max(sum(text_width(run, size) for run in cell) for cell in column), total) + 2 * PAD + 3)
    if sum(least) > total:
        return None
    if sum(most) <= total:
        return [width * total / sum(most) for width in most]
    share = (total - sum(least)) / (sum(most) - sum(least))
    return [low + (high - low) * share for low, high in zip(least, most)]


def add_table(shapes: Any, page: TablePage, box: Box, ink_on_accent: str) -> Any:
    shape = shapes.add_table(len(page.rows), len(page.widths), *map(Pt, box))
    header_ink = MSO_THEME_COLOR.from_xml(ink_on_accent)
    for row, height in zip(shape.table.rows, page.heights()):
        row.height = Pt(height)
    for column, width in enumerate(page.widths):
        shape.table.columns[column].width = Pt(width)
        is_numeric = column and all(NUMERIC.fullmatch(plain(row[column])) for row in page.rows[1:])
        for at, row in enumerate(page.rows):
            cell = shape.table.cell(at, column)
            cell.margin_left = cell.margin_right = Pt(PAD)
            cell.vertical_anchor = MSO_ANCHOR.MIDDLE
            cell.fill.solid()
            stripe = MSO_THEME_COLOR.BACKGROUND_1 if at % 2 else MSO_THEME_COLOR.BACKGROUND_2
            cell.fill.fore_color.theme_color = stripe if at else MSO_THEME_COLOR.ACCENT_1
            paragraph = cell.text_frame.paragraphs[0]
            paragraph.alignment = PP_ALIGN.RIGHT if is_numeric else PP_ALIGN.LEFT
            # An empty cell would be as tall as the default size.
            add_runs(paragraph, row[column] or [Run(" ")], page.size, MSO_THEME_COLOR.TEXT_1 if at else header_ink)
    return shape
