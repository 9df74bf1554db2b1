from __future__ import annotations

import io
import random
from itertools import combinations
from typing import Any

import openpyxl
from harness import SAMPLES, ScriptTest
from PIL import Image
from pptx import Presentation
from reportlab.lib.utils import simpleSplit


class Decks(ScriptTest):
    def build(self, outline: str | bytes, *options: str) -> list[Any]:
        self.said = self.run_script("make_deck", self.file("in.md", outline), self.folder / "out.pptx", *options)
        self.deck = Presentation(str(self.folder / "out.pptx"))
        return list(self.deck.slides)

    def test_everything_is_native_and_in_a_placeholder(self) -> None:
        slides = self.build((SAMPLES / "outline.md").read_text("utf-8").replace("\n", "\r\n").encode("utf-16"))
        self.assertEqual(self.deck.slide_width * 9, self.deck.slide_height * 16)
        layouts = ["Title Slide", "Title Only", "Section Header", "Two Content", "Title and Content"]
        self.assertEqual([slide.slide_layout.name for slide in slides[:5]], layouts)
        self.assertEqual(slides[1].notes_slide.notes_text_frame.text, "Start with the result.\nPause for questions.")
        self.assertEqual([it.level for it in slides[3].placeholders[1].text_frame.paragraphs], [0, 1, 0, 0])
        self.assertEqual(slides[3].placeholders[2].chart.series[1].values, (412, 275, 204, 88))
        self.assertEqual(slides[5].placeholders[2].table.cell(4, 2).text, "114,450")
        self.assertEqual(slides[7].element.xpath(".//a:fld[@type='slidenum']/a:t/text()"), ["8"])
        for slide in slides:
            self.assertTrue(all(it.text for it in slide.placeholders if it.has_text_frame))
            self.assertEqual(len({shape.shape_id for shape in slide.shapes}), len(slide.shapes))

    def test_text_stays_text_even_in_a_charts_workbook(self) -> None:
        text = "=A1&<b> 销售 {x}"
        table = f"| a | {text} |\n|-|-|\n| {text} | 1 |\n"
        slides = self.build(f"## {text}\x07\n- {text}\nChart: pie, {text}\n{table}Notes: {text}\n## b\n{table}")
        chart = slides[0].placeholders[2].chart
        found = [slides[0].shapes.title.text, slides[0].placeholders[1].text, chart.plots[0].categories[0]]
        found += [slides[0].notes_slide.notes_text_frame.text, slides[1].placeholders[1].table.cell(1, 0).text]
        self.assertEqual(found, [text] * 5)
        sheet = openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob))["Sheet1"]
        self.assertEqual([(sheet[at].value, sheet[at].data_type) for at in ("B1", "A2")], [(text, "s")] * 2)

    def test_a_photo_stands_upright_and_keeps_its_shape(self) -> None:
        turned = Image.Exif()
        turned[0x0112] = 6
        Image.new("RGB", (1200, 600)).save(self.folder / "a.jpg", exif=turned)
        picture = self.build("## a\n![A shop](a.jpg)", "--theme", "dark", "--accent", "#0b7a75")[0].placeholders[1]
        self.assertAlmostEqual(picture.height / picture.width, 2, 2)
        self.assertEqual(picture.element.xpath(".//p:cNvPr/@descr"), ["A shop"])

    def test_a_long_table_repeats_its_header(self) -> None:
        slides = self.build("## T\n| a | b |\n|-|-|\n" + "".join(f"| {at} | |\n" for at in range(25)))
        tables = [[row.cells[0].text for row in slide.placeholders[1].table.rows] for slide in slides]
        self.assertEqual([rows[0] for rows in tables], ["a"] * 3)
        self.assertEqual([cell for rows in tables for cell in rows[1:]], list(map(str, range(25))))
        self.assertEqual(slides[1].shapes.title.text, "T (2/3)")
        self.assertIn("did not fit, and took 3 slides", self.said)

    def test_any_amount_of_text_is_kept_and_nothing_overflows_or_overlaps(self) -> None:
        dice, words, outline = random.Random(1), [], ""
        table = "\n| a | b |\n|-|-|\n| x | 1 |\n"
        for _ in range(25):
            outline += "\n## Title\n"
            for _ in range(dice.choice([1, 3, 6, 14])):
                more = [
                    dice.choice(["il", "WM", "text"]) * dice.randint(1, 3)
                    for _ in range(dice.choice([2, 5, 12, 12, 25]))
                ]
                more *= dice.choice([1] * 20 + [20])
                outline += dice.choice(["- ", "- ", "  - ", "1. ", "\n", "### "]) + " ".join(more) + "\n"
                words += more
            outline += dice.choice(["", "", table, f"Chart: bar{table}", "Figures:\n- **5** things\n"])
        found = []
        for slide in self.build(outline):
            for shape in slide.shapes:
                self.assertLessEqual(shape.top + shape.height, self.deck.slide_height)
                if shape.is_placeholder and shape.has_text_frame and shape.placeholder_format.idx in (1, 2):
                    self.assertLessEqual(height_of(shape), shape.height.pt)
                    found += shape.text.split()
            for a, b in combinations(slide.shapes, 2):
                beside = a.left + a.width <= b.left or b.left + b.width <= a.left
                self.assertTrue(beside or a.top + a.height <= b.top or b.top + b.height <= a.top, (a.name, b.name))
        self.assertEqual(found, words)

    def test_faults_name_their_line(self) -> None:
        chart = "## a\nChart: {}\n| k | v |\n|-|-|\n| x | {} |\n| y | 2 |".format
        for text, cause in [
            ("hello\n## a", "Line 1: an outline starts with"),
            ("", "between 1 and 200 slides"),
            ("## a\n" * 201, "this one has 201"),
            ("## a\n\n![x](gone.png)", "Line 3: there is no picture gone.png"),
            ("## a\n![x](in.md)", "must be a PNG or JPEG"),
            ("## a\nChart: bar\n- x", "Line 2: a Markdown table"),
            (chart("radar", 1), "one of column, bar"),
            (chart("bar", "1,5"), "write '1,5' in row 'x' like 1234.5"),
            (chart("bar", "5%"), "all in one unit"),
            (chart("pie", -1), "negative"),
            (chart("bar", "1 | 2"), "Line 5: this row is wider"),
            ("## " + "long " * 80, "too long"),
            ("## a\n" + "> " * 500, "nested too deeply"),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.refusal("make_deck", self.file("in.md", text), self.folder / "out.pptx"))
        self.assertFalse((self.folder / "out.pptx").exists())


def height_of(shape: Any) -> float:
    """From what the file says, with lines broken by ReportLab and not by the script."""
    frame, height = shape.text_frame, 0.0
    inset = frame.margin_left.pt * 2 if shape.element.xpath(".//a:bodyPr/@lIns") else 0
    for paragraph in frame.paragraphs:
        font = paragraph.runs[0].font
        size = font.size.pt if font.size else 24 - 2 * paragraph.level
        width = shape.width.pt - inset - (0 if paragraph._p.xpath(".//a:buNone") else 28 * (paragraph.level + 1))
        lines = simpleSplit(
            paragraph.text.replace("\v", "\n"), "Helvetica-Bold" if font.bold else "Helvetica", size, width
        )
        height += paragraph.space_before.pt + len(lines) * size * 1.2
    return height + inset
