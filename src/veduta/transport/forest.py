"""Tracing through trees: one over the merged parts, and one for each mesh that stays an instance."""

from typing import Annotated

import numpy as np

from veduta.geometry import Mesh
from veduta.geometry.immutable import supply
from veduta.geometry.transforms import IDENTITY, Matrix
from veduta.scene.materials import BaseMaterial
from veduta.scene.snapshot import Layout, Snapshot
from veduta.simd import (
    WIDTH,
    Array,
    Doubles,
    Int32,
    Mask,
    Reference,
    Stage,
    Struct,
    Vec3,
    after,
    bits,
    compress,
    count_bits,
    gather_rows,
    in_lane,
    inlined,
    kernel,
    lane_index,
    largest,
    load,
    load_vec3,
    local,
    maximum,
    minimum,
    padded,
    smallest,
    splat,
    store,
    where,
    widen,
)
from veduta.spatial.building import EMPTY
from veduta.spatial.bvh import Lineage, load_bounds
from veduta.spatial.packets import is_coherent, trace_packet
from veduta.spatial.placing import World, place_instances, thorough_solid_of
from veduta.spatial.rays import Rays, enter, local_limit, reciprocal
from veduta.spatial.scattered import fly, join, muster
from veduta.spatial.walking import FIRST_HIT
from veduta.transport.soups import Soup, cluster_order
from veduta.transport.streams import ROOM, Stream, Tracer, of_rays

# In place of a node's id: the instance that holds the triangles of all merged parts.
_MERGED = -2


class _Forest(Struct):
    world: Reference[World]  # a node's id is its part's number, or _MERGED
    owners: Array[Int32]  # for each face of the soup: its part, and its number in the scenery


class _Chosen(Struct):
    rays: Annotated[Array[Int32], ROOM]


def forest_stage(
    soup: Soup, instances: dict[int, tuple[Mesh, BaseMaterial, Matrix]], lineage: Lineage | None
) -> Stage:
    """The first of `Scenery.searches`: merged triangles, and the other parts by their numbers."""
    ids, matrices = list(instances), [matrix for _, _, matrix in instances.values()]
    meshes = [mesh.derived(_in_cluster_order) for mesh, _, _ in instances.values()]
    one_sided = [0 if material.double_sided else len(mesh.faces) for mesh, material, _ in instances.values()]
    if len(soup.faces):
        faces = np.arange(3 * len(soup.faces), dtype=np.int32).reshape(-1, 3)
        meshes.append(mesh := Mesh(soup.corners.reshape(-1, 3), faces))
        supply(mesh, thorough_solid_of, thorough_solid_of(mesh, lineage))
        ids, matrices, one_sided = [*ids, _MERGED], [*matrices, IDENTITY], [*one_sided, soup.one_sided_faces]
    layout = Layout(ids, meshes, [None] * len(ids))
    world, _ = place_instances(Snapshot(layout, np.array(matrices).reshape(-1, 4, 4), []), thorough_solid_of)
    np.asarray(world.placed)["one_sided_faces"][: len(ids)] = one_sided
    return Stage(_trace, _Forest(world=world, owners=padded(np.column_stack([soup.parts, soup.faces]))))


def _in_cluster_order(mesh: Mesh) -> Mesh:
    return Mesh(mesh.vertices, mesh.faces[cluster_order(mesh)])


@kernel
def _trace(tracer: Tracer, stream: Stream, camera_from: int, mode: int, forest: _Forest) -> None:
    cast, bench, results = tracer.cast, tracer.bench, tracer.cast.results
    cast.world, cast.mode, cast.occluded = forest.world, mode, stream.blocked
    cast.prefers_fronts = mode == FIRST_HIT
    results.distance, results.node_id, results.face_id = stream.distances, stream.parts, stream.faces
    results.weights = stream.weights, after(stream.weights, ROOM)
    chosen = local(_Chosen).rays
    for is_camera in range(2):
        start, end = (camera_from, stream.count) if is_camera else (0, camera_from)
        cast.source.has_camera, count = is_camera == 1, 0
        for first in range(start, end, WIDTH):
            valid = first + lane_index() < end
            rays, index = _load_rays(stream, first, valid), where(valid, first + lane_index(), first)
            if not (is_camera and is_coherent(rays) and trace_packet(bench.packet, cast, rays, index)):
                valid &= _come_near(forest.world, rays)
                store(chosen, count, compress(index, valid))
                count += count_bits(bits(valid))
        muster(bench.flock)
        for first in range(0, count, WIDTH):
            valid = first + lane_index() < count
            index = where(valid, load(chosen, first), chosen[first])
            origin, direction = of_rays(stream.origins, index), of_rays(stream.directions, index)
            rays = Rays(widen(origin), widen(direction), Doubles(0), stream.ends[index])
            join(bench.flock, cast, rays, index, valid)
        fly(bench.flock, cast, 0)
    if mode == FIRST_HIT:
        _find_owners(forest, stream)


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
def _come_near(world: World, rays: Rays) -> Mask:
    """Which meet a child of the root. Most that leave a floor or a wall do not, and need never set out."""
    top = world.placed[world.entry]
    own, root = enter(rays, top.frame), top.tree.nodes[0]
    inverse = Vec3(reciprocal(own.direction.x), reciprocal(own.direction.y), reciprocal(own.direction.z))
    to_low, to_high = -(own.origin + own.padding) * inverse, (own.padding - own.origin) * inverse
    (lows, highs), limit, is_near = load_bounds(root), local_limit(rays.end, own.start, own.scale), Mask(0)
    for child in range(count_bits(bits(load(root.children, 0) != EMPTY))):
        low = splat(in_lane(lows, child)) * inverse + to_low
        high = splat(in_lane(highs, child)) * inverse + to_high
        entry, exit = largest(splat(minimum(low, high))), smallest(splat(maximum(low, high)))
        is_near |= maximum(entry, 0.0) <= minimum(exit, limit)
    return is_near


@inlined
def _find_owners(forest: _Forest, stream: Stream) -> None:
    for first in range(0, stream.count, WIDTH):
        is_merged = (load(stream.parts, first) == _MERGED) & (first + lane_index() < stream.count)
        if bits(is_merged):
            part, face = gather_rows(forest.owners, where(is_merged, 2 * load(stream.faces, first), 0), 2)
            store(stream.parts, first, part, is_merged)
            store(stream.faces, first, face, is_merged)
