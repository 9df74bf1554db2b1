"""Saves rows as CSV or JSON."""

from __future__ import annotations

import csv
import json
import re
from pathlib import Path

from .extract import Record

NUMBER = re.compile(r"[-+][$€£]?[0-9., ]*[%€]?")


def write(records: list[Record], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".json":
        path.write_text(json.dumps(records, ensure_ascii=False, indent=1), "utf-8")
        return
    names = list(dict.fromkeys(name for record in records for name in record))
    # Without the byte order mark, Excel reads UTF-8 as its own code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        rows = [names, *([record.get(name, "") for name in names] for record in records)]
        csv.writer(file).writerows(map(_inert, row) for row in rows)


def _inert(text: str) -> str:
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text
