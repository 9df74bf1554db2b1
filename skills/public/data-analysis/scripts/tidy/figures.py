"""Numbers as people write them: `1,234.5`, `1.234,5 €`, `(12)`, `7%`."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from .grid import Cell

CURRENCY = r"(?:US|R|A|C)?\$|[€£¥₹₽₩₺₴元円]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł|Kč|руб\.?"
SHAPE = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{CURRENCY})? ?(?P<inner>[-(])?"
    r"(?P<digits>[.,]?[0-9](?:[0-9., ']*[0-9])?)(?P<exponent>[eE][-+]?[0-9]{1,2})?"
    rf"(?P<trailing>-)? ?(?P<after>%|{CURRENCY})?(?P<close>\))?"
)
PLAIN = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2019": "'"})
# By decimal mark. India groups all but the last three digits in twos.
GROUPED = {
    ".": re.compile(r"([0-9]*|[1-9][0-9]{0,2}([, '][0-9]{3})+|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3})(\.[0-9]+)?"),
    ",": re.compile(r"([0-9]*|[1-9][0-9]{0,2}([. '][0-9]{3})+)(,[0-9]+)?"),
}


@dataclass(frozen=True)
class Figure:
    """`readings` has the value for each decimal mark that the text can be read with."""

    readings: dict[str, float]
    unit: str

    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1


@lru_cache(maxsize=65_536)
def figure(text: str) -> Figure | None:
    # Wide digits and odd spaces become plain ones. A raised digit is a footnote or a power, and must not.
    if len(text) > 60 or re.search("[²³¹\u2070-\u209f\u2460-\u24ff]", text):
        return None
    found = SHAPE.fullmatch(unicodedata.normalize("NFKC", text).translate(PLAIN).lstrip("'"))
    if not found or bool(found["close"]) != bool(found["open"] or found["inner"] == "("):
        return None
    sign = "-" if found["sign"] == "-" or found["close"] or found["inner"] or found["trailing"] else ""
    readings: dict[str, float] = {}
    for mark, pattern in GROUPED.items():
        if pattern.fullmatch(found["digits"]):
            digits = re.sub(f"[^0-9{mark}]", "", found["digits"]).replace(",", ".")
            exponent = int((found["exponent"] or "e0")[1:]) - (2 if found["after"] == "%" else 0)
            readings[mark] = float(f"{sign}{digits}e{exponent}")
    return Figure(readings, found["before"] or found["after"] or "") if readings else None


def is_code(text: str) -> bool:
    """A postcode, an account or a telephone number, which would lose digits as a number."""
    return re.fullmatch(r"'?(0[0-9]+|[0-9]{16,}|\+[0-9 ]{10,})", text) is not None


def readings(cell: Cell) -> list[float]:
    """Each number that a cell may mean."""
    if isinstance(cell, str):
        found = figure(cell)
        return list(found.readings.values()) if found else []
    return [cell] if isinstance(cell, (int, float)) and not isinstance(cell, bool) else []
