"""From samples on a grid to a closed surface.

`cubes` joins the triangles. Their vertices are placed here: in float64, never on a sample, and flat against
the grid's sides.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.immutable import Unshared
from veduta.geometry.mesh import Mesh
from veduta.geometry.topology import first_equal
from veduta.modeling.implicit.cubes import triangles_around
from veduta.simd import Array, Int32, kernel

# The share of its edge that a vertex keeps from either sample, so that no two vertices meet.
_CLEARANCE = 1e-3
# The same at most, on an edge that runs nearly along the surface.
_WIDEST_CLEARANCE = 0.03


def march(
    values: NDArray[Any],
    is_inside: NDArray[np.bool_],
    level: float,
    origin: NDArray[np.float64],
    spacing: NDArray[np.float64],
) -> Mesh:
    """The surface around the samples that are inside, of which there must be at least one."""
    box = _occupied(is_inside)
    middles, faces = triangles_around(is_inside[box])
    corner, shape = np.array([[span.start for span in box], values.shape], np.int32)
    cells, axes = np.empty((len(middles), 3), np.int32), np.empty(len(middles), np.int32)
    ends = np.empty((len(middles), 2), np.int64)
    _find_edges(middles, corner, shape, cells, axes, ends)
    vertices = np.empty((len(middles), 3))
    shares = _crossings(values, ends, level)

    # Where two caps meet, each has a vertex on the same sample. Keep one, and drop the faces between.
    numbers, on_caps = np.arange(len(vertices), dtype=np.int32), np.flatnonzero(axes < 0)
    numbers[on_caps] = on_caps[first_equal(cells[on_caps])]
    vertex_count = _place(cells, axes, shares, origin, spacing, numbers, vertices)
    face_count = _renumber(faces, numbers)
    return Mesh(vertices[:vertex_count].view(Unshared), faces[:face_count].view(Unshared))


def _occupied(is_inside: NDArray[np.bool_]) -> tuple[slice, ...]:
    """The smallest box that holds the inside samples."""
    shadow = np.asarray(is_inside.any(axis=0))
    spans = map(np.flatnonzero, (is_inside.any(axis=(1, 2)), shadow.any(axis=1), shadow.any(axis=0)))
    return tuple(slice(span[0], span[-1] + 1) for span in spans)


def _crossings(values: NDArray[Any], ends: NDArray[np.int64], level: float) -> NDArray[np.float64]:
    """How far along each edge its vertex lies: halfway, if an end is not finite.

    The vertices round one sample keep clear of it by one step in value, not in length. The tiny face between
    them then still lies along the surface, as it must, since it counts fully in their normals.
    """
    start, stop = values.take(ends).astype(np.float64, copy=False).T
    with np.errstate(all="ignore"):
        rises = stop - start
        shares: NDArray[np.float64] = (level - start) / rises
    shares[(rises == 0) | ~np.isfinite(rises)] = 0.5

    near = np.flatnonzero((shares < _WIDEST_CLEARANCE) | (shares > 1 - _WIDEST_CLEARANCE))
    samples, which = np.unique(ends[near, (shares[near] > 0.5).astype(int)], return_inverse=True)
    slopes, steepest = np.abs(rises[near]), np.zeros(len(samples))
    np.maximum.at(steepest, which, slopes)
    clearances = _CLEARANCE / np.maximum(slopes / steepest[which], _CLEARANCE / _WIDEST_CLEARANCE)
    shares[near] = shares[near].clip(clearances, 1 - clearances)
    return shares


@kernel
def _find_edges(
    middles: Array[Int32],
    corner: Array[Int32],
    shape: Array[Int32],
    cells: Array[Int32],
    axes: Array[Int32],
    ends: Array[int],
) -> None:
    """Each vertex's edge: its first sample, its axis, and both ends as flat indices.

    An edge that leaves the grid shrinks to its one true sample, and has the axis −1.
    """
    for vertex in range(len(axes)):
        first, second, axes[vertex] = 0, 0, -1
        for axis in range(3):
            doubled = middles[3 * vertex + axis] + 2 * (corner[axis] - 1)
            low, high = max(doubled >> 1, 0), min((doubled + 1) >> 1, shape[axis] - 1)
            cells[3 * vertex + axis] = low
            first, second = first * shape[axis] + low, second * shape[axis] + high
            if high > low:
                axes[vertex] = axis
        ends[2 * vertex], ends[2 * vertex + 1] = first, second


@kernel
def _place(
    cells: Array[Int32],
    axes: Array[Int32],
    shares: Array[float],
    origin: Array[float],
    spacing: Array[float],
    numbers: Array[Int32],
    vertices: Array[float],
) -> int:
    """Place and count the vertices that `numbers` does not send to an earlier one, and update it to suit."""
    count = 0
    for vertex in range(len(axes)):
        if numbers[vertex] < vertex:
            numbers[vertex] = numbers[numbers[vertex]]
            continue
        for axis in range(3):
            steps = cells[3 * vertex + axis] + (shares[vertex] if axis == axes[vertex] else 0.0)
            vertices[3 * count + axis] = origin[axis] + spacing[axis] * steps
        numbers[vertex] = count
        count += 1
    return count


@kernel
def _renumber(faces: Array[Int32], numbers: Array[Int32]) -> int:
    """Move the faces that still have three vertices to the front, and count them."""
    count = 0
    for i in range(0, len(faces), 3):
        a, b, c = numbers[faces[i]], numbers[faces[i + 1]], numbers[faces[i + 2]]
        if a != b and b != c and c != a:
            faces[3 * count], faces[3 * count + 1], faces[3 * count + 2] = a, b, c
            count += 1
    return count
