"""The whole test for triangles that rays may hit: each lane has a ray and a triangle of its own.

Of a leaf's triangles, only one or two pass the first test. Gathering those of many rays fills the lanes.
"""

from typing import Annotated

from veduta.simd import (
    WIDTH,
    Array,
    Int32,
    Single,
    Struct,
    Vec2,
    bits,
    inlined,
    lane_index,
    load,
    load_vec3,
    lowest_bit,
    where,
)
from veduta.spatial.bvh import owner_of
from veduta.spatial.triangles import shear
from veduta.spatial.walking import Cast, Flight, Verdicts, Walker, judge, record, turned_rows


class Candidates(Struct):
    corners: Annotated[Array[Single], 9 * WIDTH]  # [axis][corner][lane], turned
    origins: Annotated[Array[Single], 3 * WIDTH]
    slopes: Annotated[Array[Single], 2 * WIDTH]
    starts: Annotated[Array[Single], WIDTH]
    scales: Annotated[Array[Single], WIDTH]
    furthest: Annotated[Array[Single], WIDTH]
    faces: Annotated[Array[Int32], WIDTH]
    instances: Annotated[Array[Int32], WIDTH]
    numbers: Annotated[Array[Int32], WIDTH]  # of the flights and their walkers
    verdicts: Verdicts


@inlined
def nominate(into: Candidates, lane: int, number: int, flight: Flight, walker: Walker, triangle: int) -> None:
    """Put one triangle of the walker's leaf in a lane."""
    leaf = walker.leaves[~walker.child]
    x, y, z = turned_rows(leaf, walker.rows >> 24)
    for k in range(3):
        into.corners[k * WIDTH + lane] = x[k * WIDTH + triangle]
        into.corners[(3 + k) * WIDTH + lane] = y[k * WIDTH + triangle]
        into.corners[(6 + k) * WIDTH + lane] = z[k * WIDTH + triangle]
        into.origins[k * WIDTH + lane] = walker.origin[k]
    into.slopes[lane], into.slopes[WIDTH + lane] = walker.exit.w, walker.origin.w
    into.starts[lane], into.scales[lane] = walker.inverse.w, walker.entry.w
    into.furthest[lane], into.faces[lane] = flight.found.distance, leaf.faces[triangle]
    into.instances[lane], into.numbers[lane] = owner_of(walker.tree, ~walker.child, walker.instance), number


@inlined
def try_candidates(
    cast: Cast, candidates: Candidates, count: int, flights: Array[Flight], walkers: Array[Walker]
) -> None:
    """Record the hits among the first `count` lanes."""
    corners, valid = candidates.corners, lane_index() < count
    origin = load_vec3(candidates.origins, 0, WIDTH)
    slope = Vec2(load(candidates.slopes, 0), load(candidates.slopes, WIDTH))
    a = shear(load_vec3(corners, 0, 3 * WIDTH), origin, slope)
    b = shear(load_vec3(corners, WIDTH, 3 * WIDTH), origin, slope)
    c = shear(load_vec3(corners, 2 * WIDTH, 3 * WIDTH), origin, slope)
    start, scale = load(candidates.starts, 0), load(candidates.scales, 0)
    instance, face = where(valid, load(candidates.instances, 0), 0), load(candidates.faces, 0)
    is_hit = judge(
        cast, candidates.verdicts, (a, b, c), start, scale, instance, face, load(candidates.furthest, 0)
    )
    pending = bits(is_hit & valid)
    while pending:
        lane, pending = lowest_bit(pending), pending & (pending - 1)
        number = candidates.numbers[lane]
        record(
            cast,
            flights[number],
            walkers[number],
            candidates.verdicts,
            lane,
            candidates.instances[lane],
            candidates.faces[lane],
        )
