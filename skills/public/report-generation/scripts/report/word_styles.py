"""The styles of the Word document. All of its look is in them, so a reader can change it in one place."""

from __future__ import annotations

from typing import Any

from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Pt, RGBColor

from .model import ACCENT, INK, LINK, RULE, SHADE, SOFT_INK

FONT, MONO = "Arial", "Courier New"
SHADING = f'<w:shd w:val="clear" w:color="auto" w:fill="{SHADE}"/>'
# Size, colour, bold, and the space before and after.
PARAGRAPHS = {
    "Normal": (10.5, INK, False, 0, 8),
    "Title": (24, ACCENT, True, 0, 6),
    "Subtitle": (12, SOFT_INK, False, 0, 14),
    "Heading 1": (15, ACCENT, True, 16, 5),
    "Heading 2": (12.5, ACCENT, True, 12, 4),
    "Heading 3": (11, ACCENT, True, 10, 3),
    "List Paragraph": (10.5, INK, False, 0, 4),
    "Quote": (10.5, INK, False, 4, 10),
    "Caption": (9, SOFT_INK, False, 2, 12),
    "Footer": (8, SOFT_INK, False, 0, 0),
    "Code": (9, INK, False, 6, 10),
    "Table Text": (9.5, INK, False, 0, 0),
    "Table Heading": (9.5, "FFFFFF", True, 0, 0),
}
# Word pads a paragraph only inside a border, so these have one in the colour of their shade.
EDGE = f'w:val="single" w:sz="4" w:space="6" w:color="{SHADE}"'
BAR = f'w:val="single" w:sz="18" w:space="6" w:color="{ACCENT}"'
DECORATIONS = {
    name: f"<w:pBdr><w:top {EDGE}/><w:left {left}/><w:bottom {EDGE}/><w:right {EDGE}/></w:pBdr>{SHADING}"
    for name, left in [("Quote", BAR), ("Code", EDGE)]
}
TABLE_STYLE = f"""<w:style w:type="table" w:customStyle="1" w:styleId="ReportTable"><w:name w:val="Report Table"/>
<w:tblPr><w:tblBorders><w:bottom w:val="single" w:sz="4" w:color="{RULE}"/>
<w:insideH w:val="single" w:sz="4" w:color="{RULE}"/></w:tblBorders>
<w:tblCellMar><w:top w:w="80" w:type="dxa"/><w:left w:w="100" w:type="dxa"/><w:bottom w:w="80" w:type="dxa"/>
<w:right w:w="100" w:type="dxa"/></w:tblCellMar></w:tblPr></w:style>"""


def element(xml: str) -> Any:
    """Only for markup of our own. A user's text goes in through python-docx, which escapes it."""
    return parse_xml(f"<w:root {nsdecls('w', 'r')}>{xml}</w:root>")[0]


def add_styles(document: Any, width: float) -> None:
    styles = document.styles
    for name, (size, colour, bold, before, after) in PARAGRAPHS.items():
        style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        # The template's theme fonts would win over a font that is named.
        for old in style.element.xpath("w:rPr | w:pPr"):
            style.element.remove(old)
        style.element.append(element(f"<w:pPr>{DECORATIONS.get(name, '')}</w:pPr>"))
        style.font.name, style.font.size, style.font.bold = MONO if name == "Code" else FONT, Pt(size), bold
        style.font.color.rgb = RGBColor.from_string(colour)
        layout = style.paragraph_format
        layout.space_before, layout.space_after, layout.widow_control = Pt(before), Pt(after), True
        layout.line_spacing = 1.2 if size == PARAGRAPHS["Normal"][0] else 1.0
        if name.startswith("Heading"):
            layout.keep_with_next = True
            style.element.pPr.append(element(f'<w:outlineLvl w:val="{int(name[-1]) - 1}"/>'))
    for name in DECORATIONS:
        styles[name].paragraph_format.left_indent = styles[name].paragraph_format.right_indent = Pt(7)
    styles["Caption"].font.italic, styles["Caption"].paragraph_format.alignment = True, WD_ALIGN_PARAGRAPH.CENTER
    styles["Footer"].paragraph_format.tab_stops.add_tab_stop(Pt(width), WD_TAB_ALIGNMENT.RIGHT)
    styles.add_style("Hyperlink", WD_STYLE_TYPE.CHARACTER).font.color.rgb = RGBColor.from_string(LINK)
    styles.element.append(element(TABLE_STYLE))


def add_numbering(document: Any, depth: int, start: int | None) -> int:
    """A list of its own, so that its numbers start afresh. Returns its id."""
    numbering = document.part.numbering_part.element
    key = 100 + len(numbering)
    shape, marker = ("bullet", "•–"[(depth - 1) % 2]) if start is None else ("decimal", f"%{depth}.")
    level = (
        f'<w:lvl w:ilvl="{depth - 1}"><w:start w:val="{1 if start is None else start}"/><w:numFmt w:val="{shape}"/>'
        f'<w:lvlText w:val="{marker}"/><w:pPr><w:ind w:left="{400 * depth}" w:hanging="400"/></w:pPr>'
        f'<w:rPr><w:color w:val="{ACCENT}"/></w:rPr></w:lvl>'
    )
    numbering.xpath("w:num")[0].addprevious(element(f'<w:abstractNum w:abstractNumId="{key}">{level}</w:abstractNum>'))
    return int(numbering.add_num(key).numId)
