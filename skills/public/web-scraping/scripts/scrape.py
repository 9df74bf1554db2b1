"""Takes tables, links or repeated items out of web pages or saved HTML."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

from scraper import extract
from scraper.extract import Record
from scraper.output import write
from scraper.pages import Browser, Page, ScrapeError, is_url


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["look", "table", "links", "items"])
    parser.add_argument("source", help="a URL or a file")
    parser.add_argument("--number", type=int, default=1, help="which table")
    parser.add_argument("--match", default="", help="a regular expression for the links' addresses")
    parser.add_argument("--each", help="a CSS selector for the items")
    parser.add_argument("--field", action="append", default=[], help="NAME=SELECTOR or NAME=SELECTOR@ATTRIBUTE")
    parser.add_argument("--next", help="a CSS selector for the link to the next page")
    parser.add_argument("--pages", type=int, default=10, help="the most pages to read with --next")
    parser.add_argument("--pause", type=float, default=1.0, help="seconds between pages")
    parser.add_argument("--base", default="", help="the address that a saved page came from")
    parser.add_argument("--out", type=Path, help="NAME.csv or NAME.json")
    options = parser.parse_args()
    if options.what == "items" and not options.each:
        parser.error("items needs --each SELECTOR. `look` suggests some.")
    if options.out and options.out.suffix.lower() not in (".csv", ".json"):
        parser.error("--out must end in .csv or .json")
    return options


def take(page: Page, options: argparse.Namespace) -> list[Record]:
    if options.what == "table":
        return extract.table(page, options.number)
    if options.what == "links":
        return extract.links(page, re.compile(options.match))
    return extract.items(page, options.each, options.field)


def following(page: Page, selector: str | None) -> str | None:
    found = extract.select(page.soup, selector) if selector else []
    link = found and (found[0] if found[0].has_attr("href") else found[0].find("a", href=True))
    # A page must not be able to name a file of ours.
    return url if link and is_url(url := page.absolute(link["href"]).partition("#")[0]) else None


def crawl(browser: Browser, page: Page, options: argparse.Namespace) -> list[Record]:
    records, seen = take(page, options), {options.source, page.base}
    count = 1
    while (url := following(page, options.next)) and url not in seen:
        if count >= options.pages:
            print(f"WARNING: Stopped at the limit of --pages. The next is {url}")
            break
        if options.out:
            # The command may be ended at its time limit.
            write(records, options.out)
        seen.add(url)
        try:
            page = browser.open(url)
            records += take(page, options)
        except ScrapeError as error:
            print(f"WARNING: The rows are incomplete. Page {count + 1} failed: {error}")
            break
        count += 1
    print(f"Rows: {len(records):,}. Pages: {count}.")
    return records


def main() -> None:
    options = arguments()
    try:
        browser = Browser(options.pause)
        page = browser.open(options.source, options.base)
        if options.what == "look":
            print("\n".join(extract.overview(page)))
            return
        records = crawl(browser, page, options)
        if not records:
            raise ScrapeError("Nothing matched. Try `look`. If the data is not there, a script fills the page in.")
        if options.out:
            write(records, options.out)
            print(f"Wrote {options.out}")
    except (ScrapeError, OSError, ValueError, re.error) as error:
        sys.exit(f"Error: {error}")
    for record in records[: 3 if options.out else 20]:
        print(str(record)[:500])
    for name in records[0]:
        if (empty := sum(not record.get(name) for record in records)) * 2 > len(records):
            print(f"WARNING: {name!r} is empty in {empty:,} rows.")


if __name__ == "__main__":
    main()
