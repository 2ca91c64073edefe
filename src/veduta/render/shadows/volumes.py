"""Shadow volumes (Crow 1977), counted behind each point: the z-fail method.

A point is in shadow if the line of sight, carried on past it, leaves more volumes than it enters. Counting
there rather than in front stays right when the camera is itself in a shadow. The count is made for each
shaded point, not in a stencil buffer, so it also serves see-through layers and anti-aliased edges.
"""

from typing import Annotated

import numpy as np

from veduta.raster.edges import edge_function
from veduta.render.shadows.lamps import Values
from veduta.render.shadows.probes import Probes, clear_of_surface
from veduta.render.shadows.rims import Triangles, rim, welded
from veduta.scene import Camera
from veduta.scene.snapshot import Snapshot
from veduta.shading.surface import BATCH_GROUPS, Batch
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
    Exact4,
    Int32,
    Ints,
    Stage,
    Struct,
    Vec2,
    Vec4,
    bits,
    evaluate,
    fma,
    greatest,
    inlined,
    kernel,
    least,
    local,
    lowest_bit,
    maximum,
    minimum,
    splat,
    where,
    widen,
)
from veduta.simd.lanes import Vector2

#: The most that the casters' triangles times a light's lamps may come to.
MOST_TRIANGLES = 1 << 22
# A face that is nearer to a lamp than this share of the volume's length is taken to be that far.
_NEAREST = 1e-6


def in_world(casters: Snapshot) -> Triangles:
    """Use as `casters.derived(in_world)`."""
    vertices, faces, count = [], [], 0
    for index, matrix in zip(casters.layout.mesh_index, casters.world_from_object, strict=True):
        part = casters.layout.meshes[index].derived(welded)
        vertices.append(part.vertices @ matrix[:3, :3].T + matrix[:3, 3])
        faces.append(part.faces + count)
        count += len(part.vertices)
    return Triangles(np.concatenate(vertices), np.concatenate(faces))


def extrude(surface: Triangles, lamp: Values, length: float, is_solid: bool = False) -> Triangles:
    """The closed surface, facing out, of the shadow from a homogeneous `lamp`, for at least `length`.

    Faces cast from both sides. Those of a solid that face the lamp cast all of its shadow.
    """
    vertices, faces = surface
    corners = vertices[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facing = (normals * (lamp[:3] - corners[:, 0] * lamp[3])).sum(axis=1)
    casts = facing > 0 if is_solid and (facing > 0).any() else facing != 0
    cap = np.where(facing[:, None] > 0, faces, faces[:, ::-1])[casts]

    if lamp[3]:
        # The far cap is the near one, enlarged about the lamp until even its nearest face is far enough.
        offsets = corners[casts] - lamp[:3]
        to_plane = np.abs(facing[casts]) / np.linalg.norm(normals[casts], axis=1)
        to_box = np.maximum(offsets.min(axis=1), -offsets.max(axis=1)).max(axis=1)
        nearest = max(np.maximum(to_plane, to_box).min(initial=np.inf), _NEAREST * length)
        far = vertices + (vertices - lamp[:3]) * (length / nearest)
    else:
        far = vertices - lamp[:3] * length
    (a, b), count = rim(cap, len(vertices)), len(vertices)
    sides = np.column_stack([b, a, a + count, b, a + count, b + count]).reshape(-1, 3)
    shell = np.concatenate([cap, sides, cap[:, ::-1] + count])
    return Triangles(np.concatenate([vertices, far]), shell.astype(np.int32))


class _Volume(Struct):
    """As the camera sees it. A projected point is (x w, y w, w, depth), where x and y are in pixels."""

    projection: tuple[Exact4, Exact4, Exact4, Exact4]  # from eye space
    vertices: Array[Exact4]
    faces: Array[Int32]
    rectangles: Array[Vec4]  # around each face on the screen: least x and y, then greatest


def volume_test(casters: Snapshot, lamp: Values, length: float, camera: Camera) -> Stage:
    """A test for one lamp, from one camera."""
    vertices, faces = extrude(casters.derived(in_world), lamp, length)
    if not camera.is_linear:  # Any straight line from a point gives the same count, so parallel ones serve.
        camera = Camera.orthographic(camera.pose, length, (1024, 1024))
    projection = np.array([*np.reshape(camera.pixel_from_view, (3, 4)), (0, 0, -1, 0)])
    projection[:, :3] = projection[:, :3] @ camera.pose[:3, :3].T
    projected = (vertices - camera.pose[:3, 3]) @ projection[:, :3].T + projection[:, 3]

    is_ahead = projected[:, 2] > 0
    faces = faces[is_ahead[faces].any(axis=1)]
    with np.errstate(all="ignore"):
        corners = (projected[:, :2] / projected[:, 2:3]).astype(np.float32)[faces]
    # Where a face passes behind the eye it has no bounds. Spare lanes, being NaN, overlap nothing.
    is_bounded = is_ahead[faces].all(axis=1, keepdims=True)
    rectangles = np.full((-(-len(faces) // WIDTH) * WIDTH, 4), np.nan, np.float32)
    rectangles[: len(faces), :2] = np.where(is_bounded, corners.min(axis=1), -np.inf)
    rectangles[: len(faces), 2:] = np.where(is_bounded, corners.max(axis=1), np.inf)
    in_lanes = np.ascontiguousarray(rectangles.reshape(-1, WIDTH, 4).transpose(0, 2, 1))
    volume = _Volume(projection=projection.tolist(), vertices=projected, faces=faces, rectangles=in_lanes)
    return Stage(_count_crossings, volume)


class _Point(Struct):
    pixel: Vector2[Doubles]
    depth: Doubles
    count: Ints


class _Points(Struct):
    groups: Annotated[Array[_Point], BATCH_GROUPS]


@kernel
def _count_crossings(batch: Batch, probes: Probes, volume: _Volume) -> None:
    points, rows = local(_Points).groups, volume.projection
    low, high = splat(Vec2(INFINITY, INFINITY)), splat(Vec2(-INFINITY, -INFINITY))
    for group in range(batch.groups):
        point, position = points[group], widen(clear_of_surface(probes.groups[group]))
        pixel = Vector2(evaluate(rows[0], position), evaluate(rows[1], position)) / evaluate(
            rows[2], position
        )
        point.pixel, point.depth, point.count = pixel, evaluate(rows[3], position), Ints(0)
        low, high = minimum(splat(pixel) - 0.01, low), maximum(splat(pixel) + 0.01, high)
    left, top, right, bottom = least(low.x), least(low.y), greatest(high.x), greatest(high.y)

    for block in range(len(volume.rectangles)):
        around = volume.rectangles[block]
        pending = bits((around.x <= right) & (around.y <= bottom) & (around.z >= left) & (around.w >= top))
        while pending:
            at, corners = 3 * (block * WIDTH + lowest_bit(pending)), volume.vertices
            pending &= pending - 1
            a, b, c = corners[volume.faces[at]], corners[volume.faces[at + 1]], corners[volume.faces[at + 2]]
            for group in range(batch.groups):
                points[group].count += _crossing(points[group], a, b, c)

    for group in range(batch.groups):
        probes.groups[group].lit = where(points[group].count != 0, 0.0, probes.groups[group].lit)


@inlined
def _crossing(point: _Point, a: Exact4, b: Exact4, c: Exact4) -> Ints:
    """±1, by which way it faces, where the triangle covers the point's pixel and fails the depth test."""
    to_a, to_b, to_c = _sheared(a, point), _sheared(b, point), _sheared(c, point)
    (u, side), (v, second) = edge_function(to_b, to_c), edge_function(to_c, to_a)
    w, third = edge_function(to_a, to_b)
    is_behind = (u * a.w + v * b.w + w * c.w) / (u + v + w) > point.depth
    return where((side == second) & (side == third) & is_behind, side, 0)


@inlined
def _sheared(corner: Exact4, point: _Point) -> Vector2[Doubles]:
    """A corner as seen along the point's line of sight. Nothing is divided, so nothing needs clipping."""
    return fma(point.pixel, Doubles(-corner.z), widen(corner.xy))
