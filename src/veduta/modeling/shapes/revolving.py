"""Solids and sheets of revolution."""

import math

import numpy as np

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.mesh import DEFAULT_CREASE_ANGLE
from veduta.modeling.shapes.faces import Values, assemble
from veduta.modeling.shapes.lathe import profile_normals, turn
from veduta.modeling.shapes.outlines import (
    NEARLY,
    Curve,
    backwards,
    checked_curve,
    counter_clockwise,
    ends_meet,
    fill,
    looped,
    rolled,
    without_repeats,
)
from veduta.modeling.shapes.skin import cap

_CLOSED_PROFILE = "a closed profile, whose last point joins its first unless closed=False,"


def revolve(
    profile: Curve, *, segments: int = 64, angle: float = math.tau, closed: bool = True, caps: bool = True
) -> Mesh:
    """The closed, outward solid that a (radius, y) outline, in either winding, fills as it turns about Y.

    Args:
        profile: points or a `BezierCurve`. It may touch the axis, but not cross it.
        segments: the number of steps in the turn.
        angle: how far to turn, counter-clockwise from +X seen from above.
        closed: whether the last point joins the first. If not, or if there are only two, the result
            is a sheet that faces away from the axis.
        caps: whether to close the two ends of a solid that turns only part of the way.
    """
    angle = checks.number("angle", angle, maximum=math.tau * (1 + NEARLY), positive=True)
    angle = math.tau if angle > math.tau * (1 - NEARLY) else angle
    segments = checks.integer("segments", segments, int(angle / math.pi) + 1)
    closed, caps = checks.flag("closed", closed), checks.flag("caps", caps)
    line = _checked_profile(profile)
    if len(line) > 2 and (closed or ends_meet(line)):
        outline = _outline(line)
        line, triangles = (looped(outline), fill(_CLOSED_PROFILE, [outline]))
    else:
        line, triangles = _facing_out(line), None
    points, faces = turn(line, profile_normals(line, DEFAULT_CREASE_ANGLE), segments, angle)
    if angle == math.tau or not caps or triangles is None:
        return assemble(points, faces)
    counts = np.where(line[:-1, 0] > 0, segments + 1, 1)
    # The profile runs clockwise about the way it moves.
    lids = [
        cap(points, backwards(ring), ring[triangles[:, ::-1]], is_start=is_start)
        for ring, is_start in ((counts.cumsum() - counts, True), (counts.cumsum() - 1, False))
    ]
    return assemble(points, faces, *lids)


def _checked_profile(profile: Curve) -> Values:
    line = checked_curve("profile", profile, closed=False).copy()
    radii = line[:, 0]
    radii[abs(radii) <= NEARLY * radii.max()] = 0  # as cos(π / 2) is meant to be
    if radii.min() < 0:
        raise ValueError(f"profile must not cross the axis, but has a radius of {radii.min():g}")
    if len(line) < 2 or not radii.any():
        raise ValueError("profile must have at least 2 different points, and one of them off the axis")
    return without_repeats(line)


def _outline(line: Values) -> Values:
    """A counter-clockwise outline, without points that lie between others on the axis."""
    outline = counter_clockwise(_CLOSED_PROFILE, line[:-1] if ends_meet(line) else line)
    radii = outline[:, 0]
    return outline.compress(rolled(radii, -1) + radii + rolled(radii, 1) > 0, axis=0)


def _facing_out(line: Values) -> Values:
    """The line in the direction that makes its sheet face away from the axis; or up, if it is flat."""
    (inner, low), (outer, high) = line[:-1].T, line[1:].T
    volume = (inner**2 + inner * outer + outer**2) @ (high - low)
    return line if (volume or line[0, 0] - line[-1, 0]) >= 0 else line[::-1].copy()
