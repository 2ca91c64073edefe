"""Cutting a mesh with a plane."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.faults import measure_faces
from veduta.geometry.lines import Lines
from veduta.geometry.mesh import Mesh
from veduta.geometry.welding import weld
from veduta.modeling.mending.repairing import repair
from veduta.modeling.shapes.outlines import SAME
from veduta.modeling.solids.booleans import Solid, combine
from veduta.modeling.solids.carrying import carry
from veduta.modeling.solids.clipping import Crossings, Indices, clip, find_crossings
from veduta.modeling.solids.frames import GAP, part_twins
from veduta.modeling.solids.lids import lid_of
from veduta.modeling.solids.operands import Operand, triangles_of
from veduta.simd import Array, Exact3, Int32, dot, inlined, kernel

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
    mesh, faces, noise = operand.mesh, operand.faces, SAME
    if not operand.bounds_a_solid("mesh"):
        mesh = combine("Add", ["mesh"], [operand])
        faces, noise = mesh.faces, 2 * GAP  # a vertex on the plane may have been drawn off it
    crossings = find_crossings(mesh, faces, point, normal, noise)
    heights = crossings.heights
    if not heights.take(crossings.edges[:, 0]).any() and heights.take(faces).max(initial=0) == 0:
        # Nothing is in front, so what touches the plane needs no lid.
        crossings = Crossings(heights - 1, 0.0, len(faces), crossings.edges[:0], crossings.points[:0])
    rim, ends, stops = _loops(crossings)
    points, pieces, sources = clip(mesh, faces, crossings, rim, ends)
    meshes = [mesh]
    if len(rim):
        meshes.append(lid := lid_of(mesh, rim, stops, normal, noise, crossings.blur))
        pieces = np.concatenate([pieces, lid.faces])
        sources = np.concatenate([sources, np.arange(len(lid.faces), dtype=np.int32) + len(faces)])
        part_twins(points, pieces)
    solid = carry(meshes, points, pieces, sources)
    _, is_flat = measure_faces(points, pieces, np.zeros(len(pieces), np.int32), 1)
    return repair(solid, tolerance=0) if is_flat.any() else solid  # the mesh may have had faces without area


def _loops(crossings: Crossings) -> tuple[Points, Indices, Indices]:
    """The rim's vertices, loop after loop; which of them each crossing becomes; and where the loops stop.

    They follow the edges and not the positions, so loops that only touch stay apart.
    """
    edges, labels = weld(crossings.edges.copy())
    rim, (segments, numbers, stops) = np.empty((len(edges), 3)), np.empty((3, len(edges)), np.int32)
    stops = stops[: _chain(crossings.points, crossings.blur / 2, labels, segments, numbers, rim, stops)]
    return rim[: stops.max(initial=0)], numbers.take(labels), stops


@inlined
def _are_near(a: Exact3, b: Exact3, distance: float) -> bool:
    return dot(a - b, a - b) <= distance * distance


@kernel
def _chain(
    points: Array[Exact3],
    blur: float,
    labels: Array[Int32],
    segments: Array[Int32],
    numbers: Array[Int32],
    rim: Array[Exact3],
    stops: Array[Int32],
) -> int:
    """Each edge of a manifold starts one segment and ends another. Neighbours within `blur` become one."""
    for start in range(0, len(labels), 2):
        segments[labels[start]], numbers[labels[start]] = start, -1
    loops, count = 0, 0
    for seed in range(len(numbers)):
        edge, first = seed, count
        while numbers[edge] < 0:
            point = points[segments[edge]]
            if count == first or not _are_near(point, rim[count - 1], blur):
                rim[count], count = point, count + 1
            numbers[edge], edge = count - 1, labels[segments[edge] + 1]
        if count > first + 1 and _are_near(rim[first], rim[count - 1], blur):
            count, edge = count - 1, labels[segments[seed] + 1]
            while edge != seed:
                numbers[edge] = first if numbers[edge] == count else numbers[edge]
                edge = labels[segments[edge] + 1]
        if count > first:
            stops[loops], loops = count, loops + 1
    return loops
