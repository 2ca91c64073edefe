"""`fill_holes`: a patch for each loop of border edges."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh, topology
from veduta.geometry.borders import trace_borders
from veduta.geometry.faults import sort_edges
from veduta.geometry.transforms import unit_vectors
from veduta.modeling.mending.corners import Draft, area_vectors
from veduta.modeling.mending.spanning import Points, Triangles, encloses, flattened, span_curved, span_flat
from veduta.modeling.vectors import area_vector, extent, lengths
from veduta.scene.scene import Scene, as_mesh

_FLAT = 1e-4  # a flat loop is no thicker than this share of its width


class _Hole(NamedTuple):
    corners: NDArray[np.int32]  # of the faces round it, in the order in which its patch must wind
    points: Points
    normal: Points  # as long as its area
    is_flat: bool


def fill_holes(mesh: Mesh | Scene, *, max_edges: int | None = None) -> Mesh:
    """The mesh with a patch over each hole, or over each that has at most `max_edges` edges.

    The mesh's own vertices and triangles come first, in order. Patches wind as their surroundings do and
    share no edge but their rim, so an oriented mesh stays so, and an oriented manifold comes out closed and
    manifold. A shell that proves to be inside out once it is closed is turned outward. A flat hole is filled
    exactly, round any islands in it; a curved one is spanned tautly. The outline of a flat sheet is left
    open, as is the free edge of a fin, since a patch would only lie on top of them.
    """
    mesh = as_mesh("mesh", mesh)
    limit = mesh.faces.size if max_edges is None else checks.integer("max_edges", max_edges, 3)
    faces = topology.first_coincident(mesh.vertices).take(mesh.faces)
    holes = list(_find_holes(mesh, faces, limit))
    if not holes:
        return mesh
    neighbours = _edges_among(faces, faces.take(np.concatenate([hole.corners for hole in holes])))
    corners, patches, hubs, spokes = [], [], [], []
    for rim, triangles in _spans(holes, faces, neighbours):
        vertices = mesh.faces.take(rim)
        if triangles.max() == len(rim):
            hubs.append(mesh.vertices[vertices].mean(axis=0, dtype=np.float64))
            spokes.append(vertices[0])
        patches.append(np.append(vertices, len(mesh.vertices) + len(hubs) - 1)[triangles])
        corners.append(rim[triangles % len(rim)])

    draft = Draft.of(mesh)
    draft.vertices = np.concatenate([mesh.vertices, np.reshape(hubs, (-1, 3))], dtype=mesh.vertices.dtype)
    _append(draft, np.concatenate(patches), np.concatenate(corners))
    _turn_new_solids_outward(draft)
    like = np.concatenate([np.arange(len(mesh.vertices)), np.array(spokes, np.intp)])
    return draft.finish(np.arange(len(like)), like)


def _turn_new_solids_outward(draft: Draft) -> None:
    """A bowl has no inside until it has a lid, so not even `repair` could have told which way it faces."""
    if len(inward := Mesh(draft.vertices, draft.faces).check().inward_faces):
        is_turned = np.zeros(len(draft.faces), bool)
        is_turned[np.setdiff1d(inward, draft.source.check().inward_faces)] = True
        draft.turn(is_turned)


def _find_holes(mesh: Mesh, faces: NDArray[np.int32], limit: int) -> Iterator[_Hole]:
    rings = topology.edge_rings(faces, topology.has_three_vertices(faces))
    edges = sort_edges(faces, rings)
    if not len(edges.open):
        return
    borders = trace_borders(faces, edges.open, topology.find_fans(faces, rings))
    labels = topology.find_components(rings)[0] + 1
    vectors = area_vectors(mesh.vertices, faces)
    fronts = np.stack([np.bincount(labels, column) for column in vectors.T], axis=1)
    areas = np.bincount(labels, lengths(vectors))
    is_sheet = np.linalg.norm(fronts, axis=1) >= (1 - _FLAT**2) * areas
    is_oriented = np.bincount(labels[edges.inconsistent // 3], minlength=len(areas)) == 0
    stops = borders.sizes.cumsum()
    for border in np.flatnonzero(borders.is_loop & (borders.sizes <= limit)):
        part = slice(stops[border] - borders.sizes[border], stops[border])
        corners, label = borders.corners[part], labels[borders.edges[part.start] // 3]
        forward = np.count_nonzero(corners == borders.edges[part])
        if 0 < forward < len(corners) and is_oriented[labels[corners // 3]].all():
            continue  # the free edges of fins that face opposite ways: no patch could agree with them all
        if 2 * forward >= len(corners):
            corners = corners[::-1]
        points = mesh.vertices[faces.take(corners)].astype(np.float64)
        normal = area_vector(points)
        if not (is_sheet[label] and normal @ fronts[label] <= 0):
            yield _Hole(corners, points, normal, _lies_in_plane(points, points, normal))


def _lies_in_plane(points: Points, loop: Points, normal: Points) -> bool:
    reach = _FLAT * extent(loop) * math.hypot(*normal.tolist())
    return bool(np.abs((points - loop[0]) @ normal).max() < reach)


def _edges_among(faces: NDArray[np.int32], vertices: NDArray[np.int32]) -> dict[int, set[int]]:
    is_among = np.bincount(vertices, minlength=faces.max() + 1).astype(bool).take(faces)
    face, corner = np.nonzero(is_among & is_among.take((1, 2, 0), axis=1))
    neighbours: dict[int, set[int]] = defaultdict(set)
    _link(neighbours, np.column_stack([faces[face, corner], faces[face, corner - 2]]).tolist())
    return neighbours


def _link(neighbours: dict[int, set[int]], edges: list[list[int]]) -> None:
    for a, b in edges:
        neighbours[a].add(b)
        neighbours[b].add(a)


def _islands(holes: list[_Hole]) -> dict[int, list[int]]:
    """For flat holes, the loops that lie directly within them, in their plane, and wind the other way."""
    flat = [i for i, hole in enumerate(holes) if hole.is_flat]
    if len(flat) < 2:
        return {}
    from scipy.spatial import KDTree

    flat.sort(key=lambda i: -math.hypot(*holes[i].normal.tolist()))
    starts, normals = np.array([(holes[i].points[0], holes[i].normal) for i in flat]).transpose(1, 0, 2)
    loops = [holes[i].points for i in flat]
    rims, firsts = np.concatenate(loops), np.cumsum([0, *map(len, loops[:-1])])
    widths = np.linalg.norm(np.maximum.reduceat(rims, firsts) - np.minimum.reduceat(rims, firsts), axis=1)
    tree, parents = KDTree(starts), {}
    # The smallest hole round a loop comes last. Most have no other near them.
    for rank in np.flatnonzero(tree.query(starts, [2])[0][:, 0] <= widths).tolist():
        outer = flat[rank]
        _, points, normal, _ = holes[outer]
        near = np.array(tree.query_ball_point(points[0], widths[rank]))
        for other in near[(near > rank) & (normals[near] @ normal < 0)]:
            inner = holes[flat[other]].points
            if _lies_in_plane(inner, points, normal):
                seen = (flattened(loop - points[0], normal) for loop in (points, inner))
                if encloses(*seen):
                    parents[flat[other]] = outer
    islands: dict[int, list[int]] = {}
    nested = set()
    for inner_hole in flat:
        if inner_hole in parents and parents[inner_hole] not in nested:
            islands.setdefault(parents[inner_hole], []).append(inner_hole)
            nested.add(inner_hole)
    return islands


def _spans(
    holes: list[_Hole], faces: NDArray[np.int32], neighbours: dict[int, set[int]]
) -> Iterator[tuple[NDArray[np.int32], Triangles]]:
    """Rims, and triangles that index them. One past a rim's end means a new vertex in its middle."""
    done: set[int] = set()
    for outer, inner in _islands(holes).items():
        group = [holes[i] for i in (outer, *inner)]
        if (triangles := span_flat([hole.points for hole in group])) is not None:
            done.update((outer, *inner))
            yield np.concatenate([hole.corners for hole in group]), triangles
    for number, hole in enumerate(holes):
        if number not in done:
            yield hole.corners, _span(hole, faces.take(hole.corners), neighbours)


def _span(hole: _Hole, vertices: NDArray[np.int32], neighbours: dict[int, set[int]]) -> Triangles:
    count = len(vertices)
    if count == 3:
        return np.array([(0, 1, 2)])
    places = {vertex: i for i, vertex in enumerate(vertices.tolist())}
    pairs = (
        (i, places[other]) for vertex, i in places.items() for other in neighbours[vertex] & places.keys()
    )
    taken = {(i, j) for i, j in pairs if 1 < abs(i - j) < count - 1}

    def is_free(triangles: Triangles) -> bool:
        return taken.isdisjoint(map(tuple, _sides(triangles).tolist()))

    triangles = span_flat([hole.points]) if hole.is_flat else None
    if triangles is None or not is_free(triangles):
        triangles = span_curved(hole.points, np.array(list(taken), np.intp).reshape(-1, 2))
    if is_free(triangles):
        _link(neighbours, vertices[_sides(triangles)].tolist())
        return triangles
    around = np.arange(count)
    return np.stack([around, np.roll(around, -1), np.full(count, count)], axis=1)


def _sides(triangles: Triangles) -> Triangles:
    return triangles[:, (0, 1, 1, 2, 2, 0)].reshape(-1, 2)


def _append(draft: Draft, patches: NDArray[np.intp], corners: NDArray[np.int32]) -> None:
    """Patches take the attributes of the given corners of the rim, but have normals of their own."""
    added = {name: values[corners // 3, corners % 3] for name, values in draft.attributes.items()}
    if "normals" in added:
        added["normals"][:] = unit_vectors(area_vectors(draft.vertices, patches))[:, None]
    draft.attributes = {name: np.concatenate([draft.attributes[name], added[name]]) for name in added}
    draft.faces = np.concatenate([draft.faces, patches], dtype=np.int32)
    draft.origins = np.concatenate([draft.origins, corners[:, 0] // 3])
