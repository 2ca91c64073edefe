"""Shapes as exact signed distances. They are centred, and sized like the meshes of the same names."""

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.modeling.implicit.fields import Field, Values
from veduta.modeling.shapes.primitives import checked_sides


def sphere_field(radius: float = 1.0) -> Field:
    """The distance to a sphere."""
    radius = checks.number("radius", radius, positive=True)
    return Field(lambda points: _length(*points.T) - radius, _centred(radius, radius, radius))


def box_field(size: ArrayLike = 1.0, *, rounding: float = 0.0) -> Field:
    """The distance to a box, whose edges have the radius `rounding`."""
    half = checked_sides(size, 3) / 2
    rounding = checks.number("rounding", rounding, 0, float(half.min()))
    return Field(
        lambda points: _to_corner(*(np.abs(points) - (half - rounding)).T) - rounding, _centred(*half)
    )


def cylinder_field(radius: float = 1.0, height: float = 2.0) -> Field:
    """The distance to a cylinder about the Y axis."""
    radius = checks.number("radius", radius, positive=True)
    half = checks.number("height", height, positive=True) / 2

    def distance(points: Values) -> Values:
        x, y, z = points.T
        return _to_corner(_length(x, z) - radius, np.abs(y) - half)

    return Field(distance, _centred(radius, half, radius))


def capsule_field(radius: float = 0.5, height: float = 1.0) -> Field:
    """The distance to a cylinder about the Y axis, `height` long, with a half sphere added at each end."""
    radius = checks.number("radius", radius, positive=True)
    half = checks.number("height", height, 0) / 2

    def distance(points: Values) -> Values:
        x, y, z = points.T
        return _length(x, y - y.clip(-half, half), z) - radius

    return Field(distance, _centred(radius, half + radius, radius))


def torus_field(radius: float = 1.0, tube_radius: float = 0.25) -> Field:
    """The distance to a ring about the Y axis."""
    radius = checks.number("radius", radius, positive=True)
    tube = checks.number("tube_radius", tube_radius, positive=True)

    def distance(points: Values) -> Values:
        x, y, z = points.T
        return _length(_length(x, z) - radius, y) - tube

    return Field(distance, _centred(radius + tube, tube, radius + tube))


def _centred(*half_sizes: float) -> Values:
    return np.outer([-1.0, 1.0], half_sizes)


def _length(*components: Values) -> Values:
    return np.sqrt(sum(each * each for each in components))


def _to_corner(*excesses: Values) -> Values:
    """The distance to where walls at right angles meet, given how far outside each wall the points are."""
    outside = _length(*(np.maximum(each, 0) for each in excesses))
    return np.asarray(outside + np.minimum(np.max(excesses, axis=0), 0))
