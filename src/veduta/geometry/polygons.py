"""Faces with any number of corners, in flat arrays."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.immutable import Immutable, Unshared


class Polygons(Immutable):
    """A sequence of polygons, each an array of vertex indices.

    Attributes:
        indices: (corners,) int32, the vertex at every corner, one polygon after another.
        sizes: (polygons,) int32, how many corners each has: at least 3.
    """

    indices: NDArray[np.int32]
    sizes: NDArray[np.int32]

    def __init__(self, indices: ArrayLike, sizes: ArrayLike) -> None:
        corners = checks.integers("faces", indices, ("corners",))
        counts = checks.integers("sizes", sizes, ("polygons",))
        if len(counts) and counts.min() < 3:
            first = np.argmax(counts < 3)
            raise ValueError(f"faces must have at least 3 corners, but face {first} has {counts[first]}")
        if (total := counts.sum(dtype=np.int64)) != len(corners):
            raise ValueError(f"sizes must add up to the number of indices, {len(corners)}, got {total}")
        vars(self).update(indices=corners, sizes=counts)

    @cached_property
    def starts(self) -> NDArray[np.intp]:
        """(polygons,) where each polygon begins in `indices`."""
        return checks.read_only(np.cumsum(self.sizes, dtype=np.intp) - self.sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, polygon: int) -> NDArray[np.int32]:
        start = self.starts[checks.integer("a polygon's index", polygon)]
        return self.indices[start : start + self.sizes[polygon]]

    def __iter__(self) -> Iterator[NDArray[np.int32]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<Polygons: {len(self)} with {len(self.indices)} corners>"

    def tolist(self) -> list[list[int]]:
        """The polygons as lists of vertex indices."""
        corners, starts = self.indices.tolist(), self.starts.tolist()
        return list(map(corners.__getitem__, map(slice, starts, [*starts[1:], None])))

    def reversed(self) -> "Polygons":
        """The same polygons wound the other way, each from the same first corner."""
        first, size = np.repeat(self.starts, self.sizes), np.repeat(self.sizes, self.sizes)
        return Polygons(self.indices[first + (first - np.arange(len(first))) % size], self.sizes)


def unchecked_polygons(indices: NDArray[np.int32], sizes: NDArray[np.int32]) -> Polygons:
    """The arrays are locked, but not checked or copied."""
    polygons = object.__new__(Polygons)
    vars(polygons).update(indices=checks.read_only(indices), sizes=checks.read_only(sizes))
    return polygons


def rows_as_polygons(table: NDArray[np.int32]) -> Polygons:
    """One for each row of a read-only table, which is neither checked nor copied."""
    count, size = table.shape
    polygons = unchecked_polygons(table.ravel(), np.full(count, size, np.int32))
    vars(polygons)["starts"] = checks.read_only(np.arange(0, table.size, size, dtype=np.intp))
    return polygons


def checked_faces(faces: Any, vertex_count: int) -> NDArray[np.int32] | Polygons:
    """Faces in any spelling, range-checked: an (F, 3) array if all are triangles, or else Polygons."""
    if type(faces) in (np.ndarray, Unshared) and faces.dtype == np.int32 and faces.shape[1:] == (3,):
        triangles = np.array(faces, order="C", copy=None if isinstance(faces, Unshared) else True)
        if checks.are_indices(triangles, vertex_count):
            return checks.read_only(triangles)
    if not isinstance(faces, Polygons) and _is_ragged(faces):
        faces = Polygons(list(chain.from_iterable(faces)), [len(face) for face in faces])
    is_flat = isinstance(faces, Polygons)
    indices = faces.indices if is_flat else checks.integers("faces", faces, ("F", "corners"))
    if not checks.are_indices(indices, vertex_count):
        corner = int(np.argmax(indices >= vertex_count))
        face = np.searchsorted(faces.starts, corner, "right") - 1 if is_flat else corner // indices.shape[1]
        raise ValueError(
            f"faces has an index out of range: face {face} uses vertex {indices.flat[corner]}, "
            f"but there are {vertex_count} vertices, counted from 0"
        )
    count = len(faces) if is_flat else len(indices)
    if indices.size == 3 * count:
        return indices.reshape(count, 3)
    if not is_flat and indices.shape[1] < 3:
        raise ValueError(f"faces must have at least 3 corners each, got shape {indices.shape}")
    return faces if is_flat else rows_as_polygons(indices)


def _is_ragged(faces: Any) -> bool:
    """Whether `faces` is a sequence of sequences that NumPy would not read as one table."""
    holds_objects = isinstance(faces, np.ndarray) and faces.dtype == object
    try:
        return (holds_objects or isinstance(faces, list | tuple)) and (
            len(set(map(len, faces))) > (0 if holds_objects else 1)
        )
    except TypeError:
        return False
