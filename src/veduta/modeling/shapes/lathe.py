"""Turning a profile about the Y axis, for `revolve` and the round primitives."""

import math

import numpy as np

from veduta.geometry.mesh import DEFAULT_CREASE_ANGLE
from veduta.modeling.shapes.faces import Faces, Indices, Values, check_quads, lattice_uv, quads
from veduta.modeling.vectors import unit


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
    points = np.empty((counts.sum(), 3))
    points[lattice] = swung(rows[:, None], angles)
    if is_loop:
        lattice = np.concatenate([lattice, lattice[:1]])
    corner_angles = np.stack([angles[:-1], angles[1:], angles[1:], angles[:-1]], axis=1)
    corner_normals = swung(normals[:, None, [0, 0, 1, 1]], corner_angles)
    uv = lattice_uv(steps / segments, v)
    # The tip of a triangle on the axis lies midway between the two sides.
    for end, corners in enumerate((slice(0, 2), slice(2, 4))):
        tips = np.flatnonzero(profile[end : len(profile) - 1 + end, 0] == 0)
        middles = (steps[:-1, None] + 0.5) / segments
        corner_normals[tips, :, corners] = swung(normals[tips, end, None, None], angle * middles)
        uv[tips, :, corners, 0] = middles
    return points, lattice, Faces(quads(lattice), corner_normals, uv)


def swung(flat: Values, angles: Values) -> Values:
    """(radius, y) pairs, turned from +X about +Y."""
    radius, y = flat[..., 0], flat[..., 1]
    return np.stack(np.broadcast_arrays(radius * np.cos(angles), y, radius * -np.sin(angles)), axis=-1)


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
    is_smooth = np.einsum("...i,...i", own, other) > math.cos(DEFAULT_CREASE_ANGLE)
    return unit(own + other * is_smooth[..., None])
