"""The tree over a scene's instances keeps its shape while they move, for as long as that stays good.

Refitting takes a tenth of the time of building. So the tree depends on earlier moves, and no answer may
depend on the tree.
"""

import numpy as np
from numpy.typing import NDArray

from veduta.scene.snapshot import Layout
from veduta.simd import WIDTH, Array, kernel, local
from veduta.spatial.bvh import Box, Tree, enclose_node, fit_nodes, shape_over, surface_of

# The most that the nodes may swell, on average: see `_is_swollen`.
_MOST_SWELLING = 1.25


class Precedent:
    """The shape of the latest tree that was built over a layout's instances, and its nodes' surfaces then."""

    def __init__(self, _: Layout) -> None:
        self._latest: tuple[NDArray[np.int32], NDArray[np.float64]] | None = None

    def tree_over(self, boxes: NDArray[np.void]) -> Tree:
        tree = Tree()
        if latest := self._latest:
            children, surfaces = latest
            fit_nodes(tree, children, boxes)
            if not _is_swollen(tree, _surfaces(tree) / surfaces):
                return tree
        children = shape_over(boxes)
        fit_nodes(tree, children, boxes)
        self._latest = children, _surfaces(tree)
        return tree


def _surfaces(tree: Tree) -> NDArray[np.float64]:
    surfaces = np.empty(len(tree.nodes))
    _measure_nodes(tree, surfaces)
    return surfaces


@kernel
def _measure_nodes(tree: Tree, surfaces: Array[float]) -> None:
    box = local(Box)
    for number in range(len(surfaces)):
        surfaces[number] = surface_of(enclose_node(box, tree.nodes[number]))


@kernel
def _is_swollen(tree: Tree, growth: Array[float]) -> int:
    """A node swells by growing more than one above it, whose rays then enter it more often.

    Unlike a total surface, that shows in a crowd that has drawn together, and in one beside a vast floor.
    `growth` is overwritten with the least on the way from the root.
    """
    total = 1.0
    for number in range(len(growth)):
        for lane in range(WIDTH):
            child = tree.nodes[number].children[lane]
            if child >= 0:
                total += max(growth[child] / growth[number], 1.0)
                growth[child] = min(growth[child], growth[number])
    return 1 if total > _MOST_SWELLING * len(growth) else 0
