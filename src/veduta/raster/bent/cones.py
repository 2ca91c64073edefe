"""Cones of directions, around the samples of a block or a tile, and around shapes.

A cone is a ball that holds unit vectors, so two overlap as balls do. That needs no angles, stays precise for
narrow ones, and reaches round the whole sphere.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from veduta.raster.aiming import number_of
from veduta.raster.drawing import Drawing, Sighting
from veduta.raster.hits import MAX_BLOCK_ROWS, MAX_BLOCKS, Tile
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Int32,
    Mask,
    Single,
    Struct,
    Vec3,
    bits,
    compress,
    count_bits,
    dot,
    inlined,
    lane_index,
    load,
    load_vec3,
    maximum,
    normalize,
    splat,
    sqrt,
    store,
    sum_lanes,
    where,
)

#: The radius of a cone that holds every direction.
EVERYWHERE = 4.0
#: More than float32 can move a unit vector.
SLACK = 2e-6
#: Arrays of cones are [group][x, y, z, radius, pitch][lane].
CONE_FIELDS = 5

# A little under a quarter turn. A wider cone is not convex.
_WIDEST_CONVEX = 1.4


class Cones(NamedTuple):
    axis: Vec3  # NaN, if it holds nothing
    radius: Floats


class Beams(NamedTuple):
    """The samples of blocks or tiles."""

    cones: Cones
    pitch: Floats  # the greatest angle that one of their pixels spans


class BlockList(Struct):
    count: int
    blocks: Annotated[Array[Int32], MAX_BLOCKS + WIDTH]


#: Which blocks of a row are not known to hide a cluster: (context, tile, row, its sighting).
Openings = Callable[[Any, Tile, int, Sighting], Mask]


@inlined
def load_beams(cones: Array[Single], group: int) -> Beams:
    at = group * CONE_FIELDS * WIDTH
    return Beams(Cones(load_vec3(cones, at, WIDTH), load(cones, at + 3 * WIDTH)), load(cones, at + 4 * WIDTH))


@inlined
def beam_at(cones: Array[Single], index: int) -> Beams:
    """One beam, in every lane."""
    at = _place_of(index)
    axis = Vec3(Floats(cones[at]), Floats(cones[at + WIDTH]), Floats(cones[at + 2 * WIDTH]))
    return Beams(Cones(axis, Floats(cones[at + 3 * WIDTH])), Floats(cones[at + 4 * WIDTH]))


@inlined
def store_beam(cones: Array[Single], index: int, axis: Vec3, radius: float, pitch: float) -> None:
    at = _place_of(index)
    cones[at], cones[at + WIDTH], cones[at + 2 * WIDTH] = axis.x[0], axis.y[0], axis.z[0]
    cones[at + 3 * WIDTH], cones[at + 4 * WIDTH] = radius, pitch


@inlined
def _place_of(index: int) -> int:
    return index // WIDTH * CONE_FIELDS * WIDTH + index % WIDTH


@inlined
def widened(beams: Beams, pixels: Floats | float) -> Cones:
    """The directions within so many pixels of the samples."""
    return Cones(beams.cones.axis, beams.cones.radius + beams.pitch * pixels)


@inlined
def overlap(a: Cones, b: Cones) -> Mask:
    apart, reach = a.axis - b.axis, a.radius + b.radius
    return dot(apart, apart) <= reach * reach


@inlined
def distance(a: Vec3, b: Vec3) -> Floats:
    return sqrt(dot(a - b, a - b))


@inlined
def mean_direction(directions: Vec3) -> Vec3:
    """Of all lanes, in every lane."""
    x, y, z = sum_lanes(directions.x), sum_lanes(directions.y), sum_lanes(directions.z)
    return normalize(Vec3(Floats(x), Floats(y), Floats(z)))


@inlined
def cones_around(a: Vec3, b: Vec3, c: Vec3) -> Cones:
    """Around triangles, from the unit directions of their corners."""
    axis = normalize(a + b + c)
    radius = sqrt(maximum(maximum(dot(a - axis, a - axis), dot(b - axis, b - axis)), dot(c - axis, c - axis)))
    return Cones(axis, where(dot(axis, axis) > 0.5, convex(radius), EVERYWHERE))


@inlined
def convex(radius: Floats) -> Floats:
    """The radius of a cone that also holds all that lies between the directions of the given one."""
    return where(radius < _WIDEST_CONVEX, radius, EVERYWHERE)


@inlined
def cones_of_balls(centre: Vec3, radius: Floats) -> Cones:
    sine = radius / sqrt(dot(centre, centre))
    chord = sine * sqrt(2 / (1 + sqrt(1 - sine * sine))) * (1 + 1e-4)
    return Cones(normalize(centre), where(sine < 0.999, chord, EVERYWHERE))


@inlined
def cone_of(drawing: Drawing, cluster: int) -> Cones:
    """In every lane."""
    return Cones(splat(drawing.cones[cluster].axis), Floats(drawing.cones[cluster].radius))


@inlined
def list_blocks(
    found: BlockList,
    tile: Tile,
    drawing: Drawing,
    cluster: int,
    pixels: float,
    openings: Openings,
    context: Any,
) -> None:
    """List the blocks in which a cluster may show, if it reaches so many pixels past its cone."""
    lens, cone, count = drawing.lens, cone_of(drawing, cluster), 0
    first = number_of(tile, lens) * MAX_BLOCK_ROWS
    for row in range(tile.block_rows):
        blocks = widened(load_beams(lens.rays.block_cones, first + row), pixels)
        touched = overlap(blocks, cone)
        touched &= openings(context, tile, row, drawing.sightings[cluster])
        store(found.blocks, count, compress(row * WIDTH + lane_index(), touched))
        count += count_bits(bits(touched))
    found.count = count
