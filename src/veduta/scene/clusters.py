"""A mesh laid out for drawing: triangles in small, compact clusters, each with a bounding box.

Nothing is indexed. Transforming a vertex again costs less in lanes than looking it up would.
A "triangle" here is a position in cluster order; `face` leads back to the mesh's own numbering.
"""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.local import LocalPoints, local_points, padded_faces
from veduta.geometry.normals import indexed_normals, unit_normals
from veduta.scene.hilbert import sort_along_curve
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Exact3,
    Int32,
    Mask,
    Single,
    Struct,
    Task,
    Uniform2,
    Uniform3,
    Uniform4,
    Vec3,
    cross,
    empty,
    gather_rows,
    greatest,
    inlined,
    kernel,
    lane_index,
    largest,
    least,
    load,
    load_vec3,
    maximum,
    minimum,
    normalize,
    padded,
    prefetch,
    run_tasks,
    share,
    single,
    splat,
    store_rows,
    store_vec3,
    tasks_for,
    where,
    widen,
)

CLUSTER_BITS = 5
CLUSTER = 1 << CLUSTER_BITS  # triangles; a multiple of every lane count

#: A factor on a half size, so that its box still holds everything in float32.
ROUND_UP = 1 + 2.0**-22


class PackedMesh(Struct):
    """Coordinates are in the mesh's local space: see `LocalPoints`."""

    origin: Exact3
    unit: float
    centre: Exact3
    half_size: Exact3
    faces: int
    face: Array[Int32]  # for each triangle; the last cluster is filled up with degenerate ones
    corners: Array[Single]  # [cluster][corner][axis][triangle]
    boxes: Array[Single]  # [centre, half size][axis][cluster], with room for a whole group of lanes
    # For each triangle: corner a, edges ab and ac, and the same three of the unit normals.
    rows: Array[Uniform3]
    # For each corner of each triangle. Those that the mesh lacks are empty.
    uv: tuple[Array[Uniform2], Array[Uniform2]]
    colors: Array[Uniform4]
    tangents: Array[Uniform4]
    # Points and segments take the place of triangles, with arrays laid out as `marks` says, and have these.
    radius: Single  # the greatest
    has_local_radii: bool  # if not, they are in pixels
    is_square: bool
    normals: Array[Uniform3]


def pack_mesh(mesh: Mesh) -> PackedMesh:
    """Use as `mesh.derived(pack_mesh)`. The mesh must have faces."""
    space, order = mesh.derived(local_points), mesh.shared(cluster_order)
    clusters = len(order) // CLUSTER
    packed = mesh.shared(_fixed_fields).replace(
        origin=space.origin,
        unit=space.unit,
        centre=space.centre,
        half_size=space.half_size,
        corners=empty(9 * len(order), np.float32),
        boxes=np.zeros(6 * (clusters + WIDTH), np.float32),
        rows=empty((6 * len(order) + 1, 3), np.float32),
    )
    if mesh.tangents is not None:
        packed.update(tangents=_by_triangle(mesh, mesh.tangents))
    run_tasks(_fill, tasks_for(clusters, 32), packed, space.points, *faces_and_normals(mesh))
    return packed


def faces_and_normals(mesh: Mesh) -> tuple[NDArray[np.int32], NDArray[np.float32], NDArray[np.int32]]:
    """For `fill_clusters`: faces, normals, and each corner's normal, or nothing if the faces say that too."""
    faces, (normals, index) = mesh.shared(padded_faces), indexed_normals(mesh)
    return faces, normals, index[:0] if index is faces else index


@inlined
def load_corners(mesh: PackedMesh, triangle: int) -> tuple[Vec3, Vec3, Vec3]:
    """The corners of WIDTH triangles of one cluster, from `triangle` on."""
    start = _corners_start(triangle)
    return (
        load_vec3(mesh.corners, start, CLUSTER),
        load_vec3(mesh.corners, start + 3 * CLUSTER, CLUSTER),
        load_vec3(mesh.corners, start + 6 * CLUSTER, CLUSTER),
    )


@inlined
def prefetch_corners(mesh: PackedMesh, cluster: int) -> None:
    for line in range(0, 9 * CLUSTER, 16):
        prefetch(mesh.corners, cluster * 9 * CLUSTER + line)


@inlined
def load_boxes(mesh: PackedMesh, cluster: int) -> tuple[Vec3, Vec3]:
    """The centres and half sizes of WIDTH clusters, from `cluster` on."""
    stride = len(mesh.boxes) // 6
    return load_vec3(mesh.boxes, cluster, stride), load_vec3(mesh.boxes, cluster + 3 * stride, stride)


@inlined
def _corners_start(triangle: int) -> int:
    return (triangle >> CLUSTER_BITS) * 9 * CLUSTER + (triangle & (CLUSTER - 1))


_NO_VALUES = np.empty(0, np.float32)
_BARE = PackedMesh(uv=(_NO_VALUES, _NO_VALUES), colors=_NO_VALUES, tangents=_NO_VALUES)


def _fixed_fields(mesh: Mesh) -> PackedMesh:
    """Those that do not change when vertices move."""
    packed = _BARE.replace(faces=len(mesh.faces), face=mesh.shared(cluster_order))
    if mesh.uv is not None or mesh.uv1 is not None:
        packed.update(uv=(_by_triangle(mesh, mesh.uv), _by_triangle(mesh, mesh.uv1)))
    if mesh.colors is not None:
        packed.update(colors=_by_triangle(mesh, mesh.linear_colors))
    return packed


def _by_triangle(mesh: Mesh, values: NDArray[np.float32] | None) -> NDArray[np.float32]:
    if values is None:
        return _NO_VALUES
    order = mesh.shared(cluster_order)
    return padded(values.take(order if values.ndim == 3 else mesh.faces.take(order, axis=0), axis=0))


def cluster_order(mesh: Mesh) -> NDArray[np.int32]:
    """Use as `mesh.shared(cluster_order)`."""
    return order_along_curve(mesh.derived(local_points), mesh.shared(padded_faces))


def order_along_curve(space: LocalPoints, faces: NDArray[np.int32]) -> NDArray[np.int32]:
    """Padded faces along a Hilbert curve through their centroids, so that neighbours in it lie close."""
    count = len(faces) // 3 - 1
    order = np.arange(count + -count % CLUSTER, dtype=np.int32)
    if count > CLUSTER:
        sort_along_curve(space, faces, order[:count])
    order[count:] = order[count - 1]
    return order


@kernel
def _fill(
    task: Task,
    mesh: PackedMesh,
    points: Array[Uniform3],
    faces: Array[Int32],
    normals: Array[Uniform3],
    normal_index: Array[Int32],
) -> None:
    first, end = share(task, len(mesh.face) // CLUSTER)
    fill_clusters(mesh, first, end, 0, points, faces, normals, normal_index)


@inlined
def fill_clusters(
    mesh: PackedMesh,
    first: int,
    end: int,
    first_face: int,
    points: Array[Uniform3],
    faces: Array[Int32],
    normals: Array[Uniform3],
    normal_index: Array[Int32],
) -> None:
    """The mesh's own faces begin at `first_face`."""
    for cluster in range(first, end):
        low, high = splat(Vec3(INFINITY, INFINITY, INFINITY)), splat(Vec3(-INFINITY, -INFINITY, -INFINITY))
        for triangle in range(cluster * CLUSTER, (cluster + 1) * CLUSTER, WIDTH):
            row = 3 * (first_face + load(mesh.face, triangle))
            upcoming = 3 * (first_face + load(mesh.face, min(triangle + CLUSTER, len(mesh.face) - WIDTH)))
            prefetch(faces, upcoming)
            _prefetch_results(mesh, triangle + 2 * CLUSTER)
            i, j, k = gather_rows(faces, row, 3)
            a, b, c = points[i], points[j], points[k]
            if len(normal_index):
                prefetch(normal_index, upcoming)
                i, j, k = gather_rows(normal_index, row, 3)
            given = normals[i], normals[j], normals[k]
            low, high = minimum(minimum(low, a), minimum(b, c)), maximum(maximum(high, a), maximum(b, c))

            # Snapping to the pixel grid could give a triangle without area some, so shrink it to a point.
            is_drawn = (triangle + lane_index() < mesh.faces) & _has_area(b - a, c - a)
            start = _corners_start(triangle)
            store_vec3(mesh.corners, start, CLUSTER, a)
            store_vec3(mesh.corners, start + 3 * CLUSTER, CLUSTER, where(is_drawn, b, a))
            store_vec3(mesh.corners, start + 6 * CLUSTER, CLUSTER, where(is_drawn, c, a))

            na, nb, nc = unit_normals(given, normalize(cross(b - a, c - a)))
            store_rows(mesh.rows, 6 * triangle, (a, b - a, c - a, na, nb - na, nc - na))

        stride = len(mesh.boxes) // 6
        for axis in range(3):
            lowest, highest = least(low[axis]), greatest(high[axis])
            centre = single((lowest + highest) / 2)
            mesh.boxes[axis * stride + cluster] = centre
            mesh.boxes[(3 + axis) * stride + cluster] = max(highest - centre, centre - lowest) * ROUND_UP


@inlined
def _prefetch_results(mesh: PackedMesh, triangle: int) -> None:
    """The room for WIDTH triangles. It is written out of order, which the processor does not foresee."""
    for row in range(0, 6 * WIDTH, 5):  # five rows are under a cache line
        prefetch(mesh.rows, 6 * triangle + row)
    for line in range(0, 9 * WIDTH, 16):
        prefetch(mesh.corners, 9 * triangle + line)


@inlined
def _has_area(ab: Vec3, ac: Vec3) -> Mask:
    """Whether the cross product is not zero. In float64, its products are exact."""
    normal = cross(widen(ab), widen(ac))
    return largest(abs(normal)) > 0
