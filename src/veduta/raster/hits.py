"""A tile of the hit buffer: the nearest triangle at each sample, and a coarse copy of its depth."""

from typing import Annotated, Any

from veduta.raster.lens import BLOCK_HEIGHT, BLOCK_WIDTH, MAX_PLANES, TILE_HEIGHT, TILE_WIDTH, Lens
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
    Uniform2,
    Vec2,
    deinterleave,
    inlined,
    lane_index,
    load,
    load_strided,
    local,
    maximum,
    minimum,
    store,
    where,
)

MAX_BLOCK_ROWS = TILE_HEIGHT // BLOCK_HEIGHT
MAX_BLOCKS = MAX_BLOCK_ROWS * WIDTH
TILE_PIXELS = TILE_WIDTH * TILE_HEIGHT
NOTHING = -1


class Tile(Struct):
    """Blocks are numbered in rows of WIDTH. Samples just outside the picture may be drawn too."""

    left: int  # in pixels
    top: int
    width: int  # of the part within the picture
    height: int
    first: Uniform2  # the screen coordinates of its first and last pixels
    last: Uniform2
    block_rows: int
    planes: int
    worker: int
    layer: int  # how many see-through layers of this tile lie in front of this one
    is_see_through: bool  # whether it is one of those itself
    is_empty: bool  # if so, the arrays have not been written
    has_ceiling: bool
    nearness: Annotated[Array[Single], MAX_PLANES * TILE_PIXELS]  # [block][plane][lane]
    triangle: Annotated[Array[Int32], MAX_PLANES * TILE_PIXELS]
    farthest: Annotated[Array[Floats], MAX_BLOCK_ROWS]  # for each block, no nearer than any of its samples
    ceiling: Annotated[Array[Single], MAX_BLOCKS]  # for each block, nothing nearer than this is wanted


class _Row(Struct):
    blocks: Annotated[Array[Floats], WIDTH]


@inlined
def place_tile(tile: Tile, lens: Lens, left: int, top: int) -> None:
    tile.left, tile.top, tile.planes, tile.has_ceiling = left, top, lens.planes, False
    tile.width, tile.height = min(TILE_WIDTH, lens.width - left), min(TILE_HEIGHT, lens.height - top)
    tile.first = Vec2(left - lens.middle_x, top - lens.middle_y)
    tile.last = tile.first + Vec2(tile.width - 1, tile.height - 1)
    tile.block_rows = (tile.height + BLOCK_HEIGHT - 1) // BLOCK_HEIGHT


@inlined
def pixels_of(block: int) -> tuple[Ints, Ints]:
    """The column and row, within the tile, of each lane of a block."""
    x = (lane_index() & (BLOCK_WIDTH - 1)) + block % WIDTH * BLOCK_WIDTH
    return x, (lane_index() >> 2) + block // WIDTH * BLOCK_HEIGHT


@inlined
def load_pixel_row(blocks: Array[Any], planes: int, plane: int, x: int, y: int) -> Any:
    """WIDTH pixels in a row, from an array of [block][plane][lane]. `x` is a multiple of WIDTH."""
    block = y // BLOCK_HEIGHT * WIDTH + x // BLOCK_WIDTH
    return load_strided(
        blocks, (block * planes + plane) * WIDTH + y % BLOCK_HEIGHT * BLOCK_WIDTH, planes * WIDTH
    )


@inlined
def clear(tile: Tile) -> None:
    for row in range(tile.block_rows):
        tile.farthest[row] = Floats(-INFINITY)
    for start in range(0, tile.block_rows * WIDTH * tile.planes * WIDTH, WIDTH):
        store(tile.nearness, start, Floats(-INFINITY))
        store(tile.triangle, start, Ints(NOTHING))


@inlined
def keep_nearest(tile: Tile, at: int, inside: Mask, nearness: Floats, triangle: int) -> None:
    """The depth test, for WIDTH samples from `at` on. Of two at the same depth, the earlier stays."""
    before = load(tile.nearness, at)
    wins = inside & (nearness > before)
    # Not `where(wins, ...)`: that becomes a masked store, which the next triangle's load must wait for.
    store(tile.nearness, at, maximum(where(inside, nearness, -INFINITY), before))
    store(tile.triangle, at, where(wins, triangle, load(tile.triangle, at)))


@inlined
def refresh_farthest(tile: Tile) -> None:
    """Bring the coarse depth up to date."""
    blocks = local(_Row).blocks
    for row in range(tile.block_rows):
        for i in range(WIDTH):
            start = (row * WIDTH + i) * tile.planes * WIDTH
            farthest = load(tile.nearness, start)
            if tile.planes > 1:  # four or five, in a loop of constant length that unrolls
                for plane in range(1, MAX_PLANES):
                    farthest = minimum(
                        farthest, load(tile.nearness, start + min(plane, tile.planes - 1) * WIDTH)
                    )
            blocks[i] = farthest
        # Each round halves both the number of values and the lanes that a block has in them.
        count = WIDTH
        while count > 1:
            count >>= 1
            for i in range(count):
                even, odd = deinterleave(blocks[2 * i], blocks[2 * i + 1])
                blocks[i] = minimum(even, odd)
        tile.farthest[row] = blocks[0]


@inlined
def is_before(nearness: Floats, triangle: Ints, other_nearness: Floats, other: Ints) -> Mask:
    """Of two at the same depth, the later is in front, as a painter would leave them."""
    return (nearness > other_nearness) | ((nearness == other_nearness) & (triangle > other))
