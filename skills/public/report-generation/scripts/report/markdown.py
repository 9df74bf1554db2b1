"""Reads Markdown into a report. HTML is not markup here, so what a user wrote is printed as it is."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from .model import Code, Heading, Item, Paragraph, Report, ReportError, Span, Table, plain
from .pictures import read_picture

MAX_DEPTH = 6
MAX_COLUMNS = 14
# XML cannot hold these. The first are a terminal's colours.
CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff\ufffe\uffff]")
NUMBER = re.compile(r"[^\w\s]{0,3} ?[0-9][0-9.,' \xa0]*(?:[^\w\s]{0,2}|[kKmMx]|bn| ?pp| [%€])|[-–—]|n/a|")


def parse(text: str, folder: Path) -> Report:
    """Pictures are looked for from `folder`."""
    text = CONTROLS.sub("", unicodedata.normalize("NFC", text))
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable(["table", "strikethrough"])
    reader = Reader(folder, re.split(r"\r\n?|\n", text))
    reader.read(Node(parser.parse(text)), 0, False)
    report, blocks = reader.report, reader.report.blocks
    if not blocks:
        raise ReportError("The Markdown is empty.")
    if isinstance(blocks[0], Heading) and blocks[0].level == 1:
        report.title = blocks[0].spans
        del blocks[0]
        if blocks and isinstance(blocks[0], Paragraph) and all(it.italic for it in blocks[0].spans if it.text.strip()):
            report.subtitle = [Span(span.text, link=span.link) for span in blocks[0].spans]
            del blocks[0]
    headings = [block for block in blocks if isinstance(block, Heading)]
    top = min((heading.level for heading in headings), default=1)
    for heading in headings:
        heading.level = min(heading.level - top + 1, 3)
    return report


class Reader:
    def __init__(self, folder: Path, lines: list[str]) -> None:
        self.folder, self.lines, self.report = folder, lines, Report()

    def read(self, parent: Node, depth: int, quoted: bool) -> None:
        blocks = self.report.blocks
        for node in parent.children:
            if node.level > 4 * MAX_DEPTH or depth > MAX_DEPTH:
                raise ReportError(f"Line {_line(node)}: lists and quotes can be {MAX_DEPTH} levels deep.")
            if node.type == "heading":
                blocks.append(Heading(_spans(node), int(node.tag[1])))
            elif node.type == "paragraph" and plain(spans := _spans(node)).strip():
                blocks.append(Paragraph(spans, depth, quoted))
            elif node.type == "blockquote":
                self.read(node, depth, True)
            elif node.type in ("bullet_list", "ordered_list"):
                self._list(node, depth + 1, quoted)
            elif node.type in ("fence", "code_block"):
                blocks.append(Code(node.content.rstrip("\n").expandtabs(4)))
                if node.info.strip() == "mermaid":
                    self.report.warnings.append("A Mermaid diagram is printed as its code. Draw it as a picture.")
            elif node.type == "table":
                blocks.append(self._table(node))
            if node.type in ("heading", "paragraph", "table"):
                for image in (it for it in node.walk() if it.type == "image"):
                    source, caption = unquote(str(image.attrs["src"])), plain(_spans(image))
                    blocks.append(read_picture(source, self.folder, caption, _line(node)))

    def _list(self, node: Node, depth: int, quoted: bool) -> None:
        blocks = self.report.blocks
        for at, child in enumerate(node.children):
            start = len(blocks)
            self.read(child, depth, quoted)
            first = blocks[start] if start < len(blocks) else None
            number = int(node.attrs.get("start", 1)) + at if node.type == "ordered_list" else None
            if isinstance(first, Paragraph):
                blocks[start] = Item(first.spans, depth, number, at == 0)
            else:
                blocks.insert(start, Item([], depth, number, at == 0))

    def _table(self, node: Node) -> Table:
        rows = [row for part in node.children for row in part.children]
        width = len(rows[0].children)
        if width > MAX_COLUMNS:
            raise ReportError(f"Line {_line(node)}: a page holds {MAX_COLUMNS} columns. Split or turn the table.")
        for row in rows:
            # Markdown would drop the extra cells without a word.
            if len(re.findall(r"(?<!\\)\|", self.lines[_line(row) - 1].strip("> \t").strip("|"))) >= width:
                raise ReportError(f"Line {_line(row)} has more cells than its header. Write a | in a cell as \\|.")
        cells = [[_spans(cell) for cell in row.children] for row in rows]
        alignments = []
        for at, head in enumerate(rows[0].children):
            texts = [plain(row[at]) for row in cells[1:]]
            usual = "right" if at and any(texts) and all(NUMBER.fullmatch(text) for text in texts) else "left"
            alignments.append(str(head.attrs.get("style", "")).removeprefix("text-align:") or usual)
        return Table(cells, alignments)


def _line(node: Node) -> int:
    """Where a block starts, counting from 1."""
    return node.map[0] + 1 if node.map else 1


def _spans(parent: Node, marks: frozenset[str] = frozenset(), link: str | None = None) -> list[Span]:
    spans = []
    for node in parent.children:
        if node.type == "link":
            target = str(node.attrs["href"])
            spans += _spans(node, marks, target if re.match(r"(?i)https?://|mailto:", target) else None)
        elif node.type in ("inline", "strong", "em", "s"):
            spans += _spans(node, marks | {node.type}, link)
        elif node.type != "image":
            code = node.type == "code_inline"
            text = {"softbreak": " ", "hardbreak": "\n"}.get(node.type) or node.content
            # A table's cell has no other way to break a line.
            text = text if code else re.sub(r"<br ?/?>", "\n", text)
            if text:
                spans.append(Span(text, "strong" in marks, "em" in marks, "s" in marks, code, link=link))
    return spans
