"""Colours and images as pyrender reads them: an array of integers runs to 255, and one of floats to 1."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks

Colors = NDArray[np.float32]

# Where each layout's channels lie in an RGBA image.
_CHANNELS = {"R": slice(0, 1), "RG": slice(0, 2), "GB": slice(1, 3), "RGB": slice(0, 3), "RGBA": slice(0, 4)}


def format_color_vector(value: Any, length: int, name: str = "color") -> Colors:
    """One colour of `length` channels. A single number fills them all, alpha too."""
    given = checks.as_array(name, value)
    channels = np.full(length, given) if given.ndim == 0 else given.squeeze()
    if channels.ndim != 1 or channels.dtype.kind not in "fiub":
        raise ValueError(f"{name} must be a colour: one number or a row, got {checks.describe(value)}")
    checks.finite(name, channels)
    return _fitted(channels, (length,))


def format_color_array(value: Any, shape: tuple[int, int], name: str = "colors") -> Colors:
    """A colour for each of `shape[0]` vertices. A single colour is given to them all."""
    rows = checks.array(name, value)
    if rows.ndim != 1 and rows.shape[:-1] != shape[:1]:
        raise ValueError(
            f"{name} must be one colour, or one for each of {shape[0]} vertices, got {rows.shape}"
        )
    with np.errstate(over="ignore"):  # A fit that diverges must not stop the program.
        return _fitted(rows, shape)


def color_of(length: int) -> Callable[[str, Any], Colors]:
    """The rule for an attribute that is a colour."""
    return lambda name, value: format_color_vector(value, length, name)


def _fitted(channels: NDArray[Any], shape: tuple[int, ...]) -> Colors:
    """Missing channels become 1, and extra ones are dropped."""
    result, kept = np.ones(shape, np.float32), channels[..., : shape[-1]]
    result[..., : kept.shape[-1]] = kept / np.float32(255) if kept.dtype.kind in "iu" else kept
    return result


def format_texture_source(
    texture: Any, target_channels: str | None = "RGB", name: str = "source"
) -> NDArray[np.uint8] | None:
    """A copy of an array or a Pillow image, as bytes: (H, W) for "R", and otherwise (H, W, channels)."""
    if texture is None:
        return None
    pixels = _pixels(name, texture)
    layout = checks.choice("source_channels", target_channels, _CHANNELS)
    assert layout is not None
    count = pixels.shape[2]
    if count == 2 and len(layout) > 2:
        raise ValueError(f"{name} has two channels, and cannot be read as {layout}")
    if count > 2:
        pixels = pixels[..., _CHANNELS[layout]]
    result = np.full((*pixels.shape[:2], len(layout)), 255, np.uint8)
    # Grey fills every channel but alpha.
    result[..., : 3 if count == 1 else count] = pixels[..., : len(layout)]
    return result.reshape(result.shape[:2]) if layout == "R" else result


def _pixels(name: str, image: Any) -> NDArray[Any]:
    """(H, W, channels), from 0 to 255."""
    if hasattr(image, "getpalette"):
        # The numbers that these modes store are not grey, RGB or RGBA.
        is_coded = image.mode in ("1", "P", "PA", "LA", "CMYK", "YCbCr")
        image = np.asarray(image.convert("RGBA") if is_coded else image)
    if not isinstance(image, np.ndarray) or image.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be a Pillow image or an array of numbers, got {checks.describe(image)}")
    if image.ndim not in (2, 3) or not image.size:
        raise ValueError(
            f"{name} must have shape (H, W) or (H, W, channels), none of them 0; got {image.shape}"
        )
    # Unlike `clip`, these make NaN black.
    return np.atleast_3d(np.fmin(np.fmax(image, 0), 1) * 255.0 if image.dtype.kind == "f" else image)
