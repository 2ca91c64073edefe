"""From a snapshot to its `Scenery`."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.local import local_points
from veduta.geometry.transforms import Matrix, normal_transform, transform_points
from veduta.scene import Material, Phong
from veduta.scene.clusters import pack_mesh
from veduta.scene.materials import BaseMaterial
from veduta.scene.packing import UNSEEN
from veduta.scene.snapshot import Snapshot
from veduta.shading.materials import PackedMaterial, pack_materials
from veduta.shading.scattering import scattering_of
from veduta.shading.scattering.stages import Scattering
from veduta.shading.surface import PlacedMesh
from veduta.simd import Stage
from veduta.transport.forest import cluster_order, forest_stage
from veduta.transport.handful import MAX_HANDFUL, handful_stage
from veduta.transport.merging import glows, merged
from veduta.transport.parts import Part, Scenery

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
    part_of_face = np.arange(merged_parts, dtype=np.int32).repeat(sizes)
    scenery = Scenery(
        eye=eye,
        trace=_trace_stage(contents, merged_parts, part_of_face),
        parts=parts,
        merged_parts=merged_parts,
        part_of_face=part_of_face,
        has_see_through=any(part.is_see_through for part in parts),
        has_absorption=any(each.absorption[channel] for each in scatterings for channel in range(3)),
    )
    vars(scenery)["contents"] = contents
    return scenery


def glowing_scenery_of(snapshot: Snapshot) -> Scenery:
    """For shadow rays alone: only the parts that glow are in their way."""
    whole = snapshot.derived(scenery_of)
    contents = [each for each in whole.contents[: whole.merged_parts] if glows(each[1])]
    part_of_face = np.zeros(sum(len(mesh.faces) for mesh, _, _ in contents), np.int32)
    return whole.replace(trace=_trace_stage(contents, len(contents), part_of_face), has_see_through=False)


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


def _trace_stage(
    contents: list[tuple[Mesh, BaseMaterial, Matrix]], merged_parts: int, part_of_face: NDArray[np.int32]
) -> Stage:
    ordered = [mesh.vertices.reshape(-1, 3, 3)[cluster_order(mesh)] for mesh, _, _ in contents[:merged_parts]]
    corners = np.concatenate([np.empty((0, 3, 3), np.float32), *ordered])
    one_sided = sum(
        len(mesh.faces) for mesh, material, _ in contents[:merged_parts] if not material.double_sided
    )
    instances = dict(enumerate(contents[merged_parts:], merged_parts))
    if 0 < len(corners) <= MAX_HANDFUL and not instances:
        return handful_stage(corners, part_of_face, one_sided)
    return forest_stage(corners, part_of_face, one_sided, instances)
