"""Turning faces outward."""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.faults import measure_faces, sort_edges
from veduta.geometry.nesting import inside_out, winding_around
from veduta.geometry.topology import edge_rings, find_components, find_patches, manifold_partners
from veduta.modeling.mending.corners import Draft, area_vectors
from veduta.spatial.orientation import orientation_of

# A component has an inside if its border, squared, is under so many times its area. A lidless box has 3.2.
_WIDEST_BORDER = 4.0
# With this share of its area wound the other way, a shell's winding no longer says if it is a cavity.
_SCRAMBLED = 0.1


def face_weights(draft: Draft) -> NDArray[np.float32]:
    """Negative for faces that inside queries turn over, and 0 for those that they leave out."""
    weights = orientation_of(Mesh(draft.vertices, draft.faces)).weights
    return weights if len(weights) else np.ones(len(draft.faces), np.float32)


def inner_walls(faces: NDArray[np.int32], is_unused: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The unused faces that lie between solids which touch. Fins and lone sheets are not among them."""
    if not is_unused.any():
        return is_unused
    rings = edge_rings(faces, np.ones(len(faces), bool))
    labels, total = find_components(edge_rings(faces, is_unused))
    is_attached, has_border = np.zeros((2, total + 1), bool)
    is_attached[labels[np.flatnonzero(~is_unused[rings // 3]) // 3]] = True
    has_border[labels[sort_edges(faces, rings).open // 3]] = True
    return is_unused & (is_attached & ~has_border)[labels]


def wrong_way(draft: Draft, weights: NDArray[np.float32]) -> NDArray[np.bool_]:
    """The faces to turn, so that neighbours agree and each shell faces away from the solid."""
    vertices, everything = draft.vertices, np.ones(len(draft.faces), bool)
    areas = np.linalg.norm(area_vectors(vertices, draft.faces), axis=1)
    rings = edge_rings(draft.faces, everything)
    patches = find_patches(draft.faces, everything, manifold_partners(rings))
    signs = np.where(patches.is_reversed, -1, 1) * np.where(weights < 0, -1, 1)
    is_turned = patches.is_reversed ^ (np.bincount(patches.of_face, areas * signs) < 0)[patches.of_face]

    faces = np.where(is_turned[:, None], draft.faces[:, (0, 2, 1)], draft.faces)
    labels, total = find_components(rings)
    volumes, area = measure_faces(vertices, faces, labels, total)[0], np.bincount(labels, areas)
    face, corner = np.divmod(sort_edges(draft.faces, rings).open, 3)
    steps = vertices[draft.faces[face, corner]] - vertices[draft.faces[face, (corner + 1) % 3]]
    border = np.bincount(labels[face], np.linalg.norm(steps.astype(np.float64), axis=1), total)
    volumes[border**2 >= _WIDEST_BORDER * area] = 0

    turned = np.bincount(labels, areas * is_turned)
    is_scrambled = (np.minimum(turned, area - turned) > _SCRAMBLED * area) & (volumes != 0)
    is_wrong = np.zeros(total, bool)
    if is_scrambled.any() and total > 1:
        depths = winding_around(vertices, faces, labels, np.sign(volumes).astype(int)).min(axis=1)
        is_wrong = is_scrambled & ((depths % 2 == 1) != (volumes < 0))
        faces = np.where(is_wrong[labels, None], faces[:, (0, 2, 1)], faces)
    is_wrong ^= inside_out(vertices, faces, labels, np.where(is_wrong, -volumes, volumes))
    return is_turned ^ is_wrong[labels]
