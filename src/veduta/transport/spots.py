"""From the hits on one part to a batch of surface points, and what the part is made of there."""

from typing import Annotated

from veduta.shading.lights import Lighting
from veduta.shading.scattering.stages import Matter
from veduta.shading.surface import (
    BATCH_GROUPS,
    CHANNEL,
    NEEDS_HIT,
    Batch,
    Hit,
    Surroundings,
    describe,
    face_normal,
    fetch_triangle,
    orient,
    position_at,
)
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Ints,
    Mask,
    Reference,
    Struct,
    Vec2,
    Vec3,
    call_kernel,
    dot,
    inlined,
    kernel,
    lane_index,
    largest,
    load,
    load_vec3,
    splat,
    where,
)
from veduta.transport.parts import Part, Scenery

#: Rounding moves a hit by less than this share of the coordinates that went into it.
ROUNDING = 2.0**-20


class Spot(Struct):
    """WIDTH hits."""

    direction: Vec3  # of the ray
    face: Ints
    weights: Vec2
    margin: Floats  # the results: how far from the surface a new ray must start
    inset: Floats  # and how much further along the ray a mark has its middle


class Desk(Struct):
    """Where one worker looks at `count` hits on one part. The idle lanes of the last group repeat a hit."""

    count: int
    batch: Batch
    spots: Annotated[Array[Spot], BATCH_GROUPS]
    matter: Annotated[Array[Matter], BATCH_GROUPS]


class Examiner(Struct):
    """Make one with `examiner()`."""

    entry: int
    # Stages that the rasterizer shares expect these.
    darkness: Reference[Lighting]
    nothing: Reference[Surroundings]


def examiner() -> Examiner:
    return Examiner(entry=_examine.address, darkness=Lighting(lights=[]), nothing=Surroundings())


@inlined
def examine(examiner: Examiner, desk: Desk, scenery: Scenery, part: Part) -> None:
    """Fill in the batch's surfaces, the margins and the matter, from the desk's `count` and `spots`."""
    call_kernel(examiner.entry, examiner, desk, scenery, part)


@inlined
def valid_lanes(desk: Desk, group: int) -> Mask:
    return group * WIDTH + lane_index() < desk.count


@inlined
def alpha_of(desk: Desk, part: Part, group: int) -> Floats:
    """After `examine`."""
    return load(desk.batch.radiance, 3 * CHANNEL + group * WIDTH) if part.material.alpha_stage else Floats(1)


@inlined
def start_of(desk: Desk, group: int, direction: Vec3) -> Vec3:
    """Where a ray that leaves in `direction` starts, so that it cannot meet its own triangle."""
    surface, margin = desk.batch.surfaces[group], desk.spots[group].margin
    is_above = dot(surface.face_normal, direction) > 0
    return surface.position + surface.face_normal * where(is_above, margin, -margin)


@kernel
def _examine(examiner: Examiner, desk: Desk, scenery: Scenery, part: Part) -> None:
    batch, material, scattering = desk.batch, part.material, part.scattering
    batch.placed, batch.eye, batch.surroundings = part.placed, scenery.eye, examiner.nothing
    batch.groups = (desk.count + WIDTH - 1) // WIDTH
    if part.describe.entry:
        call_kernel(part.describe.entry, batch, desk.spots, part.describe.data)
    else:
        _describe_triangles(batch, desk.spots, part)
    if material.alpha_stage:
        call_kernel(material.alpha_stage, batch, material, examiner.darkness)
    if scattering.prepare:
        call_kernel(scattering.prepare, batch, material, desk.matter, scattering.data)
        return
    call_kernel(material.stage, batch, material, examiner.darkness)
    for group in range(batch.groups):
        matter = desk.matter[group]
        matter.emission = matter.albedo = load_vec3(batch.radiance, group * WIDTH, CHANNEL)
        matter.normal = batch.surfaces[group].normal


@inlined
def _describe_triangles(batch: Batch, spots: Array[Spot], part: Part) -> None:
    placed, material, sharp = part.placed, part.material, splat(Vec2(0, 0))
    for group in range(batch.groups):
        spot, surface = spots[group], batch.surfaces[group]
        triangle = spot.face - part.first_face
        corners = fetch_triangle(placed.mesh, triangle)
        front = face_normal(placed, corners, Floats(1))
        side = where(dot(front, spot.direction) > 0, -1.0, 1.0)
        # Many samples make up a pixel, so textures need no filtering.
        hit = Hit(triangle, spot.weights, sharp, sharp, side)
        describe(batch, group, corners, hit, material.needs | NEEDS_HIT, material.normal_texture.uv_set)
        surface.position, surface.face_normal = position_at(placed, corners, spot.weights), front * side
        extent = largest(abs(corners.a) + abs(corners.ab) + abs(corners.ac)) * part.size
        spot.margin, spot.inset = (largest(abs(surface.position)) + extent) * ROUNDING, Floats(0)
    for group in range(batch.groups):
        orient(batch, group, -spots[group].direction)
