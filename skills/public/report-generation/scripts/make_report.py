"""Makes a DOCX and a PDF report from Markdown."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from charset_normalizer import from_bytes
from report.markdown import parse
from report.model import PAPERS, ReportError
from report.pdf import write_pdf
from report.sources import add_sources
from report.word import write_docx

MAX_BYTES = 2**20
FORMATS = [".docx", ".pdf"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("markdown", type=Path)
    parser.add_argument("output", type=Path, help="NAME for both formats, or NAME.docx or NAME.pdf")
    parser.add_argument("--paper", choices=PAPERS, default="a4", type=str.lower)
    parser.add_argument("--sources-title", help="the heading of the list of sources")
    parser.add_argument("--font", type=Path, action="append", default=[], help="for characters that the PDF lacks")
    options = parser.parse_args()
    output = options.output / options.markdown.stem if options.output.is_dir() else options.output
    paths = [output] if output.suffix.lower() in FORMATS else [Path(f"{output}{ending}") for ending in FORMATS]
    try:
        report, paper = parse(read(options.markdown), options.markdown.parent), PAPERS[options.paper]
        add_sources(report, options.sources_title)
        output.parent.mkdir(parents=True, exist_ok=True)
        for path in paths:
            is_pdf = path.suffix.lower() == ".pdf"
            path.write_bytes(write_pdf(report, paper, options.font) if is_pdf else write_docx(report, paper))
            print(f"Wrote {path}")
    except (ReportError, OSError) as error:
        sys.exit(f"Error: {error}")
    for warning in report.warnings:
        print(f"WARNING: {warning}")


def read(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise ReportError(f"{path} is over 1 MiB. Put long tables in a workbook, and pictures in files.")
    data = path.read_bytes()
    try:
        # JSON's rule tells the forms of Unicode apart.
        text = data.decode(json.detect_encoding(data))
    except UnicodeError:
        guess = from_bytes(data, cp_isolation=["cp1252", "cp1251", "gb18030", "cp932"]).best()
        if guess is None:
            raise ReportError(f"{path} is not Markdown text. Save it as UTF-8.") from None
        print(f"WARNING: {path} is not UTF-8, and was read as {guess.encoding}. Check its letters.")
        text = str(guess)
    if "\0" in text:
        raise ReportError(f"{path} is not Markdown text: it has zero bytes.")
    return text


if __name__ == "__main__":
    main()
