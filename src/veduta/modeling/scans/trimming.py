"""Cutting away the parts of a surface that no points vouch for. Lengths are in cells of its grid."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.topology import NONE, edge_rings, find_patches, manifold_partners
from veduta.geometry.transforms import unit_vectors
from veduta.simd import get_threads

# A gap stays bridged if it is nowhere further from the points than this, times the root of the seen area,
_WIDEST_GAP = 0.06
_LARGEST_GAP = 0.05  # and is no more than this share of that area.
_FEWEST_POINTS = 10  # that a piece must be nearest to
_LEAST_REACH = 1.5
# A vertex is past the points' edge if the mean direction to those nearest to it is longer than this.
_ONE_SIDED = 0.7


def trim(
    closed: Mesh, shape: tuple[int, ...], points: NDArray[Any], reaches: NDArray[Any]
) -> tuple[NDArray[Any], ...]:
    """The vertices and faces near points or across small gaps, and the point nearest to each vertex."""
    vertices, faces, reaches = closed.vertices, closed.faces, np.maximum(reaches, _LEAST_REACH)
    if closed.is_empty:
        return vertices, faces, np.arange(0)
    tree = _tree(points)
    furthest = reaches.max() + _WIDEST_GAP * math.sqrt(closed.area)
    distances, nearest = tree.query(vertices, distance_upper_bound=furthest, workers=get_threads())
    nearest[np.isinf(distances)] = 0
    distances[((vertices <= 0) | (vertices >= np.array(shape) - 1)).any(axis=1)] = np.inf  # caps on the grid
    partners = manifold_partners(edge_rings(faces, np.ones(len(faces), bool)))

    is_kept = _seen_or_bridged(closed, (distances - reaches[nearest])[faces.T].max(axis=0), partners)
    if not is_kept.all():
        is_kept &= ~_overhanging(closed, is_kept, tree, distances, reaches[nearest])[faces.T].any(axis=0)
    pieces = _pieces(faces, is_kept, partners)
    witnesses = np.bincount(np.unique(pieces * len(points) + nearest[faces[is_kept, 0]]) // len(points))
    is_kept[is_kept] = witnesses[pieces] >= _FEWEST_POINTS

    faces = _without_pinches(faces, is_kept, partners)
    is_used = _is_used(faces, len(vertices))
    return vertices[is_used], (np.cumsum(is_used) - 1)[faces], nearest[is_used]


def _seen_or_bridged(closed: Mesh, beyond: NDArray[Any], partners: NDArray[np.int32]) -> NDArray[np.bool_]:
    """(F,) which faces to keep, given how far each goes beyond the points' reach."""
    a, b, c = closed.vertices[closed.faces.T]
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    is_kept = beyond <= 0
    seen = areas[is_kept].sum()
    gaps = _pieces(closed.faces, ~is_kept, partners)
    is_wide = np.bincount(gaps, beyond[~is_kept] > _WIDEST_GAP * math.sqrt(seen)) > 0
    is_large = np.bincount(gaps, areas[~is_kept]) > _LARGEST_GAP * seen
    is_kept[~is_kept] = ~(is_wide | is_large)[gaps]
    return is_kept


def _overhanging(
    closed: Mesh, is_kept: NDArray[np.bool_], tree: Any, distances: NDArray[Any], reaches: NDArray[Any]
) -> NDArray[np.bool_]:
    """(V,) the vertices near a border that have points to one side only. Sparse points reach far past it."""
    vertices = closed.vertices
    stays, goes = (_is_used(closed.faces[which], len(vertices)) for which in (is_kept, ~is_kept))
    rows = np.flatnonzero(stays & (distances > _LEAST_REACH))
    rows = rows[_tree(vertices[stays & goes]).query(vertices[rows])[0] < reaches[rows]]
    near = tree.data[tree.query(vertices[rows], min(8, tree.n))[1]]
    lean = np.linalg.norm(unit_vectors(near - vertices[rows, None]).mean(axis=1), axis=1)
    return _is_used(rows[lean > _ONE_SIDED], len(vertices))


def _tree(points: NDArray[Any]) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points, balanced_tree=False, compact_nodes=False)  # the faster for queries far from points


def _is_used(indices: NDArray[Any], count: int) -> NDArray[np.bool_]:
    return np.bincount(indices.ravel(), minlength=count) > 0


def _pieces(faces: NDArray[np.int32], is_in: NDArray[np.bool_], partners: NDArray[np.int32]) -> NDArray[Any]:
    """For each face that is in, a number that it shares with those it is joined to."""
    inner = np.where(np.repeat(is_in, 3) & is_in[partners // 3], partners, NONE)
    return find_patches(faces, is_in, inner).of_face[is_in].astype(np.intp)


def _without_pinches(
    faces: NDArray[np.int32], is_kept: NDArray[np.bool_], partners: NDArray[np.int32]
) -> NDArray[np.int32]:
    """The kept faces, less those round any vertex that the border passes twice, so that they are manifold."""
    across = partners.reshape(-1, 3) // 3
    rows = np.flatnonzero(is_kept)
    while len(rows):
        corners = faces[rows]
        passes = np.bincount(corners[~is_kept[across[rows]]], minlength=corners.max() + 1)
        is_pinched = (passes > 1)[corners].any(axis=1)
        if not is_pinched.any():
            break
        is_kept[rows[is_pinched]] = False
        rows = rows[~is_pinched]
    return faces[rows]
