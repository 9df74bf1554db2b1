"""CSV and its relatives, in any encoding and with any separator."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from charset_normalizer import from_bytes

from .grid import DataError, Grid

# What spreadsheets save in, besides cp1252. Among all code pages, a short file is often taken for one that nobody uses.
ENCODINGS = ["cp1250", "cp1251", "cp1253", "gb18030", "big5", "cp932", "cp949"]
# On a tie the first wins: commas also stand inside numbers.
SEPARATORS = "\t;|,"


def read_delimited(name: str, data: bytes, encoding: str | None, separator: str | None) -> Grid:
    grid = Grid(name)
    text = _decode(data, encoding, grid).lstrip("\ufeff").rstrip("\x1a\0")
    if "\0" in text:
        raise DataError(f"{name} is not text, nor an XLSX, XLS or ODS workbook.")
    declared = re.match(r'"?sep=(.)"?[\r\n]+', text)
    if declared:
        text = "\n" + text[declared.end() :]
    csv.field_size_limit(len(text) + 1_000)
    separator = "\t" if separator in ("\\t", "tab") else separator
    grid.separator = separator or (declared[1] if declared else _separator(text[:65_536]))
    if len(grid.separator) != 1:
        raise DataError("The separator must be one character.")
    if grid.separator != ",":
        grid.remarks.notes.append(f"The separator is {grid.separator!r}.")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=grid.separator, skipinitialspace=True)
    cells: list[str] = []
    for number, cells in enumerate(reader, 1):
        grid.add(number, list(cells))
    if cells and "\n" in cells[-1] and text.count('"') % 2:
        raise DataError(f"A quote opens in row {number} of {name} and never closes. Mend it in a copy of the file.")
    return grid


def _decode(data: bytes, encoding: str | None, grid: Grid) -> str:
    try:
        # JSON's rule tells the forms of Unicode apart, with a byte order mark or without.
        return data.decode(encoding or json.detect_encoding(data))
    except (LookupError, UnicodeError) as error:
        if encoding:
            raise DataError(f"{grid.name} cannot be read as {encoding}: {error}") from None
    # Only the words that are not ASCII tell anything. In Latin scripts, few of their letters are.
    words = b" ".join(dict.fromkeys(re.findall(rb"[A-Za-z]*[\x80-\xff][@-~\x80-\xff]*", data)[:20_000]))
    is_western = not re.search(rb"[\x80-\xff]{3}|[A-Za-z][\x8d\x8f\x9d\xa5\xb3\xb9][a-z]", words)
    # The detector weighs the language only of a text of some length.
    best = from_bytes((words + b" ") * (1 + 256 // len(words or b" ")), cp_isolation=ENCODINGS, threshold=1.0).best()
    for name in (["cp1252"] if is_western else []) + [best.encoding if best else "cp1252"]:
        with suppress(UnicodeError):
            text = data.decode(name)
            grid.remarks.warnings.append(
                f"It is not Unicode, and was read as {name}. If letters look wrong, pass encoding=."
            )
            return text
    raise DataError(f"{grid.name} is not text in a common encoding. If it is text, pass encoding=.")


def _separator(sample: str) -> str:
    """The one that cuts the most rows into the same number of cells."""

    def agreement(separator: str) -> int:
        rows = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
        widths = Counter(len(row) for row in islice(rows, 200) if any(row))
        uncut = widths.pop(1, 0)
        return max(widths.values()) if widths and sum(widths.values()) * 3 >= uncut else 0

    best = max(SEPARATORS, key=agreement)
    return best if agreement(best) else ","
