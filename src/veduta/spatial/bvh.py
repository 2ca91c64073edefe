"""A mesh's BVH: nodes of WIDTH boxes and leaves of WIDTH triangles, so that one step tests a whole one.

Meshes made by `with_vertices` keep the shape of their family's tree and only refit its boxes, unless that
would make it much slower.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.local import corners_of, lanes_from, local_points, padded_faces
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    Task,
    Uniform3,
    Vec3,
    bits,
    count_bits,
    empty,
    inlined,
    kernel,
    lane_index,
    load,
    load_vec3,
    local,
    maximum,
    minimum,
    permute,
    prefetch,
    run_tasks,
    share,
    splat,
    store,
    store_vec3,
    tasks_for,
    where,
)
from veduta.spatial.building import (
    EMPTY,
    Builder,
    Shape,
    extremes,
    finish_building,
    half_area,
    set_boxes,
    start_building,
)
from veduta.spatial.stack import ranks_of

_NOWHERE = float("nan")
# How much more surface the boxes of a refitted tree may have than the original's, for the mesh's size.
_REFIT_LIMIT, _THOROUGH_REFIT_LIMIT = 2.0, 1.1
# A leaf is settled in one step, where a node of the same size takes several.
_LEAF_PROMISE = 8.0


class Node(Struct):
    bounds: Annotated[Array[Single], 6 * WIDTH]  # [axis][low, high][child]; inside out for an empty child
    children: Annotated[Array[Int32], WIDTH]


class Leaf(Struct):
    corners: Annotated[Array[Single], 9 * WIDTH]  # [axis][corner][triangle]; NaN for an unused place
    faces: Annotated[Array[Int32], WIDTH]  # -1 for an unused place


class Box(Struct):
    low: Uniform3
    high: Uniform3


class Tree(Struct):
    """In the mesh's local space: see `LocalPoints`. The tree over a scene's instances has no `leaves`."""

    nodes: Array[Node]
    leaves: Array[Leaf]
    owners: Array[Int32]  # if it joins several instances, that of each leaf
    box: Box
    depth: int  # levels of nodes
    root: int  # node 0, or else the only leaf
    cost: float  # the surface of all its boxes, over that of the outermost


def mesh_tree(mesh: Mesh) -> Tree:
    """Use as `mesh.derived(mesh_tree)`. The mesh must have faces."""
    shape, original = mesh.shared(_first_tree)
    if mesh.shared(local_points) is mesh.derived(local_points):
        return original
    refitted = _fit(mesh, shape)
    return refitted if refitted.cost <= _REFIT_LIMIT * original.cost else _first_tree(mesh)[1]


class Lineage:
    """Meshes that may be frames of one animation. It keeps the last shape, its faces and its cost."""

    latest: tuple[Shape, int, float] | None = None


def thorough_tree(mesh: Mesh, lineage: Lineage | None = None) -> Tree:
    """For a mesh that will meet many rays for each of its faces, so a refitted one must be nearly as good."""
    if lineage and (latest := lineage.latest) and latest[1] == len(mesh.faces):
        refitted = _fit(mesh, latest[0])
        if refitted.cost <= _THOROUGH_REFIT_LIMIT * latest[2]:
            return refitted
    shape = _shape(mesh, is_thorough=True)
    tree = _fit(mesh, shape)
    if lineage:
        lineage.latest = shape, len(mesh.faces), tree.cost
    return tree


def _first_tree(mesh: Mesh) -> tuple[Shape, Tree]:
    shape = _shape(mesh, is_thorough=False)
    return shape, _fit(mesh, shape)


def _shape(mesh: Mesh, *, is_thorough: bool) -> Shape:
    count = len(mesh.faces)
    builder = start_building(count, WIDTH)
    builder.is_thorough = is_thorough
    run_tasks(
        bound_faces,
        tasks_for(count, 4096),
        builder,
        mesh.derived(local_points).points,
        mesh.shared(padded_faces),
        count,
    )
    return finish_building(builder, count)


def _fit(mesh: Mesh, shape: Shape) -> Tree:
    tree, boxes = Tree(leaves=empty(len(shape.items), Leaf.dtype)), np.empty(len(shape.items), Box.dtype)
    geometry = mesh.derived(local_points).points, mesh.shared(padded_faces)
    run_tasks(fill_leaves, tasks_for(len(boxes), 256), tree, shape.items, *geometry, boxes)
    fit_nodes(tree, shape.children, boxes)
    return tree


def shape_over(
    boxes: NDArray[np.void], rows: NDArray[np.intp] | None = None, *, is_thorough: bool = False
) -> NDArray[np.int32]:
    """`Shape.children` for a tree whose leaves are these rows of `boxes`, or all."""
    rows = np.arange(len(boxes)) if rows is None else rows
    builder = start_building(len(rows), leaf_size=1)
    builder.is_thorough = is_thorough
    _describe_boxes(builder, boxes[rows])
    children, items = finish_building(builder, len(rows))
    is_leaf = (children < 0) & (children != EMPTY)
    children[is_leaf] = ~rows[items[~children[is_leaf], 0]]
    return children


def tree_over(boxes: NDArray[np.void], rows: NDArray[np.intp] | None = None) -> Tree:
    """A new tree whose leaves are these rows of `boxes`, or all."""
    tree = Tree()
    fit_nodes(tree, shape_over(boxes, rows), boxes)
    return tree


def fit_nodes(tree: Tree, children: NDArray[np.int32], leaf_boxes: NDArray[np.void]) -> None:
    """Give a tree its nodes, with boxes around those of its leaves."""
    tree.update(nodes=empty(len(children), Node.dtype))
    fit_boxes(tree, children, leaf_boxes)


@inlined
def owner_of(tree: Tree, leaf: int, instance: int) -> int:
    """The instance that a leaf belongs to, for a ray that entered the tree as this one's."""
    return tree.owners[leaf] if len(tree.owners) else instance


@inlined
def load_bounds(node: Node) -> tuple[Vec3, Vec3]:
    return load_vec3(node.bounds, 0, 2 * WIDTH), load_vec3(node.bounds, WIDTH, 2 * WIDTH)


@inlined
def load_triangles(leaf: Leaf) -> tuple[Vec3, Vec3, Vec3]:
    stored, stride = leaf.corners, 3 * WIDTH
    return (
        load_vec3(stored, 0, stride),
        load_vec3(stored, WIDTH, stride),
        load_vec3(stored, 2 * WIDTH, stride),
    )


@inlined
def prefetch_leaf(leaf: Leaf) -> None:
    for line in range(0, 10 * WIDTH, 16):
        prefetch(leaf.corners, line)


@inlined
def fill_leaf(leaf: Leaf, points: Array[Uniform3], faces: Array[Int32], held: Ints) -> None:
    """`held` is the leaf's faces, and -1 in its unused places."""
    corners = corners_of(points, faces, maximum(held, 0))
    for k in range(3):
        store_vec3(leaf.corners, k * WIDTH, 3 * WIDTH, where(held >= 0, corners[k], _NOWHERE))
    store(leaf.faces, 0, held)


@inlined
def enclose(box: Box, low: Vec3, high: Vec3, valid: Mask) -> None:
    """Make `box` the one around the boxes of the valid lanes."""
    box.low, box.high = extremes(low, high, valid)


@inlined
def bounds_of(a: Vec3, b: Vec3, c: Vec3) -> tuple[Vec3, Vec3]:
    return minimum(minimum(a, b), c), maximum(maximum(a, b), c)


@inlined
def bound_leaf(box: Box, leaf: Leaf) -> None:
    a, b, c = load_triangles(leaf)
    low, high = bounds_of(a, b, c)
    enclose(box, low, high, load(leaf.faces, 0) >= 0)


@kernel
def _describe_boxes(builder: Builder, boxes: Array[Box]) -> None:
    for group in range((len(boxes) + WIDTH - 1) // WIDTH):
        each = boxes[lanes_from(group, len(boxes))]
        set_boxes(builder, group * WIDTH, each.low, each.high)


@kernel
def bound_faces(
    task: Task, builder: Builder, points: Array[Uniform3], faces: Array[Int32], count: int
) -> None:
    first, end = share(task, (count + WIDTH - 1) // WIDTH)
    for group in range(first, end):
        a, b, c = corners_of(points, faces, lanes_from(group, count))
        low, high = bounds_of(a, b, c)
        set_boxes(builder, group * WIDTH, low, high)


@kernel
def fill_leaves(
    task: Task,
    tree: Tree,
    items: Array[Ints],
    points: Array[Uniform3],
    faces: Array[Int32],
    boxes: Array[Box],
) -> None:
    first, end = share(task, len(tree.leaves))
    for i in range(first, end):
        prefetch(faces, items[min(i + 2, end - 1)] * 3)
        fill_leaf(tree.leaves[i], points, faces, items[i])
        bound_leaf(boxes[i], tree.leaves[i])


@kernel
def fit_boxes(tree: Tree, children: Array[Ints], leaf_boxes: Array[Box]) -> None:
    """The kernel of `fit_nodes`."""
    surface, merged = 0.0, local(Box)
    deepest, tree.depth = len(tree.nodes) - 1, 1
    for number in range(len(tree.nodes) - 1, -1, -1):
        node = tree.nodes[number]
        store(node.children, 0, children[number])
        if bits(children[number] == deepest):
            deepest, tree.depth = number, tree.depth + 1
        store_vec3(node.bounds, 0, 2 * WIDTH, splat(Vec3(INFINITY, INFINITY, INFINITY)))
        store_vec3(node.bounds, WIDTH, 2 * WIDTH, splat(Vec3(-INFINITY, -INFINITY, -INFINITY)))
        for lane in range(count_bits(bits(children[number] != EMPTY))):
            child = node.children[lane]
            box = leaf_boxes[~child] if child < 0 else enclose_node(merged, tree.nodes[child])
            for axis in range(3):
                node.bounds[2 * axis * WIDTH + lane] = box.low[axis]
                node.bounds[(2 * axis + 1) * WIDTH + lane] = box.high[axis]
            surface += surface_of(box)
        _sort_children(node)
    tree.root = tree.nodes[0].children[0] if tree.nodes[0].children[1] == EMPTY else 0
    tree.cost = surface / surface_of(enclose_node(tree.box, tree.nodes[0]))


@inlined
def _sort_children(node: Node) -> None:
    """A walk that ends at any hit tries the last child first. So that is the likeliest for its cost."""
    (low, high), children = load_bounds(node), load(node.children, 0)
    promise = half_area(high - low) * where(children < 0, _LEAF_PROMISE, 1.0)
    ranks, order = ranks_of(where(children != EMPTY, promise, INFINITY)), Ints(0)
    for lane in range(WIDTH):
        order = where(lane_index() == count_bits(bits(ranks < ranks[lane])), lane, order)
    store(node.children, 0, permute(children, order))
    for row in range(0, 6 * WIDTH, WIDTH):
        store(node.bounds, row, permute(load(node.bounds, row), order))


@inlined
def enclose_node(box: Box, node: Node) -> Box:
    low, high = load_bounds(node)
    enclose(box, low, high, load(node.children, 0) != EMPTY)
    return box


@inlined
def surface_of(box: Box) -> float:
    return float(half_area(box.high - box.low))
