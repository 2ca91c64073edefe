"""Arrays for kernels to fill: aligned to cache lines, and recycled when they are large.

Fresh memory costs a page fault for every page, which for a simple picture is more than drawing it. So the
latest large blocks are remembered, and one is lent again once the last array that views it is gone.
Blocks of sizes that do not come back are soon forgotten.
"""

import itertools
import math
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from veduta.simd.layout import Struct, address_of

_CACHE_LINE = 64
_SMALLEST_RECYCLED, _LARGEST_RECYCLED = 1 << 16, 1 << 27  # bytes; colour or depth at 8K fits
_MOST_BLOCKS, _MOST_BYTES = 32, 1 << 29
# Idle blocks that were lent only once may take this many bytes, or so many times the size now asked for.
_UNPROVEN_BYTES, _UNPROVEN_BLOCKS = 1 << 25, 4
# A block is forgotten after so many loans of others.
_LONGEST_WAIT = 128


class _Loan:
    """Holds a block on behalf of all the arrays that view it."""

    __slots__ = ("__array_interface__", "__weakref__", "block")

    def __init__(self, block: "_Block", shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.block, block.loan = block, weakref.ref(self)
        block.turn, block.loans = next(_turns), block.loans + 1
        self.__array_interface__ = {
            "data": (block.address, False),
            "shape": shape,
            "typestr": dtype.str,
            "version": 3,
        }


class _Block:
    __slots__ = ("address", "loan", "loans", "memory", "size", "turn")
    loan: weakref.ref[_Loan]
    turn: int  # of its latest loan

    def __init__(self, size: int) -> None:
        self.size, self.loans, self.memory = size, 0, np.empty(size + _CACHE_LINE, np.uint8)
        start = address_of(self.memory)
        self.address = start + -start % _CACHE_LINE


# Oldest first. Each operation on a list is atomic, which spares a lock that a fork could deadlock on.
_blocks: list[_Block] = []
_turns = itertools.count()


def empty(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An uninitialised, C-contiguous array that starts on a cache line."""
    shape, dtype = shape if isinstance(shape, tuple) else (shape,), np.dtype(dtype)
    shape, dtype = shape + dtype.shape, dtype.base
    size = math.prod(shape) * dtype.itemsize
    if not (_SMALLEST_RECYCLED <= size <= _LARGEST_RECYCLED and dtype.names is None):
        memory = np.empty(size + _CACHE_LINE, np.uint8)
        return np.ndarray(shape, dtype, memory, -address_of(memory) % _CACHE_LINE)
    loan = _Loan(_idle_block(size) or _new_block(size), shape, dtype)
    for oldest in _blocks[:1]:
        if loan.block.turn - oldest.turn > _LONGEST_WAIT:
            _take(oldest)
    _blocks.append(loan.block)
    return np.asarray(loan)


def _idle_block(size: int) -> _Block | None:
    """Take the latest block of this size that is free: it is the likeliest to be in cache."""
    for block in _blocks[::-1]:
        # Another thread may have taken it and lent it since the first look.
        if block.size == size and block.loan() is None and _take(block) and block.loan() is None:
            return block
    return None


def _take(block: _Block) -> bool:
    """Remove a block from the list, unless another thread does so first."""
    try:
        _blocks.remove(block)
    except ValueError:
        return False
    return True


def _new_block(size: int) -> _Block:
    room = max(_UNPROVEN_BYTES, _UNPROVEN_BLOCKS * size)
    for block in _blocks[::-1]:
        if block.loans == 1 and block.loan() is None and (room := room - block.size) < 0:
            _take(block)
    while _blocks and (
        len(_blocks) >= _MOST_BLOCKS or size + sum(each.size for each in _blocks[:]) > _MOST_BYTES
    ):
        del _blocks[:1]
    return _Block(size)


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
