"""What happens along a ray, and at the end of one that meets nothing. The others are filed for shading."""

from typing import Annotated

from veduta.pathtrace.paths import (
    ALBEDO,
    BOUNCES,
    HIT_ROW,
    MISSED,
    SHARP,
    THROUGH_GLASS,
    UNBENT,
    Bench,
    Job,
    Path,
    load_path,
    show_unlit,
    target_in,
)
from veduta.shading.surface import BATCH_GROUPS, BATCH_SIZE
from veduta.simd import (
    WIDTH,
    Array,
    Mask,
    Struct,
    Vec3,
    Vec4,
    bits,
    call_kernel,
    extend,
    from_bits,
    inlined,
    kernel,
    lane_index,
    largest,
    load,
    load_vec3,
    local,
    minimum,
    splat,
    store_rows,
    store_vec3,
    where,
)
from veduta.transport.lights.stages import Sighting
from veduta.transport.media import transmittance
from veduta.transport.parts import Scenery
from veduta.transport.streams import NO_PART, ROOM, Stream
from veduta.transport.workshop import deposit


class Sightings(Struct):
    groups: Annotated[Array[Sighting], BATCH_GROUPS]


@kernel
def escape(bench: Bench, job: Job) -> None:
    stream, lights, sightings = bench.paths.stream, job.setting.lights, local(Sightings).groups
    for start in range(0, stream.count, BATCH_SIZE):
        groups = min((stream.count - start + WIDTH - 1) // WIDTH, BATCH_GROUPS)
        if lights.panels.entry:
            _cross_panels(bench, job, start, groups, sightings)
        if job.ground.entry:
            call_kernel(job.ground.entry, bench, job, start, groups, job.ground.data)
        for first in range(start, start + groups * WIDTH, WIDTH):
            valid, is_miss = first + lane_index() < stream.count, load(stream.parts, first) == NO_PART
            if job.setting.scenery.has_absorption:
                _absorb(bench, job.setting.scenery, first, valid)
            path = load_path(bench.paths, first)
            if bits(valid & ~is_miss):
                _file(bench, stream, first, path)
            if bits(valid & is_miss):
                _leave(bench, job, first, path, valid & is_miss, sightings)


@inlined
def _absorb(bench: Bench, scenery: Scenery, first: int, valid: Mask) -> None:
    """A ray that meets nothing has left through a hole, and is taken to be outside."""
    path, stream = load_path(bench.paths, first), bench.paths.stream
    medium = where(valid & (load(stream.parts, first) != NO_PART), path.medium, NO_PART)
    kept = transmittance(scenery, medium, load(stream.distances, first))
    store_vec3(bench.paths.reals, first, ROOM, path.throughput * kept)


@inlined
def _file(bench: Bench, stream: Stream, first: int, path: Path) -> None:
    """As rows, which are quick to fetch in any order. `bouncing` reads them."""
    direction, distance = load_vec3(stream.directions, first, ROOM), load(stream.distances, first)
    row = (
        direction.x,
        direction.y,
        direction.z,
        load(stream.weights, first),
        load(stream.weights, ROOM + first),
        from_bits(load(stream.faces, first)),
        path.throughput.x,
        path.throughput.y,
        path.throughput.z,
        path.density,
        path.travelled + distance,
        load(stream.ends, first) - distance,
        from_bits(path.slot),
        from_bits(path.key),
        from_bits(path.history),
        from_bits(path.medium),
    )
    store_rows(bench.hits, first * HIT_ROW, row)


@inlined
def _describe(sighting: Sighting, stream: Stream, first: int, path: Path) -> None:
    """Idle lanes hold anything, so they are given a harmless ray."""
    valid = first + lane_index() < stream.count
    sighting.origin = where(valid, load_vec3(stream.origins, first, ROOM), 0.0)
    sighting.direction = where(valid, load_vec3(stream.directions, first, ROOM), splat(Vec3(0, 0, 1)))
    sighting.distance, sighting.travelled = load(stream.distances, first), path.travelled
    sighting.density = path.density


@inlined
def _cross_panels(bench: Bench, job: Job, start: int, groups: int, sightings: Array[Sighting]) -> None:
    stream, panels = bench.paths.stream, job.setting.lights.panels
    for group in range(groups):
        _describe(
            sightings[group], stream, start + group * WIDTH, load_path(bench.paths, start + group * WIDTH)
        )
    call_kernel(panels.entry, sightings, groups, panels.data)
    for group in range(groups):
        first = start + group * WIDTH
        path = load_path(bench.paths, first)
        light = path.throughput * sightings[group].radiance
        wanted = (first + lane_index() < stream.count) & ((path.history & BOUNCES) > 0) & (largest(light) > 0)
        deposit(bench.sums, path.slot, extend(light, 0.0), wanted)


@inlined
def _leave(bench: Bench, job: Job, first: int, path: Path, is_miss: Mask, sightings: Array[Sighting]) -> None:
    sky, radiance = job.setting.lights.sky, splat(Vec3(0, 0, 0))
    is_unbent = is_miss & ((path.history & UNBENT) != 0)
    is_bent = is_miss & ~is_unbent
    if sky.entry and (job.shows_sky or bits(is_bent)):
        _describe(sightings[0], bench.paths.stream, first, path)
        call_kernel(sky.entry, sightings, 1, sky.data)
        radiance = sightings[0].radiance
    if bits(is_unbent) and job.shows_sky:
        show_unlit(bench, job, path.slot, radiance, is_unbent)
    elif bits(is_unbent):
        deposit(bench.sums, target_in(job, MISSED, path.slot), splat(Vec4(0, 0, 0, 1)), is_unbent)
    if not bits(is_bent) or not (sky.entry or len(job.backdrop)):
        return
    if len(job.backdrop):
        pixel = bench.pixels[where(is_bent, path.slot >> job.doublings, 0)]
        behind = job.backdrop[minimum(pixel, len(job.backdrop) - 2)]
        radiance = where(
            (path.history & THROUGH_GLASS) != 0, behind.xyz + radiance * (1 - behind.w), radiance
        )
    deposit(bench.sums, path.slot, extend(path.throughput * radiance, 0.0), is_bent)
    if job.layers > ALBEDO:
        seen = extend(path.throughput * minimum(radiance, 1.0), 0.0)
        deposit(bench.sums, target_in(job, ALBEDO, path.slot), seen, is_bent & ((path.history & SHARP) != 0))
