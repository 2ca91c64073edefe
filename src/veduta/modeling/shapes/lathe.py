"""Turning a profile about the Y axis, for `revolve` and the round primitives."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.mesh import DEFAULT_CREASE_ANGLE
from veduta.modeling.shapes.faces import QUAD_CORNERS, Faces, Indices, Values, check_quads, lattice_uv, quads
from veduta.modeling.vectors import dots, unit


def turn(
    profile: Values, normals: Values, v: Values, segments: int, angle: float = math.tau
) -> tuple[Values, Indices, Faces]:
    """The points, their (N, segments + 1) indices, and the faces that N (radius, y) points pass through.

    `normals` are (N − 1, 2, 2): one at either end of each edge. A last point that repeats the first
    shares its vertices, and a point on the axis has only one.
    """
    check_quads("a surface of revolution", (len(profile) - 1) * segments)
    steps = np.arange(segments + 1)
    columns = segments if angle == math.tau else segments + 1
    angles = angle * (steps % columns) / segments
    is_loop = bool((profile[0] == profile[-1]).all())
    rows = profile[:-1] if is_loop else profile
    counts = np.where(rows[:, 0] > 0, columns, 1)
    lattice = (np.cumsum(counts) - counts)[:, None] + steps % counts[:, None]
    cosines, sines = np.cos(angles), np.sin(angles)
    circles = _turned(rows[:, None], cosines[:columns], sines[:columns]).reshape(-1, 3)
    points = circles.compress((steps[:columns] < counts[:, None]).ravel(), axis=0)
    if is_loop:
        lattice = np.concatenate([lattice, lattice[:1]])
    corner_normals = np.empty((len(normals), segments, 4, 3), np.float32)
    for corner, (end, column) in enumerate(QUAD_CORNERS):
        sides = slice(column, segments + column)
        _turned(normals[:, end, None], cosines[sides], sines[sides], corner_normals[:, :, corner])
    uv = lattice_uv(steps / segments, v)
    # The tip of a triangle on the axis lies midway between the two sides.
    for end, corners in enumerate((slice(0, 2), slice(2, 4))):
        tips = np.flatnonzero(profile[end : len(profile) - 1 + end, 0] == 0)
        if len(tips):
            middles = (steps[:-1, None] + 0.5) / segments
            corner_normals[tips, :, corners] = swung(normals[tips, end, None, None], angle * middles)
            uv[tips, :, corners, 0] = middles
    return points, lattice, Faces(quads(lattice), corner_normals, uv)


def swung(flat: Values, angles: Values) -> Values:
    """(radius, y) pairs, turned from +X about +Y."""
    return _turned(flat, np.cos(angles), np.sin(angles))


def _turned(flat: Values, cosines: Values, sines: Values, out: NDArray[Any] | None = None) -> Values:
    radius = flat[..., 0]
    if out is None:
        out = np.empty((*np.broadcast(radius, cosines).shape, 3))
    out[..., 0], out[..., 1], out[..., 2] = radius * cosines, flat[..., 1], radius * -sines
    return out


def profile_normals(profile: Values) -> Values:
    """Normals for `turn`, on the right of the profile's direction, and shared where it barely bends."""
    steps = unit(np.diff(profile, axis=0))
    own = steps[:, ::-1] * (1, -1)
    # An edge along the axis makes no faces. Across the axis, an edge meets its own mirror image.
    before, after = np.roll(own, 1, axis=0), np.roll(own, -1, axis=0)
    if (profile[0] != profile[-1]).any():
        before[0], after[-1] = own[0], own[-1]
    others = np.stack([before, after], axis=1)
    on_axis = np.stack([profile[:-1, :1], profile[1:, :1]], axis=1) == 0
    return blended(own[:, None], np.where(on_axis, own[:, None] * (-1, 1), others))


def blended(own: Values, other: Values) -> Values:
    """The mean of two unit vectors, or `own` where they meet at a sharp edge."""
    is_smooth = dots(own, other) > math.cos(DEFAULT_CREASE_ANGLE)
    return unit(own + other * is_smooth[..., None])
