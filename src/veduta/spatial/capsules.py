"""Where a ray crosses WIDTH spheres or capsules.

A capsule is what a sphere sweeps out between two ends, while its radius changes evenly. A ray enters it
where it enters the first of those spheres. That one has a closed form, so ends and side are one case.
"""

from typing import NamedTuple, TypeVar

from veduta.simd import (
    Doubles,
    Floats,
    Mask,
    Vec3,
    Vector3,
    dot,
    inlined,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)

_Real = TypeVar("_Real", Floats, Doubles)

#: Which of a ray's two crossings is meant.
ENTERING, LEAVING = -1.0, 1.0

# A ray that runs along a capsule's side is turned by this squared angle, so that nothing divides by zero.
_ASKEW = 1e-13


class Contact(NamedTuple):
    is_hit: Mask  # by the ray's whole line, even behind its origin
    distance: Floats
    outward: Vec3  # the normal, as long as the radius
    progress: Floats  # from 0 at a capsule's start to 1 at its end


@inlined
def cross_spheres(centre: Vector3[_Real], radius: _Real, direction: Vector3[_Real], side: float) -> Contact:
    """The ray starts at the origin, and its direction has unit length."""
    # Measuring from the nearest point of the ray, not from its origin, keeps small distant spheres round.
    ahead = dot(centre, direction)
    aside = centre - direction * ahead
    room = radius * radius - dot(aside, aside)
    step = sqrt(maximum(room, 0.0)) * side
    return Contact(room > 0, Floats(ahead + step), splat(direction * step - aside), Floats(0))


@inlined
def cross_capsules(
    start: Vector3[Doubles],
    axis: Vector3[Doubles],
    radius: Doubles,
    growth: Doubles,
    direction: Vector3[Doubles],
    side: float,
) -> Contact:
    """Like `cross_spheres`. It takes float64, since lines are thousands of times as long as they are wide.

    The radius may pass through zero on the way, and then counts without its sign.
    """
    aside, rise = start - direction * dot(start, direction), dot(axis, direction)
    drift, length = axis - direction * rise, dot(axis, axis)
    # The sphere at s cuts a chord from the ray, and the square of half of that is c + 2 b s - a s².
    a = dot(drift, drift) - growth * growth
    a = where(abs(a) < length * _ASKEW, length * _ASKEW, a)
    b, c = radius * growth - dot(aside, drift), radius * radius - dot(aside, aside)
    slant = length - growth * growth
    progress = (b + rise * side * sqrt(maximum((b * b + a * c) / slant, 0.0))) / a

    # A ray that runs more nearly along the axis than the side does may meet the wide end first.
    first = where(rise * side > 0, Doubles(1), Doubles(0))
    is_wide = (radius + growth * first) * growth * rise * side > 0
    progress = where((a < 0) & is_wide & (c + (2 * b - a) * first > 0), first, progress)
    # Without a slant, one end holds the other.
    progress = where(slant > 0, progress, where(abs(radius + growth) > abs(radius), Doubles(1), Doubles(0)))
    progress = minimum(maximum(progress, 0.0), 1.0)
    contact = cross_spheres(start + axis * progress, radius + growth * progress, direction, side)
    return Contact(contact.is_hit, contact.distance, contact.outward, Floats(progress))
