"""Takes tables, links and repeated items out of a page."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from soupsieve import SelectorSyntaxError, escape

from .pages import Page, ScrapeError

Record = dict[str, str]

# As in browsers.
MAX_COLSPAN = 1000
MAX_CELLS = 2_000_000
BREAKS = {"br", "p", "div", "li", "td", "th", "tr", "dd", "dt", "h1", "h2", "h3", "h4", "h5", "h6"}


def text(element: Any) -> str:
    """`<b>1</b>.50` is one word, and two paragraphs are two."""
    parts = []
    for node in element.descendants:
        if getattr(node.previous_sibling, "name", None) in BREAKS or node.name in BREAKS:
            parts.append(" ")
        if node.name is None:
            parts.append(node.get_text())
    return " ".join("".join(parts).split())


def select(element: Any, selector: str) -> list[Any]:
    try:
        return list(element.select(selector))
    except (SelectorSyntaxError, NotImplementedError) as error:
        raise ScrapeError(f"{selector!r} is not a CSS selector: {str(error).splitlines()[0]}") from None


def table(page: Page, number: int) -> list[Record]:
    tables = page.soup.find_all("table")
    if not 1 <= number <= len(tables):
        raise ScrapeError(f"There is no table {number}: the page has {len(tables)}. Try `look`.")
    return table_records(tables[number - 1])


def table_records(element: Any) -> list[Record]:
    rows = [row for row in element.find_all("tr") if row.find_parent("table") is element]
    grid: list[dict[int, str]] = [{} for _ in rows]
    size = header_rows = 0
    for at, row in enumerate(rows):
        cells, column = row.find_all(["td", "th"], recursive=False), 0
        if at == header_rows and (row.parent.name == "thead" or all(it.name == "th" or not text(it) for it in cells)):
            header_rows += 1
        for cell in cells:
            while column in grid[at]:
                column += 1
            across, below = min(_span(cell, "colspan"), MAX_COLSPAN), grid[at : at + _span(cell, "rowspan")]
            size += across * len(below)
            if size > MAX_CELLS:
                raise ScrapeError(f"A table has over {MAX_CELLS:,} cells.")
            for covered in below:
                covered.update(dict.fromkeys(range(column, column + across), text(cell)))
            column += across
    if header_rows == len(rows):
        header_rows = 1
    names: list[str] = []
    for column in range(max((max(row, default=-1) + 1 for row in grid), default=0)):
        parts = dict.fromkeys(row[column] for row in grid[:header_rows] if row.get(column))
        name = " ".join(parts) or f"column {column + 1}"
        names.append(f"{name} ({column + 1})" if name in names else name)
    return [{name: row.get(at, "") for at, name in enumerate(names)} for row in grid[header_rows:] if any(row.values())]


def _span(cell: Any, name: str) -> int:
    found = re.match(r"\s*([0-9]{1,6})", cell.get(name, ""))
    return max(int(found[1]), 1) if found else 1


def links(page: Page, pattern: re.Pattern[str]) -> list[Record]:
    found: dict[str, str] = {}
    for link in page.soup.find_all("a", href=True):
        url = page.absolute(link["href"])
        if not link["href"].strip().lower().startswith(("#", "javascript:")) and pattern.search(url):
            found[url] = found.get(url) or text(link)
    return [{"text": label, "url": url} for url, label in found.items()]


def items(page: Page, each: str, fields: list[str]) -> list[Record]:
    if wrong := [field for field in fields if "=" not in field]:
        raise ScrapeError(f"Write the field {wrong[0]!r} as NAME=SELECTOR or NAME=SELECTOR@ATTRIBUTE.")
    wanted = dict(field.split("=", 1) for field in fields or ["text="])
    return [{name: _field(page, item, where) for name, where in wanted.items()} for item in select(page.soup, each)]


def _field(page: Page, item: Any, where: str) -> str:
    named = re.fullmatch(r"(.*)@([\w:-]+)", where)
    selector, attribute = named.groups() if named else (where, "")
    found = select(item, selector) if selector.strip() else [item]
    if not found:
        return ""
    if not attribute:
        return text(found[0])
    value = " ".join(filter(None, found[0].get_attribute_list(attribute)))
    return page.absolute(value) if value and attribute.endswith(("href", "src")) else value


def overview(page: Page) -> list[str]:
    lines = [f"Title: {text(page.soup.title) if page.soup.title else 'none'}"]
    lines.append(f"{len(text(page.soup)):,} characters of text, {len(links(page, re.compile(''))):,} links")
    for number, element in enumerate(page.soup.find_all("table")[:20], 1):
        records = table_records(element)
        lines.append(f"Table {number}: {len(records):,} rows, such as {str(records[0])[:300] if records else 'none'}")
    counts: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for element in page.soup.find_all(class_=True):
        selector = element.name + "".join(f".{escape(name)}" for name in element["class"][:1])
        counts[selector] += 1
        sizes[selector] += min(len(text(element)), 200)
    for selector in [name for name, size in sizes.most_common() if size and counts[name] > 2][:12]:
        samples = (text(element) for element in select(page.soup, selector))
        lines.append(f"{counts[selector]:,} of {selector}, such as {next(filter(None, samples), '')[:100]!r}")
    return lines
