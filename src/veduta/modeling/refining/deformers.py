"""Twisting, bending, tapering and stretching along an axis (Barr 1984).

They share these arguments. `axis` is a direction, and `through` a point on the axis: by default the centre
of the bounds. `span` is (start, end), as coordinates along the axis: by default the geometry's own extent.
What lies before the start stays in place, and what lies past the end is carried along with it.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.geometry.transforms import perpendicular
from veduta.modeling.refining.mapping import Deformable, Shape, as_shape, mapped, visible_points
from veduta.modeling.refining.stencils import Points

_UP = (0.0, 1.0, 0.0)
_PARALLEL = 1e-9  # the sine below which two directions differ only by rounding

# From (x, y, height above the start, share of the span, its length) to a new (x, y, height).
_Rule = Callable[[Points, Points, Points, Points, float], tuple[Points, Points, Points]]


def twist(
    geometry: Deformable,
    angle: float,
    axis: ArrayLike = _UP,
    *,
    through: ArrayLike | None = None,
    span: ArrayLike | None = None,
) -> Shape:
    """Turn about the axis, from nothing at the start of the span to `angle` at its end.

    Guarantee: that of `deform`; and each point keeps its height and its distance from the axis.
    """
    angle = checks.number("angle", angle)

    def rule(x: Points, y: Points, height: Points, share: Points, _: float) -> tuple[Points, Points, Points]:
        cosine, sine = np.cos(angle * share), np.sin(angle * share)
        return cosine * x - sine * y, sine * x + cosine * y, height

    return _along_axis(geometry, rule, axis, None, through, span)


def bend(
    geometry: Deformable,
    angle: float,
    axis: ArrayLike = _UP,
    *,
    toward: ArrayLike | None = None,
    through: ArrayLike | None = None,
    span: ArrayLike | None = None,
) -> Shape:
    """Curl the span of the axis into an arc of `angle`, to the side `toward`: +X, or −Z for an axis near X.

    Guarantee: that of `deform`; the axis keeps its length, and sections across it keep their shape.
    """
    angle = checks.number("angle", angle)

    def rule(
        x: Points, y: Points, height: Points, share: Points, length: float
    ) -> tuple[Points, Points, Points]:
        turn, arc = angle * share, length * share
        # By way of the chord, which unlike the radius stays finite as the angle goes to zero.
        chord, beyond = arc * np.sinc(turn / math.tau), height - arc
        cosine, sine = np.cos(turn), np.sin(turn)
        sideways = chord * np.sin(turn / 2) + x * cosine + beyond * sine
        return sideways, y, chord * np.cos(turn / 2) - x * sine + beyond * cosine

    return _along_axis(geometry, rule, axis, toward, through, span)


def taper(
    geometry: Deformable,
    scale: float,
    axis: ArrayLike = _UP,
    *,
    through: ArrayLike | None = None,
    span: ArrayLike | None = None,
) -> Shape:
    """Scale the sections across the axis, from 1 at the start of the span to `scale` at its end.

    Guarantee: that of `deform`; and each point keeps its height.
    """
    scale = checks.number("scale", scale, 0)

    def rule(x: Points, y: Points, height: Points, share: Points, _: float) -> tuple[Points, Points, Points]:
        factor = 1 + (scale - 1) * share
        return factor * x, factor * y, height

    return _along_axis(geometry, rule, axis, None, through, span)


def stretch(
    geometry: Deformable, factor: float, axis: ArrayLike = _UP, *, span: ArrayLike | None = None
) -> Shape:
    """Make the span `factor` times as long.

    Guarantee: that of `deform`; points move only along the axis, so the span's volume grows by `factor`.
    """
    factor = checks.number("factor", factor, positive=True)

    def rule(
        x: Points, y: Points, height: Points, share: Points, length: float
    ) -> tuple[Points, Points, Points]:
        return x, y, height + (factor - 1) * length * share

    return _along_axis(geometry, rule, axis, None, None, span)


def _along_axis(
    geometry: Deformable,
    rule: _Rule,
    axis: ArrayLike,
    toward: ArrayLike | None,
    through: ArrayLike | None,
    span: ArrayLike | None,
) -> Shape:
    shape, frame = as_shape(geometry), _frame(axis, toward)
    origin = shape.bounds.mean(axis=0) if through is None else np.array(checks.vector("through", through))
    if span is not None:
        ends = checks.floats("span", span, (2,))
        if ends[0] >= ends[1]:
            raise ValueError(f"span must be (start, end) with start below end, got {tuple(ends.tolist())}")
        start, end = ends - origin @ frame[2]
    elif shape.is_empty:
        return shape
    else:
        heights = (visible_points(shape) - origin) @ frame[2]
        start, end = heights.min(), heights.max()
        if end - start <= 8 * np.spacing(np.abs(shape.bounds).max()):
            raise ValueError("the geometry has no length along the axis: give another axis, or a span")

    def function(points: Points) -> Points:
        x, y, height = local = frame @ (points - origin).T
        height -= start
        share = height / (end - start)
        # The geometry's own ends get no kink, which would tilt the normals there.
        moved = rule(x, y, height, share if span is None else share.clip(0, 1), end - start)
        return np.asarray(points + (np.array(moved) - local).T @ frame)

    # Only a bend mirrors, and only what lies beyond the centre of its arc: far to one side of the axis.
    return mapped(shape, function, may_mirror=through is not None)


def _frame(axis: ArrayLike, toward: ArrayLike | None) -> Points:
    """The rows x, y and z of a right-handed frame: z along the axis, and x on the side `toward`."""
    z = checks.direction("axis", axis)
    y = np.cross(z, perpendicular(z) if toward is None else checks.direction("toward", toward))
    if (length := np.linalg.norm(y)) < _PARALLEL:
        raise ValueError("toward must point to one side of the axis, not along it")
    return np.array([np.cross(y / length, z), y / length, z])
