"""Merging the nodes that share a material, as far as that does not multiply the scene's memory."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.normals import corner_normals
from veduta.geometry.transforms import IDENTITY, normal_transforms, unit_vectors
from veduta.images import linear
from veduta.scene import Material, Phong
from veduta.scene.materials import BaseMaterial
from veduta.scene.snapshot import Layout, Snapshot
from veduta.shading.shaders.material import ShaderMaterial

#: Copies of instanced meshes may add this many triangles in all. The rest stay instances.
MAX_COPIED_FACES = 2_000_000
# A decal is raised by this share of its size, so that rays meet it before the surface that it lies on.
_DECAL_LIFT = 1e-4
# A solid's holes may have this share of its area. A cube with a side missing has a fifth.
_MOST_OPEN = 0.15

Corners = dict[str, NDArray[np.float32]]  # a mesh's attributes, each (F, 3, n)


class Merged(NamedTuple):
    snapshot: Snapshot  # in the world less `eye`; the merged meshes come first, one-sided ones leading
    merged_parts: int
    eye: list[float]


def merged(surfaces: Snapshot) -> Merged:
    layout, matrices = surfaces.layout, surfaces.world_from_object.copy()
    eye = _heart_of(surfaces)
    matrices[:, :3, 3] -= eye
    materials = [traced_as(material) for material in layout.materials]
    rows_of = defaultdict(list)
    for row, pair in enumerate(zip(layout.mesh_index.tolist(), layout.material_index.tolist(), strict=True)):
        rows_of[pair].append(row)

    def copied_faces(pair: tuple[int, int]) -> int:
        return len(layout.meshes[pair[0]].faces) * (len(rows_of[pair]) - 1)

    pieces, instances, room = defaultdict(list), [], MAX_COPIED_FACES
    sheets: dict[Material, Material] = {}
    for pair in sorted(rows_of, key=copied_faces):
        mesh, material, rows = layout.meshes[pair[0]], materials[pair[1]], rows_of[pair]
        room -= copied_faces(pair)
        if isinstance(material, Material) and material.thickness is None and mesh.derived(_is_open):
            material = sheets.setdefault(material, material.replace(thickness=0))
        # Lamps are sampled from merged triangles. Colour maps look values up by the mesh's own numbering.
        if glows(material) or (room >= 0 and isinstance(material, Material | Phong | ShaderMaterial | None)):
            corners = _placed_corners(mesh, matrices[rows], bool(material and material.decal))
            pieces[material, *corners].append(corners)
        else:
            instances += [(mesh, material, matrices[row]) for row in rows]
    one_sided_first = sorted(pieces, key=lambda key: getattr(key[0], "double_sided", True))
    parts = [(_joined(pieces[key]), key[0], IDENTITY) for key in one_sided_first] + instances
    flat = Layout(range(len(parts)), [part[0] for part in parts], [part[1] for part in parts])
    placed = np.array([part[2] for part in parts]).reshape(-1, 4, 4)
    return Merged(Snapshot(flat, placed, []), len(pieces), eye.tolist())


def traced_as(material: BaseMaterial | None) -> BaseMaterial | None:
    """A lit shader says how a surface looks, not how it scatters, so its fallback stands in."""
    if isinstance(material, ShaderMaterial) and not material.unlit:
        return material.fallback.replace(double_sided=material.double_sided, decal=material.decal)
    return material


def _is_open(mesh: Mesh) -> bool:
    """Whether it is too far from closed to hold glass. The vector areas of a closed surface cancel."""
    a, b, c = mesh.vertices[mesh.faces].astype(np.float64).swapaxes(0, 1)
    return bool(np.linalg.norm(np.cross(b - a, c - a).sum(axis=0)) / 2 > _MOST_OPEN * mesh.area)


def glows(material: BaseMaterial | None) -> bool:
    return isinstance(material, Material) and any(material.emissive) and not material.unlit


def _heart_of(surfaces: Snapshot) -> NDArray[np.float64]:
    """The median of the nodes' centres, each counted once for each face. float32 is finest around it."""
    layout, matrices = surfaces.layout, surfaces.world_from_object
    if not len(matrices):
        return np.zeros(3)
    middles = np.array([(*mesh.bounds.mean(axis=0), 1) for mesh in layout.meshes])[layout.mesh_index]
    faces = np.array([len(mesh.faces) for mesh in layout.meshes])[layout.mesh_index]
    centres = np.einsum("nij,nj->ni", matrices[:, :3], middles)
    return np.asarray(np.quantile(centres, 0.5, axis=0, weights=faces, method="inverted_cdf"))


def _placed_corners(mesh: Mesh, matrices: NDArray[np.float64], is_decal: bool) -> Corners:
    """A copy of the mesh under each matrix. A mirrored copy is rewound, so that its front stays its front."""
    linear_parts = matrices[:, :3, :3].transpose(0, 2, 1)
    handedness, turns = normal_transforms(matrices[:, :3, :3])
    with np.errstate(over="ignore"):  # a vertex that no face uses may lie anywhere
        vertices = (mesh.vertices @ linear_parts + matrices[:, None, :3, 3]).astype(np.float32)
    normals = unit_vectors(corner_normals(mesh).reshape(-1, 3) @ turns.transpose(0, 2, 1))
    placed = {"vertices": vertices.take(mesh.faces, axis=1), "normals": normals.reshape(len(turns), -1, 3, 3)}
    if is_decal:
        sizes = np.ptp(placed["vertices"], axis=(1, 2), keepdims=True).max(axis=3, keepdims=True)
        placed["vertices"] += placed["normals"] * (sizes * _DECAL_LIFT)
    given = {"uv": mesh.uv, "uv1": mesh.uv1, "colors": mesh.linear_colors, "tangents": mesh.tangents}
    for name, values in given.items():
        if values is not None:
            at_corners = values if values.ndim == 3 else values.take(mesh.faces, axis=0)
            placed[name] = np.repeat(at_corners[None], len(matrices), axis=0)
    if (tangents := placed.get("tangents")) is not None:
        tangents[..., :3] = unit_vectors(tangents[..., :3] @ linear_parts[:, None])
        tangents[..., 3] *= handedness[:, None, None]
    for values in placed.values():
        values[handedness < 0] = values[handedness < 0][:, :, ::-1]
    return {name: values.reshape(-1, 3, values.shape[3]) for name, values in placed.items()}


def _joined(group: list[Corners]) -> Mesh:
    whole: dict[str, Any] = {name: np.concatenate([corners[name] for corners in group]) for name in group[0]}
    whole = {name: values.reshape(-1, values.shape[2]) for name, values in whole.items()}
    if "colors" in whole:
        whole["colors"] = linear(whole["colors"])
    return Mesh(faces=np.arange(len(whole["vertices"]), dtype=np.int32).reshape(-1, 3), **whole)
