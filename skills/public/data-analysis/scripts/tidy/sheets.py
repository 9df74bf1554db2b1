"""Finds out what a file is by its bytes, and reads its sheets."""

from __future__ import annotations

import io
import re
import warnings
import zipfile
from datetime import datetime
from pathlib import Path
from typing import Any

from .delimited import read_delimited
from .grid import MAX_CELLS, TOO_LARGE, Cell, DataError, Grid, Merge

MAX_BYTES = 100 * 2**20
MAX_UNPACKED_BYTES = 500 * 2**20
OLE = b"\xd0\xcf\x11\xe0"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"


def read_sheets(path: Path, encoding: str | None = None, separator: str | None = None) -> list[Grid]:
    """Hidden sheets come last."""
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path.name} is over {MAX_BYTES >> 20} MiB. {TOO_LARGE}")
    data = path.read_bytes()
    if data.startswith(b"%PDF") or re.match(rb"(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)", data, re.IGNORECASE):
        raise DataError(f"{path.name} is PDF, HTML or XML. Take its tables from its Markdown twin or pandas.read_html.")
    if not data.startswith((b"PK\x03\x04", OLE)):
        return [read_delimited(path.name, data, encoding, separator)]
    if data.startswith(OLE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise DataError(f"{path.name} has a password. Ask the user for a copy without one.")
    try:
        return _xls(data) if data.startswith(OLE) else _zipped(path.name, data)
    except DataError:
        raise
    except Exception as error:  # Each reader has its own set of errors for a damaged file.
        raise DataError(f"{path.name} is damaged or is not a workbook: {error}") from error


def _zipped(name: str, data: bytes) -> list[Grid]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise DataError(f"{name} unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB. {TOO_LARGE}")
        if "content.xml" in archive.namelist():
            return _ods(archive)
        if "[Content_Types].xml" not in archive.namelist():
            raise DataError(f"{name} is an archive. Unpack it with `python3 -m zipfile -e`, and read a file in it.")
        with warnings.catch_warnings():
            # They are about styles and extensions, which hold no data.
            warnings.simplefilter("ignore")
            return _xlsx(data, archive)


def _xlsx(data: bytes, archive: zipfile.ZipFile) -> list[Grid]:
    import openpyxl
    from openpyxl.utils import range_boundaries

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    grids = []
    for sheet in sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible"):
        grid = Grid(sheet.title)
        # Many programs write a wrong size.
        sheet.reset_dimensions()
        for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            grid.add(number, list(cells))
        # The streaming reader passes over all of these.
        xml = archive.read(sheet._worksheet_path)
        for reference in re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml):
            left, top, right, bottom = range_boundaries(reference.decode())
            grid.merges.append(Merge(top, left - 1, bottom, right - 1))
        if unworked := len(re.findall(rb'<c (?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>', xml)):
            grid.remarks.warnings.append(f"{unworked} formulas have no saved result, and read as empty.")
        if hidden := len(re.findall(rb'<row [^>]*hidden="(?:1|true)"', xml)):
            grid.remarks.notes.append(f"{hidden} hidden or filtered rows are included.")
        if sheet.sheet_state != "visible":
            grid.remarks.notes.append("This sheet is hidden.")
        grids.append(grid)
    return grids


def _xls(data: bytes) -> list[Grid]:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment.time() if cell.value < 1 else moment
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    grids = []
    for sheet in sorted(book.sheets(), key=lambda sheet: sheet.visibility):
        merges = [Merge(top + 1, left, bottom, right - 1) for top, bottom, left, right in sheet.merged_cells]
        grids.append(Grid(sheet.name, merges=merges))
        for number, row in enumerate(sheet.get_rows(), 1):
            grids[-1].add(number, [value(cell) for cell in row])
    return grids


def _ods(archive: zipfile.ZipFile) -> list[Grid]:
    """pandas would need odfpy, which has no wheel."""
    from lxml import etree

    root = etree.fromstring(archive.read("content.xml"), etree.XMLParser(resolve_entities=False))
    grids = []
    for table in root.iter(f"{TABLE}table"):
        grid, number = Grid(table.get(f"{TABLE}name")), 1
        for row in table.iter(f"{TABLE}table-row"):
            cells: list[Cell] = []
            column = 0
            for cell in row:
                down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                if down * across > 1:
                    grid.merges.append(Merge(number, column, number + down - 1, column + across - 1))
                value, repeats = _ods_value(cell), _count(cell, "columns-repeated")
                if value is not None:
                    if column + repeats > MAX_CELLS:
                        raise DataError(f"{grid.name} has over {MAX_CELLS:,} cells.")
                    cells += [None] * (column - len(cells)) + [value] * repeats
                column += repeats
            for repeat in range(_count(row, "rows-repeated") if cells else 0):
                grid.add(number + repeat, cells)
            number += _count(row, "rows-repeated")
        grids.append(grid)
    return grids


def _count(element: Any, what: str) -> int:
    return int(element.get(f"{TABLE}number-{what}", 1))


def _ods_value(cell: Any) -> Cell:
    kind = cell.get(f"{OFFICE}value-type")
    if kind in ("float", "percentage", "currency"):
        return float(cell.get(f"{OFFICE}value"))
    if kind == "date":
        return datetime.fromisoformat(cell.get(f"{OFFICE}date-value")[:19])
    if kind == "boolean":
        return bool(cell.get(f"{OFFICE}boolean-value") == "true")
    return "\n".join("".join(line.itertext()) for line in cell.findall(f"{TEXT}p")).strip() or None
