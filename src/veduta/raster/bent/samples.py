"""The direction of every sample of the tile that a worker is drawing."""

from veduta.raster.aiming import block_rays, number_of
from veduta.raster.drawing import Drawing
from veduta.raster.hits import Tile
from veduta.raster.raymap import Rays, direction_within
from veduta.simd import WIDTH, Floats, Vec3, dot, greatest, inlined, maximum, normalize, sqrt


@inlined
def sample_direction(rays: Rays, x: float, y: float, is_radial: bool) -> Vec3:
    """The point at depth 1 that is seen (x, y) pixels from the centres."""
    direction = direction_within(rays, x, y)
    return normalize(direction) if is_radial else direction


@inlined
def aim_samples(tile: Tile, drawing: Drawing) -> None:
    """Unfold the table, which holds only pixels: one of all samples would be slower to read."""
    lens, aim, longest = drawing.lens, drawing.aims[tile.worker], Floats(1)
    number, planes, is_radial = number_of(tile, lens), lens.planes, lens.rays.is_radial
    for block in range(tile.block_rows * WIDTH):
        rays = block_rays(lens.rays, number, block)
        for plane in range(planes):
            shift = lens.shifts[plane]
            direction = sample_direction(rays, shift.x, shift.y, is_radial)
            aim.directions[block * planes + plane] = direction
            longest = maximum(dot(direction, direction), longest)
    aim.longest = sqrt(greatest(longest))
