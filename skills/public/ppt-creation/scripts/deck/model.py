"""What an outline says, before any of it has a place on a slide."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Union


class OutlineError(Exception):
    """The deck cannot be made. The message says what to change."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"Line {line}: {cause}")


class Box(NamedTuple):
    """In points. A slide is 960 by 540."""

    left: float
    top: float
    width: float
    height: float


class Run(NamedTuple):
    text: str
    bold: bool = False
    italic: bool = False
    code: bool = False
    link: str | None = None


@dataclass
class Line:
    """A paragraph. An item of a list has a `level` from 0, and a `number` if the list has them."""

    runs: list[Run]
    level: int | None = None
    number: int | None = None
    is_heading: bool = False


@dataclass
class Table:
    """The first row is the header."""

    rows: list[list[list[Run]]]


@dataclass
class Chart:
    kind: str
    title: str
    categories: list[str]
    series: list[tuple[str, list[float | None]]]
    number_format: str


@dataclass
class Picture:
    path: Path
    description: str


@dataclass
class Figures:
    """A few large numbers, each with what it measures."""

    items: list[tuple[str, str]]


Exhibit = Union[Table, Chart, Picture, Figures]


@dataclass
class Slide:
    kind: Literal["cover", "section", "content"]
    title: str
    line: int
    lines: list[Line] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)
    source: list[Run] = field(default_factory=list)
    notes: str = ""


def plain(runs: list[Run]) -> str:
    return "".join(run.text for run in runs)
