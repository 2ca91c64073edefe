"""Chaining the edges that have only one face into loops."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.topology import NONE, end_corners
from veduta.simd import Array, Byte, Int32, inlined, kernel

# Ways onward that are compared at a vertex. The limit keeps a hub of many triangles linear.
_CHOICES = 8


class Borders(NamedTuple):
    """Loops that pass no vertex twice; and chains, which end on edges that have three faces or more."""

    edges: NDArray[np.int32]  # half-edges, in order along one border after another
    corners: NDArray[np.int32]  # for each, the corner at which the walk enters it
    sizes: NDArray[np.int32]  # of each border
    is_loop: NDArray[np.bool_]


def trace_borders(
    faces: NDArray[np.int32], open_edges: NDArray[np.int32], fans: NDArray[np.int32]
) -> Borders:
    """Borders of welded faces, walked the way the faces wind. Holes that touch are told apart."""
    count = len(open_edges)
    # End 2i is where open edge i starts, and 2i + 1 where it stops.
    corners = end_corners(open_edges).ravel()
    vertices = faces.take(corners)
    degrees = np.bincount(vertices).astype(np.int32)
    heads, places = np.full((2, len(degrees)), NONE, np.int32)
    links, (path, order, sizes) = np.empty_like(vertices), np.empty((3, count), np.int32)
    is_used = np.zeros(count, np.uint8)
    total = _walk(vertices, fans.take(corners), degrees, heads, links, places, is_used, path, order, sizes)
    sizes = sizes[:total]
    stops = sizes.cumsum()
    is_loop = vertices[order[stops - sizes]] == vertices[order[stops - 1] ^ 1]
    return Borders(open_edges[order // 2], corners[order], sizes, is_loop)


@inlined
def _way_on(
    vertex: int, fan: int, fans: Array[Int32], heads: Array[Int32], links: Array[Int32], is_used: Array[Byte]
) -> int:
    """An unused end at the vertex: best one that starts an edge, across the gap from `fan`."""
    best, best_score, seen, before, end = NONE, -1, 0, NONE, heads[vertex]
    while end != NONE and seen < _CHOICES:
        if not is_used[end // 2]:
            score = (2 if end % 2 == 0 else 0) + (1 if fans[end] != fan else 0)
            if score > best_score:
                best, best_score = end, score
            before, seen = end, seen + 1
        elif before == NONE:
            heads[vertex] = links[end]
        else:
            links[before] = links[end]
        end = links[end]
    return best


@kernel
def _walk(
    vertices: Array[Int32],
    fans: Array[Int32],
    degrees: Array[Int32],
    heads: Array[Int32],
    links: Array[Int32],
    places: Array[Int32],
    is_used: Array[Byte],
    path: Array[Int32],
    order: Array[Int32],
    sizes: Array[Int32],
) -> int:
    """Whenever the path meets itself, a loop is cut off it. Returns the number of borders."""
    for end in range(len(vertices)):
        links[end], heads[vertices[end]] = heads[vertices[end]], end
    total, written = 0, 0
    for attempt in range(2 * len(vertices)):
        vertex, fan, size = vertices[attempt % len(vertices)], NONE, 0
        if attempt < len(vertices) and degrees[vertex] % 2 == 0:
            continue  # chains go first, each from one of its ends
        while degrees[vertex] or size:
            keep = 0
            if degrees[vertex]:
                end = _way_on(vertex, fan, fans, heads, links, is_used)
                is_used[end // 2], places[vertex], path[size] = 1, size, end
                degrees[vertex] -= 1
                vertex, fan, size = vertices[end ^ 1], fans[end ^ 1], size + 1
                degrees[vertex] -= 1
                keep = places[vertex]
            if keep != NONE:
                for i in range(keep, size):
                    order[written], places[vertices[path[i]]] = path[i], NONE
                    written += 1
                sizes[total], total, size = size - keep, total + 1, keep
    return total
