"""From a mesh to the `Surface` that collapses work on."""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.topology import NONE, edge_rings, following, has_three_vertices
from veduta.modeling.coarsening.quadrics import QUADRIC_SIZE, add_plane
from veduta.modeling.coarsening.surface import FIXED, FREE, ON_LINE, Surface, other_corners
from veduta.modeling.coarsening.wedges import Wedges
from veduta.simd import Array, Exact3, Int32, cross, dot, inlined, kernel, sqrt

#: Where, besides its corners, a face can be measured: its middle, and the middles of its edges.
PROBES = np.array([[2, 2, 2], [3, 3, 0], [0, 3, 3], [3, 0, 3]]) / 6


def prepare(mesh: Mesh, corners: NDArray[np.int32], wedges: Wedges, unit: float, is_probed: bool) -> Surface:
    """`corners` are the mesh's welded faces, which the surface takes over. Its lengths are in `unit`s."""
    vertices, is_kept = len(mesh.vertices), has_three_vertices(corners)
    rings = edge_rings(corners, is_kept)
    corners[~is_kept] = NONE
    points, seats = (mesh.vertices - mesh.bounds.mean(axis=0)) / unit, np.empty(0, np.intp)
    if is_probed:
        probes, seats = _probes(points, corners)
        points = np.concatenate([points, probes])
    surface = Surface(
        points=points,
        kinds=np.full(vertices, FREE, np.uint8),
        along=np.full(2 * vertices, NONE, np.int32),
        drift=np.zeros(vertices),
        quadrics=np.zeros(QUADRIC_SIZE * vertices),
        first_corner=np.full(vertices, NONE, np.int32),
        marks=np.zeros(vertices, np.int64),
        next_rider=np.empty(len(points), np.int32),
        rider_wedges=np.full(len(points), NONE, np.int32),
        landings=np.empty(len(points), np.int32),
        corners=corners,
        wedges=wedges.of_corner,
        next_corner=np.empty(corners.size, np.int32),
        first_rider=np.full(len(corners), NONE, np.int32),
        facing=np.empty((len(corners), 3)),
        values=wedges.values / unit,
        width=wedges.values.shape[1],
        has_uv=mesh.uv is not None,
        face_count=int(is_kept.sum()),
    )
    _survey(surface, rings, np.zeros(vertices, np.int32))
    _seat_probes(surface, seats.astype(np.int32))
    return surface


def _probes(
    points: NDArray[np.float64], corners: NDArray[np.int32]
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The middles of the faces and edges, and the faces that they lie on."""
    is_wanted = np.ones((len(corners), len(PROBES)), bool)
    is_wanted[:, 1:] = corners < np.roll(corners, -1, axis=1)  # of two faces, one takes their edge
    is_wanted[corners[:, 0] == NONE] = False
    return (PROBES @ points[corners])[is_wanted], np.nonzero(is_wanted)[0]


@kernel
def _seat_probes(surface: Surface, faces: Array[Int32]) -> None:
    for i in range(len(faces)):
        rider, face = len(surface.kinds) + i, faces[i]
        surface.next_rider[rider], surface.first_rider[face] = surface.first_rider[face], rider


@kernel
def _survey(surface: Surface, rings: Array[Int32], degrees: Array[Int32]) -> None:
    """Link the corners, sum the quadrics, and find the borders, the seams and what must not move."""
    for face in range(len(surface.first_rider)):
        if surface.corners[3 * face] == NONE:
            continue
        a = surface.points[surface.corners[3 * face]]
        b, c = surface.points[surface.corners[3 * face + 1]], surface.points[surface.corners[3 * face + 2]]
        normal, area = _direction_and_length(cross(b - a, c - a))
        surface.facing[face] = normal
        for corner in range(3 * face, 3 * face + 3):
            vertex = surface.corners[corner]
            surface.next_corner[corner], surface.first_corner[vertex] = surface.first_corner[vertex], corner
            surface.rider_wedges[vertex] = surface.wedges[corner]
            degrees[vertex] += 1
            add_plane(surface.quadrics, vertex, normal, a, area)
            _survey_edge(surface, rings, corner, normal)
    for vertex in range(len(degrees)):
        is_loose_end = surface.kinds[vertex] == ON_LINE and surface.along[2 * vertex + 1] == NONE
        if degrees[vertex] == 0 or is_loose_end:
            surface.kinds[vertex] = FIXED
        if surface.kinds[vertex] != FIXED and _fan_size(surface, rings, vertex) != degrees[vertex]:
            surface.kinds[vertex] = FIXED  # sheets touch here
    for corner in range(len(rings)):
        vertex = surface.corners[corner]
        if vertex != NONE and surface.rider_wedges[vertex] != surface.wedges[corner]:
            surface.rider_wedges[vertex] = NONE


@inlined
def _survey_edge(surface: Surface, rings: Array[Int32], edge: int, normal: Exact3) -> None:
    twin, start, end = rings[edge], surface.corners[edge], surface.corners[following(edge)]
    if twin == edge:
        _join_line(surface, start, end, normal)
        _join_line(surface, end, start, normal)
    elif rings[twin] != edge or surface.corners[twin] == start:  # not manifold, or wound both ways
        surface.kinds[start], surface.kinds[end] = FIXED, FIXED
    elif surface.wedges[edge] != surface.wedges[following(twin)]:
        _join_line(surface, start, end, normal)


@inlined
def _join_line(surface: Surface, vertex: int, neighbour: int, normal: Exact3) -> None:
    """Note an edge of a border or seam, and a plane upright on it that holds the vertex to it."""
    point = surface.points[vertex]
    across, length = _direction_and_length(cross(surface.points[neighbour] - point, normal))
    add_plane(surface.quadrics, vertex, across, point, 2 * length * length)
    if surface.kinds[vertex] == FREE:
        surface.kinds[vertex], surface.along[2 * vertex] = ON_LINE, neighbour
    elif surface.along[2 * vertex + 1] == NONE:
        surface.along[2 * vertex + 1] = neighbour
    else:
        surface.kinds[vertex] = FIXED  # lines meet here


@inlined
def _fan_size(surface: Surface, rings: Array[Int32], vertex: int) -> int:
    """How many faces can be reached from a vertex's first across its edges, which must be manifold."""
    first = surface.first_corner[vertex]
    corner, size = first, 1
    while rings[corner] != corner:
        corner = following(rings[corner])
        if corner == first:
            return size
        size += 1
    edge = other_corners(first)[1]
    while rings[edge] != edge:
        edge, size = other_corners(rings[edge])[1], size + 1
    return size


@inlined
def _direction_and_length(v: Exact3) -> tuple[Exact3, float]:
    length = sqrt(dot(v, v))
    return v * (1 / length if length > 0 else 0.0), length
