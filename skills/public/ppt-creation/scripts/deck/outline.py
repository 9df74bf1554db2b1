"""Reads an outline. It is Markdown, in which a few words at the start of a line have a meaning."""

from __future__ import annotations

import re
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from .chart_data import read_chart
from .model import Figures, Line, OutlineError, Picture, Run, Slide, Table, plain

MAX_SLIDES = 200
MAX_LEVELS = 3
KEYWORD = re.compile(r"\s*(?:> ?)?\**(Chart|Figures|Source|Notes)\**[:：]\**\s*(.*)", re.IGNORECASE)
HEADING = re.compile(r"(#{1,2})[ \t\xa0]+(.*)")
MARKDOWN = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable("table").disable("lheading")


def read_outline(text: str, folder: Path) -> list[Slide]:
    """Pictures are looked for from `folder`."""
    text = re.sub(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\ufeff\ufffe\uffff]", "", text)
    slides: list[Slide] = []
    bodies: list[list[Part]] = []
    in_code = False
    for number, line in enumerate(text.splitlines(), 1):
        in_code ^= line.lstrip().startswith("```")
        heading, keyword = (None, None) if in_code else (HEADING.match(line), KEYWORD.match(line))
        if heading:
            title = plain(_inline(heading[2].rstrip(" \t")))
            slides.append(Slide("content" if heading[1] == "##" else "section" if slides else "cover", title, number))
            bodies.append([Part("", "", number + 1)])
        elif not slides:
            if line.strip():
                raise OutlineError(number, "an outline starts with `# Title`, and each slide with `## Title`.")
        elif keyword and bodies[-1][-1].keyword != "notes":
            bodies[-1].append(Part(keyword[1].lower(), keyword[2], number + 1))
        else:
            bodies[-1][-1].lines.append(line)
    if not 0 < len(slides) <= MAX_SLIDES:
        raise OutlineError(1, f"an outline has between 1 and {MAX_SLIDES} slides, and this one has {len(slides)}.")
    for slide, parts in zip(slides, bodies):
        for part in parts:
            part.add_to(slide, folder)
    return slides


class Part:
    """The lines from a heading or a keyword to the next. `start` is the number of the first."""

    def __init__(self, keyword: str, rest: str, start: int) -> None:
        self.keyword, self.rest, self.start = keyword, rest.strip(), start
        self.lines: list[str] = []

    def add_to(self, slide: Slide, folder: Path) -> None:
        if self.keyword == "notes":
            slide.notes = "\n".join([self.rest, *self.lines]).strip().removesuffix("---").strip()
            return
        nodes = SyntaxTreeNode(MARKDOWN.parse("\n".join(self.lines))).children
        first = nodes[0].type if nodes else None
        if self.keyword == "source":
            slide.source += [Run("; " if slide.source else ""), *_inline(self.rest)]
        elif self.keyword == "chart":
            if first != "table":
                raise OutlineError(self.start - 1, "a Markdown table, with its `| --- |` row, must follow `Chart:`.")
            rows = [[plain(cell) for cell in row] for row in self._table(nodes[0]).rows]
            slide.exhibits.append(read_chart(self.rest, rows, self.start - 1))
            nodes = nodes[1:]
        elif self.keyword == "figures":
            items = [_runs(item) for item in nodes[0].children] if first == "bullet_list" else []
            if self.rest or not 1 <= len(items) <= 4 or not all(runs and runs[0].bold for runs in items):
                raise OutlineError(self.start - 1, "one to four lines like `- **12%** growth` must follow `Figures:`.")
            slide.exhibits.append(Figures([(runs[0].text, plain(runs[1:]).strip(" :")) for runs in items]))
            nodes = nodes[1:]
        for node in nodes:
            self._block(node, slide, folder, None)

    def _block(self, node: SyntaxTreeNode, slide: Slide, folder: Path, level: int | None) -> None:
        line = self.start + _offset(node)
        if node.level > 4 * MAX_LEVELS:
            raise OutlineError(line, "this is nested too deeply for a slide.")
        if node.type == "table":
            slide.exhibits.append(self._table(node))
        elif node.type in ("fence", "code_block"):
            slide.lines.append(Line([Run(node.content.rstrip().expandtabs(4), code=True)]))
        elif node.type in ("paragraph", "heading"):
            # Outside a list, lines are meant as they were typed, like a subtitle and a date.
            if plain(runs := _runs(node, "\n" if level is None else " ")).strip():
                slide.lines.append(Line(runs, level, is_heading=node.type == "heading"))
            for image in (it for it in node.walk() if it.type == "image"):
                path = folder / unquote(str(image.attrs["src"]))
                if not path.is_file():
                    raise OutlineError(line, f"there is no picture {image.attrs['src']:.200}. It must be a local file.")
                slide.exhibits.append(Picture(path, image.content))
        else:
            if node.type.endswith("_list"):
                level = 0 if level is None else min(level + 1, MAX_LEVELS - 1)
            for at, child in enumerate(node.children):
                first = len(slide.lines)
                self._block(child, slide, folder, level)
                if node.type == "ordered_list" and slide.lines[first:]:
                    slide.lines[first].number = int(node.attrs.get("start", 1)) + at

    def _table(self, node: SyntaxTreeNode) -> Table:
        rows = [row for part in node.children for row in part.children]
        for row in rows:
            if len(re.split(r"(?<!\\)\|", self.lines[_offset(row)].strip().strip("|"))) > len(row.children):
                raise OutlineError(self.start + _offset(row), "this row is wider than its header. Write a | as \\|.")
        return Table([[_runs(cell) for cell in row.children] for row in rows])


def _inline(text: str) -> list[Run]:
    return _runs(SyntaxTreeNode(MARKDOWN.parseInline(text)))


def _offset(node: SyntaxTreeNode) -> int:
    """How many lines of the text come before a block."""
    return node.map[0] if node.map else 0


def _runs(parent: SyntaxTreeNode, soft_break: str = " ") -> list[Run]:
    runs = []
    for node in parent.children:
        if node.type in ("text", "code_inline", "softbreak", "hardbreak"):
            text = {"softbreak": soft_break, "hardbreak": "\n"}.get(node.type, node.content)
            runs += [Run(re.sub(r"<br ?/?>", "\n", text), code=node.type == "code_inline")] if text else []
        elif node.type != "image":
            target = str(node.attrs["href"]) if node.type == "link" else ""
            link = target if target.lower().startswith(("http://", "https://", "mailto:")) else None
            for run in _runs(node, soft_break):
                bold, italic = run.bold or node.type == "strong", run.italic or node.type == "em"
                runs.append(Run(run.text, bold, italic, run.code, link or run.link))
    return runs
