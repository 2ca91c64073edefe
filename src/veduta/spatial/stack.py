"""The children that a walk through a tree has yet to visit.

Children are pushed unsorted, and the nearest of the top WIDTH is taken. That is close to best-first
order, and neither step has a branch.
"""

from typing import Annotated

from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    bits,
    compress,
    count_bits,
    float_bits,
    inlined,
    lane_index,
    least,
    load,
    store,
    where,
)
from veduta.spatial.building import EMPTY, MAX_DEPTH

# Past this size the top is simply popped. From then on the walk is depth first, which bounds the rest.
_SORTED_SIZE = 8 * WIDTH
_CAPACITY = _SORTED_SIZE + (MAX_DEPTH + 2) * WIDTH
_NONE = 0x7FFFFFFF


class Stack(Struct):
    keys: Annotated[Array[Single], _CAPACITY]  # lower bounds on the distance; never negative
    children: Annotated[Array[Int32], _CAPACITY + 16]  # the extra line keeps arrays of stacks from aliasing


@inlined
def push(stack: Stack, size: int, keys: Floats, children: Ints, wanted: Mask) -> int:
    """Returns the new size."""
    store(stack.keys, size, compress(keys, wanted))
    store(stack.children, size, compress(children, wanted))
    return size + count_bits(bits(wanted))


@inlined
def pop(stack: Stack, size: int, limit: float) -> tuple[int, int]:
    """The nearest child on top, and the new size. Those beyond `limit` are dropped.

    The child is EMPTY if none on top is left, even though some may remain below.
    """
    start = size - 1 if size > _SORTED_SIZE else max(size - WIDTH, 0)
    keys, children = load(stack.keys, start), load(stack.children, start)
    live = (lane_index() < size - start) & (keys <= limit)
    ranks = where(live, float_bits(keys) & (_NONE & -WIDTH) | lane_index(), _NONE)
    nearest = least(ranks)
    child = stack.children[start + nearest % WIDTH]
    return child if bits(live) else EMPTY, push(stack, start, keys, children, live & (ranks != nearest))
