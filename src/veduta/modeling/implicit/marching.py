"""From samples on a grid to a closed surface.

scikit-image is shown only which samples are inside, and so settles only how the triangles are joined.
The vertices are placed here: in float64, never on a sample, and flat against the grid's sides.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.topology import first_coincident, has_three_vertices

# The share of its edge that a vertex keeps from either sample, so that no two vertices meet.
_CLEARANCE = 1e-3


def march(
    values: NDArray[Any], is_inside: NDArray[np.bool_], level: float
) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """Vertices, counted in samples, and outward faces. At least one sample must be inside."""
    from skimage.measure import marching_cubes

    # A rim of outside samples closes the surface. Beyond that rim there is nothing to find.
    box = _occupied(is_inside)
    part = is_inside[box]
    signs = np.zeros([size + 2 for size in part.shape], np.float32)
    signs[1:-1, 1:-1, 1:-1] = part
    # Lewiner's tables lay triangles in the walls between cells, where four can then share an edge.
    midpoints, faces, _, _ = marching_cubes(signs, 0.5, gradient_direction="ascent", method="lorensen")
    doubled = np.rint(2 * midpoints.T, order="C").astype(np.intp)
    doubled += [[2 * (span.start - 1)] for span in box]

    last = np.array(values.shape)[:, None] - 1
    low, high = np.maximum(doubled >> 1, 0), np.minimum((doubled + 1) >> 1, last)
    steps = high - low  # none on a cap, whose vertices are the outermost samples themselves
    vertices = (low + steps * _crossings(values[tuple(low)], values[tuple(high)], level)).T
    return _joined_at_box_edges(vertices, faces, np.flatnonzero(~steps.any(axis=0)))


def _occupied(is_inside: NDArray[np.bool_]) -> tuple[slice, ...]:
    """The smallest box that holds the inside samples."""
    shadow = np.asarray(is_inside.any(axis=0))
    spans = map(np.flatnonzero, (is_inside.any(axis=(1, 2)), shadow.any(axis=1), shadow.any(axis=0)))
    return tuple(slice(span[0], span[-1] + 1) for span in spans)


def _crossings(start: NDArray[Any], end: NDArray[Any], level: float) -> NDArray[np.float64]:
    """How far along each edge the level is met; halfway if an end is not finite."""
    start, end = start.astype(np.float64), end.astype(np.float64)
    with np.errstate(all="ignore"):
        rise = end - start
        shares = np.where(np.isfinite(rise) & (rise != 0), (level - start) / rise, 0.5)
    return shares.clip(_CLEARANCE, 1 - _CLEARANCE)


def _joined_at_box_edges(
    vertices: NDArray[np.float64], faces: NDArray[np.int32], on_caps: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """Where two caps meet, each has a vertex on the same sample. Keep one, and drop the faces between."""
    twins = on_caps[first_coincident(np.ascontiguousarray(vertices[on_caps]))]
    if np.array_equal(twins, on_caps):
        return vertices, faces
    is_kept = np.ones(len(vertices), bool)
    is_kept[on_caps] = twins == on_caps
    renumbered = np.cumsum(is_kept, dtype=np.int32) - 1
    renumbered[on_caps] = renumbered[twins]
    faces = renumbered[faces]
    return vertices[is_kept], faces[has_three_vertices(faces)]
