"""Cutting triangles that reach behind the camera, past near or far, or out of the guard band.

Few do, so they are cut one at a time in float64, once for each frame, and kept in screen space.
"""

from typing import Annotated

from veduta.raster.lens import GUARD_BAND, Lens
from veduta.raster.placing import Placement, project
from veduta.scene.clusters import CLUSTER, load_corners
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Exact2,
    Exact3,
    Exact4,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    Vec3,
    atomic_add,
    bits,
    clamp,
    evaluate,
    in_lane,
    inlined,
    largest,
    local,
    lowest_bit,
    maximum,
    minimum,
    pull_back,
    subroutine,
    transform_point,
    where,
)

#: With w about 1 across a mesh, this is the automatic near plane. It only keeps 1/w finite.
LEAST_W = 1e-9
_PLANES = 7
_MOST_CORNERS = 3 + 2 * _PLANES  # a plane adds one corner, but rounding can make a polygon slightly concave


class Spill(Struct):
    """Up to WIDTH triangles in screen space: one link of a clipped cluster's list."""

    corners: Annotated[Array[Single], 9 * WIDTH]  # [corner][x, y, nearness][triangle]
    triangle: Annotated[Array[Int32], WIDTH]  # within its mesh
    count: int
    earlier: int  # the link before, or -1


class Clipped(Struct):
    """What is left of one cluster."""

    spills: Array[Spill]
    wanted: Array[int]  # one shared count of links; if it passes the supply, the frame is begun again
    last: int
    low: Exact3
    high: Exact3


class _Polygon(Struct):
    points: Annotated[Array[Exact3], _MOST_CORNERS]
    corner: Annotated[Array[int], _MOST_CORNERS]  # which of the triangle's corners, or -1 for a new one
    count: int


@inlined
def is_safe(placement: Placement, lens: Lens, offset: Vec3, band: int) -> Mask:
    """Whether points can be projected as they are, and land within `band` pixels of the picture."""
    scaled = transform_point(placement.screen_from_local, offset)
    w = scaled.z
    inside = (abs(scaled.x) <= w * (lens.middle_x + band)) & (abs(scaled.y) <= w * (lens.middle_y + band))
    uncut = (evaluate(placement.cuts[0], offset) >= 0) & (evaluate(placement.cuts[1], offset) >= 0)
    return inside & uncut & (w > 2 * LEAST_W)


@inlined
def outcode(placement: Placement, lens: Lens, offset: Vec3) -> Ints:
    """A bit for each side of the view that points lie beyond. A shape is out of view if all share one."""
    scaled = transform_point(placement.screen_from_local, offset)
    across, down = scaled.z * (lens.middle_x + 1), scaled.z * (lens.middle_y + 1)
    sides = where(scaled.x < -across, 1, 0) | where(scaled.x > across, 2, 0)
    sides |= where(scaled.y < -down, 4, 0) | where(scaled.y > down, 8, 0) | where(scaled.z < 0, 16, 0)
    near, far = evaluate(placement.cuts[0], offset), evaluate(placement.cuts[1], offset)
    return sides | where(near < 0, 32, 0) | where(far < 0, 64, 0)


@subroutine
def clip_cluster(clipped: Clipped, placement: Placement, lens: Lens, cluster: int) -> None:
    """List the cluster's triangles in screen space, cut where they must be. `last` is -1 if none is left."""
    clipped.last = -1
    clipped.low, clipped.high = Exact3(INFINITY, INFINITY, INFINITY), Exact3(-INFINITY, -INFINITY, -INFINITY)
    mesh, pivot = placement.placed.mesh, placement.placed.pivot
    polygons = local(_Polygon), local(_Polygon)
    for first in range(cluster * CLUSTER, min((cluster + 1) * CLUSTER, mesh.faces), WIDTH):
        corners = load_corners(mesh, first)
        a, b, c = corners[0] - pivot, corners[1] - pivot, corners[2] - pivot
        beyond = outcode(placement, lens, a) & outcode(placement, lens, b) & outcode(placement, lens, c)
        pending = bits((beyond == 0) & (largest(abs(corners[1] - corners[0])) > 0))
        screen = project(placement, a), project(placement, b), project(placement, c)
        safe = (
            bits(is_safe(placement, lens, a, GUARD_BAND)),
            bits(is_safe(placement, lens, b, GUARD_BAND)),
            bits(is_safe(placement, lens, c, GUARD_BAND)),
        )
        while pending:
            lane = lowest_bit(pending)
            pending &= pending - 1
            polygon = polygons[0]
            polygon.count = 3
            for k in range(3):
                polygon.points[k], polygon.corner[k] = in_lane(corners[k], lane) - pivot, k
            if not (safe[0] & safe[1] & safe[2]) >> lane & 1:
                polygon = _cut_to_view(polygon, polygons[1], placement, lens)
            for i in range(polygon.count):
                # A corner that a neighbour may draw unclipped must land exactly where it does there.
                k = polygon.corner[i]
                is_shared = k >= 0 and safe[k] >> lane & 1 == 1
                polygon.points[i] = (
                    in_lane(screen[k], lane)
                    if is_shared
                    else project_exactly(placement, lens, polygon.points[i])
                )
            for i in range(2, polygon.count):
                _append(clipped, (polygon.points[0], polygon.points[i - 1], polygon.points[i]), first + lane)


@inlined
def _guard(lens: Lens) -> Exact2:
    """A little wider than the band that `is_safe` allows, so that no safe corner is cut off."""
    return Exact2(lens.middle_x, lens.middle_y) + (GUARD_BAND + 16)


@inlined
def project_exactly(placement: Placement, lens: Lens, offset: Exact3) -> Exact3:
    point = transform_point(placement.view_from_local, offset)
    scaled, guard = transform_point(lens.screen_from_view, point), _guard(lens)
    position = clamp(scaled.xy / scaled.z, -guard, guard)
    return Exact3(position.x, position.y, evaluate(lens.nearness, point) / scaled.z)


@inlined
def view_planes(placement: Placement, lens: Lens) -> tuple[Exact4, ...]:
    """The view-space planes that shapes are cut to, each positive on the side that is kept."""
    x, y, w = lens.screen_from_view
    across, down = w * _guard(lens).x, w * _guard(lens).y
    ahead = w - Exact4(0, 0, 0, LEAST_W / placement.scale)
    return across + x, across - x, down + y, down - y, ahead, lens.cuts[0], lens.cuts[1]


@inlined
def _cut_to_view(polygon: _Polygon, spare: _Polygon, placement: Placement, lens: Lens) -> _Polygon:
    planes = view_planes(placement, lens)
    for i in range(_PLANES):
        _cut(polygon, pull_back(planes[i], placement.view_from_local), spare)
        polygon, spare = spare, polygon
    return polygon


@inlined
def _cut(polygon: _Polygon, plane: Exact4, kept: _Polygon) -> None:
    """One step of Sutherland and Hodgman's algorithm."""
    count = 0
    for i in range(polygon.count):
        p, q = polygon.points[i], polygon.points[i + 1 if i + 1 < polygon.count else 0]
        p_side, q_side = evaluate(plane, p), evaluate(plane, q)
        if p_side >= 0 and count < _MOST_CORNERS:
            kept.points[count], kept.corner[count] = p, polygon.corner[i]
            count += 1
        if (p_side >= 0) != (q_side >= 0) and count < _MOST_CORNERS:
            if q_side >= 0:  # always work outward, so both triangles on an edge get the same point
                p, q, p_side, q_side = q, p, q_side, p_side
            kept.points[count], kept.corner[count] = p + (q - p) * (p_side / (p_side - q_side)), -1
            count += 1
    kept.count = count


@inlined
def _append(clipped: Clipped, corners: tuple[Exact3, Exact3, Exact3], triangle: int) -> None:
    if clipped.last < 0 or clipped.spills[clipped.last].count == WIDTH:
        fresh = atomic_add(clipped.wanted, 0, 1)
        if fresh >= len(clipped.spills):
            return
        clipped.spills[fresh].count, clipped.spills[fresh].earlier = 0, clipped.last
        clipped.last = fresh
    spill = clipped.spills[clipped.last]
    for k in range(3):
        clipped.low, clipped.high = minimum(clipped.low, corners[k]), maximum(clipped.high, corners[k])
        for axis in range(3):
            spill.corners[(3 * k + axis) * WIDTH + spill.count] = corners[k][axis]
    spill.triangle[spill.count] = triangle
    spill.count += 1
