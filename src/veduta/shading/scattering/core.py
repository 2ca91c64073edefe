"""glTF's core metallic-roughness material: a glossy lobe over a diffuse one."""

from math import pi

from veduta.shading.brdf import (
    Finish,
    facet_grazing,
    finish_of,
    finish_with,
    reflectance_with,
    schlick,
    shares_with,
)
from veduta.shading.packed import PackedMaterial
from veduta.shading.physical import Maps, Point, point_at, sample_maps
from veduta.shading.scattering.albedos import GlossTables, gloss_integrals, gloss_tables
from veduta.shading.scattering.choice import TINY, brightness, pick_base, sharpen, spread_to
from veduta.shading.scattering.facets import alpha_of, facing, gloss, highlight, visible_facet
from veduta.shading.scattering.stages import MIRRORED, Base, Bounce, Matter, Query, Scattering
from veduta.shading.surface import Batch
from veduta.simd import (
    Array,
    Floats,
    Ints,
    Vec3,
    bits,
    dot,
    inlined,
    kernel,
    local,
    maximum,
    mix,
    reflect,
    saturate,
    splat,
    where,
)


def core_scattering() -> Scattering:
    return Scattering(
        prepare=_prepare.address,
        evaluate=_evaluate.address,
        sample=_sample.address,
        data=gloss_tables().address,
    )


@inlined
def begin(own: Matter, point: Point, view: Vec3, reflectance: Vec3, specular: Floats) -> None:
    """Write down what the textures gave."""
    recipe = own.recipe
    own.normal, own.view, own.emission = point.normal, view, point.emission
    recipe.color, recipe.metallic, recipe.roughness = point.color, point.metallic, point.roughness
    recipe.reflectance, recipe.specular = reflectance, specular
    own.base.normal, own.base.alpha = facing(point.normal, view), alpha_of(point.roughness)


@inlined
def lay_base(own: Matter, metallic: Floats, tables: GlossTables) -> Vec3:
    """After `begin`: colour the two lobes, and return the glossy one's albedo."""
    base, recipe = own.base, own.recipe
    n_v, roughness = dot(base.normal, own.view), recipe.roughness
    albedo, grazing = gloss_integrals(tables, n_v, roughness)
    finish = finish_with(recipe.color, metallic, roughness, recipe.reflectance, recipe.specular, albedo)
    passed, mirrored = shares_with(finish, grazing)
    base.diffuse, base.f0, base.f90 = finish.diffuse * passed, finish.f0, finish.f90
    return mirrored


@inlined
def base_towards(base: Base, view: Vec3, towards: Vec3) -> tuple[Vec3, Floats]:
    """The value and the density of the two lobes, less any mirror."""
    cosine = maximum(dot(base.normal, towards), 0.0) * (1 / pi)
    value, density = base.diffuse * cosine, base.diffuse_chance * cosine
    if bits(base.alpha > 0):
        shine, peak = gloss(base.normal, view, towards, base.alpha)
        value += mix(base.f0, base.f90, facet_grazing(view, towards)) * shine
        density += base.gloss_chance * peak
    return value, density


@inlined
def mirrored_by(base: Base, view: Vec3) -> Vec3:
    """The share that a smooth base reflects."""
    return mix(base.f0, base.f90, schlick(saturate(dot(base.normal, view))))


@inlined
def punctual_finish(own: Matter) -> Finish:
    """The rasterizer's own."""
    recipe, n_v = own.recipe, dot(own.normal, own.view)
    return finish_of(
        recipe.color, recipe.metallic, recipe.roughness, recipe.reflectance, recipe.specular, n_v
    )


@kernel
def _prepare(batch: Batch, material: PackedMaterial, matter: Array[Matter], tables: GlossTables) -> None:
    maps, coat = local(Maps), splat(Vec3(1, 1, 1)) * material.reflectance
    sample_maps(maps, batch, material)
    for group in range(batch.groups):
        point, own = point_at(maps, batch, material, group), matter[group]
        begin(own, point, batch.surfaces[group].view, coat, Floats(material.specular))
        mirrored, base = lay_base(own, point.metallic, tables), own.base
        own.albedo = base.diffuse + mirrored
        base.diffuse_chance = brightness(base.diffuse) / (brightness(own.albedo) + TINY)
        base.gloss_chance = 1 - base.diffuse_chance


@kernel
def _evaluate(batch: Batch, matter: Array[Matter], queries: Array[Query], is_punctual: int) -> None:
    for group in range(batch.groups):
        own, query = matter[group], queries[group]
        view, towards = own.view, query.direction
        query.value, query.density = base_towards(own.base, view, towards)
        if is_punctual:
            shine = highlight(own.normal, view, towards, own.recipe.roughness, query.glints)
            query.value = reflectance_with(punctual_finish(own), own.normal, view, towards, shine) * (1 / pi)


@kernel
def _sample(batch: Batch, matter: Array[Matter], bounces: Array[Bounce]) -> None:
    for group in range(batch.groups):
        base, view, bounce = matter[group].base, matter[group].view, bounces[group]
        is_gloss, random = pick_base(base, bounce.random)
        eye, alpha = where(is_gloss, view, base.normal), where(is_gloss, base.alpha, 1.0)
        facet = visible_facet(base.normal, eye, alpha, random)
        bounce.direction = where(is_gloss, reflect(view, facet), facet)
    # In a loop of its own, one group's latency hides behind the next.
    for group in range(batch.groups):
        base, view, bounce = matter[group].base, matter[group].view, bounces[group]
        value, density = base_towards(base, view, bounce.direction)
        spread_to(bounce, bounce.direction, value, density, density > 0)
        is_mirror = (bounce.random.x < base.gloss_chance) & (base.alpha == 0)
        if bits(is_mirror):
            sharpen(bounce, is_mirror, mirrored_by(base, view), base.gloss_chance, Ints(MIRRORED))
