"""Merging the nodes that share a material, as far as that does not multiply the scene's memory."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.immutable import supply
from veduta.geometry.normals import corner_normals
from veduta.geometry.transforms import IDENTITY, normal_transforms, unit_vectors
from veduta.images import linear
from veduta.scene import Material, Phong
from veduta.scene.materials import BaseMaterial
from veduta.scene.snapshot import Layout, Snapshot
from veduta.shading.shaders.material import ShaderMaterial
from veduta.transport.grading import Shards, graded, heart_of
from veduta.transport.parts import Origin

#: Copies of instanced meshes may add this many triangles in all. The rest stay instances.
MAX_COPIED_FACES = 2_000_000
# A decal is raised by this share of its size, so that rays meet it before the surface that it lies on.
_DECAL_LIFT = 1e-4
# A solid's holes may have this share of its area. A cube with a side missing has a fifth.
_MOST_OPEN = 0.15

Corners = dict[str, NDArray[np.float32]]  # a mesh's attributes, each (F, 3, n)


class Merged(NamedTuple):
    snapshot: Snapshot  # in the world less `eye`; the merged meshes come first, one-sided ones leading
    origins: list[Origin]  # for each merged mesh
    eye: tuple[float, ...]


class _Group:
    """The nodes that become one part. It keeps that for as long as they stand still."""

    def __init__(self, material: BaseMaterial | None) -> None:
        self.material = material
        self.members: list[tuple[Mesh, list[int]]] = []  # with their rows
        self._last: tuple[object, Mesh, Shards | None] | None = None

    def joined(self, matrices: NDArray[np.float64], radius: float) -> tuple[Mesh, Shards | None]:
        """`matrices` are for all rows of the layout, and `radius` is the heart's."""
        own = matrices[[row for _, rows in self.members for row in rows]]
        key, last = (own.tobytes(), radius), self._last
        if last is None or last[0] != key:
            last = self._last = key, *_joined(self._placed(own), radius)
        return last[1:]

    def _placed(self, matrices: NDArray[np.float64]) -> Iterator[Corners]:
        (handedness, turns), end = normal_transforms(matrices[:, :3, :3]), 0
        for mesh, rows in self.members:
            own, end = slice(end, end + len(rows)), end + len(rows)
            is_decal = bool(self.material and self.material.decal)
            yield _placed_corners(mesh, matrices[own], handedness[own], turns[own], is_decal)


def merged(surfaces: Snapshot) -> Merged:
    (groups, instances), heart = surfaces.layout.derived(_grouped), heart_of(surfaces)
    matrices = surfaces.world_from_object.copy()
    matrices[:, :3, 3] -= heart.centre
    joined = [group.joined(matrices, heart.radius) for group in groups]
    parts = [(mesh, group.material, IDENTITY) for (mesh, _), group in zip(joined, groups, strict=True)]
    parts += [(mesh, material, matrices[row]) for mesh, material, row in instances]
    flat = Layout(range(len(parts)), [part[0] for part in parts], [part[1] for part in parts])
    placed = np.array([part[2] for part in parts]).reshape(-1, 4, 4)
    origins = [Origin(group.members, shards) for (_, shards), group in zip(joined, groups, strict=True)]
    return Merged(Snapshot(flat, placed, []), origins, heart.centre)


def merge_all(layout: Layout) -> None:
    """Have no row of a new layout stay an instance for want of room."""
    supply(layout, _grouped, _grouped(layout, math.inf))


def _grouped(
    layout: Layout, room: float | None = None
) -> tuple[list[_Group], list[tuple[Mesh, BaseMaterial | None, int]]]:
    """The groups, one-sided ones first, and the rows that stay instances."""
    materials, rows_of = [traced_as(material) for material in layout.materials], defaultdict(list)
    for row, pair in enumerate(zip(layout.mesh_index.tolist(), layout.material_index.tolist(), strict=True)):
        rows_of[pair].append(row)

    def copied_faces(pair: tuple[int, int]) -> int:
        return len(layout.meshes[pair[0]].faces) * (len(rows_of[pair]) - 1)

    groups: dict[object, _Group] = {}
    sheets: dict[Material, Material] = {}
    instances, room = [], room or MAX_COPIED_FACES
    for pair in sorted(rows_of, key=copied_faces):
        mesh, material, rows = layout.meshes[pair[0]], materials[pair[1]], rows_of[pair]
        room -= copied_faces(pair)
        if isinstance(material, Material) and material.thickness is None and mesh.derived(_is_open):
            material = sheets.setdefault(material, material.replace(thickness=0))
        # Lamps are sampled from merged triangles. Colour maps look values up by the mesh's own numbering.
        if glows(material) or (room >= 0 and isinstance(material, Material | Phong | ShaderMaterial | None)):
            groups.setdefault((material, *_given(mesh)), _Group(material)).members.append((mesh, rows))
        else:
            instances += [(mesh, material, row) for row in rows]
    return sorted(groups.values(), key=lambda group: getattr(group.material, "double_sided", True)), instances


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


def _given(mesh: Mesh) -> Corners:
    """Those of its attributes that it need not have, for each vertex or each corner."""
    every = {"uv": mesh.uv, "uv1": mesh.uv1, "colors": mesh.linear_colors, "tangents": mesh.tangents}
    return {name: values for name, values in every.items() if values is not None}


def _placed_corners(
    mesh: Mesh,
    matrices: NDArray[np.float64],
    handedness: NDArray[np.float64],
    turns: NDArray[np.float64],
    is_decal: bool,
) -> Corners:
    """A copy of the mesh under each matrix. A mirrored copy is rewound, so that its front stays its front."""
    linear_parts = matrices[:, :3, :3].transpose(0, 2, 1)
    with np.errstate(over="ignore"):  # a vertex that no face uses may lie anywhere
        vertices = (mesh.vertices @ linear_parts + matrices[:, None, :3, 3]).astype(np.float32)
    normals = unit_vectors(corner_normals(mesh).reshape(-1, 3) @ turns.transpose(0, 2, 1))
    placed = {"vertices": vertices.take(mesh.faces, axis=1), "normals": normals.reshape(len(turns), -1, 3, 3)}
    if is_decal:
        sizes = np.ptp(placed["vertices"], axis=(1, 2), keepdims=True).max(axis=3, keepdims=True)
        placed["vertices"] += placed["normals"] * (sizes * _DECAL_LIFT)
    for name, values in _given(mesh).items():
        at_corners = values if values.ndim == 3 else values.take(mesh.faces, axis=0)
        placed[name] = np.repeat(at_corners[None], len(matrices), axis=0)
    if (tangents := placed.get("tangents")) is not None:
        tangents[..., :3] = unit_vectors(tangents[..., :3] @ linear_parts[:, None])
        tangents[..., 3] *= handedness[:, None, None]
    if (is_mirrored := handedness < 0).any():
        for values in placed.values():
            values[is_mirrored] = values[is_mirrored][:, :, ::-1]
    return {name: values.reshape(-1, 3, values.shape[3]) for name, values in placed.items()}


def _joined(placed: Iterator[Corners], radius: float) -> tuple[Mesh, Shards | None]:
    group = list(placed)
    whole: dict[str, Any] = {name: np.concatenate([corners[name] for corners in group]) for name in group[0]}
    if shards := graded(whole["vertices"], radius):
        whole = {name: (shards.weights @ whole[name][shards.faces]).astype(np.float32) for name in whole}
    whole = {name: values.reshape(-1, values.shape[2]) for name, values in whole.items()}
    if "colors" in whole:
        whole["colors"] = linear(whole["colors"])
    return Mesh(faces=np.arange(len(whole["vertices"]), dtype=np.int32).reshape(-1, 3), **whole), shards
