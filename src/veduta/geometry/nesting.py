"""Telling a cavity from a part that is inside out. Both have a negative volume, but one is enclosed."""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import measures
from veduta.geometry.rows import point_at
from veduta.geometry.transforms import rotation
from veduta.simd import Array, Exact3, Int32, after, inlined, kernel

# Rays run along z after this turn, in a direction that no model's edges line up with.
_ASKEW = rotation((0.5377, 0.8339, -0.1243), 1.0313)[:3, :3]


def inside_out(
    vertices: NDArray[Any], faces: NDArray[np.int32], labels: NDArray[np.int32], volumes: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Which shells face the wrong way, given the shell of each face and the signed volume of each shell.

    Only those that are closed and oriented may have a volume other than 0.
    """
    if not (volumes < 0).any() or np.count_nonzero(volumes) == 1:
        return volumes < 0
    around = winding_around(vertices, faces, labels, np.where(volumes != 0, 1, 0))
    return np.where(volumes < 0, around.min(axis=1) <= 0, (volumes > 0) & (around.max(axis=1) < 0))  # type: ignore[no-any-return]


def winding_around(
    vertices: NDArray[Any], faces: NDArray[np.int32], labels: NDArray[np.int32], weights: NDArray[Any]
) -> NDArray[np.int32]:
    """(shells, 6) how often the other shells, weighted, wind round the six outermost faces of each."""
    kept = np.flatnonzero(np.append(weights, 0)[labels])
    faces, labels = faces[kept], labels[kept]
    points = (vertices - vertices[faces[0, 0]].astype(np.float64)) @ _ASKEW
    centres = points.take(faces.T, axis=0).mean(axis=0)
    outermost = np.zeros((len(weights), 6), np.intp)
    for side, reach in enumerate((*centres.T, *-centres.T)):
        furthest = np.full(len(weights), -np.inf)
        np.maximum.at(furthest, labels, reach)
        found = np.flatnonzero(reach == furthest[labels])
        outermost[labels[found], side] = found
    owners = np.arange(len(weights), dtype=np.int32).repeat(6)
    return _windings(points, faces, labels, weights, centres[outermost.ravel()], owners).reshape(-1, 6)


def winding_at(
    vertices: NDArray[np.float64], faces: NDArray[np.int32], probes: NDArray[np.float64]
) -> NDArray[np.int32]:
    """How often a closed surface winds round each of a few points."""
    labels, owners = np.zeros(len(faces), np.int32), np.ones(len(probes), np.int32)
    return _windings(vertices @ _ASKEW, faces, labels, np.ones(1), probes @ _ASKEW, owners)


def _windings(
    points: NDArray[np.float64],
    faces: NDArray[np.int32],
    labels: NDArray[np.int32],
    weights: NDArray[Any],
    probes: NDArray[np.float64],
    owners: NDArray[np.int32],
) -> NDArray[np.int32]:
    """The weighted crossings of a ray along z from each probe, which does not see the shell that owns it."""
    # With the probes sorted into a grid, each face meets only those that lie in the cells under it.
    side, (low, high) = isqrt(len(probes)), measures.bounds(probes)
    scale = side / (float((high - low).max()) or 1.0)
    points, starts = (points - low) * scale, (probes - low) * scale
    cells = starts[:, :2].astype(np.intp).clip(0, side - 1) @ (1, side)
    order = np.argsort(cells).astype(np.int32)
    firsts = cells[order].searchsorted(np.arange(side * side + 1)).astype(np.int32)
    counts = np.zeros(len(probes), np.int32)
    _cross(points, faces, labels, weights.astype(np.int32), starts, owners, order, firsts, side, counts)
    return counts


@inlined
def _cell(coordinate: float, side: int) -> int:
    return int(min(max(coordinate, 0.0), side - 1.0))


@inlined
def _widened(left: float, right: float, a: Exact3, b: Exact3, row: int) -> tuple[float, float]:
    """A range of x, widened to hold the part of an edge that lies in a row of cells."""
    low, high = max(min(a.y, b.y), row + 0.0), min(max(a.y, b.y), row + 1.0)
    if low > high or a.y == b.y:  # the other two edges hold the ends of a level one
        return left, right
    first, second = (low - a.y) / (b.y - a.y), (high - a.y) / (b.y - a.y)
    first, second = a.x + first * (b.x - a.x), a.x + second * (b.x - a.x)
    return min(left, min(first, second)), max(right, max(first, second))


@inlined
def _crossing(a: Exact3, b: Exact3, c: Exact3) -> int:
    """1 if the positive z axis passes out through the triangle, -1 if in, or 0."""
    u, v, w = b.x * c.y - b.y * c.x, c.x * a.y - c.y * a.x, a.x * b.y - a.y * b.x
    height = u * a.z + v * b.z + w * c.z
    return (1 if min(min(u, v), min(w, height)) > 0 else 0) - (1 if max(max(u, v), max(w, height)) < 0 else 0)


@kernel
def _cross(
    points: Array[float],
    faces: Array[Int32],
    labels: Array[Int32],
    weights: Array[Int32],
    starts: Array[float],
    owners: Array[Int32],
    order: Array[Int32],
    firsts: Array[Int32],
    side: int,
    counts: Array[Int32],
) -> None:
    for face in range(len(labels)):
        a, b = point_at(points, faces[3 * face]), point_at(points, faces[3 * face + 1])
        c = point_at(points, faces[3 * face + 2])
        least, most = min(a.x, min(b.x, c.x)), max(a.x, max(b.x, c.x))
        bottom, top = _cell(min(a.y, min(b.y, c.y)), side), _cell(max(a.y, max(b.y, c.y)), side)
        for row in range(bottom, top + 1):
            left, right, cells = least, most, after(firsts, row * side)
            if top > bottom + 1:  # a long, slanting face covers little of its box
                left, right = _widened(most, least, a, b, row)
                left, right = _widened(left, right, b, c, row)
                left, right = _widened(left, right, c, a, row)
            for i in range(cells[_cell(left, side)], cells[_cell(right, side) + 1]):
                if owners[order[i]] != labels[face]:
                    start = point_at(starts, order[i])
                    counts[order[i]] += weights[labels[face]] * _crossing(a - start, b - start, c - start)
