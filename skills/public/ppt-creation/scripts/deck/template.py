"""The theme, master and layouts. Slides take their look from these, so a new slide added by hand matches."""

from __future__ import annotations

import re
from typing import Any

from pptx import Presentation
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from .fit import INDENT
from .model import Box

# The slot for light is the background in both, so that tables and charts follow.
THEMES = {
    "light": {"dk1": "1F2937", "lt1": "FFFFFF", "dk2": "5B6472", "lt2": "F1F4F8", "accent1": "1F5FA8"},
    "dark": {"dk1": "F3F5F8", "lt1": "111827", "dk2": "A9B3C1", "lt2": "1F2A3C", "accent1": "6FB1F5"},
}
OTHER_ACCENTS = ["E8913A", "3AA68B", "9A6BB5", "C9564F", "8793A3"]
COVER, ONE, SECTION, TWO, BARE = "Title Slide", "Title and Content", "Section Header", "Two Content", "Title Only"

TITLE = Box(56, 18, 848, 76)
BODY = Box(56, 132, 848, 356)
LEFT, RIGHT = BODY._replace(width=406), BODY._replace(left=498, width=406)
CARD_PAD = 26
SOURCE = Box(56, 494, 780, 28)
LARGE_TITLE, SUBTITLE = Box(96, 110, 768, 180), Box(96, 326, 768, 150)
TITLE_SIZE, BODY_SIZE, LARGE_TITLE_SIZE, SUBTITLE_SIZE = 30, 24, 44, 22
PLACES = {
    COVER: [LARGE_TITLE, SUBTITLE],
    SECTION: [LARGE_TITLE, SUBTITLE],
    ONE: [TITLE, BODY],
    TWO: [TITLE, LEFT, RIGHT],
    BARE: [TITLE],
}
# Date, footer and slide number.
FOOT = {"dt": Box(56, 494, 160, 28), "ftr": Box(230, 494, 500, 28), "sldNum": Box(844, 494, 60, 28)}


def markup(xml: str) -> Any:
    """Never give this a user's text."""
    return parse_xml(f"<a:root {nsdecls('a', 'p')}>{xml}</a:root>")[0]


def fill(colour: str) -> str:
    return f'<a:solidFill><a:schemeClr val="{colour}"/></a:solidFill>'


def place(shape: Any, box: Box) -> None:
    shape.left, shape.top, shape.width, shape.height = map(Pt, box)


def new_deck(theme: str, accent: str | None) -> Any:
    deck = Presentation()
    deck.slide_width, deck.slide_height = Pt(960), Pt(540)
    # It shows the stock template, and file managers would use it.
    package = deck.part.package
    thumbnail = package.part_related_by(RELATIONSHIP_TYPE.THUMBNAIL)
    package.drop_rel(package.relate_to(thumbnail, RELATIONSHIP_TYPE.THUMBNAIL))
    deck.element.sldSz.attrib.pop("type", None)
    colours = {**THEMES[theme], **{f"accent{at}": colour for at, colour in enumerate(OTHER_ACCENTS, 2)}}
    colours["accent1"] = accent or colours["accent1"]
    colours.update(hlink=THEMES[theme]["accent1"], folHlink=THEMES[theme]["accent1"])
    _set_theme(deck.slide_master, colours)
    _set_master(deck.slide_master)
    for layout in list(deck.slide_layouts):
        if layout.name in PLACES:
            _set_layout(layout, theme, on_accent(theme, accent))
        else:
            deck.slide_layouts.remove(layout)
    return deck


def on_accent(theme: str, accent: str | None) -> str:
    """The theme's colour that can be read on the accent."""
    red, green, blue = bytes.fromhex(accent or THEMES[theme]["accent1"])
    is_light = 0.3 * red + 0.59 * green + 0.11 * blue > 150
    return "tx1" if is_light == (theme == "light") else "bg1"


def _set_theme(master: Any, colours: dict[str, str]) -> None:
    part = master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    xml = part.blob.decode().replace('<a:latin typeface="Calibri"', '<a:latin typeface="Arial"')
    for slot, colour in colours.items():
        xml = re.sub(f"(?s)<a:{slot}>.*?</a:{slot}>", f'<a:{slot}><a:srgbClr val="{colour}"/></a:{slot}>', xml)
    # The stock theme gives every shape and bar a gradient and a shadow.
    xml = re.sub("(?s)<a:gradFill.*?</a:gradFill>", fill("phClr"), xml)
    xml = re.sub("(?s)<a:effectStyle>.*?</a:effectStyle>", "<a:effectStyle><a:effectLst/></a:effectStyle>", xml)
    part._blob = re.sub("(?s)<a:objectDefaults>.*?</a:objectDefaults>", "<a:objectDefaults/>", xml).encode()


def _level(number: int, size: int, colour: str, bold: bool = False, bullet: str = "", align: str = "l") -> str:
    indent = f'marL="{Pt(INDENT * number)}" indent="{-Pt(INDENT)}"' if bullet else 'marL="0" indent="0"'
    space = round(size * (0.7 if number == 1 else 0.25)) * 100 if bullet else 0
    marker = f'<a:buClr><a:schemeClr val="accent1"/></a:buClr><a:buChar char="{bullet}"/>' if bullet else "<a:buNone/>"
    font = "+mj" if bold else "+mn"
    return (
        f'<a:lvl{number}pPr {indent} algn="{align}"><a:spcBef><a:spcPts val="{space}"/></a:spcBef>{marker}'
        f'<a:defRPr sz="{size * 100}" b="{int(bold)}">{fill(colour)}<a:latin typeface="{font}-lt"/>'
        f'<a:ea typeface="{font}-ea"/><a:cs typeface="{font}-cs"/></a:defRPr></a:lvl{number}pPr>'
    )


def _swap(parent: Any, path: str, xml: str) -> None:
    old = parent.xpath(path)[0]
    old.getparent().replace(old, markup(xml))


def _restyle(shape: Any, box: Box, anchor: str, levels: str = "") -> None:
    place(shape, box)
    insets = 'lIns="0" tIns="0" rIns="0" bIns="0"'
    _swap(shape.element, ".//a:bodyPr", f'<a:bodyPr {insets} anchor="{anchor}"><a:normAutofit/></a:bodyPr>')
    _swap(shape.element, ".//a:lstStyle", f"<a:lstStyle>{levels}</a:lstStyle>")


def _set_master(master: Any) -> None:
    body = "".join(_level(at + 1, BODY_SIZE - 2 * at, "tx1", bullet="•–"[at % 2]) for at in range(5))
    _swap(master.element, ".//p:titleStyle", f"<p:titleStyle>{_level(1, TITLE_SIZE, 'tx1', True)}</p:titleStyle>")
    _swap(master.element, ".//p:bodyStyle", f"<p:bodyStyle>{body}</p:bodyStyle>")
    for shape in master.placeholders:
        kind = shape.element.ph.get("type")
        if kind in FOOT:
            _restyle(shape, FOOT[kind], "ctr", _level(1, 11, "tx2", align="r" if kind == "sldNum" else "l"))
        else:
            _restyle(shape, *((TITLE, "b") if kind == "title" else (BODY, "t")))


def _set_layout(layout: Any, theme: str, ink_on_accent: str) -> None:
    is_large, is_coloured = layout.name in (COVER, SECTION), layout.name == COVER and theme == "light"
    ink, soft_ink, rule = [ink_on_accent] * 3 if is_coloured else ("tx1", "tx2", "accent1")
    large = [_level(1, LARGE_TITLE_SIZE, ink, True), _level(1, SUBTITLE_SIZE, soft_ink)]
    for at, (shape, box) in enumerate(zip(layout.placeholders, PLACES[layout.name])):
        _restyle(shape, box, "t" if at else "b", large[at] if is_large else "")
    if is_large:
        layout.background.fill.solid()
        background = MSO_THEME_COLOR.ACCENT_1 if is_coloured else MSO_THEME_COLOR.BACKGROUND_2
        layout.background.fill.fore_color.theme_color = background
    left, top, width, height = map(Pt, Box(96, 305, 72, 4) if is_large else Box(56, 104, 48, 3))
    bar = (
        '<p:sp><p:nvSpPr><p:cNvPr id="99" name="Rule"/><p:cNvSpPr/><p:nvPr userDrawn="1"/></p:nvSpPr><p:spPr><a:xfrm>'
        f'<a:off x="{left}" y="{top}"/><a:ext cx="{width}" cy="{height}"/></a:xfrm><a:prstGeom prst="rect"/>'
        f"{fill(rule)}<a:ln><a:noFill/></a:ln></p:spPr></p:sp>"
    )
    layout.shapes[-1].element.addnext(markup(bar))
