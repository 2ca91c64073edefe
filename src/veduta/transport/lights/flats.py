"""What glowing triangles and area lights share: from a point drawn by area to an offer."""

from veduta.simd import Floats, Mask, Vec3, clamp, dot, inlined, minimum, rsqrt, where
from veduta.transport.lights.stages import Offer
from veduta.transport.spots import ROUNDING

#: A density must stay finite, as an infinite one says that no bounce finds the light.
DENSEST = 1e36


@inlined
def per_steradian(per_area: Floats, distance: Floats, cosine: Floats) -> Floats:
    return minimum(per_area * distance * distance / cosine, DENSEST)


@inlined
def offer_point(
    offer: Offer, offset: Vec3, normal: Vec3, is_two_sided: Mask, margin: Floats, per_area: Floats, glow: Vec3
) -> None:
    """`offset` leads from the lit point to one of radiance `glow`, whose plane is known to `margin`."""
    squared = clamp(dot(offset, offset), 1e-36, 1e36)
    nearness, height = rsqrt(squared), -dot(offset, normal)
    distance, height = squared * nearness, where(is_two_sided, abs(height), height)
    # The shadow ray may be this much nearer the plane than it seems. Points in the plane get no light.
    doubt = offer.margin + margin + distance * ROUNDING
    density = per_steradian(per_area, distance, height * nearness)
    is_lit = (height > doubt) & (density > 1 / DENSEST)
    offer.direction = offset * nearness
    offer.distance = where(is_lit, distance * (1 - doubt / height), 0.0)
    offer.light, offer.density = glow * where(is_lit, 1 / density, 0.0), where(is_lit, density, 1.0)
