"""Copies of a scene that show it another way: with one kind of shading, or with its volumes sliced."""

from weakref import WeakKeyDictionary

import numpy as np

from veduta.geometry import Mesh
from veduta.scene import Material, Phong, Scene
from veduta.scene.materials import BaseMaterial, roughness_of

_DEFAULT = Material()
_SHARED = ("double_sided", "alpha_mode", "alpha_cutoff", "decal", "name")


class ShadingOverride:
    """Gives meshes one kind of shading. It keeps the materials that it made, and so their packed forms."""

    def __init__(self, shading: str) -> None:
        self.shading = shading
        self._made: WeakKeyDictionary[BaseMaterial, BaseMaterial | None] = WeakKeyDictionary()

    def applied_to(self, scene: Scene) -> Scene:
        copy = scene.copy()
        for node in copy.nodes:
            if isinstance(node.base_geometry, Mesh):
                if (own := node.material or _DEFAULT) not in self._made:
                    self._made[own] = _converted(own, self.shading)
                node.material = self._made[own] or node.material
        return copy


def _converted(material: BaseMaterial, shading: str) -> BaseMaterial | None:
    """None for one that stays: lamps, and whatever is unlit or works out its own colours."""
    shared = {name: getattr(material, name) for name in _SHARED}
    if isinstance(material, Phong):
        if shading != "pbr":
            return material.replace(shading=shading)
        return Material(
            material.diffuse if material.has_base_color else None,
            roughness=roughness_of(material.shininess),
            base_color_texture=material.diffuse_texture,
            **shared,
        )
    if not isinstance(material, Material) or shading == "pbr":
        return None
    if material.unlit or (any(material.emissive) and material.emissive_texture is None):
        return None
    color = material.base_color if material.has_base_color else None
    return Phong(color, shading=shading, diffuse_texture=material.base_color_texture, **shared)


def sliced(scene: Scene, axis: int, share: float) -> Scene:
    """In place of each volume, the layer of voxels that lies `share` of the way along one of its axes."""
    if not (volumes := scene.snapshot().volumes):
        return scene
    from veduta.modeling import slice_plane

    copy = scene.copy()
    for node_id, volume, material, _ in volumes:
        through = volume.bounds.mean(axis=0)
        through[axis] = volume.origin[axis] + round(share * (volume.shape[axis] - 1)) * volume.spacing[axis]
        colormap = "gray" if material.colormap is None else material.colormap
        (plane,) = slice_plane(
            volume, np.eye(3)[axis], through, colormap=colormap, vmin=material.vmin, vmax=material.vmax
        ).nodes
        node = copy.node(node_id)
        node.geometry, node.material = plane.geometry, plane.material
    return copy
