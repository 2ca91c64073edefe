"""glTF's reflectance (glTF 2.0, appendix B, and its extensions), as plain functions of directions.

Each function returns π times the textbook's, to match lights that carry irradiance over π.
"""

import math
from typing import NamedTuple

from veduta.simd import (
    Floats,
    Vec3,
    clamp,
    cross,
    dot,
    exp2,
    inlined,
    largest,
    maximum,
    minimum,
    mix,
    normalize,
    power,
    saturate,
    sqrt,
    where,
)

# A perfect mirror would hide a punctual light altogether, and float32 cannot resolve a narrower lobe.
LEAST_ALPHA = 2e-3
_LEAST_COSINE = 1e-4
_LOG2_E = math.log2(math.e)
# Below this, the fit of the sheen's shadowing no longer holds.
LEAST_SHEEN_ROUGHNESS = 0.07

# Minimax fits to integrals over the hemisphere, as [power of x][power of y].
_Polynomial = tuple[tuple[float, ...], ...]
_LOBE_LOSS = (
    (-0.1557, -0.9734, 12.4712, -5.0616),
    (2.8432, 1.1296, -32.2956, 11.2614),
    (-5.6576, 2.2175, 28.5499, -6.7922),
    (3.0309, -2.5571, -8.4306, 0.4422),
)
_LOBE_GRAZING = (0.2919, -5.2958, 7.6611), (0.1772, 0.6488, -8.1564), (-0.6993, 3.2127, 1.2236)
_SHEEN_ALBEDO = (1.8764, -3.0612, 2.3758), (-4.0829, 12.4134, -9.6661), (0.927, -5.5266, 5.1986)


class Finish(NamedTuple):
    """A material at a point, as seen from one direction."""

    diffuse: Vec3  # the colour under the coat: black for metal
    f0: Vec3  # specular reflectance at normal incidence
    f90: Vec3  # and at grazing incidence
    coat_f0: Floats  # the same two for the non-metal's coat alone, which shades the diffuse colour
    coat_f90: Floats
    roughness: Floats  # perceptual: the square root of GGX's α
    albedo: Floats  # see `lobe_albedo`


@inlined
def finish_of(
    color: Vec3, metallic: Floats, roughness: Floats, reflectance: Vec3, specular: Floats, n_v: Floats
) -> Finish:
    """`reflectance` is the non-metal's at normal incidence, and `specular` scales its coat."""
    return finish_with(color, metallic, roughness, reflectance, specular, lobe_albedo(n_v, roughness))


@inlined
def finish_with(
    color: Vec3, metallic: Floats, roughness: Floats, reflectance: Vec3, specular: Floats, albedo: Floats
) -> Finish:
    """`finish_of`, for a lobe whose albedo is known.

    GGX loses the light that bounces more than once between facets, up to 70% of it. Metal gets that
    back, tinted once more, in the lobe's own shape (Turquin 2019).
    """
    coat = reflectance * specular
    metal, rest = (1 + color * (1 / albedo - 1)) * metallic, 1 - metallic
    f0, f90 = coat * rest + color * metal, metal + specular * rest
    return Finish(color * rest, f0, f90, largest(coat), specular, roughness, albedo)


@inlined
def schlick(cosine: Floats) -> Floats:
    """How far reflectance has gone from f0 towards f90."""
    x = 1 - cosine
    return (x * x) * (x * x) * x


@inlined
def reflected(finish: Finish, grazing: Floats) -> Vec3:
    """The specular Fresnel factor, for a value of `schlick`."""
    return mix(finish.f0, finish.f90, grazing)


@inlined
def intercepted(finish: Finish, grazing: Floats) -> Floats:
    """The share of light that the coat keeps from the colour beneath."""
    return mix(finish.coat_f0, finish.coat_f90, grazing)


@inlined
def lobe(normal: Vec3, view: Vec3, towards: Vec3, roughness: Floats, softness: Floats) -> Floats:
    """GGX without Fresnel, times the cosine of the light's angle. `softness` is added to α²."""
    n_l, n_v = maximum(dot(normal, towards), 0.0), maximum(dot(normal, view), _LEAST_COSINE)
    alpha = _alpha(roughness)
    alpha2 = minimum(alpha * alpha + softness, 1.0)
    spread = facet_spread(normal, normalize(view + towards), alpha2)
    # Smith's height-correlated masking and shadowing, with the 4 (n·l)(n·v) folded in.
    hidden = n_l * stretched(n_v, alpha2) + n_v * stretched(n_l, alpha2)
    return 0.5 * alpha2 * n_l / (spread * spread * hidden)


@inlined
def facet_spread(normal: Vec3, facet: Vec3, alpha2: Floats) -> Floats:
    """GGX's density of facets is α² / π over the square of this."""
    # The sine comes from a cross product, as 1 - cos² would cancel at the peak of a highlight.
    off_peak = cross(normal, facet)
    return alpha2 + (1 - alpha2) * dot(off_peak, off_peak)


@inlined
def stretched(cosine: Floats, alpha2: Floats) -> Floats:
    """The length of a direction, once space is stretched so that the facets make up a hemisphere."""
    return sqrt(alpha2 + (1 - alpha2) * cosine * cosine)


@inlined
def facet_grazing(view: Vec3, towards: Vec3) -> Floats:
    """`schlick`, at the facets that mirror one direction into the other."""
    return schlick(saturate(dot(view, normalize(view + towards))))


@inlined
def reflectance(finish: Finish, normal: Vec3, view: Vec3, towards: Vec3, softness: Floats) -> Vec3:
    """The BRDF times the cosine of the light's angle."""
    return reflectance_with(
        finish, normal, view, towards, lobe(normal, view, towards, finish.roughness, softness)
    )


@inlined
def reflectance_with(finish: Finish, normal: Vec3, view: Vec3, towards: Vec3, highlight: Floats) -> Vec3:
    """`reflectance`, for a given value of `lobe`."""
    grazing, n_l = facet_grazing(view, towards), maximum(dot(normal, towards), 0.0)
    specular = reflected(finish, grazing) * highlight
    return finish.diffuse * (n_l * (1 - intercepted(finish, grazing))) + specular


@inlined
def ambient_shares(finish: Finish, n_v: Floats) -> tuple[Floats, Vec3]:
    """Of light from all around, the share that passes the coat, and the share that the lobe reflects.

    These are the BRDF's half of the split sum (Karis 2013). On a white surface they add up to one.
    """
    return shares_with(finish, lobe_grazing(n_v, finish.roughness))


@inlined
def shares_with(finish: Finish, grazing: Floats) -> tuple[Floats, Vec3]:
    """`ambient_shares`, for a given mean of `facet_grazing`."""
    return 1 - finish.albedo * intercepted(finish, grazing), reflected(finish, grazing) * finish.albedo


@inlined
def lobe_albedo(n_v: Floats, roughness: Floats) -> Floats:
    """The integral of `lobe` over all light, over π. It is good to 0.7%."""
    blur = _blur(n_v, roughness)
    return minimum(1 - blur * _bicubic(_LOBE_LOSS, blur, _alpha(roughness)), 1.0)


@inlined
def lobe_grazing(n_v: Floats, roughness: Floats) -> Floats:
    """The mean of `facet_grazing` over the lobe, within 0.015: rough facets are seldom seen edge on."""
    blur, x = _blur(n_v, roughness), 1 - saturate(n_v)
    return saturate((x * x) * (x * x) * (x + blur * _biquadratic(_LOBE_GRAZING, blur, roughness)))


@inlined
def _alpha(roughness: Floats) -> Floats:
    return maximum(roughness * roughness, LEAST_ALPHA)


@inlined
def _blur(n_v: Floats, roughness: Floats) -> Floats:
    """How wide the lobe is beside its height above the horizon, in 0-1. Its integrals are smooth in this."""
    alpha = _alpha(roughness)
    return alpha / (alpha + maximum(n_v, _LEAST_COSINE))


@inlined
def _biquadratic(rows: _Polynomial, x: Floats, y: Floats) -> Floats:
    return _quadratic((_quadratic(rows[0], y), _quadratic(rows[1], y), _quadratic(rows[2], y)), x)


@inlined
def _bicubic(rows: _Polynomial, x: Floats, y: Floats) -> Floats:
    return _cubic((_cubic(rows[0], y), _cubic(rows[1], y), _cubic(rows[2], y), _cubic(rows[3], y)), x)


@inlined
def _quadratic(c: tuple[Floats | float, ...], x: Floats) -> Floats:
    return (x * c[2] + c[1]) * x + c[0]


@inlined
def _cubic(c: tuple[Floats | float, ...], x: Floats) -> Floats:
    return ((x * c[3] + c[2]) * x + c[1]) * x + c[0]


@inlined
def refract(view: Vec3, normal: Vec3, ratio: float) -> Vec3:
    """Where a ray from the viewer goes on inside. `ratio` is the outer index over the inner, at most 1."""
    n_v = dot(normal, view)
    return normal * (ratio * n_v - sqrt(maximum(1 - ratio * ratio * (1 - n_v * n_v), 0.0))) - view * ratio


@inlined
def sheen_lobe(normal: Vec3, view: Vec3, towards: Vec3, roughness: Floats) -> Floats:
    """The sheen of upright fibres (Estevez & Kulla 2017), times the cosine of the light's angle."""
    alpha = maximum(roughness * roughness, LEAST_SHEEN_ROUGHNESS * LEAST_SHEEN_ROUGHNESS)
    n_l, n_v = saturate(dot(normal, towards)), clamp(dot(normal, view), 0.01, 1.0)
    n_h = dot(normal, normalize(view + towards))
    fibres = (1 + 0.5 / alpha) * power(maximum(1 - n_h * n_h, 0.0), 0.5 / alpha)
    hidden = 1 + _sheen_shadowing(n_v, alpha) + _sheen_shadowing(n_l, alpha)
    return where(n_l > 0, fibres / (4 * n_v * hidden), 0.0)


@inlined
def _sheen_shadowing(cosine: Floats, alpha: Floats) -> Floats:
    """Smith's Λ. The paper's curve covers half the range, and is mirrored for the rest."""
    near = _sheen_curve(minimum(cosine, 1 - cosine), alpha)
    return exp2(where(cosine < 0.5, near, 2 * _sheen_curve(Floats(0.5), alpha) - near) * _LOG2_E)


@inlined
def _sheen_curve(x: Floats, alpha: Floats) -> Floats:
    t = (1 - alpha) * (1 - alpha)
    a, b, c = 21.5473 + 3.7772 * t, 3.82987 - 0.50552 * t, 0.19823 - 0.03022 * t
    return a / (1 + b * power(x, c)) + (0.70367 * t - 1.9776) * x - 4.32054 - 0.53913 * t


@inlined
def sheen_albedo(n_v: Floats, roughness: Floats) -> Floats:
    """The integral of `sheen_lobe` over all light, over π: within 0.1, and at most 1."""
    roughness = maximum(roughness, LEAST_SHEEN_ROUGHNESS)
    root = saturate(_biquadratic(_SHEEN_ALBEDO, sqrt(saturate(n_v)), roughness))
    return root * root
