"""Numbers a report's web links and lists them at its end, since a link is of no use on paper."""

from __future__ import annotations

import re
from itertools import groupby
from urllib.parse import urlsplit

from .model import Heading, Item, Report, Span, plain

OWN_LIST = re.compile(
    r"(?i)sources|references|bibliography|quellen|références|fuentes|fonti|источники|πηγές|参考文献|参考资料|来源|出典"
)


def add_sources(report: Report, title: str | None) -> None:
    own_title, described = _take_own_list(report)
    names: dict[str, str] = {}
    for spans in report.texts():
        marked = []
        for link, group in groupby(spans, key=lambda span: span.link):
            parts = list(group)
            if not link or link.lower().startswith("mailto:"):
                marked += parts
                continue
            name = plain(parts).strip()
            # The writer's own number would disagree with the list.
            is_number = re.fullmatch(r"\[\d{1,3}\]|\^?\d{1,2}", name) is not None
            names[link] = names.get(link) or ("" if is_number or "://" in name else name)
            mark = Span(f"[{list(names).index(link) + 1}]", raised=True, link=link)
            marked += [mark] if is_number else [*parts, mark]
        spans[:] = marked
    names.update((link, name or names.get(link, "")) for link, name in described.items())
    if names:
        report.blocks.append(Heading([Span(title or own_title or "Sources")], 1))
    for number, (link, name) in enumerate(names.items(), 1):
        spans = [Span(f"{name or urlsplit(link).hostname}\n"), Span(link, link=link)]
        report.blocks.append(Item(spans, 1, number, number == 1))


def _take_own_list(report: Report) -> tuple[str | None, dict[str, str]]:
    """Removes a closing list of sources, so that there are not two. Gives its heading, and its text for each link."""
    described: dict[str, str] = {}
    for at in reversed(range(len(report.blocks))):
        block = report.blocks[at]
        if isinstance(block, Heading) and described and OWN_LIST.fullmatch(plain(block.spans)):
            del report.blocks[at:]
            return plain(block.spans), dict(reversed(described.items()))
        if not isinstance(block, Item) or len(links := {span.link for span in block.spans if span.link}) != 1:
            break
        link = links.pop()
        described[link] = plain(block.spans).replace(link, "").strip(" :,-–")
    return None, {}
