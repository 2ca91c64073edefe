"""Single colours: numbers are linear, as in glTF, and "#rrggbb" and CSS's names are sRGB."""

import re

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.images import Linear, srgb_to_linear

Color = ArrayLike | Linear
RGB = tuple[float, float, float]
RGBA = tuple[float, float, float, float]

_SPELLINGS = 'a colour: "#rrggbb", "#rrggbbaa", a CSS name, 3 or 4 numbers, or one number for grey'


def parse_color(name: str, value: Color, *, radiance: bool = False) -> RGBA:
    """A colour as linear RGBA. Its numbers lie in 0-1, except that a `radiance` may be brighter."""
    if type(value) is float and 0 <= value <= 1:  # as most of a material's defaults are
        return value, value, value, 1.0
    if isinstance(value, str):
        return _from_hex(name, as_hex(value) or value)
    numbers = checks.as_array(name, value.values if isinstance(value, Linear) else value)
    if numbers.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be {_SPELLINGS}; got {checks.describe(value)}")
    if numbers.shape not in ((), (3,), (4,)):
        raise ValueError(f"{name} must be {_SPELLINGS}; got {checks.describe(value)}")
    channels = numbers.astype(np.float64).tolist() if numbers.ndim else [float(numbers)] * 3
    red, green, blue, alpha = [*channels, 1.0][:4]
    brightest = checks.MAX_MAGNITUDE if radiance else 1
    if not (all(0 <= channel <= brightest for channel in (red, green, blue)) and 0 <= alpha <= 1):
        expected = "finite and not negative, with alpha in 0-1" if radiance else "linear numbers in 0-1"
        raise ValueError(f"{name} must be {expected}, got {checks.describe(value)}{_respelled(channels)}")
    return red, green, blue, alpha


def parse_rgb(name: str, value: Color, *, radiance: bool = False) -> RGB:
    """Like `parse_color`, where alpha has no meaning."""
    return parse_color(name, value, radiance=radiance)[:3]


def as_hex(text: str) -> str | None:
    """Text that stands for a colour, as "#..."; None for any other, such as a file's name."""
    if text.startswith("#"):
        return text
    from PIL import ImageColor

    return "#" + bytes(ImageColor.getrgb(text)).hex() if text.lower() in ImageColor.colormap else None


def _from_hex(name: str, text: str) -> RGBA:
    if not re.fullmatch(r"#([0-9a-fA-F]{3,4}){1,2}", text) or len(text) == 8:
        raise ValueError(f"{name} must be {_SPELLINGS}; got {checks.describe(text)}")
    digits = text[1:] if len(text) > 5 else "".join(2 * digit for digit in text[1:])
    encoded = [byte / 255 for byte in bytes.fromhex(digits.ljust(8, "f"))]
    red, green, blue = srgb_to_linear(encoded[:3]).tolist()
    return red, green, blue, encoded[3]


def _respelled(channels: list[float]) -> str:
    """Advice for those who wrote an 8-bit colour."""
    if not all(0 <= channel <= 255 and channel.is_integer() for channel in channels):
        return ""
    text = "#" + bytes(map(int, channels)).hex()
    numbers = ", ".join(f"{channel:.3g}" for channel in _from_hex("", text)[: len(channels)])
    return f'; for that 8-bit sRGB colour, write "{text}" or ({numbers})'
