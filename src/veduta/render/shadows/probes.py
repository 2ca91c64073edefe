"""What all methods share: where a shadow is looked for, and how the lamps of a light add up."""

from typing import Annotated

from veduta.render.shadows.lamps import Lamps
from veduta.shading.lights import PackedLight
from veduta.shading.surface import (
    BATCH_GROUPS,
    NEEDS_FACE_NORMAL,
    NEEDS_HIT,
    NEEDS_POSITION,
    Arrival,
    Batch,
    PlacedMesh,
    Surface,
    fetch_triangle,
)
from veduta.shading.terminator import bulge, grazing_share
from veduta.simd import (
    INFINITY,
    Array,
    Exact3,
    Exact4,
    Floats,
    Mask,
    Reference,
    Stage,
    Struct,
    Uniform3,
    Vec3,
    Vec4,
    bits,
    call_kernel,
    direction_of,
    dot,
    extend,
    inlined,
    kernel,
    largest,
    local,
    maximum,
    minimum,
    saturate,
    splat,
    transform_direction,
    where,
)

#: What the stages here read of a `Surface`.
NEEDS = NEEDS_POSITION | NEEDS_HIT | NEEDS_FACE_NORMAL

# A bound on the rounding of a position, as a share of the coordinates that went into it.
_ROUNDING = 2.0**-20


class Probe(Struct):
    """WIDTH points, in eye space, and their way to one lamp."""

    position: Vec3
    margin: Floats  # a length that covers the position's rounding
    wanted: Floats  # 1 where the light matters, else 0
    normal: Vec3  # of the plane that the points must not be shadowed by
    towards: Vec3
    distance: Floats
    weight: Floats  # the lamp's share of the light, before normalising
    lit: Floats  # starts as 1 where there is any weight; tests multiply it
    total_weight: Floats
    total_lit: Floats


class Probes(Struct):
    groups: Annotated[Array[Probe], BATCH_GROUPS]


class Lamp(Struct):
    point: Exact4  # homogeneous, in the world
    tests: Array[Stage]  # each (batch, probes, data)


class Shadow(Struct):
    lamps: Array[Reference[Lamp]]
    centre: Exact4  # of the lamps
    is_area: bool
    axis: Uniform3  # which way an area light faces


def pack_shadow(lamps: Lamps, tests: list[list[Stage]]) -> Shadow:
    """`tests` has those of each lamp."""
    points = lamps.points.tolist()
    shadow = Shadow(
        lamps=[Lamp(point=point, tests=own) for point, own in zip(points, tests, strict=True)],
        centre=lamps.points.mean(axis=0).tolist(),
    )
    if len(points) > 1 and lamps.axis is not None:
        shadow.update(is_area=True, axis=lamps.axis)
    return shadow


@kernel
def cast_shadow(batch: Batch, light: PackedLight, arrivals: Array[Arrival], shadow: Shadow) -> None:
    """A stage for `Surroundings.shadows`."""
    probes, centre = local(Probes), _from_eye(shadow.centre, batch.eye)
    for group in range(batch.groups):
        surface, probe = batch.surfaces[group], probes.groups[group]
        towards = direction_of(centre.xyz - surface.position * centre.w)
        grazing = grazing_share(surface, towards)
        is_wanted = (dot(surface.normal, towards) > 0) | shadow.is_area
        if light.stage:
            is_wanted &= largest(arrivals[group].strength) > 0
        place(probe, surface, batch.placed, is_wanted, grazing)
    _add_lamps(batch, probes, shadow)
    for group in range(batch.groups):
        arrivals[group].visibility = _share(probes.groups[group])


@kernel
def find_openness(batch: Batch, dome: Shadow) -> None:
    """Set `batch.openness` to the share of a dome of lamps that is seen."""
    probes = local(Probes)
    for group in range(batch.groups):
        place(probes.groups[group], batch.surfaces[group], batch.placed, ~Mask(0), Floats(1))
    _add_lamps(batch, probes, dome)
    for group in range(batch.groups):
        batch.openness[group] = _share(probes.groups[group])


@inlined
def _from_eye(point: Exact4, eye: Exact3) -> Vec4:
    return splat(extend(point.xyz - eye * point.w, point.w))


@inlined
def _share(probe: Probe) -> Floats:
    return where(probe.total_weight > 0, probe.total_lit / probe.total_weight, 0.0)


@inlined
def place(probe: Probe, surface: Surface, placed: PlacedMesh, is_wanted: Mask, lift: Floats) -> None:
    """Put a probe on its triangle, or `lift` of the way from there to the smooth surface it stands for."""
    position, weights, rows = surface.position, surface.weights, placed.eye_from_local
    outside = -minimum(minimum(weights.x, weights.y), 1 - weights.x - weights.y)
    if bits(is_wanted & ((outside > 0) | (lift > 0))):
        corners = fetch_triangle(placed.mesh, surface.triangle)
        # An anti-aliased fragment may be shaded just off its triangle, which in a crease is under the next.
        inward = (1 / 3 - weights) * saturate(1.1 * outside / (maximum(outside, 0.0) + 1 / 3))
        shift = corners.ab * inward.x + corners.ac * inward.y
        shift += bulge(corners, weights + inward, surface.side) * lift
        position += transform_direction(rows, shift)
    mesh_size = largest(abs(rows[0].xyz) + abs(rows[1].xyz) + abs(rows[2].xyz))
    probe.position, probe.margin = position, (largest(abs(position)) + mesh_size) * _ROUNDING
    probe.wanted, probe.total_weight, probe.total_lit = where(is_wanted, 1.0, 0.0), Floats(0), Floats(0)


@inlined
def _add_lamps(batch: Batch, probes: Probes, shadow: Shadow) -> None:
    for i in range(len(shadow.lamps)):
        lamp, matters = shadow.lamps[i], 0
        for group in range(batch.groups):
            matters |= _aim(probes.groups[group], batch.surfaces[group], shadow, lamp.point, batch.eye)
        if not matters:
            continue
        for test in range(len(lamp.tests)):
            call_kernel(lamp.tests[test].entry, batch, probes, lamp.tests[test].data)
        for group in range(batch.groups):
            probe = probes.groups[group]
            probe.total_weight += probe.weight
            probe.total_lit += probe.weight * probe.lit


@inlined
def _aim(probe: Probe, surface: Surface, shadow: Shadow, point: Exact4, eye: Exact3) -> int:
    """Turn a probe to a lamp, and return the lanes that the lamp could light."""
    towards, distance, weight = _from_eye(point, eye).xyz, Floats(INFINITY), probe.wanted
    if point.w:
        offset = towards - probe.position
        towards = direction_of(offset)
        distance = dot(offset, towards)
    if shadow.is_area:
        nearness = probe.margin / distance  # any length will do, to keep the square within range
        weight *= maximum(-dot(towards, shadow.axis), 0.0) * nearness * nearness
    weight *= maximum(dot(surface.normal, towards), 0.0)
    faces_lamp = dot(surface.face_normal, towards) > 0.25 * dot(surface.normal, towards)
    probe.normal = where(faces_lamp, surface.face_normal, surface.normal)
    probe.towards, probe.distance = towards, distance
    probe.weight, probe.lit = where(weight > 0, weight, 0.0), where(weight > 0, 1.0, 0.0)
    return bits(weight > 0)


@inlined
def clear_of_surface(probe: Probe) -> Vec3:
    """Where an exact test starts, so that rounding cannot put the probe under its own triangle."""
    return probe.position + probe.normal * probe.margin
