"""A mesh's vertices as kernels take them: float32, near the origin, and about one unit across."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.mesh import Mesh
from veduta.simd import (
    WIDTH,
    Array,
    Exact3,
    Int32,
    Ints,
    Struct,
    Uniform3,
    Vec3,
    binade,
    empty,
    gather_rows,
    inlined,
    kernel,
    lane_index,
    largest,
    minimum,
    padded,
    single,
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


class Space(Struct):
    """The fields of `LocalPoints` after the first."""

    origin: Exact3
    unit: float
    centre: Exact3
    half_size: Exact3


_NO_SINGLES, _NO_DOUBLES = np.empty(0, np.float32), np.empty(0)


def local_points(mesh: Mesh) -> LocalPoints:
    """Use as `mesh.derived(local_points)`."""
    return in_local_space(mesh.vertices, mesh.bounds)


def in_local_space(vertices: NDArray[Any], bounds: NDArray[np.float64]) -> LocalPoints:
    points, spaces = in_local_spaces(vertices, bounds, np.array([0, len(vertices)], np.int64))
    numbers = tuple(np.frombuffer(spaces).tolist())
    return LocalPoints(points, numbers[:3], numbers[3], numbers[4:7], numbers[7:])


def in_local_spaces(
    vertices: NDArray[Any], bounds: NDArray[np.float64], starts: NDArray[np.int64]
) -> tuple[NDArray[np.float32], NDArray[np.void]]:
    """The padded points, and each one's space, of N meshes whose vertices lie between N + 1 `starts`."""
    points, spaces = empty((len(vertices) + 1, 3), np.float32), np.empty(len(starts) - 1, Space.dtype)
    given = (vertices, _NO_DOUBLES) if vertices.dtype == np.float32 else (_NO_SINGLES, vertices)
    _localise(*given, bounds, starts, spaces, points)
    return points, spaces


@kernel
def _localise(
    singles: Array[Uniform3],
    doubles: Array[Exact3],
    bounds: Array[Exact3],
    starts: Array[int],
    spaces: Array[Space],
    points: Array[Uniform3],
) -> None:
    for mesh in range(len(spaces)):
        low, high = bounds[2 * mesh], bounds[2 * mesh + 1]
        localise(singles, doubles, low, high, starts[mesh], starts[mesh + 1], spaces[mesh], points)
    points[len(points) - 1] = Exact3(0, 0, 0)


@inlined
def localise(
    singles: Array[Uniform3],
    doubles: Array[Exact3],
    low: Exact3,
    high: Exact3,
    first: int,
    end: int,
    space: Space,
    points: Array[Uniform3],
) -> None:
    """Choose the space for these bounds, and bring a range of vertices into it."""
    centre, half_size, origin = (low + high) / 2, (high - low) / 2, Exact3(0, 0, 0)
    unit = 2 * binade(max(largest(half_size), 1e-30))
    # Meshes that keep the origin round their common vertices alike, and so meet without cracks.
    if largest(abs(centre)) >= unit * (128 if len(singles) else 4):
        origin = single(centre) if len(singles) else centre
    scale = 1 / unit
    space.origin, space.unit = origin, unit
    space.centre, space.half_size = (centre - origin) * scale, half_size * scale
    for i in range(first, end):
        points[i] = (singles[i] - origin) * scale if len(singles) else (doubles[i] - origin) * scale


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
