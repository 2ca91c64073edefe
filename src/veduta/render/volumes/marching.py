"""Marching a packet of rays through volumes, front to back.

A ray is measured by depth, as the camera's outputs are. It is cut to each volume in float64, and then
counts its steps from where it enters, so neither scale nor distance costs it precision.
"""

from typing import NamedTuple

from veduta.render.volumes.fields import BRICK, Field, row_of, value_at
from veduta.simd import (
    INFINITY,
    Array,
    Doubles,
    Exact3,
    ExactMatrix,
    Floats,
    Ints,
    Mask,
    Matrix,
    Reference,
    Struct,
    Vec3,
    Vector3,
    bits,
    clamp,
    direction_of,
    dot,
    exp2,
    floor,
    inlined,
    largest,
    log2,
    maximum,
    minimum,
    smallest,
    splat,
    sqrt,
    subroutine,
    where,
    widen,
)

# A ray ends when less of its light is left than would change a pixel.
_SPENT = 1e-3
# In voxels, either way. Any nearer, and the stairs of a mask would show in its shading.
_GRADIENT_REACH = 1.5
# Of the voxels' range: a smaller difference is rounding, and has no direction.
_FLAT = 1e-6


class Placed(Struct):
    """A volume before a camera."""

    field: Reference[Field]
    grid_from_view: ExactMatrix
    normal_from_gradient: Matrix  # into view space, at any scale
    voxel_size: Exact3  # in the material's thickness
    step: float
    node_id: int


class Passage(Struct):
    """The way of each ray through one volume."""

    volume: int
    entry: Vec3
    stride: Vec3  # of one step
    steps: Floats  # in all; the last may be a fraction
    taken: Floats
    entry_depth: Floats
    step_depth: Floats
    step_length: Floats  # in the material's thickness


class Packet(Struct):
    """Rays in view space, and what they have gathered."""

    start: Vector3[Doubles]  # at depth 0
    direction: Vector3[Doubles]  # for each unit of depth
    color: Vec3  # premultiplied
    clarity: Floats  # the share of light that gets through
    depth: Floats  # where that fell to a half, or infinity
    node_id: Ints  # and in which volume


class Span(NamedTuple):
    near: Doubles
    far: Doubles


@inlined
def cut(span: Span, at_zero: Doubles, slope: Doubles) -> Span:
    """The part of a span of depths where a linear function is not negative."""
    crossing = (0 - at_zero) / slope
    far = where(slope < 0, minimum(span.far, crossing), span.far)
    near = where(slope > 0, maximum(span.near, crossing), span.near)
    return Span(near, where((slope == 0) & (at_zero < 0), -INFINITY, far))


@subroutine
def march(packet: Packet, span: Span, volumes: Array[Placed], passages: Array[Passage]) -> None:
    """Gather what lies within a span. Volumes that overlap take turns, so their samples stay in order."""
    if not bits((span.near < span.far) & (packet.clarity > 0)):
        return
    count = 0
    for index in range(len(volumes)):
        passages[count].volume = index
        if _enter(passages[count], packet, span, volumes[index]):
            count += 1
    is_moving = True
    while is_moving:
        is_moving = False
        for turn in range(count):
            limit = Floats(INFINITY)
            for other in range(count):
                if other != turn:
                    limit = minimum(limit, _next_depth(passages[other]))
            while _take_sample(passages[turn], packet, limit, volumes[passages[turn].volume]):
                is_moving = True


@inlined
def _enter(passage: Passage, packet: Packet, span: Span, volume: Placed) -> int:
    """Fill in a passage, and give the bits of the rays that make it."""
    x, y, z = volume.grid_from_view
    start, direction = packet.start, packet.direction
    origin = Vector3(
        dot(start, widen(x.xyz)) + x.w, dot(start, widen(y.xyz)) + y.w, dot(start, widen(z.xyz)) + z.w
    )
    along = Vector3(dot(direction, widen(x.xyz)), dot(direction, widen(y.xyz)), dot(direction, widen(z.xyz)))
    for axis in range(3):
        span = cut(span, origin[axis] + 0.5, along[axis])
        span = cut(span, (volume.field.last[axis] + 0.5) - origin[axis], 0 - along[axis])
    step_depth = volume.step / sqrt(dot(along, along))
    entry, stride = origin + along * span.near, along * step_depth
    scaled, steps = stride * widen(volume.voxel_size), Floats((span.far - span.near) / step_depth)
    # Rounding aside, no way through the box is longer than its three sides.
    most = (volume.field.last.x + volume.field.last.y + volume.field.last.z + 3) / volume.step
    passage.steps, passage.taken = where(steps > 0, minimum(steps, most), 0.0), Floats(0)
    passage.entry, passage.stride = _narrow(entry), _narrow(stride)
    passage.entry_depth, passage.step_depth = Floats(span.near), Floats(step_depth)
    passage.step_length = Floats(sqrt(dot(scaled, scaled)))
    return bits(steps > 0)


@inlined
def _narrow(vector: Vector3[Doubles]) -> Vec3:
    return Vec3(Floats(vector.x), Floats(vector.y), Floats(vector.z))


@inlined
def _next_depth(passage: Passage) -> Floats:
    return where(
        passage.taken < passage.steps, passage.entry_depth + passage.taken * passage.step_depth, INFINITY
    )


@inlined
def _take_sample(passage: Passage, packet: Packet, limit: Floats, volume: Placed) -> bool:
    """Take each ray to its next sample that shows, unless another volume's turn comes first at `limit`.

    Rays that have found one wait for the rest, so that all are shaded at once. False if none could move.
    """
    field, value, extinction = volume.field, Floats(0), Floats(0)
    seeking = _may_go(passage, limit) & (packet.clarity > 0)
    if not bits(seeking):
        return False
    while bits(seeking):
        _skip_empty_bricks(passage, field, seeking)
        seeking &= _may_go(passage, limit)
        if not bits(seeking):
            break
        found = value_at(field, _middle(passage, passage.taken))
        stops = field.extinctions[row_of(field.extinction_rows, found)]
        shows = seeking & (stops > 0) & (abs(found) < INFINITY)
        value, extinction = where(shows, found, value), where(shows, stops, extinction)
        passage.taken += where(seeking, 1.0, 0.0)
        seeking &= ~shows
    if bits(extinction > 0):
        _absorb(passage, packet, volume, value, extinction)
    return True


@inlined
def _may_go(passage: Passage, limit: Floats) -> Mask:
    return (passage.taken < passage.steps) & (_next_depth(passage) <= limit)


@inlined
def _middle(passage: Passage, step: Floats) -> Vec3:
    return passage.entry + passage.stride * (step + 0.5 * minimum(passage.steps - step, 1.0))


@inlined
def _skip_empty_bricks(passage: Passage, field: Field, moving: Mask) -> None:
    """Only whole steps are skipped, so the samples that remain are where they would have been."""
    stride = passage.stride
    while True:
        position = clamp(_middle(passage, passage.taken), 0.0, splat(field.last)) * (1 / BRICK)
        brick = floor(position)
        index = (Ints(brick.x) * field.bricks_y + Ints(brick.y)) * field.bricks_z + Ints(brick.z)
        clearance = Floats(field.clearances[index])
        moving &= (clearance > 0) & (passage.taken < passage.steps)
        if not bits(moving):
            return
        within = position - brick
        behind = Vec3(
            where(stride.x > 0, within.x, 1 - within.x),
            where(stride.y > 0, within.y, 1 - within.y),
            where(stride.z > 0, within.z, 1 - within.z),
        )
        room = smallest((clearance - behind) * BRICK / maximum(abs(stride), 1e-20))
        passage.taken += where(moving, maximum(floor(room), 1.0), 0.0)


@inlined
def _absorb(passage: Passage, packet: Packet, volume: Placed, value: Floats, extinction: Floats) -> None:
    """Add the step that was just taken, by Beer's law."""
    field, step, before = volume.field, passage.taken - 1, packet.clarity
    rate, length = extinction * passage.step_length, minimum(passage.steps - step, 1.0)
    after = before * exp2(-rate * length)
    after = where(extinction > 0, where(after > _SPENT, after, 0.0), before)
    color = field.colors[row_of(field.color_rows, value)]
    if field.darkening > 0:
        color = color * (1 - field.darkening * _slant(packet, volume, _middle(passage, step)))
    packet.color += where(extinction > 0, color * (before - after), 0.0)
    packet.clarity = after
    halved = (before > 0.5) & (after <= 0.5)
    if bits(halved):
        depth = passage.entry_depth + (step + log2(2 * before) / rate) * passage.step_depth
        packet.depth = where(halved, depth, packet.depth)
        packet.node_id = where(halved, Ints(volume.node_id), packet.node_id)


@inlined
def _slant(packet: Packet, volume: Placed, position: Vec3) -> Floats:
    """From 0 where the values change along the ray, or not at all, to 1 where they change across it."""
    field, rows = volume.field, volume.normal_from_gradient
    gradient = Vec3(
        _difference(field, position, splat(Vec3(_GRADIENT_REACH, 0, 0))),
        _difference(field, position, splat(Vec3(0, _GRADIENT_REACH, 0))),
        _difference(field, position, splat(Vec3(0, 0, _GRADIENT_REACH))),
    )
    normal = Vec3(
        dot(gradient, splat(rows[0].xyz)),
        dot(gradient, splat(rows[1].xyz)),
        dot(gradient, splat(rows[2].xyz)),
    )
    facing = abs(dot(direction_of(normal), direction_of(_narrow(packet.direction))))
    return where(largest(abs(gradient)) > _FLAT, maximum(1 - facing, 0.0), 0.0)


@subroutine
def _difference(field: Field, position: Vec3, offset: Vec3) -> Floats:
    return _value_or_outside(field, position + offset) - _value_or_outside(field, position - offset)


@inlined
def _value_or_outside(field: Field, position: Vec3) -> Floats:
    """It fades over a voxel, as it would if the grid went on."""
    value, beyond = value_at(field, position), largest(maximum(-position, position - splat(field.last)))
    inside = where(abs(value) < INFINITY, value, Floats(field.outside))
    return inside + (field.outside - inside) * clamp(beyond, 0.0, 1.0)
