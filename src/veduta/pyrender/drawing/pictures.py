"""A frame's arrays in the forms that pyrender returns."""

import numpy as np
from numpy.typing import NDArray

from veduta.pyrender.drawing.cameras import DepthCurve
from veduta.simd import empty


def without_alpha(rgba: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A contiguous copy, in two long loops. Copying a slice would run a short one for each pixel."""
    words = rgba.view(np.uint32).ravel()
    packed = empty(3 * len(words) + 1, np.uint8)
    np.ndarray(len(words), np.uint32, packed, strides=(3,))[:] = words
    packed[:-1:3] = rgba.ravel()[::4]  # each word's alpha overlapped the next pixel's red
    return packed[:-1].reshape(*rgba.shape[:2], 3)


def bend_depth(depth: NDArray[np.float32], curve: DepthCurve | None) -> NDArray[np.float32]:
    """pyrender's depth, in place."""
    if curve is not None:
        (a, b, c, d), is_seen = curve, depth != 0
        seen = depth[is_seen]
        depth[is_seen] = (a * seen + b) / (c * seen + d)
    return depth
