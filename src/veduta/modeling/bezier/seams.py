"""The edges that patches share.

Edge 4p + 2a + e is that of patch p which runs along axis a, at end e (0 or 1) of the other axis.
"""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.topology import NONE, find_groups, first_equal
from veduta.modeling.bezier.bernstein import Values, basis
from veduta.simd import Array, Exact3, Int32, inlined, kernel

# Edges that join the same two points are one if they are this close, for their reach, at so many places.
_SAME_EDGE, PROBES = 1e-6, 7


def probes_of(controls: Values) -> tuple[Values, Values]:
    """(K, 2, 2, PROBES, 3) points on the edges of (K, M, N, 3) patches; and how far each edge reaches."""
    probes, reaches = np.empty((len(controls), 2, 2, PROBES, 3)), np.empty((len(controls), 2, 2))
    for axis, rows in enumerate((controls.swapaxes(1, 2), controls)):
        curves = rows[:, :: rows.shape[1] - 1]
        probes[:, axis] = basis(curves.shape[2] - 1, np.arange(PROBES) / (PROBES - 1)) @ curves
        reaches[:, axis] = np.abs(curves - curves[:, :, :1]).max(axis=(2, 3))
    return probes, reaches


class Seams:
    """For each edge, an earlier one that is the same curve, of any degree and in either direction."""

    def __init__(self, probes: Values, reaches: Values) -> None:
        self._probes, self._reaches = probes, reaches
        ends = first_equal(probes[..., :: PROBES - 1, :].reshape(-1, 3).copy()).reshape(-1, 2)
        self._partners, self._ways, rivals = np.full((3, len(ends)), NONE, np.int32)
        _match(probes, reaches, first_equal(np.sort(ends, axis=1)), rivals, self._partners, self._ways)

    def agreed(self, steps: Values) -> Values:
        """(patches, 2) counts of steps, each raised to the greatest in its strip."""
        edges = np.flatnonzero(self._partners != NONE)
        links = np.stack([edges, self._partners[edges]], axis=1, dtype=np.int32) // 2
        strips, count = find_groups(steps.size, links)
        greatest = np.zeros(count)
        np.maximum.at(greatest, strips, steps.ravel())
        return greatest[strips].reshape(steps.shape)

    def stitch(self, sizes: NDArray[np.int64], starts: NDArray[np.int64], vertices: Values) -> None:
        """Make the grids' vertices exactly equal across each seam, and along an edge that is a point."""
        _stitch(self._probes, self._reaches, self._partners, self._ways, sizes, starts, vertices)


@inlined
def _gap(probes: Array[Exact3], edge: int, other: int, way: int) -> float:
    gap = 0.0
    for i in range(PROBES):
        step = probes[PROBES * edge + i] - probes[PROBES * other + (i if way > 0 else PROBES - 1 - i)]
        gap = max(gap, abs(step.x), abs(step.y), abs(step.z))
    return gap


@kernel
def _match(
    probes: Array[Exact3],
    reaches: Array[float],
    firsts: Array[Int32],
    rivals: Array[Int32],
    partners: Array[Int32],
    ways: Array[Int32],
) -> None:
    """From the first edge between two points, `rivals` leads through the other curves between them."""
    for edge in range(len(reaches)):
        other = firsts[edge]
        while other != edge and reaches[edge] > 0 and partners[edge] == NONE:
            for way in (-1, 1):
                if _gap(probes, edge, other, way) <= _SAME_EDGE * reaches[edge]:
                    partners[edge], ways[edge] = other, way
            if partners[edge] == NONE and rivals[other] == NONE:
                rivals[other] = edge
            other = rivals[other]


@inlined
def _run(sizes: Array[int], starts: Array[int], edge: int) -> tuple[int, int]:
    """An edge's first vertex, and the step to the next."""
    patch, end = edge // 4, edge % 2
    rows, columns = sizes[2 * patch], sizes[2 * patch + 1]
    if edge % 4 < 2:
        return starts[patch] + end * (columns - 1), columns
    return starts[patch] + end * (rows - 1) * columns, 1


@kernel
def _stitch(
    probes: Array[Exact3],
    reaches: Array[float],
    partners: Array[Int32],
    ways: Array[Int32],
    sizes: Array[int],
    starts: Array[int],
    vertices: Array[Exact3],
) -> None:
    for edge in range(len(reaches)):
        (first, step), count = _run(sizes, starts, edge), sizes[edge // 2]
        if reaches[edge] == 0:
            for i in range(count):
                vertices[first + i * step] = probes[PROBES * edge]
        elif partners[edge] != NONE:
            source, stride = _run(sizes, starts, partners[edge])
            for i in range(count):
                vertices[first + i * step] = vertices[
                    source + (i if ways[edge] > 0 else count - 1 - i) * stride
                ]
