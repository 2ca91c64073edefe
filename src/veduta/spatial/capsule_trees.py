"""A BVH over spheres or capsules, and one ray's walk through it.

Both come as (N, ends, 4) float32, with x, y, z and a radius for each end. A sphere has one end.
"""

import math

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.local import lanes_from
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
    Exact3,
    Floats,
    Int32,
    Ints,
    Mask,
    Reference,
    Single,
    Struct,
    Task,
    Uniform3,
    Uniform4,
    Vec3,
    Vec4,
    after,
    bits,
    dot,
    empty,
    gather_rows,
    greatest,
    in_lane,
    inlined,
    kernel,
    least,
    load,
    load_vec3,
    local,
    lowest_bit,
    maximum,
    minimum,
    padded,
    run_tasks,
    share,
    splat,
    store,
    store_vec3,
    tasks_for,
    where,
    widen,
)
from veduta.spatial.building import EMPTY, Builder, Shape, finish_building, set_boxes, start_building
from veduta.spatial.bvh import Box, Tree, enclose, fit_nodes
from veduta.spatial.capsules import ENTERING, LEAVING, Contact, cross_capsules, cross_spheres
from veduta.spatial.placing import Frame
from veduta.spatial.stack import Stack, descend, pop
from veduta.spatial.walking import Walker, test_boxes, tighten

NO_CAPSULE = -1


class Capsules(Struct):
    """Make one with `capsule_tree`."""

    ends: int  # how many each has
    rows: Array[Uniform4]  # [capsule][end], as given
    # The rest is in a local space, in which all lie within 1 of the origin along each axis.
    unit: float
    frame: Frame
    tree: Reference[Tree]
    leaves: Array[Single]  # [leaf][end][x, y, z, radius][capsule]
    items: Array[Ints]  # each leaf's capsules, filled up with NO_CAPSULE
    widest: float  # the greatest radius
    has_insides: bool  # if not, a ray meets a capsule only on its way in


class Probe(Struct):
    """A ray, and the nearest capsule that it has met."""

    origin: Exact3
    direction: Exact3  # of unit length
    end: float
    leeway: float  # how many of its radii beyond `end` a capsule still counts
    looks_back: bool  # it meets one that it starts in, at a negative distance, if the middle lies ahead
    # The results: see `Contact`.
    capsule: Int32
    distance: float
    outward: Uniform3
    progress: Single


def capsule_shape(rows: NDArray[np.float32]) -> Shape:
    """The shape of a tree over one or more. It also suits the same ones with somewhat other radii."""
    builder = start_building(len(rows), WIDTH)
    run_tasks(_bound, tasks_for(len(rows), 4096), builder, _without_tree(rows), len(rows))
    return finish_building(builder, len(rows))


def capsule_tree(rows: NDArray[np.float32], shape: Shape, has_insides: bool) -> Capsules:
    capsules, tree, boxes = _without_tree(rows), Tree(), np.empty(len(shape.items), Box.dtype)
    capsules.update(
        tree=tree,
        leaves=empty(shape.items.size * rows[0].size, np.float32),
        items=shape.items,
        has_insides=has_insides,
    )
    run_tasks(_fill_leaves, tasks_for(len(boxes), 256), capsules, boxes)
    fit_nodes(tree, shape.children, boxes)
    return capsules


def _without_tree(rows: NDArray[np.float32]) -> Capsules:
    widest = float(np.abs(rows[..., 3]).max())
    unit = 2.0 ** math.frexp(max(float(rows.max()), -float(rows.min()), 1e-30) + widest)[1]
    frame = Frame(matrix=(np.eye(3, 4) / unit).tolist())
    return Capsules(ends=rows.shape[1], rows=padded(rows), unit=unit, frame=frame, widest=widest / unit)


@inlined
def gather_ends(capsules: Capsules, capsule: Ints) -> tuple[Vec4, Vec4]:
    """A sphere's one end is given twice."""
    if capsules.ends == 1:
        centre = gather_rows(capsules.rows, capsule, 1)[0]
        return centre, centre
    start, end = gather_rows(capsules.rows, capsule * 2, 2)
    return start, end


@inlined
def _local_ends(capsules: Capsules, capsule: Ints) -> tuple[Vec4, Vec4]:
    start, end = gather_ends(capsules, capsule)
    return start * (1 / capsules.unit), end * (1 / capsules.unit)


@inlined
def _bounds(start: Vec4, end: Vec4) -> tuple[Vec3, Vec3]:
    low = minimum(start.xyz - abs(start.w), end.xyz - abs(end.w))
    return low, maximum(start.xyz + abs(start.w), end.xyz + abs(end.w))


@kernel
def _bound(task: Task, builder: Builder, capsules: Capsules, count: int) -> None:
    first, last = share(task, (count + WIDTH - 1) // WIDTH)
    for group in range(first, last):
        start, end = _local_ends(capsules, lanes_from(group, count))
        low, high = _bounds(start, end)
        set_boxes(builder, group * WIDTH, low, high)


@kernel
def _fill_leaves(task: Task, capsules: Capsules, boxes: Array[Box]) -> None:
    first, last = share(task, len(boxes))
    for leaf in range(first, last):
        is_used = capsules.items[leaf] != NO_CAPSULE
        start, end = _local_ends(capsules, maximum(capsules.items[leaf], 0))
        for i in range(capsules.ends):
            row, at = end if i else start, (leaf * capsules.ends + i) * 4 * WIDTH
            store_vec3(capsules.leaves, at, WIDTH, row.xyz)
            store(capsules.leaves, at + 3 * WIDTH, where(is_used, row.w, 0.0))
        low, high = _bounds(start, end)
        enclose(boxes[leaf], low, high, is_used)


@inlined
def find_capsule(capsules: Capsules, walker: Walker, probe: Probe, any_will_do: bool) -> None:
    """Fill in a probe's results. The walker has been aimed along the same ray, in `capsules.frame`."""
    tree, stack = capsules.tree, local(Stack)
    probe.capsule, probe.distance = NO_CAPSULE, INFINITY
    tighten(walker, max(probe.end, 0.0) + probe.leeway * capsules.widest * capsules.unit)
    child, size = tree.root, 0
    while child != EMPTY or size:
        if child >= 0:
            near, is_met = test_boxes(walker, tree.nodes[child])
            child, size = descend(stack, size, near, load(tree.nodes[child].children, 0), is_met)
            continue
        if child != EMPTY and _visit_leaf(capsules, probe, ~child):
            if any_will_do:
                return
            tighten(walker, max(probe.distance, 0.0))
        child, size = pop(stack, size, walker.limit)


@inlined
def _visit_leaf(capsules: Capsules, probe: Probe, leaf: int) -> bool:
    """Whether the probe has a new result."""
    stored, origin = (
        after(capsules.leaves, leaf * capsules.ends * 4 * WIDTH),
        probe.origin * (1 / capsules.unit),
    )
    start, radius, is_new = load_vec3(stored, 0, WIDTH), load(stored, 3 * WIDTH), False
    for crossing in range(2 if capsules.has_insides else 1):
        side = LEAVING if crossing else ENTERING
        if capsules.ends == 1:
            contact = cross_spheres(start - splat(origin), radius, splat(probe.direction), side)
            growth = Doubles(0)
        else:
            axis = widen(load_vec3(stored, 4 * WIDTH, WIDTH)) - widen(start)
            growth = Doubles(load(stored, 7 * WIDTH)) - Doubles(radius)
            contact = cross_capsules(
                widen(start) - widen(origin), axis, Doubles(radius), growth, widen(probe.direction), side
            )
        inset = -dot(contact.outward, splat(probe.direction)) if probe.looks_back else Floats(0)
        is_ahead = contact.distance + inset > 0
        if bits(contact.is_hit & is_ahead):
            there = abs(radius + Floats(growth) * contact.progress)
            is_new |= _keep_nearest(probe, contact, is_ahead, there, capsules.items[leaf], capsules.unit)
        if not bits(contact.is_hit & ~is_ahead):
            break  # A way out comes first only if the way in is behind.
    return is_new


@inlined
def _keep_nearest(
    probe: Probe, contact: Contact, is_ahead: Mask, radius: Floats, items: Ints, unit: float
) -> bool:
    """Of equally near capsules the last wins, whatever the tree's shape."""
    distance = contact.distance * unit
    is_hit = contact.is_hit & is_ahead & (distance <= probe.end + radius * (probe.leeway * unit))
    is_hit &= (distance < probe.distance) | ((distance == probe.distance) & (items > probe.capsule))
    if not bits(is_hit):
        return False
    probe.distance = least(where(is_hit, distance, INFINITY))
    probe.capsule = greatest(where(is_hit & (distance == probe.distance), items, NO_CAPSULE))
    lane = lowest_bit(bits(items == probe.capsule))
    probe.outward, probe.progress = in_lane(contact.outward, lane), contact.progress[lane]
    return True
