"""The rays through a tile's pixels, in terms that hold for every lens."""

from veduta.raster.hits import TILE_PIXELS, Tile
from veduta.raster.lens import BLOCK_HEIGHT, BLOCK_WIDTH, TILE_HEIGHT, TILE_WIDTH, Lens
from veduta.raster.raymap import RayMap, Rays, pinholes_of, unpack_rays
from veduta.simd import (
    WIDTH,
    Floats,
    Ints,
    Vec2,
    Vec3,
    after,
    dot,
    inlined,
    load,
    load_vec3,
    lowest_bit,
    splat,
)


@inlined
def number_of(tile: Tile, lens: Lens) -> int:
    return tile.top // TILE_HEIGHT * lens.tiles_across + tile.left // TILE_WIDTH


@inlined
def block_rays(rays: RayMap, tile: int, block: int) -> Rays:
    at, steps = 3 * (tile * TILE_PIXELS + block * WIDTH), rays.steps
    direction = load_vec3(rays.directions, at, WIDTH)
    return unpack_rays(direction, load(steps, at), load(steps, at + WIDTH), load(steps, at + 2 * WIDTH))


@inlined
def pixel_rays(tile: Tile, lens: Lens, column: Ints, row: Ints) -> Rays:
    """Of a bent lens. `column` and `row` are within the tile."""
    start = 3 * TILE_PIXELS * number_of(tile, lens)
    directions, steps = after(lens.rays.directions, start), after(lens.rays.steps, start)
    block = (row >> lowest_bit(BLOCK_HEIGHT)) * WIDTH + (column >> 2)
    at = block * (3 * WIDTH) + (row & (BLOCK_HEIGHT - 1)) * BLOCK_WIDTH + (column & (BLOCK_WIDTH - 1))
    direction = Vec3(directions[at], directions[at + WIDTH], directions[at + 2 * WIDTH])
    return unpack_rays(direction, steps[at], steps[at + WIDTH], steps[at + 2 * WIDTH])


@inlined
def screen_point(tile: Tile, lens: Lens, column: Ints, row: Ints) -> Vec3:
    """Pixels' centres, as `lens.back_from_screen` takes them."""
    if lens.is_bent:
        return pixel_rays(tile, lens, column, row).direction
    return Vec3(tile.first.x + Floats(column), tile.first.y + Floats(row), 1)


@inlined
def straighten(
    tile: Tile, lens: Lens, column: Ints, row: Ints, a: Vec3, b: Vec3, c: Vec3
) -> tuple[Vec2, Vec3, Vec3, Vec3]:
    """Pixels' centres, and three vectors from `screen_from_local` as (x w, y w, w) on the same screen.

    Through a bent lens, each lane has the screen of its own pixel's pinhole.
    """
    if not lens.is_bent:
        return tile.first + Vec2(Floats(column), Floats(row)), a, b, c
    pinholes = pinholes_of(pixel_rays(tile, lens, column, row))
    return splat(Vec2(0, 0)), seen_by(pinholes, a), seen_by(pinholes, b), seen_by(pinholes, c)


@inlined
def seen_by(pinholes: tuple[Vec3, Vec3, Vec3], vector: Vec3) -> Vec3:
    return Vec3(dot(pinholes[0], vector), dot(pinholes[1], vector), dot(pinholes[2], vector))
