"""The cells of the three indexes, as lines."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Lines, Mesh
from veduta.geometry.local import local_points
from veduta.simd import Array, Exact3, Exact4, Struct, cross, inlined, kernel, local
from veduta.spatial.fragments import BEHIND, axis_plane, clip
from veduta.spatial.partition import MAX_LEVELS, Cell, is_leaf, leaves_of, to_mesh_space

# Bit k of a corner's number says whether it is high on axis k; an edge joins two that differ in one bit.
_IS_HIGH = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(bool)
_EDGES = [(corner, corner | bit) for bit in (1, 2, 4) for corner in range(8) if not corner & bit]
# A square gains at most a corner from each plane that clips it.
_MOST_CORNERS = MAX_LEVELS + 16


class _Polygon(Struct):
    size: int
    corners: Annotated[Array[Exact3], _MOST_CORNERS]
    clipped: Annotated[Array[Exact3], _MOST_CORNERS]


def box_edges(low: NDArray[np.float64], high: NDArray[np.float64]) -> Lines:
    """Twelve segments and eight points for each of (N, 3) boxes."""
    points = np.where(_IS_HIGH, high[:, None], low[:, None])
    return Lines(points.reshape(-1, 3), (8 * np.arange(len(low))[:, None, None] + _EDGES).reshape(-1, 2))


def cube_edges(mesh: Mesh, cells: NDArray[np.void], depth: int) -> Lines:
    """The leaves of an octree that is cut off at `depth`."""
    half_side, level = max(mesh.derived(local_points).half_size), cells["level"]
    centres, halves = np.zeros((len(cells), 3)), half_side * 0.5 ** (level // 3)
    for number in range(level[-1]):
        for side, sign in enumerate((-0.5, 0.5)):
            parents = np.flatnonzero((level == number) & (cells["children"][:, side] >= 0))
            steps = cells["plane"][parents, :3] * (sign * halves[parents, None])
            centres[cells["children"][parents, side]] = centres[parents] + steps
    is_shown = (level == 3 * depth) | (leaves_of(cells) & (level < 3 * depth))
    centres, halves = centres[is_shown], halves[is_shown, None]
    return box_edges(to_mesh_space(mesh, centres - halves), to_mesh_space(mesh, centres + halves))


def plane_outlines(mesh: Mesh, cells: NDArray[np.void], depth: int) -> Lines:
    """The planes of a BSP tree above `depth`, each clipped to its cell. The root cell is the mesh's box."""
    parents, (rows, sides) = np.full(len(cells), -1), np.nonzero(cells["children"] >= 0)
    parents[cells["children"][rows, sides]] = rows
    arguments = cells[: np.searchsorted(cells["level"], depth)], parents, mesh.derived(local_points).half_size
    count = _outline(*arguments, np.empty((0, 3)), np.empty(0, np.int64))
    points, following = np.empty((count, 3)), np.empty(count, np.int64)
    _outline(*arguments, points, following)
    return Lines(to_mesh_space(mesh, points), np.stack([np.arange(count), following], axis=1))


@kernel
def _outline(
    cells: Array[Cell], parents: Array[int], half_size: Exact3, points: Array[Exact3], following: Array[int]
) -> int:
    """Counts the corners; and if there is room, writes each with the number of the next in its loop."""
    polygon, count = local(_Polygon), 0
    for number in range(len(cells)):
        if is_leaf(cells[number]):
            continue
        _set_square(polygon, cells[number].plane)
        for axis in range(3):
            _keep_behind(polygon, axis_plane(axis, half_size[axis]))
            _keep_behind(polygon, -axis_plane(axis, -half_size[axis]))
        child = number
        while parents[child] >= 0:
            parent = cells[parents[child]]
            _keep_behind(polygon, parent.plane if parent.children[BEHIND] == child else -parent.plane)
            child = parents[child]
        for i in range(min(polygon.size, len(points) - count)):
            points[count + i], following[count + i] = polygon.corners[i], count + (i + 1) % polygon.size
        count += polygon.size
    return count


@inlined
def _set_square(polygon: _Polygon, plane: Exact4) -> None:
    """One that reaches past the mesh, which lies within √3 of the origin."""
    u = cross(plane.xyz, Exact3(1, 0, 0) if abs(plane.x) < 0.5 else Exact3(0, 1, 0)) * 8.0
    v, middle = cross(plane.xyz, u), plane.xyz * -plane.w
    polygon.corners[0], polygon.corners[1] = middle + u, middle + v
    polygon.corners[2], polygon.corners[3] = middle - u, middle - v
    polygon.size = 4


@inlined
def _keep_behind(polygon: _Polygon, plane: Exact4) -> None:
    if polygon.size:
        polygon.size = min(clip(plane, polygon.corners, polygon.size, polygon.clipped), _MOST_CORNERS)
        for i in range(polygon.size):
            polygon.corners[i] = polygon.clipped[i]
