"""From lit patches to a scene whose surfaces give off that light."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.checks import MAX_MAGNITUDE
from veduta.geometry import Mesh
from veduta.geometry.normals import corner_normals
from veduta.geometry.transforms import normal_transforms, unit_vectors
from veduta.images import linear
from veduta.radiosity.patches import Patches
from veduta.radiosity.stand_ins import is_lit
from veduta.scene import Material, Scene


def baked_scene(scene: Scene, patches: Patches, light: NDArray[np.float32], exposure: float) -> Scene:
    """A copy of `scene`, without lights or animation. `light` is (P, 3, 3), as `Survey` gives it."""
    baked = scene.copy()
    baked.exposure, baked.fill_light, baked.clips = exposure, False, ()
    for node in baked.nodes:
        node.light = None
    faces, layout = patches.faces, patches.faces.snapshot.layout
    shown = np.flatnonzero(patches.is_shown[patches["side"]] & (patches["length"] > 0))
    rows = faces.row[patches["side"][shown] >> 1]
    groups = np.split(
        shown[np.argsort(rows, kind="stable")], np.bincount(rows, minlength=len(layout.node_id)).cumsum()
    )
    materials, matrices = functools.cache(_baked_material), faces.snapshot.world_from_object
    for (id, mesh, stand_in), matrix, is_mirrored, group in zip(
        layout.rows(), matrices, normal_transforms(matrices[:, :3, :3])[0] < 0, groups, strict=False
    ):
        assert isinstance(mesh, Mesh) and isinstance(stand_in, Material)
        node = baked.node(id)
        if not is_lit(node.material):
            continue
        piece = _baked_mesh(patches, group, light[group], mesh, stand_in, is_mirrored, exposure)
        if node.skin and not np.array_equal(matrix, node.world_transform):  # it was posed in the world
            piece = piece.transformed(np.linalg.pinv(node.world_transform) @ matrix)
        node.geometry, node.material = piece, materials(stand_in, exposure)
    return baked


def _is_screen(material: Material) -> bool:
    """Whether it shows its emissive texture and nothing else."""
    return (
        material.emissive_texture is not None
        and not any(material.base_color[:3])
        and material.alpha_mode == "opaque"
    )


def _is_untextured(material: Material) -> bool:
    return material.base_color_texture is None and material.emissive_texture is None


def _baked_material(stand_in: Material, exposure: float) -> Material:
    """Other viewers ignore the emission of an unlit material, so it goes into the colours if it can."""
    keeps_emission = not (_is_screen(stand_in) or _is_untextured(stand_in))
    return Material(
        (1, 1, 1, stand_in.base_color[3]),
        unlit=True,
        baked_radiance=1 / exposure,
        double_sided=False,
        base_color_texture=stand_in.emissive_texture if _is_screen(stand_in) else stand_in.base_color_texture,
        emissive=stand_in.emissive if keeps_emission else None,
        emissive_texture=stand_in.emissive_texture if keeps_emission else None,
        alpha_mode=stand_in.alpha_mode,
        alpha_cutoff=stand_in.alpha_cutoff,
        decal=stand_in.decal,
        name=stand_in.name,
    )


def _baked_mesh(
    patches: Patches,
    group: NDArray[np.intp],
    light: NDArray[np.float32],
    mesh: Mesh,
    material: Material,
    is_mirrored: bool,
    exposure: float,
) -> Mesh:
    """One node's patches, in its own space. The backs of faces become faces of their own."""
    side, marks, point = patches["side"][group], patches["marks"][group], patches["point"][group]
    face, weights = patches.faces.number[side >> 1], np.empty((len(group), 3, 3))
    weights[..., 1:] = marks[..., :2]
    weights[..., 0] = 1 - weights[..., 1] - weights[..., 2]
    weights = weights @ patches.faces.weights[side >> 1]
    if is_mirrored:
        weights, point, light = weights[:, ::-1, ::-1], point[:, ::-1], light[:, ::-1]
    indices = mesh.faces.take(face, axis=0)

    def interpolated(values: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(weights @ values.take(face if values.ndim == 3 else indices, axis=0))

    colors = np.ones((len(group), 3, 4)) if mesh.linear_colors is None else interpolated(mesh.linear_colors)
    is_tinted = material.has_base_color or mesh.colors is None
    colors[..., :3] *= light * (material.base_color[:3] if is_tinted else np.ones(3))
    if _is_screen(material) or _is_untextured(material):
        colors[..., :3] += material.emissive
    colors[..., :3] *= exposure

    # One position for each point, whichever face it is worked out from, so that no crack can open.
    _, first, triangles = np.unique(point.ravel(), return_index=True, return_inverse=True)
    normals = unit_vectors(interpolated(corner_normals(mesh))) * (1 - 2 * (side & 1))[:, None, None]
    return Mesh(
        interpolated(mesh.vertices).reshape(-1, 3)[first].astype(mesh.vertices.dtype),
        triangles.reshape(-1, 3),
        normals=normals,
        uv=None if mesh.uv is None else interpolated(mesh.uv),
        uv1=None if mesh.uv1 is None else interpolated(mesh.uv1),
        colors=linear(colors.clip(0, MAX_MAGNITUDE).astype(np.float32)),
    )
