"""Finding the lights that can reach a batch, WIDTH lights at a time.

Each light is bounded by a sphere (its range) and a cone (a spot's, or the half-space before an area
light). Neighbours are packed into rows of WIDTH, and each row has a sphere that is tested first.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta.shading.lamps import PackedLight
from veduta.shading.surface import BATCH_GROUPS, Batch
from veduta.simd import (
    WIDTH,
    Array,
    Exact3,
    Floats,
    Int32,
    Mask,
    Single,
    Stage,
    Struct,
    Vec3,
    bits,
    compress,
    count_bits,
    cross,
    direction_of,
    dot,
    greatest,
    inlined,
    kernel,
    largest,
    least,
    load,
    load_vec3,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store,
)

_SPHERE, _CONE = 4 * WIDTH, 5 * WIDTH  # the numbers in a row
_ROUNDING = 1e-6  # bounds grow by this share of the coordinates, which is more than float32 loses
_BOUNDLESS = 1e30


class Reaches(Struct):
    origin: Exact3  # in the world; the spheres are relative to it
    hulls: Array[Single]  # [row of rows][x, y, z, radius][lane]
    spheres: Array[Single]  # [row][x, y, z, radius][lane]; a spare lane has a negative radius
    cones: Array[Single]  # [row][x, y, z of the way back along the axis, cosine, sine][lane]
    lights: Array[Int32]  # [row][lane]


@kernel
def _add_reaching(batch: Batch, reaches: Reaches) -> None:
    """Append to the batch's lights all others that may reach its points.

    Those that have shadows start hidden, as at any point that they do not reach. That matters when the
    points have moved to their triangles' corners, for which no shadows are found.
    """
    middle, half = _bounds(batch, batch.eye - reaches.origin)
    known = count = batch.light_count
    for hull_row in range(len(reaches.hulls) // _SPHERE):
        rows = bits(_touches(reaches.hulls, hull_row, middle, half))
        while rows:
            row, rows = hull_row * WIDTH + lowest_bit(rows), rows & (rows - 1)
            is_near = _touches(reaches.spheres, row, middle, half)
            if bits(is_near):
                lights, chosen = (
                    load(reaches.lights, row * WIDTH),
                    is_near & _faces(reaches, row, middle, half),
                )
                for i in range(known):
                    chosen &= lights != batch.lights[i]
                store(batch.lights, count, compress(lights, chosen))
                count += count_bits(bits(chosen))
    batch.light_count = count
    for i in range(known * BATCH_GROUPS, count * BATCH_GROUPS):
        batch.arrivals[i].visibility = Floats(0)


@inlined
def _bounds(batch: Batch, shift: Exact3) -> tuple[Vec3, Vec3]:
    """The middle and half the size of a box about the batch's points, moved by `shift`."""
    lows = highs = batch.surfaces[0].position
    for group in range(1, batch.groups):
        position = batch.surfaces[group].position
        lows, highs = minimum(position, lows), maximum(position, highs)
    low = Exact3(least(lows.x), least(lows.y), least(lows.z))
    high = Exact3(greatest(highs.x), greatest(highs.y), greatest(highs.z))
    slack = largest(abs(low) + abs(high) + abs(shift)) * _ROUNDING
    return splat((low + high) * 0.5 + shift), splat((high - low) * 0.5 + slack)


@inlined
def _touches(spheres: Array[Single], row: int, middle: Vec3, half: Vec3) -> Mask:
    gap = maximum(abs(load_vec3(spheres, row * _SPHERE, WIDTH) - middle) - half, 0.0)
    radius = load(spheres, row * _SPHERE + 3 * WIDTH)
    return (dot(gap, gap) <= radius * radius) & (radius > 0)


@inlined
def _faces(reaches: Reaches, row: int, middle: Vec3, half: Vec3) -> Mask:
    """Whether the box reaches past the plane that touches the cone on the side nearest to it."""
    offset = middle - load_vec3(reaches.spheres, row * _SPHERE, WIDTH)
    backwards = load_vec3(reaches.cones, row * _CONE, WIDTH)
    cosine, sine = load(reaches.cones, row * _CONE + 3 * WIDTH), load(reaches.cones, row * _CONE + 4 * WIDTH)
    outwards = direction_of(cross(backwards, cross(offset, backwards))) * cosine + backwards * sine
    return dot(outwards, offset) <= dot(abs(outwards), half) + largest(abs(offset)) * _ROUNDING


def culling_stage(lights: Sequence[PackedLight]) -> Stage:
    """A stage (batch, data) that adds the lights which reach a batch; none if all reach everywhere."""
    if not any(light.inverse_range or light.ramp_slope or light.inverse_radius for light in lights):
        return Stage()
    radii = np.array([1 / light.inverse_range if light.inverse_range else _BOUNDLESS for light in lights])
    centres = np.array([light.position if light.stage else (np.nan,) * 3 for light in lights])
    origin = np.nanmean(centres, axis=0)
    centres = np.nan_to_num(centres - origin)
    radii += _ROUNDING * (radii + np.abs(centres).max(axis=1))
    rows = _rows(np.arange(len(lights)), centres)
    order = np.concatenate(rows)
    reaches = Reaches(
        origin=origin.tolist(),
        hulls=_in_lanes([_hull(centres[row], radii[row]) for row in rows]),
        spheres=_in_lanes(np.column_stack([centres, radii])[order]),
        cones=_in_lanes([_cone(lights[i]) for i in order]),
        lights=np.pad(order, (0, -len(order) % WIDTH)).astype(np.int32),
    )
    return Stage(_add_reaching, reaches)


def _rows(members: NDArray[np.intp], centres: NDArray[np.float64]) -> list[NDArray[np.intp]]:
    """Split lights into rows of neighbours, of which only the last may be short of WIDTH."""
    if len(members) <= WIDTH:
        return [members]
    points = centres[members]
    members = members[np.argsort(points[:, np.ptp(points, axis=0).argmax()], kind="stable")]
    half = math.ceil(len(members) / (2 * WIDTH)) * WIDTH
    return _rows(members[:half], centres) + _rows(members[half:], centres)


def _hull(centres: NDArray[np.float64], radii: NDArray[np.float64]) -> tuple[float, ...]:
    middle = (centres.min(axis=0) + centres.max(axis=0)) / 2
    return *middle, (np.linalg.norm(centres - middle, axis=1) + radii).max() * (1 + _ROUNDING)


def _cone(light: PackedLight) -> tuple[float, ...]:
    """All zeros, which exclude nothing, for a light that shines every way."""
    if light.inverse_radius:
        return *np.asarray(light.towards), 0, 1
    if light.ramp_slope:
        angle = 2 * math.asin(math.sqrt(light.outer_chord_squared) / 2)
        return *np.asarray(light.towards), math.cos(angle), math.sin(angle)
    return (0,) * 5


def _in_lanes(records: ArrayLike) -> NDArray[np.float32]:
    """(N, fields) as [row][field][lane], with −1 in the spare lanes."""
    table = np.clip(records, -1e38, 1e38)
    table = np.pad(table, ((0, -len(table) % WIDTH), (0, 0)), constant_values=-1)
    return np.ascontiguousarray(table.reshape(-1, WIDTH, table.shape[1]).swapaxes(1, 2), np.float32)
