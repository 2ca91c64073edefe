"""Arrays for kernels to fill: aligned to cache lines, and recycled when they are large.

Fresh memory costs a page fault for every page, which for a simple picture is more than drawing it. So
when the last view of a large array is dropped, its memory waits on a short shelf for the next request.
"""

import collections
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from veduta.simd.layout import Struct, address_of

_CACHE_LINE = 64
_SHELF_LENGTH = 8
_SMALLEST_RECYCLED, _LARGEST_RECYCLED = 1 << 16, 1 << 25  # bytes; so at most 256 MiB lies idle

# Appending and popping are atomic, which spares a lock that a finalizer or a fork could deadlock on.
_shelf: collections.deque[tuple[NDArray[np.uint8], int]] = collections.deque(maxlen=_SHELF_LENGTH)


class _Loan:
    """Owns a block of memory on behalf of all the arrays that view it."""

    __slots__ = ("__array_interface__", "_block")
    _shelf = _shelf  # outlives the module's globals when the interpreter exits

    def __init__(self, block: tuple[NDArray[np.uint8], int], shape: tuple[int, ...], typestr: str) -> None:
        self._block = block
        self.__array_interface__ = {
            "data": (block[1], False),
            "shape": shape,
            "typestr": typestr,
            "version": 3,
        }

    def __del__(self) -> None:
        self._shelf.append(self._block)


def empty(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An uninitialised, C-contiguous array that starts on a cache line."""
    shape, dtype = shape if isinstance(shape, tuple) else (shape,), np.dtype(dtype)
    size = math.prod(shape) * dtype.itemsize
    recycled = _SMALLEST_RECYCLED <= size <= _LARGEST_RECYCLED and dtype.names is None
    block = _take(size + _CACHE_LINE) if recycled else None
    if block is None:
        memory = np.empty(size + _CACHE_LINE, np.uint8)
        skip = -address_of(memory) % _CACHE_LINE
        if not recycled:
            return np.ndarray(shape, dtype, memory, skip)
        block = memory, address_of(memory) + skip
    return np.asarray(_Loan(block, shape, dtype.str))


class Scratch(Struct):
    """A struct whose arrays are working memory, kept from one use to the next."""

    def reserve(self, **lengths: int) -> bool:
        """Make arrays at least this long, and say whether any grew. One that grows loses its contents."""
        grew = False
        for name, length in lengths.items():
            kept = self._kept.get(name)
            if kept is None or len(kept[0]) < length:  # type: ignore[arg-type]
                element = self.fields[name].layout.element  # type: ignore[attr-defined]
                setattr(self, name, empty(length if kept is None else length + length // 4, element.dtype))
                grew = True
        return grew


def padded(array: NDArray[Any]) -> NDArray[Any]:
    """A flat copy of an array of rows, with a row of zeros after it for `gather_rows` to read into."""
    return np.concatenate([array.ravel(), np.zeros(array.shape[-1], array.dtype)])


def _take(size: int) -> tuple[NDArray[np.uint8], int] | None:
    """The most recently shelved block of this size, which is the likeliest to be in cache."""
    passed, found = [], None
    try:
        while found is None:
            block = _shelf.pop()
            if block[0].size == size:
                found = block
            else:
                passed.append(block)
    except IndexError:
        pass
    _shelf.extend(reversed(passed))
    return found
