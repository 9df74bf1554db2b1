"""Profiles a table in one pass, with memory that does not grow with its rows."""

from __future__ import annotations

import codecs
import csv
import itertools
import json
import math
import os
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator

SAMPLE_BYTES = 1 << 20
SAMPLE_ROWS = 200
# For all columns together. Past its share, a column's `distinct` is a lower bound.
MOST_VALUES = 1_000_000
MOST_COLUMNS = 2000
GAPS = {"", "na", "n/a", "nan", "null", "#n/a"}
NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
DECIMAL_POINT = re.compile(r"[+-]?[1-9]\d{0,2}([, ]\d{3})+(\.\d+)?", re.ASCII)
DECIMAL_COMMA = re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([. ]\d{3})+)(,\d+)?", re.ASCII)
# Unlike 1,500, this can only be read one way.
SURELY_DECIMAL_COMMA = re.compile(r"[-+(\u2212]?\d[\d.\s]*,(\d{1,2}|\d{4,})[-)]?")
TOTALS = {"total", "totals", "grand total", "sum"}


class RefusalError(Exception):
    """The input cannot be profiled."""


class Column:
    def __init__(self, name: str, most_values: int, decimal_comma: bool) -> None:
        self.name, self.most_values, self.decimal_comma = name, most_values, decimal_comma
        self.values: Counter[str] = Counter()
        self.present = self.numbers = 0
        self.low, self.high, self.mean = math.inf, -math.inf, 0.0

    def add(self, cell: str) -> None:
        if cell.lower() in GAPS:
            return
        self.present += 1
        if cell[:200] in self.values or len(self.values) < self.most_values:
            self.values[cell[:200]] += 1
        cell = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", unicodedata.normalize("NFKC", cell).replace("\u2212", "-"))
        if self.decimal_comma and DECIMAL_COMMA.fullmatch(cell):
            cell = re.sub("[. ]", "", cell).replace(",", ".")
        elif DECIMAL_POINT.fullmatch(cell):
            cell = re.sub("[, ]", "", cell)
        if NUMBER.fullmatch(cell) and math.isfinite(number := float(cell)):
            self.numbers += 1
            self.low, self.high = min(self.low, number), max(self.high, number)
            self.mean += number / self.numbers - self.mean / self.numbers

    def describe(self, rows: int) -> dict[str, object]:
        kind = "empty" if self.present == 0 else "number" if self.numbers == self.present else "text"
        figures = {"min": self.low, "max": self.high, "mean": float(f"{self.mean:.12g}")} if kind == "number" else {}
        top = [{"value": value, "count": count} for value, count in self.values.most_common(5)]
        counts = {"missing": rows - self.present, "distinct": len(self.values)}
        return {"name": self.name, "type": kind, **counts, **figures, "top": top}


def encoding_of(sample: bytes) -> str:
    if sample.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in sample[:200]:
        if sample[1:200:2].count(0) > len(sample[:200]) / 3:
            return "utf-16-le"
        if sample[0:200:2].count(0) > len(sample[:200]) / 3:
            return "utf-16-be"
        raise RefusalError("The file is not text. Save a workbook as CSV first.")
    try:
        codecs.getincrementaldecoder("utf-8")().decode(sample)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


def read_rows(lines: Iterator[str]) -> Iterator[list[str]]:
    head = list(itertools.islice(lines, SAMPLE_ROWS))
    # Excel may name the separator in a line of its own.
    if head and (named := re.fullmatch(r"sep=(.)", head[0].rstrip("\r\n"))):
        separator, head = named[1], head[1:]
    else:
        bare = [re.sub(r'"[^"]*"', "", line) for line in head]
        # A tie goes against the comma, which is also a decimal mark, unless no line has any.
        separator = max(";\t|,", key=lambda mark: sum(mark in line for line in bare) or mark == ",")
    reader = csv.reader(itertools.chain(head, lines), delimiter=separator, skipinitialspace=True)
    return filter(any, ([cell.strip() for cell in row] for row in reader))


def profile(path: str) -> dict[str, object]:
    with open(path, "rb") as raw:
        encoding = encoding_of(raw.read(SAMPLE_BYTES))
    with open(path, encoding=encoding, errors="replace", newline="") as file:
        rest = read_rows(line.replace("\0", "") for line in file if not line.startswith("```"))
        head = list(itertools.islice(rest, SAMPLE_ROWS))
        filled = [sum(map(bool, row)) for row in head]
        if not 0 < max(filled, default=0) <= MOST_COLUMNS:
            raise RefusalError(f"The file must have a row that names 1 to {MOST_COLUMNS} columns.")
        # A title or a note above the header fills fewer cells than the table does.
        start = next(at for at, cells in enumerate(filled) if cells > max(filled) / 2)
        notes = [f"Left out, above the header: {row[0][:200]}" for row in head[:start]]
        decimal_comma = any(SURELY_DECIMAL_COMMA.fullmatch(cell) for row in head for cell in row)
        columns = [Column(name[:200], MOST_VALUES // len(head[start]), decimal_comma) for name in head[start]]
        rows = 0
        body, following = itertools.tee(itertools.chain(head[start + 1 :], rest))
        next(following, None)
        for row, after in itertools.zip_longest(body, following):
            if after is None and row[0].lower().rstrip(":") in TOTALS:
                notes.append("Left out: the last row, which holds totals.")
                break
            rows += 1
            for column, cell in zip(columns, row):
                column.add(cell)
    described = [column.describe(rows) for column in columns if column.name or column.present]
    return {"source": os.path.basename(path), "rows": rows, "columns": described, "notes": notes}


def choose(named: str | None, files: list[str]) -> str:
    if named is None:
        found = [path for path in files if path.lower().endswith((".csv", ".tsv"))] or files
    else:
        found = [path for path in files if named in (path, os.path.basename(path))]
    if not found:
        raise RefusalError("It was given no file." if named is None else f"There is no file {named}.")
    return found[0]


def main() -> None:
    request = json.loads(sys.stdin.readline())
    context = request["context"]
    csv.field_size_limit(16 << 20)
    try:
        result = profile(choose(request["params"].get("file"), context["files"]))
    except (RefusalError, csv.Error) as error:
        print(json.dumps({"error": str(error)}))
        return
    path = os.path.join(context["output_dir"], "profile.json")
    with open(path, "w", encoding="utf-8") as file:
        json.dump(result, file, indent=2, ensure_ascii=False)
    print(json.dumps({"result": {**result, "file": path}}))


if __name__ == "__main__":
    main()
