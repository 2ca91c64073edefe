"""A `Material` that uses glTF's extensions, as up to six lobes.

They are the core's two, a thin sheet or the boundary of a solid, the sheen and the varnish. `_prepare`
dims each by the layers above it, so the other stages only add them up.
"""

from math import inf, pi
from typing import NamedTuple

from veduta.scene import Material
from veduta.shading.brdf import LEAST_ALPHA, facet_grazing, intercepted, reflectance_with, sheen_lobe
from veduta.shading.layered import (
    Layer,
    Layers,
    Work,
    coat_at,
    layered_point_at,
    pack_layers,
    sample_layers,
    sheen_at,
    varnish_at,
    with_diffuse,
)
from veduta.shading.packed import PackedMaterial
from veduta.shading.scattering.albedos import (
    GlossTables,
    gloss_integrals,
    gloss_tables,
    sheen_integral,
    sheen_table,
)
from veduta.shading.scattering.choice import TINY, brightness, reused, sharpen, spare_number, spread_to
from veduta.shading.scattering.core import base_towards, begin, lay_base, mirrored_by, punctual_finish
from veduta.shading.scattering.facets import alpha_of, facing, gloss, highlight, onto_side, visible_facet
from veduta.shading.scattering.glass import boundary_towards, fresnel, leaving
from veduta.shading.scattering.stages import (
    MIRRORED,
    REFRACTED,
    STRAIGHT,
    Bounce,
    Lobe,
    Matter,
    Query,
    Scattering,
)
from veduta.shading.surface import Batch
from veduta.simd import (
    Array,
    Floats,
    Ints,
    Reference,
    Single,
    Vec2,
    Vec3,
    bits,
    dot,
    inlined,
    kernel,
    largest,
    local,
    maximum,
    minimum,
    reflect,
    splat,
    sqrt,
    where,
)

_GLOSS, _DIFFUSE, _SHEET, _BOUNDARY, _SHEEN, _VARNISH = range(6)
# This stands for an infinite index. Radiance inside grows as its square.
_GREATEST_INDEX = 100.0
# Nearer to 1 than this, an index blurs too little for float32 to resolve.
_LEAST_CONTRAST = 5e-3


class _Layered(Scattering):
    """It is its own `data`."""

    layers: Reference[Layers]
    gloss_tables: Reference[GlossTables]
    sheen_table: Array[Single]
    index: Single  # of refraction, inside a solid


class _Pick(NamedTuple):
    """The lobe that a number has fallen on so far, and that lobe's part of 0-1."""

    lobe: Ints
    start: Floats
    chance: Floats


def layered_scattering(material: Material) -> Scattering:
    layers, transmits = pack_layers(material), material.transmission > 0
    is_solid = transmits and material.thickness != 0
    # A margin for rounding, as the kernel decides for itself in float32.
    may_be_smooth = material.roughness**2 * layers.frosting < 1.01 * LEAST_ALPHA
    scattering = _Layered(
        prepare=_prepare.address,
        evaluate=_evaluate.address,
        sample=_sample.address,
        is_clear=transmits and not is_solid and (may_be_smooth or bool(material.metallic_roughness_texture)),
        transmits=transmits,
        is_solid=is_solid,
        absorption=layers.absorption if is_solid else (0, 0, 0),
        layers=layers,
        gloss_tables=gloss_tables(),
        sheen_table=sheen_table() if layers.has_sheen else [],
        index=min(max(material.ior or inf, 1 / _GREATEST_INDEX), _GREATEST_INDEX),
    )
    scattering.data = scattering.address
    return scattering


@kernel
def _prepare(batch: Batch, material: PackedMaterial, matter: Array[Matter], data: _Layered) -> None:
    work, layers = local(Work), data.layers
    sample_layers(work, batch, material, layers)
    for group in range(batch.groups):
        own, surface = matter[group], batch.surfaces[group]
        coat, specular, transmission = coat_at(work, material, layers, group)
        begin(own, layered_point_at(work, batch, material, layers, group), surface.view, coat, specular)
        extras = own.extras
        extras.transmission, extras.frosted = (
            transmission,
            own.recipe.roughness * sqrt(Floats(layers.frosting)),
        )
        own.albedo = own.straight = extras.sheen = splat(Vec3(0, 0, 0))
        own.sheet.chance = own.boundary.chance = own.sheen.chance = own.varnish.chance = Floats(0)
        extras.varnish, extras.dimming = Floats(0), Floats(1)

        # From the top down, with the share of light that is left.
        left = Floats(1)
        if layers.clearcoat > 0:
            left = _lay_varnish(own, varnish_at(work, batch, layers, group), data.gloss_tables)
        if layers.has_sheen:
            left = _lay_sheen(
                own, sheen_at(work, layers, group, own.normal, own.view), data.sheen_table, left
            )
        glass = Floats(0)
        if data.is_solid:
            glass = (1 - own.recipe.metallic) * transmission
            _lay_boundary(own, data.index, surface.side, left * glass)
        _lay_rest(own, data, glass, left)
        _share_out_chances(own)


@inlined
def _claim(own: Matter, albedo: Vec3) -> Floats:
    """Count a lobe in. The result is in proportion to its chance."""
    own.albedo += albedo
    return brightness(albedo)


@inlined
def _lay_lobe(
    own: Matter, lobe: Lobe, normal: Vec3, roughness: Floats, share: Vec3, tables: GlossTables
) -> None:
    albedo, _ = gloss_integrals(tables, dot(normal, own.view), roughness)
    lobe.normal, lobe.alpha = normal, alpha_of(roughness)
    lobe.color, lobe.chance = share * (1 / albedo), _claim(own, share)


@inlined
def _lay_varnish(own: Matter, varnish: Layer, tables: GlossTables) -> Floats:
    extras, left = own.extras, 1 - varnish.cover
    _lay_lobe(own, own.varnish, facing(varnish.normal, own.view), varnish.roughness, varnish.color, tables)
    extras.varnish, extras.varnish_roughness = varnish.cover, varnish.roughness
    extras.varnish_normal, extras.dimming = varnish.normal, left
    own.emission *= left
    return left


@inlined
def _lay_sheen(own: Matter, sheen: Layer, table: Array[Single], left: Floats) -> Floats:
    albedo = sheen_integral(table, dot(own.base.normal, own.view), sheen.roughness)
    color = sheen.color * (1 / maximum(albedo, 1.0))
    own.sheen.color, own.sheen.roughness = color * left, sheen.roughness
    own.sheen.chance = _claim(own, color * (left * albedo))
    own.extras.sheen = sheen.color * left
    own.extras.dimming *= 1 - sheen.cover
    return left * maximum(1 - largest(color) * albedo, 0.0)


@inlined
def _lay_boundary(own: Matter, index: float, side: Floats, share: Floats) -> None:
    boundary, recipe = own.boundary, own.recipe
    boundary.share, boundary.side, boundary.index = share, side, where(side < 0, 1 / index, index)
    boundary.alpha = own.base.alpha if abs(index - 1) > _LEAST_CONTRAST else Floats(0)
    boundary.f0, boundary.f90 = recipe.reflectance * recipe.specular, recipe.specular
    # Light crosses twice, and comes out with the base colour, as it does in the rasterizer.
    tint = sqrt(recipe.color)
    boundary.tint = tint * (1 / (boundary.index * boundary.index))
    reflected = fresnel(boundary, dot(own.base.normal, own.view))
    own.albedo += (reflected + tint * (1 - largest(reflected))) * share
    boundary.chance = 3 * share  # as if white: what rough facets reflect is not known here


@inlined
def _lay_rest(own: Matter, data: _Layered, glass: Floats, left: Floats) -> None:
    """What is not solid `glass` is the core material, part of whose diffuse light a sheet lets through."""
    base, share = own.base, left * (1 - glass)
    mirrored = lay_base(own, minimum(own.recipe.metallic / (1 - glass + TINY), 1.0), data.gloss_tables)
    base.diffuse, base.f0, base.f90 = base.diffuse * share, base.f0 * share, base.f90 * share
    if data.transmits and not data.is_solid:
        through = base.diffuse * own.extras.transmission
        base.diffuse *= 1 - own.extras.transmission
        _lay_lobe(own, own.sheet, base.normal, own.extras.frosted, through, data.gloss_tables)
        own.straight = where(own.sheet.alpha > 0, 0.0, through)
    base.diffuse_chance, base.gloss_chance = _claim(own, base.diffuse), _claim(own, mirrored * share)


@inlined
def _share_out_chances(own: Matter) -> None:
    base, extra = own.base, own.sheet.chance + own.boundary.chance + own.sheen.chance + own.varnish.chance
    scale = 1 / (base.gloss_chance + base.diffuse_chance + extra + TINY)
    base.gloss_chance *= scale
    base.diffuse_chance *= scale
    own.sheet.chance *= scale
    own.boundary.chance *= scale
    own.sheen.chance *= scale
    own.varnish.chance *= scale


@inlined
def _add_lobe(value: Vec3, density: Floats, lobe: Lobe, view: Vec3, towards: Vec3) -> tuple[Vec3, Floats]:
    if not bits((lobe.chance > 0) & (lobe.alpha > 0)):
        return value, density
    shine, peak = gloss(lobe.normal, view, towards, lobe.alpha)
    return value + lobe.color * shine, density + lobe.chance * peak


@inlined
def _towards(own: Matter, towards: Vec3) -> tuple[Vec3, Floats]:
    """The value and the density of all rough lobes."""
    normal, view, value, density = own.base.normal, own.view, splat(Vec3(0, 0, 0)), Floats(0)
    if bits(own.base.gloss_chance + own.base.diffuse_chance > 0):
        value, density = base_towards(own.base, view, towards)
    value, density = _add_lobe(value, density, own.sheet, view, -reflect(towards, normal))
    value, density = _add_lobe(value, density, own.varnish, view, towards)
    if bits((own.boundary.chance > 0) & (own.boundary.alpha > 0)):
        glass, peak = boundary_towards(own.boundary, normal, view, towards)
        value, density = value + glass, density + peak
    if bits(own.sheen.chance > 0):
        value += own.sheen.color * (sheen_lobe(normal, view, towards, own.sheen.roughness) * (1 / pi))
        density += where(dot(normal, towards) > 0, own.sheen.chance * (0.5 / pi), 0.0)
    return value, density


@inlined
def _punctual(own: Matter, towards: Vec3, glints: Floats) -> Vec3:
    """The rasterizer's term for one light."""
    normal, view, extras, finish = own.normal, own.view, own.extras, punctual_finish(own)
    opaque = with_diffuse(finish, finish.diffuse * (1 - extras.transmission))
    shine = highlight(normal, view, towards, finish.roughness, glints)
    value = reflectance_with(opaque, normal, view, towards, shine)
    if bits(extras.transmission > 0):
        image = -reflect(towards, normal)
        passed = extras.transmission * (1 - intercepted(finish, facet_grazing(view, image)))
        value += finish.diffuse * (passed * highlight(normal, view, image, extras.frosted, glints))
    value *= extras.dimming
    if bits(largest(extras.sheen) > 0):
        value += extras.sheen * sheen_lobe(normal, view, towards, own.sheen.roughness)
    if bits(extras.varnish > 0):
        value += extras.varnish * highlight(
            extras.varnish_normal, view, towards, extras.varnish_roughness, glints
        )
    return value * (1 / pi)


@kernel
def _evaluate(batch: Batch, matter: Array[Matter], queries: Array[Query], is_punctual: int) -> None:
    for group in range(batch.groups):
        own, query = matter[group], queries[group]
        query.value, query.density = _towards(own, query.direction)
        if is_punctual:
            # The rasterizer knows nothing of the inside of frosted glass, where light has been bent.
            is_within = (own.boundary.chance > 0) & (own.boundary.alpha > 0) & (own.boundary.side < 0)
            query.value = where(is_within, query.value, _punctual(own, query.direction, query.glints))


@inlined
def _offer(pick: _Pick, end: Floats, random: Floats, lobe: int, chance: Floats) -> tuple[_Pick, Floats]:
    """Put a lobe at the `end` of the others. The last one with any chance takes what rounding leaves."""
    takes = (random >= end) & (chance > 0)
    kept = _Pick(
        where(takes, Ints(lobe), pick.lobe), where(takes, end, pick.start), where(takes, chance, pick.chance)
    )
    return kept, end + chance


@inlined
def _pick(own: Matter, random: Floats) -> _Pick:
    pick, end = _Pick(Ints(_GLOSS), Floats(0), own.base.gloss_chance), own.base.gloss_chance
    pick, end = _offer(pick, end, random, _DIFFUSE, own.base.diffuse_chance)
    pick, end = _offer(pick, end, random, _SHEET, own.sheet.chance)
    pick, end = _offer(pick, end, random, _BOUNDARY, own.boundary.chance)
    pick, end = _offer(pick, end, random, _SHEEN, own.sheen.chance)
    pick, end = _offer(pick, end, random, _VARNISH, own.varnish.chance)
    return pick


@kernel
def _sample(batch: Batch, matter: Array[Matter], bounces: Array[Bounce]) -> None:
    for group in range(batch.groups):
        _bounce(matter[group], bounces[group])


@inlined
def _bounce(own: Matter, bounce: Bounce) -> None:
    view, boundary = own.view, own.boundary
    lobe, start, chance = _pick(own, bounce.random.x)
    random = Vec2(reused(bounce.random.x, start, chance), bounce.random.y)
    is_sheet, is_boundary, is_varnish = lobe == _SHEET, lobe == _BOUNDARY, lobe == _VARNISH
    is_wide = (lobe == _DIFFUSE) | (lobe == _SHEEN)

    # Every lobe starts from a facet.
    normal = where(is_varnish, own.varnish.normal, own.base.normal)
    alpha = where(is_sheet, own.sheet.alpha, where(is_varnish, own.varnish.alpha, own.base.alpha))
    alpha = where(is_wide, 1.0, where(is_boundary, boundary.alpha, alpha))
    eye, is_smooth = where(is_wide, normal, view), alpha == 0
    facet = visible_facet(normal, eye, alpha, random)
    mirrored = reflect(eye, facet)
    is_valid = is_wide | is_boundary | (dot(normal, mirrored) > 0)
    # The sheen's direction is even over the sphere, and so over its upper half once folded.
    direction = where(is_wide, where(lobe == _SHEEN, onto_side(mirrored, normal), facet), mirrored)
    direction = where(is_sheet, where(is_smooth, -view, -reflect(mirrored, normal)), direction)

    # What only smooth lanes need: the share of light that goes this way, and the kind of bounce.
    share = where(
        is_sheet, own.sheet.color, where(is_varnish, own.varnish.color, mirrored_by(own.base, view))
    )
    kind = where(is_sheet, STRAIGHT, MIRRORED)
    if bits(is_boundary):
        reflected = fresnel(boundary, maximum(dot(view, facet), 0.0))
        crosses = where(is_smooth, random.x, spare_number(bounce.random)) >= largest(reflected)
        direction = where(is_boundary, leaving(boundary, normal, view, facet, crosses), direction)
        weight = where(crosses, boundary.tint, reflected * (1 / (largest(reflected) + TINY)))
        share = where(is_boundary, weight * boundary.share, share)
        kind = where(is_boundary & crosses, REFRACTED, kind)

    value, density = splat(Vec3(0, 0, 0)), Floats(0)
    if bits(~is_smooth):
        value, density = _towards(own, direction)
    spread_to(bounce, direction, value, density, is_valid & (density > 0))
    sharpen(bounce, is_smooth, share, chance, kind)
