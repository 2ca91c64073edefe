"""Lists of numbers as the text of COLLADA and FBX spells them."""

import re

import numpy as np
from numpy.typing import NDArray

from veduta.io.text import parse_numbers

# How Microsoft's C library prints values that are not finite, as in 1.#QNAN, -1.#IND00 and -nan(ind).
_NOT_FINITE = re.compile(rb"1\.#\w+|nan\(\w+\)")


def standard_spelling(text: bytes) -> bytes:
    return _NOT_FINITE.sub(b"nan", text) if b"#" in text or b"(" in text else text


def read_numbers(text: bytes, place: object) -> NDArray[np.float64]:
    try:
        return parse_numbers(text, 0)
    except ValueError:
        raise ValueError(f"{place} holds something other than numbers") from None


def as_indices(values: NDArray[np.generic], count: int, place: object, least: int = 0) -> NDArray[np.int32]:
    """`values` as indices into `count` things. Those from `least` to 0, which stand for none, become 0."""
    numbers = np.asarray(values, np.float64)
    is_valid = (numbers >= least) & (numbers < count) & (numbers == np.floor(numbers))
    if not is_valid.all():
        raise ValueError(f"{place} has the index {numbers[~is_valid][0]:.15g}, but there are {count} values")
    return np.maximum(numbers, 0).astype(np.int32)
