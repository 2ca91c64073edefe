"""Oriented boxes around instances: all that is known of a caster when a map is fitted to it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.render.shadows.lamps import Values
from veduta.scene.clusters import PackedMesh, load_corners, pack_mesh
from veduta.scene.snapshot import Layout, Snapshot
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Exact3,
    Vec3,
    greatest,
    kernel,
    lane_index,
    largest,
    least,
    maximum,
    minimum,
    splat,
    where,
)

#: A thing is small beside another if it is less than this share of its size.
SMALL = 0.25


class Boxes(NamedTuple):
    """In the world. `centres` is (3, N), and `edges` (3, 3, N): [coordinate][half edge][box]."""

    centres: Values
    edges: Values

    def spans(self, directions: Values, origin: Values | float = 0.0) -> tuple[Values, Values]:
        """(K, N) least and greatest dot products of each box, seen from `origin`, with (K, 3) directions."""
        middle = directions @ (self.centres.T - origin).T
        half = np.abs(directions @ self.edges.reshape(3, -1)).reshape(len(directions), 3, -1).sum(axis=1)
        return middle - half, middle + half

    def large(self) -> NDArray[np.intp]:
        """The boxes that are not small beside the bounds of them all, largest first."""
        low, high = self.spans(np.eye(3))
        sizes = (high - low).max(axis=0)
        rows = np.flatnonzero(sizes >= SMALL * (high.max(axis=1) - low.min(axis=1)).max())
        return rows[np.argsort(-sizes[rows], kind="stable")]


def instance_boxes(snapshot: Snapshot) -> Boxes:
    """Use as `snapshot.derived(instance_boxes)`. The snapshot holds only meshes."""
    return _placed(snapshot.layout.derived(_object_boxes), snapshot.world_from_object)


def detail_boxes(snapshot: Snapshot) -> Boxes:
    """Those of the instances, and one more around the small faces of each large instance.

    That finds an object on a floor even when the two are one mesh.
    """
    boxes, layout = snapshot.derived(instance_boxes), snapshot.layout
    found = {row: layout.meshes[layout.mesh_index[row]].derived(_detail) for row in boxes.large()[:8]}
    details = {row: box for row, box in found.items() if box is not None}
    if not details:
        return boxes
    more = _placed(np.array([*details.values()]), snapshot.world_from_object[[*details]])
    return Boxes(*(np.concatenate(pair, axis=-1) for pair in zip(boxes, more, strict=True)))


def _placed(boxes: Values, world_from_object: Values) -> Boxes:
    """`boxes` is (N, 2, 3): centres and half sizes."""
    linear = world_from_object[:, :3, :3]
    centres = (linear * boxes[:, :1]).sum(axis=2) + world_from_object[:, :3, 3]
    return Boxes(centres.T.copy(), (linear * boxes[:, 1:]).transpose(1, 2, 0).copy())


def _object_boxes(layout: Layout) -> Values:
    packed = [mesh.derived(pack_mesh) for mesh in layout.meshes]
    return np.array([_in_object(each, each.centre, each.half_size) for each in packed])[layout.mesh_index]


def _in_object(mesh: PackedMesh, centre: object, half_size: object) -> Values:
    box: Values = np.array([centre, half_size], np.float64) * mesh.unit
    box[0] += np.asarray(mesh.origin)
    return box


def _detail(mesh: Mesh) -> Values | None:
    packed, bounds = mesh.derived(pack_mesh), np.empty((2, 3))
    _bound_small_faces(packed, 2 * SMALL * np.max(np.asarray(packed.half_size)), bounds)
    low, high = bounds
    return _in_object(packed, (low + high) / 2, (high - low) / 2) if low[0] <= high[0] else None


@kernel
def _bound_small_faces(mesh: PackedMesh, limit: float, bounds: Array[Exact3]) -> None:
    low, high = splat(Vec3(INFINITY, INFINITY, INFINITY)), splat(Vec3(-INFINITY, -INFINITY, -INFINITY))
    for first in range(0, mesh.faces, WIDTH):
        a, b, c = load_corners(mesh, first)
        own_low, own_high = minimum(minimum(a, b), c), maximum(maximum(a, b), c)
        is_small = (largest(own_high - own_low) < limit) & (first + lane_index() < mesh.faces)
        low = where(is_small, minimum(low, own_low), low)
        high = where(is_small, maximum(high, own_high), high)
    bounds[0] = Exact3(least(low.x), least(low.y), least(low.z))
    bounds[1] = Exact3(greatest(high.x), greatest(high.y), greatest(high.z))
