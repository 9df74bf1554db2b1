"""Pictures, whole and upright."""

from __future__ import annotations

import io
from typing import Any

from PIL import Image, ImageOps
from pptx.util import Pt

from .model import Box, OutlineError, Picture


def add_picture(shapes: Any, picture: Picture, box: Box, line: int) -> Any:
    file = io.BytesIO()
    try:
        with Image.open(picture.path) as stored:
            mode, kind = ("RGB", "JPEG") if stored.format in ("JPEG", "MPO") else ("RGBA", "PNG")
            image = ImageOps.exif_transpose(stored).convert(mode)
    except (OSError, Image.DecompressionBombError) as error:
        raise OutlineError(line, f"{picture.path.name} must be a PNG or JPEG picture ({error}).") from None
    image.thumbnail((2560, 1440))
    image.save(file, kind, quality=90)
    scale = min(box.width / image.width, box.height / image.height, 1.5)
    width, height = image.width * scale, image.height * scale
    left, top = box.left + (box.width - width) / 2, box.top + (box.height - height) / 2
    shape = shapes.add_picture(file, *map(Pt, (left, top, width, height)))
    shape.element.xpath(".//p:cNvPr")[0].set("descr", picture.description)
    return shape
