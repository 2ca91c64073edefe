"""How far a scene's vertices reach in given directions, exactly."""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import PointCloud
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
    largest,
    maximum,
    pull_back,
    run_tasks,
    share,
    sqrt,
    tasks_for,
    widen,
)


class _Vertices(Struct):
    groups: Array[Vector3[Doubles]]  # the vertices that faces use; the last is repeated to fill its group
    radii: Array[Doubles]  # likewise, of points that are sized in the world; otherwise none


class _Table(Struct):
    rows: Array[_Vertices]  # for each of a layout's geometries


def reach(snapshot: Snapshot, directions: NDArray[np.float64], *, radii: bool = True) -> NDArray[np.float64]:
    """(K,): the greatest dot product of each of (K, 3) directions with a drawn vertex, or -inf.

    With `radii`, points that are sized in the world count as spheres.
    """
    snapshot = snapshot.boxed
    layout, directions = snapshot.layout, np.ascontiguousarray(directions, np.float64)
    tasks = tasks_for(len(layout.mesh_index), 64)
    reaches = np.empty((tasks, len(directions)))
    instances = layout.derived(_vertex_table), layout.mesh_index, snapshot.world_from_object
    run_tasks(_reach, tasks, *instances, directions, radii, reaches)
    return np.asarray(np.maximum.reduce(reaches))


def _vertex_table(layout: Layout) -> _Table:
    return _Table(rows=[geometry.derived(_vertices) for geometry in layout.geometries])


def _vertices(geometry: Geometry) -> _Vertices:
    used = drawn_points(geometry)
    rows = np.arange(len(used) + -len(used) % WIDTH).reshape(-1, WIDTH)
    groups = used.take(rows, axis=0, mode="clip").transpose(0, 2, 1)
    vertices = _Vertices(groups=np.ascontiguousarray(groups, np.float64))
    if isinstance(geometry, PointCloud) and geometry.units == "world":
        vertices.update(radii=(np.full(len(used), 0.5) * geometry.size).take(rows, mode="clip"))
    return vertices


@kernel
def _reach(
    task: Task,
    meshes: _Table,
    mesh_index: Array[Int32],
    world_from_object: Array[Exact4],
    directions: Array[Exact3],
    counts_radii: bool,
    reaches: Array[float],
) -> None:
    for k in range(len(directions)):
        reaches[task.number * len(directions) + k] = -INFINITY
    first, end = share(task, len(mesh_index))
    for instance in range(first, end):
        vertices, matrix = meshes.rows[mesh_index[instance]], affine_at(world_from_object, instance)
        groups, radii, (x, y, z) = vertices.groups, vertices.radii, matrix
        stretch = sqrt(largest((x * x + y * y + z * z).xyz))  # spheres follow their node's largest scale
        for k in range(len(directions)):
            along = pull_back(extend(directions[k], 0.0), matrix)
            farthest = Doubles(-INFINITY)
            for group in range(len(groups)):
                distance = dot(groups[group], widen(along.xyz))
                if counts_radii and len(radii):
                    distance += radii[group] * (stretch * sqrt(dot(directions[k], directions[k])))
                farthest = maximum(farthest, distance)
            slot = task.number * len(directions) + k
            reaches[slot] = max(reaches[slot], greatest(farthest) + along.w)
