"""Tracing through trees: one over all merged parts, and one for each mesh that stays an instance."""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.transforms import IDENTITY, Matrix
from veduta.scene.clusters import pack_mesh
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
    in_lane,
    inlined,
    kernel,
    lane_index,
    load,
    load_vec3,
    splat,
    where,
    widen,
)
from veduta.spatial.packets import is_coherent, trace_packet
from veduta.spatial.placing import World, place_instances, thorough_solid_of
from veduta.spatial.rays import Rays
from veduta.spatial.scattered import fly, join, muster
from veduta.spatial.walking import FIRST_HIT
from veduta.transport.streams import ROOM, Stream, Tracer

# In place of a node's id: the instance that holds the triangles of all merged parts.
_MERGED = -2


class _Forest(Struct):
    world: Reference[World]  # a node's id is its part's number, or _MERGED
    part_of_face: Array[Int32]


def forest_stage(
    corners: NDArray[np.float32],
    parts: NDArray[np.int32],
    one_sided_faces: int,
    instances: dict[int, tuple[Mesh, BaseMaterial, Matrix]],
) -> Stage:
    """For `Scenery.trace`: merged triangles as (F, 3, 3) corners, and the other parts by their numbers."""
    ids, matrices = list(instances), [matrix for _, _, matrix in instances.values()]
    meshes = [mesh.derived(_in_cluster_order) for mesh, _, _ in instances.values()]
    one_sided = [0 if material.double_sided else len(mesh.faces) for mesh, material, _ in instances.values()]
    if len(corners):
        soup = Mesh(corners.reshape(-1, 3), np.arange(3 * len(corners), dtype=np.int32).reshape(-1, 3))
        ids, meshes, matrices = [*ids, _MERGED], [*meshes, soup], [*matrices, IDENTITY]
        one_sided.append(one_sided_faces)
    layout = Layout(ids, meshes, [None] * len(ids))
    world, _ = place_instances(Snapshot(layout, np.array(matrices).reshape(-1, 4, 4), []), thorough_solid_of)
    np.asarray(world.placed)["one_sided_faces"][: len(ids)] = one_sided
    return Stage(_trace, _Forest(world=world, part_of_face=parts))


def cluster_order(mesh: Mesh) -> NDArray[np.int32]:
    """Rays meet faces in the order in which they are shaded, so that a hit needs no looking up."""
    return np.asarray(mesh.derived(pack_mesh).face)[: len(mesh.faces)]


def _in_cluster_order(mesh: Mesh) -> Mesh:
    return Mesh(mesh.vertices, mesh.faces[cluster_order(mesh)])


@kernel
def _trace(tracer: Tracer, stream: Stream, camera_from: int, mode: int, forest: _Forest) -> None:
    cast, bench, results = tracer.cast, tracer.bench, tracer.cast.results
    cast.world, cast.mode, cast.occluded = forest.world, mode, stream.blocked
    cast.prefers_fronts = mode == FIRST_HIT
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
    if mode == FIRST_HIT and len(forest.part_of_face):
        _find_parts(forest, stream)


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
def _find_parts(forest: _Forest, stream: Stream) -> None:
    for i in range(stream.count):
        is_merged = stream.parts[i] == _MERGED
        part = forest.part_of_face[stream.faces[i] if is_merged else 0]
        stream.parts[i] = part if is_merged else stream.parts[i]
