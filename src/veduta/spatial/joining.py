"""One tree over the leaves of all the meshes in a world's home space, for scenes that meet many rays.

The parts of a model overlap, so a ray enters several of their trees in turn. In one tree it takes far fewer
steps. The leaves are only scaled by powers of two, as the ray would have been, so hits keep every bit.
"""

import numpy as np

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
from veduta.spatial.bvh import Box, Leaf, Tree, bound_leaf, fit_nodes, shape_over
from veduta.spatial.placing import World

# Joining costs about as much for each leaf as it saves on this many of a camera's rays.
_RAYS_FOR_A_LEAF = 32
# The leaves are copied: this many bytes at most.
_MOST_BYTES = 100_000_000


def rays_worth_joining(world: World) -> float:
    """How many rays pay for `joined`; infinity if it has nothing to gain."""
    leaves = world.leaves_at_home
    return _RAYS_FOR_A_LEAF * leaves if 0 < leaves * Leaf.dtype.itemsize <= _MOST_BYTES else np.inf


def joined(world: World) -> World:
    """The same world, for rays alone. The first instance at home stands for all of them."""
    placed, count = np.asarray(world.placed), world.leaves_at_home
    is_at_home = placed["from_home"][:-1] != 0
    tree = Tree(leaves=empty(count, Leaf.dtype), owners=np.empty(count, np.int32))
    sources, boxes = np.empty(count, np.int32), np.empty(count, Box.dtype)
    _list_leaves(world, tree, sources)
    run_tasks(_copy_leaves, tasks_for(count, 1024), world, tree, sources, boxes)
    fit_nodes(tree, shape_over(boxes, is_thorough=True), boxes)

    first, top_boxes = int(is_at_home.argmax()), np.array(world.boxes)
    members = top_boxes[is_at_home]
    top_boxes[first] = members["low"].min(axis=0), members["high"].max(axis=0)
    rows = np.append(first, np.flatnonzero(~is_at_home))
    top = Tree()
    fit_nodes(top, shape_over(top_boxes, rows), top_boxes)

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
