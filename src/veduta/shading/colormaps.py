"""The stage of `ColorMapped`: interpolate a value, and look its colour up."""

from veduta.images.colormaps import STEPS
from veduta.scene.colormaps import ColorMapped
from veduta.shading.lights import Lighting
from veduta.shading.materials import PackedMaterial, pack_material
from veduta.shading.surface import NEEDS_HIT, Batch, emit
from veduta.simd import (
    INFINITY,
    Array,
    Floats,
    Int32,
    Ints,
    Single,
    Uniform3,
    Vec2,
    Vec3,
    dot,
    gather_rows,
    inlined,
    kernel,
    minimum,
    mix,
    padded,
    saturate,
    splat,
    where,
)


class Field(PackedMaterial):
    levels: Array[Single]
    corners: Array[Int32]  # [element][corner]
    corner_count: int  # 0 if levels and elements run in step
    table: Array[Uniform3]
    nan_color: Uniform3
    darkening: Single


@pack_material.register
def pack_color_mapped(material: ColorMapped) -> Field:
    packed = Field(
        stage=_shade_field.address,
        needs=NEEDS_HIT,
        levels=material.levels,
        table=padded(material.table),
        nan_color=material.nan_color,
        darkening=material.shading,
    )
    if material.corners is not None:
        packed.update(corners=material.corners, corner_count=material.corners.shape[1])
    return packed


@kernel
def _shade_field(batch: Batch, field: Field, lighting: Lighting) -> None:
    for group in range(batch.groups):
        surface = batch.surfaces[group]
        color = mapped_color(field, batch.placed.mesh.face[surface.triangle], surface.weights)
        emit(batch, group, color * (1 - field.darkening * (1 - abs(dot(surface.normal, surface.view)))))


@inlined
def mapped_color(field: Field, element: Ints, weights: Vec2) -> Vec3:
    """At a point of a face, segment or point of the geometry."""
    level = _level(field, element, weights)
    is_number = abs(level) < INFINITY
    place = saturate(where(is_number, level, 0.0)) * STEPS
    step = minimum(Ints(place), STEPS - 1)
    below, above = gather_rows(field.table, step, 2)
    return where(is_number, mix(below, above, place - Floats(step)), splat(field.nan_color))


@inlined
def _level(field: Field, element: Ints, weights: Vec2) -> Floats:
    if field.corner_count == 0:
        own: Floats = field.levels[element]
        return own
    first = element * field.corner_count
    start: Floats = field.levels[field.corners[first]]
    level = start
    for corner in range(1, field.corner_count):
        level += (field.levels[field.corners[first + corner]] - start) * weights[corner - 1]
    return level
