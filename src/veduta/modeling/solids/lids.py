"""The flat faces that close a solid where a plane has cut it."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.mesh import Mesh
from veduta.geometry.topology import edge_rings, following
from veduta.geometry.transforms import cross, perpendicular
from veduta.modeling.solids.clipping import Indices
from veduta.modeling.vectors import extent
from veduta.simd import Array, Exact2, Int32, dot, inlined, kernel, sqrt

_MOST_PASSES = 16  # each peels at least one layer off a stack of slivers


def lid_of(
    mesh: Mesh, rim: NDArray[np.float64], stops: Indices, normal: checks.Vector, noise: float, blur: float
) -> Mesh:
    """The faces within the rim, with the mesh's kinds of attribute. They show the whole texture.

    Loops may overlap by `noise`, a share of the mesh's size. Faces are wider than `blur` where they can be.
    """
    from manifold3d import triangulate

    across = perpendicular(normal)
    flat = (rim - rim[0]) @ np.array([across, cross(normal, across)]).T
    size = extent(flat) or 1.0
    flat = flat / size
    noise = max(noise * extent(mesh.bounds), 8 * float(np.spacing(np.abs(rim).max()))) / size
    # Where the plane only touches a vertex or an edge, the faces round it meet without a lid.
    loops = [np.arange(*span) for span in pairwise([0, *stops.tolist()]) if span[1] - span[0] > 2]
    corners = triangulate([flat.take(loop, axis=0) for loop in loops], noise, allow_convex=False)
    faces = np.concatenate([np.empty(0, np.intp), *loops], dtype=np.int32).take(np.asarray(corners, np.intp))
    _flip_slivers(flat, blur / size, faces, edge_rings(faces, np.ones(len(faces), bool)))
    normals = None if mesh.normals is None else np.broadcast_to(normal, rim.shape)
    uv = None if mesh.uv is None else (flat - flat.min(axis=0)) * (1, -1) + (0, 1)
    return Mesh(rim, faces, normals=normals, uv=uv, smooth=mesh.smooth)


@inlined
def _width(a: Exact2, b: Exact2, c: Exact2) -> float:
    """A triangle's least height, which is negative if it runs clockwise."""
    longest = max(dot(b - a, b - a), dot(c - b, c - b), dot(a - c, a - c))
    return ((b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)) / sqrt(longest) if longest else 0.0


@inlined
def _link(rings: Array[Int32], edge: int, old: int) -> None:
    """Give a half-edge the neighbour of an `old` one. On the rim, each is its own."""
    other = edge if rings[old] == old else rings[old]
    rings[edge], rings[other] = other, edge


@kernel
def _flip_slivers(points: Array[Exact2], blur: float, faces: Array[Int32], rings: Array[Int32]) -> None:
    """A flat wall leaves points in line on the rim, and clipping ears may make a face of three of them."""
    for _ in range(_MOST_PASSES):
        flips = 0
        for edge in range(len(faces)):
            other = rings[edge]
            if other == edge or rings[other] != edge:
                continue
            onward, beyond = following(edge), following(other)
            apex, opposite = faces[following(onward)], faces[following(beyond)]
            a, b, c, d = points[faces[edge]], points[faces[onward]], points[apex], points[opposite]
            width = _width(a, b, c)
            if width < blur and min(_width(a, d, c), _width(b, c, d)) > 2 * max(width, 0.0):
                faces[onward], faces[beyond], flips = opposite, apex, flips + 1
                _link(rings, edge, beyond)
                _link(rings, other, onward)
                rings[onward], rings[beyond] = beyond, onward
        if not flips:
            break
