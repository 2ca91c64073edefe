"""How one step of subdivision cuts the faces, and what that does to values on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.modeling.refining.cages import Cage, CageEdges, Indices, even_cage
from veduta.simd import Array, Int32, Task, kernel, run_tasks, share, tasks_for


@dataclass(frozen=True)
class Split:
    """Each triangle into four, or with `to_quads` each face into a quad for each of its corners.

    The new vertices are the old ones, then one for each edge, then with `to_quads` one for each face.
    """

    cage: Cage
    edges: CageEdges
    vertex_count: int
    to_quads: bool

    def children(self) -> Cage:
        """The new faces. Those of each old face are together, and a child's first corner is its parent's."""
        return even_cage(
            self._cut(self.cage.corners, self.edges.of_side, self.vertex_count, len(self.edges.ends))
        )

    def vertex_values(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values on the new vertices. Floats are interpolated; others, such as labels, are copied."""
        return self._extended(values, self.edges.ends[:, 0], self.edges.ends[:, 1], self.cage.corners)

    def corner_values(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values on the new corners, interpolated within each face, so that seams stay seams."""
        own = np.arange(len(values), dtype=np.int32)
        extended = self._extended(values, own, self.cage.following(), own)
        return extended.take(self._cut(own, own, len(own), len(own)).ravel(), 0)

    def face_values(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values on the new faces: each has its parent's."""
        return np.repeat(values, np.diff(self.cage.starts) if self.to_quads else 4, axis=0)

    def side_flags(self, flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Flags on the new sides: both halves of a side have its flag, and the sides inside have none."""
        before = np.empty_like(flags)
        before[self.cage.following()] = flags
        if self.to_quads:
            result = np.zeros((len(flags), 4), bool)
            result[:, 0], result[:, 3] = flags, before
        else:
            result = np.zeros((len(flags) // 3, 4, 3), bool)
            result[:, :3, 0], result[:, :3, 2] = flags.reshape(-1, 3), before.reshape(-1, 3)
        return result.ravel()

    def _extended(self, values: NDArray[Any], a: Indices, b: Indices, corners: Indices) -> NDArray[Any]:
        """The values, then those between each a and b, then with `to_quads` those amid each face."""
        is_blended, starts = values.dtype.kind in "fc", self.cage.starts[:-1]
        parts = [values, values.take(a, 0) / 2 + values.take(b, 0) / 2 if is_blended else values.take(a, 0)]
        if self.to_quads and is_blended:
            sums = np.add.reduceat(values.take(corners, 0), starts, dtype=np.result_type(values, np.float64))
            parts.append((sums.T / np.diff(self.cage.starts)).T.astype(values.dtype))
        elif self.to_quads:
            parts.append(values.take(corners[starts], 0))
        return np.concatenate(parts)

    def _cut(self, corners: Indices, of_side: Indices, vertices: int, edges: int) -> Indices:
        tasks = tasks_for(len(corners), 1 << 15)
        if self.to_quads:
            result = np.empty((len(corners), 4), np.int32)
            run_tasks(_cut_quads, tasks, corners, self.cage.starts, of_side, vertices, edges, result)
        else:
            result = np.empty((len(corners) // 3 * 4, 3), np.int32)
            run_tasks(_cut_triangles, tasks, corners, of_side, vertices, result)
        return result


@kernel
def _cut_triangles(
    task: Task, corners: Array[Int32], of_side: Array[Int32], vertices: int, result: Array[Int32]
) -> None:
    first, end = share(task, len(corners) // 3)
    for face in range(first, end):
        for k in range(3):
            child, middle = 12 * face + 3 * k, vertices + of_side[3 * face + k]
            result[child], result[child + 1] = corners[3 * face + k], middle
            result[child + 2] = vertices + of_side[3 * face + (k + 2) % 3]
            result[12 * face + 9 + k] = middle


@kernel
def _cut_quads(
    task: Task,
    corners: Array[Int32],
    starts: Array[Int32],
    of_side: Array[Int32],
    vertices: int,
    edges: int,
    result: Array[Int32],
) -> None:
    first, end = share(task, len(starts) - 1)
    for face in range(first, end):
        before = vertices + of_side[starts[face + 1] - 1]
        for side in range(starts[face], starts[face + 1]):
            middle = vertices + of_side[side]
            result[4 * side], result[4 * side + 1] = corners[side], middle
            result[4 * side + 2], result[4 * side + 3] = vertices + edges + face, before
            before = middle
