"""The caller's arrays, handed to kernels in place where that is possible, and a piece at a time otherwise."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.simd import (
    INFINITY,
    Array,
    Doubles,
    Exact3,
    Ints,
    Single,
    Struct,
    Vec3,
    Vector3,
    bits,
    gather_rows,
    inlined,
    prefetch,
    widen,
)

# So many queries are taken at a time: few enough for any copy to stay small, and for Ctrl-C to be prompt.
CHUNK = 1 << 19

#: The `max_distance` of rays that have none.
NO_LIMIT = np.array([np.inf])

_SINGLE, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)


class Rows(Struct):
    """One row for each query, in whichever of the two arrays is not empty."""

    singles: Array[Single]
    doubles: Array[float]
    stride: int  # 0 if all queries share one row


@inlined
def load_numbers(rows: Rows, index: Ints, column: int) -> Doubles:
    if rows.stride == 0:
        return Doubles(rows.singles[column] if len(rows.singles) else rows.doubles[column])
    at = index * rows.stride + column
    return Doubles(rows.singles[at]) if len(rows.singles) else Doubles(rows.doubles[at])


@inlined
def load_vectors(rows: Rows, index: Ints) -> Vector3[Doubles]:
    starts = index * rows.stride
    if not bits(starts + 4 > len(rows.singles)):  # whole rows can be fetched, short of the array's end
        x, y, z = gather_rows(rows.singles, starts, 3)
        return widen(Vec3(x, y, z))
    return Vector3(load_numbers(rows, index, 0), load_numbers(rows, index, 1), load_numbers(rows, index, 2))


@inlined
def prefetch_rows(rows: Rows, index: int) -> None:
    """Start fetching four rows, or so."""
    if len(rows.singles):
        prefetch(rows.singles, index * rows.stride)
    else:
        prefetch(rows.doubles, index * rows.stride)


@inlined
def load_point(rows: Rows, index: int) -> Exact3:
    at = index * rows.stride
    if len(rows.singles):
        return Exact3(rows.singles[at], rows.singles[at + 1], rows.singles[at + 2])
    return Exact3(rows.doubles[at], rows.doubles[at + 1], rows.doubles[at + 2])


@inlined
def is_finite(point: Exact3) -> bool:
    return abs(point.x) < INFINITY and abs(point.y) < INFINITY and abs(point.z) < INFINITY


def common_shape(**arrays: NDArray[Any]) -> tuple[int, ...]:
    """The shape that the arrays broadcast to, without their last axes."""
    shapes = [array.shape[:-1] for array in arrays.values()]
    if len(set(shapes) - {()}) <= 1:
        return max(shapes)
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        found = [
            f"{name} of shape {array.shape[: -1 if array.shape[-1] == 1 else None]}"
            for name, array in arrays.items()
            if array.ndim > 1
        ]
        raise ValueError(f"{' and '.join(found)} do not broadcast together") from None


def chunks(count: int, multiple: int = 1, size: int = CHUNK) -> Iterator[slice]:
    """Slices that cover `count` queries. Each starts at a multiple of `multiple`."""
    size = max(size // multiple, 1) * multiple
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def rows_of(array: NDArray[Any], shape: tuple[int, ...], part: slice) -> Rows:
    """Part of the rows of `array`, once it is broadcast to `shape` and flattened."""
    width = array.shape[-1]
    if array.shape[:-1] != shape and array.size > width:
        array = np.broadcast_to(array, (*shape, width))
    try:
        rows = np.reshape(array, (-1, width), copy=False)
        rows = rows[part] if len(rows) > 1 else rows
    except ValueError:
        rows = array[np.unravel_index(np.arange(part.start, part.stop), shape)]
    if rows.strides[0] == 0:
        rows = rows[:1]
    step, size = rows.strides[0], rows.itemsize
    if rows.dtype not in (_SINGLE, _DOUBLE) or not (
        rows.flags.aligned and rows.strides[1] == size and 0 < step <= 64 * size
    ):
        rows = np.ascontiguousarray(rows, _SINGLE if rows.dtype == _SINGLE else _DOUBLE)
    stride = rows.strides[0] // rows.itemsize if len(rows) > 1 else 0
    if not rows.flags.c_contiguous:  # columns of a wider array
        rows = np.lib.stride_tricks.as_strided(rows, ((len(rows) - 1) * stride + width,), (size,))
    return Rows(singles=rows, stride=stride) if rows.dtype == _SINGLE else Rows(doubles=rows, stride=stride)
