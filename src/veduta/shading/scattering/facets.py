"""GGX's facets, drawn in proportion to how much of each the viewer sees. An α of 0 is a smooth surface."""

from math import pi

from veduta.shading.brdf import LEAST_ALPHA, facet_spread, lobe, stretched
from veduta.shading.warps import in_disc, tangents_of
from veduta.simd import Floats, Mask, Vec2, Vec3, dot, inlined, maximum, minimum, normalize, sqrt, where

_LEAST_COSINE = 1e-3


@inlined
def facing(normal: Vec3, view: Vec3) -> Vec3:
    """A shading normal may point away from the viewer. It is then turned as far to the other side."""
    n_v = dot(normal, view)
    return normalize(normal + view * (maximum(abs(n_v), _LEAST_COSINE) - n_v))


@inlined
def is_rough(roughness: Floats) -> Mask:
    return roughness * roughness > LEAST_ALPHA


@inlined
def alpha_of(roughness: Floats) -> Floats:
    return where(is_rough(roughness), roughness * roughness, 0.0)


@inlined
def onto_side(direction: Vec3, normal: Vec3) -> Vec3:
    """A direction, or its image in the surface: whichever lies on the side of `normal`."""
    return direction - normal * (2 * minimum(dot(normal, direction), 0.0))


@inlined
def visible_facet(normal: Vec3, view: Vec3, alpha: Floats, random: Vec2) -> Vec3:
    """A facet's normal, by Dupuy and Benyoub's spherical caps (2023).

    Seen from straight above, those of α = 1 follow the cosine. So one call serves diffuse lanes as well.
    """
    (across, along), point = tangents_of(normal), in_disc(random)
    eye = normalize(Vec3(dot(view, across) * alpha, dot(view, along) * alpha, dot(view, normal)))
    height, inner = 1 + eye.z, maximum(1 - dot(point, point), 1e-6)
    rim = point * sqrt(maximum(height * (1 - eye.z + height * inner), 0.0))
    sideways = across * (rim.x + eye.x) + along * (rim.y + eye.y)
    return normalize(sideways * alpha + normal * (height * inner))


@inlined
def facet_density(normal: Vec3, view: Vec3, facet: Vec3, alpha: Floats) -> Floats:
    """The density of the direction that a `visible_facet` mirrors the view into; 0 if it is smooth."""
    n_v, alpha2 = dot(normal, view), alpha * alpha
    spread = facet_spread(normal, facet, alpha2)
    return where(alpha > 0, alpha2 * (0.5 / pi) / (spread * spread * (n_v + stretched(n_v, alpha2))), 0.0)


@inlined
def gloss(normal: Vec3, view: Vec3, towards: Vec3, alpha: Floats) -> tuple[Floats, Floats]:
    """The value and the density of reflection without Fresnel. Both are 0 below the horizon."""
    n_l, n_v, alpha2 = dot(normal, towards), dot(normal, view), alpha * alpha
    density = facet_density(normal, view, normalize(view + towards), alpha)
    seen, lit = stretched(n_v, alpha2), stretched(n_l, alpha2)
    unshadowed = n_l * (n_v + seen) / (n_l * seen + n_v * lit)
    return where(n_l > 0, density * unshadowed, 0.0), where(n_l > 0, density, 0.0)


@inlined
def highlight(normal: Vec3, view: Vec3, towards: Vec3, roughness: Floats, glints: Floats) -> Floats:
    """The rasterizer's `lobe`, which a smooth surface shows only where it `glints`."""
    return lobe(normal, view, towards, roughness, Floats(0)) * where(is_rough(roughness), 1.0, glints)
