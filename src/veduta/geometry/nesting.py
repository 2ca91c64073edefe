"""Telling a cavity from a part that is inside out. Both have a negative volume, but one is enclosed."""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import measures
from veduta.geometry.rows import point_at
from veduta.geometry.transforms import rotation
from veduta.simd import Array, Exact3, Int32, inlined, kernel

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
    probes = outermost.ravel()

    # With the probes sorted into a grid, each face meets only those that lie under its box.
    side, (low, high) = isqrt(len(probes)), measures.bounds(centres[probes])
    scale = side / (float((high - low).max()) or 1.0)
    points, starts = (points - low) * scale, (centres[probes] - low) * scale
    cells = starts[:, :2].astype(np.intp).clip(0, side - 1) @ (1, side)
    order = np.argsort(cells).astype(np.int32)
    firsts = cells[order].searchsorted(np.arange(side * side + 1)).astype(np.int32)
    counts = np.zeros(len(probes), np.int32)
    _cross(points, faces, labels, weights.astype(np.int32), starts, order, firsts, side, counts)
    return counts.reshape(-1, 6)


@inlined
def _cell(coordinate: float, side: int) -> int:
    return int(min(max(coordinate, 0.0), side - 1.0))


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
    order: Array[Int32],
    firsts: Array[Int32],
    side: int,
    counts: Array[Int32],
) -> None:
    for face in range(len(labels)):
        a, b = point_at(points, faces[3 * face]), point_at(points, faces[3 * face + 1])
        c = point_at(points, faces[3 * face + 2])
        left, right = _cell(min(a.x, min(b.x, c.x)), side), _cell(max(a.x, max(b.x, c.x)), side)
        for row in range(_cell(min(a.y, min(b.y, c.y)), side), _cell(max(a.y, max(b.y, c.y)), side) + 1):
            for i in range(firsts[row * side + left], firsts[row * side + right + 1]):
                if order[i] // 6 != labels[face]:
                    start = point_at(starts, order[i])
                    counts[order[i]] += weights[labels[face]] * _crossing(a - start, b - start, c - start)
