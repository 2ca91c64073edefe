"""From patches to one mesh without cracks.

Each patch becomes a grid. Patches that share an edge take the same number of steps along it, so a count
holds for a whole strip of them, and they take that edge's points from one evaluation.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta.geometry import Mesh
from veduta.memory import check_room
from veduta.modeling.bezier.bernstein import Values, basis, checked_tolerance, derivative, longest
from veduta.modeling.bezier.patches import BezierPatch
from veduta.modeling.vectors import coincide
from veduta.simd import Array, Exact3, Int32, kernel

_BYTES_PER_CELL = 400
# Edges that join the same two points are one if they are this close, for their length, at these parameters.
_SAME_EDGE, _PROBES = 1e-6, np.linspace(0, 1, 7)


class _Edge(NamedTuple):
    patch: int
    axis: int  # that it runs along
    end: int  # 0 or -1, on the other axis

    def of(self, grid: Values) -> Values:
        """A view of the edge, in a patch's control points or in its vertices."""
        return grid[self.end] if self.axis else grid[:, self.end]


def tessellate(
    patches: BezierPatch | Sequence[BezierPatch] | ArrayLike, tolerance: float | None = None
) -> Mesh:
    """A mesh within `tolerance` of one or more patches: by default 0.1% of their size.

    Patches may be given as arrays of control points. Wherever two share a whole edge, the mesh has no crack.
    Its normals are exact, and its UVs are each patch's (u, v).
    """
    surfaces = _as_patches(patches)
    if not surfaces:
        return Mesh([], [])
    controls = [patch.control for patch in surfaces]
    tolerance = checked_tolerance(tolerance, np.concatenate([each.reshape(-1, 3) for each in controls]))
    seams = list(_seams(controls))
    counts = _agreed(np.array([_steps(control, tolerance) for control in controls]), seams)
    cells = counts.prod(axis=1).sum()
    check_room(f"a mesh of {2 * cells:,.0f} triangles", cells * _BYTES_PER_CELL)

    parameters = [np.ix_(*(np.linspace(0, 1, int(count) + 1) for count in pair)) for pair in counts]
    grids = [patch.points(u, v) for patch, (u, v) in zip(surfaces, parameters, strict=True)]
    for edge in _edges(controls):
        if ((curve := edge.of(controls[edge.patch])) == curve[0]).all():
            edge.of(grids[edge.patch])[:] = curve[0]
    for first, second, step in seams:
        second.of(grids[second.patch])[:] = first.of(grids[first.patch])[::step]

    starts = np.cumsum([0, *(grid.size // 3 for grid in grids)]).tolist()
    vertices = np.concatenate([grid.reshape(-1, 3) for grid in grids])
    faces = np.concatenate([_faces(grid, start) for grid, start in zip(grids, starts, strict=False)])
    normals = [patch.normals(u, v).reshape(-1, 3) for patch, (u, v) in zip(surfaces, parameters, strict=True)]
    uv = [np.dstack(np.broadcast_arrays(u, v)).reshape(-1, 2) for u, v in parameters]
    return Mesh(vertices, faces, normals=np.concatenate(normals), uv=np.concatenate(uv))


def _as_patches(given: object) -> list[BezierPatch]:
    if isinstance(given, BezierPatch):
        return [given]
    if not isinstance(given, Sequence | np.ndarray):
        raise TypeError(
            f"patches must be a BezierPatch, a list of them, or control points; got {type(given)}"
        )
    if len(given) and not isinstance(given[0], BezierPatch) and np.ndim(given[0]) < 3:
        return [BezierPatch(given)]
    return [each if isinstance(each, BezierPatch) else BezierPatch(each) for each in given]


def _steps(control: Values, tolerance: float) -> list[float]:
    """From the bound of Filip, Magedson and Markot (1986), with half the tolerance for each direction."""
    slopes = [derivative(control, axis) for axis in range(2)]
    twist = longest(derivative(slopes[0], 1))
    bends = [longest(derivative(slope, axis)) + twist for axis, slope in enumerate(slopes)]
    # A curved edge in fewer than three steps could fall onto another, or onto itself.
    return [max(np.ceil(np.sqrt(bend / (4 * tolerance))), 3 if bend else 1) for bend in bends]


def _edges(controls: list[Values]) -> Iterator[_Edge]:
    return (_Edge(patch, axis, end) for patch in range(len(controls)) for axis in range(2) for end in (0, -1))


def _seams(controls: list[Values]) -> Iterator[tuple[_Edge, _Edge, int]]:
    """Pairs of edges that are one curve, of any degrees; with -1 if they run against each other."""
    seen: dict[frozenset[tuple[float, ...]], list[tuple[_Edge, Values]]] = defaultdict(list)
    for edge in _edges(controls):
        curve = edge.of(controls[edge.patch])
        if not (length := np.abs(curve - curve[0]).max()):
            continue
        probes, others = (
            basis(len(curve) - 1, _PROBES) @ curve,
            seen[frozenset(map(tuple, curve[:: len(curve) - 1].tolist()))],
        )
        matches = (
            (other, edge, step)
            for other, its_probes in others
            for step in (1, -1)
            if np.abs(its_probes[::step] - probes).max() <= _SAME_EDGE * length
        )
        if seam := next(matches, None):
            yield seam
        else:
            others.append((edge, probes))


def _agreed(counts: Values, seams: list[tuple[_Edge, _Edge, int]]) -> Values:
    """(patches, 2) counts, each raised to the greatest in its strip."""
    leaders = list(range(counts.size))

    def leader(direction: int) -> int:
        while leaders[direction] != direction:
            leaders[direction] = leaders[leaders[direction]]
            direction = leaders[direction]
        return direction

    for first, second, _ in seams:
        leaders[leader(2 * second.patch + second.axis)] = leader(2 * first.patch + first.axis)
    strips, greatest = [leader(direction) for direction in range(counts.size)], np.zeros(counts.size)
    np.maximum.at(greatest, strips, counts.ravel())
    return greatest[strips].reshape(counts.shape)


def _faces(grid: Values, first: int) -> NDArray[np.int32]:
    """Two triangles in each cell, but for those that a pole has shrunk to a line."""
    faces = np.empty((2 * (grid.size // 3), 3), np.int32)
    return faces[: _cut_cells(grid, grid.shape[1], first, faces)]


@kernel
def _cut_cells(grid: Array[Exact3], columns: int, first: int, faces: Array[Int32]) -> int:
    count = 0
    for row in range(0, len(grid) - columns, columns):
        for a in range(row, row + columns - 1):
            for b, c in ((a + columns, a + columns + 1), (a + columns + 1, a + 1)):
                faces[3 * count], faces[3 * count + 1], faces[3 * count + 2] = first + a, first + b, first + c
                if not (
                    coincide(grid[a], grid[b]) or coincide(grid[b], grid[c]) or coincide(grid[c], grid[a])
                ):
                    count += 1
    return count
