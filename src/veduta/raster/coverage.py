"""From screen triangles to samples.

Vertices snap to 1/256 pixel, and edge functions are then exact integers under the top-left rule, so
triangles that share an edge cover each sample once. Depth comes from the unsnapped vertices.

Triangles that can touch a sample are queued, so that they are set up WIDTH at a time.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from veduta.raster.hits import MAX_BLOCK_ROWS, MAX_BLOCKS, Tile, pixels_of
from veduta.raster.lens import BLOCK_HEIGHT, BLOCK_WIDTH, MAX_PLANES, Lens
from veduta.simd import (
    WIDTH,
    Array,
    Doubles,
    Floats,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    Vec2,
    Vec3,
    after,
    bits,
    clamp,
    compress,
    count_bits,
    cross,
    cross2,
    dot,
    floor,
    greatest,
    inlined,
    lane_index,
    largest,
    load,
    load_vec3,
    local,
    lowest_bit,
    maximum,
    minimum,
    rint,
    smallest,
    store,
    store_vec3,
    subroutine,
    where,
    widen,
)

_SUBPIXELS = 256
# Within the guard band an edge function changes by less than this across a tile, so it can be held to it.
_EDGE_LIMIT = float(1 << 30)
# Triangles within this many pixels each way have their blocks found side by side; others one at a time.
_SMALL = 16
_ALL_ROWS = (1 << MAX_BLOCK_ROWS) - 1  # which keeps a set of 32 rows from counting as negative
# A few roundings of float32, as a share of the value.
_ROUNDING = 2.0**-20

QUEUE_LENGTH = 4 * WIDTH
_STRIDE = QUEUE_LENGTH + WIDTH


#: What becomes of covered samples: (target, where they begin, which, their nearness, the triangle).
Writer = Callable[[Any, int, Mask, Floats, int], None]


class Queue(Struct):
    count: int
    drawn: int  # how many have passed through
    corners: Annotated[Array[Single], 9 * _STRIDE]  # [corner][x, y, nearness][triangle]
    triangle: Annotated[Array[Int32], _STRIDE]


class _Setup(Struct):
    """WIDTH triangles, in pixels from the tile's corner. Each array is [...][triangle]."""

    triangle: Annotated[Array[Int32], WIDTH]
    # For each edge, step_x × x + step_y × y + start is negative outside.
    step_x: Annotated[Array[Int32], 3 * WIDTH]
    step_y: Annotated[Array[Int32], 3 * WIDTH]
    start: Annotated[Array[Int32], MAX_PLANES * 3 * WIDTH]  # for each plane
    best: Annotated[Array[Int32], 3 * WIDTH]  # the start that gives a block's greatest value at its corner
    rows: Annotated[Array[Int32], WIDTH]  # of a large one: a bit for each row of blocks that it may touch
    slope: Annotated[Array[Single], 2 * WIDTH]  # of nearness
    base: Annotated[Array[Single], MAX_PLANES * WIDTH]
    spread: Annotated[Array[Single], WIDTH]  # how far nearness in a block may be from that at its middle
    middle: Annotated[Array[Single], WIDTH]  # the base that gives that, at the block's corner
    limits: Annotated[Array[Single], 2 * WIDTH]  # the corners' least and greatest nearness
    # Blocks to be filled, each as block × WIDTH + the triangle's lane.
    visits: Annotated[Array[Int32], (max(_SMALL * _SMALL, MAX_BLOCKS) + WIDTH)]


class _Blocks(NamedTuple):
    """An inclusive range of blocks."""

    left: Ints
    top: Ints
    right: Ints
    bottom: Ints


@inlined
def enqueue(
    queue: Queue,
    tile: Tile,
    lens: Lens,
    corners: tuple[Vec3, Vec3, Vec3],
    triangle: Ints,
    valid: Mask,
    front_sign: float,
) -> None:
    """Queue the triangles that can touch a sample of the tile. A `front_sign` of 0 keeps both sides."""
    a, b, c = corners
    low, high = _bounds(a, b, c)
    beyond = maximum(low - tile.last, tile.first - high)
    valid &= maximum(beyond.x, beyond.y) <= lens.reach
    holds_sample = Mask(0)
    for plane in range(lens.planes):
        sample = floor(high - lens.shifts[plane]) + lens.shifts[plane]
        holds_sample |= (sample.x >= low.x) & (sample.y >= low.y)
    valid &= holds_sample
    if front_sign and bits(valid):
        valid &= _area(_snap(a), _snap(b), _snap(c)) * front_sign > 0
    if not bits(valid):
        return
    for k in range(3):
        store_vec3(queue.corners, 3 * k * _STRIDE + queue.count, _STRIDE, compress(corners[k], valid))
    store(queue.triangle, queue.count, compress(triangle, valid))
    queue.count += count_bits(bits(valid))


@inlined
def is_full(queue: Queue) -> bool:
    """Whether it must be flushed before more is queued."""
    return queue.count > QUEUE_LENGTH - WIDTH // 2


@subroutine
def flush(queue: Queue, tile: Tile, lens: Lens, write: Writer, target: Any) -> None:
    """Draw all that is queued, by calling `write` on `target`. Blocks that `tile` hides are skipped."""
    setup = local(_Setup)
    for first in range(0, queue.count, WIDTH):
        a = load_vec3(queue.corners, first, _STRIDE)
        b = load_vec3(queue.corners, 3 * _STRIDE + first, _STRIDE)
        c = load_vec3(queue.corners, 6 * _STRIDE + first, _STRIDE)
        store(setup.triangle, 0, load(queue.triangle, first))
        valid = (first + lane_index() < queue.count) & _set_up_edges(setup, tile, lens, a, b, c)
        blocks = _blocks_of(tile, lens, a, b, c)
        valid &= (blocks.left <= blocks.right) & (blocks.top <= blocks.bottom)
        small = (blocks.right - blocks.left < _SMALL // BLOCK_WIDTH) & (
            blocks.bottom - blocks.top < _SMALL // BLOCK_HEIGHT
        )
        if bits(valid & ~small):
            valid &= small | _find_rows(setup, tile, blocks)
        if not bits(valid):
            continue
        _set_up_depth(setup, tile, lens, a, b, c)
        if lens.planes == 1:  # constants, so that the loops over planes unroll
            _draw(setup, tile, 1, blocks, valid & small, valid & ~small, write, target)
        elif lens.planes == MAX_PLANES:
            _draw(setup, tile, MAX_PLANES, blocks, valid & small, valid & ~small, write, target)
        else:
            _draw(setup, tile, MAX_PLANES - 1, blocks, valid & small, valid & ~small, write, target)
    queue.drawn += queue.count
    queue.count = 0


@inlined
def _bounds(a: Vec3, b: Vec3, c: Vec3) -> tuple[Vec2, Vec2]:
    """A box that also holds the snapped triangle."""
    low, high = minimum(minimum(a.xy, b.xy), c.xy), maximum(maximum(a.xy, b.xy), c.xy)
    return low - 1 / _SUBPIXELS, high + 1 / _SUBPIXELS


@inlined
def _snap(corner: Vec3) -> Vec2:
    return rint(corner.xy * _SUBPIXELS)


@inlined
def _area(a: Vec2, b: Vec2, c: Vec2) -> Doubles:
    """Twice the signed area of a snapped triangle, exactly."""
    return cross2(widen(b - a), widen(c - a))


@inlined
def _blocks_of(tile: Tile, lens: Lens, a: Vec3, b: Vec3, c: Vec3) -> _Blocks:
    low, high = _bounds(a, b, c)
    low = maximum(-floor(lens.reach - low), tile.first) - tile.first
    high = minimum(floor(high + lens.reach), tile.last) - tile.first
    shift = lowest_bit(BLOCK_HEIGHT)
    return _Blocks(Ints(low.x) >> 2, Ints(low.y) >> shift, Ints(high.x) >> 2, Ints(high.y) >> shift)


@inlined
def _set_up_edges(setup: _Setup, tile: Tile, lens: Lens, a: Vec3, b: Vec3, c: Vec3) -> Mask:
    """Returns which triangles have any area.

    Samples lie whole pixels apart, so the part of an edge function below one pixel's step never changes
    its sign, and can be dropped. What is left fits 32 bits for triangles of any size.
    """
    origin = tile.first * _SUBPIXELS
    corners = _snap(a) - origin, _snap(b) - origin, _snap(c) - origin
    area = _area(corners[0], corners[1], corners[2])
    sign = where(area < 0, -1.0, 1.0)
    for edge in range(3):
        p, q = corners[edge], corners[(edge + 1) % 3]
        across, down = (p.y - q.y) * sign, (q.x - p.x) * sign
        is_top_left = (across > 0) | ((across == 0) & (down > 0))
        exact = (
            Doubles(where(is_top_left, 0.0, -1.0))
            - Doubles(across) * Doubles(p.x)
            - Doubles(down) * Doubles(p.y)
        )
        whole = floor(exact * (1 / _SUBPIXELS))
        start, step_x, step_y = Ints(clamp(whole, -_EDGE_LIMIT, _EDGE_LIMIT)), Ints(across), Ints(down)
        store(setup.step_x, edge * WIDTH, step_x)
        store(setup.step_y, edge * WIDTH, step_y)
        best = start + maximum(step_x, 0) * (BLOCK_WIDTH - 1) + maximum(step_y, 0) * (BLOCK_HEIGHT - 1)
        if lens.planes == 1:
            store(setup.start, edge * WIDTH, start)
        else:
            eighths = Ints(exact - whole * _SUBPIXELS) >> 5
            for plane in range(lens.planes):
                moved = eighths + step_x * lens.offsets[2 * plane] + step_y * lens.offsets[2 * plane + 1]
                store(setup.start, (3 * plane + edge) * WIDTH, start + (moved >> 3))
            best += ((abs(step_x) + abs(step_y)) * 3 + 7) >> 3
        store(setup.best, edge * WIDTH, best)
    return area != 0


@inlined
def _find_rows(setup: _Setup, tile: Tile, blocks: _Blocks) -> Mask:
    """Returns which triangles may touch any row. A long thin one misses most of the tiles in its box."""
    a, b, c = _best_in_row(setup, blocks, 0), _best_in_row(setup, blocks, 1), _best_in_row(setup, blocks, 2)
    down_a, down_b, down_c = load(setup.step_y, 0), load(setup.step_y, WIDTH), load(setup.step_y, 2 * WIDTH)
    rows = Ints(0)
    for row in range(tile.block_rows):
        rows |= where(((a | b | c) >= 0) & (blocks.top <= row) & (blocks.bottom >= row), Ints(1) << row, 0)
        a, b, c = a + down_a * BLOCK_HEIGHT, b + down_b * BLOCK_HEIGHT, c + down_c * BLOCK_HEIGHT
    store(setup.rows, 0, rows)
    return rows != 0


@inlined
def _best_in_row(setup: _Setup, blocks: _Blocks, edge: int) -> Ints:
    """An edge function's greatest value in the tile's first row of blocks, within each triangle's columns."""
    step = load(setup.step_x, edge * WIDTH)
    return load(setup.best, edge * WIDTH) + step * (where(step > 0, blocks.right, blocks.left) * BLOCK_WIDTH)


@inlined
def _set_up_depth(setup: _Setup, tile: Tile, lens: Lens, a: Vec3, b: Vec3, c: Vec3) -> None:
    """The plane of nearness. It is found in float64, as a far pixel's is tiny beside a near corner's."""
    corner = widen(a)
    normal = cross(widen(b) - corner, widen(c) - corner)
    slope = normal.xy * (-1 / normal.z)
    base = Floats(corner.z + dot(slope, widen(tile.first) - corner.xy))
    slope_x, slope_y = Floats(slope.x), Floats(slope.y)
    store(setup.slope, 0, slope_x)
    store(setup.slope, WIDTH, slope_y)
    for plane in range(lens.planes):
        offset = lens.shifts[plane]
        store(setup.base, plane * WIDTH, base + slope_x * offset.x + slope_y * offset.y)
    store(setup.middle, 0, base + (slope_x * (BLOCK_WIDTH - 1) + slope_y * (BLOCK_HEIGHT - 1)) * 0.5)
    # No sample lies at the very edge of its block, which leaves room for rounding the slopes' part.
    spread = (abs(slope_x) * BLOCK_WIDTH + abs(slope_y) * BLOCK_HEIGHT) * 0.5
    store(setup.spread, 0, spread + abs(base) * _ROUNDING)
    store(setup.limits, 0, smallest(Vec3(a.z, b.z, c.z)))
    store(setup.limits, WIDTH, largest(Vec3(a.z, b.z, c.z)))


@inlined
def _draw(
    setup: _Setup,
    tile: Tile,
    planes: int,
    blocks: _Blocks,
    small: Mask,
    large: Mask,
    write: Writer,
    target: Any,
) -> None:
    """List the blocks first and then fill them, so that few branches depend on a triangle's shape."""
    if bits(small):
        for i in range(_list_small(setup, blocks, small)):
            visit = setup.visits[i]
            _fill(setup, visit % WIDTH, planes, visit // WIDTH, write, target)
    pending = bits(large)
    while pending:
        lane = lowest_bit(pending)
        pending &= pending - 1
        for i in range(_list_large(setup, tile, blocks, lane)):
            _fill(setup, lane, planes, setup.visits[i], write, target)


@inlined
def _list_small(setup: _Setup, blocks: _Blocks, valid: Mask) -> int:
    """List the blocks that each triangle may touch, with a triangle in each lane."""
    count, columns = 0, 1 + greatest(where(valid, blocks.right - blocks.left, 0))
    for j in range(1 + greatest(where(valid, blocks.bottom - blocks.top, 0))):
        row = blocks.top + j
        for i in range(columns):
            column, outside = blocks.left + i, Ints(0)
            for edge in range(0, 3 * WIDTH, WIDTH):
                moved = load(setup.step_x, edge) * (column * BLOCK_WIDTH) + load(setup.step_y, edge) * (
                    row * BLOCK_HEIGHT
                )
                outside |= load(setup.best, edge) + moved
            touched = valid & (outside >= 0) & (column <= blocks.right) & (row <= blocks.bottom)
            store(setup.visits, count, compress((row * WIDTH + column) * WIDTH + lane_index(), touched))
            count += count_bits(bits(touched))
    return count


@inlined
def _list_large(setup: _Setup, tile: Tile, blocks: _Blocks, lane: int) -> int:
    """List the blocks that one triangle may touch and is not hidden in, with a block in each lane."""
    count, column = 0, lane_index()
    valid = (column >= blocks.left[lane]) & (column <= blocks.right[lane])
    least, most, spread = setup.limits[lane], setup.limits[WIDTH + lane], setup.spread[lane]
    in_first_row = setup.middle[lane] + setup.slope[lane] * Floats(column * BLOCK_WIDTH)
    rows = setup.rows[lane] & _ALL_ROWS
    while rows:
        row, outside = lowest_bit(rows), Ints(0)
        rows &= rows - 1
        for edge in range(lane, 3 * WIDTH + lane, WIDTH):
            moved = setup.step_x[edge] * (column * BLOCK_WIDTH) + setup.step_y[edge] * (row * BLOCK_HEIGHT)
            outside |= setup.best[edge] + moved
        # The order of the limits makes a plane that is NaN bound nothing.
        middle = in_first_row + setup.slope[WIDTH + lane] * Floats(row * BLOCK_HEIGHT)
        nearest = maximum(minimum(middle + spread, most), least)
        touched = valid & (outside >= 0) & (tile.farthest[row] < nearest)
        if tile.has_ceiling:
            touched &= clamp(middle - spread, least, most) <= load(tile.ceiling, row * WIDTH)
        store(setup.visits, count, compress(row * WIDTH + column, touched))
        count += count_bits(bits(touched))
    return count


@inlined
def _fill(setup: _Setup, lane: int, planes: int, block: int, write: Writer, target: Any) -> None:
    """Draw one triangle into one block."""
    x, y = pixels_of(block)
    edge_a = setup.step_x[lane] * x + setup.step_y[lane] * y
    edge_b = setup.step_x[WIDTH + lane] * x + setup.step_y[WIDTH + lane] * y
    edge_c = setup.step_x[2 * WIDTH + lane] * x + setup.step_y[2 * WIDTH + lane] * y
    rise = setup.slope[lane] * Floats(x) + setup.slope[WIDTH + lane] * Floats(y)
    for plane in range(planes):
        start = after(setup.start, 3 * plane * WIDTH + lane)
        inside = ((edge_a + start[0]) | (edge_b + start[WIDTH]) | (edge_c + start[2 * WIDTH])) >= 0
        # A sliver's plane is steep, and snapping can give it samples that lie off the true triangle.
        nearness = clamp(
            rise + setup.base[plane * WIDTH + lane], setup.limits[lane], setup.limits[WIDTH + lane]
        )
        write(target, (block * planes + plane) * WIDTH, inside, nearness, setup.triangle[lane])
