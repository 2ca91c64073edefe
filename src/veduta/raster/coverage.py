"""From screen triangles to samples.

Triangles that can touch a sample are queued, so that their `equations` are set up WIDTH at a time. The
blocks that each may touch are then listed, and filled.
"""

from collections.abc import Callable
from typing import Annotated, Any

from veduta.raster.equations import (
    Blocks,
    Equations,
    blocks_of,
    bounds_of,
    find_rows,
    set_up_depth,
    set_up_edges,
    snap,
    snapped_area,
)
from veduta.raster.hits import MAX_BLOCK_ROWS, MAX_BLOCKS, Tile, pixels_of
from veduta.raster.lens import BLOCK_HEIGHT, BLOCK_WIDTH, MAX_PLANES, Lens
from veduta.simd import (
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
    after,
    bits,
    clamp,
    compress,
    count_bits,
    cross2,
    floor,
    greatest,
    inlined,
    lane_index,
    load,
    load_vec3,
    local,
    lowest_bit,
    maximum,
    minimum,
    store,
    store_vec3,
    subroutine,
    where,
)

# Triangles within this many pixels each way have their blocks found side by side; others one at a time.
_SMALL = 16
# In pixels. A longer triangle may miss most of the tiles in its box.
_LONG = 96
_ALL_ROWS = (1 << MAX_BLOCK_ROWS) - 1  # which keeps a set of 32 rows from counting as negative

QUEUE_LENGTH = 4 * WIDTH
_STRIDE = QUEUE_LENGTH + WIDTH


#: What becomes of covered samples: (target, where they begin, which, their nearness, the triangle).
Writer = Callable[[Any, int, Mask, Floats, int], None]


class Queue(Struct):
    count: int
    drawn: int  # how many have passed through
    filled: int  # how many blocks they were drawn into
    corners: Annotated[Array[Single], 9 * _STRIDE]  # [corner][x, y, nearness][triangle]
    triangle: Annotated[Array[Int32], _STRIDE]


class _Setup(Equations):
    # Blocks to be filled, each as block × WIDTH + the triangle's lane.
    visits: Annotated[Array[Int32], (max(_SMALL * _SMALL, MAX_BLOCKS) + WIDTH)]


@inlined
def empty_queue(queue: Queue) -> None:
    queue.count = queue.drawn = queue.filled = 0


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
    low, high = bounds_of(a, b, c)
    beyond = maximum(low - tile.last, tile.first - high)
    valid &= maximum(beyond.x, beyond.y) <= lens.reach
    if bits(valid & (maximum(high.x - low.x, high.y - low.y) > _LONG)):
        valid &= _is_abreast(tile, a.xy, b.xy, c.xy) & _is_abreast(tile, a.xy, c.xy, b.xy)
    holds_sample = Mask(0)
    for plane in range(lens.planes):
        sample = floor(high - lens.shifts[plane]) + lens.shifts[plane]
        holds_sample |= (sample.x >= low.x) & (sample.y >= low.y)
    valid &= holds_sample
    if front_sign and bits(valid):
        valid &= snapped_area(snap(a), snap(b), snap(c)) * front_sign > 0
    if not bits(valid):
        return
    for k in range(3):
        store_vec3(queue.corners, 3 * k * _STRIDE + queue.count, _STRIDE, compress(corners[k], valid))
    store(queue.triangle, queue.count, compress(triangle, valid))
    queue.count += count_bits(bits(valid))


@inlined
def _is_abreast(tile: Tile, a: Vec2, b: Vec2, c: Vec2) -> Mask:
    """Whether a tile comes within about a pixel of the strip that runs along ab and holds the triangle."""
    along, reach = b - a, (tile.last - tile.first) * 0.5 + 1
    half_width = cross2(along, c - a) * 0.5
    aside = cross2(along, (tile.first + tile.last) * 0.5 - a) - half_width
    limit: Floats = abs(half_width) + reach.x * abs(along.y) + reach.y * abs(along.x)
    return abs(aside) <= limit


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
        valid = (first + lane_index() < queue.count) & set_up_edges(setup, tile, lens, a, b, c)
        blocks = blocks_of(tile, lens, a, b, c)
        valid &= (blocks.left <= blocks.right) & (blocks.top <= blocks.bottom)
        small = (blocks.right - blocks.left < _SMALL // BLOCK_WIDTH) & (
            blocks.bottom - blocks.top < _SMALL // BLOCK_HEIGHT
        )
        if bits(valid & ~small):
            valid &= small | find_rows(setup, tile, blocks)
        if not bits(valid):
            continue
        set_up_depth(setup, tile, lens, a, b, c)
        if lens.planes == 1:  # constants, so that the loops over planes unroll
            queue.filled += _draw(setup, tile, 1, blocks, valid & small, valid & ~small, write, target)
        elif lens.planes == MAX_PLANES:
            queue.filled += _draw(
                setup, tile, MAX_PLANES, blocks, valid & small, valid & ~small, write, target
            )
        else:
            queue.filled += _draw(
                setup, tile, MAX_PLANES - 1, blocks, valid & small, valid & ~small, write, target
            )
    queue.drawn += queue.count
    queue.count = 0


@inlined
def _draw(
    setup: _Setup,
    tile: Tile,
    planes: int,
    blocks: Blocks,
    small: Mask,
    large: Mask,
    write: Writer,
    target: Any,
) -> int:
    """List the blocks first and then fill them, so that few branches depend on a triangle's shape.

    Returns how many were filled.
    """
    filled = _list_small(setup, blocks, small) if bits(small) else 0
    for i in range(filled):
        visit = setup.visits[i]
        _fill(setup, visit % WIDTH, planes, visit // WIDTH, write, target)
    pending = bits(large)
    while pending:
        lane = lowest_bit(pending)
        pending &= pending - 1
        count = _list_large(setup, tile, blocks, lane)
        for i in range(count):
            _fill(setup, lane, planes, setup.visits[i], write, target)
        filled += count
    return filled


@inlined
def _list_small(setup: _Setup, blocks: Blocks, valid: Mask) -> int:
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
def _list_large(setup: _Setup, tile: Tile, blocks: Blocks, lane: int) -> int:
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
