"""Several pictures side by side, each with a label."""

import math

import numpy as np
from numpy.typing import NDArray

_INK, _PAPER = (32, 32, 32, 255), (240, 240, 240, 255)


def grid_for(count: int, size: tuple[int, int]) -> tuple[int, tuple[int, int]]:
    """How many columns to lay `count` pictures out in on a sheet of `size`, and the size of each."""
    columns = math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    if size[0] < size[1]:
        columns, rows = rows, columns
    if size[0] < columns or size[1] < rows:
        raise ValueError(f"size must be at least ({columns}, {rows}) for {count} views, got {size}")
    return columns, (size[0] // columns, size[1] // rows)


def labelled(picture: NDArray[np.uint8], label: str) -> NDArray[np.uint8]:
    """An RGBA picture with a tag in its top left corner, which can be read on any background."""
    from PIL import Image, ImageDraw, ImageFont

    height = max(10, min(picture.shape[:2]) // 20)
    image, font, margin = Image.fromarray(picture), ImageFont.load_default(height), height // 3
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, draw.textlength(label, font) + 2 * margin, height + 2 * margin), _PAPER)
    draw.text((margin, margin - height // 8), label, _INK, font)
    return np.asarray(image)
