"""A surface seen from afar: one dipole for each child in a BVH (Barill et al. 2018)."""

from math import pi
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from veduta.simd import (
    WIDTH,
    Array,
    Exact3,
    Floats,
    Int32,
    Mask,
    Single,
    Struct,
    Task,
    Uniform3,
    Vec3,
    cross,
    dot,
    empty,
    greatest,
    inlined,
    kernel,
    load,
    load_vec3,
    maximum,
    minimum,
    rsqrt,
    run_tasks,
    share,
    splat,
    sqrt,
    store,
    store_vec3,
    sum_lanes,
    tasks_for,
    where,
)
from veduta.spatial.building import EMPTY
from veduta.spatial.bvh import Tree, load_bounds, load_triangles


class Pole(Struct):
    """One dipole, and a sphere around the faces that it stands for."""

    moment: Uniform3  # the sum of their area vectors, over 4π
    centre: Uniform3
    radius: Single
    area: Single  # 0 if it stands for nothing


class Dipoles(Struct):
    """Those of a node's children."""

    moment: Annotated[Array[Single], 3 * WIDTH]
    centre: Annotated[Array[Single], 3 * WIDTH]
    squared_radius: Annotated[Array[Single], WIDTH]  # negative for a child that stands for nothing
    children: Annotated[Array[Int32], WIDTH]


def leaf_poles(tree: Tree) -> NDArray[np.void]:
    """The poles of a mesh's leaves, followed by room for those of its nodes."""
    poles = np.empty(len(tree.leaves) + len(tree.nodes), Pole.dtype)
    run_tasks(_fit_leaves, tasks_for(len(tree.leaves), 256), tree, poles)
    return poles


def fit_dipoles(tree: Tree, poles: NDArray[np.void]) -> NDArray[np.void]:
    """`Dipoles` for each node. `poles` holds those of the leaves, and gains those of the nodes after them."""
    dipoles = empty(len(tree.nodes), Dipoles.dtype)
    _fit_nodes(tree, poles, dipoles)
    return dipoles


@inlined
def far_field(node: Dipoles, offset: Vec3, squared_distance: Floats, is_near: Mask) -> Floats:
    """The winding number of each child that is not near. `offset` leads from the point to their centres."""
    inverse = rsqrt(squared_distance + 1e-20)
    return where(is_near, 0.0, dot(load_vec3(node.moment, 0, WIDTH), offset) * inverse * (inverse * inverse))


@inlined
def exact(vector: Uniform3) -> Exact3:
    return Exact3(vector.x, vector.y, vector.z)


@kernel
def _fit_leaves(task: Task, tree: Tree, poles: Array[Pole]) -> None:
    first, end = share(task, len(tree.leaves))
    for i in range(first, end):
        a, b, c = load_triangles(tree.leaves[i])
        vector = cross(b - a, c - a) * 0.5
        area = where(load(tree.leaves[i].faces, 0) >= 0, sqrt(dot(vector, vector)), 0.0)
        centre = _combine(poles[i], vector * (1 / (4 * pi)), (a + b + c) * (1 / 3), area)
        furthest = maximum(maximum(_length(a - centre), _length(b - centre)), _length(c - centre))
        poles[i].radius = greatest(where(area > 0, furthest, 0.0))


@kernel
def _fit_nodes(tree: Tree, poles: Array[Pole], dipoles: Array[Dipoles]) -> None:
    leaves = len(poles) - len(dipoles)
    for number in range(len(dipoles) - 1, -1, -1):
        node, children = dipoles[number], load(tree.nodes[number].children, 0)
        each = poles[where(children == EMPTY, 0, where(children < 0, ~children, leaves + children))]
        area = where(children == EMPTY, 0.0, each.area)
        store_vec3(node.moment, 0, WIDTH, where(area > 0, each.moment, 0.0))
        store_vec3(node.centre, 0, WIDTH, each.centre)
        store(node.squared_radius, 0, where(area > 0, each.radius * each.radius, -1.0))
        store(node.children, 0, children)
        centre = _combine(poles[leaves + number], each.moment, each.centre, area)
        low, high = load_bounds(tree.nodes[number])
        by_boxes = _length(maximum(high - centre, centre - low))
        furthest = minimum(_length(each.centre - centre) + each.radius, by_boxes)
        poles[leaves + number].radius = greatest(where(area > 0, furthest, 0.0))


@inlined
def _combine(pole: Pole, moment: Vec3, centre: Vec3, area: Floats) -> Vec3:
    """Make `pole` the sum of the lanes that have an area, but for its radius. Returns its centre."""
    pole.area, pole.moment = sum_lanes(area), _sum(where(area > 0, moment, 0.0))
    middle = _sum(where(area > 0, centre * area, 0.0)) / (sum_lanes(area) + 1e-300)
    pole.centre = middle
    return splat(middle)


@inlined
def _sum(v: Vec3) -> Exact3:
    return Exact3(sum_lanes(v.x), sum_lanes(v.y), sum_lanes(v.z))


@inlined
def _length(v: Vec3) -> Floats:
    return sqrt(dot(v, v))
