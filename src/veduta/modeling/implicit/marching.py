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
from veduta.geometry.welding import weld
from veduta.modeling.implicit.cubes import ON_CAPS, Cubes
from veduta.simd import INFINITY, Array, Byte, Exact2, Int32, empty, kernel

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
    cubes = Cubes(is_inside)
    vertices, axes, ends = cubes.edges()
    # Where two caps meet, each has a vertex on the same sample. Keep one, and drop the faces between.
    numbers, on_caps = np.arange(len(vertices), dtype=np.int32), np.flatnonzero(axes == ON_CAPS)
    numbers[on_caps] = on_caps[first_equal(vertices[on_caps])]
    count = _place(axes, _crossings(values, ends, level), origin, spacing, numbers, vertices)
    return Mesh(vertices[:count].view(Unshared), cubes.faces(numbers).view(Unshared))


def _crossings(values: NDArray[Any], ends: NDArray[np.int64], level: float) -> NDArray[np.float64]:
    """How far along each edge its vertex lies: halfway, if an end is not finite.

    The vertices round one sample keep clear of it by one step in value, not in length. The tiny face between
    them then still lies along the surface, as it must, since it counts fully in their normals.
    """
    pairs, shares = empty(ends.shape, np.float64), empty(len(ends), np.float64)
    pairs[:], near = values.take(ends), np.empty(len(ends), np.intp)
    near = near[: _find_shares(pairs, level, shares, near)]
    samples, which = weld(ends[near, (shares[near] > 0.5).astype(int), None])
    slopes, steepest = np.abs(np.subtract(*pairs.take(near, axis=0).T)), np.zeros(len(samples))
    np.maximum.at(steepest, which, slopes)
    clearances = _CLEARANCE / np.maximum(slopes / steepest[which], _CLEARANCE / _WIDEST_CLEARANCE)
    shares[near] = shares[near].clip(clearances, 1 - clearances)
    return shares


@kernel
def _find_shares(pairs: Array[Exact2], level: float, shares: Array[float], near: Array[int]) -> int:
    """Also list and count the edges whose vertices are near an end."""
    count = 0
    for edge in range(len(shares)):
        rise = pairs[edge].y - pairs[edge].x
        shares[edge] = share = (level - pairs[edge].x) / rise if 0 < abs(rise) < INFINITY else 0.5
        near[count] = edge
        count += 1 if min(share, 1 - share) < _WIDEST_CLEARANCE else 0
    return count


@kernel
def _place(
    axes: Array[Byte],
    shares: Array[float],
    origin: Array[float],
    spacing: Array[float],
    numbers: Array[Int32],
    vertices: Array[float],
) -> int:
    """Move the vertices from their edges' first samples into place, and count them.

    Those that `numbers` sends to an earlier one are left out, and it is updated to suit.
    """
    count = 0
    for vertex in range(len(axes)):
        if numbers[vertex] < vertex:
            numbers[vertex] = numbers[numbers[vertex]]
            continue
        for axis in range(3):
            steps = vertices[3 * vertex + axis] + (shares[vertex] if axis == axes[vertex] else 0.0)
            vertices[3 * count + axis] = origin[axis] + spacing[axis] * steps
        numbers[vertex] = count
        count += 1
    return count
