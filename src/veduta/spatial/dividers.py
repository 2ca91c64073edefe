"""Choosing the plane that divides a cell of a BSP tree. Each lane tries one, on a sample of the fragments."""

from typing import Annotated, Any

from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
    Exact3,
    Exact4,
    Floats,
    Int32,
    Mask,
    Struct,
    Vec3,
    after,
    bits,
    evaluate,
    inlined,
    lane_index,
    least,
    local,
    lowest_bit,
    maximum,
    minimum,
    splat,
    subroutine,
    where,
    widen,
)
from veduta.spatial.building import half_area
from veduta.spatial.fragments import THICKNESS, Fragment, axis_plane, box_of

NO_FACE, NO_PLANE = -1, -2
_CANDIDATES, _ACROSS_AXES, _SAMPLE = 16, 9, 48
# A face divides well if its plane costs rays at most this much more than the best one across an axis.
_FACE_ALLOWANCE = 1.1


class _Candidate(Struct):
    plane: Exact4
    face: Int32


class _Ballot(Struct):
    candidates: Annotated[Array[_Candidate], _CANDIDATES]


@subroutine
def best_divider(
    fragments: Array[Fragment], count: int, corners: Array[Exact3], planes: Array[Exact4], to_sort: bool
) -> tuple[Exact4, int]:
    """A plane, and its face, NO_FACE or NO_PLANE. `planes` are those of the faces.

    For rays it has the least surface area cost. To sort, it is a face's, and cuts the fewest others.
    """
    candidates, samples = local(_Ballot).candidates, min(count, _SAMPLE)
    low = high = corners[fragments[0].start]
    for i in range(samples):
        fragment = fragments[i * count // samples]
        lower, upper = box_of(after(corners, fragment.start), fragment.size)
        low, high = minimum(low, lower), maximum(high, upper)
    of_faces = _CANDIDATES if to_sort else _CANDIDATES - _ACROSS_AXES
    for i in range(of_faces):
        candidates[i].face = fragments[(2 * i + 1) * count // (2 * of_faces)].face
        candidates[i].plane = planes[candidates[i].face]
    for i in range(_CANDIDATES - of_faces):
        position = low + (high - low) * (0.38 + 0.12 * (i // 3))
        candidates[of_faces + i].face = NO_FACE
        candidates[of_faces + i].plane = axis_plane(i % 3, position[i % 3])

    best, best_cost = 0, INFINITY
    for first in range(0, _CANDIDATES, WIDTH):
        tried = candidates[first + lane_index()]
        cost = _costs(tried.plane, tried.face != NO_FACE, fragments, count, corners, to_sort)
        if least(cost) < best_cost:
            best, best_cost = first + lowest_bit(bits(cost == least(cost))), least(cost)
    return candidates[best].plane, candidates[best].face if best_cost < INFINITY else NO_PLANE


@inlined
def _costs(
    planes: Any, is_face: Mask, fragments: Array[Fragment], count: int, corners: Array[Exact3], to_sort: bool
) -> Floats:
    samples, far = min(count, _SAMPLE), splat(Vec3(INFINITY, INFINITY, INFINITY))
    behind, ahead, within = Floats(0), Floats(0), Floats(0)
    back_low, back_high, front_low, front_high, whole_low, whole_high = far, -far, far, -far, far, -far
    for i in range(samples):
        fragment = fragments[i * count // samples]
        polygon, deepest, highest = after(corners, fragment.start), Doubles(0), Doubles(0)
        for k in range(fragment.size):
            height = evaluate(planes, widen(polygon[k]))
            deepest, highest = minimum(deepest, height), maximum(highest, height)
        is_behind, is_ahead = deepest < -THICKNESS, highest > THICKNESS
        lower, upper = box_of(polygon, fragment.size)
        low, high = splat(lower), splat(upper)
        back_low = where(is_behind, minimum(back_low, low), back_low)
        back_high = where(is_behind, maximum(back_high, high), back_high)
        front_low = where(is_ahead, minimum(front_low, low), front_low)
        front_high = where(is_ahead, maximum(front_high, high), front_high)
        whole_low, whole_high = minimum(whole_low, low), maximum(whole_high, high)
        behind, ahead = where(is_behind, behind + 1, behind), where(is_ahead, ahead + 1, ahead)
        within = where(is_behind | is_ahead, within, within + 1)
    if to_sort:
        return behind + ahead + 0.25 * maximum(behind, ahead)
    whole = half_area(whole_high - whole_low)
    cost = (
        behind * half_area(maximum(back_high - back_low, 0.0))
        + ahead * half_area(maximum(front_high - front_low, 0.0))
        + within * whole
    )
    # Peeling off a face or two, as on a convex mesh, would make the tree a list: it is the last resort.
    is_peeling = (maximum(behind, ahead) > 0.85 * samples) & (cost > whole * (0.8 * samples))
    cost = cost * where(is_face, where(is_peeling, 4.0, 1.0), _FACE_ALLOWANCE)
    return where(minimum(behind, ahead) + minimum(within, maximum(behind, ahead)) > 0, cost, INFINITY)
