"""How far a scene's vertices reach in given directions, exactly."""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.base import Geometry
from veduta.scene.snapshot import Layout, Snapshot, drawn_points
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
    Exact3,
    Exact4,
    Int32,
    Struct,
    Task,
    Vector3,
    affine_at,
    dot,
    extend,
    greatest,
    kernel,
    maximum,
    pull_back,
    run_tasks,
    share,
    tasks_for,
    widen,
)


class _Vertices(Struct):
    groups: Array[Vector3[Doubles]]  # the vertices that faces use; the last is repeated to fill its group


def reach(snapshot: Snapshot, directions: NDArray[np.float64]) -> NDArray[np.float64]:
    """(K,): the greatest dot product of each of (K, 3) directions with a drawn vertex, or -inf."""
    layout = snapshot.layout
    tasks = tasks_for(len(layout.mesh_index), 64)
    reaches = np.full((tasks, len(directions)), -np.inf)
    instances = layout.derived(_vertex_table), layout.mesh_index, snapshot.world_from_object
    run_tasks(_reach, tasks, *instances, np.ascontiguousarray(directions, np.float64), reaches)
    return np.asarray(reaches.max(axis=0))


def _vertex_table(layout: Layout) -> list[_Vertices]:
    return [geometry.derived(_vertices) for geometry in layout.geometries]


def _vertices(geometry: Geometry) -> _Vertices:
    used = drawn_points(geometry)
    used = np.pad(used, ((0, -len(used) % WIDTH), (0, 0)), "edge")
    return _Vertices(groups=np.ascontiguousarray(used.reshape(-1, WIDTH, 3).transpose(0, 2, 1), np.float64))


@kernel
def _reach(
    task: Task,
    meshes: Array[_Vertices],
    mesh_index: Array[Int32],
    world_from_object: Array[Exact4],
    directions: Array[Exact3],
    reaches: Array[float],
) -> None:
    first, end = share(task, len(mesh_index))
    for instance in range(first, end):
        groups, matrix = meshes[mesh_index[instance]].groups, affine_at(world_from_object, instance)
        for k in range(len(directions)):
            along = pull_back(extend(directions[k], 0.0), matrix)
            farthest = Doubles(-INFINITY)
            for group in range(len(groups)):
                farthest = maximum(farthest, dot(groups[group], widen(along.xyz)))
            slot = task.number * len(directions) + k
            reaches[slot] = max(reaches[slot], greatest(farthest) + along.w)
