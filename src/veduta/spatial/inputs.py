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
    rows, stride = (array, 0) if array.size == width else _strided(array, shape, part)
    if rows.dtype == _SINGLE:
        return Rows(singles=np.ascontiguousarray(rows), stride=stride)
    return Rows(doubles=np.ascontiguousarray(rows, _DOUBLE), stride=stride)


def _strided(array: NDArray[Any], shape: tuple[int, ...], part: slice) -> tuple[NDArray[Any], int]:
    """The numbers of those rows, and how far apart in them the rows begin."""
    width = array.shape[-1]
    if array.shape[:-1] != shape:
        array = np.broadcast_to(array, (*shape, width))
    try:
        rows = array.reshape((-1, width), copy=False)[part]
    except ValueError:
        rows = array[np.unravel_index(np.arange(part.start, part.stop), shape)]
    (step, gap), size = rows.strides, rows.itemsize
    if step == 0 or len(rows) == 1:
        return rows[0], 0
    if (
        width * size < step <= 64 * size
        and gap == size
        and rows.flags.aligned
        and rows.dtype in (_SINGLE, _DOUBLE)
    ):
        # Columns of a wider array are read in place.
        length = (len(rows) - 1) * step // size + width
        return np.lib.stride_tricks.as_strided(rows, (length,), (size,)), step // size
    return rows, width
