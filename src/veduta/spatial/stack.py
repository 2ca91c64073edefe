"""The children that a walk through a tree has yet to visit.

A walk descends to a node's nearest child and pushes the others unsorted. At a dead end it takes the nearest
of the top WIDTH. That is close to best-first order, and neither step has a branch.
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
    permute,
    store,
    where,
)
from veduta.spatial.building import EMPTY, MAX_DEPTH

# Past this size the top is simply popped. From then on the walk is depth first, which bounds the rest.
SORTED_SIZE = 8 * WIDTH
_CAPACITY = SORTED_SIZE + (MAX_DEPTH + 2) * WIDTH
LAST_RANK = 0x7FFFFFFF


class Stack(Struct):
    keys: Annotated[Array[Single], _CAPACITY]  # lower bounds on the distance; never negative
    children: Annotated[Array[Int32], _CAPACITY]


@inlined
def ranks_of(keys: Floats) -> Ints:
    """They sort as the keys do, but end in their lanes' numbers."""
    return float_bits(keys) & (LAST_RANK & -WIDTH) | lane_index()


@inlined
def descend(stack: Stack, size: int, keys: Floats, children: Ints, wanted: Mask) -> tuple[int, int]:
    """The nearest of the wanted children, or EMPTY; and the new size, once the others are pushed."""
    ranks = where(wanted, ranks_of(keys), LAST_RANK)
    nearest = Ints(least(ranks))
    child = permute(where(wanted, children, EMPTY), nearest)[0]
    others = wanted & (ranks != nearest)
    store(stack.keys, size, compress(keys, others))
    store(stack.children, size, compress(children, others))
    return child, size + count_bits(bits(others))


@inlined
def pop(stack: Stack, size: int, limit: float) -> tuple[int, int]:
    """The nearest child on top, and the new size. Those beyond `limit` are dropped.

    The child is EMPTY if none on top is left, even though some may remain below.
    """
    start = size - 1 if size > SORTED_SIZE else max(size - WIDTH, 0)
    keys = load(stack.keys, start)
    return descend(
        stack, start, keys, load(stack.children, start), (lane_index() < size - start) & (keys <= limit)
    )
