"""`repair`: welding, cleaning and orienting."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.faults import find_duplicates
from veduta.geometry.topology import first_coincident, has_three_vertices
from veduta.memory import check_room
from veduta.modeling.mending.corners import Draft
from veduta.modeling.mending.slivers import remove_slivers
from veduta.modeling.mending.turning import face_weights, inner_walls, wrong_way
from veduta.scene.scene import Scene, as_mesh
from veduta.simd import Array, Int32, kernel

_BYTES_PER_PAIR = 64


def crack_width(mesh: Mesh) -> float:
    """What rounding to float32 may put between two copies of a vertex."""
    return 2.0**-22 * float(np.ptp(mesh.bounds, axis=0).max())


def repair(mesh: Mesh | Scene, *, tolerance: float | None = None) -> Mesh:
    """The mesh welded, cleaned and facing outward. Holes are left for `fill_holes`.

    No two vertices of the result are within `tolerance`, none has moved further, and none is unused.
    Duplicate faces go, and so do walls between solids that touch, and faces with no area unless they close
    a non-manifold edge. Neighbours agree, unless the surface is one-sided; solids face outward, and
    cavities stay cavities. UV seams are kept. By default the tolerance is 0 for a closed mesh, and for an
    open one just enough to close the cracks that rounding leaves.
    """
    mesh = as_mesh("mesh", mesh)
    if tolerance is None:
        tolerance = 0.0 if mesh.check().closed else crack_width(mesh)
    tolerance = checks.number("tolerance", tolerance, 0)
    draft = Draft.of(mesh)
    draft.faces = _welded(mesh.vertices, mesh.faces, tolerance)
    draft.keep(has_three_vertices(draft.faces))
    remove_slivers(draft)
    if len(draft.faces):
        # Copies are weighed before they go, since only their windings tell a wall from a repeat.
        weights, is_first = face_weights(draft), np.ones(len(draft.faces), bool)
        is_first[find_duplicates(draft.faces, np.arange(len(is_first), dtype=np.int32))] = False
        draft.keep(is_first)
        is_kept = ~inner_walls(draft.faces, weights[is_first] == 0)
        draft.keep(is_kept)
        draft.turn(wrong_way(draft, weights[is_first][is_kept]))
        remove_slivers(draft)  # those that copies had pinned
    used = np.flatnonzero(np.bincount(draft.faces.ravel()))
    if len(used) == len(mesh.vertices) and np.array_equal(draft.faces, mesh.faces):
        return mesh  # with its polygons
    return draft.finish(used, used)


def _welded(vertices: NDArray[Any], faces: NDArray[np.int32], tolerance: float) -> NDArray[np.int32]:
    faces = first_coincident(vertices).take(faces)
    if not tolerance or not len(faces):
        return faces
    from scipy.spatial import KDTree

    used = np.flatnonzero(np.bincount(faces.ravel()))
    tree = KDTree(vertices[used])
    sample = tree.data[:: len(used) // 256 + 1]
    count = tree.query_ball_point(sample, tolerance, return_length=True).mean() * len(used) / 2
    check_room(f"welding {count:,.0f} pairs of vertices within {tolerance:g}", count * _BYTES_PER_PAIR)
    pairs = used[tree.query_pairs(tolerance, output_type="ndarray")].astype(np.int32)
    leaders = np.arange(len(vertices), dtype=np.int32)
    _follow(pairs[pairs[:, 0].argsort()], leaders)
    return leaders.take(faces)


@kernel
def _follow(pairs: Array[Int32], leaders: Array[Int32]) -> None:
    """A vertex joins the first near it that has not itself moved, so that welds never form chains."""
    for i in range(0, len(pairs), 2):
        first, second = pairs[i], pairs[i + 1]
        if leaders[first] == first and leaders[second] == second:
            leaders[second] = first
