"""Sorting faces along a Hilbert curve through their centroids."""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.local import LocalPoints, corners_of, groups_of, lanes_from
from veduta.simd import (
    WIDTH,
    Array,
    Exact3,
    Int32,
    Ints,
    Task,
    Uniform3,
    after,
    clamp,
    inlined,
    kernel,
    run_tasks,
    share,
    single,
    store_rows,
    tasks_for,
    where,
)

_CURVE_BITS = 10  # for each axis
_DIGITS = 1 << _CURVE_BITS


def sort_along_curve(space: LocalPoints, faces: NDArray[np.int32], order: NDArray[np.int32]) -> None:
    """Fill `order` with the numbers of the padded `faces`. Those in one cell keep their order."""
    count = len(order)
    keys, spare = np.empty((2, groups_of(count) * WIDTH), np.int64)
    run_tasks(_sort_keys, tasks_for(count, 4096), space.points, faces, space.centre, keys.view(np.int32))
    _sort(keys, spare, np.empty(3 * _DIGITS, np.int32), order)


def sort_runs_along_curve(
    points: NDArray[np.float32],
    faces: NDArray[np.int32],
    centres: NDArray[np.float64],
    runs: NDArray[np.int64],
    order: NDArray[np.int32],
) -> None:
    """The same for N small meshes whose faces lie end to end, each in a local space with one of `centres`.

    A row of `runs` has a mesh's first face, its number of faces, and the start and the end of its part of
    `order`, which is filled up with the last face.
    """
    keys, spare = np.empty((2, groups_of(int(runs[:, 1].max(initial=0))) * WIDTH), np.int64)
    scratch = keys.view(np.int32), keys, spare, np.empty(3 * _DIGITS, np.int32)
    _sort_runs(points, faces, centres, runs, *scratch, order)


@kernel
def _sort_runs(
    points: Array[Uniform3],
    faces: Array[Int32],
    centres: Array[Exact3],
    runs: Array[int],
    halves: Array[Int32],
    keys: Array[int],
    spare: Array[int],
    starts: Array[Int32],
    order: Array[Int32],
) -> None:
    for mesh in range(len(centres)):
        own_faces, count, start = after(faces, 3 * runs[4 * mesh]), runs[4 * mesh + 1], runs[4 * mesh + 2]
        for group in range((count + WIDTH - 1) // WIDTH):
            _store_keys(points, own_faces, count, single(centres[mesh]), group, halves)
        _radix_sort(keys, spare, starts, after(order, start), count)
        for i in range(start + count, runs[4 * mesh + 3]):
            order[i] = order[i - 1]


@kernel
def _sort(keys: Array[int], spare: Array[int], starts: Array[Int32], order: Array[Int32]) -> None:
    _radix_sort(keys, spare, starts, order, len(order))


@inlined
def _radix_sort(
    keys: Array[int], spare: Array[int], starts: Array[Int32], order: Array[Int32], count: int
) -> None:
    """By the three digits of each key's high half, lowest first. NumPy's sort is several times slower."""
    for bucket in range(len(starts)):
        starts[bucket] = 0
    for i in range(count):
        for place in range(3):
            starts[_bucket(keys[i], place)] += 1
    for place in range(3):
        total = 0
        for bucket in range(place * _DIGITS, (place + 1) * _DIGITS):
            starts[bucket], total = total, total + starts[bucket]
    for i in range(count):
        spare[_claim(starts, keys[i], 0)] = keys[i]
    for i in range(count):
        keys[_claim(starts, spare[i], 1)] = spare[i]
    for i in range(count):
        order[_claim(starts, keys[i], 2)] = keys[i] & 0x7FFFFFFF


@inlined
def _bucket(key: int, place: int) -> int:
    return place * _DIGITS + ((key >> (32 + place * _CURVE_BITS)) & (_DIGITS - 1))


@inlined
def _claim(starts: Array[Int32], key: int, place: int) -> int:
    """The next free position in a key's bucket."""
    position = starts[_bucket(key, place)]
    starts[_bucket(key, place)] = position + 1
    return position


@kernel
def _sort_keys(
    task: Task, points: Array[Uniform3], faces: Array[Int32], centre: Uniform3, keys: Array[Int32]
) -> None:
    first, end = share(task, len(keys) // (2 * WIDTH))
    for group in range(first, end):
        _store_keys(points, faces, len(faces) // 3 - 1, centre, group, keys)


@inlined
def _store_keys(
    points: Array[Uniform3], faces: Array[Int32], count: int, centre: Uniform3, group: int, keys: Array[Int32]
) -> None:
    """Each face's number and its place on the curve, which make the low and high halves of an int64."""
    face, cells = lanes_from(group, count), 1 << _CURVE_BITS
    a, b, c = corners_of(points, faces, face)
    cell = clamp(((a + b + c) / 3 - centre + 1) * (cells / 2), 0.0, cells - 1)
    store_rows(keys, group * 2 * WIDTH, (face, _hilbert_index(Ints(cell.x), Ints(cell.y), Ints(cell.z))))


@inlined
def _hilbert_index(x: Ints, y: Ints, z: Ints) -> Ints:
    """Skilling's transform (2004): undo each level's turn, then read the bits off as a Gray code."""
    index = Ints(0)
    for level in range(_CURVE_BITS - 1, -1, -1):
        bit = 1 << level
        index = index << 3 | ((x & bit) << 2 | (y & bit) << 1 | z & bit) >> level
        x = where((x & bit) != 0, x ^ (bit - 1), x)
        x, y = _reflect_or_swap(x, y, bit)
        x, z = _reflect_or_swap(x, z, bit)
    for doubling in range(5):
        index ^= index >> (1 << doubling)
    return index


@inlined
def _reflect_or_swap(x: Ints, other: Ints, bit: int) -> tuple[Ints, Ints]:
    reflects, differing = (other & bit) != 0, (x ^ other) & (bit - 1)
    return x ^ where(reflects, bit - 1, differing), other ^ where(reflects, 0, differing)
