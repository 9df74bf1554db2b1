"""Chooses each slide's layout, and spreads what does not fit over more slides."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Union

from .figures import HEIGHT as FIGURES_HEIGHT
from .fit import lines_height, paginate
from .model import Box, Chart, Exhibit, Figures, Line, Picture, Slide, Table
from .tables import TablePage, table_pages
from .template import BARE, BODY, BODY_SIZE, CARD_PAD, LEFT, ONE, RIGHT, TWO

SIZES = range(BODY_SIZE, 17, -2)
NARROW_SIZES = range(24, 15, -2)
BESIDE_TEXT, BESIDE_EXHIBIT = BODY._replace(width=300), BODY._replace(left=380, width=524)
GAP = 8


@dataclass
class Text:
    lines: list[Line]
    size: int
    on_card: bool = False


Content = Union[Text, TablePage, Chart, Picture, Figures]


@dataclass
class Page:
    """Its parts fill the layout's placeholders in order. Figures need none."""

    layout: str
    parts: list[tuple[Content, Box]] = field(default_factory=list)


def arrange(slide: Slide) -> list[Page]:
    lines, exhibits = slide.lines, slide.exhibits
    if not exhibits:
        return _columns(lines) or _text(lines) or [Page(BARE)]
    first, *others = exhibits
    if not lines and len(exhibits) == 2 and all(isinstance(it, (Chart, Picture)) for it in exhibits):
        return [Page(TWO, [(_contents(it, box, slide)[0], box) for it, box in zip(exhibits, (LEFT, RIGHT))])]
    pages = _shared(lines, first, slide) if lines else []
    if not pages:
        pages, others = _text(lines), exhibits
    for exhibit in others:
        layout = BARE if isinstance(exhibit, Figures) else ONE
        pages += [Page(layout, [(content, BODY)]) for content in _contents(exhibit, BODY, slide)]
    return pages


def _contents(exhibit: Exhibit, box: Box, slide: Slide) -> list[Content]:
    return [*table_pages(exhibit, box, slide.line)] if isinstance(exhibit, Table) else [exhibit]


def _text(lines: list[Line]) -> list[Page]:
    size, pages = paginate(lines, SIZES, BODY)
    return [Page(ONE, [(Text(page, size), BODY)]) for page in pages if page]


def _columns(lines: list[Line]) -> list[Page]:
    starts = [at for at, line in enumerate(lines) if line.is_heading]
    if len(starts) != 2 or starts[0]:
        return []
    halves = lines[: starts[1]], lines[starts[1] :]
    for size in NARROW_SIZES:
        height = max(lines_height(half, size, LEFT.width - 2 * CARD_PAD) for half in halves) + 2 * CARD_PAD
        if height <= LEFT.height:
            boxes = [box._replace(height=min(max(height + 30, 260), box.height)) for box in (LEFT, RIGHT)]
            return [Page(TWO, [(Text(half, size, on_card=True), box) for half, box in zip(halves, boxes)])]
    return []


def _shared(lines: list[Line], exhibit: Exhibit, slide: Slide) -> list[Page]:
    """Text and an exhibit on one slide, if there is room for both."""
    if isinstance(exhibit, (Chart, Picture)):
        size, pages = paginate(lines, range(20, 15, -2), BESIDE_TEXT)
        return [Page(TWO, [(Text(lines, size), BESIDE_TEXT), (exhibit, BESIDE_EXHIBIT)])] if len(pages) == 1 else []
    height = lines_height(lines, 20, BODY.width)
    above = Text(lines, 20), BODY._replace(height=height)
    below = BODY._replace(top=BODY.top + height + GAP, height=BODY.height - height - GAP)
    if below.height < FIGURES_HEIGHT:
        return []
    if isinstance(exhibit, Figures):
        return [Page(ONE, [above, (exhibit, below)])]
    whole, *rest = table_pages(exhibit, BODY, slide.line)
    if rest or max(whole.heights()) * 2 > below.height:
        return []
    fitted, *rest = table_pages(exhibit, below, slide.line)
    return [] if rest else [Page(TWO, [above, (fitted, below)])]
