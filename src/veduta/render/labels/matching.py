"""Which node of a later scene each node becomes, and how its vertices move."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Lines, Mesh
from veduta.geometry.base import Geometry
from veduta.render.labels.tables import LOST, RIGID, Course, Deformation, Motion
from veduta.render.remembering import remembered
from veduta.scene.snapshot import Layout, drawn_points
from veduta.simd import padded


def motion_between(layout: Layout, later: Layout) -> Motion:
    # Weakly, or the first scene of a sequence would keep all that follow it.
    return remembered(layout, _match, weakref.ref(later))


def _match(layout: Layout, reference: "weakref.ref[Layout]") -> Motion:
    later = reference()
    assert later is not None
    courses = np.zeros(len(layout.node_id), Course.dtype)
    deformations: list[Deformation] = []
    courses["deformation"] = LOST
    _, rows, later_rows = np.intersect1d(layout.node_id, later.node_id, return_indices=True)
    pairs = layout.mesh_index[rows].astype(np.int64) << 32 | later.mesh_index[later_rows]
    distinct, which = np.unique(pairs, return_inverse=True)
    numbers = np.full(len(distinct), RIGID)
    for place, pair in enumerate(distinct.tolist()):
        before, after = layout.geometries[pair >> 32], later.geometries[pair & 0xFFFFFFFF]
        if before is after:
            continue
        if _correspond(before, after):
            numbers[place] = len(deformations)
            deformations.append(_deformation(before, after))
        else:
            numbers[place] = LOST
    courses["row"][rows], courses["deformation"][rows] = later_rows, numbers[which]
    return Motion(courses=courses, deformations=deformations)


def _correspond(before: Geometry, after: Geometry) -> bool:
    """Whether they differ only in where their vertices are."""
    if len(_vertices(before)) != len(_vertices(after)):
        return False
    first, second = _elements(before), _elements(after)
    if first is second or np.array_equal(first, second):
        return True
    # Where a polygon is cut into triangles depends on its shape, as in a sequence of OBJ files.
    return isinstance(before, Mesh) and isinstance(after, Mesh) and _have_same_polygons(before, after)


def _have_same_polygons(before: Mesh, after: Mesh) -> bool:
    first, second = before.polygons, after.polygons
    return np.array_equal(first.sizes, second.sizes) and np.array_equal(first.indices, second.indices)


def _deformation(before: Geometry, after: Geometry) -> Deformation:
    shifts = np.subtract(_vertices(after), _vertices(before), dtype=np.float64)
    corners = before.shared(_corners) if isinstance(before, Mesh) else _corners(before)
    drift = shifts[corners[0]].copy()  # so that float32 need not hold a long journey
    with np.errstate(over="ignore"):  # a vertex that nothing uses may go anywhere
        return Deformation(corners=corners, shifts=padded((shifts - drift).astype(np.float32)), drift=drift)


def _vertices(geometry: Geometry) -> NDArray[Any]:
    if isinstance(geometry, Mesh):
        return geometry.vertices
    return geometry.points if isinstance(geometry, Lines) else drawn_points(geometry)


def _elements(geometry: Geometry) -> NDArray[np.int32]:
    """The vertices of each face, segment or point."""
    if isinstance(geometry, Mesh):
        return geometry.faces
    if isinstance(geometry, Lines):
        return geometry.segments
    return np.arange(len(_vertices(geometry)), dtype=np.int32)[:, None]


def _corners(geometry: Geometry) -> NDArray[np.int32]:
    """Marks count as triangles that repeat their last corner."""
    return padded(_elements(geometry).take((0, 1, 2), axis=1, mode="clip"))
