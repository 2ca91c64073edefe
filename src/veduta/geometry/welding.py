"""Joining equal rows, such as the corners of loose triangles, with a hash table."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.simd import Array, Int32, inlined, kernel, prefetch

_LOOK_AHEAD = 24  # rows: about the time that a slot takes to arrive from memory


def weld(rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The distinct ones of (N, n) `rows`, which it overwrites, as they appear; and (N,) indices into those.

    The rows are C-contiguous, of 32- or 64-bit numbers.
    """
    with np.errstate(invalid="ignore"):  # a NaN, which Mesh will report
        rows += 0  # -0 and 0 are one place, but not one pattern of bits
    slots = np.zeros(16 << (len(rows) // 8).bit_length(), np.int32)  # over twice as many as rows
    indices, words = np.empty(len(rows), np.int32), rows.view(np.int32)
    # The result does not depend on the multiplier. A random one means that no file can be built to collide.
    multiplier = int.from_bytes(os.urandom(8), signed=True) | 1
    return rows[: _weld(words, words.shape[1], multiplier, slots, indices)], indices


@inlined
def _hash(rows: Array[Int32], width: int, row: int, multiplier: int) -> int:
    digest = 0
    for word in range(width):
        digest = (digest ^ (digest >> 32) ^ rows[width * row + word]) * multiplier
    return digest >> 32


@inlined
def _find(rows: Array[Int32], width: int, row: int, multiplier: int, slots: Array[Int32], size: int) -> int:
    """The first of `size` slots that holds a row equal to `row`, or else the free one where it belongs."""
    slot = _hash(rows, width, row, multiplier) & (size - 1)
    while slots[slot]:
        difference = 0
        for word in range(width):
            difference |= rows[width * (slots[slot] - 1) + word] ^ rows[width * row + word]
        if difference == 0:
            break
        slot = (slot + 1) & (size - 1)
    return slot


@kernel
def _weld(rows: Array[Int32], width: int, multiplier: int, slots: Array[Int32], indices: Array[Int32]) -> int:
    if width == 3:  # float32 positions, for which a copy with its loops unrolled is worth having
        return _weld_rows(rows, 3, multiplier, slots, indices)
    return _weld_rows(rows, width, multiplier, slots, indices)


@inlined
def _weld_rows(
    rows: Array[Int32], width: int, multiplier: int, slots: Array[Int32], indices: Array[Int32]
) -> int:
    """Move the distinct rows to the front and count them. A slot holds a row's number plus one, or 0."""
    # In a closed mesh one corner in six is new, so a small part of the table will do, and stays in cache.
    count, size = 0, len(slots) // 4
    for row in range(len(indices)):
        if 2 * count > size:
            for slot in range(size):
                slots[slot] = 0
            size = len(slots)
            for kept in range(count):
                slots[_find(rows, width, kept, multiplier, slots, size)] = kept + 1
        ahead = min(row + _LOOK_AHEAD, len(indices) - 1)
        prefetch(slots, _hash(rows, width, ahead, multiplier) & (size - 1))
        slot = _find(rows, width, row, multiplier, slots, size)
        if slots[slot] == 0:
            for word in range(width):
                rows[width * count + word] = rows[width * row + word]
            count += 1
            slots[slot] = count
        indices[row] = slots[slot] - 1
    return count
