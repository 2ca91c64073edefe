"""From patches to one mesh without cracks.

Each patch becomes a grid. Patches that share an edge take the same number of steps along it, so a count
holds for a whole strip of them, and they take that edge's points from one evaluation.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta.geometry import Mesh
from veduta.geometry.immutable import Unshared
from veduta.memory import check_room
from veduta.modeling.bezier.bernstein import Values, checked_tolerance, derivative, longest
from veduta.modeling.bezier.patches import BezierPatch, normals_of, points_of
from veduta.modeling.bezier.seams import PROBES, Seams, probes_of
from veduta.modeling.vectors import coincide
from veduta.simd import Array, Exact3, Int32, kernel

_BYTES_PER_CELL = 400


def tessellate(
    patches: BezierPatch | Sequence[BezierPatch] | ArrayLike, tolerance: float | None = None
) -> Mesh:
    """A mesh within `tolerance` of one or more patches: by default 0.1% of their size.

    Patches may be given as arrays of control points. Wherever two share a whole edge, the mesh has no crack.
    Its normals are exact, and its UVs are each patch's (u, v).
    """
    controls = [patch.control for patch in _as_patches(patches)]
    if not controls:
        return Mesh([], [])
    tolerance = checked_tolerance(tolerance, np.concatenate([each.reshape(-1, 3) for each in controls]))
    steps, probes = np.empty((len(controls), 2)), np.empty((len(controls), 2, 2, PROBES, 3))
    reaches = np.empty((len(controls), 2, 2))
    for members in _alike(control.shape for control in controls):
        stack = np.array([controls[i] for i in members])
        steps[members], (probes[members], reaches[members]) = _steps(stack, tolerance), probes_of(stack)
    seams = Seams(probes, reaches)
    steps = seams.agreed(steps)
    cells = steps.prod(axis=1).sum()
    check_room(f"a mesh of {2 * cells:,.0f} triangles", cells * _BYTES_PER_CELL)

    sizes = steps.astype(np.int64) + 1
    starts = np.append(0, sizes.prod(axis=1).cumsum())
    vertices, normals, uv = _grids(controls, sizes.tolist(), starts.tolist())
    seams.stitch(sizes, starts, vertices)
    faces = np.empty((2 * int(cells), 3), np.int32)
    faces = faces[: _cut_cells(vertices, sizes, starts, faces)]
    return Mesh(vertices.view(Unshared), faces.view(Unshared), normals=normals, uv=uv)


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


def _alike(keys: Iterable[Hashable]) -> Iterable[list[int]]:
    """The numbers of the patches that have each key. They are worked on together."""
    groups = defaultdict(list)
    for patch, key in enumerate(keys):
        groups[key].append(patch)
    return groups.values()


def _steps(controls: Values, tolerance: float) -> Values:
    """From the bound of Filip, Magedson and Markot (1986), with half the tolerance for each direction."""
    along_u, along_v = derivative(controls, 1), derivative(controls, 2)
    bends = np.array([longest(derivative(along_u, 1)), longest(derivative(along_v, 2))])
    bends += longest(derivative(along_u, 2))
    # A curved edge in fewer than three steps could fall onto another, or onto itself.
    return np.asarray(np.maximum(np.ceil(np.sqrt(bends / (4 * tolerance))), np.where(bends, 3, 1)).T)


def _grids(controls: list[Values], sizes: list[list[int]], starts: list[int]) -> tuple[NDArray[Any], ...]:
    """Vertices, normals and UVs, one patch after another."""
    vertices = np.empty((starts[-1], 3))
    normals, uv = np.empty((starts[-1], 3), np.float32), np.empty((starts[-1], 2), np.float32)
    for members in _alike((*control.shape, *size) for control, size in zip(controls, sizes, strict=True)):
        stack, (rows, columns) = np.array([controls[i] for i in members]), sizes[members[0]]
        u, v = np.arange(rows)[:, None] / (rows - 1), np.arange(columns)[None] / (columns - 1)
        points, fronts = (each(stack, u, v).reshape(len(members), -1, 3) for each in (points_of, normals_of))
        pairs = np.empty((rows, columns, 2))
        pairs[..., 0], pairs[..., 1] = u, v
        for i, patch in enumerate(members):
            own = slice(starts[patch], starts[patch + 1])
            vertices[own], normals[own], uv[own] = points[i], fronts[i], pairs.reshape(-1, 2)
    return vertices, normals, uv


@kernel
def _cut_cells(points: Array[Exact3], sizes: Array[int], starts: Array[int], faces: Array[Int32]) -> int:
    """Two triangles in each cell, but for those that a pole has shrunk to a line."""
    count = 0
    for patch in range(len(starts) - 1):
        columns = sizes[2 * patch + 1]
        for row in range(starts[patch], starts[patch + 1] - columns, columns):
            for a in range(row, row + columns - 1):
                for b, c in ((a + columns, a + columns + 1), (a + columns + 1, a + 1)):
                    faces[3 * count], faces[3 * count + 1], faces[3 * count + 2] = a, b, c
                    p, q, r = points[a], points[b], points[c]
                    count += 0 if coincide(p, q) or coincide(q, r) or coincide(r, p) else 1
    return count
