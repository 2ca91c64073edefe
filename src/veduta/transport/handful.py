"""Tracing among a handful of triangles: trying each on WIDTH rays at once is quicker than any tree.

That goes for all of a small scene, and for the floor and walls of a larger one, which most rays come near.
"""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Single,
    Stage,
    Struct,
    Uniform3,
    Vec2,
    Vec3,
    after,
    inlined,
    kernel,
    lane_index,
    load,
    load_vec3,
    local,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from veduta.spatial.rays import longest_axis, turned
from veduta.spatial.triangles import Crossing, crossing_from, may_hit, shear, sides
from veduta.spatial.walking import ANY_HIT, behind_fronts, is_front
from veduta.transport.soups import Soup
from veduta.transport.streams import ROOM, Stream, Tracer, record_hits

_MOST = 8 * WIDTH
# The chance that a ray through a scene meets a triangle's box, above which a tree does little for it.
_LIKELY = 1 / 40


class _Handful(Struct):
    points: Array[Uniform3]  # each once, in units of `unit`
    unit: Single
    corners: Array[Int32]  # three points for each face
    parts: Array[Int32]  # as in `Soup`
    faces: Array[Int32]
    one_sided_faces: int


class _Sheared(Struct):
    points: Annotated[Array[Vec3], 3 * _MOST]


def handful_among(corners: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Which of (F, 3, 3) triangles are better tried than looked for in a tree."""
    if len(corners) <= _MOST:
        return np.ones(len(corners), bool)
    a, b, c = np.ascontiguousarray(corners.transpose(1, 2, 0))
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    whole = high.max(axis=1) - low.min(axis=1)
    longest = whole.max() or 1  # products of lengths could overflow
    is_large = _half_area((high - low) / longest) > _LIKELY * _half_area(whole / longest)
    return np.asarray(is_large & (np.count_nonzero(is_large) <= _MOST // 2))


def _half_area(sides: NDArray[np.float32]) -> NDArray[np.float32]:
    x, y, z = sides
    return np.asarray(x * y + (x + y) * z)


def handful_stage(soup: Soup) -> Stage:
    """For `Scenery.searches`."""
    points, corners = np.unique(soup.corners.reshape(-1, 3), axis=0, return_inverse=True)
    unit = 2.0 ** math.frexp(np.abs(points).max())[1]
    handful = _Handful(
        points=points / np.float32(unit),
        unit=unit,
        corners=corners.astype(np.int32),
        parts=soup.parts,
        faces=soup.faces,
        one_sided_faces=soup.one_sided_faces,
    )
    return Stage(_trace, handful)


@kernel
def _trace(tracer: Tracer, stream: Stream, camera_from: int, mode: int, handful: _Handful) -> None:
    sheared = local(_Sheared).points
    for first in range(0, stream.count, WIDTH):
        scale, end = _shear_all(handful, stream, first, sheared), load(stream.ends, first)
        face, weights, is_camera = Ints(-1), splat(Vec2(0, 0)), first + lane_index() >= camera_from
        if mode == ANY_HIT:
            for i in range(len(handful.parts)):
                crossing = _cross(handful, sheared, i)
                distance = crossing.along * scale
                face = where(crossing.is_hit & (distance >= 0) & (distance <= end), i, face)
            store(stream.blocked, first, Ints(1), face >= 0)
            continue
        end = minimum(end, load(stream.distances, first))
        for i in range(len(handful.parts)):
            crossing = _cross(handful, sheared, i)
            distance = crossing.along * scale
            is_hit = crossing.is_hit & (distance >= 0)
            if i < handful.one_sided_faces:
                is_back = ~is_front(crossing, scale)
                is_hit, distance = is_hit & ~(is_back & is_camera), behind_fronts(distance, is_back)
            is_hit &= distance < end
            end, face = where(is_hit, distance, end), where(is_hit, i, face)
            weights = where(is_hit, crossing.weights, weights)
        own = maximum(face, 0)
        record_hits(stream, first, end, handful.parts[own], handful.faces[own], weights, face >= 0)


@inlined
def _shear_all(handful: _Handful, stream: Stream, first: int, sheared: Array[Vec3]) -> Floats:
    """Bring the points into each ray's own space, and return the distance of a step along its z."""
    direction = load_vec3(stream.directions, first, ROOM)
    axis = longest_axis(direction)
    origin, direction = turned(load_vec3(stream.origins, first, ROOM), axis), turned(direction, axis)
    origin, inverse = origin * (1 / handful.unit), 1 / direction.z
    for i in range(len(handful.points)):
        sheared[i] = shear(turned(splat(handful.points[i]), axis), origin, direction.xy * inverse)
    return inverse * handful.unit


@inlined
def _cross(handful: _Handful, sheared: Array[Vec3], face: int) -> Crossing:
    """`cross_triangles` without its second look at rays in the triangle's plane, which chance seldom picks.

    It is as watertight, and takes half the time.
    """
    corners = after(handful.corners, 3 * face)
    a, b, c = sheared[corners[0]], sheared[corners[1]], sheared[corners[2]]
    edges = sides(a, b, c)
    return crossing_from(a, b, c, edges, may_hit(edges))
