"""Vector form factors of flat shapes, seen from the origin.

The dot product of one with a surface's normal is the share of that surface's view, weighted by the
cosine, that the shape fills. Times the shape's radiance, that is irradiance over π.
"""

from math import pi

from veduta.scene.trigonometry import arctan2
from veduta.simd import (
    Array,
    Mask,
    Uniform3,
    Vec3,
    bits,
    cross,
    dot,
    inlined,
    maximum,
    mix,
    splat,
    sqrt,
    where,
)

# Past this many radii, the terms of Lambert's sum cancel to less than a point light's error.
_FAR = 500.0


@inlined
def disc_form_factor(centre: Vec3, backwards: Vec3) -> Vec3:
    """A disc of radius 1 that is wholly above the horizon, and faces against `backwards`."""
    height = dot(centre, backwards)
    aside, excess = centre - backwards * height, dot(centre, centre) - 1
    root = sqrt(excess * excess + 4 * height * height)
    # The textbook's (1 − excess / root) / 2, in a form that does not cancel far away.
    axial = where(excess > 0, 2 * height * height / (root + excess), 0.5 * (root - excess))
    return (backwards * axial + aside * (2 * height / (root + excess + 2))) * (1 / root)


@inlined
def polygon_form_factor(centre: Vec3, outline: Array[Uniform3], normal: Vec3) -> Vec3:
    """Lambert's sum over the edges of a convex polygon, once the horizon of `normal` has cut it.

    `outline` lies within about 1 of `centre`, runs clockwise as seen, and ends where it starts.
    """
    total = setting = rising = area = splat(Vec3(0, 0, 0))
    elevation, is_cut = dot(centre, normal), Mask(0)
    for i in range(len(outline) - 1):
        start, end = splat(outline[i]), splat(outline[i + 1])
        area += cross(start, end)
        start_height, end_height = elevation + dot(start, normal), elevation + dot(end, normal)
        rises, sets = (start_height <= 0) & (end_height > 0), (start_height > 0) & (end_height <= 0)
        if bits(rises | sets):
            crossing = mix(start, end, start_height / (start_height - end_height))
            rising, setting = where(rises, crossing, rising), where(sets, crossing, setting)
            start, end, is_cut = where(rises, crossing, start), where(sets, crossing, end), is_cut | sets
        total += where((start_height > 0) | (end_height > 0), _arc(centre + start, end - start), 0.0)
    if bits(is_cut):
        total += _arc(centre + setting, rising - setting)
    squared = dot(centre, centre)
    as_point = centre * (dot(centre, area) / squared / squared)
    return where(squared > _FAR * _FAR, as_point, total) * (0.5 / pi)


@inlined
def _arc(start: Vec3, step: Vec3) -> Vec3:
    """The angle that an edge spans, along the normal of the plane through it and the origin."""
    axis = cross(start, step)
    sine = sqrt(dot(axis, axis))
    return axis * (arctan2(sine, dot(start, start + step)) / maximum(sine, 1e-30))
