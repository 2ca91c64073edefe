"""Screen triangles as equations over a tile: three edges and a plane of nearness, WIDTH triangles at a time.

Vertices snap to 1/256 pixel, and edge functions are then exact integers under the top-left rule, so
triangles that share an edge cover each sample once. Depth comes from the unsnapped vertices.
"""

from typing import Annotated, NamedTuple

from veduta.raster.hits import Tile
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
    clamp,
    cross,
    cross2,
    dot,
    floor,
    inlined,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    rint,
    smallest,
    store,
    where,
    widen,
)

_SUBPIXELS = 256
# Within the guard band an edge function changes by less than this across a tile, so it can be held to it.
_EDGE_LIMIT = float(1 << 30)
# A few roundings of float32, as a share of the value.
_ROUNDING = 2.0**-20


class Equations(Struct):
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


class Blocks(NamedTuple):
    """An inclusive range of blocks."""

    left: Ints
    top: Ints
    right: Ints
    bottom: Ints


@inlined
def bounds_of(a: Vec3, b: Vec3, c: Vec3) -> tuple[Vec2, Vec2]:
    """A box that also holds the snapped triangle."""
    low, high = minimum(minimum(a.xy, b.xy), c.xy), maximum(maximum(a.xy, b.xy), c.xy)
    return low - 1 / _SUBPIXELS, high + 1 / _SUBPIXELS


@inlined
def snap(corner: Vec3) -> Vec2:
    return rint(corner.xy * _SUBPIXELS)


@inlined
def snapped_area(a: Vec2, b: Vec2, c: Vec2) -> Doubles:
    """Twice the signed area of a snapped triangle, exactly."""
    return cross2(widen(b - a), widen(c - a))


@inlined
def blocks_of(tile: Tile, lens: Lens, a: Vec3, b: Vec3, c: Vec3) -> Blocks:
    low, high = bounds_of(a, b, c)
    low = maximum(-floor(lens.reach - low), tile.first) - tile.first
    high = minimum(floor(high + lens.reach), tile.last) - tile.first
    shift = lowest_bit(BLOCK_HEIGHT)
    return Blocks(Ints(low.x) >> 2, Ints(low.y) >> shift, Ints(high.x) >> 2, Ints(high.y) >> shift)


@inlined
def set_up_edges(equations: Equations, tile: Tile, lens: Lens, a: Vec3, b: Vec3, c: Vec3) -> Mask:
    """Returns which triangles have any area.

    Samples lie whole pixels apart, so the part of an edge function below one pixel's step never changes
    its sign, and can be dropped. What is left fits 32 bits for triangles of any size.
    """
    origin = tile.first * _SUBPIXELS
    corners = snap(a) - origin, snap(b) - origin, snap(c) - origin
    area = snapped_area(corners[0], corners[1], corners[2])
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
        store(equations.step_x, edge * WIDTH, step_x)
        store(equations.step_y, edge * WIDTH, step_y)
        best = start + maximum(step_x, 0) * (BLOCK_WIDTH - 1) + maximum(step_y, 0) * (BLOCK_HEIGHT - 1)
        if lens.planes == 1:
            store(equations.start, edge * WIDTH, start)
        else:
            eighths = Ints(exact - whole * _SUBPIXELS) >> 5
            for plane in range(lens.planes):
                moved = eighths + step_x * lens.offsets[2 * plane] + step_y * lens.offsets[2 * plane + 1]
                store(equations.start, (3 * plane + edge) * WIDTH, start + (moved >> 3))
            best += ((abs(step_x) + abs(step_y)) * 3 + 7) >> 3
        store(equations.best, edge * WIDTH, best)
    return area != 0


@inlined
def find_rows(equations: Equations, tile: Tile, blocks: Blocks) -> Mask:
    """Returns which triangles may touch any row. A long thin one misses most of the tiles in its box."""
    a, b, c = (
        _best_in_row(equations, blocks, 0),
        _best_in_row(equations, blocks, 1),
        _best_in_row(equations, blocks, 2),
    )
    down_a, down_b, down_c = (
        load(equations.step_y, 0),
        load(equations.step_y, WIDTH),
        load(equations.step_y, 2 * WIDTH),
    )
    rows = Ints(0)
    for row in range(tile.block_rows):
        rows |= where(((a | b | c) >= 0) & (blocks.top <= row) & (blocks.bottom >= row), Ints(1) << row, 0)
        a, b, c = a + down_a * BLOCK_HEIGHT, b + down_b * BLOCK_HEIGHT, c + down_c * BLOCK_HEIGHT
    store(equations.rows, 0, rows)
    return rows != 0


@inlined
def _best_in_row(equations: Equations, blocks: Blocks, edge: int) -> Ints:
    """An edge function's greatest value in the tile's first row of blocks, within each triangle's columns."""
    step = load(equations.step_x, edge * WIDTH)
    return load(equations.best, edge * WIDTH) + step * (
        where(step > 0, blocks.right, blocks.left) * BLOCK_WIDTH
    )


@inlined
def set_up_depth(equations: Equations, tile: Tile, lens: Lens, a: Vec3, b: Vec3, c: Vec3) -> None:
    """The plane of nearness. It is found in float64, as a far pixel's is tiny beside a near corner's."""
    corner = widen(a)
    normal = cross(widen(b) - corner, widen(c) - corner)
    slope = normal.xy * (-1 / normal.z)
    base = Floats(corner.z + dot(slope, widen(tile.first) - corner.xy))
    slope_x, slope_y = Floats(slope.x), Floats(slope.y)
    store(equations.slope, 0, slope_x)
    store(equations.slope, WIDTH, slope_y)
    for plane in range(lens.planes):
        offset = lens.shifts[plane]
        store(equations.base, plane * WIDTH, base + slope_x * offset.x + slope_y * offset.y)
    store(equations.middle, 0, base + (slope_x * (BLOCK_WIDTH - 1) + slope_y * (BLOCK_HEIGHT - 1)) * 0.5)
    # No sample lies at the very edge of its block, which leaves room for rounding the slopes' part.
    spread = (abs(slope_x) * BLOCK_WIDTH + abs(slope_y) * BLOCK_HEIGHT) * 0.5
    store(equations.spread, 0, spread + abs(base) * _ROUNDING)
    store(equations.limits, 0, smallest(Vec3(a.z, b.z, c.z)))
    store(equations.limits, WIDTH, largest(Vec3(a.z, b.z, c.z)))
