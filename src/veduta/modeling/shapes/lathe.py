"""Turning a profile of (radius, y) points about the Y axis, for `revolve` and the round primitives."""

import math
from typing import NamedTuple

import numpy as np

from veduta.modeling.shapes.faces import Canvas, Corner, Faces, Values, check_quads, put_quad
from veduta.modeling.vectors import blended, direction
from veduta.simd import Array, Exact2, Exact3, Int32, Uniform2, Uniform3, dot, inlined, kernel, sqrt

_ROUNDING = 4 * float(np.finfo(float).eps)


class _Circle(NamedTuple):
    """What one end of an edge passes through."""

    first: int  # of its vertices
    place: Exact2
    normal: Exact2
    v: float


def turn(
    profile: Values, normals: Values, segments: int, angle: float = math.tau, *, discs: bool = False
) -> tuple[Values, Faces]:
    """The points, one circle after another, and the faces that N points pass through.

    `normals` are (N − 1, 2, 2): one at either end of each edge. A last point that repeats the first
    shares its vertices, and a point on the axis has only one. With `discs`, a level edge from the axis
    shows the whole texture.
    """
    check_quads("a surface of revolution", (len(profile) - 1) * segments)
    columns = segments if angle == math.tau else segments + 1
    counts = np.empty(3, np.int64)
    _count(profile, segments, columns, counts)
    vertices, polygons, triangles = counts.tolist()
    points, faces = np.empty((vertices, 3)), Faces.blank(polygons, triangles)
    half_step = math.cos(angle / segments / 2), math.sin(angle / segments / 2)
    _turn(profile, normals, arc(0, angle, segments), half_step, columns, discs, points, *faces)
    return points, faces


def arc(start: float, stop: float, steps: int) -> Values:
    """Points on the unit circle. Those on its axes lie exactly there, so that poles and seams close."""
    points = np.empty((steps + 1, 2))
    angles = np.arange(steps + 1.0) / steps * (stop - start) + start
    _pair_up(np.cos(angles), np.sin(angles), points)
    return points


def profile_normals(profile: Values, crease_angle: float) -> Values:
    """Normals for `turn`, on the right of the profile's direction, and shared where it barely bends."""
    normals = np.empty((len(profile) - 1, 2, 2))
    _find_normals(profile, math.cos(crease_angle), normals)
    return normals


@kernel
def _pair_up(cosines: Array[float], sines: Array[float], points: Array[Exact2]) -> None:
    for i in range(len(points)):
        x, y = cosines[i], sines[i]
        points[i] = Exact2(x if abs(x) > _ROUNDING else 0.0, y if abs(y) > _ROUNDING else 0.0)


@inlined
def _is_loop(profile: Array[Exact2]) -> bool:
    first, last = profile[0], profile[len(profile) - 1]
    return first.x == last.x and first.y == last.y


@inlined
def _facing(profile: Array[Exact2], edge: int) -> Exact3:
    step = profile[edge + 1] - profile[edge]
    return direction(Exact3(step.y, -step.x, 0.0))


@kernel
def _find_normals(profile: Array[Exact2], crease_cosine: float, normals: Array[Exact2]) -> None:
    edges = len(profile) - 1
    for end in range(2 * edges):
        edge, point = end // 2, (end + 1) // 2
        own = other = _facing(profile, edge)
        if profile[point].x == 0:  # across the axis, an edge meets its own mirror image
            other = Exact3(-own.x, own.y, 0.0)
        elif 0 < point < edges or _is_loop(profile):
            other = _facing(profile, (edge + edges + 2 * (end % 2) - 1) % edges)
        normals[end] = direction(blended(own, other, crease_cosine)).xy


@kernel
def _count(profile: Array[Exact2], segments: int, columns: int, counts: Array[int]) -> None:
    """Of vertices, polygons and triangles."""
    vertices, polygons, triangles = 0 if _is_loop(profile) else columns if profile[0].x > 0 else 1, 0, 0
    for point in range(1, len(profile)):
        circles = (1 if profile[point - 1].x > 0 else 0) + (1 if profile[point].x > 0 else 0)
        vertices += columns if profile[point].x > 0 else 1
        polygons, triangles = polygons + min(circles, 1), triangles + circles
    counts[0], counts[1], counts[2] = vertices, polygons * segments, triangles * segments


@inlined
def _is_disc(low: Exact2, high: Exact2) -> bool:
    return low.y == high.y and min(low.x, high.x) == 0


@inlined
def _textured_length(low: Exact2, high: Exact2, discs: bool) -> float:
    """An edge along the axis makes no surface, and so takes up none of the texture."""
    if max(low.x, high.x) == 0 or (discs and _is_disc(low, high)):
        return 0.0
    return sqrt(dot(high - low, high - low))


@inlined
def _swung(flat: Exact2, heading: Exact2) -> Exact3:
    return Exact3(flat.x * heading.x, flat.y, -flat.x * heading.y)


@inlined
def _corner(circle: _Circle, column: int, heading: Exact2, u: float, is_disc: bool) -> Corner:
    uv, is_off_axis = Exact2(u, circle.v), circle.place.x > 0
    if is_disc:
        uv = Exact2(heading.x, -circle.normal.y * heading.y) * (0.5 if is_off_axis else 0.0) + 0.5
    return Corner(circle.first + (column if is_off_axis else 0), _swung(circle.normal, heading), uv)


@kernel
def _turn(
    profile: Array[Exact2],
    normals: Array[Exact2],
    headings: Array[Exact2],
    half_step: Exact2,
    columns: int,
    discs: bool,
    points: Array[Exact3],
    indices: Array[Int32],
    sizes: Array[Int32],
    triangles: Array[Int32],
    corner_normals: Array[Uniform3],
    uv: Array[Uniform2],
) -> None:
    canvas, segments = Canvas(indices, sizes, triangles, corner_normals, uv), len(headings) - 1
    total = 0.0
    for edge in range(len(profile) - 1):
        total += _textured_length(profile[edge], profile[edge + 1], discs)
    high, distance, polygon, triangle = _Circle(0, profile[0], normals[0], 1.0), 0.0, 0, 0
    for edge in range(len(profile)):
        count = columns if high.place.x > 0 else 1
        for column in range(count):
            points[high.first + column] = _swung(high.place, headings[column])
        if edge == len(profile) - 1:
            break
        low = _Circle(high.first, high.place, normals[2 * edge], high.v)
        distance += _textured_length(low.place, profile[edge + 1], discs)
        v = 1 - distance / total if total > 0 else 1.0
        high = _Circle((low.first + count) % len(points), profile[edge + 1], normals[2 * edge + 1], v)
        is_disc = discs and _is_disc(low.place, high.place)
        for step in range(segments if max(low.place.x, high.place.x) > 0 else 0):
            left, right, beside = headings[step], headings[step + 1], step + 1 if step + 1 < columns else 0
            start, end = step / segments, (step + 1) / segments
            a, b = _corner(low, step, left, start, is_disc), _corner(low, beside, right, end, is_disc)
            c, d = _corner(high, beside, right, end, is_disc), _corner(high, step, left, start, is_disc)
            # The tip of a triangle on the axis lies midway between the two sides.
            middle = left * half_step.x + Exact2(-left.y, left.x) * half_step.y
            if low.place.x == 0:
                a = b = _corner(low, 0, middle, (start + end) / 2, is_disc)
            if high.place.x == 0:
                c = d = _corner(high, 0, middle, (start + end) / 2, is_disc)
            polygon, triangle = polygon + 1, put_quad(canvas, polygon, triangle, (a, b, c, d))
