"""Makes the slides."""

from __future__ import annotations

import copy
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.text import MSO_ANCHOR
from pptx.util import Pt

from . import template
from .arrange import Page, Text, arrange
from .figures import add_figures
from .fit import largest_size
from .model import Box, Chart, Figures, OutlineError, Run, Slide
from .native_charts import add_chart
from .pictures import add_picture
from .tables import TablePage, add_table
from .text import add_lines, add_runs


class Deck:
    def __init__(self, theme: str, accent: str | None) -> None:
        self.file = template.new_deck(theme, accent)
        self.warnings: list[str] = []
        self._ink_on_accent = template.on_accent(theme, accent)

    def add(self, slide: Slide) -> None:
        if slide.kind != "content":
            if self._opening(slide):
                return
            # More than a subtitle gets a slide of its own.
            slide = replace(slide, notes="")
        pages = arrange(slide)
        if len(pages) > 1:
            self.warnings.append(f"{slide.title!r} (line {slide.line}) did not fit, and took {len(pages)} slides.")
        for at, page in enumerate(pages, 1):
            made = self._slide(page.layout, slide.notes if at == 1 else "")
            title = f"{slide.title} ({at}/{len(pages)})" if len(pages) > 1 else slide.title
            _fit(made.shapes.title, [Run(title, bold=True)], template.TITLE_SIZE, 20, template.TITLE, slide)
            self._fill(made, page, slide)
            if slide.source:
                _source(made, slide)

    def save(self, path: Path, title: str) -> None:
        about = self.file.core_properties
        about.title, about.author, about.last_modified_by, about.comments = title[:255], "", "", ""
        about.created = about.modified = datetime.now(timezone.utc)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.file.save(str(path))

    def _slide(self, layout_name: str, notes: str) -> Any:
        layout = self.file.slide_layouts.get_by_name(layout_name)
        made = self.file.slides.add_slide(layout)
        if layout_name != template.COVER:
            number = copy.deepcopy(layout.element.xpath(".//p:sp[.//p:ph[@type='sldNum']]")[0])
            number.xpath(".//p:cNvPr")[0].set("id", "20")
            number.xpath(".//a:fld/a:t")[0].text = str(len(self.file.slides))
            made.shapes[-1].element.addnext(number)
        if notes:
            made.notes_slide.notes_text_frame.text = notes
        return made

    def _opening(self, slide: Slide) -> bool:
        """Says whether that took all that the slide has."""
        made = self._slide(template.COVER if slide.kind == "cover" else template.SECTION, slide.notes)
        title, subtitle = made.placeholders[0], made.placeholders[1]
        _fit(title, [Run(slide.title, bold=True)], template.LARGE_TITLE_SIZE, 28, template.LARGE_TITLE, slide)
        # A link's colour cannot be read on the cover.
        runs = [run._replace(link=None) for line in slide.lines for run in [Run("\n"), *line.runs]][1:]
        is_all = not slide.exhibits and not slide.source and all(line.level is None for line in slide.lines)
        if runs and is_all:
            _fit(subtitle, runs, template.SUBTITLE_SIZE, 16, template.SUBTITLE, slide)
        else:
            subtitle.element.getparent().remove(subtitle.element)
        return is_all

    def _fill(self, made: Any, page: Page, slide: Slide) -> None:
        for at, (content, box) in enumerate(page.parts, 1):
            if isinstance(content, Figures):
                add_figures(made.shapes, content, box, slide.line)
                continue
            holder = made.placeholders[at]
            if isinstance(content, Text):
                if box != template.PLACES[page.layout][at]:
                    template.place(holder, box)
                if content.on_card:
                    _card(holder)
                # Spread out, the lines of two cards would not be level.
                add_lines(holder, content.lines, content.size, None if content.on_card else box)
                continue
            if isinstance(content, TablePage):
                shape = add_table(made.shapes, content, box, self._ink_on_accent)
            elif isinstance(content, Chart):
                shape = add_chart(made.shapes, content, box)
            else:
                shape = add_picture(made.shapes, content, box, slide.line)
            # It takes the placeholder's place, as it does when a person inserts it.
            shape.element.xpath("./*/p:nvPr")[0].insert(0, holder.element.ph)
            holder.element.getparent().replace(holder.element, shape.element)


def _fit(shape: Any, runs: list[Run], usual: int, least: int, box: Box, slide: Slide) -> None:
    size = largest_size(runs, range(usual, least - 1, -2), box)
    if size is None:
        raise OutlineError(slide.line, "this slide's title or subtitle is too long. Move some of it to the notes.")
    add_runs(shape.text_frame.paragraphs[0], runs, None if size == usual else size)


def _card(shape: Any) -> None:
    shape.fill.solid()
    shape.fill.fore_color.theme_color = MSO_THEME_COLOR.BACKGROUND_2
    frame = shape.text_frame
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = Pt(template.CARD_PAD)


def _source(made: Any, slide: Slide) -> None:
    if not largest_size(slide.source, range(11, 12), template.SOURCE):
        raise OutlineError(slide.line, "this slide's source is over two lines long. Write links as [name](address).")
    frame = made.shapes.add_textbox(*map(Pt, template.SOURCE)).text_frame
    frame.word_wrap, frame.vertical_anchor = True, MSO_ANCHOR.MIDDLE
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    add_runs(frame.paragraphs[0], slide.source, 11, MSO_THEME_COLOR.TEXT_2)
