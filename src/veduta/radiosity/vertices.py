"""Joining the corners of patches into vertices, which share one light, and vertices into clusters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.patches import Patches, Table, next_corner, place_near
from veduta.radiosity.sites import Sites
from veduta.simd import (
    WIDTH,
    Array,
    Exact3,
    Int32,
    Task,
    Uniform3,
    Vec2,
    dot,
    inlined,
    kernel,
    lane_index,
    minimum,
    run_tasks,
    share,
    splat,
    store_rows,
    tasks_for,
)

_MOST_GRIDS = 6
_MOST_SMOOTHING = 16


def corner_normals(patches: Patches) -> NDArray[np.float32]:
    """(3P, 3)."""
    normals = np.empty((3 * len(patches) + WIDTH, 3), np.float32)
    _corner_normals(patches.table, normals)
    return normals[:-WIDTH]


def vertices_of(
    patches: Patches, edges: NDArray[np.int32], normals: NDArray[np.float32], cosine: float
) -> NDArray[np.int32]:
    """(3P,) each corner's vertex. Corners of one part join across `edges` if their normals are that close."""
    leaders = np.arange(len(normals), dtype=np.int32)
    part = 2 * patches.faces.part[patches["side"] >> 1] + patches.is_shown[patches["side"]]
    edges = edges[part[edges // 3] == part[patches["twin"].ravel()[edges] // 3]]
    _join_corners(patches.table, edges, normals, cosine, leaders)
    _number_sets(leaders)
    return leaders


def clusters_of(
    patches: Patches, vertex: NDArray[np.int32], normals: NDArray[np.float32], wanted: int
) -> NDArray[np.int32]:
    """(V,) each vertex's cluster: a connected piece of surface in one cell of a grid, that faces one way.

    The cells grow until there are about `wanted` clusters more than there are such pieces in all.
    """
    count = int(vertex.max()) + 1
    clusters, sizes = np.arange(count, dtype=np.int32), patches.sizes()
    if count <= wanted or not sizes.any():
        return clusters
    corner = np.empty(count, np.intp)
    corner[vertex] = np.arange(len(vertex))
    points = patches["points"][patches["point"].ravel()[corner]]
    facings = np.rint(normals[corner] * 1.2).astype(np.int64) @ (9, 3, 1)
    fewest, size = _cluster(vertex, facings, clusters), 2 * float(np.median(sizes[sizes > 0]))
    for _ in range(_MOST_GRIDS):
        # Keys need to differ only between cells that are near each other.
        cells = (np.floor(points / size).astype(np.int64) & 0xFFFF) @ (27 << 32, 27 << 16, 27)
        excess = (_cluster(vertex, cells + facings, clusters) - fewest) / wanted
        if excess < 1.2:
            break
        size *= 1.2 * excess**0.5
    return clusters


def smoothed(
    values: NDArray[Any], vertex: NDArray[np.int32], sites: Sites, steps: NDArray[Any]
) -> NDArray[np.float64]:
    """(V, 3) values, each replaced by the mean over the patches around it as often as `steps` says."""
    steps = np.minimum(steps, _MOST_SMOOTHING).astype(np.int32)
    old, new = np.array(values, np.float64), np.empty((len(values), 3))
    around = vertex, sites.starts, sites.corners, sites.running_areas
    for step in range(steps.max(initial=0)):
        run_tasks(_smooth, tasks_for(len(old), 1024), *around, steps, step, old, new)
        old, new = new, old
    return old


@kernel
def _corner_normals(table: Table, normals: Array[Uniform3]) -> None:
    for first in range(0, 3 * table.count, WIDTH):
        corner = minimum(first + lane_index(), 3 * table.count - 1)
        store_rows(normals, first, (place_near(table, corner, splat(Vec2(0, 0))).normal,))


@kernel
def _join_corners(
    table: Table, edges: Array[Int32], normals: Array[Uniform3], cosine: float, leaders: Array[Int32]
) -> None:
    for i in range(len(edges)):
        edge, twin = edges[i], table.twin[edges[i]]
        for a, b in ((edge, next_corner(twin)), (twin, next_corner(edge))):
            if dot(normals[a], normals[b]) >= cosine:
                _unite(leaders, a, b)


@kernel
def _cluster(vertex: Array[Int32], keys: Array[int], clusters: Array[Int32]) -> int:
    for i in range(len(clusters)):
        clusters[i] = i
    for corner in range(len(vertex)):
        a, b = vertex[corner], vertex[next_corner(corner)]
        if keys[a] == keys[b]:
            _unite(clusters, a, b)
    return _renumber(clusters)


@kernel
def _number_sets(leaders: Array[Int32]) -> int:
    return _renumber(leaders)


@inlined
def _renumber(leaders: Array[Int32]) -> int:
    """Replace each leader by its set's number, and count the sets. A leader comes before its followers."""
    count = 0
    for i in range(len(leaders)):
        is_first = leaders[i] == i
        leaders[i] = count if is_first else leaders[leaders[i]]
        count += 1 if is_first else 0
    return count


@inlined
def _unite(leaders: Array[Int32], a: int, b: int) -> None:
    a, b = _leader(leaders, a), _leader(leaders, b)
    leaders[max(a, b)] = min(a, b)


@inlined
def _leader(leaders: Array[Int32], member: int) -> int:
    while leaders[member] != member:
        leaders[member] = leaders[leaders[member]]
        member = leaders[member]
    return member


@kernel
def _smooth(
    task: Task,
    vertex: Array[Int32],
    starts: Array[Int32],
    corners: Array[Int32],
    running_areas: Array[float],
    steps: Array[Int32],
    step: int,
    old: Array[Exact3],
    new: Array[Exact3],
) -> None:
    first, end = share(task, len(old))
    for own in range(first, end):
        if step >= steps[own]:
            new[own] = old[own]
            continue
        total, weight = Exact3(0, 0, 0), 0.0
        for i in range(starts[own], starts[own + 1]):
            a, area = corners[i] // 3 * 3, max(running_areas[i] - weight, 0.0)
            total += (old[vertex[a]] + old[vertex[a + 1]] + old[vertex[a + 2]]) * area
            weight += area
        new[own] = total / (3 * weight)
