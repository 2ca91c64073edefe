"""Building the shape of a wide BVH over boxes, by the surface area heuristic.

Items are split in two again and again. Sixteen planes along each axis, through the centres of items, are
tried side by side in lanes on a sample. The binary tree is then collapsed, optimally, into wide nodes.
The result does not depend on the number of threads.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Exact3,
    Floats,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    Task,
    Uniform3,
    Vec3,
    Vector3,
    after,
    atomic_add,
    bits,
    compress,
    count_bits,
    floor,
    greatest,
    inlined,
    kernel,
    lane_index,
    least,
    load,
    load_vec3,
    local,
    lowest_bit,
    maximum,
    minimum,
    permute,
    run_tasks,
    splat,
    store,
    store_vec3,
    tasks_for,
    where,
)
from veduta.simd.lanes import Real

#: A child is a node's number, or the complement of a leaf's, or this.
EMPTY = -(1 << 31)

_PLANES = 16  # for each axis
_EVEN_PLANES = 32
_SAMPLE = 128
# From this depth on, ranges are simply halved. With under 2²⁸ items, that bounds the depth of any tree.
_DEEPEST_CHOICE = 40
MAX_DEPTH = _DEEPEST_CHOICE + 28
_PARALLEL_ITEMS = 4096


class Shape(NamedTuple):
    """Who holds whom. Nodes are numbered breadth first, from the root."""

    children: NDArray[np.int32]  # (nodes, WIDTH)
    items: NDArray[np.int32]  # (leaves, leaf size), filled up with -1


class _Range(Struct):
    """A node of the binary tree."""

    start: Int32
    end: Int32
    buffer: Int32  # which of the two holds its items
    depth: Int32
    left: Int32  # the right child follows it; 0 in a leaf
    width: Int32  # how many children it may give to the wide node above: 1 if it is a node itself


class Builder(Struct):
    boxes: Array[Single]  # [buffer][low, high][axis][item]
    items: Array[Int32]  # [buffer][item]
    stride: int
    leaf_size: int
    is_thorough: bool  # try every item, and evenly spaced planes too: a faster tree, for more work
    ranges: Array[_Range]
    counts: Annotated[Array[int], 1]  # of ranges


class Plan(Struct):
    """For a range, lane k - 1 has the least surface of wide nodes in it, if it may be k children above."""

    costs: Floats
    low: Uniform3
    high: Uniform3


class _Pending(Struct):
    ranges: Annotated[Array[Int32], MAX_DEPTH + WIDTH]


class _Planes(Struct):
    at: Annotated[Array[Single], _PLANES + _EVEN_PLANES]


def start_building(count: int, leaf_size: int) -> Builder:
    """Room for `count` items, which a kernel must then describe with `set_boxes`."""
    stride = (count + 2 * WIDTH) // 32 * 32 + 48  # an odd number of cache lines, so that rows do not collide
    return Builder(
        boxes=np.empty(12 * stride, np.float32),
        items=np.empty(2 * stride, np.int32),
        stride=stride,
        leaf_size=leaf_size,
        ranges=np.empty(2 * count, _Range.dtype),  # mostly never touched
    )


@inlined
def set_boxes(builder: Builder, first: int, low: Vec3, high: Vec3) -> None:
    """Describe WIDTH items, from `first` on."""
    store_vec3(builder.boxes, first, builder.stride, low)
    store_vec3(builder.boxes, 3 * builder.stride + first, builder.stride, high)
    store(builder.items, first, first + lane_index())


def finish_building(builder: Builder, count: int) -> Shape:
    """The tree over one or more items."""
    _plant(builder, count)
    first, end = 0, 1
    # Split level by level until there are enough subtrees to share out.
    while 0 < end - first < tasks_for(count, _PARALLEL_ITEMS):
        run_tasks(_split_ranges, end - first, builder, first, False)
        first, end = end, builder.counts[0]
    run_tasks(_split_ranges, end - first, builder, first, True)
    ranges = builder.counts[0]
    nodes, leaves = _choose_nodes(builder, np.empty(ranges, Plan.dtype)), (ranges + 1) // 2
    shape = Shape(np.empty((nodes, WIDTH), np.int32), np.empty((leaves, builder.leaf_size), np.int32))
    _write_shape(builder, nodes, *shape, np.empty(nodes, np.int32))
    return shape


@inlined
def build_alone(
    builder: Builder,
    count: int,
    plans: Array[Plan],
    children: Array[Int32],
    items: Array[Int32],
    spare: Array[Int32],
) -> tuple[int, int]:
    """`finish_building` within a kernel, into arrays with room enough. Returns the nodes and the leaves."""
    _plant(builder, count)
    _split_ranges(Task(0, 1, 0), builder, 0, True)
    nodes = _choose_nodes(builder, plans)
    _write_shape(builder, nodes, children, items, spare)
    return nodes, (builder.counts[0] + 1) >> 1


@kernel
def _plant(builder: Builder, count: int) -> None:
    builder.counts[0] = 1
    _set_range(builder.ranges[0], 0, count, 0, 0)


@inlined
def _set_range(span: _Range, start: int, end: int, buffer: int, depth: int) -> None:
    span.start, span.end, span.buffer, span.depth, span.left = start, end, buffer, depth, 0


@kernel
def _split_ranges(task: Task, builder: Builder, first: int, to_the_leaves: bool) -> None:
    pending, count = local(_Pending).ranges, 1
    pending[0] = first + task.number
    while count:
        count -= 1
        span = builder.ranges[pending[count]]
        if span.end - span.start <= builder.leaf_size:
            continue
        axis, plane = _best_plane(builder, span)
        middle, buffer = (span.start + span.end) >> 1, span.buffer
        if axis >= 0:
            middle, buffer = _partition(builder, span, axis, plane), 1 - buffer
        span.left = atomic_add(builder.counts, 0, 2)
        _set_range(builder.ranges[span.left], span.start, middle, buffer, span.depth + 1)
        _set_range(builder.ranges[span.left + 1], middle, span.end, buffer, span.depth + 1)
        if to_the_leaves:
            pending[count], pending[count + 1] = span.left + 1, span.left
            count += 2


@inlined
def _best_plane(builder: Builder, span: _Range) -> tuple[int, float]:
    """The axis, or -1 if no plane divides the items, and the sum of low and high that divides them."""
    count, stride = span.end - span.start, builder.stride
    best_cost, best_axis, best_plane = INFINITY, -1, 0.0
    if span.depth >= _DEEPEST_CHOICE or count == 2:
        return best_axis, best_plane
    boxes, planes = after(builder.boxes, 6 * span.buffer * stride + span.start), local(_Planes).at
    samples, infinite = (
        count if builder.is_thorough else min(count, _SAMPLE),
        splat(Vec3(INFINITY, INFINITY, INFINITY)),
    )
    step, leaves_per_sample = (count << 16) // samples, count / (samples * builder.leaf_size)
    for axis in range(3):
        for i in range(_PLANES):
            item = _sampled((2 * i + 1) * samples // (2 * _PLANES), step)
            planes[i] = boxes[axis * stride + item] + boxes[(3 + axis) * stride + item]
        if builder.is_thorough:
            _space_evenly(after(planes, _PLANES), after(boxes, axis * stride), 3 * stride, count)
        for first in range(0, _PLANES + _EVEN_PLANES * builder.is_thorough, WIDTH):
            plane, on_left = load(planes, first), Floats(0)
            left_low, left_high, right_low, right_high = infinite, -infinite, infinite, -infinite
            for i in range(samples):
                box = after(boxes, _sampled(i, step))
                low = Vec3(box[0], box[stride], box[2 * stride])
                high = Vec3(box[3 * stride], box[4 * stride], box[5 * stride])
                is_left = Floats(box[axis * stride]) + box[(3 + axis) * stride] < plane
                left_low = where(is_left, minimum(left_low, low), left_low)
                left_high = where(is_left, maximum(left_high, high), left_high)
                right_low = where(is_left, right_low, minimum(right_low, low))
                right_high = where(is_left, right_high, maximum(right_high, high))
                on_left = where(is_left, on_left + 1, on_left)
            # A leaf costs the same however full it is.
            left_cost = half_area(left_high - left_low) * -floor(-on_left * leaves_per_sample)
            right_cost = half_area(right_high - right_low) * -floor((on_left - samples) * leaves_per_sample)
            cost = where((on_left > 0) & (on_left < samples), left_cost + right_cost, INFINITY)
            cheapest = least(cost)
            if cheapest < best_cost:
                best_cost, best_axis, best_plane = cheapest, axis, plane[lowest_bit(bits(cost == cheapest))]
    return best_axis, best_plane


@inlined
def _space_evenly(planes: Array[Single], lows: Array[Single], to_highs: int, count: int) -> None:
    """Planes through items follow the detail, and miss the cuts that set a room's large walls apart."""
    lowest, highest = Floats(INFINITY), Floats(-INFINITY)
    for first in range(0, count, WIDTH):
        centres, valid = load(lows, first) + load(lows, to_highs + first), first + lane_index() < count
        lowest = where(valid, minimum(lowest, centres), lowest)
        highest = where(valid, maximum(highest, centres), highest)
    start, step = least(lowest), (greatest(highest) - least(lowest)) / _EVEN_PLANES
    for first in range(0, _EVEN_PLANES, WIDTH):
        store(planes, first, start + (Floats(first + lane_index()) + 0.5) * step)


@inlined
def _sampled(number: int, step: int) -> int:
    """An item from the `number`th stretch of `step` / 2¹⁶ items. The jitter keeps grids from aliasing."""
    return (number * step + ((number * 40503 & 0xFFFF) * (step - (1 << 16)) >> 16)) >> 16


@inlined
def half_area(size: Vector3[Real]) -> Real:
    size = size + 1e-7  # so that a row of points still splits by its length
    return size.x * size.y + size.y * size.z + size.z * size.x


@inlined
def _partition(builder: Builder, span: _Range, axis: int, plane: float) -> int:
    """Move the items to the other buffer, left ones first, and return where the right ones begin."""
    stride, left, right = builder.stride, span.start, span.end
    source, target = (
        after(builder.boxes, 6 * span.buffer * stride),
        after(builder.boxes, 6 * (1 - span.buffer) * stride),
    )
    items, moved = (
        after(builder.items, span.buffer * stride),
        after(builder.items, (1 - span.buffer) * stride),
    )
    for first in range(span.start, span.end, WIDTH):
        valid = first + lane_index() < span.end
        is_left = load(source, axis * stride + first) + load(source, (3 + axis) * stride + first) < plane
        sides = valid & is_left, valid & ~is_left
        right -= count_bits(bits(sides[1]))
        for row in range(6):
            _distribute(after(target, row * stride), load(source, row * stride + first), sides, left, right)
        _distribute(moved, load(items, first), sides, left, right)
        left += count_bits(bits(sides[0]))
    return left


@inlined
def _distribute(
    row: Array[Any], values: Floats | Ints, sides: tuple[Mask, Mask], left: int, right: int
) -> None:
    store(row, left, compress(values, sides[0]), lane_index() < count_bits(bits(sides[0])))
    store(row, right, compress(values, sides[1]), lane_index() < count_bits(bits(sides[1])))


@kernel
def _choose_nodes(builder: Builder, plans: Array[Plan]) -> int:
    """Decide which ranges become wide nodes, and count them (Ylitie, Karras and Laine 2017)."""
    for i in range(builder.counts[0] - 1, -1, -1):
        span, plan = builder.ranges[i], plans[i]
        if span.left == 0:
            boxes, valid = (
                after(builder.boxes, 6 * span.buffer * builder.stride),
                lane_index() < span.end - span.start,
            )
            low = load_vec3(boxes, span.start, builder.stride)
            plan.low, plan.high = extremes(
                low, load_vec3(boxes, span.start + 3 * builder.stride, builder.stride), valid
            )
            plan.costs = Floats(0)
            continue
        left, right, shared = plans[span.left], plans[span.left + 1], Floats(INFINITY)
        plan.low, plan.high = minimum(left.low, right.low), maximum(left.high, right.high)
        for slots in range(1, WIDTH):
            sums = left.costs[slots - 1] + permute(right.costs, lane_index() - slots)
            shared = where(lane_index() >= slots, minimum(shared, sums), shared)
        plan.costs = minimum(shared, shared[WIDTH - 1] + half_area(plan.high - plan.low))

    nodes, builder.ranges[0].width = 0, 1
    for i in range(builder.counts[0]):
        span = builder.ranges[i]
        if span.left:
            is_node = not plans[i].costs[span.width - 1] < plans[i].costs[0]
            slots, span.width = WIDTH if is_node else span.width, 1 if is_node else span.width
            nodes += is_node
            sums = plans[span.left].costs + permute(plans[span.left + 1].costs, slots - 2 - lane_index())
            sums = where(lane_index() < slots - 1, sums, INFINITY)
            on_left = 1 + lowest_bit(bits(sums == least(sums)) | 1 << slots - 2)
            builder.ranges[span.left].width, builder.ranges[span.left + 1].width = on_left, slots - on_left
    return max(nodes, 1)


@inlined
def extremes(low: Vec3, high: Vec3, valid: Mask) -> tuple[Exact3, Exact3]:
    """The corners of the box around the boxes of the valid lanes."""
    low, high = where(valid, low, INFINITY), where(valid, high, -INFINITY)
    return Exact3(least(low.x), least(low.y), least(low.z)), Exact3(
        greatest(high.x), greatest(high.y), greatest(high.z)
    )


@kernel
def _write_shape(
    builder: Builder, total: int, children: Array[Int32], items: Array[Int32], range_of: Array[Int32]
) -> None:
    """Number nodes and leaves breadth first, so that siblings lie together."""
    pending, size = local(_Pending).ranges, builder.leaf_size
    range_of[0], nodes, leaves = 0, 1, 0
    for node in range(total):
        store(children, node * WIDTH, Ints(EMPTY))
        pending[0], count, slot = range_of[node], 1, node * WIDTH
        while count:
            count -= 1
            number = pending[count]
            span = builder.ranges[number]
            if span.left == 0:
                held = load(builder.items, span.buffer * builder.stride + span.start)
                store(
                    items,
                    leaves * size,
                    where(lane_index() < span.end - span.start, held, -1),
                    lane_index() < size,
                )
                children[slot], slot, leaves = ~leaves, slot + 1, leaves + 1
            elif span.width == 1 and number != range_of[node]:
                children[slot], range_of[nodes] = nodes, number
                slot, nodes = slot + 1, nodes + 1
            else:
                pending[count], pending[count + 1] = span.left + 1, span.left
                count += 2
