"""Sets a report as DOCX, with real headings, lists, links and page numbers."""

from __future__ import annotations

import io
from datetime import datetime, timezone
from typing import Any

from docx import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.shared import Pt

from .model import (
    ACCENT,
    MARGIN,
    SHORT_TABLE,
    Block,
    Code,
    Heading,
    Item,
    Paragraph,
    Picture,
    Report,
    Span,
    Table,
    plain,
)
from .word_styles import MONO, add_numbering, add_styles, element


def write_docx(report: Report, paper: tuple[float, float]) -> bytes:
    writer = Writer(paper, plain(report.title))
    for spans, style in [(report.title, "Title"), (report.subtitle, "Subtitle")]:
        if spans:
            writer.paragraph(spans, style)
    for block in report.blocks:
        writer.add(block)
    file = io.BytesIO()
    writer.document.save(file)
    return file.getvalue()


class Writer:
    def __init__(self, paper: tuple[float, float], title: str) -> None:
        self.document = Document()
        self.width, self.height = paper[0] - 2 * MARGIN, paper[1] - 2 * MARGIN
        self._lists: dict[int, int] = {}
        self._after_table = False
        add_styles(self.document, self.width)
        # python-docx would search all styles for each paragraph.
        self._style_ids = {style.name: style.style_id for style in self.document.styles}
        page = self.document.sections[0]
        page.page_width, page.page_height = Pt(paper[0]), Pt(paper[1])
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Pt(MARGIN)
        footer = page.footer.paragraphs[0]
        footer.add_run(f"{title if len(title) <= 90 else title[:89] + '…'}\t")
        for part in ["begin", None, "end"]:
            xml = f'<w:fldChar w:fldCharType="{part}"/>' if part else "<w:instrText>PAGE</w:instrText>"
            footer.add_run().element.append(element(xml))
        # It shows an empty page, and file managers would use it.
        parts = self.document.part.package.rels
        del parts[next(key for key, it in parts.items() if it.reltype == RELATIONSHIP_TYPE.THUMBNAIL)]
        about = self.document.core_properties
        about.title, about.author, about.comments = title[:255], "", ""
        about.created = about.modified = datetime.now(timezone.utc)
        # Otherwise Word opens it in compatibility mode.
        for setting in self.document.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
            setting.set(next(key for key in setting.attrib if key.endswith("}val")), "15")

    def add(self, block: Block) -> None:
        if isinstance(block, Heading):
            self._after_table = False
            self.paragraph(block.spans, f"Heading {block.level}")
        elif isinstance(block, Item):
            if block.is_first:
                self._lists[block.depth] = add_numbering(self.document, block.depth, block.number)
            numbering = self.paragraph(block.spans, "List Paragraph")._p.get_or_add_pPr().get_or_add_numPr()
            numbering.get_or_add_ilvl().val = block.depth - 1
            numbering.get_or_add_numId().val = self._lists[block.depth]
        elif isinstance(block, Paragraph):
            paragraph = self.paragraph(block.spans, "Quote" if block.quoted else "Normal")
            if block.depth:
                paragraph.paragraph_format.left_indent = Pt(20 * block.depth)
        elif isinstance(block, Code):
            self.paragraph([Span(block.text)], "Code")
        elif isinstance(block, Table):
            self._table(block)
        else:
            self._picture(block)

    def paragraph(self, spans: list[Span], style: str) -> Any:
        paragraph = self._fill(self.document.add_paragraph(), spans, style)
        # A table has no space of its own after it.
        if self._after_table:
            paragraph.paragraph_format.space_before, self._after_table = Pt(12), False
        return paragraph

    def _fill(self, paragraph: Any, spans: list[Span], style: str) -> Any:
        paragraph._p.style = self._style_ids[style]
        for span in spans:
            run = paragraph.add_run(span.text)
            marks = {"bold": span.bold, "italic": span.italic, "strike": span.struck, "superscript": span.raised}
            for mark in filter(marks.get, marks):
                setattr(run.font, mark, True)
            if span.code:
                run.font.name = MONO
            if span.link:
                key = paragraph.part.relate_to(span.link, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
                link = element(f'<w:hyperlink r:id="{key}"/>')
                run.element.style = None if style == "Table Heading" else self._style_ids["Hyperlink"]
                run.element.addprevious(link)
                link.append(run.element)
        return paragraph

    def _table(self, table: Table) -> None:
        if self._after_table:
            # Word joins tables that touch.
            self.document.add_paragraph()
        grid = self.document.add_table(len(table.rows), len(table.alignments), "Report Table")
        grid.autofit = False
        widths = [Pt(share * self.width) for share in table.shares()]
        for column, width in zip(grid.columns, widths):
            column.width = width
        for at, (row, texts) in enumerate(zip(grid.rows, table.rows)):
            if sum(len(plain(spans)) for spans in texts) < 600:
                row._tr.get_or_add_trPr().append(element("<w:cantSplit/>"))
            if not at:
                row._tr.get_or_add_trPr().append(element("<w:tblHeader/>"))
            for cell, spans, width, alignment in zip(row.cells, texts, widths, table.alignments):
                cell.width = width
                paragraph = self._fill(cell.paragraphs[0], spans, "Table Text" if at else "Table Heading")
                paragraph.alignment = WD_ALIGN_PARAGRAPH[alignment.upper()]
                for run in paragraph.runs if len(widths) > 7 else []:
                    run.font.size = Pt(7.5)
                if not at or at + 1 < len(table.rows) <= SHORT_TABLE:
                    paragraph.paragraph_format.keep_with_next = True
                if not at:
                    cell._tc.get_or_add_tcPr().append(element(f'<w:shd w:val="clear" w:fill="{ACCENT}"/>'))
        self._after_table = True

    def _picture(self, picture: Picture) -> None:
        paragraph = self.paragraph([], "Normal")
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        width, height = picture.size(self.width, self.height * 0.6)
        shape = paragraph.add_run().add_picture(io.BytesIO(picture.data), Pt(width), Pt(height))
        shape._inline.attrib.update({f"dist{side}": "0" for side in "TBLR"})
        shape._inline.docPr.set("descr", picture.caption)
        if picture.caption:
            layout = paragraph.paragraph_format
            layout.keep_with_next, layout.space_after, layout.line_spacing = True, Pt(2), 1.0
            self.paragraph([Span(picture.caption)], "Caption")
