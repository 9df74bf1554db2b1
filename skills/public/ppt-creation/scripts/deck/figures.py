"""A row of cards, each with one large number."""

from __future__ import annotations

from typing import Any

from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.util import Pt

from .fit import largest_size, text_width
from .model import Box, Figures, OutlineError, Run
from .text import add_runs

HEIGHT = 200
GAP = 24
PAD = 14


def add_figures(shapes: Any, figures: Figures, box: Box, line: int) -> None:
    width = (box.width + GAP) / len(figures.items) - GAP
    room = Box(0, 0, width - 2 * PAD, 76)
    widest = max(text_width(Run(number, bold=True), 1) for number, _ in figures.items)
    number_size = min(54, int(room.width / widest))
    label_size = min(largest_size([Run(label)], range(20, 13, -2), room) or 0 for _, label in figures.items)
    if number_size < 24 or not label_size:
        raise OutlineError(line, "a figure on this slide, or its label, is too long for its card. Shorten it.")
    for at, (number, label) in enumerate(figures.items):
        place = Box(box.left + at * (width + GAP), box.top + (box.height - HEIGHT) * 0.4, width, HEIGHT)
        card = shapes.add_shape(MSO_SHAPE.RECTANGLE, *map(Pt, place))
        card.fill.solid()
        card.fill.fore_color.theme_color = MSO_THEME_COLOR.BACKGROUND_2
        card.line.fill.background()
        frame = card.text_frame
        frame.word_wrap, frame.vertical_anchor = True, MSO_ANCHOR.TOP
        frame.margin_left, frame.margin_right, frame.margin_top = Pt(PAD), Pt(PAD), Pt(92 - number_size)
        add_runs(frame.paragraphs[0], [Run(number, bold=True)], number_size, MSO_THEME_COLOR.ACCENT_1)
        add_runs(frame.add_paragraph(), [Run(label)], label_size, MSO_THEME_COLOR.TEXT_1)
        for paragraph in frame.paragraphs:
            paragraph.alignment, paragraph.space_after = PP_ALIGN.CENTER, Pt(4)
