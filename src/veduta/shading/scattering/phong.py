"""`Phong` as a BSDF. Its formula can give off more light than arrives, so bounced light is held back."""

from math import pi

from veduta.scene import Phong
from veduta.shading.packed import PackedMaterial, Texels, base_color, sample_batch
from veduta.shading.phong import blinn_peak
from veduta.shading.scattering.choice import TINY, brightness, pick_base, spread_to
from veduta.shading.scattering.facets import facing
from veduta.shading.scattering.stages import Bounce, Matter, Query, Scattering
from veduta.shading.surface import Batch
from veduta.shading.warps import in_disc, tangents_of
from veduta.simd import (
    Array,
    Floats,
    Single,
    Vec3,
    dot,
    inlined,
    kernel,
    local,
    maximum,
    minimum,
    normalize,
    power,
    reflect,
    splat,
    sqrt,
    where,
)


class _Phong(Scattering):
    """It is its own `data`."""

    is_flat: bool
    limit: Single  # on the highlight's strength
    reach: Single  # the most that a white highlight reflects once limited, which it does head on


def phong_scattering(material: Phong) -> Scattering:
    reach = min(8 / (material.shininess + 2), 2)
    limit = 1 / max(reach * max(material.specular), 1)
    scattering = _Phong(
        prepare=_prepare.address,
        evaluate=_evaluate.address,
        sample=_sample.address,
        is_flat=material.shading == "flat",
        limit=limit,
        reach=reach * limit,
    )
    scattering.data = scattering.address
    return scattering


@kernel
def _prepare(batch: Batch, material: PackedMaterial, matter: Array[Matter], data: _Phong) -> None:
    colors = sample_batch(local(Texels), batch, material.color_texture)
    mirrored = splat(material.highlight) * data.reach
    for group in range(batch.groups):
        own, surface = matter[group], batch.surfaces[group]
        base, highlight = own.base, own.highlight
        own.normal = surface.face_normal if data.is_flat else surface.normal
        own.view, own.emission = surface.view, splat(Vec3(0, 0, 0))
        own.recipe.color = base_color(batch, material, colors, group)
        highlight.color, highlight.limit = splat(material.highlight), Floats(data.limit)
        highlight.half_shininess, highlight.edge = material.half_shininess, material.highlight_edge
        base.normal = facing(own.normal, own.view)
        base.diffuse = minimum(own.recipe.color, maximum(1 - mirrored, 0.0))
        own.albedo = base.diffuse + mirrored
        base.diffuse_chance = brightness(base.diffuse) / (brightness(own.albedo) + TINY)
        base.gloss_chance = 1 - base.diffuse_chance


@inlined
def _towards(own: Matter, towards: Vec3) -> tuple[Vec3, Floats]:
    base, highlight, half = own.base, own.highlight, own.view + towards
    cosine = maximum(dot(base.normal, towards), 0.0)
    peak = blinn_peak(base.normal, own.view, towards, highlight.half_shininess, highlight.edge)
    # Facets have the density (shininess + 2) / 2π × peak × n·h, which reflection divides by 4 v·h.
    slant = dot(base.normal, half) / (dot(half, half) + TINY)
    density = base.diffuse_chance * cosine + base.gloss_chance * peak * slant * (
        0.5 * highlight.half_shininess + 0.5
    )
    return (base.diffuse * cosine + highlight.color * (highlight.limit * peak)) * (1 / pi), density * (1 / pi)


@kernel
def _evaluate(batch: Batch, matter: Array[Matter], queries: Array[Query], is_punctual: int) -> None:
    for group in range(batch.groups):
        own, query = matter[group], queries[group]
        query.value, query.density = _towards(own, query.direction)
        if is_punctual:
            highlight, cosine = own.highlight, maximum(dot(own.normal, query.direction), 0.0)
            peak = blinn_peak(own.normal, own.view, query.direction, highlight.half_shininess, highlight.edge)
            query.value = (own.recipe.color * cosine + highlight.color * peak) * (1 / pi)


@kernel
def _sample(batch: Batch, matter: Array[Matter], bounces: Array[Bounce]) -> None:
    for group in range(batch.groups):
        own, bounce = matter[group], bounces[group]
        (is_gloss, random), normal = pick_base(own.base, bounce.random), own.base.normal
        (across, along), point = tangents_of(normal), in_disc(random)
        # The diffuse lobe is what the facets would be at a shininess of 0.
        exponent = where(is_gloss, 1 / (own.highlight.half_shininess + 1), 1.0)
        cosine_squared = power(maximum(1 - dot(point, point), 1e-7), exponent)
        sideways = normalize(across * point.x + along * point.y) * sqrt(maximum(1 - cosine_squared, 0.0))
        facet = normalize(sideways + normal * sqrt(cosine_squared))
        direction = where(is_gloss, reflect(own.view, facet), facet)
        value, density = _towards(own, direction)
        spread_to(bounce, direction, value, density, density > 0)
