"""Small points, with a point in each lane.

Each looks at the few samples that it can cover. Those that pass the depth test are listed, and are then
written one at a time, since two lanes may want the same sample.
"""

from typing import Annotated

from veduta.raster.hits import Tile
from veduta.raster.lens import BLOCK_HEIGHT, BLOCK_WIDTH, MAX_PLANES, Lens
from veduta.raster.marks import Marks
from veduta.raster.strokes import in_point, within_tile
from veduta.raster.support import Support, gather_footing, rest_on
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Int32,
    Ints,
    Single,
    Struct,
    Vec2,
    bits,
    compress,
    count_bits,
    floor,
    greatest,
    inlined,
    lane_index,
    local,
    lowest_bit,
    maximum,
    store,
    where,
)

#: The widest point that is drawn this way, in pixels. Wider ones are quicker by blocks.
WIDEST_SPLAT = 3

_MOST_WINNERS = (MAX_PLANES * WIDEST_SPLAT * WIDEST_SPLAT + 1) * WIDTH


class _Winners(Struct):
    sample: Annotated[Array[Int32], _MOST_WINNERS]
    nearness: Annotated[Array[Single], _MOST_WINNERS]
    number: Annotated[Array[Int32], _MOST_WINNERS]


@inlined
def draw_splats(tile: Tile, lens: Lens, support: Support, points: Marks, first: int) -> None:
    """Draw the points numbered from `first` on."""
    centre, radius, last = (
        within_tile(tile, points.start),
        points.radius,
        Vec2(tile.width - 1, tile.height - 1),
    )
    beyond = maximum(centre - last, -centre)
    valid = points.valid & (maximum(beyond.x, beyond.y) <= radius + lens.reach)
    if not bits(valid):
        return
    span = -int(floor(-2 * greatest(where(valid, radius, 0.0))))
    winners, number, count = local(_Winners), first + lane_index(), 0
    for plane in range(lens.planes):
        middle = centre - lens.shifts[plane]
        corner = floor(middle - radius) + 1
        for row in range(span):
            for column in range(span):
                pixel = corner + Vec2(column, row)
                x, y, offset = Ints(pixel.x), Ints(pixel.y), pixel - middle
                inside = valid & in_point(offset, radius, points.is_square)
                inside &= ((x | y) >= 0) & (x < tile.width) & (y < tile.height)
                at, nearness = where(inside, _sample_at(x, y, lens.planes, plane), 0), points.start.z
                if support.is_present:
                    nearness = rest_on(gather_footing(support, at), nearness, offset, radius)
                wins = inside & (nearness >= tile.nearness[at]) & (nearness > -INFINITY)
                store(winners.sample, count, compress(at, wins))
                store(winners.nearness, count, compress(nearness, wins))
                store(winners.number, count, compress(number, wins))
                count += count_bits(bits(wins))
    for i in range(count):
        sample, value, point = winners.sample[i], winners.nearness[i], winners.number[i]
        held_value, held = tile.nearness[sample], tile.triangle[sample]
        # Arithmetic and not a branch, which would often be mispredicted.
        replaces = (value > held_value) | ((value == held_value) & (point > held))
        tile.nearness[sample], tile.triangle[sample] = (
            max(value, held_value),
            held + (point - held) * replaces,
        )


@inlined
def _sample_at(x: Ints, y: Ints, planes: int, plane: int) -> Ints:
    block = (y >> lowest_bit(BLOCK_HEIGHT)) * WIDTH + (x >> 2)
    return (
        block * (planes * WIDTH)
        + plane * WIDTH
        + (y & (BLOCK_HEIGHT - 1)) * BLOCK_WIDTH
        + (x & (BLOCK_WIDTH - 1))
    )
