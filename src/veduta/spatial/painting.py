"""A mesh's faces, cut so that a BSP tree can list them back to front (Fuchs, Kedem and Naylor 1980)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.checks import Vector
from veduta.geometry import Mesh
from veduta.simd import Array, Exact3, Int32, evaluate, kernel
from veduta.spatial.fragments import AHEAD, BEHIND, WITHIN, Fragment
from veduta.spatial.partition import SORTED, Cell, divide, from_mesh_space, leaves_of, to_mesh_space

# Faces that all cross one another need pieces by the square of their number, or more.
_PIECES_PER_FACE, _EXTRA_PIECES = 32, 1_000_000
# Faces that no plane separates take a level each. This bounds their time, in passes over all pieces.
_PASSES = 100


class _Sorted(NamedTuple):
    cells: NDArray[np.void]
    starts: NDArray[np.int64]  # each cell's first triangle, and then their number
    vertices: NDArray[np.float64]
    triangles: NDArray[np.int64]
    face_id: NDArray[np.int32]


def back_to_front(mesh: Mesh, leaf_size: int, eye: Vector) -> Mesh:
    tree = mesh.derived(_SortedOf(leaf_size))
    order, pending = np.empty(len(tree.triangles), np.int64), np.empty(len(tree.cells), np.int32)
    _list_triangles(tree.cells, tree.starts, from_mesh_space(mesh, eye).tolist(), pending, order)
    return Mesh(
        tree.vertices, tree.triangles.take(order, axis=0), face_data={"face_id": tree.face_id.take(order)}
    )


@dataclass(frozen=True)
class _SortedOf:
    leaf_size: int

    def __call__(self, mesh: Mesh) -> _Sorted:
        limit, finished, handled = _PIECES_PER_FACE * len(mesh.faces) + _EXTRA_PIECES, 0, 0
        parts = [(np.empty(0, Cell.dtype), np.empty(0, Fragment.dtype), np.empty((0, 3)))]
        for cells, fragments, corners in divide(mesh, SORTED, self.leaf_size):
            handled += len(fragments)
            if finished + len(fragments) > limit or handled > _PASSES * limit:
                raise ValueError(
                    f"the mesh's {len(mesh.faces):,} faces are too tangled to be put in order "
                    f"within {limit:,} pieces"
                )
            is_final = leaves_of(cells).repeat(cells["faces"])
            parts.append((cells, fragments[is_final], corners[is_final.repeat(fragments["size"])]))
            finished += len(parts[-1][1])
        cells, fragments, corners = (
            np.concatenate(each, dtype=each[0].dtype) for each in zip(*parts, strict=True)
        )

        sizes = fragments["size"]
        fan_starts = np.append(0, np.cumsum(sizes - 2))
        piece = np.arange(len(sizes)).repeat(sizes - 2)
        # Each piece before this one has two more corners than triangles.
        second = np.arange(len(piece)) + 2 * piece + 1
        triangles = np.stack([fan_starts[piece] + 2 * piece, second, second + 1], axis=1)
        starts = fan_starts[np.append(0, np.cumsum(cells["faces"] * leaves_of(cells)))]
        return _Sorted(cells, starts, to_mesh_space(mesh, corners), triangles, fragments["face"][piece])


@kernel
def _list_triangles(
    cells: Array[Cell], starts: Array[int], eye: Exact3, pending: Array[Int32], order: Array[int]
) -> None:
    size, count = 0, 0
    if len(cells):
        pending[0], size = 0, 1
    while size:
        size -= 1
        number = pending[size]
        for triangle in range(starts[number], starts[number + 1]):
            order[count] = triangle
            count += 1
        near = AHEAD if evaluate(cells[number].plane, eye) > 0 else BEHIND
        for side in (near, WITHIN, 1 - near):
            if cells[number].children[side] >= 0:
                pending[size] = cells[number].children[side]
                size += 1
