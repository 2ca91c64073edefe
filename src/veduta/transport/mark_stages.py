"""The stages that find hits on points and lines, and describe the surfaces there.

A hit's face is its capsule's number. Its weights hold the normal, and on a line also how far along it is.
"""

from typing import Annotated

from veduta.scene.clusters import PackedMesh
from veduta.shading.surface import Batch, Surface, footprints_of
from veduta.simd import (
    WIDTH,
    Array,
    Doubles,
    Floats,
    Int32,
    Ints,
    Mask,
    Reference,
    Single,
    Struct,
    Vec2,
    Vec3,
    bits,
    dot,
    gather_rows,
    inlined,
    kernel,
    lane_index,
    largest,
    load,
    load_vec3,
    local,
    lowest_bit,
    maximum,
    mix,
    normalize,
    rint,
    splat,
    sqrt,
    store,
    where,
    widen,
)
from veduta.spatial.capsule_trees import NO_CAPSULE, Capsules, Probe, find_capsule, gather_ends
from veduta.spatial.rays import Rays, enter
from veduta.spatial.walking import ANY_HIT, Walker, aim
from veduta.transport.spots import ROUNDING, Spot
from veduta.transport.streams import NO_PART, ROOM, Stream, Tracer, record_hits

# A line's normal is two whole numbers within ±_STEPS, as digits of one float32.
_STEPS, _BASE = 2047, 4096


class MarkTree(Struct):
    """Marks of one kind, from any number of parts."""

    capsules: Reference[Capsules]  # in the scenery's space
    parts: Array[Int32]  # for each capsule
    marks: Array[Int32]  # likewise: its place in that part's packed marks
    shares: Array[Single]  # if segments were cut: how far along its own each capsule starts and ends
    leeway: Single  # how many of their radii behind a surface they still show


class MarkSource(Struct):
    """What `describe_marks` needs to know of a part."""

    tree: Reference[MarkTree]
    is_lit: bool


class _Workings(Struct):
    walkers: Annotated[Array[Walker], WIDTH]
    probes: Annotated[Array[Probe], WIDTH]


@kernel
def trace_marks(tracer: Tracer, stream: Stream, camera_from: int, mode: int, tree: MarkTree) -> None:
    """For `Scenery.searches`."""
    workings = local(_Workings)
    for first in range(0, stream.count, WIDTH):
        _trace_group(stream, first, camera_from, mode == ANY_HIT, tree, workings)


@inlined
def _trace_group(
    stream: Stream, first: int, camera_from: int, any_will_do: bool, tree: MarkTree, workings: _Workings
) -> None:
    origin, direction = (
        load_vec3(stream.origins, first, ROOM),
        widen(load_vec3(stream.directions, first, ROOM)),
    )
    direction = direction * (1 / sqrt(dot(direction, direction)))
    end, leeway = load(stream.ends, first), Floats(0)
    wanted = (first + lane_index() < stream.count) & (end >= 0)
    if any_will_do:
        wanted &= load(stream.blocked, first) == 0
    else:
        has_hit = load(stream.parts, first) != NO_PART
        end, leeway = where(has_hit, load(stream.distances, first), end), where(has_hit, tree.leeway, 0.0)
    rays, probes = Rays(widen(origin), direction, Doubles(0), end), workings.probes[lane_index()]
    aim(workings.walkers[lane_index()], enter(rays, tree.capsules.frame), end)
    probes.origin, probes.direction = rays.origin, direction
    probes.end, probes.leeway, probes.capsule = Doubles(end), Doubles(leeway), Ints(NO_CAPSULE)
    pending = bits(wanted)
    while pending:
        lane = lowest_bit(pending)
        # A camera's rays start on the near plane, and a mark that it cuts must show whole.
        workings.probes[lane].looks_back = first + lane >= camera_from and not tree.capsules.has_insides
        find_capsule(tree.capsules, workings.walkers[lane], workings.probes[lane], any_will_do)
        pending &= pending - 1
    is_hit = Ints(probes.capsule) != NO_CAPSULE
    if any_will_do:
        store(stream.blocked, first, Ints(1), is_hit)
    elif bits(is_hit):
        _write_hits(stream, first, tree, probes, is_hit)


@inlined
def _write_hits(stream: Stream, first: int, tree: MarkTree, probes: Probe, is_hit: Mask) -> None:
    capsule, weights = Ints(probes.capsule), _folded(probes.outward)
    if tree.capsules.ends == 2:
        weights = Vec2(probes.progress, rint(weights.x * _STEPS) * _BASE + rint(weights.y * _STEPS))
    part = tree.parts[maximum(capsule, 0)]
    record_hits(stream, first, Floats(probes.distance), part, capsule, weights, is_hit)


@inlined
def _read_place(weights: Vec2, is_line: bool) -> tuple[Vec3, Floats]:
    """The outward normal and the progress that `_write_hits` wrote."""
    if not is_line:
        return _unfolded(weights), Floats(0)
    high = rint(weights.y * (1 / _BASE))
    return _unfolded(Vec2(high, weights.y - high * _BASE) * (1 / _STEPS)), weights.x


@inlined
def _folded(direction: Vec3) -> Vec2:
    """The octahedral map, from directions to a square."""
    flat = direction.xy / (abs(direction.x) + abs(direction.y) + abs(direction.z))
    return where(direction.z < 0, _mirrored(flat), flat)


@inlined
def _unfolded(flat: Vec2) -> Vec3:
    z = 1 - abs(flat.x) - abs(flat.y)
    flat = where(z < 0, _mirrored(flat), flat)
    return normalize(Vec3(flat.x, flat.y, z))


@inlined
def _mirrored(flat: Vec2) -> Vec2:
    x, y = 1 - abs(flat.y), 1 - abs(flat.x)
    return Vec2(where(flat.x < 0, -x, x), where(flat.y < 0, -y, y))


@kernel
def describe_marks(batch: Batch, spots: Array[Spot], source: MarkSource) -> None:
    """For `Part.describe`."""
    tree, is_line, zero = source.tree, source.tree.capsules.ends == 2, splat(Vec2(0, 0))
    for group in range(batch.groups):
        spot, surface = spots[group], batch.surfaces[group]
        outward, progress = _read_place(spot.weights, is_line)
        start, end = gather_ends(tree.capsules, spot.face)
        sphere, mark = mix(start, end, progress), tree.marks[spot.face]
        if len(tree.shares):
            progress = mix(tree.shares[2 * spot.face], tree.shares[2 * spot.face + 1], progress)
        surface.position = sphere.xyz + outward * abs(sphere.w)
        spot.margin = (largest(maximum(abs(start.xyz), abs(end.xyz))) + 2 * abs(sphere.w)) * ROUNDING
        spot.inset = -dot(outward, spot.direction) * abs(sphere.w)
        is_inside = (dot(outward, spot.direction) > 0) & tree.capsules.has_insides
        surface.side, surface.view = where(is_inside, -1.0, 1.0), normalize(-spot.direction)
        surface.normal = surface.face_normal = outward * surface.side
        surface.along_u = surface.along_v = splat(Vec3(0, 0, 0))
        # Stages that light a surface may look up its triangle, and marks have only the first.
        surface.triangle, surface.weights = Ints(0) if source.is_lit else mark, Vec2(progress, 0)
        _color(surface, batch.placed.mesh, mark, is_line)
        for uv_set in range(2):
            footprint = footprints_of(batch, uv_set)[group]
            footprint.uv, footprint.by_x, footprint.by_y = zero, zero, zero


@inlined
def _color(surface: Surface, marks: PackedMesh, mark: Ints, is_line: bool) -> None:
    if len(marks.colors) and is_line:
        start, end = gather_rows(marks.colors, mark * 2, 2)
        surface.color = mix(start, end, surface.weights.x)
    elif len(marks.colors):
        surface.color = gather_rows(marks.colors, mark, 1)[0]
