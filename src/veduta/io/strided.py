"""Copying fields out of a binary file's records. NumPy is slow at rows that are short and unaligned."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from veduta.simd import Array, Byte, Int32, Task, after, inlined, kernel, run_tasks, share, tasks_for

_LEAST_ROWS = 1 << 15  # for a task
_UNEVEN, _UNKNOWN = 1 << 33, 1 << 32  # in place of the greatest word


class Packed(NamedTuple):
    """Rows, and what copying them found out for nothing."""

    rows: NDArray[Any]  # C-contiguous, in the machine's byte order
    is_even: bool  # whether all have the same bytes before them
    greatest: int | None  # of rows of three native words, seen as unsigned


def packed(
    data: NDArray[np.uint8], stride: int, shape: tuple[int, int], dtype: np.dtype[Any], lead: int = 0
) -> Packed:
    """The rows that lie `lead` bytes into each `stride` of `data`, as a list's items follow its length."""
    rows, size = np.empty(shape, dtype), shape[1] * dtype.itemsize
    assert not shape[0] or (shape[0] - 1) * stride + lead + size <= len(data)
    found = np.empty(tasks_for(shape[0], _LEAST_ROWS), np.int64)
    words = np.empty(0, np.int32) if size % 4 else rows.reshape(-1).view(np.int32)
    run_tasks(_pack, len(found), data, shape[0], stride, lead, size, rows.view(np.uint8), words, found)
    greatest = max(found.tolist(), default=0)
    is_known = greatest < _UNKNOWN and dtype.itemsize == 4 and dtype.isnative
    native = rows if dtype.isnative else rows.byteswap(inplace=True).view(dtype.newbyteorder())
    return Packed(native, greatest != _UNEVEN, greatest if is_known else None)


def as_columns(columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """1-D arrays as the columns of a new one, in one pass if they are neighbouring fields."""
    first, (stride,) = columns[0], columns[0].strides
    start, size, shape = first.ctypes.data, first.itemsize, (len(first), len(columns))
    if not len(first) or any(
        (column.dtype, column.strides, column.ctypes.data) != (first.dtype, (stride,), start + place * size)
        for place, column in enumerate(columns[1:], 1)
    ):
        return np.stack(columns, axis=1)
    span = as_strided(first[:1].view(np.uint8), ((len(first) - 1) * stride + len(columns) * size,), (1,))
    if stride == len(columns) * size:  # the records hold nothing else
        return span.copy().view(first.dtype).reshape(shape).astype(first.dtype.newbyteorder("="), copy=False)
    return packed(span, stride, shape, first.dtype).rows


@inlined
def _word(data: Array[Byte], at: int) -> int:
    """The compiler makes one unaligned load of this."""
    return data[at] | data[at + 1] << 8 | data[at + 2] << 16 | data[at + 3] << 24


@kernel
def _pack(
    task: Task,
    data: Array[Byte],
    count: int,
    stride: int,
    lead: int,
    size: int,
    rows: Array[Byte],
    words: Array[Int32],
    found: Array[int],
) -> None:
    """`words` is the memory of `rows`, if those are whole words."""
    start, end = share(task, count)
    differences, greatest = 0, _UNKNOWN
    if size == 12 and lead <= 4 and count:  # positions and triangles, where loops cost more than the copy
        greatest, first = 0, _word(data, 0)
        for row in range(start, end):
            record, copy = after(data, row * stride), after(words, 3 * row)
            items = after(record, lead)
            a, b, c = _word(items, 0), _word(items, 4), _word(items, 8)
            differences, greatest = differences | _word(record, 0) ^ first, max(greatest, max(a, b, c))
            copy[0], copy[1], copy[2] = a, b, c
        differences &= (1 << 8 * lead) - 1
    else:
        for row in range(start, end):
            record = after(data, row * stride)
            for at in range(lead):
                differences |= record[at] ^ data[at]
            if len(words):
                for word in range(size // 4):
                    words[row * (size // 4) + word] = _word(record, lead + 4 * word)
            else:
                for at in range(size):
                    rows[row * size + at] = record[lead + at]
    found[task.number] = _UNEVEN if differences else greatest
