"""Whatever a node is drawn with, as a `Material` that glTF can state."""

import functools
from typing import Any

import numpy as np

from veduta.geometry import Lines, Mesh, PointCloud
from veduta.geometry.base import Geometry
from veduta.geometry.mesh import relative
from veduta.images import Image, linear
from veduta.io.report import Report
from veduta.scene import Layout, Material, Phong, Texture
from veduta.scene.colormaps import ColorMapped
from veduta.scene.materials import BaseMaterial, roughness_of

_DEFAULT = Material()
_OF_COLOR = {"base_color", "has_base_color", "base_color_texture", "alpha_mode", "name", "_arguments"}
_PLAIN_FINISH = {name: default for name, default in vars(_DEFAULT).items() if name not in _OF_COLOR}


class Equivalents:
    """Gives the same objects for the same arguments, so that what nodes share stays shared."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.of = functools.cache(self._of)
        self._standard = functools.cache(self._as_standard)
        self._replaced = functools.cache(Material.replace)

    def _of(self, geometry: Geometry, given: BaseMaterial | None) -> tuple[Geometry, Material]:
        if isinstance(given, ColorMapped) or not isinstance(geometry, Mesh):
            (given,) = Layout([0], [geometry], [given]).materials
        if isinstance(given, ColorMapped):
            self._report.leave_out("the values of colour maps (written as unlit colours)")
            return _color_mapped(geometry, given)
        material = self._standard(given or _DEFAULT)
        # Some of veduta's defaults depend on the geometry, and none of glTF's do.
        changes: dict[str, Any] = {}
        if geometry.colors is not None and not material.has_base_color:
            changes["base_color"] = 1
        if material.thickness is None:
            changes["thickness"] = min((geometry.bounds[1] - geometry.bounds[0]).tolist()) / 2
        if material.clearcoat_normal_texture and not isinstance(geometry, Mesh):
            changes["clearcoat_normal_texture"] = None  # it would need tangents
        return geometry, self._replaced(material, **changes) if changes else material

    def _as_standard(self, material: BaseMaterial) -> Material:
        if isinstance(material, Phong):
            self._report.leave_out("Phong materials (written as their nearest equivalents)")
            return _nearest_to_phong(material)
        if not isinstance(material, Material):
            self._report.leave_out("shaders (written as their fallback materials)")
            fallback: Material = getattr(material, "fallback", _DEFAULT)
            material = fallback.replace(
                double_sided=material.double_sided, decal=material.decal, name=material.name or fallback.name
            )
        if material.glossiness_texture is None:
            return material
        if material.metallic_roughness_texture:
            self._report.leave_out("glossiness textures beside roughness textures")
            return material.replace(glossiness_texture=None)
        return _with_roughness_texture(material, material.glossiness_texture)


def leave_out_finish(material: Material, report: Report) -> None:
    """Report all but a material's colour and its texture as lost, where it is not the default."""
    if any(getattr(material, name) != default for name, default in _PLAIN_FINISH.items()):
        report.leave_out("material properties other than colour")


def _nearest_to_phong(phong: Phong) -> Material:
    return Material(
        phong.diffuse if phong.has_base_color else None,
        roughness=roughness_of(phong.shininess),
        specular=min(2 * max(phong.specular), 1),
        base_color_texture=phong.diffuse_texture,
        double_sided=phong.double_sided,
        alpha_mode=phong.alpha_mode,
        alpha_cutoff=phong.alpha_cutoff,
        decal=phong.decal,
        name=phong.name,
    )


def _with_roughness_texture(material: Material, glossiness: Texture) -> Material:
    """Only an extension that viewers have dropped reads glossiness. Roughness is linear in it."""
    pixels = glossiness.image.pixels
    if pixels.shape[2] < 4:
        return material.replace(glossiness_texture=None)
    alpha = pixels[..., 3] / np.float32(1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max)
    finish = np.full((*alpha.shape, 3), 255, np.uint8)
    finish[..., 1] = np.rint(255 * (1 - (1 - material.roughness) * alpha.clip(0, 1)))
    sampling: dict[str, Any] = vars(glossiness) | {"image": Image(finish)}
    texture = Texture(**sampling)
    return material.replace(roughness=1, metallic_roughness_texture=texture, glossiness_texture=None)


def _color_mapped(geometry: Geometry, mapped: ColorMapped) -> tuple[Geometry, Material]:
    """A mesh looks its values up in a texture, so they are still interpolated before they are coloured."""
    unlit = functools.partial(
        Material, 1, unlit=True, double_sided=mapped.double_sided, decal=mapped.decal, name=mapped.name
    )
    levels = mapped.levels[:, None] if mapped.corners is None else mapped.levels[mapped.corners]
    is_nan = np.isnan(levels).any(axis=1, keepdims=True)
    width = len(mapped.table)
    columns = np.nan_to_num(levels) * (width - 1) + 0.5
    palette = np.stack([mapped.table, np.broadcast_to(mapped.nan_color, (width, 3))])
    if isinstance(geometry, Mesh):
        uv = np.empty((len(geometry.faces), 3, 2), np.float32)
        uv[..., 0], uv[..., 1] = columns / width, (is_nan + 0.5) / 2
        texture = Texture(linear(palette), wrap="clamp", mipmaps=False)
        return relative(geometry, uv=uv, colors=None), unlit(base_color_texture=texture)
    colors = palette[is_nan.astype(int), columns.clip(0, width - 1).astype(int)]
    if isinstance(geometry, Lines):
        ends = geometry.points[geometry.segments.ravel()]
        colors = np.broadcast_to(colors, (len(colors), 2, 3)).reshape(-1, 3)
        segments = np.arange(len(ends)).reshape(-1, 2)
        return Lines(ends, segments, colors=linear(colors), width=geometry.width), unlit()
    assert isinstance(geometry, PointCloud)
    tints = linear(colors[:, 0])
    cloud = PointCloud(
        geometry.points, colors=tints, size=geometry.size, units=geometry.units, shape=geometry.shape
    )
    return cloud, unlit()
