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
from collections import Counter

SAMPLE_BYTES = 1 << 20
# For all columns together. Past its share, a column's `distinct` is a lower bound.
MOST_VALUES = 1_000_000
MOST_COLUMNS = 2000
GAPS = {"", "na", "n/a", "nan", "null", "#n/a"}
NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", re.ASCII)
DECIMAL_COMMA = re.compile(r"[+-]?(\d+|\d{1,3}(\.\d{3})+),\d+", re.ASCII)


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
        if self.decimal_comma and DECIMAL_COMMA.fullmatch(cell):
            cell = cell.replace(".", "").replace(",", ".")
        elif GROUPED.fullmatch(cell):
            cell = cell.replace(",", "")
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


def profile(path: str) -> dict[str, object]:
    with open(path, "rb") as raw:
        encoding = encoding_of(raw.read(SAMPLE_BYTES))
    with open(path, encoding=encoding, errors="replace", newline="") as file:
        lines = itertools.dropwhile(lambda line: not line.strip(), (line.replace("\0", "") for line in file))
        first = next(lines, "")
        # Excel may name the separator in a line of its own.
        if named := re.fullmatch(r"sep=(.)", first.rstrip("\r\n")):
            separator, first = named[1], next(lines, "")
        else:
            separator = max(",;\t|", key=re.sub(r'"[^"]*"', "", first).count)
        reader = csv.reader(itertools.chain([first], lines), delimiter=separator, skipinitialspace=True)
        names = next(reader, [])
        if not 0 < len(names) <= MOST_COLUMNS:
            raise RefusalError(f"The file's first line must name 1 to {MOST_COLUMNS} columns.")
        columns = [Column(name.strip()[:200], MOST_VALUES // len(names), separator == ";") for name in names]
        rows = 0
        for row in reader:
            cells = [cell.strip() for cell in row]
            rows += any(cells)
            for column, cell in zip(columns, cells):
                column.add(cell)
    return {"source": os.path.basename(path), "rows": rows, "columns": [column.describe(rows) for column in columns]}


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
