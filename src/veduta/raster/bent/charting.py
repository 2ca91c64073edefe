"""Making the table of a lens."""

import math

import numpy as np

from veduta.raster.aiming import block_rays
from veduta.raster.bent.cones import CONE_FIELDS, SLACK, distance, mean_direction, store_beam
from veduta.raster.bent.keeping import kept_table
from veduta.raster.bent.samples import sample_direction
from veduta.raster.hits import MAX_BLOCKS, TILE_PIXELS, pixels_of
from veduta.raster.lens import FOUR_SAMPLES, OPENGL_SAMPLES, TILE_HEIGHT, TILE_WIDTH, Lens, make_lens
from veduta.raster.raymap import Projection, RayMap, Rays, can_see, pack_steps
from veduta.scene import Camera
from veduta.scene.optics import LensModel, direction_at, lens_model, pixel_of
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
    Floats,
    Mask,
    Stage,
    Task,
    Uniform2,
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
    least,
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
# In pixels: the step over which a direction's derivatives are taken.
_STEP, _LEAST_STEP = 3 / 8, 1e-9
# A tile is uneven if its pixels' solid angles differ by more than this factor.
_UNEVEN = 2.0
# A tile with a sample at a wider angle to its axis than this cosine's has no sides.
_WIDEST_SIDED = 0.2
_NAN = math.nan
# Every place in a pixel that may be sampled.
_SHIFTS = np.array([*FOUR_SAMPLES, *OPENGL_SAMPLES, (0, 0)], np.float32) / 8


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
    run_tasks(_chart_tile, lens.tiles, table, lens, model, _SHIFTS)
    return table


@kernel
def _project(projection: Projection, model: LensModel) -> None:
    x, y, is_seen = pixel_of(model, widen(projection.point))
    projection.pixel = where(is_seen, Vec2(Floats(x - projection.left), Floats(y - projection.top)), _NAN)


@kernel
def _chart_tile(task: Task, table: RayMap, lens: Lens, model: LensModel, shifts: Array[Uniform2]) -> None:
    tile, ahead, across = task.number, splat(Vec3(0, 0, 0)), splat(Vec3(0, 0, 0))
    left, top = tile % lens.tiles_across * TILE_WIDTH, tile // lens.tiles_across * TILE_HEIGHT
    coarsest, finest, largest, smallest = Floats(0), Floats(INFINITY), Floats(0), Floats(INFINITY)
    is_blind = Mask(0)
    for block in range(MAX_BLOCKS):
        column, row = pixels_of(block)
        is_inside = (left + column < lens.width) & (top + row < lens.height)
        _store_rays(table, tile, block, model, Doubles(left + column), Doubles(top + row), is_inside)
        rays = block_rays(table, tile, block)
        sees = can_see(rays)
        is_blind |= is_inside & ~sees
        unit, (narrowest, pitch) = where(sees, normalize(rays.direction), 0.0), _spans(rays)
        axis, pitch = mean_direction(unit), maximum(pitch, 0.0)
        radius = greatest(_farthest(rays, shifts, axis)) + SLACK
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
        _bound_tile(table, tile, shifts, mean_direction(ahead), mean_direction(across), greatest(coarsest))


@inlined
def _store_rays(
    table: RayMap, tile: int, block: int, model: LensModel, x: Doubles, y: Doubles, is_inside: Mask
) -> None:
    direction = by_x = by_y = splat(Vec3(_NAN, _NAN, _NAN))
    if bits(is_inside):
        centre, sees = _direction(model, x, y)
        sees &= is_inside
        direction = where(sees, splat(centre), _NAN)
        by_x = _derivative(model, x, y, 1.0, 0.0, centre, sees)
        by_y = _derivative(model, x, y, 0.0, 1.0, centre, sees)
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
def _farthest(rays: Rays, shifts: Array[Uniform2], axis: Vec3) -> Floats:
    """How far each pixel's samples lie from `axis`; 0 if it sees nothing."""
    farthest = Floats(0)
    for sample in range(len(shifts)):
        farthest = maximum(
            distance(sample_direction(rays, shifts[sample].x, shifts[sample].y, True), axis), farthest
        )
    return farthest


@inlined
def _bound_tile(
    table: RayMap, tile: int, shifts: Array[Uniform2], axis: Vec3, across: Vec3, pitch: float
) -> None:
    """A cone fits an oblong tile loosely, so it gets four sides too, unless it is very wide."""
    down = normalize(cross(axis, across))
    across = cross(down, axis)
    radius, height = Floats(0), Floats(1)
    low, high = splat(Vec2(INFINITY, INFINITY)), splat(Vec2(-INFINITY, -INFINITY))
    for block in range(MAX_BLOCKS):
        rays = block_rays(table, tile, block)
        for sample in range(len(shifts)):
            unit = sample_direction(rays, shifts[sample].x, shifts[sample].y, True)
            radius = maximum(distance(unit, axis), radius)
            tangents = Vec2(dot(unit, across), dot(unit, down)) / dot(unit, axis)
            low, high, height = (
                minimum(tangents, low),
                maximum(tangents, high),
                minimum(dot(unit, axis), height),
            )
    store_beam(table.tile_cones, tile, axis, greatest(radius) + SLACK, pitch)
    if least(height) > _WIDEST_SIDED:
        sides = table.tile_sides
        sides[4 * tile] = in_lane(normalize(across - axis * least(low.x)), 0)
        sides[4 * tile + 1] = in_lane(normalize(axis * greatest(high.x) - across), 0)
        sides[4 * tile + 2] = in_lane(normalize(down - axis * least(low.y)), 0)
        sides[4 * tile + 3] = in_lane(normalize(axis * greatest(high.y) - down), 0)
