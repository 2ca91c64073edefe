"""`Stream`: a queue of rays in the scenery's space, traced all at once."""

from typing import Annotated

from veduta.shading.surface import BATCH_SIZE
from veduta.simd import (
    WIDTH,
    Array,
    Byte,
    Doubles,
    Floats,
    Int32,
    Mask,
    Single,
    Struct,
    Vec3,
    after,
    bits,
    call_kernel,
    compress,
    count_bits,
    in_lane,
    inlined,
    kernel,
    lane_index,
    load,
    load_vec3,
    splat,
    store,
    store_vec3,
    where,
    widen,
)
from veduta.spatial.casting import Workbench
from veduta.spatial.packets import is_coherent, trace_packet
from veduta.spatial.rays import Rays
from veduta.spatial.scattered import fly, join, muster
from veduta.spatial.walking import ANY_HIT, FIRST_HIT, Cast
from veduta.transport.parts import MERGED, Scenery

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
    call_kernel(scenery.trace, tracer, scenery, stream, camera_from, mode)
    if scenery.marks.entry:
        call_kernel(scenery.marks.entry, stream, mode, scenery.marks.data)


@kernel
def trace_in_tree(tracer: Tracer, scenery: Scenery, stream: Stream, camera_from: int, mode: int) -> None:
    cast, bench, results = tracer.cast, tracer.bench, tracer.cast.results
    cast.world, cast.mode, cast.occluded = scenery.world, mode, stream.blocked
    results.distance, results.node_id, results.face_id = stream.distances, stream.parts, stream.faces
    results.weights = stream.weights, after(stream.weights, ROOM)
    for is_camera in range(2):
        start, end = (camera_from, stream.count) if is_camera else (0, camera_from)
        cast.source.has_camera = is_camera == 1
        muster(bench.flock)
        for first in range(start, end, WIDTH):
            valid = first + lane_index() < end
            rays, index = _load_rays(stream, first, valid), where(valid, first + lane_index(), first)
            if not (is_camera and is_coherent(rays) and trace_packet(bench.packet, cast, rays, index)):
                join(bench.flock, cast, rays, index, valid)
        fly(bench.flock, cast, 0)
    if mode == FIRST_HIT and scenery.merged_parts:
        _find_parts(scenery, stream)


@inlined
def _load_rays(stream: Stream, first: int, valid: Mask) -> Rays:
    """The idle lanes repeat the first."""
    origin, direction = load_vec3(stream.origins, first, ROOM), load_vec3(stream.directions, first, ROOM)
    end = load(stream.ends, first)
    if bits(~valid):
        origin, direction = where(valid, origin, _first(origin)), where(valid, direction, _first(direction))
        end = where(valid, end, end[0])
    return Rays(widen(origin), widen(direction), Doubles(0), end)


@inlined
def _first(v: Vec3) -> Vec3:
    return splat(in_lane(v, 0))


@inlined
def _find_parts(scenery: Scenery, stream: Stream) -> None:
    for i in range(stream.count):
        is_merged = stream.parts[i] == MERGED
        part = scenery.part_of_face[stream.faces[i] if is_merged else 0]
        stream.parts[i] = part if is_merged else stream.parts[i]
