"""The direction of every sample of the tile that a worker is drawing."""

from veduta.raster.aiming import block_rays, number_of
from veduta.raster.drawing import Drawing
from veduta.raster.hits import Tile
from veduta.raster.raymap import direction_within
from veduta.simd import WIDTH, Floats, dot, greatest, inlined, maximum, normalize, sqrt


@inlined
def aim_samples(tile: Tile, drawing: Drawing) -> None:
    """Unfold the table, which holds only pixels: one of all samples would be slower to read."""
    lens, aim, longest = drawing.lens, drawing.aims[tile.worker], Floats(1)
    number, planes, is_radial = number_of(tile, lens), lens.planes, lens.rays.is_radial
    for block in range(tile.block_rows * WIDTH):
        rays = block_rays(lens.rays, number, block)
        for plane in range(planes):
            shift = lens.shifts[plane]
            direction = direction_within(rays, shift.x, shift.y)
            if is_radial:
                direction = normalize(direction)
            aim.directions[block * planes + plane] = direction
            longest = maximum(dot(direction, direction), longest)
    aim.longest = sqrt(greatest(longest))
