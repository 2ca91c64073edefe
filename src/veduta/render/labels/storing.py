"""Writing a row of labels into its pictures.

Labels are many times the size of any cache, so they are streamed past it: in whole registers, and one
picture after another, which completes each cache line before the next begins.
"""

from typing import Any

from veduta.raster.hits import NOTHING
from veduta.render.labels.tables import Group, LabelPictures, Positions
from veduta.simd import (
    WIDTH,
    Array,
    Doubles,
    Exact3,
    ExactMatrix,
    Floats,
    Ints,
    Single,
    Vec2,
    Vec3,
    inlined,
    lane_index,
    permute,
    single,
    splat,
    store,
    stream,
    where,
)


@inlined
def store_row(
    pictures: LabelPictures, pixel: int, width: int, groups: Array[Group], pose: ExactMatrix
) -> None:
    """Write `width` pixels, from `pixel` on."""
    x, y, z = pose
    eye = Exact3(x.w, y.w, z.w)
    for i in range(_groups_for(pictures.position.narrow, width) + _groups_for(pictures.position.wide, width)):
        is_hit = groups[i].triangle != NOTHING
        base, offset = (
            where(is_hit, splat(eye), 0.0),
            where(is_hit, groups[i].point + splat(eye - single(eye)), 0.0),
        )
        _put_positions(pictures.position, pixel, width, i, base, offset)
    own = pictures.object_position
    for i in range(_groups_for(own.narrow, width) + _groups_for(own.wide, width)):
        _put_positions(own, pixel, width, i, groups[i].object_base, groups[i].object_offset)
    for i in range(_groups_for(pictures.normal, width)):
        _put_triples(pictures.normal, pixel, width, i, groups[i].normal)
    for i in range(_groups_for(pictures.camera_normal, width)):
        normal = groups[i].normal
        turned = splat(x.xyz) * normal.x + splat(y.xyz) * normal.y + splat(z.xyz) * normal.z
        _put_triples(pictures.camera_normal, pixel, width, i, turned)
    for i in range(_groups_for(pictures.barycentric, width)):
        _put_triples(pictures.barycentric, pixel, width, i, groups[i].barycentric)
    for i in range(_groups_for(pictures.albedo, width)):
        _put_triples(pictures.albedo, pixel, width, i, groups[i].albedo)
    for i in range(_groups_for(pictures.uv, width)):
        _put_pairs(pictures.uv, pixel, width, i, groups[i].uv)
    for i in range(_groups_for(pictures.flow, width)):
        _put_pairs(pictures.flow, pixel, width, i, groups[i].flow)
    for i in range(_groups_for(pictures.label, width)):
        _put(pictures.label, pixel, width, i, groups[i].label)
    for i in range(_groups_for(pictures.flow_valid, width)):
        store(pictures.flow_valid, pixel + i * WIDTH, groups[i].is_visible, i * WIDTH + lane_index() < width)


@inlined
def store_nothing(pictures: LabelPictures, pixel: int, width: int) -> None:
    """`store_row`, for pixels without a hit."""
    zero = Floats(0)
    _fill(pictures.position.narrow, 3 * pixel, 3 * width, zero)
    _fill(pictures.position.wide, 3 * pixel, 3 * width, zero)
    _fill(pictures.object_position.narrow, 3 * pixel, 3 * width, zero)
    _fill(pictures.object_position.wide, 3 * pixel, 3 * width, zero)
    _fill(pictures.normal, 3 * pixel, 3 * width, zero)
    _fill(pictures.camera_normal, 3 * pixel, 3 * width, zero)
    _fill(pictures.barycentric, 3 * pixel, 3 * width, zero)
    _fill(pictures.albedo, 3 * pixel, 3 * width, zero)
    _fill(pictures.uv, 2 * pixel, 2 * width, zero)
    _fill(pictures.flow, 2 * pixel, 2 * width, zero)
    _fill(pictures.label, pixel, width, Ints(NOTHING))
    for i in range(_groups_for(pictures.flow_valid, width)):
        store(pictures.flow_valid, pixel + i * WIDTH, Ints(0), i * WIDTH + lane_index() < width)


@inlined
def _groups_for(picture: Array[Any], count: int) -> int:
    """How many groups hold `count` items; none if the picture is not wanted."""
    return (count + WIDTH - 1) // WIDTH if len(picture) else 0


@inlined
def _fill(picture: Array[Any], start: int, count: int, value: Floats | Ints) -> None:
    for part in range(_groups_for(picture, count)):
        _put(picture, start, count, part, value)


@inlined
def _put(picture: Array[Any], start: int, count: int, part: int, values: Any) -> None:
    """Write one register's part of a run of `count` numbers, or as much as lies within the run."""
    left = count - part * WIDTH
    if left >= WIDTH:
        stream(picture, start + part * WIDTH, values)
    elif left > 0:
        store(picture, start + part * WIDTH, values, lane_index() < left)


@inlined
def _put_pairs(picture: Array[Single], pixel: int, width: int, group: int, values: Vec2) -> None:
    for part in range(2):
        place = lane_index() + part * WIDTH
        run = where((place & 1) == 0, permute(values.x, place >> 1), permute(values.y, place >> 1))
        _put(picture, 2 * pixel, 2 * width, 2 * group + part, run)


@inlined
def _put_triples(picture: Array[Single], pixel: int, width: int, group: int, values: Vec3) -> None:
    for part in range(3):
        _put(picture, 3 * pixel, 3 * width, 3 * group + part, _interleaved(values, part))


@inlined
def _put_positions(picture: Positions, pixel: int, width: int, group: int, base: Vec3, offset: Vec3) -> None:
    if len(picture.narrow):
        _put_triples(picture.narrow, pixel, width, group, base + offset)
        return
    for part in range(3):
        run = Doubles(_interleaved(base, part)) + Doubles(_interleaved(offset, part))
        _put(picture.wide, 3 * pixel, 3 * width, 3 * group + part, run)


@inlined
def _interleaved(values: Vec3, part: int) -> Floats:
    """One third of x₀ y₀ z₀ x₁ y₁ z₁ and so on."""
    place = lane_index() + part * WIDTH
    lane = Ints((Floats(place) + 0.5) * (1 / 3))
    axis = place - 3 * lane
    x, y, z = permute(values.x, lane), permute(values.y, lane), permute(values.z, lane)
    return where(axis == 0, x, where(axis == 1, y, z))
