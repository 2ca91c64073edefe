"""Copying fields out of a binary file's records. NumPy is slow at rows that are short and unaligned."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from veduta.simd import Array, Byte, Int32, Task, after, inlined, kernel, run_tasks, share, tasks_for

# With fewer rows, NumPy has finished before a kernel could be loaded.
_LEAST_ROWS = 1 << 15


def packed(view: NDArray[Any]) -> NDArray[Any]:
    """A C-contiguous copy, in the machine's byte order, of a 2-D view whose rows are each in one piece."""
    rows, size, stride = len(view), view.shape[1] * view.itemsize, view.strides[0]
    if rows < _LEAST_ROWS or size % 4 or stride == size:
        copy = view.copy()
    else:
        copy = np.empty(view.shape, view.dtype)
        span = as_strided(view[0].view(np.uint8), ((rows - 1) * stride + size,), (1,))
        run_tasks(_pack, tasks_for(rows, _LEAST_ROWS), span, rows, stride, size // 4, copy.view(np.int32))
    return copy if copy.dtype.isnative else copy.byteswap(inplace=True).view(copy.dtype.newbyteorder())


def as_columns(columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """1-D arrays as the columns of a new one, in one pass if they are neighbouring fields."""
    first = columns[0]
    if all(
        (column.dtype, column.strides, column.ctypes.data)
        == (first.dtype, first.strides, first.ctypes.data + place * first.itemsize)
        for place, column in enumerate(columns)
    ):
        return packed(as_strided(first, (len(first), len(columns)), (first.strides[0], first.itemsize)))
    return np.stack(columns, axis=1)


@inlined
def _word(data: Array[Byte], at: int) -> int:
    """The compiler makes one unaligned load of this."""
    return data[at] | data[at + 1] << 8 | data[at + 2] << 16 | data[at + 3] << 24


@kernel
def _pack(task: Task, span: Array[Byte], rows: int, stride: int, width: int, words: Array[Int32]) -> None:
    start, end = share(task, rows)
    for row in range(start, end):
        record, copy = after(span, row * stride), after(words, row * width)
        if width == 3:  # positions, normals and triangles, for which a loop would cost more than the copy
            copy[0], copy[1], copy[2] = _word(record, 0), _word(record, 4), _word(record, 8)
        else:
            for word in range(width):
                copy[word] = _word(record, 4 * word)
