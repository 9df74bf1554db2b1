"""Reads a picture into a form that both Word and PDF show."""

from __future__ import annotations

import io
from pathlib import Path

from PIL import Image, ImageOps

from .model import Picture, ReportError

MAX_SIDE = 2400


def read_picture(source: str, folder: Path, caption: str, line: int) -> Picture:
    if "://" in source or source.startswith("data:"):
        raise ReportError(f"Line {line}: a picture must be a file. Download it, and give its path.")
    packed = io.BytesIO()
    try:
        with Image.open(folder / source) as original:
            is_photo = original.format in ("JPEG", "MPO")
            upright = ImageOps.exif_transpose(original)
        upright.thumbnail((MAX_SIDE, MAX_SIDE))
        flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright.convert("RGBA"))
        flat.convert("RGB").save(packed, "JPEG" if is_photo else "PNG", quality=90)
    except FileNotFoundError:
        raise ReportError(f"Line {line}: there is no picture {folder / source}.") from None
    except (OSError, Image.DecompressionBombError) as error:
        raise ReportError(f"Line {line}: {source} must be a PNG or JPEG picture ({error}).") from None
    return Picture(packed.getvalue(), flat.size, caption)
