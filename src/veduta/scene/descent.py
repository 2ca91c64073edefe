"""The world transforms of nested nodes."""

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.simd import Array, Exact4, Int32, affine_at, compose, empty, kernel, largest, maximum

_LARGEST = checks.MAX_MAGNITUDE


def world_transforms(
    parents: NDArray[np.int32], parent_from_node: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(N, 4, 4) world_from_node. `parents` are rows, which come before their children's; -1 is the world."""
    world_from_node = empty(parent_from_node.shape, np.float64)
    if not _descend(parents, parent_from_node, world_from_node):
        checks.finite("world transforms", world_from_node)
    return world_from_node


@kernel
def _descend(parents: Array[Int32], parent_from_node: Array[Exact4], world_from_node: Array[Exact4]) -> int:
    """Returns whether all is in range. Nothing can overflow before something else has left it."""
    in_range = 1
    for row in range(len(parents)):
        x, y, z = affine_at(parent_from_node, row)
        if parents[row] >= 0:
            x, y, z = compose(affine_at(world_from_node, parents[row]), (x, y, z))
        world_from_node[4 * row], world_from_node[4 * row + 1], world_from_node[4 * row + 2] = x, y, z
        world_from_node[4 * row + 3] = Exact4(0, 0, 0, 1)
        size = maximum(maximum(abs(x), abs(y)), abs(z))
        in_range &= max(largest(size.xyz), size.w) <= _LARGEST
    return in_range
