"""Where one step of subdivision puts the vertices (Loop 1987; Catmull & Clark 1978; Hoppe et al. 1994).

Every rule is written as a sum of offsets from the vertex or the edge's midpoint, which keeps its accuracy
far from the origin. The new points are the old vertices, then one for each edge, then one for each face.
"""

import numpy as np
from numpy.typing import NDArray

from veduta.modeling.refining.cages import Cage, CageEdges
from veduta.simd import Array, Byte, Exact3, Int32, Struct, inlined, kernel

Points = NDArray[np.float64]


class _Step(Struct):
    points: Array[Exact3]
    corners: Array[Int32]
    starts: Array[Int32]
    ends: Array[Int32]
    of_side: Array[Int32]
    is_open: Array[Byte]
    face_counts: Array[Int32]  # by edge
    is_sharp: Array[Byte]  # by edge
    valences: Array[Int32]  # by vertex: how many edges meet there
    sharp_valences: Array[Int32]
    result: Array[Exact3]  # the offsets, until they are complete


def midpoints(points: Points, edges: CageEdges) -> Points:
    """The vertices where they are, then the middle of each edge."""
    result = np.empty((len(points) + len(edges.ends), 3))
    result[: len(points)] = points
    _halve(points, edges.ends, result[len(points) :])
    return result


def smooth_points(
    points: Points,
    cage: Cage,
    edges: CageEdges,
    is_crease: NDArray[np.bool_] | None,
    to_quads: bool,
) -> Points:
    """The points of Catmull and Clark's scheme if `to_quads`, and otherwise of Loop's.

    Edges without exactly two faces are as sharp as creases.
    """
    counts = edges.face_counts(cage)
    is_sharp = counts != 2 if is_crease is None else (counts != 2) | is_crease
    valences, sharp_valences = np.zeros((2, len(points)), np.int32)
    result = np.zeros((len(points) + len(counts) + to_quads * len(edges.is_open), 3))
    step = _Step(
        points=points,
        **cage._asdict(),
        **edges._asdict(),
        face_counts=counts,
        is_sharp=is_sharp.view(np.uint8),
        valences=valences,
        sharp_valences=sharp_valences,
        result=result,
    )
    _sum_offsets(step, to_quads)
    n = np.arange(valences.max(initial=0) + 1).clip(1)
    weights = 1 / n**2 if to_quads else (5 / 8 - (3 / 8 + np.cos(2 * np.pi / n) / 4) ** 2) / n
    # Loop's eighth of the way to the opposite corner is three eighths of the way to the centroid.
    _apply_offsets(step, weights, 1 / 4 if to_quads else 3 / 8)
    return result


@inlined
def _middle(points: Array[Exact3], ends: Array[Int32], edge: int) -> Exact3:
    return (points[ends[2 * edge]] + points[ends[2 * edge + 1]]) * 0.5


@kernel
def _halve(points: Array[Exact3], ends: Array[Int32], result: Array[Exact3]) -> None:
    for edge in range(len(result)):
        result[edge] = _middle(points, ends, edge)


@kernel
def _sum_offsets(step: _Step, to_quads: bool) -> None:
    for edge in range(len(step.is_sharp)):
        if step.face_counts[edge]:
            for end in range(2 * edge, 2 * edge + 2):
                step.valences[step.ends[end]] += 1
                step.sharp_valences[step.ends[end]] += step.is_sharp[edge]
    for edge in range(len(step.is_sharp)):
        if step.face_counts[edge]:
            for end in range(2 * edge, 2 * edge + 2):
                vertex = step.ends[end]
                # A vertex on a crease sees only the crease. One at a crease's end is smooth.
                if step.sharp_valences[vertex] < 2 or step.is_sharp[edge]:
                    step.result[vertex] += step.points[step.ends[end ^ 1]] - step.points[vertex]
    for face in range(len(step.is_open)):
        if step.is_open[face]:
            _pull_to_centre(step, face, to_quads)


@inlined
def _pull_to_centre(step: _Step, face: int, to_quads: bool) -> None:
    first, end, vertices = step.starts[face], step.starts[face + 1], len(step.points)
    origin, total, count = step.points[step.corners[first]], Exact3(0.0, 0.0, 0.0), 0
    for side in range(first, end):
        if step.face_counts[step.of_side[side]]:  # a repeated corner counts once
            total, count = total + (step.points[step.corners[side]] - origin), count + 1
    centre = origin + total * (1.0 / count)
    if to_quads:
        step.result[vertices + len(step.is_sharp) + face] = centre
    for side in range(first, end):
        edge, vertex = step.of_side[side], step.corners[side]
        if not step.is_sharp[edge]:
            step.result[vertices + edge] += centre - _middle(step.points, step.ends, edge)
        if to_quads and step.face_counts[edge] != 0 and step.sharp_valences[vertex] < 2:
            step.result[vertex] += centre - step.points[vertex]


@kernel
def _apply_offsets(step: _Step, weight_by_valence: Array[float], edge_weight: float) -> None:
    vertices = len(step.points)
    for vertex in range(vertices):
        sharp = step.sharp_valences[vertex]
        weight = weight_by_valence[step.valences[vertex]] if sharp < 2 else 0.125 if sharp == 2 else 0.0
        step.result[vertex] = step.points[vertex] + step.result[vertex] * weight
    for edge in range(len(step.is_sharp)):
        offset = step.result[vertices + edge] * edge_weight
        step.result[vertices + edge] = _middle(step.points, step.ends, edge) + offset
