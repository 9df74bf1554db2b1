"""Makes a PowerPoint deck from an outline in Markdown."""

from __future__ import annotations

import argparse
import json
import re
import sys
from contextlib import suppress
from pathlib import Path

from charset_normalizer import from_bytes
from deck.build import Deck
from deck.model import OutlineError
from deck.outline import read_outline
from deck.template import THEMES

MAX_BYTES = 256 * 1024


def colour(text: str) -> str:
    if not re.fullmatch("#?[0-9a-fA-F]{6}", text):
        raise argparse.ArgumentTypeError("give six hexadecimal digits, such as 0B7A75")
    return text.lstrip("#").upper()


def read(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        sys.exit(f"Error: {path} is over {MAX_BYTES // 1024} KiB, which is too much for one deck.")
    data = path.read_bytes()
    with suppress(UnicodeError):
        return data.decode(json.detect_encoding(data))
    if legacy := from_bytes(data, cp_isolation=["cp1252", "cp1251", "gb18030", "cp932"]).best():
        print(f"WARNING: The outline is not UTF-8, and was read as {legacy.encoding}. Check its letters.")
        return str(legacy)
    sys.exit(f"Error: {path} is not an outline in Markdown. Save it as UTF-8.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outline", type=Path)
    parser.add_argument("output", type=Path, help="NAME.pptx")
    parser.add_argument("--theme", choices=THEMES, default="light")
    parser.add_argument("--accent", type=colour)
    options = parser.parse_args()
    if options.output.suffix.lower() != ".pptx":
        parser.error("the output's name must end in .pptx")
    deck = Deck(options.theme, options.accent)
    try:
        slides = read_outline(read(options.outline), options.outline.parent)
        for slide in slides:
            deck.add(slide)
        deck.save(options.output, slides[0].title)
    except (OutlineError, OSError) as error:
        sys.exit(f"Error: {error}")
    print(f"Wrote {options.output}: {len(deck.file.slides)} slides")
    for warning in deck.warnings:
        print(f"WARNING: {warning}")


if __name__ == "__main__":
    main()
