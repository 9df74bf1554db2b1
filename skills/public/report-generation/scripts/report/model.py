"""What a report is made of. Both formats are written from this, so they say the same."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, field
from typing import Union

ACCENT = "1F4E79"
LINK = "1F5FA8"
INK = "1F2937"
SOFT_INK = "5B6472"
RULE = "D5DBE3"
SHADE = "F3F5F8"
# In points.
PAPERS = {"a4": (595.3, 841.9), "letter": (612.0, 792.0)}
MARGIN = 68.0
# A table of this many rows is kept on one page.
SHORT_TABLE = 8


class ReportError(Exception):
    """The report cannot be made. The message says what to change."""


@dataclass(frozen=True)
class Span:
    text: str
    bold: bool = False
    italic: bool = False
    struck: bool = False
    code: bool = False
    raised: bool = False
    link: str | None = None


@dataclass
class Heading:
    spans: list[Span]
    level: int


@dataclass
class Paragraph:
    """`depth` counts the lists that it is in."""

    spans: list[Span]
    depth: int = 0
    quoted: bool = False


@dataclass
class Item:
    """The first paragraph of a list's item. `number` is None for a bullet."""

    spans: list[Span]
    depth: int
    number: int | None
    is_first: bool


@dataclass
class Table:
    """The first row is the header. Each alignment is left, center or right."""

    rows: list[list[list[Span]]]
    alignments: list[str]

    def shares(self) -> list[float]:
        """Of the width, for each column: room for its longest word, and more if it has much text."""
        wants = []
        for column in zip(*self.rows):
            texts = [plain(cell) for cell in column]
            longest = max((len(word) for text in texts for word in text.split()), default=1)
            wants.append(max(min(longest, 22), min(max(map(_width, texts)), 90) ** 0.8) + 3)
        return [want / sum(wants) for want in wants]


@dataclass
class Picture:
    data: bytes
    pixels: tuple[int, int]
    caption: str

    def size(self, width: float, height: float) -> tuple[float, float]:
        """In points, within a box. A small picture is not blown up."""
        scale = min(width / self.pixels[0], height / self.pixels[1], 0.75)
        return self.pixels[0] * scale, self.pixels[1] * scale


@dataclass
class Code:
    text: str


Block = Union[Heading, Paragraph, Item, Table, Picture, Code]


@dataclass
class Report:
    title: list[Span] = field(default_factory=list)
    subtitle: list[Span] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def texts(self) -> list[list[Span]]:
        """Every line of text that can hold a link, in order."""
        texts = [self.title, self.subtitle]
        for block in self.blocks:
            if isinstance(block, Table):
                texts += [cell for row in block.rows for cell in row]
            elif isinstance(block, (Heading, Paragraph, Item)):
                texts.append(block.spans)
        return texts


def plain(spans: list[Span]) -> str:
    return "".join(span.text for span in spans if not span.raised)


def is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def _width(text: str) -> int:
    return len(text) + sum(map(is_wide, text))
