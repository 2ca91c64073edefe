"""Points and segments, together called marks, laid out for drawing: in clusters with boxes, as meshes are."""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Lines, PointCloud
from veduta.geometry.attributes import linear_rgba
from veduta.geometry.edges import Edges
from veduta.geometry.local import LocalPoints, in_local_space
from veduta.scene.clusters import CLUSTER, CLUSTER_BITS, ROUND_UP, PackedMesh, order_along_curve
from veduta.simd import WIDTH, Floats, Ints, Vec3, inlined, load, load_vec3, padded, prefetch

#: Kernels reach the numbers of a set of marks with 32-bit offsets, and keep up to 8 of them for each.
MAX_MARKS = 250_000_000
#: A point is never narrower than a pixel, so that a distant cloud does not fade away. In pixels.
LEAST_RADIUS = 0.5

# For each cluster, `corners` holds rows of CLUSTER numbers: x, y, z and radius, or x, y and z of both ends.
# Edges that are culled have as many clusters again, which hold their wings in place of ends.
_POINT_ROWS, _SEGMENT_ROWS = 4, 6

# A stage that looks up the triangle under a lit fragment finds this one, which has no area.
_NO_TRIANGLE = np.zeros((7, 3), np.float32)


def pack_points(cloud: PointCloud) -> PackedMesh:
    """Use as `cloud.derived(pack_points)`."""
    in_pixels = cloud.units == "pixels"
    margin = 0 if in_pixels else float(np.max(cloud.size)) / 2  # so that radii fit the local space too
    space = in_local_space(cloud.points, cloud.bounds + np.array([[-margin], [margin]]))
    order = _cluster_order(space, np.arange(_checked_count(len(cloud.points)), dtype=np.int32)[:, None])
    rows = np.empty((len(order) // CLUSTER, _POINT_ROWS, CLUSTER), np.float32)
    rows[:, :3] = space.points.take(order, axis=0).reshape(-1, CLUSTER, 3).transpose(0, 2, 1)
    sizes = cloud.size.take(order).reshape(-1, CLUSTER) if isinstance(cloud.size, np.ndarray) else cloud.size
    rows[:, 3] = sizes / (2 if in_pixels else 2 * space.unit)
    packed = _packed(space, order, len(cloud.points), rows, rows[:, None, :3])
    packed.update(radius=float(rows[:, 3].max()), has_local_radii=not in_pixels)
    packed.update(is_square=cloud.shape == "square")
    if cloud.colors is not None:
        packed.update(colors=padded(linear_rgba(cloud.colors).take(order, axis=0)))
    if cloud.normals is not None:
        packed.update(normals=padded(cloud.normals.take(order, axis=0)))
    return packed


def pack_lines(lines: Lines) -> PackedMesh:
    """Use as `lines.derived(pack_lines)`."""
    space, count = in_local_space(lines.points, lines.bounds), _checked_count(len(lines.segments))
    order = _cluster_order(space, lines.segments)
    ends = lines.segments.take(order, axis=0)
    pairs = ends
    if lines.wings is not None:
        pairs = np.concatenate([ends, lines.wings.take(order, axis=0)])
    rows = np.ascontiguousarray(
        space.points.take(pairs, axis=0).reshape(-1, CLUSTER, 2, 3).transpose(0, 2, 3, 1)
    )
    packed = _packed(space, order, count, rows, rows[: len(order) // CLUSTER])
    packed.update(radius=lines.width / 2)
    if isinstance(lines, Edges):
        packed.update(face=lines.faces.take(order))
    if lines.colors is not None:
        packed.update(colors=padded(linear_rgba(lines.colors).take(ends, axis=0)))
    if lines.normals is not None:
        packed.update(normals=padded(lines.normals.take(ends, axis=0)))
    if lines.uv is not None:
        packed.update(uv=(padded(lines.uv.take(ends, axis=0)), np.empty(0, np.float32)))
    return packed


def no_triangles() -> PackedMesh:
    """For surface points that lie on no mesh."""
    return PackedMesh(rows=_NO_TRIANGLE)


def _checked_count(count: int) -> int:
    if count > MAX_MARKS:
        raise ValueError(f"a node has {count:,} points or segments, but at most {MAX_MARKS:,} can be drawn")
    return count


def _cluster_order(space: LocalPoints, ends: NDArray[np.int32]) -> NDArray[np.int32]:
    """Marks are sorted as triangles that repeat their last corner."""
    return order_along_curve(space, padded(ends[:, [0, -1, -1]]))


def _packed(
    space: LocalPoints,
    order: NDArray[np.int32],
    count: int,
    rows: NDArray[np.float32],
    ends: NDArray[np.float32],
) -> PackedMesh:
    """`ends` is the part of `rows` that holds positions: [cluster][end][axis][mark]."""
    low, high = ends.min(axis=(1, 3)).T, ends.max(axis=(1, 3)).T
    centre = (low + high) / 2
    boxes = np.zeros((6, len(ends) + WIDTH), np.float32)
    boxes[:, : len(ends)] = np.concatenate([centre, np.maximum(high - centre, centre - low) * ROUND_UP])
    return PackedMesh(
        origin=space.origin,
        unit=space.unit,
        centre=space.centre,
        half_size=space.half_size,
        faces=count,
        face=order,
        corners=rows,
        boxes=boxes,
        rows=_NO_TRIANGLE,
    )


@inlined
def load_points(cloud: PackedMesh, first: int) -> tuple[Vec3, Floats]:
    """The centres and radii of WIDTH points of one cluster."""
    start = (first >> CLUSTER_BITS) * _POINT_ROWS * CLUSTER + (first & (CLUSTER - 1))
    return load_vec3(cloud.corners, start, CLUSTER), load(cloud.corners, start + 3 * CLUSTER)


@inlined
def load_segments(lines: PackedMesh, first: int) -> tuple[Vec3, Vec3]:
    """The ends of WIDTH segments of one cluster."""
    start = (first >> CLUSTER_BITS) * _SEGMENT_ROWS * CLUSTER + (first & (CLUSTER - 1))
    return load_vec3(lines.corners, start, CLUSTER), load_vec3(lines.corners, start + 3 * CLUSTER, CLUSTER)


@inlined
def has_wings(lines: PackedMesh) -> bool:
    return len(lines.corners) > _SEGMENT_ROWS * len(lines.face)


@inlined
def load_wings(lines: PackedMesh, first: int) -> tuple[Vec3, Vec3]:
    """Of WIDTH segments of one cluster: see `Lines`."""
    return load_segments(lines, len(lines.face) + first)


@inlined
def gather_end(marks: PackedMesh, mark: Ints, is_segment: bool, end: int) -> Vec3:
    """One end of each lane's segment, or its point."""
    rows = _SEGMENT_ROWS if is_segment else _POINT_ROWS
    at = ((mark >> CLUSTER_BITS) * rows + 3 * end) * CLUSTER + (mark & (CLUSTER - 1))
    return Vec3(marks.corners[at], marks.corners[at + CLUSTER], marks.corners[at + 2 * CLUSTER])


@inlined
def prefetch_marks(marks: PackedMesh, cluster: int, is_segment: bool) -> None:
    size = (_SEGMENT_ROWS if is_segment else _POINT_ROWS) * CLUSTER
    for line in range(0, size, 16):
        prefetch(marks.corners, cluster * size + line)
