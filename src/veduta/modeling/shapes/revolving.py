"""Solids and sheets of revolution."""

import math

import numpy as np

from veduta import checks
from veduta.geometry import Mesh
from veduta.modeling.shapes.faces import Values, assemble
from veduta.modeling.shapes.lathe import profile_normals, turn
from veduta.modeling.shapes.outlines import (
    NEARLY,
    Curve,
    checked_curve,
    counter_clockwise,
    ends_meet,
    fill,
    looped,
)
from veduta.modeling.shapes.skin import cap
from veduta.modeling.vectors import lengths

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
    # Edges along the axis make no surface, and so take up none of the texture.
    distances = np.append(0, np.cumsum(lengths(np.diff(line, axis=0)) * (line[:-1, 0] + line[1:, 0] > 0)))
    points, lattice, faces = turn(line, profile_normals(line), 1 - distances / distances[-1], segments, angle)
    if angle == math.tau or not caps or triangles is None:
        return assemble(points, faces)
    # The profile runs clockwise about the way it moves.
    lids = [
        cap(points, lattice[:0:-1, end], lattice[triangles[:, ::-1], end], is_start=end == 0)
        for end in (0, -1)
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
    return checked_curve("profile", line, closed=False)


def _outline(line: Values) -> Values:
    """A counter-clockwise outline, without points that lie between others on the axis."""
    outline = counter_clockwise(_CLOSED_PROFILE, checked_curve("profile", line))
    radii = outline[:, 0]
    return outline[np.roll(radii, 1) + radii + np.roll(radii, -1) > 0]


def _facing_out(line: Values) -> Values:
    """The line in the direction that makes its sheet face away from the axis; or up, if it is flat."""
    (inner, low), (outer, high) = line[:-1].T, line[1:].T
    volume = (inner**2 + inner * outer + outer**2) @ (high - low)
    return line if (volume or line[0, 0] - line[-1, 0]) >= 0 else line[::-1]
