"""Pixels of four bytes, the last unused: how Pillow keeps RGB, so that it can share them with an array."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from veduta.images.srgb import linear_to_srgb, srgb_to_linear
from veduta.simd import (
    WIDTH,
    Array,
    Byte,
    Int32,
    after,
    bits,
    kernel,
    lane_index,
    load,
    permute,
    store,
    where,
)

if TYPE_CHECKING:
    import PIL.Image
    from numpy.typing import NDArray


def shared_with_pillow(rgbx: NDArray[np.uint8]) -> PIL.Image.Image:
    """An image in the memory of (H, W, 4) pixels."""
    import PIL.Image

    return PIL.Image.frombuffer("RGBX", rgbx.shape[1::-1], rgbx, "raw", "RGBX", 0, 1)


def to_rgb(rgbx: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(..., 3) of (..., 4). NumPy would take ten times as long."""
    rgb = np.empty((*rgbx.shape[:-1], 3), np.uint8)
    data = rgb.reshape(-1)
    done = _drop_fourth(rgbx.view(np.int32), data[: len(data) & -4].view(np.int32))
    rgb.reshape(-1, 3)[done:] = rgbx.reshape(-1, 4)[done:, :3]
    return rgb


def over_white(rgba: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(H, W, 3) uint8: the picture laid over white, blended in linear light."""
    return to_rgb(rgbx_over_white(rgba))


def rgbx_over_white(rgba: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """`over_white`, as (H, W, 4)."""
    assert rgba.shape[-1] == 4
    rgbx = np.empty(rgba.shape, np.uint8)
    _blend(np.ascontiguousarray(rgba).view(np.int32), _blends_with_white(), rgbx.view(np.int32))
    return rgbx


@functools.cache
def _blends_with_white() -> NDArray[np.uint8]:
    """(256, 256), by alpha and by level."""
    levels = np.arange(256) / 255
    alpha = levels[:, None]
    return np.asarray(np.rint(255 * linear_to_srgb(alpha * srgb_to_linear(levels) + (1 - alpha))), np.uint8)


@kernel
def _blend(rgba: Array[Int32], blends: Array[Byte], rgbx: Array[Int32]) -> None:
    for first in range(0, len(rgba), WIDTH):
        if first + WIDTH <= len(rgba):
            pixels = load(rgba, first)
            alphas = pixels >> 24 & 255
            if not bits((alphas > 0) & (alphas < 255)):  # as in all of a render but its outline
                store(rgbx, first, where(alphas == 0, -1, pixels))
                continue
        for i in range(first, min(first + WIDTH, len(rgba))):
            pixel = rgba[i]
            row = after(blends, 256 * (pixel >> 24 & 255))
            rgbx[i] = row[pixel & 255] | row[pixel >> 8 & 255] << 8 | row[pixel >> 16 & 255] << 16


@kernel
def _drop_fourth(rgbx: Array[Int32], words: Array[Int32]) -> int:
    """Four pixels make three words. Returns how many pixels are done: all but the last few."""
    # Each word has the end of one pixel and the start of the next.
    third = lane_index() * 11 >> 5  # a division by 3
    pixel, skipped = lane_index() + third, 8 * (lane_index() - 3 * third)
    done = 0
    while done + 2 * WIDTH <= len(rgbx):
        colors = load(rgbx, done) & 0xFFFFFF
        store(
            words,
            done // 4 * 3,
            permute(colors, pixel) >> skipped | permute(colors, pixel + 1) << 24 - skipped,
        )
        done += WIDTH
    return done
