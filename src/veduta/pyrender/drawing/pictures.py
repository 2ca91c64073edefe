"""A frame's arrays in the forms that pyrender returns."""

import numpy as np
from numpy.typing import NDArray

from veduta.pyrender.drawing.cameras import DepthCurve
from veduta.simd import Array, Int32, empty, kernel


def without_alpha(rgba: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A contiguous copy. NumPy would run a short loop for each pixel."""
    pixels = rgba.shape[0] * rgba.shape[1]
    words = empty(-(-3 * pixels // 4), np.int32)
    _pack_fours(rgba.view(np.int32), words, pixels // 4)
    packed, whole = words.view(np.uint8)[: 3 * pixels].reshape(-1, 3), pixels // 4 * 4
    packed[whole:] = rgba.reshape(-1, 4)[whole:, :3]
    return packed.reshape(*rgba.shape[:2], 3)


@kernel
def _pack_fours(pixels: Array[Int32], words: Array[Int32], count: int) -> None:
    """Four pixels fill three little-endian words."""
    for i in range(count):
        a, b, c, d = pixels[4 * i], pixels[4 * i + 1], pixels[4 * i + 2], pixels[4 * i + 3]
        words[3 * i] = a & 0xFFFFFF | b << 24
        words[3 * i + 1] = b >> 8 & 0xFFFF | c << 16
        words[3 * i + 2] = c >> 16 & 0xFF | d << 8


def bend_depth(depth: NDArray[np.float32], curve: DepthCurve | None) -> NDArray[np.float32]:
    """pyrender's depth, in place."""
    if curve is not None:
        (a, b, c, d), is_seen = curve, depth != 0
        seen = depth[is_seen]
        depth[is_seen] = (a * seen + b) / (c * seen + d)
    return depth
