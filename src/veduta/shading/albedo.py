"""A material's own colour, with no light on it."""

from typing import Annotated

from veduta.scene import Material, Phong
from veduta.scene.colormaps import ColorMapped
from veduta.scene.materials import BaseMaterial
from veduta.scene.packing import POINTS, SEGMENTS, Instance
from veduta.scene.snapshot import Layout
from veduta.shading.colormaps import Field, mapped_color, pack_color_mapped
from veduta.shading.surface import Footprint, Hit, describe_footprint, interpolate
from veduta.shading.textures import PackedTexture, pack_texture, sample
from veduta.simd import (
    Array,
    Floats,
    Ints,
    Reference,
    Struct,
    Uniform3,
    Vec2,
    Vec3,
    gather_rows,
    inlined,
    kernel,
    maximum,
    mix,
    splat,
)


class Paint(Struct):
    color: Uniform3
    tint: Uniform3  # what multiplies vertex colours, where a mesh has them
    texture: PackedTexture
    is_mapped: bool  # if so, the field alone gives the colour
    field: Reference[Field]


class Paints(Struct):
    """In the order of a layout's materials."""

    rows: Array[Reference[Paint]]


class Swatch(Struct):
    """WIDTH hits on one instance, as `Hit` has them, and their albedo."""

    triangle: Ints
    weights: Vec2
    by_x: Vec2
    by_y: Vec2
    albedo: Vec3
    footprints: Annotated[Array[Footprint], 1]
    texels: Annotated[Array[Vec3], 1]


def pack_paints(layout: Layout) -> Paints:
    """Use as `layout.derived(pack_paints)`."""
    return Paints(rows=[_pack_paint(material or Material()) for material in layout.materials])


def _pack_paint(material: BaseMaterial) -> Paint:
    if isinstance(material, ColorMapped):
        return Paint(is_mapped=True, field=pack_color_mapped(material))
    # A shader says how a surface looks in some light, not what colour it is, so its fallback stands in.
    material = getattr(material, "fallback", material)
    if isinstance(material, Material):
        color, texture = material.base_color[:3], material.base_color_texture
    elif isinstance(material, Phong):
        color, texture = material.diffuse[:3], material.diffuse_texture
    else:
        return Paint()
    tint = color if material.has_base_color else (1, 1, 1)
    return Paint(color=color, tint=tint, texture=pack_texture(texture, is_color=True))


@kernel
def find_albedo(swatch: Swatch, instance: Instance, paints: Paints) -> None:
    paint, mesh = paints.rows[instance.material], instance.mesh
    hit = Hit(swatch.triangle, swatch.weights, swatch.by_x, swatch.by_y, Floats(1))
    if paint.is_mapped:
        swatch.albedo = mapped_color(paint.field, mesh.face[hit.triangle], hit.weights)
        return
    swatch.albedo = _vertex_color(instance, hit) * paint.tint if len(mesh.colors) else splat(paint.color)
    if paint.texture.is_present:
        describe_footprint(swatch.footprints[0], mesh.uv[paint.texture.uv_set], hit)
        sample(paint.texture, swatch.footprints, 1, swatch.texels)
        swatch.albedo *= swatch.texels[0]


@inlined
def _vertex_color(instance: Instance, hit: Hit) -> Vec3:
    colors = instance.mesh.colors
    if instance.kind == POINTS:
        color = gather_rows(colors, hit.triangle, 1)[0]
    elif instance.kind == SEGMENTS:
        start, end = gather_rows(colors, hit.triangle * 2, 2)
        color = mix(start, end, hit.weights.x)
    else:
        color = maximum(interpolate(colors, hit), 0.0)
    rgb: Vec3 = color.xyz
    return rgb
