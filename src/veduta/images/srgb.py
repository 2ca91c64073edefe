"""The sRGB transfer function (IEC 61966-2-1), and the marker for colours that do not use it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from veduta import checks

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


def srgb_to_linear(encoded: ArrayLike) -> NDArray[np.floating[Any]]:
    """Decode sRGB values in 0-1 to linear light. Any shape; float32 stays float32."""
    values = np.asarray(encoded)
    # `where` evaluates both sides, so the power must never see a negative number.
    curved = ((np.maximum(values, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.asarray(np.where(values <= 0.04045, values / 12.92, curved))


def linear_to_srgb(light: ArrayLike) -> NDArray[np.floating[Any]]:
    """Encode linear light in 0-1 as sRGB in 0-1. Any shape; float32 stays float32."""
    values = np.asarray(light)
    curved = 1.055 * np.maximum(values, 0.0031308) ** (1 / 2.4) - 0.055
    return np.asarray(np.where(values <= 0.0031308, values * 12.92, curved))


def srgb_bytes(light: ArrayLike) -> NDArray[np.uint8]:
    """Linear values of any shape, clipped, as sRGB bytes."""
    return np.asarray(np.rint(255 * linear_to_srgb(np.clip(light, 0, 1))), np.uint8)


def rgba_bytes(colors: ArrayLike) -> NDArray[np.uint8]:
    """(..., 4) linear colours as C-contiguous bytes: sRGB, and alpha as it is."""
    encoded = np.ascontiguousarray(srgb_bytes(colors))
    encoded[..., 3] = np.rint(255 * np.clip(np.asarray(colors)[..., 3], 0, 1))
    return encoded


@dataclass(frozen=True, eq=False)
class Linear:
    """An array of colours in linear light. Whatever receives it checks and copies `values`."""

    values: NDArray[Any]


def linear(array: ArrayLike | Linear) -> Linear:
    """Mark an array of colours (per vertex, or an image) as linear light rather than sRGB."""
    return array if isinstance(array, Linear) else Linear(checks.as_array("array", array))
