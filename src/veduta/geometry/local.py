"""A mesh's vertices as kernels take them: float32, near the origin, and about one unit across."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.mesh import Mesh
from veduta.simd import (
    WIDTH,
    Array,
    Int32,
    Ints,
    Uniform3,
    Vec3,
    empty,
    gather_rows,
    inlined,
    lane_index,
    minimum,
    padded,
)

#: Kernels reach the numbers of a mesh with 32-bit offsets, and keep up to 18 of them for each face.
MAX_FACES = 200_000_000


class LocalPoints(NamedTuple):
    """Vertices in the mesh's local space, where vertex = origin + unit × point."""

    points: NDArray[np.float32]  # flat, and padded by one point
    origin: tuple[float, ...]
    unit: float  # a power of two, so that scaling rounds nothing
    centre: tuple[float, ...]  # of the bounding box, in local space
    half_size: tuple[float, ...]


def local_points(mesh: Mesh) -> LocalPoints:
    """Use as `mesh.derived(local_points)`."""
    return in_local_space(mesh.vertices, mesh.bounds)


def in_local_space(vertices: NDArray[Any], bounds: NDArray[np.float64]) -> LocalPoints:
    low, high = bounds.tolist()
    centre = [(a + b) / 2 for a, b in zip(low, high, strict=True)]
    half_size = [(b - a) / 2 for a, b in zip(low, high, strict=True)]
    unit = 2.0 ** math.frexp(max(*half_size, 1e-30))[1]
    # Meshes that keep the origin round their common vertices alike, and so meet without cracks.
    is_single = vertices.dtype == np.float32
    keeps_origin = max(map(abs, centre)) < unit * (128 if is_single else 4)
    origin = (0.0, 0.0, 0.0) if keeps_origin else tuple(np.array(centre, vertices.dtype).tolist())
    points = empty((len(vertices) + 1, 3), np.float32)
    with np.errstate(over="ignore"):  # a vertex that no face uses may lie anywhere
        np.multiply(vertices if keeps_origin else vertices - origin, 1 / unit, out=points[:-1])
    points[-1] = 0
    local_centre = tuple((c - o) / unit for c, o in zip(centre, origin, strict=True))
    return LocalPoints(points, origin, unit, local_centre, tuple(size / unit for size in half_size))


def padded_faces(mesh: Mesh) -> NDArray[np.int32]:
    """Use as `mesh.shared(padded_faces)`."""
    if len(mesh.faces) > MAX_FACES:
        raise ValueError(f"a mesh has {len(mesh.faces):,} faces, but at most {MAX_FACES:,} can be drawn")
    return padded(mesh.faces)


@inlined
def corners_of(values: Array[Uniform3], indices: Array[Int32], face: Ints) -> tuple[Vec3, Vec3, Vec3]:
    """The three values that each lane's face points to. Both arrays are padded."""
    a, b, c = gather_rows(indices, face * 3, 3)
    return values[a], values[b], values[c]


@inlined
def lanes_from(group: int, count: int) -> Ints:
    """The indices of a group of WIDTH items. Lanes past the last of `count` items repeat it."""
    return minimum(group * WIDTH + lane_index(), count - 1)


def groups_of(count: int) -> int:
    """How many groups of WIDTH it takes to hold `count` items."""
    return -(-count // WIDTH)
