"""Tables of colours for labels. A colour is a word: the four bytes of sRGB and alpha as one int32."""

import functools
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.images import srgb
from veduta.images.colormaps import named_table

Words = NDArray[np.int32]

# A prime, so that ids in steps of 10 or 256 do not come back to one colour.
_DISTINCT = 251
# How much the eye makes of a squared difference in red, green and blue.
_CHANNEL_WEIGHTS = (3, 4, 2)
# The wheel of the Middlebury flow benchmark: the steps from red by yellow, green, cyan, blue and magenta.
_WHEEL_STEPS = (15, 6, 4, 11, 13, 6)
_WHEEL_HUES = ((1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1), (1, 0, 1), (1, 0, 0))
_WHEEL_ROWS = 1024
_LEVELS = 8192


@functools.cache
def ramp(name: str) -> Words:
    """One of the named colour maps."""
    return _words(srgb.srgb_bytes(named_table(name)))


@functools.cache
def distinct_colors() -> Words:
    """Each is as far as can be from those before it, and from black, grey and white.

    All is in integers, so every machine makes the same table.
    """
    candidates = np.array(list(itertools.product(range(35, 246, 21), repeat=3)))

    def distances(color: Any) -> NDArray[Any]:
        return np.asarray((candidates - color) ** 2 @ _CHANNEL_WEIGHTS)

    nearest, chosen = np.min([distances(level) for level in (0, 128, 255)], axis=0), []
    for _ in range(_DISTINCT):
        chosen.append(candidates[nearest.argmax()])
        nearest = np.minimum(nearest, distances(chosen[-1]))
    return _words(np.array(chosen))


@functools.cache
def flow_wheel() -> Words:
    """Once round, clockwise in the picture: right is red, down yellow, left sky blue and up violet."""
    stops = np.cumsum((0, *_WHEEL_STEPS))
    turn = np.linspace(0, stops[-1], _WHEEL_ROWS)
    return _words(
        np.rint(255 * np.stack([np.interp(turn, stops, hue) for hue in np.transpose(_WHEEL_HUES)], 1))
    )


@functools.cache
def srgb_bytes() -> NDArray[np.int32]:
    """The byte for each of many even steps of linear light, from 0 to 1."""
    return srgb.srgb_bytes(np.linspace(0, 1, _LEVELS)).astype(np.int32)


def _words(colors: NDArray[Any]) -> Words:
    return np.insert(colors.astype(np.uint8), 3, 255, axis=1).view(np.int32).ravel()
