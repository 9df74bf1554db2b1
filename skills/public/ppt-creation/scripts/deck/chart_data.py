"""Turns the table under a `Chart:` line into numbers."""

from __future__ import annotations

import re

from .model import Chart, OutlineError

KINDS = ("column", "bar", "stacked", "line", "pie")
MAX_SERIES = 6
NUMBER = re.compile(r"([-+]?)([$€£¥]?)((?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.([0-9]+))?) ?(%?)")


def read_chart(options: str, rows: list[list[str]], line: int) -> Chart:
    kind, _, title = (part.strip() for part in options.replace("，", ",").partition(","))
    kind, header, body = kind.lower(), rows[0], rows[1:]
    if kind not in KINDS:
        raise OutlineError(line, f"write `Chart: KIND, title`, where the kind is one of {', '.join(KINDS)}.")
    if not body or not 1 <= len(header) - 1 <= (1 if kind == "pie" else MAX_SERIES):
        raise OutlineError(line, f"a chart takes a column of names and 1 to {MAX_SERIES} of numbers. A pie takes 1.")
    series: list[tuple[str, list[float | None]]] = [(name, []) for name in header[1:]]
    units, decimals = set(), 0
    for row in body:
        for (_, values), text in zip(series, row[1:]):
            if text in ("", "-", "–", "n/a"):
                values.append(None)
                continue
            found = NUMBER.fullmatch(text.replace("\u2212", "-"))
            if not found:
                raise OutlineError(line, f"write {text!r} in row {row[0]!r} like 1234.5, and its unit in the title.")
            sign, currency, digits, fraction, percent = found.groups()
            values.append(float(sign + digits.replace(",", "") + ("e-2" if percent else "")))
            units.add((currency, percent))
            decimals = max(decimals, len(fraction or ""))
    if len(units) != 1:
        raise OutlineError(line, "a chart needs numbers, all in one unit. Make a chart for each unit.")
    if kind == "pie" and any((value or 0) < 0 for value in series[0][1]):
        raise OutlineError(line, "a pie cannot show a negative number. Use `Chart: bar`.")
    currency, percent = units.pop()
    pattern = (f'"{currency}"' if currency else "") + "#,##0" + ("." + "0" * decimals if decimals else "") + percent
    return Chart(kind, title, [row[0] for row in body], series, pattern)
