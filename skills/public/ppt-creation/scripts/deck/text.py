"""Puts text into shapes."""

from __future__ import annotations

from typing import Any

from pptx.enum.dml import MSO_THEME_COLOR
from pptx.util import Pt

from .fit import line_size, lines_height, space_before
from .model import Box, Line, Run
from .template import BODY_SIZE, markup


def add_runs(paragraph: Any, runs: list[Run], size: int | None = None, colour: Any = None) -> None:
    """What is not given comes from the layout."""
    for run in runs:
        for at, text in enumerate(run.text.split("\n")):
            if at:
                paragraph.add_line_break()
                if size:
                    paragraph._p.xpath("a:br")[-1].get_or_add_rPr().set("sz", str(size * 100))
            added = paragraph.add_run()
            added.text, font = text, added.font
            font.bold, font.italic, font.size = run.bold or None, run.italic or None, Pt(size) if size else None
            if colour:
                font.color.theme_color = colour
            if run.code:
                font.name = "Courier New"
            if run.link:
                added.hyperlink.address = run.link


def add_lines(shape: Any, lines: list[Line], size: int, room: Box | None) -> None:
    frame = shape.text_frame
    # A few short points are spread out, so that they do not huddle at the top.
    spare = room.height - lines_height(lines, size, room.width) if room else 0
    extra = int(min(size * 0.6, spare / len(lines) / 2))
    # For each level: the number that its list started at, and the last one.
    counting: dict[int | None, tuple[int, int]] = {}
    for at, line in enumerate(lines):
        paragraph = frame.add_paragraph() if at else frame.paragraphs[0]
        paragraph.level = line.level or 0
        paragraph.space_before = Pt(space_before(line, size) + (0 if line.level else extra) if at else 0)
        style = paragraph._p.get_or_add_pPr()
        if line.level is None:
            style.attrib.update({"marL": "0", "indent": "0"})
            style.append(markup("<a:buNone/>"))
        elif line.number is not None:
            start, last = counting.get(line.level, (0, -1))
            start = start if line.number == last + 1 else line.number
            counting[line.level] = start, line.number
            style.append(markup(f'<a:buAutoNum type="arabicPeriod" startAt="{min(max(start, 1), 32767)}"/>'))
        own_size = line_size(line, size)
        runs = [run._replace(bold=True) for run in line.runs] if line.is_heading else line.runs
        colour = MSO_THEME_COLOR.ACCENT_1 if line.is_heading else None
        add_runs(paragraph, runs, None if own_size == BODY_SIZE - 2 * (line.level or 0) else own_size, colour)
