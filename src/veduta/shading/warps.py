"""From the unit square to other shapes, evenly; and the weights that combine two ways of sampling."""

from veduta.shading.angles import sine_of_turns
from veduta.simd import Floats, Vec2, Vec3, dot, inlined, maximum, minimum, sqrt, where

#: The greatest float32 below 1.
ALMOST_ONE = 1 - 2.0**-24


@inlined
def on_circle(turns: Floats) -> Vec2:
    return Vec2(sine_of_turns(turns + 0.25), sine_of_turns(turns))


@inlined
def in_disc(random: Vec2) -> Vec2:
    """Shirley and Chiu's concentric map, which keeps neighbours together."""
    x, y = 2 * random.x - 1, 2 * random.y - 1
    is_wide = abs(x) > abs(y)
    radius = where(is_wide, x, y)
    rim = on_circle(where(radius == 0, 0.0, where(is_wide, y, x) / radius) * 0.125)
    return where(is_wide, rim, Vec2(rim.y, rim.x)) * radius


@inlined
def in_triangle(random: Vec2) -> Vec2:
    """The weights of corners b and c, by Heitz's low-distortion map (2019)."""
    half = 0.5 * minimum(random.x, random.y)
    return random - half


@inlined
def tangents_of(normal: Vec3) -> tuple[Vec3, Vec3]:
    """Two unit vectors that make a right-handed frame with a unit normal (Duff et al. 2017)."""
    sign = where(normal.z < 0, -1.0, 1.0)
    a = -1 / (sign + normal.z)
    b = normal.x * normal.y * a
    return (
        Vec3(1 + sign * normal.x * normal.x * a, sign * b, -sign * normal.x),
        Vec3(b, sign + normal.y * normal.y * a, -normal.y),
    )


@inlined
def cosine_direction(normal: Vec3, random: Vec2) -> Vec3:
    """A direction whose density is its cosine with `normal`, over π."""
    (across, along), point = tangents_of(normal), in_disc(random)
    return across * point.x + along * point.y + normal * sqrt(maximum(1 - dot(point, point), 1e-12))


@inlined
def power_heuristic(density: Floats, other: Floats) -> Floats:
    """Veach's weight for a sample drawn with `density`, which `other` could have drawn too.

    An infinite `density` is that of a direction that nothing else finds, and has weight 1.
    """
    ratio = where(other > 0, other / density, 0.0)
    return 1 / (1 + ratio * ratio)
