"""Removing triangles whose three corners lie in line, without opening the surface."""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.faults import measure_faces
from veduta.geometry.topology import NONE, edge_rings, manifold_partners
from veduta.modeling.mending.corners import Draft

_ROUNDS = 64  # each peels one layer off a stack of slivers


def remove_slivers(draft: Draft) -> None:
    """Flip each sliver's long edge, which splits the face beyond it at the sliver's middle corner."""
    for _ in range(_ROUNDS):
        count = len(draft.faces)
        is_flat = measure_faces(draft.vertices, draft.faces, np.zeros(count, np.int32), 1)[1]
        if not len(slivers := np.flatnonzero(is_flat)):
            return
        corners = draft.vertices[draft.faces[slivers]].astype(np.float64)
        lengths = np.linalg.norm(np.roll(corners, -1, axis=1) - corners, axis=2)
        edges = 3 * slivers + lengths.argmax(axis=1)
        rings = edge_rings(draft.faces, np.ones(count, bool))
        beyond = manifold_partners(rings)[edges]

        # A face is split once in a round, and a sliver only by one that shares its long edge.
        long_edges = np.full(count, NONE)
        long_edges[slivers] = edges
        is_mutual = (long_edges[beyond // 3] == beyond) & (edges < beyond)
        ready = np.flatnonzero((beyond != NONE) & (~is_flat[beyond // 3] | is_mutual))
        ready = ready[np.unique(beyond[ready] // 3, return_index=True)[1]]
        _flip(draft, edges[ready], beyond[ready])

        is_kept = np.ones(count, bool)
        sides = 3 * slivers[:, None] + np.arange(3)
        joins_nothing = (rings[edges] == edges) | ((rings[sides] == sides).sum(axis=1) == 2)
        joins_nothing[ready] = False
        is_kept[slivers[joins_nothing]] = False
        is_kept &= (draft.faces != np.roll(draft.faces, 1, axis=1)).all(axis=1)
        if is_kept.all() and not len(ready):
            return
        draft.keep(is_kept)


def _flip(draft: Draft, edges: NDArray[np.intp], beyond: NDArray[np.int32]) -> None:
    sliver, face, start, end = edges // 3, beyond // 3, beyond % 3, (beyond + 1) % 3
    middle = draft.faces[sliver, (edges + 2) % 3]
    a, b, m = draft.vertices[[draft.faces[face, start], draft.faces[face, end], middle]].astype(np.float64)
    share = np.linalg.norm(m - a, axis=1, keepdims=True) / np.linalg.norm(b - a, axis=1, keepdims=True)
    draft.origins[sliver] = draft.origins[face]
    for values in (draft.faces, *draft.attributes.values()):
        if values is draft.faces:
            between = middle
        else:
            between = (1 - share) * values[face, start] + share * values[face, end]
            between = between if values.dtype.kind == "f" else np.rint(between)
        values[sliver] = values[face]
        values[face, end] = values[sliver, start] = between
