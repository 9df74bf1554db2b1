"""Reads pages from files or from the web, as a polite client does."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.robotparser import RobotFileParser

import requests
from bs4 import BeautifulSoup
from bs4.dammit import EncodingDetector, UnicodeDammit

AGENT = "Brocket"
MAX_BYTES = 20 * 2**20
SECONDS = 30


class ScrapeError(Exception):
    """The message says what went wrong, and what to do about it."""


@dataclass
class Page:
    soup: Any
    base: str

    def absolute(self, reference: str) -> str:
        try:
            return urljoin(self.base, reference.strip())
        except ValueError:
            return reference


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


class Browser:
    def __init__(self, pause: float) -> None:
        self._pause, self._ready = pause, 0.0
        self._robots: dict[str, RobotFileParser] = {}
        self._session = requests.Session()
        self._session.headers["User-Agent"] = AGENT

    def open(self, source: str, base: str = "") -> Page:
        """`base` is where a saved page came from."""
        charset = None
        if is_url(source):
            data, response = self._visit(source)
            base, kind = response.url, response.headers.get("Content-Type", "text/html")
            if not re.search("html|xml|text/plain", kind):
                raise ScrapeError(f"{source} is {kind}, not a page. Download it with curl, and read the file.")
            charset = found[1] if (found := re.search(r'(?i)charset="?([\w-]+)', kind)) else None
        elif not Path(source).is_file():
            raise ScrapeError(f"There is no file {source}. A URL starts with https://.")
        elif Path(source).stat().st_size > MAX_BYTES:
            raise ScrapeError(f"{source} is over {MAX_BYTES >> 20} MiB.")
        else:
            data = Path(source).read_bytes()
        page = Page(BeautifulSoup(_decode(data, charset), "lxml"), base)
        if declared := page.soup.find("base", href=True):
            page.base = page.absolute(declared["href"])
        for unseen in page.soup.select('script, style, template, [hidden], [style*="display:none"]'):
            unseen.extract()
        return page

    def _visit(self, url: str) -> tuple[bytes, Any]:
        site = urljoin(url, "/robots.txt")
        if site not in self._robots:
            text, response = self._get(site)
            self._robots[site] = RobotFileParser()
            self._robots[site].parse(text.decode("utf-8-sig", "replace").splitlines() if response.ok else [])
        if not self._robots[site].can_fetch(AGENT, url):
            raise ScrapeError(f"The site's robots.txt asks programs not to read {url}. Tell the user.")
        time.sleep(max(0.0, self._ready - time.monotonic()))
        data, response = self._get(url)
        self._ready = time.monotonic() + max(self._pause, float(self._robots[site].crawl_delay(AGENT) or 0))
        if not response.ok:
            # The network policy gives its reason as plain text.
            is_plain = response.headers.get("Content-Type", "").startswith("text/plain")
            said = data[:300].decode(errors="replace") if is_plain else ""
            raise ScrapeError(f"{url} answered {response.status_code} {response.reason}. {said}".strip())
        return data, response

    def _get(self, url: str) -> tuple[bytes, Any]:
        data, deadline = bytearray(), time.monotonic() + SECONDS
        try:
            with self._session.get(url, timeout=SECONDS, stream=True) as response:
                for chunk in response.iter_content(16_384):
                    data += chunk
                    if len(data) > MAX_BYTES or time.monotonic() > deadline:
                        raise ScrapeError(f"{url} is over {MAX_BYTES >> 20} MiB, or took over {SECONDS} s.")
        except requests.RequestException as error:
            raise ScrapeError(f"Cannot reach {urlsplit(url).netloc}: {error}") from None
        return bytes(data), response


def _decode(data: bytes, charset: str | None) -> str:
    """In a browser's order. Pages that claim Latin-1 or GB2312 mean their Windows supersets."""
    data, by_mark = EncodingDetector.strip_byte_order_mark(data)
    named = (by_mark, charset, EncodingDetector.find_declared_encoding(data, is_html=True), "utf-8", "cp1252")
    wider = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}
    return UnicodeDammit(data, [wider.get(name.lower(), name) for name in named if name]).unicode_markup or ""
