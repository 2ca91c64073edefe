"""`Faces`: every triangle of a scene in one list, numbered as rays report them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.scene import Material
from veduta.scene.materials import BaseMaterial
from veduta.scene.snapshot import Layout, Snapshot
from veduta.transport.merging import merge_all
from veduta.transport.parts import Origin, Scenery
from veduta.transport.scenery import scenery_of
from veduta.transport.soups import cluster_order


class Faces(NamedTuple):
    """All the scenery's parts are merged."""

    snapshot: Snapshot  # the surfaces, with their stand-in materials
    scenery: Scenery
    corners: NDArray[np.float32]  # (F, 3, 3) in the scenery's space; those of a mirrored node are reversed
    normals: NDArray[np.float32]  # (F, 3, 3)
    part: NDArray[np.int32]  # (F,) ascending
    row: NDArray[np.int32]  # (F,) in the snapshot
    number: NDArray[np.int32]  # (F,) of the face of its own mesh that it lies in
    weights: NDArray[np.float32]  # (F, 3, 3) see `Shards`

    def doubled_areas(self) -> NDArray[np.float64]:
        """(F, 3) each face's normal, as long as twice its area."""
        a, b, c = self.corners.astype(np.float64).transpose(1, 0, 2)
        return np.cross(b - a, c - a)


def faces_of(snapshot: Snapshot, stand_in: Callable[[BaseMaterial | None], Material]) -> Faces:
    """The snapshot must have a mesh."""
    surfaces = snapshot.surfaces
    layout = surfaces.layout
    meshes = [layout.meshes[index] for index in layout.mesh_index]
    shared = [stand_in(material) for material in layout.materials]
    matt = Layout(layout.node_id.tolist(), meshes, [shared[index] for index in layout.material_index])
    merge_all(matt)
    seen = Snapshot(matt, surfaces.world_from_object, snapshot.lights)
    scenery = seen.derived(scenery_of)
    parts = [mesh for mesh, _, _ in scenery.contents]
    orders = [cluster_order(mesh) for mesh in parts]
    part = np.arange(len(parts), dtype=np.int32).repeat([len(order) for order in orders])

    sources = [_sources(origin, order) for origin, order in zip(scenery.origins, orders, strict=True)]
    rows, numbers, weights = map(np.concatenate, zip(*sources, strict=True))

    def at_corners(attribute: Callable[[Mesh], object]) -> NDArray[np.float32]:
        pieces = (
            np.asarray(attribute(mesh)).reshape(-1, 3, 3).take(order, axis=0)
            for mesh, order in zip(parts, orders, strict=True)
        )
        return np.concatenate(list(pieces))

    return Faces(
        seen,
        scenery,
        at_corners(lambda mesh: mesh.vertices),
        at_corners(lambda mesh: mesh.normals),
        part,
        rows,
        numbers,
        weights,
    )


def _sources(origin: Origin, order: NDArray[np.int32]) -> tuple[NDArray[Any], ...]:
    """`Faces.row`, `number` and `weights` for the faces of one part, taken in this order."""
    rows = np.concatenate([np.array(own, np.int32).repeat(len(mesh.faces)) for mesh, own in origin.members])
    numbers = np.concatenate(
        [np.tile(np.arange(len(mesh.faces), dtype=np.int32), len(own)) for mesh, own in origin.members]
    )
    if origin.shards is None:
        return rows[order], numbers[order], np.broadcast_to(np.eye(3, dtype=np.float32), (len(order), 3, 3))
    faces = origin.shards.faces[order]
    return rows[faces], numbers[faces], origin.shards.weights[order].astype(np.float32)
