"""Each point's nearest neighbours, and the plane that fits them. A leaf's points search together."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.local import groups_of
from veduta.geometry.rows import point_at
from veduta.memory import check_room
from veduta.modeling.scans.tree import PointTree, span
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Exact3,
    Floats,
    Int32,
    Ints,
    Single,
    Struct,
    Task,
    Vec3,
    bits,
    cross,
    dot,
    inlined,
    kernel,
    lane_index,
    local,
    maximum,
    minimum,
    normalize,
    run_tasks,
    share,
    splat,
    sqrt,
    store,
    store_rows,
    sum_lanes,
    tasks_for,
    where,
)

DEFAULT_NEIGHBORS = 16
MAX_NEIGHBORS = 256


class Neighbourhoods(NamedTuple):
    """What surrounds each point of a tree, in the tree's order and unit."""

    members: NDArray[np.int32]  # (k, N), nearest first, which is the point itself
    radii: NDArray[np.float32]  # (N,) to the last member
    normals: NDArray[np.float32]  # (N, 3), of unit length and either sign


def neighbourhoods(tree: PointTree, size: int = DEFAULT_NEIGHBORS) -> Neighbourhoods:
    """The `size` points nearest to each, or all if there are fewer."""
    count = len(tree.points)
    size, room = min(size, count), groups_of(count) * WIDTH
    check_room(f"{size} neighbours for each of {count:,} points", 4 * room * (size + 4))
    members = np.empty((size, room), np.int32)
    radii, normals = np.empty(room, np.float32), np.empty((room, 3), np.float32)
    run_tasks(
        _survey, tasks_for(count, 512), tree.points, tree.boxes, tree.depth, size, members, radii, normals
    )
    return Neighbourhoods(members[:, :count], radii[:count], normals[:count])


class _Search(Struct):
    squares: Annotated[Array[Floats], MAX_NEIGHBORS]  # of the distances to the best so far, rising
    rows: Annotated[Array[Ints], MAX_NEIGHBORS]
    pending: Annotated[Array[Int32], 64]  # a stack of nodes


@kernel
def _survey(
    task: Task,
    points: Array[float],
    boxes: Array[float],
    depth: int,
    size: int,
    members: Array[Int32],
    radii: Array[Single],
    normals: Array[Single],
) -> None:
    search = local(_Search)
    first, last = share(task, 1 << depth)
    for leaf in range((1 << depth) + first, (1 << depth) + last):
        start, end = span(leaf, depth, len(points) // 3)
        if start < end:
            # Measured from a point of the leaf, float32 is enough wherever the cloud lies.
            origin = point_at(points, start)
            here = _offsets(points, minimum(start + lane_index(), end - 1), origin)
            _find_nearest(points, boxes, depth, leaf, origin, here, size, search)
            for rank in range(size):
                store(members, rank * len(radii) + start, search.rows[rank])
            store(radii, start, sqrt(search.squares[size - 1]))
            normal = _fitted_normal(points, origin, search, size)
            store_rows(normals, 3 * start, (normal.x, normal.y, normal.z))


@inlined
def _offsets(points: Array[float], rows: Ints, origin: Exact3) -> Vec3:
    x, y, z = points[3 * rows], points[3 * rows + 1], points[3 * rows + 2]
    return Vec3(Floats(x - origin.x), Floats(y - origin.y), Floats(z - origin.z))


@inlined
def _find_nearest(
    points: Array[float],
    boxes: Array[float],
    depth: int,
    leaf: int,
    origin: Exact3,
    here: Vec3,
    size: int,
    search: _Search,
) -> None:
    for rank in range(size):
        search.squares[rank], search.rows[rank] = Floats(INFINITY), Ints(0)
    # The leaf, then the siblings of its ancestors from the bottom up, cover the tree from near to far.
    for level in range(depth):
        search.pending[level] = (leaf >> (depth - 1 - level)) ^ 1
    search.pending[depth], height = leaf, depth + 1
    while height:
        height -= 1
        node = int(search.pending[height])
        if not bits(_square_to_box(boxes, node, origin, here) < search.squares[size - 1]):
            continue
        if node >> depth:
            start, end = span(node, depth, len(points) // 3)
            for row in range(start, end):
                offset = splat(point_at(points, row) - origin) - here
                if bits(dot(offset, offset) < search.squares[size - 1]):
                    _insert(search, size, dot(offset, offset), Ints(row))
        else:
            left = sum_lanes(_square_to_box(boxes, 2 * node, origin, here))
            right = sum_lanes(_square_to_box(boxes, 2 * node + 1, origin, here))
            nearer = 2 * node if left <= right else 2 * node + 1
            search.pending[height], search.pending[height + 1] = nearer ^ 1, nearer
            height += 2


@inlined
def _square_to_box(boxes: Array[float], node: int, origin: Exact3, here: Vec3) -> Floats:
    low, high = splat(point_at(boxes, 2 * node) - origin), splat(point_at(boxes, 2 * node + 1) - origin)
    gap = maximum(maximum(low - here, here - high), 0.0)
    return dot(gap, gap)


@inlined
def _insert(search: _Search, size: int, square: Floats, row: Ints) -> None:
    """Put a candidate in its place in each lane's list, moving the worse ones down and the last off."""
    rank = size - 1
    beats = square < search.squares[rank]
    while rank and bits(beats):
        above = search.squares[rank - 1]
        passes = square < above
        search.squares[rank] = where(passes, above, minimum(square, search.squares[rank]))
        search.rows[rank] = where(passes, search.rows[rank - 1], where(beats, row, search.rows[rank]))
        rank, beats = rank - 1, passes
    search.squares[rank] = where(beats, square, search.squares[rank])
    search.rows[rank] = where(beats, row, search.rows[rank])


@inlined
def _fitted_normal(points: Array[float], origin: Exact3, search: _Search, size: int) -> Vec3:
    """The direction in which the neighbours spread least."""
    centre = _offsets(points, search.rows[0], origin)
    scale = 1 / sqrt(maximum(search.squares[size - 1], 1e-37))
    total = x = y = z = splat(Exact3(0.0, 0.0, 0.0))
    for rank in range(1, size):
        offset = (_offsets(points, search.rows[rank], origin) - centre) * scale
        total, x, y, z = total + offset, x + offset * offset.x, y + offset * offset.y, z + offset * offset.z
    mean = total * (1 / size)
    return _least_axis(x - total * mean.x, y - total * mean.y, z - total * mean.z)


@inlined
def _least_axis(x: Vec3, y: Vec3, z: Vec3) -> Vec3:
    """The eigenvector of least eigenvalue of a covariance with these rows.

    It is the greatest of the adjugate, whose columns all turn towards it as that is squared again and again.
    """
    lift = 1e-5 * (x.x + y.y + z.z + 1)  # moves no eigenvector, and gives points on a line an adjugate
    x, y, z = Vec3(x.x + lift, x.y, x.z), Vec3(x.y, y.y + lift, y.z), Vec3(x.z, y.z, z.z + lift)
    x, y, z = cross(y, z), cross(z, x), cross(x, y)
    for _ in range(8):
        scale = 1 / (x.x + y.y + z.z)
        x, y, z = x * scale, y * scale, z * scale
        x, y, z = x * x.x + y * x.y + z * x.z, x * y.x + y * y.y + z * y.z, x * z.x + y * z.y + z * z.z
    return normalize(where(x.x >= maximum(y.y, z.z), x, where(y.y >= z.z, y, z)))
