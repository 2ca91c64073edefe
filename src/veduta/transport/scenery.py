"""From a snapshot to its `Scenery`."""

from typing import cast

import numpy as np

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
from veduta.spatial.bvh import Lineage
from veduta.transport.forest import forest_stage
from veduta.transport.handful import handful_among, handful_stage
from veduta.transport.merging import glows, merged
from veduta.transport.parts import Part, Scenery
from veduta.transport.soups import soup_of

_DEFAULT = Material()


def scenery_of(snapshot: Snapshot) -> Scenery:
    flat, origins, eye = merged(snapshot.surfaces)
    # The frames of an animation share their first mesh, or at least its family.
    lineage = meshes[0].shared(_lineage) if (meshes := snapshot.layout.meshes) else None
    merged_parts = len(origins)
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
        searches=_searches(contents, merged_parts, lineage),
        parts=parts,
        merged_parts=merged_parts,
        part_of_face=np.arange(merged_parts, dtype=np.int32).repeat(sizes),
        has_see_through=any(part.is_see_through for part in parts),
        has_transmission=any(each.transmits for each in scatterings),
        has_absorption=any(each.absorption[channel] for each in scatterings for channel in range(3)),
    )
    vars(scenery).update(contents=contents, origins=origins)
    return scenery


def _lineage(mesh: Mesh) -> Lineage:
    return Lineage()


def glowing_scenery_of(snapshot: Snapshot) -> Scenery:
    """For shadow rays alone: only the parts that glow are in their way."""
    whole = snapshot.derived(scenery_of)
    contents = [each for each in whole.contents[: whole.merged_parts] if glows(each[1])]
    return whole.replace(searches=_searches(contents, len(contents), None), has_see_through=False)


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


def _searches(
    contents: list[tuple[Mesh, BaseMaterial, Matrix]], merged_parts: int, lineage: Lineage | None
) -> list[Stage]:
    soup = soup_of([(mesh, material.double_sided) for mesh, material, _ in contents[:merged_parts]])
    instances, is_tried = dict(enumerate(contents[merged_parts:], merged_parts)), handful_among(soup.corners)
    searches = (
        [forest_stage(soup.subset(~is_tried), instances, lineage)] if instances or not is_tried.all() else []
    )
    return searches + ([handful_stage(soup.subset(is_tried))] if is_tried.any() else [])
