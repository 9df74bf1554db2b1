"""Measures text, since a file cannot ask PowerPoint whether something fits."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import replace
from functools import cache

from reportlab.pdfbase.pdfmetrics import stringWidth

from .model import Box, Line, Run

LINE_HEIGHT = 1.2
# Fonts for CJK have taller lines.
WIDE_LINE_HEIGHT = 1.45
INDENT = 28
# For a viewer that has to put another font in Arial's place.
SLACK = 1.06
PIECES = re.compile(r"\n| +|[^\n \u2e80-\ud7ff\uff00-\uffef]+|.")


@cache
def _character_width(character: str, bold: bool, code: bool) -> float:
    if _is_wide(character):
        return 1.0
    base = unicodedata.normalize("NFD", character)[0]
    if code or not base.isascii():
        return 0.6 if code else 0.76 if base.isupper() else 0.62
    # Arial has Helvetica's widths.
    return float(stringWidth(base, "Helvetica-Bold" if bold else "Helvetica", 1))


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")


def text_width(run: Run, size: float) -> float:
    return sum(_character_width(character, run.bold, run.code) for character in run.text) * size * SLACK


def text_height(runs: list[Run], size: float, width: float) -> float:
    lines, used = 1, 0.0
    for run in runs:
        for piece in PIECES.findall(run.text):
            length = text_width(run._replace(text=piece), size)
            if piece == "\n":
                lines, used = lines + 1, 0.0
            elif used + length <= width or piece.isspace():
                used += length
            else:
                lines, used = lines + (used > 0) + int(length // width), length % width
    is_wide = any(_is_wide(character) for run in runs for character in run.text)
    return lines * size * (WIDE_LINE_HEIGHT if is_wide else LINE_HEIGHT)


def largest_size(runs: list[Run], sizes: range, box: Box) -> int | None:
    return next((size for size in sizes if text_height(runs, size, box.width) <= box.height), None)


def line_size(line: Line, size: int) -> int:
    return size - 4 if line.runs[0].code and line.level is None else size - 2 * (line.level or 0)


def space_before(line: Line, size: int) -> float:
    return round(size * (0.25 if line.level else 0.7))


def lines_height(lines: list[Line], size: int, width: float) -> float:
    height = 0.0
    for line in lines:
        runs = [run._replace(bold=True) for run in line.runs] if line.is_heading else line.runs
        indent = 0 if line.level is None else INDENT * (line.level + 1)
        height += space_before(line, size) + text_height(runs, line_size(line, size), width - indent)
    return height


def paginate(lines: list[Line], sizes: range, box: Box) -> tuple[int, list[list[Line]]]:
    """The largest size at which all fits. Failing that, the smallest, and pages that are about equally full."""
    for size in sizes:
        if lines_height(lines, size, box.width) <= box.height:
            return size, [lines]
    pieces = [piece for line in lines for piece in _cut(line, size, box)]
    fewest = _fill(pieces, size, box)
    evener = (_fill(pieces, size, box._replace(height=box.height * tenths / 10)) for tenths in range(5, 11))
    return size, next(pages for pages in evener if len(pages) <= len(fewest))


def _fill(lines: list[Line], size: int, box: Box) -> list[list[Line]]:
    pages: list[list[Line]] = [[]]
    for line in lines:
        page = pages[-1]
        if page and lines_height([*page, line], size, box.width) > box.height:
            # A heading goes with its text, and a point with its details, if they fit on a page together.
            start = len(page) - page[-1].is_heading
            if line.level:
                start = max((at for at, it in enumerate(page) if not it.level), default=0)
            if not start or lines_height([*page[start:], line], size, box.width) > box.height:
                start = len(page)
            pages[-1:] = [page[:start], page[start:]]
        pages[-1].append(line)
    return pages


def _cut(line: Line, size: int, box: Box) -> list[Line]:
    """Halves a paragraph that is taller than the box, until each part fits."""
    if lines_height([line], size, box.width) <= box.height:
        return [line]
    text = "".join(run.text for run in line.runs)
    half = len(text) // 2
    breaks = (text.rfind(mark, half // 2, half) for mark in ("\n", ". ", "。", " "))
    at = next((at + 1 for at in breaks if at > 0), half)
    first, second = [], []
    for run in line.runs:
        first += [run._replace(text=run.text[:at])] if at > 0 else []
        second += [run._replace(text=run.text[max(at, 0) :])] if at < len(run.text) else []
        at -= len(run.text)
    return _cut(replace(line, runs=first), size, box) + _cut(replace(line, runs=second, number=None), size, box)
