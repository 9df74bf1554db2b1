"""Sets a report as PDF."""

from __future__ import annotations

import io
import re
import unicodedata
from html import escape
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

from reportlab import platypus, rl_config
from reportlab.lib.colors import HexColor
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus.doctemplate import LayoutError

from .fonts import BOLD, BOLD_ITALIC, ITALIC, MONO, REGULAR, REPLACEMENT, Fonts, is_unseen
from .model import (
    ACCENT,
    INK,
    LINK,
    MARGIN,
    RULE,
    SHADE,
    SHORT_TABLE,
    SOFT_INK,
    Block,
    Code,
    Heading,
    Item,
    Paragraph,
    Picture,
    Report,
    ReportError,
    Span,
    Table,
    is_wide,
    plain,
)

BODY = 9.5
INDENT = 18
ALIGNMENTS = {"left": 0, "center": 1, "right": 2}
# From Devanagari to Myanmar, and Khmer: their letters change shape and order.
SHAPED = re.compile("[\u0900-\u0dff\u0f00-\u109f\u1780-\u17ff]")

# Without its C accelerator, this encoding takes ReportLab seconds for each picture.
rl_config.useA85 = 0


def write_pdf(report: Report, paper: tuple[float, float], extra_fonts: list[Path]) -> bytes:
    text = "".join(plain(spans) for spans in report.texts())
    text += "".join(it.text for it in report.blocks if isinstance(it, Code))
    text += "".join(it.caption for it in report.blocks if isinstance(it, Picture))
    fonts = Fonts(text, extra_fonts)
    if fonts.missing:
        report.warnings.append(
            f"No font here has {fonts.missing[:20]}, so the PDF shows {REPLACEMENT} for them. The DOCX is not affected."
            " Remove them, pass --font FILE, or tell the user to install a font such as fonts-noto-cjk."
        )
    if SHAPED.search(text) or any(unicodedata.bidirectional(it) in ("R", "AL") for it in set(text)):
        report.warnings.append("The PDF cannot set right-to-left or Indic text properly. Hand over the DOCX.")
    file = io.BytesIO()
    setter = Typesetter(fonts, paper, plain(report.title))
    document = platypus.BaseDocTemplate(file, pagesize=paper, title=setter.title, author="", subject="", creator="")
    frame = platypus.Frame(MARGIN, MARGIN, setter.width, setter.height, 0, 0, 0, 0)
    document.addPageTemplates(platypus.PageTemplate(frames=[frame], onPage=setter.footer))
    try:
        document.build(setter.story(report))
    except LayoutError:
        raise ReportError("Something is too large for a page. Shorten long captions, and split wide tables.") from None
    return file.getvalue()


def _colour(digits: str) -> Any:
    return HexColor(f"#{digits}")


class Bookmark(platypus.Flowable):
    def __init__(self, title: str, level: int) -> None:
        super().__init__()
        self.title, self.level = title, level

    def draw(self) -> None:
        key = str(id(self))
        self.canv.bookmarkHorizontal(key, 0, 30)
        self.canv.addOutlineEntry(self.title, key, self.level)


class Typesetter:
    def __init__(self, fonts: Fonts, paper: tuple[float, float], title: str) -> None:
        self.fonts, self.title = fonts, title
        self.width, self.height = paper[0] - 2 * MARGIN, paper[1] - 2 * MARGIN
        self._outline_depth = 0

    def story(self, report: Report) -> list[Any]:
        story = []
        if report.title:
            story.append(self._text(report.title, 21, ACCENT, bold=True, leading=26, spaceAfter=6))
            story += [self._text(report.subtitle, 11, SOFT_INK, spaceAfter=4)] if report.subtitle else []
            story.append(platypus.HRFlowable("100%", 1.2, color=_colour(ACCENT), spaceBefore=6, spaceAfter=10))
        for block, following in zip(report.blocks, [*report.blocks[1:], None]):
            if isinstance(block, Heading):
                story.append(platypus.CondPageBreak(42 + self._room_for(following)))
            elif isinstance(block, Table):
                story.append(platypus.CondPageBreak(self._room_for(block)))
            story += self._block(block, following)
        return story

    def _room_for(self, block: Block | None) -> float:
        """How much of it must fit on the page where it starts. All of a long table would leave pages half empty."""
        if isinstance(block, Picture):
            return block.size(self.width, self.height * 0.6)[1] + 30
        if isinstance(block, Table):
            start = Table(block.rows if len(block.rows) <= SHORT_TABLE else block.rows[:3], block.alignments)
            return min(float(self._table(start)[0].wrap(self.width, self.height)[1]) + 5, self.height / 2)
        return 30

    def footer(self, canvas: Any, document: Any) -> None:
        short = self.title if len(self.title) <= 45 or self.title.isascii() else self.title[:44] + "…"
        title = Span(short if len(short) <= 90 else short[:89] + "…")
        for span, alignment in [(title, "left"), (Span(str(document.page)), "right")]:
            line = self._text([span], 7.5, SOFT_INK, alignment=ALIGNMENTS[alignment])
            line.wrapOn(canvas, self.width, MARGIN)
            line.drawOn(canvas, MARGIN, MARGIN / 2)

    def _block(self, block: Block, following: Block | None) -> list[Any]:
        if isinstance(block, Heading):
            size = (14, 11.5, 10)[block.level - 1]
            # An outline cannot skip a level.
            self._outline_depth = min(block.level, self._outline_depth + 1)
            heading = self._text(block.spans, size, ACCENT, True, leading=size * 1.3, spaceBefore=size, spaceAfter=5)
            return [heading, Bookmark(plain(block.spans), self._outline_depth - 1)]
        if isinstance(block, Item):
            indent = INDENT * block.depth
            marker = "•–"[(block.depth - 1) % 2] if block.number is None else f"{block.number}."
            style = {"bulletFontName": REGULAR, "bulletFontSize": BODY, "bulletColor": _colour(ACCENT)}
            style.update(bulletText=marker, bulletAnchor="end", bulletIndent=indent - 6, leftIndent=indent)
            return [
                self._text(block.spans or [Span("\xa0")], spaceAfter=3 if isinstance(following, Item) else 8, **style)
            ]
        if isinstance(block, Paragraph):
            if block.quoted:
                return self._panel([self._text(block.spans)], ("LINEBEFORE", (0, 0), (0, -1), 2.5, _colour(ACCENT)))
            return [self._text(block.spans, leftIndent=INDENT * block.depth, spaceAfter=8)]
        if isinstance(block, Code):
            lines = [re.sub(r"^ | (?= )|(?<= ) ", "\xa0", line) or "\xa0" for line in block.text.split("\n")]
            return self._panel([self._text([Span(line, code=True)], 8.5, leading=11.5) for line in lines])
        return self._table(block) if isinstance(block, Table) else self._picture(block)

    def _panel(self, lines: list[Any], *commands: Any) -> list[Any]:
        style = [("BACKGROUND", (0, 0), (-1, -1), _colour(SHADE)), ("LEFTPADDING", (0, 0), (-1, -1), 10), *commands]
        style += [("TOPPADDING", (0, 0), (-1, -1), 0), ("BOTTOMPADDING", (0, 0), (-1, -1), 0)]
        style += [("TOPPADDING", (0, 0), (0, 0), 7), ("BOTTOMPADDING", (0, -1), (0, -1), 7)]
        rows = [[part] for line in lines for part in self._parts(line, self.width - 16)]
        return [platypus.Table(rows, [self.width], style=style, spaceBefore=2, spaceAfter=10)]

    def _table(self, table: Table) -> list[Any]:
        size = 8.5 if len(table.alignments) <= 7 else 6.5
        rows = [
            [
                self._text(
                    cell, size, INK if at else "FFFFFF", not at, leading=size * 1.3, alignment=ALIGNMENTS[alignment]
                )
                for cell, alignment in zip(row, table.alignments)
            ]
            for at, row in enumerate(table.rows)
        ]
        style: list[Any] = [
            (f"{side}PADDING", (0, 0), (-1, -1), size - 4) for side in ("TOP", "BOTTOM", "LEFT", "RIGHT")
        ]
        style += [("BACKGROUND", (0, 0), (-1, 0), _colour(ACCENT)), ("VALIGN", (0, 0), (-1, -1), "TOP")]
        style += [("LINEBELOW", (0, 1), (-1, -1), 0.5, _colour(RULE))]
        widths = [share * self.width for share in table.shares()]
        inner = [width - 2 * (size - 4) for width in widths]
        if any(len(self._parts(cell, width)) > 1 for cell, width in zip(rows[0], inner)):
            raise ReportError(f"The header of the table that starts {plain(table.rows[0][0])[:40]!r} is too long.")
        cut = [list(part) for row in rows for part in zip_longest(*map(self._parts, row, inner), fillvalue="")]
        return [
            platypus.LongTable(cut, widths, style=style, repeatRows=int(len(cut) > 1), spaceBefore=4, spaceAfter=12)
        ]

    def _parts(self, text: Any, width: float) -> list[Any]:
        """Cuts a tall cell into rows. ReportLab's own `splitInRow` never ends in a table that repeats its header."""
        parts, most = [], self.height / 3
        while text.wrap(width, most)[1] > most and len(halves := text.split(width, most)) == 2:
            parts.append(halves[0])
            text = halves[1]
        return [*parts, text]

    def _picture(self, picture: Picture) -> list[Any]:
        image = platypus.Image(io.BytesIO(picture.data), *picture.size(self.width, self.height * 0.6))
        caption = self._text([Span(picture.caption, italic=True)], 8.5, SOFT_INK, alignment=1, spaceBefore=4)
        return [platypus.KeepTogether([image, caption]), platypus.Spacer(0, 10)]

    def _text(self, spans: list[Span], size: float = BODY, ink: str = INK, bold: bool = False, **style: Any) -> Any:
        style = {"leading": size * 1.5, "allowWidows": 0, **style}
        if any(map(is_wide, plain(spans))):
            style["wordWrap"] = "CJK"
        markup = "".join(self._markup(span, bold, ink if ink == "FFFFFF" else LINK) for span in spans)
        style.update(fontName=REGULAR, fontSize=size, textColor=_colour(ink))
        return platypus.Paragraph(markup, ParagraphStyle("text", **style))

    def _markup(self, span: Span, bold: bool, link_ink: str) -> str:
        font = MONO if span.code else [[REGULAR, ITALIC], [BOLD, BOLD_ITALIC]][bold or span.bold][span.italic]
        lines = []
        for line in span.text.split("\n"):
            chosen = (self.fonts.choose(character, font) for character in line if not is_unseen(character))
            runs = [(name, "".join(it[1] for it in run)) for name, run in groupby(chosen, key=lambda it: it[0])]
            lines.append("".join(f'<font name="{name}">{escape(text)}</font>' for name, text in runs))
        markup = "<br/>".join(lines)
        markup = f"<strike>{markup}</strike>" if span.struck else markup
        markup = f'<super size="6.5" rise="3.5">{markup}</super>' if span.raised else markup
        return f'<a href="{escape(span.link)}" color="#{link_ink}">{markup}</a>' if span.link else markup
