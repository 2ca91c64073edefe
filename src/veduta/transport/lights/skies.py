"""Drawing directions from a panorama, and weighing the rays that find it by themselves.

A cell lies between the centres of four texels, and within it the density is bilinear, as the radiance is.
So a sun of one texel gives no noise, and the four texels that a ray fetches tell its density too. Only
the excess over the mean brightness is drawn, as bounces find the rest well (Karlík et al. 2019).
"""

import math
from math import pi
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.images.resampling import Pixels
from veduta.shading.panoramas import own_coordinates
from veduta.shading.prefiltering import fill_border
from veduta.shading.scattering.choice import brightness
from veduta.shading.surface import Batch
from veduta.shading.warps import on_circle, power_heuristic
from veduta.simd import (
    INFINITY,
    Array,
    Floats,
    Ints,
    Matrix,
    Reference,
    Single,
    Stage,
    Struct,
    Uniform3,
    Vec2,
    Vec3,
    floor,
    gather_rows,
    inlined,
    kernel,
    maximum,
    mix,
    saturate,
    splat,
    sqrt,
    transform_direction,
    where,
)
from veduta.transport.lights.stages import Offer, Sighting, Source
from veduta.transport.lights.tables import Table, draw, draw_in_row, table_of

_FLAT = 1e-5  # a panorama with less than this share of its light above the mean is left to bounces
_SUNNY = 0.95  # the length of the mean of the directions that are drawn


class SkyMap(Struct):
    """A panorama of width × height texels has width × (height + 1) cells, half as high at the poles."""

    width: int
    height: int
    texels: Array[Uniform3]  # with a border, as in `Levels`
    is_black: bool
    is_drawn: bool
    is_sunny: bool  # what is drawn comes from about one direction
    color: Uniform3  # the mean radiance
    mean: Single  # of the brightness: the sum of the channels
    scales: Array[Single]  # for each row of cells: density × the sine from the pole, for a unit of excess
    rows: Table
    columns: Table


class _Sky(Struct):
    map: Reference[SkyMap]
    world_from_map: Matrix
    map_from_world: Matrix
    intensity: Single


class _Even(Struct):
    radiance: Uniform3


class _Cell(NamedTuple):
    top_left: Vec3
    top_right: Vec3
    bottom_left: Vec3
    bottom_right: Vec3


def sky_map(pixels: Pixels, *, is_drawn: bool = True) -> SkyMap:
    """From (H, W, 3) radiance. Unless `is_drawn`, only bounces will find it."""
    height, width = pixels.shape[:2]
    texels = np.zeros(((height + 2) * (width + 2) + 1, 3), np.float32)  # rows are read past their ends
    bordered = texels[:-1].reshape(height + 2, width + 2, 3)
    bordered[1:-1, 1:-1] = pixels
    fill_border(bordered)
    sums = bordered[..., 0] + bordered[..., 1] + bordered[..., 2]
    edges = np.clip(np.arange(height + 2) - 0.5, 0, height) * (pi / height)
    sines = np.sin((edges[:-1] + edges[1:]) / 2)
    sizes = sines * np.diff(edges) * (2 * pi / width)
    bands = -np.diff(np.cos(np.linspace(0, pi, height + 1)))
    color = bands @ (np.ones(width, np.float32) @ pixels) / (2 * width)
    mean = color.sum()
    excess = _by_cell(np.maximum(sums - np.float32(mean), 0))
    by_row = excess.sum(axis=1, dtype=np.float64) * sizes
    is_drawn = is_drawn and by_row.sum() > max(_FLAT * 4 * pi * mean, 1e-30)
    sky = SkyMap(width=width, height=height, texels=texels, is_black=not mean, is_drawn=is_drawn, mean=mean)
    sky.update(
        color=color.tolist(), scales=(sines / (by_row.sum() if is_drawn else math.inf)).astype(np.float32)
    )
    if is_drawn:
        sky.update(rows=table_of(by_row[None], 4096), columns=table_of(excess))
        turns, heights = np.exp(np.arange(width) * (2j * pi / width)), np.cos((edges[:-1] + edges[1:]) / 2)
        level = np.einsum("rc,c,r->", excess, turns, sines * sizes)
        sky.is_sunny = math.hypot(abs(level), by_row @ heights) > _SUNNY * by_row.sum()
    return sky


def _by_cell(bordered: Pixels) -> Pixels:
    """The mean over each cell of what is bilinear between texels."""
    along = (bordered[:, :-2] + bordered[:, 1:-1]) / 2
    along[[0, -1]] = (along[[0, -1]] + along[[1, -2]]) / 2
    return np.asarray((along[:-1] + along[1:]) / 2)


def placed_sky(
    sky: SkyMap, world_from_map: NDArray[np.float64], intensity: float
) -> tuple[Stage, list[Source]]:
    """`Lights.sky`, and any source that goes with it."""
    if sky.is_black or not intensity:
        return Stage(), []
    turn = np.pad(world_from_map[:3, :3], (0, 1))
    placed = _Sky(
        map=sky, world_from_map=turn[:3].tolist(), map_from_world=turn.T[:3].tolist(), intensity=intensity
    )
    # Among several lamps, a second sample costs a quarter more time, and takes away nearly half the noise.
    source = Source(stage=Stage(_offer_map, placed), doublings=0 if sky.is_sunny else 1)
    return Stage(_see_map, placed), [source] if sky.is_drawn else []


def even_sky(radiance: Uniform3) -> Stage:
    """`Lights.sky` for one colour. It needs no source, as no way to draw it beats the BSDF's."""
    return Stage(_see_even, _Even(radiance=radiance))


@kernel
def _see_even(sightings: Array[Sighting], groups: int, sky: _Even) -> None:
    for group in range(groups):
        sightings[group].radiance = splat(sky.radiance)


@kernel
def _see_map(sightings: Array[Sighting], groups: int, sky: _Sky) -> None:
    for group in range(groups):
        sighting = sightings[group]
        own = transform_direction(sky.map_from_world, sighting.direction)
        at = own_coordinates(own) * Vec2(sky.map.width, sky.map.height) + 0.5
        corner = floor(at)
        cell, within = _cell_at(sky.map, Ints(corner.y), Ints(corner.x)), at - corner
        density = _density(sky.map, cell, Ints(corner.y), within, sqrt(own.x * own.x + own.z * own.z))
        weight = power_heuristic(sighting.density, density)
        sighting.radiance = _radiance(cell, within) * (sky.intensity * weight)


@kernel
def _offer_map(batch: Batch, offers: Array[Offer], sky: _Sky) -> None:
    for group in range(batch.groups):
        offer = offers[group]
        row, down = draw(sky.map.rows, offer.random.y)
        column, across = draw_in_row(sky.map.columns, row, offer.random.x)
        cell = _cell_at(sky.map, row, column)
        within = _in_cell(sky.map, cell, row, Vec2(across, down))
        longitude = on_circle((Floats(column) + within.x - 0.5) * (1 / sky.map.width) - 0.5)
        from_pole = on_circle((Floats(row) + within.y - 0.5) * (0.5 / sky.map.height))
        own = Vec3(longitude.y * from_pole.y, from_pole.x, -longitude.x * from_pole.y)
        density = _density(sky.map, cell, row, within, from_pole.y)
        is_lit = density > 1e-20
        offer.direction, offer.distance = transform_direction(sky.world_from_map, own), Floats(INFINITY)
        offer.light = _radiance(cell, within) * where(is_lit, sky.intensity / density, 0.0)
        offer.density = where(is_lit, density, 1.0)


@inlined
def _cell_at(sky: SkyMap, row: Ints, column: Ints) -> _Cell:
    first = row * (sky.width + 2) + column
    top_left, top_right = gather_rows(sky.texels, first, 2)
    bottom_left, bottom_right = gather_rows(sky.texels, first + (sky.width + 2), 2)
    return _Cell(top_left, top_right, bottom_left, bottom_right)


@inlined
def _radiance(cell: _Cell, within: Vec2) -> Vec3:
    top = mix(cell.top_left, cell.top_right, within.x)
    return mix(top, mix(cell.bottom_left, cell.bottom_right, within.x), within.y)


@inlined
def _excess(sky: SkyMap, cell: _Cell) -> tuple[Vec2, Vec2]:
    """At the (left, right) ends of the top and of the bottom."""
    top = Vec2(brightness(cell.top_left), brightness(cell.top_right))
    bottom = Vec2(brightness(cell.bottom_left), brightness(cell.bottom_right))
    return maximum(top - sky.mean, 0.0), maximum(bottom - sky.mean, 0.0)


@inlined
def _density(sky: SkyMap, cell: _Cell, row: Ints, within: Vec2, sine: Floats) -> Floats:
    top, bottom = _excess(sky, cell)
    ends = mix(top, bottom, within.y)
    density: Floats = mix(ends.x, ends.y, within.x) * sky.scales[row] / maximum(sine, 1e-9)
    return density


@inlined
def _in_cell(sky: SkyMap, cell: _Cell, row: Ints, random: Vec2) -> Vec2:
    top, bottom = _excess(sky, cell)
    start, end = where(row == 0, 0.5, 0.0), where(row == sky.height, 0.5, 1.0)
    upper, lower = top.x + top.y, bottom.x + bottom.y
    down = mix(start, end, _on_ramp(mix(upper, lower, start), mix(upper, lower, end), random.y))
    ends = mix(top, bottom, down)
    return Vec2(_on_ramp(ends.x, ends.y, random.x), down)


@inlined
def _on_ramp(first: Floats, last: Floats, random: Floats) -> Floats:
    """A point in 0-1 whose density runs linearly from `first` to `last`."""
    start = saturate(first / (first + last))
    return saturate(random / (start + sqrt(mix(start * start, (1 - start) * (1 - start), random))))
