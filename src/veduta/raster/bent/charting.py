"""Making the table of a lens."""

import math
from typing import Annotated

import numpy as np

from veduta.raster.aiming import block_rays
from veduta.raster.bent.cones import CONE_FIELDS, SLACK, convex, mean_direction, store_beam
from veduta.raster.bent.keeping import kept_table
from veduta.raster.hits import MAX_BLOCKS, TILE_PIXELS, pixels_of
from veduta.raster.lens import (
    BLOCK_HEIGHT,
    BLOCK_WIDTH,
    SAMPLE_REACH,
    TILE_HEIGHT,
    TILE_WIDTH,
    Lens,
    make_lens,
)
from veduta.raster.raymap import Projection, RayMap, Rays, can_see, direction_within, pack_steps
from veduta.scene import Camera
from veduta.scene.optics import LensModel, direction_at, lens_model, pixel_of
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
    Floats,
    Ints,
    Mask,
    Single,
    Stage,
    Struct,
    Task,
    Vec2,
    Vec3,
    Vector3,
    bits,
    cross,
    dot,
    greatest,
    in_lane,
    inlined,
    kernel,
    lane_index,
    least,
    load_strided,
    local,
    maximum,
    minimum,
    normalize,
    rsqrt,
    run_tasks,
    splat,
    sqrt,
    store,
    store_vec3,
    subroutine,
    where,
    widen,
)

_PIXEL_BYTES = 25
# A pixel's neighbours give its derivatives if the steps to them differ by less than this share.
_SMOOTH = 1 / 64
# In pixels: the step over which they are taken otherwise.
_STEP, _LEAST_STEP = SAMPLE_REACH, 1e-9
# A tile is uneven if its pixels' solid angles differ by more than this factor.
_UNEVEN = 2.0
# A tile with a sample at a wider angle to its axis than this cosine's has no sides.
_WIDEST_SIDED = 0.2
_NAN = math.nan
# A tile and a border of one pixel, row by row.
_GRID_WIDTH = TILE_WIDTH + 2
_GRID = -(-_GRID_WIDTH * (TILE_HEIGHT + 2) // WIDTH) * WIDTH


class _Grid(Struct):
    directions: Annotated[Array[Single], 3 * _GRID]  # [axis][pixel]; NaN where nothing is seen


def bend(pinhole: Lens, camera: Camera) -> Lens:
    """A camera's lens, from the pinhole that it resembles at its axis. Its screen is view space itself."""
    return pinhole.replace(
        is_bent=True,
        rays=ray_map(camera),
        near=camera.near or 0.0,
        far=camera.far or math.inf,
        screen_from_view=((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0)),
        back_from_screen=((-1, 0, 0, 0), (0, -1, 0, 0), (0, 0, -1, 0)),
    )


def ray_map(camera: Camera) -> RayMap:
    """The table of a camera that is not linear. It is shared, so leave it unchanged."""
    width, height = camera.size
    pixels = -(-width // TILE_WIDTH) * -(-height // TILE_HEIGHT) * TILE_PIXELS
    return kept_table((camera.optics, camera.size), _PIXEL_BYTES * pixels, lambda: _chart(camera))


def _chart(camera: Camera) -> RayMap:
    assert camera.optics is not None
    lens = make_lens(camera.pixel_from_view, (), camera.size, 1, False)
    model = lens_model(camera.optics)
    padded = -(-lens.tiles // WIDTH) * WIDTH
    table = RayMap(
        period=math.tau * camera.optics.fx if camera.model == "equirectangular" else 0,
        project=Stage(_project, model),
        is_uneven=np.zeros(lens.tiles, np.uint8),
        is_radial=camera.has_radial_depth,
        tile_cones=np.full(padded * CONE_FIELDS, np.nan, np.float32),
        tile_sides=np.zeros((4 * lens.tiles, 3), np.float32),
        finest=np.full(padded, np.inf, np.float32),
    )
    table.reserve(
        directions=3 * TILE_PIXELS * lens.tiles,
        steps=3 * TILE_PIXELS * lens.tiles,
        block_cones=CONE_FIELDS * MAX_BLOCKS * lens.tiles,
    )
    run_tasks(_chart_tile, lens.tiles, table, lens, model)
    return table


@kernel
def _project(projection: Projection, model: LensModel) -> None:
    x, y, is_seen = pixel_of(model, widen(projection.point))
    projection.pixel = where(is_seen, Vec2(Floats(x - projection.left), Floats(y - projection.top)), _NAN)


@kernel
def _chart_tile(task: Task, table: RayMap, lens: Lens, model: LensModel) -> None:
    tile, ahead, across = task.number, splat(Vec3(0, 0, 0)), splat(Vec3(0, 0, 0))
    left, top = tile % lens.tiles_across * TILE_WIDTH, tile // lens.tiles_across * TILE_HEIGHT
    coarsest, finest, largest, smallest = Floats(0), Floats(INFINITY), Floats(0), Floats(INFINITY)
    is_blind, grid = Mask(0), local(_Grid)
    _fill_grid(grid, lens, model, left, top)
    for block in range(MAX_BLOCKS):
        column, row = pixels_of(block)
        is_inside = (left + column < lens.width) & (top + row < lens.height)
        _store_rays(table, tile, block, grid, model, Doubles(left + column), Doubles(top + row), is_inside)
        rays = block_rays(table, tile, block)
        sees = can_see(rays)
        is_blind |= is_inside & ~sees
        unit, (narrowest, pitch) = where(sees, normalize(rays.direction), 0.0), _spans(rays)
        axis, pitch = mean_direction(unit), maximum(pitch, 0.0)
        radius = greatest(convex(_farthest(rays, axis))) + SLACK
        store_beam(
            table.block_cones,
            tile * MAX_BLOCKS + block,
            axis if bits(sees) else axis * _NAN,
            radius,
            greatest(pitch),
        )
        ahead, across = ahead + unit, across + where(sees, normalize(rays.by_x), 0.0)
        coarsest, finest = maximum(pitch, coarsest), minimum(narrowest, finest)
        largest, smallest = maximum(narrowest * pitch, largest), minimum(narrowest * pitch, smallest)
    table.finest[tile], table.is_uneven[tile] = (
        least(finest),
        greatest(largest) > _UNEVEN * least(smallest) or bits(is_blind) != 0,
    )
    if least(finest) < INFINITY:
        _bound_tile(table, tile, mean_direction(ahead), mean_direction(across), greatest(coarsest))


@inlined
def _fill_grid(grid: _Grid, lens: Lens, model: LensModel, left: int, top: int) -> None:
    for start in range(0, _GRID, WIDTH):
        row = Ints((Floats(start + lane_index()) + 0.5) * (1 / _GRID_WIDTH))
        x, y = left - 1 + (start + lane_index() - row * _GRID_WIDTH), top - 1 + row
        direction = splat(Vec3(_NAN, _NAN, _NAN))
        if bits((x <= lens.width) & (y <= lens.height)):
            found, sees = _direction(model, Doubles(x), Doubles(y))
            direction = where(sees, splat(found), _NAN)
        store_vec3(grid.directions, start, _GRID, direction)


@inlined
def _block_at(grid: _Grid, start: int) -> Vec3:
    return Vec3(
        load_strided(grid.directions, start, _GRID_WIDTH),
        load_strided(grid.directions, _GRID + start, _GRID_WIDTH),
        load_strided(grid.directions, 2 * _GRID + start, _GRID_WIDTH),
    )


@inlined
def _central_difference(grid: _Grid, start: int, stride: int) -> tuple[Vec3, Mask]:
    """And where it can be trusted."""
    following, preceding = _block_at(grid, start + stride), _block_at(grid, start - stride)
    slope, turn = (following - preceding) * 0.5, following + preceding - _block_at(grid, start) * 2
    return slope, dot(turn, turn) < dot(slope, slope) * (_SMOOTH * _SMOOTH)


@inlined
def _store_rays(
    table: RayMap,
    tile: int,
    block: int,
    grid: _Grid,
    model: LensModel,
    x: Doubles,
    y: Doubles,
    is_inside: Mask,
) -> None:
    start = (block // WIDTH * BLOCK_HEIGHT + 1) * _GRID_WIDTH + block % WIDTH * BLOCK_WIDTH + 1
    direction = where(is_inside, _block_at(grid, start), _NAN)
    sees = direction.z == direction.z
    by_x, is_smooth_across = _central_difference(grid, start, 1)
    by_y, is_smooth_down = _central_difference(grid, start, _GRID_WIDTH)
    is_rough = sees & ~(is_smooth_across & is_smooth_down)
    if bits(is_rough):
        centre = _direction(model, x, y)[0]
        by_x = where(is_rough, _derivative(model, x, y, 1.0, 0.0, centre, is_rough), by_x)
        by_y = where(is_rough, _derivative(model, x, y, 0.0, 1.0, centre, is_rough), by_y)
    by_x, by_y = where(sees, by_x, 0.0), where(sees, by_y, 0.0)
    at = 3 * (tile * TILE_PIXELS + block * WIDTH)
    store_vec3(table.directions, at, WIDTH, direction)
    for axis in range(3):
        store(table.steps, at + axis * WIDTH, pack_steps(by_x[axis], by_y[axis]))


@subroutine
def _direction(model: LensModel, x: Doubles, y: Doubles) -> tuple[Vector3[Doubles], Mask]:
    return direction_at(model, x, y)


@subroutine
def _derivative(
    model: LensModel, x: Doubles, y: Doubles, dx: float, dy: float, centre: Vector3[Doubles], pending: Mask
) -> Vec3:
    """The slope across a pixel's samples. At the rim of what the lens sees, a tangent could be infinite."""
    slope, step = splat(Vec3(0, 0, 0)), _STEP
    while bits(pending) and step > _LEAST_STEP:
        following, is_found = _direction(model, x + dx * step, y + dy * step)
        preceding, was_found = _direction(model, x - dx * step, y - dy * step)
        change = splat(where(is_found, following, centre) - where(was_found, preceding, centre))
        slope = where(pending, change * where(is_found & was_found, 0.5 / step, 1 / step), slope)
        pending, step = pending & ~(is_found | was_found), step / 16
    return slope


@inlined
def _spans(rays: Rays) -> tuple[Floats, Floats]:
    """Bounds on the least and the greatest angle that pixels span."""
    shrink = rsqrt(dot(rays.direction, rays.direction))
    unit = rays.direction * shrink
    x, y = cross(unit, rays.by_x) * shrink, cross(unit, rays.by_y) * shrink
    widest = sqrt(maximum(dot(x, x), dot(y, y)) + abs(dot(x, y)))
    return abs(dot(cross(x, y), unit)) / widest, widest


@inlined
def _corner(rays: Rays, number: int) -> Vec3:
    """The unit directions of a corner of the square that holds each pixel's samples."""
    return normalize(
        direction_within(rays, SAMPLE_REACH * (1 - 2 * (number & 1)), SAMPLE_REACH * (1 - (number & 2)))
    )


@inlined
def _farthest(rays: Rays, axis: Vec3) -> Floats:
    """How far each pixel's corners lie from `axis`; 0 if it sees nothing."""
    square = Floats(0)
    for corner in range(4):
        apart = _corner(rays, corner) - axis
        square = maximum(dot(apart, apart), square)
    return sqrt(square)


@inlined
def _bound_tile(table: RayMap, tile: int, axis: Vec3, across: Vec3, pitch: float) -> None:
    """A cone fits an oblong tile loosely, so it gets four sides too, unless it is very wide."""
    down = normalize(cross(axis, across))
    across = cross(down, axis)
    radius, height = Floats(0), Floats(1)
    low, high = splat(Vec2(INFINITY, INFINITY)), splat(Vec2(-INFINITY, -INFINITY))
    for block in range(MAX_BLOCKS):
        rays = block_rays(table, tile, block)
        radius = maximum(_farthest(rays, axis), radius)
        for corner in range(4):
            unit = _corner(rays, corner)
            tangents = Vec2(dot(unit, across), dot(unit, down)) / dot(unit, axis)
            low, high, height = (
                minimum(tangents, low),
                maximum(tangents, high),
                minimum(dot(unit, axis), height),
            )
    store_beam(table.tile_cones, tile, axis, greatest(convex(radius)) + SLACK, pitch)
    if least(height) > _WIDEST_SIDED:
        sides = table.tile_sides
        sides[4 * tile] = in_lane(normalize(across - axis * least(low.x)), 0)
        sides[4 * tile + 1] = in_lane(normalize(axis * greatest(high.x) - across), 0)
        sides[4 * tile + 2] = in_lane(normalize(down - axis * least(low.y)), 0)
        sides[4 * tile + 3] = in_lane(normalize(axis * greatest(high.y) - down), 0)
