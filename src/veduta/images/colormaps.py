"""Colour maps as tables, and the colour bars that explain them."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.images.srgb import linear_to_srgb, srgb_bytes, srgb_to_linear

#: The intervals of a table. It has one more row.
STEPS = 1024

# Lightness, chroma and hue in degrees at even steps, in Björn Ottosson's Oklab. Lightness changes at a steady
# rate. The first two follow the course of the maps of those names by Stéfan van der Walt and Nathaniel Smith,
# and the third that of Kenneth Moreland's. They resemble those, and do not reproduce their numbers.
_PATHS = {
    "viridis": [
        (0.285, 0.135, 318),
        (0.443, 0.105, 272),
        (0.601, 0.097, 191),
        (0.759, 0.175, 145),
        (0.917, 0.185, 102),
    ],
    "magma": [
        (0.06, 0.03, 270),
        (0.288, 0.145, 298),
        (0.516, 0.17, 346),
        (0.745, 0.155, 395),
        (0.973, 0.078, 468),
    ],
    "coolwarm": [(0.48, 0.18, 270), (0.69, 0.135, 266), (0.9, 0.0, 266), (0.69, 0.135, 38), (0.48, 0.19, 23)],
}
NAMES = (*_PATHS, "grey", "gray")

_CONES_FROM_OKLAB = ((1, 0.3963378, 0.2158038), (1, -0.1055613, -0.0638542), (1, -0.0894842, -1.2914855))
_RGB_FROM_CONES = (
    (4.0767417, -3.3077116, 0.2309699),
    (-1.268438, 2.6097574, -0.3413194),
    (-0.0041961, -0.7034186, 1.7076147),
)


@functools.cache
def named_table(name: str) -> NDArray[np.float32]:
    """(STEPS + 1, 3) linear colours, for one of NAMES."""
    if name not in _PATHS:
        return table_through(np.array([[0.0] * 3, [1.0] * 3]))
    lightness, chroma, hue = np.array(_PATHS[name]).T
    if chroma.all():  # go round the hues, since a straight line between two would dull them
        lightness, chroma, hue = _resampled(np.stack([lightness, chroma, hue], axis=1)).T
    oklab = np.stack([lightness, chroma * np.cos(np.radians(hue)), chroma * np.sin(np.radians(hue))], axis=1)
    return _table((_resampled(oklab) @ np.transpose(_CONES_FROM_OKLAB)) ** 3 @ np.transpose(_RGB_FROM_CONES))


def table_through(colors: NDArray[Any]) -> NDArray[np.float32]:
    """The table that passes at even steps through (N, 3) linear colours, and blends them in sRGB."""
    return _table(srgb_to_linear(_resampled(linear_to_srgb(colors))))


def _resampled(rows: NDArray[Any]) -> NDArray[np.float64]:
    wanted, given = np.linspace(0, 1, STEPS + 1), np.linspace(0, 1, len(rows))
    return np.stack([np.interp(wanted, given, column) for column in rows.T], axis=1)


def _table(colors: NDArray[Any]) -> NDArray[np.float32]:
    table: NDArray[np.float32] = np.clip(colors, 0, 1).astype(np.float32)
    table.setflags(write=False)
    return table


def ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    """Round numbers from `low` to `high`, no more than `most` + 1 of them, and their labels."""
    if low == high:
        return [(low, f"{low:g}")]
    low, high = sorted((low, high))
    exponent = math.floor(math.log10((high - low) / most))
    step = next(s * 10.0**exponent for s in (1, 2, 5, 10) if s * 10.0**exponent * most >= high - low)
    numbers = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    digits = max(math.floor(math.log10(max(-low, high))) - exponent + 1, 6)
    return [(number * step, f"{number * step:.{min(digits, 17)}g}") for number in numbers]


def draw_colorbar(
    table: NDArray[np.float32], low: float, high: float, height: int, label: str | None, ink: tuple[int, ...]
) -> NDArray[np.uint8]:
    """(height, W, 4): an upright bar, `high` on top, on a transparent ground as wide as its text needs."""
    from PIL import Image, ImageDraw

    from veduta.images.fonts import font_for

    em, title = max(height // 32, 10), " ".join((label or "").split())
    font, pad = font_for(title, em), em // 2
    top = min(em * (3 if label else 1), height // 4)
    length, left, right = height - top - min(em, height // 4), pad, pad + 3 * em // 2
    marks = ticks(low, high, min(max(length // (3 * em), 3), 8))
    widest = max(font.getlength(text) for _, text in marks)
    width = math.ceil(max(right + pad + widest, left + font.getlength(title))) + pad

    cover = Image.new("L", (width, height))
    pen = ImageDraw.Draw(cover)
    pen.text((left, pad), title, 255, font)
    pen.rectangle((left - 1, top - 1, right, top + length), outline=255)
    for value, text in marks:
        row = top + round((length - 1) * ((high - value) / (high - low) if high != low else 0.5))
        pen.line((right, row, right + pad // 2 + 1, row), 255)
        pen.text((right + pad + 1, row), text, 255, font, anchor="lm")
    picture = np.empty((height, width, 4), np.uint8)
    picture[..., :3], picture[..., 3] = ink, np.asarray(cover)
    bar = picture[top : top + length, left:right]
    bar[..., :3] = srgb_bytes(table[np.rint(np.linspace(STEPS, 0, length)).astype(int)])[:, None]
    bar[..., 3] = 255
    return picture


def over_color(picture: NDArray[np.uint8], ground: tuple[int, ...]) -> NDArray[np.uint8]:
    """An RGBA picture over one RGBA colour."""
    from PIL import Image

    front = Image.fromarray(picture)
    return np.asarray(Image.alpha_composite(Image.new("RGBA", front.size, ground), front))
