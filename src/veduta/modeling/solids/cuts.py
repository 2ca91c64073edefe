"""Cutting a mesh with a plane."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.lines import Lines
from veduta.geometry.mesh import Mesh
from veduta.geometry.transforms import cross, perpendicular
from veduta.geometry.welding import weld
from veduta.modeling.shapes.outlines import SAME
from veduta.modeling.solids.booleans import Solid, combine
from veduta.modeling.solids.carrying import carry
from veduta.modeling.solids.clipping import Crossings, Indices, clip, find_crossings
from veduta.modeling.solids.frames import GAP, part_twins
from veduta.modeling.solids.operands import Operand, triangles_of
from veduta.modeling.vectors import coincide, extent
from veduta.simd import Array, Exact3, Int32, kernel

Points = NDArray[np.float64]


def cut(mesh: Solid, point: ArrayLike, normal: ArrayLike, *, cap: bool | None = None) -> Mesh:
    """What lies behind the plane through `point`: the side that `normal` points to is removed.

    With a cap the result is a solid, with the guarantees of `union`, and the two sides' volumes add up to
    the whole. Without one, any surface will do, and their areas add up. By default a closed mesh is capped.
    """
    mesh = triangles_of("mesh", mesh)
    plane = checks.vector("point", point), checks.direction("normal", normal)
    if (cap is None or checks.flag("cap", cap)) and not mesh.is_empty:
        operand = Operand.of(mesh)
        if cap or not len(operand.border):
            return _cut_solid(operand, *plane)
    crossings = find_crossings(mesh, mesh.faces, *plane)
    return carry([mesh], *clip(mesh, mesh.faces, crossings, *weld(crossings.points)))


def outline(mesh: Solid, point: ArrayLike, normal: ArrayLike) -> Lines:
    """The edge that `cut` makes, as segments that share their ends.

    Those of a solid form closed loops, counter-clockwise around it seen from the tip of `normal`.
    """
    mesh = triangles_of("mesh", mesh)
    plane = checks.vector("point", point), checks.direction("normal", normal)
    points, segments = _segments(mesh, *plane)
    # Loose ends may be only cracks, which `cut` would weld.
    if (np.bincount(segments.ravel()) % 2).any() and (mended := Operand.of(mesh).mesh) is not mesh:
        points, segments = _segments(mended, *plane)
    return Lines(points, segments)


def _segments(mesh: Mesh, point: checks.Vector, normal: checks.Vector) -> tuple[Points, Indices]:
    ends = find_crossings(mesh, mesh.faces, point, normal).points
    points, labels = weld(
        ends.reshape(-1, 6).compress((ends[::2] != ends[1::2]).any(axis=1), 0).reshape(-1, 3)
    )
    return points, labels.reshape(-1, 2)


def _cut_solid(operand: Operand, point: checks.Vector, normal: checks.Vector) -> Mesh:
    """Only a manifold that faces outward can be capped, so anything else is first made one, as by `union`."""
    mesh, faces, blur = operand.mesh, operand.faces, SAME
    if not operand.bounds_a_solid("mesh"):
        mesh = combine("Add", ["mesh"], [operand])
        faces, blur = mesh.faces, 2 * GAP  # a vertex on the plane may have been drawn off it
    crossings = find_crossings(mesh, faces, point, normal, blur)
    heights = crossings.heights
    if not heights.take(crossings.edges[:, 0]).any() and heights.take(faces).max(initial=0) == 0:
        # Nothing is in front, so what touches the plane needs no lid.
        crossings = Crossings(heights - 1, len(faces), crossings.edges[:0], crossings.points[:0])
    rim, ends, stops = _loops(crossings)
    points, pieces, sources = clip(mesh, faces, crossings, rim, ends)
    meshes = [mesh]
    if len(rim):
        meshes.append(lid := _lid(mesh, rim, stops, normal, blur))
        pieces = np.concatenate([pieces, lid.faces])
        sources = np.concatenate([sources, np.arange(len(lid.faces), dtype=np.int32) + len(faces)])
        part_twins(points, pieces)
    return carry(meshes, points, pieces, sources)


def _loops(crossings: Crossings) -> tuple[Points, Indices, Indices]:
    """The rim's vertices, loop after loop; which of them each crossing becomes; and where the loops stop.

    They follow the edges and not the positions, so loops that only touch stay apart.
    """
    edges, labels = weld(crossings.edges.copy())
    rim, (segments, numbers, stops) = np.empty((len(edges), 3)), np.empty((3, len(edges)), np.int32)
    stops = stops[: _chain(crossings.points, labels, segments, numbers, rim, stops)]
    return rim[: stops.max(initial=0)], numbers.take(labels), stops


def _lid(mesh: Mesh, rim: Points, stops: Indices, normal: checks.Vector, blur: float) -> Mesh:
    """The faces within the rim, with the mesh's kinds of attribute. They show the whole texture."""
    from manifold3d import triangulate

    across = perpendicular(normal)
    flat = (rim - rim[0]) @ np.array([across, cross(normal, across)]).T
    size = extent(flat) or 1.0
    flat = flat / size
    # Loops that overlap by more than this would get triangles that fold over.
    noise = max(blur * extent(mesh.bounds), 8 * float(np.spacing(np.abs(rim).max()))) / size
    # Where the plane only touches a vertex or an edge, the faces round it meet without a lid.
    loops = [np.arange(*span) for span in pairwise([0, *stops.tolist()]) if span[1] - span[0] > 2]
    corners = triangulate([flat.take(loop, axis=0) for loop in loops], noise, allow_convex=False)
    faces = np.concatenate([np.empty(0, np.intp), *loops], dtype=np.int32).take(np.asarray(corners, np.intp))
    normals = None if mesh.normals is None else np.broadcast_to(normal, rim.shape)
    uv = None if mesh.uv is None else (flat - flat.min(axis=0)) * (1, -1) + (0, 1)
    return Mesh(rim, faces, normals=normals, uv=uv, smooth=mesh.smooth)


@kernel
def _chain(
    points: Array[Exact3],
    labels: Array[Int32],
    segments: Array[Int32],
    numbers: Array[Int32],
    rim: Array[Exact3],
    stops: Array[Int32],
) -> int:
    """Each edge of a manifold starts one segment and ends another. Neighbours in one place become one."""
    for start in range(0, len(labels), 2):
        segments[labels[start]], numbers[labels[start]] = start, -1
    loops, count = 0, 0
    for seed in range(len(numbers)):
        edge, first = seed, count
        while numbers[edge] < 0:
            point = points[segments[edge]]
            if count == first or not coincide(point, rim[count - 1]):
                rim[count], count = point, count + 1
            numbers[edge], edge = count - 1, labels[segments[edge] + 1]
        if count > first + 1 and coincide(rim[first], rim[count - 1]):
            count, edge = count - 1, labels[segments[seed] + 1]
            while edge != seed:
                numbers[edge] = first if numbers[edge] == count else numbers[edge]
                edge = labels[segments[edge] + 1]
        if count > first:
            stops[loops], loops = count, loops + 1
    return loops
