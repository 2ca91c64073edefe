"""From marks to samples, a block at a time.

A segment covers the samples within its radius, so its ends are round and neighbours join without a gap.
A point is a segment without length.
"""

from typing import Annotated, Any

from veduta.raster.coverage import Writer
from veduta.raster.hits import MAX_BLOCKS, Tile, pixels_of
from veduta.raster.lens import BLOCK_HEIGHT, BLOCK_WIDTH, Lens
from veduta.raster.marks import Marks
from veduta.raster.support import Support, load_footing, open_to, rest_on
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    Vec2,
    Vec3,
    bits,
    compress,
    count_bits,
    cross2,
    dot,
    floor,
    inlined,
    lane_index,
    local,
    lowest_bit,
    maximum,
    minimum,
    saturate,
    splat,
    store,
    store_vec3,
    where,
)

#: Marks often sit exactly between samples. Moved by this much of a pixel, they take one side and not both.
NUDGE_X, NUDGE_Y = 1 / 1024, 1 / 2048
# From the middle of a block to its farthest sample.
_BLOCK_REACH = ((BLOCK_WIDTH / 2) ** 2 + (BLOCK_HEIGHT / 2) ** 2) ** 0.5


class _Strokes(Struct):
    """WIDTH marks, in pixels from the tile's corner. Each array is [...][mark]."""

    start: Annotated[Array[Single], 3 * WIDTH]
    along: Annotated[Array[Single], 3 * WIDTH]
    gauge: Annotated[Array[Single], 3 * WIDTH]  # `along` over its squared length, and the radius
    blocks: Annotated[Array[Int32], 4 * WIDTH]  # left, top, right and bottom, inclusive
    visits: Annotated[Array[Int32], MAX_BLOCKS + WIDTH]
    is_square: bool


@inlined
def within_tile(tile: Tile, position: Vec3) -> Vec2:
    return position.xy - tile.first - Vec2(NUDGE_X, NUDGE_Y)


@inlined
def in_point(offset: Vec2, radius: Floats, is_square: bool) -> Mask:
    """A point covers its shape, and at least a pixel's square: so one sample of every plane."""
    half_side = radius if is_square else Floats(0.5)
    return (dot(offset, offset) < radius * radius) | (maximum(abs(offset.x), abs(offset.y)) <= half_side)


@inlined
def may_touch(tile: Tile, marks: Marks) -> Mask:
    """Whether nothing parts marks from a tile: neither of its axes, nor their own."""
    middle, along = (tile.first + tile.last) / 2, marks.end.xy - marks.start.xy
    reach = splat((tile.last - tile.first) / 2) + (marks.radius + 1)
    offset = (marks.start.xy + marks.end.xy) / 2 - middle
    beyond = abs(offset) - abs(along) / 2 - reach
    aside = abs(cross2(offset, along)) - (reach.x * abs(along.y) + reach.y * abs(along.x))
    return marks.valid & (maximum(maximum(beyond.x, beyond.y), aside) <= 0)


@inlined
def draw_strokes(
    tile: Tile,
    lens: Lens,
    support: Support,
    marks: Marks,
    first: int,
    is_point: bool,
    write: Writer,
    target: Any,
) -> None:
    """Draw the marks numbered from `first` on, by calling `write` on `target`."""
    a, b, reach = within_tile(tile, marks.start), within_tile(tile, marks.end), marks.radius + lens.reach
    low = maximum(-floor(reach - minimum(a, b)), 0.0)
    high = minimum(floor(maximum(a, b) + reach), Vec2(tile.width - 1, tile.height - 1))
    pending = bits(may_touch(tile, marks) & (low.x <= high.x) & (low.y <= high.y))
    if not pending:
        return
    strokes, along, shift = local(_Strokes), b - a, lowest_bit(BLOCK_HEIGHT)
    strokes.is_square = marks.is_square
    gauge = along / maximum(dot(along, along), 1e-12)
    # Seen end on, a segment shows its nearer end.
    is_end_on = dot(along, along) < 1e-12
    nearness = where(is_end_on, maximum(marks.start.z, marks.end.z), marks.start.z)
    store_vec3(strokes.start, 0, WIDTH, Vec3(a.x, a.y, nearness))
    store_vec3(strokes.along, 0, WIDTH, where(is_end_on, 0.0, Vec3(along.x, along.y, marks.end.z - nearness)))
    store_vec3(strokes.gauge, 0, WIDTH, Vec3(gauge.x, gauge.y, marks.radius))
    store(strokes.blocks, 0, Ints(low.x) >> 2)
    store(strokes.blocks, WIDTH, Ints(low.y) >> shift)
    store(strokes.blocks, 2 * WIDTH, Ints(high.x) >> 2)
    store(strokes.blocks, 3 * WIDTH, Ints(high.y) >> shift)
    nearest = maximum(marks.start.z, marks.end.z)
    while pending:
        lane = lowest_bit(pending)
        pending &= pending - 1
        for i in range(_list_blocks(strokes, lane, tile, support, nearest[lane], is_point)):
            _fill(strokes, lane, strokes.visits[i], lens, support, first + lane, is_point, write, target)


@inlined
def _pair(values: Array[Single], lane: int) -> Vec2:
    return Vec2(Floats(values[lane]), Floats(values[WIDTH + lane]))


@inlined
def _nearest(strokes: _Strokes, lane: int, from_start: Vec2, is_point: bool) -> tuple[Floats, Vec2]:
    """How far along a mark its nearest place to each position is, from 0 to 1, and the way from there."""
    if is_point:
        return Floats(0), from_start
    progress = saturate(dot(from_start, _pair(strokes.gauge, lane)))
    return progress, from_start - _pair(strokes.along, lane) * progress


@inlined
def _list_blocks(
    strokes: _Strokes, lane: int, tile: Tile, support: Support, nearness: float, is_point: bool
) -> int:
    """List the blocks that one mark may show in, with a block in each lane."""
    count, column = 0, lane_index()
    reach = strokes.gauge[2 * WIDTH + lane] * (1.5 if strokes.is_square else 1.0) + _BLOCK_REACH
    valid = (column >= strokes.blocks[lane]) & (column <= strokes.blocks[2 * WIDTH + lane])
    for row in range(strokes.blocks[WIDTH + lane], strokes.blocks[3 * WIDTH + lane] + 1):
        middle = Vec2((Floats(column) + 0.5) * BLOCK_WIDTH, Floats((row + 0.5) * BLOCK_HEIGHT)) - 0.5
        _, offset = _nearest(strokes, lane, middle - _pair(strokes.start, lane), is_point)
        touched = valid & (dot(offset, offset) <= reach * reach)
        touched &= open_to(support, tile, row, nearness, strokes.gauge[2 * WIDTH + lane])
        store(strokes.visits, count, compress(row * WIDTH + column, touched))
        count += count_bits(bits(touched))
    return count


@inlined
def _fill(
    strokes: _Strokes,
    lane: int,
    block: int,
    lens: Lens,
    support: Support,
    number: int,
    is_point: bool,
    write: Writer,
    target: Any,
) -> None:
    x, y = pixels_of(block)
    from_start, radius = (
        Vec2(Floats(x), Floats(y)) - _pair(strokes.start, lane),
        Floats(strokes.gauge[2 * WIDTH + lane]),
    )
    start, rise, has_support = (
        strokes.start[2 * WIDTH + lane],
        strokes.along[2 * WIDTH + lane],
        support.is_present,
    )
    for plane in range(lens.planes):
        progress, offset = _nearest(strokes, lane, from_start + lens.shifts[plane], is_point)
        inside = (
            in_point(offset, radius, strokes.is_square) if is_point else dot(offset, offset) < radius * radius
        )
        at, nearness = (block * lens.planes + plane) * WIDTH, start + progress * rise
        if has_support:
            nearness = rest_on(load_footing(support, at), nearness, offset, radius)
        write(target, at, inside & (nearness > -INFINITY), nearness, number)
