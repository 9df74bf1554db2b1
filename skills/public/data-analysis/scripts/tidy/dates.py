"""Dates as people write them. `01/02/2024` has two readings, and the column has to settle which."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from dateutil import parser

CLOCK = r"(?:,?[T ]+[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)? ?(?:[AP]M)? ?(?:Z|UTC|[-+][0-9]{2}:?[0-9]{2})?)?"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY = r"[0-9]{1,2}(?:st|nd|rd|th)?"
YEAR = r"(?:[12][0-9]{3}|[0-9]{2})"
CERTAIN = re.compile(
    rf"(?:[12][0-9]{{3}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}|{DAY}[- ]{MONTH}[- ]{YEAR}|{MONTH} {DAY},? {YEAR}){CLOCK}",
    re.IGNORECASE,
)
ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9].*)?")
NUMERIC = re.compile(rf"([0-9]{{1,2}})([-/.])([0-9]{{1,2}})\2{YEAR}{CLOCK}", re.IGNORECASE)
# Without a century, these are more often a version or a section.
VERSION = re.compile(r"[0-9]\.[0-9]+\.[0-9]{2}|[0-9]+\.[0-9]\.[0-9]{2}")


@lru_cache(maxsize=65_536)
def moments(text: str) -> dict[bool, datetime]:
    """The readings of a text, by whether the day comes first. It has none if it is no date."""
    if ISO.fullmatch(text):
        # The usual form, for which dateutil is slow.
        with suppress(ValueError):
            return dict.fromkeys((True, False), datetime.fromisoformat(text))
    text = re.sub(r"^([0-9]{4})年([0-9]+)月([0-9]+)日", r"\1-\2-\3", text.replace("\u202f", " "))
    if CERTAIN.fullmatch(text):
        orders = {True: False, False: False}
    elif (found := NUMERIC.fullmatch(text)) and not VERSION.fullmatch(text):
        orders = {True: True} if int(found[3]) <= 12 else {}
        if int(found[1]) <= 12 and found[2] != ".":
            orders[False] = False
    else:
        return {}
    try:
        parsed = {dayfirst: parser.parse(text, dayfirst=dayfirst) for dayfirst in set(orders.values())}
    except (ValueError, OverflowError):
        return {}
    return {order: parsed[dayfirst] for order, dayfirst in orders.items()}
