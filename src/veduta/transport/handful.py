"""Tracing among a handful of triangles: trying each on WIDTH rays at once is quicker than any tree."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from veduta.simd import (
    INFINITY,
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
    splat,
    store,
    where,
)
from veduta.spatial.rays import longest_axis, turned
from veduta.spatial.triangles import Crossing, crossing_from, may_hit, shear, sides
from veduta.spatial.walking import ANY_HIT, behind_fronts, is_front
from veduta.transport.streams import NO_PART, ROOM, Stream, Tracer

MAX_HANDFUL = 8 * WIDTH


class _Handful(Struct):
    points: Array[Uniform3]  # each once, in units of `unit`
    unit: Single
    faces: Array[Int32]
    parts: Array[Int32]  # for each face
    one_sided_faces: int


class _Sheared(Struct):
    points: Annotated[Array[Vec3], 3 * MAX_HANDFUL]


def handful_stage(corners: NDArray[np.float32], parts: NDArray[np.int32], one_sided_faces: int) -> Stage:
    """For `Scenery.trace`. `corners` is (F, 3, 3)."""
    points, faces = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    unit = 2.0 ** math.frexp(np.abs(points).max())[1]
    handful = _Handful(
        points=points / np.float32(unit),
        unit=unit,
        faces=faces.astype(np.int32),
        parts=parts,
        one_sided_faces=one_sided_faces,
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
            store(stream.blocked, first, where(face >= 0, 1, 0))
            continue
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
        store(stream.distances, first, where(face >= 0, end, INFINITY))
        store(stream.parts, first, where(face >= 0, handful.parts[maximum(face, 0)], NO_PART))
        store(stream.faces, first, face)
        store(stream.weights, first, weights.x)
        store(stream.weights, ROOM + first, weights.y)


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
    faces = after(handful.faces, 3 * face)
    a, b, c = sheared[faces[0]], sheared[faces[1]], sheared[faces[2]]
    edges = sides(a, b, c)
    return crossing_from(a, b, c, edges, may_hit(edges))
