"""A frame's arrays in the forms that pyrender returns."""

import numpy as np
from numpy.typing import NDArray

from veduta.pyrender.drawing.cameras import DepthCurve

_RGB = np.dtype([("red_green", np.uint16), ("blue", np.uint8)])
_RGBA = np.dtype([("red_green", np.uint16), ("blue", np.uint8), ("alpha", np.uint8)])


def without_alpha(rgba: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A contiguous copy. Taken as two fields, it is two long loops; a slice would be one for each pixel."""
    rgb = np.empty((*rgba.shape[:2], 3), np.uint8)
    for field in "red_green", "blue":
        rgb.view(_RGB)[field] = rgba.view(_RGBA)[field]
    return rgb


def bend_depth(depth: NDArray[np.float32], curve: DepthCurve | None) -> NDArray[np.float32]:
    """pyrender's depth, in place."""
    if curve is not None:
        (a, b, c, d), is_seen = curve, depth != 0
        seen = depth[is_seen]
        depth[is_seen] = (a * seen + b) / (c * seen + d)
    return depth
