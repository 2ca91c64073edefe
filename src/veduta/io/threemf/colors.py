"""3MF's colours: bytes of sRGB, and of alpha."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta.images import linear_to_srgb


def srgb_bytes(light: ArrayLike) -> NDArray[np.uint8]:
    """Linear values of any shape."""
    return np.asarray(np.rint(255 * linear_to_srgb(np.clip(light, 0, 1))), np.uint8)


def rgba_bytes(colors: ArrayLike) -> NDArray[np.uint8]:
    """(..., 4) linear colours, as a C-contiguous array."""
    encoded = np.ascontiguousarray(srgb_bytes(colors))
    encoded[..., 3] = np.rint(255 * np.asarray(colors)[..., 3])
    return encoded
