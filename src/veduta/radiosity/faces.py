"""`Faces`: every triangle of a scene in one list, numbered as rays report them."""

import copy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.scene import Material
from veduta.scene.materials import BaseMaterial
from veduta.scene.snapshot import Layout, Snapshot
from veduta.transport.parts import Scenery
from veduta.transport.scenery import scenery_of
from veduta.transport.soups import cluster_order


class Faces(NamedTuple):
    """The scenery has one part for each row of the snapshot, and all of them are merged."""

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
    surfaces = snapshot.surfaces
    layout = surfaces.layout
    meshes = [layout.meshes[index] for index in layout.mesh_index]
    # Nodes that share a material would share a part, and a hit could not be traced back to its node.
    shared = [stand_in(material) for material in layout.materials]
    materials = [copy.copy(shared[index]) for index in layout.material_index]
    row_of: dict[BaseMaterial, int] = {material: row for row, material in enumerate(materials)}
    apart = Snapshot(
        Layout(layout.node_id.tolist(), meshes, materials), surfaces.world_from_object, snapshot.lights
    )
    scenery = apart.derived(scenery_of)
    parts = [mesh for mesh, _, _ in scenery.contents]
    orders = [cluster_order(mesh) for mesh in parts]
    part = np.arange(len(parts), dtype=np.int32).repeat([len(order) for order in orders])

    numbers, weights = np.empty(len(part), np.int32), np.tile(np.eye(3, dtype=np.float32), (len(part), 1, 1))
    for number, (order, shards) in enumerate(zip(orders, scenery.shards, strict=True)):
        own = slice(first := scenery.parts[number].first_face, first + len(order))
        numbers[own] = shards.faces[order] if shards else order
        if shards:
            weights[own] = shards.weights[order]

    def at_corners(attribute: Callable[[Mesh], object]) -> NDArray[np.float32]:
        pieces = (
            np.asarray(attribute(mesh)).reshape(-1, 3, 3).take(order, axis=0)
            for mesh, order in zip(parts, orders, strict=True)
        )
        return np.concatenate([np.zeros((0, 3, 3), np.float32), *pieces])

    return Faces(
        apart,
        scenery,
        at_corners(lambda mesh: mesh.vertices),
        at_corners(lambda mesh: mesh.normals),
        part,
        np.array([row_of[material] for _, material, _ in scenery.contents], np.int32).take(part),
        numbers,
        weights,
    )
