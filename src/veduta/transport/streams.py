"""`Stream`: a queue of rays in the scenery's space, traced all at once."""

from typing import Annotated

from veduta.shading.surface import BATCH_SIZE
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Byte,
    Floats,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    Vec2,
    Vec3,
    bits,
    call_kernel,
    compress,
    count_bits,
    inlined,
    splat,
    store,
    store_vec3,
)
from veduta.spatial.casting import Workbench
from veduta.spatial.walking import ANY_HIT, FIRST_HIT, Cast
from veduta.transport.parts import Scenery

#: A stream is traced when it has this many rays. Their state stays in the second-level cache.
WAVE = 1024
#: The distance between the components of its vectors: a batch more than that, and a group to spare.
ROOM = WAVE + BATCH_SIZE + WIDTH
NO_PART = -1


class Stream(Struct):
    count: int
    origins: Annotated[Array[Single], 3 * ROOM]
    directions: Annotated[Array[Single], 3 * ROOM]  # of unit length
    ends: Annotated[Array[Single], ROOM]
    # What `find_hits` writes.
    distances: Annotated[Array[Single], ROOM]
    parts: Annotated[Array[Int32], ROOM]  # or NO_PART
    faces: Annotated[Array[Int32], ROOM]  # see `Part.first_face`
    weights: Annotated[Array[Single], 2 * ROOM]
    # What `find_blocked` writes.
    blocked: Annotated[Array[Byte], ROOM]


class Tracer(Struct):
    """One worker's means of tracing. It starts with `cast` all zero."""

    cast: Cast
    bench: Workbench


@inlined
def push(stream: Stream, origin: Vec3, direction: Vec3, end: Floats, wanted: Mask) -> int:
    """Add the wanted rays, and return where they begin: callers `compress` their own data to there."""
    first = stream.count
    store_vec3(stream.origins, first, ROOM, compress(origin, wanted))
    store_vec3(stream.directions, first, ROOM, compress(direction, wanted))
    store(stream.ends, first, compress(end, wanted))
    stream.count = first + count_bits(bits(wanted))
    return first


@inlined
def find_hits(tracer: Tracer, scenery: Scenery, stream: Stream, camera_from: int) -> None:
    """Where each ray first meets something.

    Rays from `camera_from` on are a camera's: they travel together, and miss the backs of one-sided faces.
    """
    _trace(tracer, scenery, stream, camera_from, FIRST_HIT)


@inlined
def find_blocked(tracer: Tracer, scenery: Scenery, stream: Stream) -> None:
    """Which rays meet anything at all, even if it is see-through."""
    _trace(tracer, scenery, stream, stream.count, ANY_HIT)


@inlined
def _trace(tracer: Tracer, scenery: Scenery, stream: Stream, camera_from: int, mode: int) -> None:
    for first in range(0, stream.count, WIDTH):
        if mode == ANY_HIT:
            store(stream.blocked, first, Ints(0))
        else:
            record_hits(stream, first, Floats(INFINITY), Ints(NO_PART), Ints(-1), splat(Vec2(0, 0)), Mask(-1))
    for number in range(len(scenery.searches)):
        search = scenery.searches[number]
        call_kernel(search.entry, tracer, stream, camera_from, mode, search.data)


@inlined
def record_hits(
    stream: Stream, first: int, distance: Floats, part: Ints, face: Ints, weights: Vec2, is_hit: Mask
) -> None:
    store(stream.distances, first, distance, is_hit)
    store(stream.parts, first, part, is_hit)
    store(stream.faces, first, face, is_hit)
    store(stream.weights, first, weights.x, is_hit)
    store(stream.weights, ROOM + first, weights.y, is_hit)


@inlined
def of_rays(vectors: Array[Single], rays: Ints) -> Vec3:
    """From an array that is laid out like a stream's origins."""
    return Vec3(vectors[rays], vectors[ROOM + rays], vectors[2 * ROOM + rays])
