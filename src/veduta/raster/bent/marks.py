"""What drawing points and drawing segments share."""

from typing import NamedTuple

from veduta.raster.bent.coverage import is_uncut
from veduta.raster.hits import Tile, pixels_of
from veduta.raster.lens import Lens
from veduta.raster.raymap import Projection
from veduta.raster.strokes import NUDGE_X, NUDGE_Y
from veduta.raster.support import Support, load_footing, rest_on
from veduta.simd import (
    INFINITY,
    Floats,
    Mask,
    Vec2,
    Vec3,
    call_kernel,
    dot,
    inlined,
    local,
    rint,
    splat,
    sqrt,
)


class Canvas(NamedTuple):
    """Where one instance's marks are drawn. Their view space is multiplied by `scale`."""

    tile: Tile
    lens: Lens
    support: Support
    scale: float


@inlined
def depth_of(lens: Lens, point: Vec3) -> Floats:
    return sqrt(dot(point, point)) if lens.rays.is_radial else -point.z


@inlined
def land(canvas: Canvas, point: Vec3) -> Vec2:
    """Where points lie, in pixels from the tile's corner; NaN for those that the lens cannot see."""
    projection, stage = local(Projection), canvas.lens.rays.project
    projection.point, projection.left, projection.top = point, canvas.tile.left, canvas.tile.top
    call_kernel(stage.entry, projection, stage.data)
    return projection.pixel


@inlined
def shift_of(lens: Lens, plane: int) -> Vec2:
    """From pixels' centres to their samples, as marks see those."""
    return splat(lens.shifts[plane]) + Vec2(NUDGE_X, NUDGE_Y)


@inlined
def centres_of(block: int) -> Vec2:
    column, row = pixels_of(block)
    return Vec2(Floats(column), Floats(row))


@inlined
def wrapped(lens: Lens, offset: Vec2) -> Vec2:
    """An offset in the picture, by the shorter way round a panorama."""
    if lens.rays.period:
        return Vec2(offset.x - rint(offset.x * (1 / lens.rays.period)) * lens.rays.period, offset.y)
    return offset


@inlined
def rested(
    canvas: Canvas, at: int, inside: Mask, depth: Floats, offset: Vec2, radius: Floats
) -> tuple[Mask, Floats]:
    """Which of the samples that a mark covers it may show in, and its nearness there."""
    nearness = canvas.scale / depth
    inside &= is_uncut(canvas.lens, nearness)
    if canvas.support.is_present:
        nearness = rest_on(load_footing(canvas.support, at), nearness, offset, radius)
    return inside & (nearness > -INFINITY), nearness
