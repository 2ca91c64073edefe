"""`smooth`: Taubin's filter (1995), with the volume of each part restored after every pass.

The filter alone keeps the shapes that span many edges, but still shrinks coarse or thin parts.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.mesh import Mesh
from veduta.geometry.topology import has_three_vertices
from veduta.modeling.refining.cages import (
    CageEdges,
    Indices,
    connected_groups,
    edges_of,
    even_cage,
    polygon_cage,
)
from veduta.modeling.refining.seams import places_of, shaded_across_seams
from veduta.modeling.refining.stencils import Points
from veduta.scene.foreign import Foreign
from veduta.scene.scene import Scene, as_mesh
from veduta.simd import Array, Byte, Exact3, Int32, cross, dot, kernel, sqrt

# With steps of equal size no frequency grows, however many passes there are.
_STEPS = 0.5, -0.5
_LAST_CORRECTIONS = 4  # Newton's steps, each of which doubles the correct digits
MAX_ITERATIONS = 10_000


def smooth(mesh: Mesh | Scene | Foreign, iterations: int = 10, *, keep_borders: bool = True) -> Mesh:
    """Even out noise and steps without shrinking. More `iterations` remove wider bumps.

    Borders, and edges of more than two faces, stay in place; without `keep_borders` they are smoothed as
    curves. Normals are computed afresh.

    Guarantee: only positions change, and coincident vertices stay so. Each consistently wound part keeps
    its volume if it is closed, or its borders are kept.
    """
    source = as_mesh("mesh", mesh)
    iterations = checks.integer("iterations", iterations, 0, MAX_ITERATIONS)
    keep_borders = checks.flag("keep_borders", keep_borders)
    if iterations == 0 or source.is_empty:
        return source
    original = source.vertices.astype(np.float64, copy=False)
    places = places_of(original)
    cage = polygon_cage(source).joined(places)
    edges = edges_of(cage)
    counts = edges.face_counts(cage)
    is_border = np.zeros(len(original), bool)
    is_border[edges.ends[(counts != 2) & (counts > 0)]] = True
    laplacian = _laplacian(edges, counts, is_border, keep_borders)

    parts = _Parts(original, source.faces if places is None else places.take(source.faces), is_border)
    points = parts.start.copy()
    for iteration in range(iterations):
        before = points
        for step in _STEPS:
            points, given = np.empty_like(points), points
            _relax(given, *laplacian, step, points)
        parts.restore_volumes(points, before, _LAST_CORRECTIONS if iteration == iterations - 1 else 1)
    moved = original + (points - parts.start)
    vertices = checks.read_only(moved if places is None else moved.take(places, 0))
    # A new family, since the edges that noise had made sharp are so no longer.
    result = source.relative(vertices=vertices, normals=None, tangents=None, _original=None)
    return shaded_across_seams(result, places)


def _laplacian(
    edges: CageEdges, counts: Indices, is_border: NDArray[np.bool_], keep_borders: bool
) -> tuple[Indices, Indices, NDArray[np.float64]]:
    """The compressed rows of the matrix that gives the way from each vertex to the mean of its neighbours."""
    from scipy.sparse import csr_array, diags_array

    tails, heads, faces = edges.ends.ravel(), edges.ends[:, ::-1].ravel(), np.repeat(counts, 2)
    pulls = (faces > 0) & (~is_border[tails] | ((faces != 2) & (not keep_borders)))
    tails, heads, size = tails[pulls], heads[pulls], len(is_border)
    valences = np.bincount(tails, minlength=size)
    means = csr_array((1 / valences[tails], (tails, heads)), shape=(size, size))
    matrix = means - diags_array((valences > 0).astype(np.float64))
    return matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data


@kernel
def _relax(
    points: Array[Exact3],
    starts: Array[Int32],
    neighbours: Array[Int32],
    weights: Array[float],
    step: float,
    result: Array[Exact3],
) -> None:
    for vertex in range(len(points)):
        pull = Exact3(0.0, 0.0, 0.0)
        for i in range(starts[vertex], starts[vertex + 1]):
            pull = pull + points[neighbours[i]] * weights[i]
        result[vertex] = points[vertex] + pull * step


class _Parts:
    """The connected parts of a mesh, each about its own centre, and the volumes that they began with."""

    def __init__(self, points: Points, faces: Indices, is_border: NDArray[np.bool_]) -> None:
        self.faces = faces.compress(has_three_vertices(faces), axis=0)
        heads = np.roll(self.faces, -1, axis=1)
        cage = even_cage(self.faces)
        edges = edges_of(cage)
        self.of_vertex = connected_groups(len(points), *edges.ends.T)
        self.sizes = np.bincount(self.of_vertex)
        centres = np.stack([np.bincount(self.of_vertex, column) / self.sizes for column in points.T], axis=1)
        self.start = points - centres.take(self.of_vertex, axis=0)
        # A part has no inside unless every edge of two faces is run along once in each direction.
        balance = np.bincount(edges.of_side, np.sign(heads - self.faces).ravel())
        unsound = self.of_vertex[edges.ends[(balance != 0) & (edges.face_counts(cage) == 2), 0]]
        self.is_free = (~is_border & ~np.isin(self.of_vertex, unsound)).view(np.uint8)
        self.volumes = self._measure(self.start)[0]

    def restore_volumes(self, points: Points, before: Points, corrections: int) -> None:
        """Move each part's vertices out along their normals, all by the same distance."""
        # No further than the filter moved them, which also holds still a part with no volume but rounding.
        reach = np.zeros(len(self.sizes))
        _find_reach(points, before, self.of_vertex, reach)
        for _ in range(corrections):
            volumes, normals, rates = self._measure(points)
            distances = np.divide(self.volumes - volumes, rates, out=np.zeros_like(rates), where=rates > 0)
            _inflate(points, normals, self.of_vertex, self.is_free, distances.clip(-reach, reach))

    def _measure(self, points: Points) -> tuple[NDArray[Any], Points, NDArray[Any]]:
        """Each part's volume; each vertex's unit normal; and how fast each volume grows along those."""
        (volumes, rates), normals = np.zeros((2, len(self.sizes))), np.zeros_like(points)
        _measure_parts(points, self.faces, self.of_vertex, self.is_free, volumes, normals, rates)
        return volumes, normals, rates


@kernel
def _measure_parts(
    points: Array[Exact3],
    faces: Array[Int32],
    parts: Array[Int32],
    is_free: Array[Byte],
    volumes: Array[float],
    normals: Array[Exact3],
    rates: Array[float],
) -> None:
    for corner in range(0, len(faces), 3):
        a, b, c = points[faces[corner]], points[faces[corner + 1]], points[faces[corner + 2]]
        gradient = cross(b - a, c - a) * (1 / 6)
        volumes[parts[faces[corner]]] += dot(a, gradient)
        for k in range(3):
            normals[faces[corner + k]] += gradient
    for vertex in range(len(points)):
        rate = sqrt(dot(normals[vertex], normals[vertex]))
        if rate > 0:
            normals[vertex] = normals[vertex] * (1 / rate)
            rates[parts[vertex]] += rate * is_free[vertex]


@kernel
def _find_reach(
    points: Array[Exact3], before: Array[Exact3], parts: Array[Int32], reach: Array[float]
) -> None:
    for vertex in range(len(points)):
        shift = points[vertex] - before[vertex]
        reach[parts[vertex]] = max(reach[parts[vertex]], 2 * sqrt(dot(shift, shift)))


@kernel
def _inflate(
    points: Array[Exact3],
    normals: Array[Exact3],
    parts: Array[Int32],
    is_free: Array[Byte],
    distances: Array[float],
) -> None:
    for vertex in range(len(points)):
        if is_free[vertex]:
            points[vertex] += normals[vertex] * distances[parts[vertex]]
