from __future__ import annotations

import random
from pathlib import Path
from unittest.mock import patch

import docx
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from harness import ScriptTest
from PIL import Image
from pypdf import PdfReader


class Reports(ScriptTest):
    def build(self, markdown: str | bytes, *options: object) -> tuple[str, str]:
        """The words of the DOCX and of the PDF."""
        self.said = self.run_script("make_report", self.file("in.md", markdown), self.folder / "v1.2", *options)
        self.word, self.pdf = docx.Document(str(self.folder / "v1.2.docx")), PdfReader(self.folder / "v1.2.pdf")
        paragraphs = ["".join(it.xpath(".//w:t/text()")) for it in self.word.element.xpath("//w:p")]
        pages = [page.extract_text() for page in self.pdf.pages]
        return " ".join(" ".join(paragraphs).split()), " ".join(" ".join(pages).split())

    def test_structure_is_real_and_pages_are_numbered(self) -> None:
        Image.new("RGBA", (400, 200)).save(self.folder / "a b.webp")
        rows = "".join(f"| row{at} | {at},000 |\n" for at in range(70))
        text = "# Title\n*Sub*\n\n## One\n1. a\n   - b\n\n![Cap](<a b.webp>)\n\n#### Deep\n3. c\n\n"
        self.build(f"{text}| Name | Sum |\n|-|-|\n{rows}")
        styles = ["Title", "Subtitle", "Heading 1", *["List Paragraph"] * 2, "Normal", "Caption", "Heading 3"]
        self.assertEqual([it.style.name for it in self.word.paragraphs], [*styles, "List Paragraph"])
        self.assertEqual(len(set(self.word.element.xpath("//w:numId/@w:val"))), 3)
        self.assertEqual(self.word.tables[0].cell(70, 1).paragraphs[0].alignment.name, "RIGHT")
        self.assertIn("PAGE", self.word.sections[0].footer.paragraphs[0]._p.xml)
        self.assertEqual((len(self.word.inline_shapes), len(self.pdf.pages[0].images)), (1, 1))
        self.assertEqual([self.pdf.outline[0].title, self.pdf.outline[1][0].title], ["One", "Deep"])
        self.assertEqual(self.pdf.pages[1].extract_text().split()[:4], ["Title", "2", "Name", "Sum"])

    def test_text_stays_text_in_every_place(self) -> None:
        text = '<img src="/etc/passwd"/> <b>R&D</b> Ελλάδα Привет {x} %s'
        markdown = f"# {text}\n\n## {text}\n\n- {text}\n\n> {text}\x07\n\n| {text} |\n|-|\n\n```\n{text}\n```\n"
        for words in self.build(markdown + "[a](javascript:x) [b](file:///etc/passwd) [c](#d)"):
            self.assertGreaterEqual(words.count(text), 6, words)
        self.assertEqual(self.word.element.xpath("//w:hyperlink"), [])
        self.assertNotIn("/Annots", self.pdf.pages[0])

    def test_each_address_is_one_source_and_a_list_of_the_writers_is_merged(self) -> None:
        a, b, c = (f"https://{name}.example/?x=1&y=2" for name in "abc")
        text = f"See [**Al**pha]({a}), [7]({b}) and [again]({a}).\n\n## Quellen\n- [Gamma]({c}), 2024\n- [Beta]({b})\n"
        for words in self.build(text):
            self.assertRegex(words, r"See Alpha ?\[1\] ?, ?\[2\] and again ?\[1\] ?\. Quellen")
            self.assertRegex(words, r"Alpha ?https://a.* Beta ?https://b.* Gamma, 2024 ?https://c")
        self.assertEqual({it.get_object()["/A"]["/URI"] for it in self.pdf.pages[0]["/Annots"]}, {a, b, c})

    def test_cjk_is_set_from_an_installed_font_or_reported(self) -> None:
        text = "销售" * 80
        with patch("report.fonts.FOLDERS", [self.folder / "fonts"]):
            self.assertEqual(self.build(text)[0], text)
            self.assertIn("No font here has 售销", self.said)
            self.file("fonts/broken.ttf", "no font")
            make_font(self.folder / "fonts/cjk.otf", "销售")
            self.assertIn(text, self.build(text)[1].replace(" ", ""))
            self.assertNotIn("WARNING", self.said)
            self.assertGreater(len(self.pdf.pages[0].extract_text().splitlines()), 3)

    def test_right_to_left_text_is_reported(self) -> None:
        self.build("שלום")
        self.assertIn("Hand over the DOCX", self.said)

    def test_what_is_taller_than_a_page_goes_on_to_the_next(self) -> None:
        long, link = "word " * 1100, "销销销销[销](https://a.example)" * 300
        make_font(self.folder / "cjk.otf", "销")
        for words in self.build(f"{link}\n\n> {link}", "--font", self.folder / "cjk.otf"):
            self.assertEqual(words.count("销"), 3001)
        for words in self.build(f"> {long}\n\n| a | b |\n|-|-|\n| {long} | x |\n\n```\n" + "word\n" * 90 + "```"):
            self.assertEqual(words.count("word"), 2290)

    def test_windows_files_read_alike(self) -> None:
        for encoding in ("utf-8-sig", "utf-16", "cp1252"):
            self.assertEqual(self.build("# Café\r\n\r\nIt’s good.\r\n".encode(encoding))[0], "Café It’s good.")

    def test_faults_name_their_line(self) -> None:
        for text, cause in [
            ("a\n\n![x](gone.png)", "Line 3: there is no picture"),
            ("![x](in.md)", "must be a PNG or JPEG"),
            ("![x](https://a.example/x.png)", "Download it"),
            ("| a |\n|-|\n| 1 | 2 |", "Line 3 has more cells"),
            ("> " * 500 + "deep", "levels deep"),
            (" \n", "is empty"),
            ("x" * 2**21, "over 1 MiB"),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.refusal("make_report", self.file("in.md", text), self.folder / "out"))

    def test_any_jumble_of_markdown_keeps_its_words(self) -> None:
        marks = [
            "\n\n# ",
            "\n### ",
            "\n- ",
            "\n  1. ",
            "\n> ",
            "**",
            "*",
            "`",
            "~~",
            "\n\n",
            "<br>",
            "<b>",
            "&",
            "\\",
            "\n-\n",
        ]
        marks += [
            "\n\n| a | |\n|-|-|\n| | b |\n\n",
            "[](https://a.example)",
            "\n\n```\n\n```\n",
            "\n\n#\n",
            "销",
            "  \n",
        ]
        for seed in range(6):
            dice = random.Random(seed)
            text = "".join(f"{dice.choice(marks)} w{at}w " for at in range(120))
            with self.subTest(seed), patch("report.fonts.FOLDERS", []):
                for words in self.build(text):
                    self.assertEqual([at for at in range(120) if f"w{at}w" not in words.replace(" ", "")], [])


def make_font(path: Path, characters: str) -> None:
    """With PostScript outlines, as Noto's CJK fonts have."""
    pen, names = T2CharStringPen(1000, None), [".notdef", "shape"]
    pen.moveTo((100, 0))
    pen.curveTo((100, 800), (900, 800), (900, 0))
    pen.closePath()
    builder = FontBuilder(1000, isTTF=False)
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap(dict.fromkeys(map(ord, characters), "shape"))
    builder.setupCFF("Sample", {}, dict.fromkeys(names, pen.getCharString()), {})
    builder.setupHorizontalMetrics(dict.fromkeys(names, (1000, 100)))
    builder.setupHorizontalHeader()
    builder.save(path)
