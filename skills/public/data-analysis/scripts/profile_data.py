"""Says what is in a CSV, TSV, XLSX, XLS or ODS file, and what had to be done to read it."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import pandas as pd
from pandas.api import types
from tidy.grid import DataError, Grid, some
from tidy.loading import choose, to_frame
from tidy.sheets import read_sheets

MAX_SHEETS = 8
MAX_COLUMNS = 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--sheet")
    parser.add_argument("--header-row", type=int, help="counted from 1, or 0 for none")
    parser.add_argument("--decimal", choices=[".", ","])
    parser.add_argument("--dayfirst", nargs="?", const="true", type=str.lower, choices=["true", "false"])
    parser.add_argument("--encoding")
    parser.add_argument("--separator")
    parser.add_argument("--keep-totals", action="store_true")
    options = parser.parse_args()
    dayfirst = None if options.dayfirst is None else options.dayfirst == "true"
    try:
        grids = choose(read_sheets(options.file, options.encoding, options.separator), options.sheet)
        for grid in grids[:MAX_SHEETS]:
            print(profile(grid, to_frame(grid, options.header_row, options.decimal, dayfirst, options.keep_totals)))
    except (DataError, OSError) as error:
        sys.exit(f"Error: {error}")
    if grids[MAX_SHEETS:]:
        print(f"Pass --sheet for the other sheets: {some([grid.name for grid in grids[MAX_SHEETS:]], 100)}.")


def profile(grid: Grid, frame: pd.DataFrame) -> str:
    lines = [f"## {grid.name}: {len(frame):,} rows, {len(frame.columns):,} columns", *grid.remarks.notes[:20]]
    shown = frame.iloc[:, :MAX_COLUMNS]
    warnings = grid.remarks.warnings + [text for name in shown if (text := spellings(shown[name]))]
    if repeats := int(frame.duplicated().sum()):
        warnings.append(f"{repeats:,} rows repeat an earlier row exactly. They are kept.")
    lines += [f"WARNING: {warning}" for warning in warnings[:30]]
    if warnings[30:]:
        lines.append(f"WARNING: There are {len(warnings) - 30} more, which load() prints.")
    lines.append("")
    for name, series in shown.items():
        gaps = int(series.isna().sum())
        lines.append(f"- {name!r}: {describe(series.dropna())}" + (f"; {gaps:,} empty" if gaps else ""))
    if others := [repr(name) for name in frame.columns[MAX_COLUMNS:]]:
        lines.append(f"- Also {some(others, 100)}")
    if len(frame):
        lines += ["", frame.iloc[:5, :20].to_string(index=False, max_colwidth=30)]
    return "\n".join(lines) + "\n"


def describe(series: pd.Series) -> str:
    if series.empty:
        return "no values"
    if types.is_datetime64_any_dtype(series):
        return f"dates from {series.min()} to {series.max()}".replace(" 00:00:00", "")
    if types.is_numeric_dtype(series) and not types.is_bool_dtype(series):
        low, median, high = series.quantile([0.25, 0.5, 0.75])
        text = f"numbers from {short(series.min())} to {short(series.max())}, median {short(median)}"
        text += f", sum {short(series.astype(float).sum())}"
        reach = 3 * (high - low)
        far = int((~series.between(low - reach, high + reach)).sum()) if reach else 0
        return text + (f"; {far:,} far from the rest" if far else "")
    counts = series.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    commonest = ", ".join(f"{str(value)[:40]!r} ({count:,})" for value, count in counts.head(6).items())
    return f"text, {len(counts):,} distinct: {commonest}"


def short(number: float) -> str:
    return f"{number:,.4f}".rstrip("0").rstrip(".") if abs(number) >= 0.01 else f"{number:.3g}"


def spellings(series: pd.Series) -> str | None:
    """Values that differ only in case or spaces, and would split a group."""
    groups: dict[str, list[str]] = {}
    for value in series.dropna().unique()[:5_000]:
        if isinstance(value, str):
            groups.setdefault("".join(value.casefold().split()), []).append(repr(value[:40]))
    alike = [" / ".join(group) for group in groups.values() if len(group) > 1]
    return f"{series.name} has several spellings of {some(alike, 3)}." if alike else None


if __name__ == "__main__":
    main()
