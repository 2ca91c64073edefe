"""From a snapshot to its `Scenery`."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.local import local_points
from veduta.geometry.transforms import IDENTITY, Matrix, normal_transform, transform_points
from veduta.scene import Material, Phong
from veduta.scene.clusters import pack_mesh
from veduta.scene.materials import BaseMaterial
from veduta.scene.packing import UNSEEN
from veduta.scene.snapshot import Layout, Snapshot
from veduta.shading.materials import PackedMaterial, pack_materials
from veduta.shading.scattering import scattering_of
from veduta.shading.scattering.stages import Scattering
from veduta.shading.surface import PlacedMesh
from veduta.spatial.placing import World, place_instances
from veduta.transport.merging import merged
from veduta.transport.parts import MERGED, Part, Scenery
from veduta.transport.streams import trace_in_tree

_DEFAULT = Material()


def scenery_of(snapshot: Snapshot) -> Scenery:
    flat, merged_parts, eye = merged(snapshot.surfaces)
    layout, packed = flat.layout, cast(list[PackedMaterial], pack_materials(flat.layout).rows)
    materials = [material or _DEFAULT for material in layout.materials]
    scatterings = [scattering_for(*pair) for pair in zip(materials, packed, strict=True)]
    parts, contents, first_face = [], [], 0
    for number, (shape, look) in enumerate(zip(layout.mesh_index, layout.material_index, strict=True)):
        mesh, matrix = layout.meshes[shape], flat.world_from_object[number]
        parts.append(_part(mesh, matrix, materials[look], packed[look], scatterings[look]))
        contents.append((mesh, materials[look], matrix))
        if number < merged_parts:
            parts[-1].first_face, first_face = first_face, first_face + len(mesh.faces)
    sizes = [len(mesh.faces) for mesh, _, _ in contents[:merged_parts]]
    scenery = Scenery(
        eye=eye,
        world=_world(contents, merged_parts),
        trace=trace_in_tree.address,
        parts=parts,
        merged_parts=merged_parts,
        part_of_face=np.arange(merged_parts, dtype=np.int32).repeat(sizes),
        has_see_through=any(part.is_see_through for part in parts),
        has_absorption=any(each.absorption[channel] for each in scatterings for channel in range(3)),
    )
    vars(scenery)["contents"] = contents
    return scenery


def scattering_for(material: BaseMaterial, packed: PackedMaterial) -> Scattering:
    is_lit = isinstance(material, Phong) or (isinstance(material, Material) and not material.unlit)
    return scattering_of(material, packed) if is_lit else Scattering()


def _part(
    mesh: Mesh, matrix: Matrix, material: BaseMaterial, packed: PackedMaterial, scattering: Scattering
) -> Part:
    local = mesh.derived(pack_mesh)
    linear, (_, turn) = matrix[:3, :3] * local.unit, normal_transform(matrix[:3, :3])
    origin = transform_points(matrix, mesh.derived(local_points).origin)
    placed = PlacedMesh(
        mesh=local,
        eye_from_local=np.column_stack([linear, origin]).tolist(),
        normal_matrix=np.column_stack([turn / (np.abs(turn).max() or 1), np.zeros(3)]).tolist(),
    )
    return Part(
        placed=placed,
        material=packed,
        scattering=scattering,
        absorption=scattering.absorption,
        size=np.abs(linear).sum(axis=1).max(),
        is_double_sided=material.double_sided,
        is_see_through=bool(packed.alpha_stage or scattering.is_clear),
        is_unseen=material is UNSEEN,
    )


def _world(contents: list[tuple[Mesh, BaseMaterial, Matrix]], merged_parts: int) -> World:
    """The trees have their faces in cluster order, so that a hit needs no looking up."""
    ids = list(range(merged_parts, len(contents)))
    meshes = [mesh.derived(_in_cluster_order) for mesh, _, _ in contents[merged_parts:]]
    matrices = [matrix for _, _, matrix in contents[merged_parts:]]
    if merged_parts:
        corners = np.concatenate(
            [mesh.vertices.reshape(-1, 9)[_cluster_order(mesh)] for mesh, _, _ in contents[:merged_parts]]
        )
        ids.append(MERGED)
        meshes.append(
            Mesh(corners.reshape(-1, 3), np.arange(3 * len(corners), dtype=np.int32).reshape(-1, 3))
        )
        matrices.append(IDENTITY)
    layout = Layout(ids, meshes, [None] * len(ids))
    world, _ = place_instances(Snapshot(layout, np.array(matrices).reshape(-1, 4, 4), []))
    one_sided = [0 if material.double_sided else len(mesh.faces) for mesh, material, _ in contents]
    counts = [*one_sided[merged_parts:], sum(one_sided[:merged_parts])]
    np.asarray(world.placed)["one_sided_faces"][: len(ids)] = counts[: len(ids)]
    return world


def _cluster_order(mesh: Mesh) -> NDArray[np.int32]:
    return np.asarray(mesh.derived(pack_mesh).face)[: len(mesh.faces)]


def _in_cluster_order(mesh: Mesh) -> Mesh:
    return Mesh(mesh.vertices, mesh.faces[_cluster_order(mesh)])
