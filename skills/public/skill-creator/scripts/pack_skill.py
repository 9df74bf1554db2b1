"""Checks a skill's folder, and packs it as NAME.skill."""

from __future__ import annotations

import argparse
import io
import sys
import zipfile
from pathlib import Path

from skill_rules import contents, faults

MAX_PACKED_BYTES = 16 * 2**20


def pack(folder: Path) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in contents(folder):
            archive.write(path, path.relative_to(folder.parent))
    return file.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path, nargs="?", help="the folder to put it in, or NAME.skill")
    options = parser.parse_args()
    folder = options.folder.resolve()
    try:
        if found := list(faults(folder)):
            sys.exit("\n".join(f"Error: {fault}" for fault in found))
        print(f"{folder.name} is valid:", ", ".join(str(path.relative_to(folder)) for path in contents(folder)[:50]))
        if options.output:
            packed = pack(folder)
            if len(packed) > MAX_PACKED_BYTES:
                sys.exit(f"Error: It packs to over {MAX_PACKED_BYTES >> 20} MiB, which is more than can be installed.")
            path = options.output if options.output.suffix == ".skill" else options.output / f"{folder.name}.skill"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(packed)
            print(f"Wrote {path}")
    except OSError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
