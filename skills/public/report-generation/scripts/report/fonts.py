"""The PDF's fonts. DejaVu comes with Matplotlib; what it lacks is cut out of any font on the machine."""

from __future__ import annotations

import io
import logging
import unicodedata
from importlib.util import find_spec
from pathlib import Path

from fontTools import ttLib
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from .model import ReportError

FOLDERS = [Path("/usr/share/fonts"), Path("/usr/local/share/fonts")]
REGULAR, BOLD, MONO = "DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono"
ITALIC, BOLD_ITALIC = "DejaVuSans-Oblique", "DejaVuSans-BoldOblique"
REPLACEMENT = "\ufffd"

logging.getLogger("fontTools").setLevel(logging.ERROR)


class Fonts:
    def __init__(self, text: str, extra: list[Path]) -> None:
        """`text` has every character that will be set."""
        self._codes: dict[str, set[int]] = {}
        matplotlib = find_spec("matplotlib")
        if not matplotlib or not matplotlib.origin:
            raise ReportError("The PDF's fonts come with Matplotlib. Run `pip install matplotlib`.")
        for name in (REGULAR, BOLD, MONO, ITALIC, BOLD_ITALIC):
            self._register(name, str(Path(matplotlib.origin).parent / f"mpl-data/fonts/ttf/{name}.ttf"))
        self._fallbacks: dict[bool, list[str]] = {False: [], True: []}
        wanted = {ord(it) for it in set(text) if not is_unseen(it) and not it.isspace()} - self._codes[REGULAR]
        missing = self._borrow(wanted, False, extra, _region(text))
        self._borrow(wanted - missing, True, extra, _region(text))
        self.missing = "".join(map(chr, sorted(missing)))

    def choose(self, character: str, font: str) -> tuple[str, str]:
        """The font to set a character in, and the character or its stand-in."""
        for name in (font, REGULAR, *self._fallbacks[font in (BOLD, BOLD_ITALIC)]):
            if ord(character) in self._codes[name]:
                return name, character
        return (font, " ") if character.isspace() else (REGULAR, REPLACEMENT)

    def _register(self, name: str, file: str | io.BytesIO) -> None:
        font = TTFont(name, file)
        pdfmetrics.registerFont(font)
        self._codes[name] = set(font.face.charToGlyph)

    def _borrow(self, wanted: set[int], bold: bool, extra: list[Path], region: str) -> set[int]:
        """Returns what no font has."""
        for path in [*extra, *_installed(bold)] if wanted else []:
            try:
                font = _open(path, region)
                found = wanted & set(font.getBestCmap() or ())
                # Coloured emoji are pictures, with no outlines.
                if found and not {"CBDT", "COLR", "sbix"} & set(font.keys()):
                    name = f"Borrowed{len(pdfmetrics.getRegisteredFontNames())}"
                    self._register(name, _cut(font, found, name))
                    self._fallbacks[bold].append(name)
                    wanted = wanted - found
            except (OSError, KeyError, ttLib.TTLibError) as error:
                if path in extra:
                    raise ReportError(f"{path} cannot be read as a font: {error}") from None
            if not wanted:
                break
        return wanted


def is_unseen(character: str) -> bool:
    """Joiners, marks of direction and selectors of a variant."""
    return unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f"


def _installed(bold: bool) -> list[Path]:
    def rank(path: Path) -> tuple[bool, bool, bool, str]:
        name = path.stem.lower()
        return "sans" not in name, "cjk" not in name, not name.endswith("bold" if bold else "regular"), name

    files = (path for folder in FOLDERS for path in folder.rglob("*"))
    return sorted((path for path in files if path.suffix.lower() in (".ttf", ".otf", ".ttc")), key=rank)


def _region(text: str) -> str:
    """One character has different shapes in Japan, Korea and China."""
    if any("\u3040" <= character <= "\u30ff" for character in text):
        return "JP"
    return "KR" if any("\uac00" <= character <= "\ud7a3" for character in text) else "SC"


def _open(path: Path, region: str) -> ttLib.TTFont:
    file = io.BytesIO(path.read_bytes())
    if path.suffix.lower() != ".ttc":
        return ttLib.TTFont(file, lazy=True)
    fonts = ttLib.TTCollection(file, lazy=True).fonts
    return next((font for font in fonts if (font["name"].getDebugName(1) or "").endswith(region)), fonts[0])


def _cut(font: ttLib.TTFont, codes: set[int], name: str) -> io.BytesIO:
    """A TrueType font of just these characters. ReportLab cannot embed the PostScript outlines of most CJK fonts."""
    shapes, names = font.getGlyphSet(), font.getBestCmap()
    glyphs, metrics = {".notdef": TTGlyphPen(None).glyph()}, {".notdef": (0, 0)}
    for code in sorted(codes):
        outline, pen = DecomposingRecordingPen(shapes), TTGlyphPen(None)
        shapes[names[code]].draw(outline)
        outline.replay(Cu2QuPen(pen, 1, reverse_direction="glyf" not in font))
        glyph = glyphs[f"u{code:X}"] = pen.glyph()
        glyph.recalcBounds(None)
        metrics[f"u{code:X}"] = (shapes[names[code]].width, glyph.xMin)
    builder = FontBuilder(font["head"].unitsPerEm, isTTF=True)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({code: f"u{code:X}" for code in codes})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(metrics)
    builder.setupHorizontalHeader()
    builder.setupNameTable({"familyName": name, "styleName": "Regular", "psName": name})
    builder.setupPost()
    file = io.BytesIO()
    builder.save(file)
    file.seek(0)
    return file
