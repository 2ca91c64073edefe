"""From a hit on a triangle to all that a material needs to know about that point."""

from typing import Annotated, Any, NamedTuple

from veduta.scene.clusters import PackedMesh
from veduta.simd import (
    WIDTH,
    Array,
    Exact3,
    Floats,
    Int32,
    Ints,
    Matrix,
    Reference,
    Single,
    Stage,
    Struct,
    Uniform2,
    Uniform3,
    Uniform4,
    Vec2,
    Vec3,
    Vec4,
    after,
    cross,
    direction_of,
    dot,
    gather_coherent_rows,
    inlined,
    maximum,
    normalize,
    prefetch,
    splat,
    store,
    store_vec3,
    transform_direction,
    transform_point,
    where,
)

#: How many lane groups one call of a material shades: few enough to stay in the first-level cache.
BATCH_GROUPS = 16
BATCH_SIZE = BATCH_GROUPS * WIDTH
#: The distance between the channels of `Batch.radiance`. A whole group can be read from any point of one.
CHANNEL = BATCH_SIZE + WIDTH

# What `describe` works out besides the normal and vertex colours. The second uv set has the next bit.
NEEDS_POSITION, NEEDS_HIT, NEEDS_FACE_NORMAL, NEEDS_TANGENTS, NEEDS_UV = (1 << i for i in range(5))


class PlacedMesh(Struct):
    """A mesh, and where it is. The matrices act on local points less the `pivot`."""

    mesh: Reference[PackedMesh]
    pivot: Uniform3  # near what is in view, so that float32 is precise there
    eye_from_local: Matrix
    normal_matrix: Matrix


class Triangle(NamedTuple):
    """A triangle in local space. Each quantity is its value at corner a, and its change towards b and c."""

    a: Vec3
    ab: Vec3
    ac: Vec3
    normal_a: Vec3
    normal_ab: Vec3
    normal_ac: Vec3


class Hit(NamedTuple):
    triangle: Ints
    weights: Vec2  # barycentric, of corners b and c
    by_x: Vec2  # how the weights change from one pixel to the next
    by_y: Vec2
    side: Floats  # 1 on the front, -1 on the back


class Footprint(Struct):
    """Texture coordinates, and how they change from one pixel to the next."""

    uv: Vec2
    by_x: Vec2
    by_y: Vec2


class Surface(Struct):
    """WIDTH points, in eye space. Directions have unit length, and belong to the side that is seen."""

    normal: Vec3
    view: Vec3
    position: Vec3
    face_normal: Vec3
    color: Vec4
    along_u: Vec3  # of any length: how the position changes with the normal map's coordinates
    along_v: Vec3
    triangle: Ints
    weights: Vec2
    side: Floats


class Arrival(Struct):
    """One light, at WIDTH points."""

    towards: Vec3
    strength: Vec3  # irradiance at normal incidence, divided by π
    softness: Floats  # widens highlights, as a lamp of some size does: a GGX α²
    visibility: Floats


class Sightline(Struct):
    """Rays that have passed through a transmissive material, at WIDTH points."""

    origin: Vec3  # where they leave it
    direction: Vec3
    length: Floats  # of their way inside
    roughness: Floats  # which blurs what they see
    radiance: Vec3


class Surroundings(Struct):
    """What a method of rendering knows of the rest of the scene. `shading` only calls it."""

    needs: int  # what these stages read of a `Surface`
    shadows: Array[Stage]  # empty, or for each light: (batch, light, arrivals, data) sets `visibility`
    occlusion: Stage  # (batch, data) sets `openness`
    behind: Stage  # (batch, lighting, sightlines, data) sets the `radiance` of each group's `Sightline`


class Batch(Struct):
    """Points on one instance: what a material's stage reads, and where it writes."""

    placed: Reference[PlacedMesh]
    eye: Exact3  # the origin of eye space, in the world
    viewer: Uniform4  # homogeneous: where the rays come from
    groups: int
    surfaces: Annotated[Array[Surface], BATCH_GROUPS]
    footprints: Annotated[Array[Footprint], 2 * BATCH_GROUPS]  # [set of coordinates][group]
    radiance: Annotated[Array[Single], 4 * CHANNEL]  # and alpha, if the material is see-through
    surroundings: Reference[Surroundings]
    # Written by `illuminate`.
    light_count: int
    lights: Array[Int32]  # those that reach the batch
    arrivals: Array[Arrival]  # [light that reaches it][group]
    openness: Annotated[Array[Floats], BATCH_GROUPS]  # the share of ambient light that is not occluded


@inlined
def fetch_triangle(mesh: PackedMesh, triangle: Ints) -> Triangle:
    a, ab, ac, normal_a, normal_ab, normal_ac = gather_coherent_rows(mesh.rows, triangle * 6, 6)
    return Triangle(a, ab, ac, normal_a, normal_ab, normal_ac)


@inlined
def prefetch_triangle(mesh: PackedMesh, triangle: Ints) -> None:
    prefetch(mesh.rows, triangle * 6 + 3)


@inlined
def position_at(placed: PlacedMesh, corners: Triangle, weights: Vec2) -> Vec3:
    offset = (corners.a - placed.pivot) + corners.ab * weights.x + corners.ac * weights.y
    return transform_point(placed.eye_from_local, offset)


@inlined
def _local_normal(corners: Triangle, weights: Vec2) -> Vec3:
    return corners.normal_a + corners.normal_ab * weights.x + corners.normal_ac * weights.y


@inlined
def normal_at(placed: PlacedMesh, corners: Triangle, weights: Vec2, side: Floats) -> Vec3:
    return normalize(transform_direction(placed.normal_matrix, _local_normal(corners, weights))) * side


@inlined
def face_normal(placed: PlacedMesh, corners: Triangle, side: Floats) -> Vec3:
    return normalize(transform_direction(placed.normal_matrix, cross(corners.ab, corners.ac))) * side


@inlined
def emit(batch: Batch, group: int, radiance: Vec3) -> None:
    """A material's result."""
    store_vec3(batch.radiance, group * WIDTH, CHANNEL, radiance)


@inlined
def emit_alpha(batch: Batch, group: int, alpha: Floats) -> None:
    store(batch.radiance, 3 * CHANNEL + group * WIDTH, alpha)


@inlined
def footprints_of(batch: Batch, uv_set: int) -> Array[Footprint]:
    return after(batch.footprints, uv_set * BATCH_GROUPS)


@inlined
def describe(batch: Batch, group: int, corners: Triangle, hit: Hit, needs: int, bump_set: int) -> None:
    """Begin one group of the batch. `bump_set` is the normal map's set of texture coordinates."""
    surface, placed, mesh = batch.surfaces[group], batch.placed, batch.placed.mesh
    surface.normal = _local_normal(corners, hit.weights) * hit.side
    if needs & NEEDS_POSITION:
        surface.position = position_at(placed, corners, hit.weights)
    if needs & NEEDS_HIT:
        surface.triangle, surface.weights, surface.side = hit.triangle, hit.weights, hit.side
    if needs & NEEDS_FACE_NORMAL:
        surface.face_normal = face_normal(placed, corners, hit.side)
    if len(mesh.colors):
        surface.color = maximum(interpolate(mesh.colors, hit), 0.0)
    for uv_set in range(2):
        if needs & (NEEDS_UV << uv_set):
            describe_footprint(footprints_of(batch, uv_set)[group], mesh.uv[uv_set], hit)
            if needs & NEEDS_TANGENTS and uv_set == bump_set:
                _describe_tangents(surface, placed, hit, uv_set)


@inlined
def orient(batch: Batch, group: int, to_viewer: Vec3) -> None:
    """Finish what `describe` began. In a loop of its own, one group's latency hides behind the next."""
    surface = batch.surfaces[group]
    surface.normal = normalize(transform_direction(batch.placed.normal_matrix, surface.normal))
    surface.view = normalize(to_viewer)


@inlined
def interpolate(values: Array[Any], hit: Hit) -> Any:
    """Vectors that are given for each corner of each triangle."""
    a, b, c = gather_coherent_rows(values, hit.triangle * 3, 3)
    return a + (b - a) * hit.weights.x + (c - a) * hit.weights.y


@inlined
def describe_footprint(footprint: Footprint, uv: Array[Uniform2], hit: Hit) -> None:
    """A mesh without coordinates has zeros."""
    a = b = c = splat(Vec2(0, 0))
    if len(uv):
        a, b, c = gather_coherent_rows(uv, hit.triangle * 3, 3)
    ab, ac = b - a, c - a
    footprint.uv = a + ab * hit.weights.x + ac * hit.weights.y
    footprint.by_x = ab * hit.by_x.x + ac * hit.by_x.y
    footprint.by_y = ab * hit.by_y.x + ac * hit.by_y.y


@inlined
def _describe_tangents(surface: Surface, placed: PlacedMesh, hit: Hit, uv_set: int) -> None:
    """A mesh's own tangents serve both sets of coordinates. On the back of a face the frame is reversed."""
    tangents, corners = placed.mesh.tangents, 3 * len(placed.mesh.face)
    given = splat(Vec4(0, 0, 0, 0))
    if len(tangents):
        given = interpolate(after(tangents, uv_set * corners if len(tangents) >= 2 * corners else 0), hit)
    # glTF's bitangent points up the image, against v.
    along_u, along_v = given.xyz * hit.side, cross(given.xyz, surface.normal) * given.w
    surface.along_u = transform_direction(placed.eye_from_local, along_u)
    surface.along_v = transform_direction(placed.eye_from_local, along_v)


@inlined
def bend_normal(surface: Surface, bump: Vec3) -> Vec3:
    """The normal that a tangent-space `bump` stands for, whose y points up the image as in glTF."""
    normal = surface.normal
    tangent = surface.along_u - normal * dot(normal, surface.along_u)
    tangent = direction_of(tangent)
    bitangent = cross(normal, tangent)
    up = where(dot(bitangent, surface.along_v) > 0, -bump.y, bump.y)
    return normalize(tangent * bump.x + bitangent * up + normal * bump.z)
