"""Shadow volumes (Crow 1977), counted behind each point: the z-fail method.

A point is in shadow if the line of sight, carried on past it, leaves more volumes than it enters. Counting
there rather than in front stays right when the camera is itself in a shadow. The count is made for each
shaded point, not in a stencil buffer, so it also serves see-through layers and anti-aliased edges.
"""

from typing import Annotated

import numpy as np

from veduta.geometry.local import in_local_space
from veduta.raster.edges import edge_function
from veduta.render.shadows.extrusion import extrude
from veduta.render.shadows.lamps import Values
from veduta.render.shadows.probes import Probes, clear_of_surface
from veduta.render.shadows.projected import Place, ProjectedShell, locate, project_shell
from veduta.render.shadows.rims import Joined, joined, welded
from veduta.scene import Camera
from veduta.scene.clusters import order_along_curve
from veduta.scene.framing import world_bounds
from veduta.scene.snapshot import Snapshot
from veduta.shading.surface import Batch
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
    Exact4,
    Int32,
    Ints,
    Mask,
    Single,
    Stage,
    Struct,
    Vec4,
    after,
    bits,
    compress,
    count_bits,
    evaluate,
    fma,
    greatest,
    inlined,
    kernel,
    lane_index,
    least,
    load,
    local,
    lowest_bit,
    padded,
    splat,
    store,
    where,
    widen,
)
from veduta.simd.lanes import Vector2, Vector4

#: The most that the casters' triangles times the lamps of all lights may come to.
MOST_TRIANGLES = 1 << 23
_DEEPEST = 16  # levels of a tree, even of four lanes
_SLACK = 1e-9  # covers the rounding of float64; rounding to float32 keeps the order


class _Stack(Struct):
    nodes: Annotated[Array[Int32], _DEEPEST * WIDTH]


def volume_test(casters: Snapshot, lamp: Values, length: float, camera: Camera) -> Stage:
    """A test for one lamp, from one camera."""
    shell = extrude(casters.derived(_in_world), lamp, length)
    return Stage(_count_crossings, project_shell(shell, lamp, camera, length))


def _in_world(casters: Snapshot) -> Joined:
    """All as one surface, in which faces that follow each other lie close."""
    layout, vertices, faces, count = casters.layout, [], [], 0
    rows = np.split(layout.mesh_index.argsort(), np.bincount(layout.mesh_index).cumsum()[:-1])
    for mesh, own in zip(layout.meshes, rows, strict=True):
        part, matrices = mesh.derived(welded), casters.world_from_object[own]
        vertices.append((part.vertices @ matrices[:, :3, :3].mT + matrices[:, None, :3, 3]).reshape(-1, 3))
        starts = count + len(part.vertices) * np.arange(len(own), dtype=np.int32)
        faces.append((part.faces + starts[:, None, None]).reshape(-1, 3))
        count += len(vertices[-1])
    points, corners = np.concatenate(vertices), np.concatenate(faces)
    if len(corners):  # all may have collapsed
        order = order_along_curve(in_local_space(points, casters.derived(world_bounds)), padded(corners))
        corners = corners.take(order[: len(corners)], axis=0)
    return joined(points, corners)


@kernel
def _count_crossings(batch: Batch, probes: Probes, volume: ProjectedShell) -> None:
    x, y, w, depth = volume.projection
    for group in range(batch.groups):
        probe = probes.groups[group]
        if len(volume.nodes) and bits(probe.lit > 0):
            v = widen(clear_of_surface(probe))
            point = Vector4(evaluate(x, v), evaluate(y, v), evaluate(w, v), evaluate(depth, v))
            probe.lit = where(_count(volume, locate(volume, point)[0], probe.lit > 0) != 0, 0.0, probe.lit)


@inlined
def _count(volume: ProjectedShell, place: Place, is_wanted: Mask) -> Ints:
    """How many volumes each point is in."""
    # Each point's own box reaches back for ever.
    low = where(is_wanted, splat(place - _SLACK * (abs(place) + 1)), INFINITY)
    high = splat(place + _SLACK * (abs(place) + 1))
    high = where(is_wanted, Vec4(high.x, high.y, high.z, INFINITY), -INFINITY)
    lowest = splat(Exact4(least(low.x), least(low.y), least(low.z), least(low.w)))
    highest = splat(Exact4(greatest(high.x), greatest(high.y), greatest(high.z), INFINITY))
    stack, size, count = local(_Stack).nodes, 1, Ints(0)
    stack[0] = 0
    while size:
        size -= 1
        node = stack[size]
        boxes = volume.nodes[node]
        pending, met = bits(_overlap(_all(boxes.low), _all(boxes.high), lowest, highest)), 0
        while pending:  # the points may lie far apart, with most of those boxes between them
            lane = lowest_bit(pending)
            pending &= pending - 1
            met |= (bits(_overlap(_one(boxes.low, lane), _one(boxes.high, lane), low, high)) != 0) << lane
        if node < volume.first_leaf:
            store(stack, size, compress(node * WIDTH + 1 + lane_index(), Mask(met)))
            size += count_bits(met)
            continue
        while met:
            face = (node - volume.first_leaf) * WIDTH + lowest_bit(met)
            met &= met - 1
            count += _crossing(place, volume.vertices, after(volume.faces, 3 * face)) * volume.times[face]
    return count


@inlined
def _all(sides: Array[Single]) -> Vec4:
    return Vec4(load(sides, 0), load(sides, WIDTH), load(sides, 2 * WIDTH), load(sides, 3 * WIDTH))


@inlined
def _one(sides: Array[Single], lane: int) -> Vec4:
    return splat(Exact4(sides[lane], sides[WIDTH + lane], sides[2 * WIDTH + lane], sides[3 * WIDTH + lane]))


@inlined
def _overlap(low: Vec4, high: Vec4, other_low: Vec4, other_high: Vec4) -> Mask:
    overlap = high.w >= other_low.w
    for axis in range(3):
        overlap &= (low[axis] <= other_high[axis]) & (high[axis] >= other_low[axis])
    return overlap


@inlined
def _crossing(place: Place, vertices: Array[Exact4], face: Array[Int32]) -> Ints:
    """±1, by which way it faces, where the triangle covers the point's pixel and fails the depth test."""
    a, b, c = vertices[face[0]], vertices[face[1]], vertices[face[2]]
    to_a, to_b, to_c = _sheared(a, place), _sheared(b, place), _sheared(c, place)
    (u, side), (v, second) = edge_function(to_b, to_c), edge_function(to_c, to_a)
    w, third = edge_function(to_a, to_b)
    behind = u * (a.w - place.w) + v * (b.w - place.w) + w * (c.w - place.w)
    return where((side == second) & (side == third) & (behind * Doubles(side) > 0), side, 0)


@inlined
def _sheared(corner: Exact4, place: Place) -> Vector2[Doubles]:
    """A corner as seen along the point's line of sight. Nothing is divided, so nothing needs clipping."""
    return fma(place.xy, Doubles(-corner.z), widen(corner.xy))
