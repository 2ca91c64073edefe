"""Triangles that span loops of points and wind as the loops do."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.rows import point_at
from veduta.modeling.mending.corners import area_vectors
from veduta.modeling.vectors import area_vector
from veduta.simd import Array, Byte, Exact2, Int32, cross, dot, kernel, sqrt

Points = NDArray[np.float64]
Triangles = NDArray[np.intp]

_LONGEST_SEARCH = 400  # corners; the search for the best triangles is cubic
# Prices, beside a triangle's area, with the loop scaled to a size of 1.
_LONG_EDGES, _FOLDED, _FORBIDDEN = 0.05, 10.0, 1e6
_LEAST_SINE = 1e-7


def flattened(points: Points, normal: Points) -> Points:
    """(N, 2) the points as seen from where the normal points, along the nearest axis."""
    axis = int(np.abs(normal).argmax())
    return points[:, [(axis + 1) % 3, (axis + 2) % 3][:: 1 if normal[axis] > 0 else -1]]


def span_flat(loops: Sequence[Points]) -> Triangles | None:
    """Fill the first loop round the others, in projection; None if that would fold or leave a sliver."""
    import manifold3d

    normal, points = area_vector(loops[0]), np.concatenate(loops) - loops[0][0]
    outlines = [np.ascontiguousarray(flattened(loop - loops[0][0], normal)) for loop in loops]
    triangles = np.array(manifold3d.triangulate(outlines, allow_convex=False), np.intp).reshape(-1, 3)
    is_whole = len(triangles) == len(points) + 2 * len(loops) - 4
    return triangles if is_whole and (area_vectors(points, triangles) @ normal > 0).all() else None


def span_curved(points: Points, taken: NDArray[np.intp]) -> Triangles:
    """Triangles of nearly the least area (Barequet and Sharir 1995), avoiding the (N, 2) `taken` chords."""
    count = len(points)
    if count > _LONGEST_SEARCH:
        projected = span_flat([points])
        return _span_halves(points, taken) if projected is None else projected
    points = (points - points[0]) / np.ptp(points, axis=0).max()
    is_taken, apexes = np.zeros((count, count), np.uint8), np.zeros((count, count), np.int32)
    is_taken[taken.min(axis=1), taken.max(axis=1)] = 1
    _search(points, area_vector(points), is_taken, np.zeros((count, count)), apexes)
    triangles, pending = [], [(0, count - 1)]
    while pending:
        first, last = pending.pop()
        if last - first > 1:
            apex = int(apexes[first, last])
            triangles.append((first, apex, last))
            pending += [(first, apex), (apex, last)]
    return np.array(triangles)


def _span_halves(points: Points, taken: NDArray[np.intp]) -> Triangles:
    """Cut the loop where it is narrowest."""
    count, half = len(points), len(points) // 2
    start = int(np.linalg.norm(points[:half] - points[half : 2 * half], axis=1).argmin())
    parts = []
    for part in (np.arange(start, start + half + 1), np.arange(start + half, start + count + 1) % count):
        numbers = np.full(count, -1)
        numbers[part] = np.arange(len(part))
        parts.append(part[span_curved(points[part], numbers[taken][(numbers[taken] >= 0).all(axis=1)])])
    return np.concatenate(parts)


@kernel
def _search(
    points: Array[float],
    normal: Array[float],
    is_taken: Array[Byte],
    costs: Array[float],
    apexes: Array[Int32],
) -> None:
    """For ever longer arcs of the loop, the best apex for the triangle on the chord that cuts each off."""
    count, front = len(points) // 3, point_at(normal, 0)
    for length in range(2, count):
        for first in range(count - length):
            last, best = first + length, 1e300
            a = point_at(points, first)
            chord = point_at(points, last) - a
            for apex in range(first + 1, last):
                side = point_at(points, apex) - a
                vector = cross(side, chord)
                area, spread = sqrt(dot(vector, vector)), dot(side, side) + dot(chord, chord)
                cost = area * (_FOLDED if dot(vector, front) < 0 else 1.0)
                cost += _FORBIDDEN if area <= _LEAST_SINE * spread else 0.0
                cost += costs[first * count + apex] + costs[apex * count + last]
                if cost < best:
                    best, apexes[first * count + last] = cost, apex
            best += _LONG_EDGES * dot(chord, chord) + _FORBIDDEN * is_taken[first * count + last]
            costs[first * count + last] = best


def encloses(outline: Points, points: Points) -> bool:
    """Whether all of some (N, 2) points lie within a flat outline, or on it."""
    return bool(_encloses(np.ascontiguousarray(outline), np.ascontiguousarray(points)))


@kernel
def _encloses(outline: Array[Exact2], points: Array[Exact2]) -> int:
    for i in range(len(points)):
        b, crossings = outline[len(outline) - 1] - points[i], 0
        for corner in range(len(outline)):
            a, b = b, outline[corner] - points[i]
            left, right = a.x * b.y, a.y * b.x
            if left == right and dot(a, b) <= 0:
                crossings = 1
                break
            if (a.y > 0) != (b.y > 0) and (left > right) == (b.y > 0):
                crossings += 1
        if crossings % 2 == 0:
            return 0
    return 1
