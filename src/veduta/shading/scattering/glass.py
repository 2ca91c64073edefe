"""The surface of solid glass: Fresnel's and Snell's laws, at each of GGX's facets (Walter et al. 2007).

Light that a facet sends to the wrong side of the surface would meet other facets. It is folded back over
the surface instead, and none is shadowed, so rough glass loses nothing.
"""

from veduta.shading.scattering.choice import TINY
from veduta.shading.scattering.facets import facet_density, onto_side
from veduta.shading.scattering.stages import Boundary
from veduta.simd import (
    Floats,
    Mask,
    Vec3,
    dot,
    inlined,
    largest,
    maximum,
    mix,
    normalize,
    reflect,
    saturate,
    splat,
    sqrt,
    where,
)


@inlined
def _inner_cosine_squared(cosine: Floats, index: Floats) -> Floats:
    """That of the refracted ray, times the squared index. It is negative in total internal reflection."""
    return (index * index - 1) + cosine * cosine


@inlined
def fresnel(boundary: Boundary, cosine: Floats) -> Vec3:
    """The share reflected: Fresnel's curve for unpolarised light, stretched to run from `f0` to `f90`."""
    index = boundary.index
    squared = _inner_cosine_squared(cosine, index)
    inner, outer = sqrt(maximum(squared, TINY)), index * index * cosine
    s, p, head_on = (
        (cosine - inner) / (cosine + inner),
        (outer - inner) / (outer + inner),
        (index - 1) / (index + 1),
    )
    grazing = saturate((0.5 * (s * s + p * p) - head_on * head_on) / (1 - head_on * head_on))
    return where(squared > 0, mix(boundary.f0, splat(Vec3(1, 1, 1)) * boundary.f90, grazing), 1.0)


@inlined
def leaving(boundary: Boundary, normal: Vec3, view: Vec3, facet: Vec3, crosses: Mask) -> Vec3:
    """The direction in which a facet reflects the view, or refracts it."""
    cosine = dot(view, facet)
    inner = sqrt(maximum(_inner_cosine_squared(cosine, boundary.index), 0.0))
    refracted = normalize(facet * (cosine - inner) - view)
    return onto_side(where(crosses, refracted, reflect(view, facet)), where(crosses, -normal, normal))


@inlined
def boundary_towards(boundary: Boundary, normal: Vec3, view: Vec3, towards: Vec3) -> tuple[Vec3, Floats]:
    """The value and the density of the rough lanes."""
    crosses = dot(normal, towards) < 0
    value, density = _unfolded(boundary, normal, view, towards, crosses)
    folded_value, folded_density = _unfolded(boundary, normal, view, -reflect(towards, normal), crosses)
    return (value + folded_value) * boundary.share, (density + folded_density) * boundary.chance


@inlined
def _unfolded(
    boundary: Boundary, normal: Vec3, view: Vec3, towards: Vec3, crosses: Mask
) -> tuple[Vec3, Floats]:
    index = where(crosses, boundary.index, 1.0)
    half = view + towards * index
    facet = normalize(where(dot(normal, half) < 0, -half, half))
    seen, lit = dot(view, facet), dot(towards, facet) * where(crosses, -1.0, 1.0)
    # How much more closely refraction packs directions than reflection does.
    packing = 4 * seen * lit * index * index / (dot(half, half) + TINY)
    density = where((seen > 0) & (lit > 0), facet_density(normal, view, facet, boundary.alpha) * packing, 0.0)
    reflected = fresnel(boundary, abs(seen))
    chance = where(crosses, 1 - largest(reflected), largest(reflected))
    return where(crosses, boundary.tint * chance, reflected) * density, chance * density
