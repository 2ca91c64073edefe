"""Cutting away the parts of a surface that no points vouch for."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.topology import NONE, edge_rings, find_patches, manifold_partners

# A gap stays bridged if it is nowhere further from the points than this, times the root of the seen area,
_WIDEST_GAP = 0.06
_LARGEST_GAP = 0.05  # and is no more than this share of that area.
_FEWEST_POINTS = 10  # that a piece must be nearest to


def vouched_faces(
    vertices: NDArray[Any],
    faces: NDArray[np.int32],
    excess: NDArray[Any],
    nearest: NDArray[Any],
    is_on_wall: NDArray[np.bool_],
) -> NDArray[np.int32]:
    """The faces of a closed surface that lie near points, or bridge a small gap between them.

    For each vertex, `nearest` is a point, `excess` how far it lies beyond that point's reach, and
    `is_on_wall` whether it only caps the surface at the grid's side.
    """
    a, b, c = vertices[faces.T]
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    beyond = np.where(is_on_wall, np.inf, excess)[faces.T].max(axis=0)
    partners = manifold_partners(edge_rings(faces, np.ones(len(faces), bool)))
    is_kept = beyond <= 0
    seen = areas[is_kept].sum()

    gaps = _pieces(faces, ~is_kept, partners)
    is_wide = np.bincount(gaps, beyond[~is_kept] > _WIDEST_GAP * math.sqrt(seen)) > 0
    is_large = np.bincount(gaps, areas[~is_kept]) > _LARGEST_GAP * seen
    is_kept[~is_kept] = ~(is_wide | is_large)[gaps]

    pieces, stride = _pieces(faces, is_kept, partners), int(nearest.max()) + 1
    witnesses = np.bincount(np.unique(pieces * stride + nearest[faces[is_kept, 0]]) // stride)
    is_kept[is_kept] = witnesses[pieces] >= _FEWEST_POINTS
    return _without_pinches(faces, is_kept, partners)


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
