"""One tree over the leaves of all the meshes in a world's home space, for scenes that meet many rays.

The parts of a model overlap, so a ray enters several of their trees in turn. In one tree it takes far fewer
steps. The leaves are only scaled by powers of two, as the ray would have been, so hits keep every bit.
"""

import numpy as np

from veduta.scene.snapshot import Layout
from veduta.simd import (
    WIDTH,
    Array,
    Int32,
    Task,
    empty,
    kernel,
    load,
    run_tasks,
    share,
    store,
    tasks_for,
)
from veduta.spatial.bvh import Box, Leaf, Tree, bound_leaf, fit_nodes, shape_over, tree_over
from veduta.spatial.placing import World

# Joining costs about as much for each leaf as it saves on this many of a camera's rays.
_RAYS_FOR_A_LEAF = 32
# With the tree at hand, each instance costs about as much as a leaf did, and the calls as so many more.
_CALLS = 100
# The leaves are copied: this many bytes at most.
_MOST_BYTES = 100_000_000


class Joiner:
    """It keeps a layout's latest joined tree, which serves until the meshes at home change."""

    def __init__(self, _: Layout) -> None:
        # With the members of the tree, and their solids, lest others come to have the same addresses.
        self._latest: tuple[Tree, bytes, object] | None = None

    def rays_worth_joining(self, world: World) -> float:
        """How many rays pay for `joined`; infinity if it has nothing to gain."""
        leaves = world.leaves_at_home
        if not 0 < leaves * Leaf.dtype.itemsize <= _MOST_BYTES:
            return np.inf
        return _RAYS_FOR_A_LEAF * (min(leaves, world.instances + _CALLS) if self._kept(world) else leaves)

    def joined(self, world: World) -> World:
        """The same world, for rays alone. The first instance at home stands for all of them."""
        if not (tree := self._kept(world)):
            tree = _joined_tree(world)
            self._latest = tree, _members(world), world.solids
        return _with_tree(world, tree)

    def _kept(self, world: World) -> Tree | None:
        latest = self._latest
        return latest[0] if latest and latest[1] == _members(world) else None


def _members(world: World) -> bytes:
    """All that the joined tree depends on. The home's own matrix is no part of that."""
    placed = np.asarray(world.placed)[:-1]
    return b"".join([placed["from_home"].tobytes(), placed["solid"][placed["from_home"] != 0].tobytes()])


def _joined_tree(world: World) -> Tree:
    count = world.leaves_at_home
    tree = Tree(leaves=empty(count, Leaf.dtype), owners=np.empty(count, np.int32))
    sources, boxes = np.empty(count, np.int32), np.empty(count, Box.dtype)
    _list_leaves(world, tree, sources)
    run_tasks(_copy_leaves, tasks_for(count, 1024), world, tree, sources, boxes)
    fit_nodes(tree, shape_over(boxes, is_thorough=True), boxes)
    return tree


def _with_tree(world: World, tree: Tree) -> World:
    placed, boxes = np.asarray(world.placed), np.array(world.boxes)
    is_at_home = placed["from_home"][:-1] != 0
    first, members = int(is_at_home.argmax()), boxes[is_at_home]
    boxes[first] = members["low"].min(axis=0), members["high"].max(axis=0)
    rows = np.append(first, np.flatnonzero(~is_at_home))
    top = tree_over(boxes, rows)
    result = world.replace(
        placed=placed.copy(), top=top, joined=tree, depth=max(world.depth, tree.depth, top.depth)
    )
    result.entry = world.instances if len(rows) > 1 else first
    _stand_in(result, first)
    return result


@kernel
def _list_leaves(world: World, tree: Tree, sources: Array[Int32]) -> None:
    count = 0
    for instance in range(world.instances):
        if world.placed[instance].from_home:
            for leaf in range(len(world.placed[instance].tree.leaves)):
                tree.owners[count], sources[count] = instance, leaf
                count += 1


@kernel
def _copy_leaves(task: Task, world: World, tree: Tree, sources: Array[Int32], boxes: Array[Box]) -> None:
    first, end = share(task, len(sources))
    for i in range(first, end):
        placed, leaf = world.placed[tree.owners[i]], tree.leaves[i]
        source, shrink = placed.tree.leaves[sources[i]], 1 / placed.from_home
        for row in range(0, 9 * WIDTH, WIDTH):
            store(leaf.corners, row, load(source.corners, row) * shrink)
        store(leaf.faces, 0, load(source.faces, 0))
        bound_leaf(boxes[i], leaf)


@kernel
def _stand_in(world: World, instance: int) -> None:
    placed, home = world.placed[instance], world.home
    placed.frame.matrix, placed.frame.anchor, placed.frame.centre = home.matrix, home.anchor, home.centre
    placed.tree, placed.from_home, world.placed[world.instances].tree = world.joined, 1.0, world.top
