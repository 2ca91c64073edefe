"""The stacks of many walks that take turns, side by side in one piece of memory.

They give the order of a lone `Stack`. But a walk pushes all the children that it meets, and chooses one in a
later step, for which the nearest on top of every stack are found together.

Each stack has just the room that the trees' depth calls for: far apart, they would cost a page each. Under
its floor lie WIDTH keys that are never chosen, so the top WIDTH need no mask.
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
    deinterleave,
    from_bits,
    inlined,
    load,
    minimum,
    store,
)
from veduta.spatial.building import EMPTY, MAX_DEPTH
from veduta.spatial.stack import LAST_RANK, SORTED_SIZE, ranks_of
from veduta.spatial.walking import Walker

STACKS = 256
#: In place of a child: nothing on top was near enough; or the stack is empty.
DELAYED, FINISHED = EMPTY + 1, EMPTY + 2

_SPARE_ROOM = SORTED_SIZE + 3 * WIDTH + 16
_CAPACITY = STACKS * (_SPARE_ROOM + MAX_DEPTH * WIDTH + 16)
_LAST_FOLDS = (WIDTH // 4).bit_length() - 1


class Stacks(Struct):
    keys: Annotated[Array[Single], _CAPACITY]
    ranks: Annotated[Array[Int32], (STACKS // 4 + 2) * WIDTH]  # see `rank_tops`
    children: Annotated[Array[Int32], _CAPACITY]


@inlined
def assign(stacks: Stacks, walker: Walker, number: int, depth: int) -> None:
    """Give a walker an empty stack. All that are in use together must name the same greatest depth."""
    room = (_SPARE_ROOM + depth * WIDTH) & -16 | 16  # an odd number of cache lines, so that none collide
    store(stacks.keys, number * room, from_bits(Ints(LAST_RANK)))
    walker.floor = walker.top = number * room + WIDTH


@inlined
def push(stacks: Stacks, walker: Walker, keys: Floats, children: Ints, wanted: Mask, in_order: bool) -> None:
    top = walker.top
    if in_order:
        store(stacks.keys, top, compress(keys, wanted))
    store(stacks.children, top, compress(children, wanted))
    walker.top = top + count_bits(bits(wanted))


@inlined
def rank_tops(stacks: Stacks, walkers: Array[Walker], numbers: Array[Int32], count: int) -> None:
    """Find the least rank on top of each stack, for `take_nearest`. `numbers` has room for WIDTH more.

    Folding pairs of vectors into one takes a quarter of the shuffles that reducing each would.
    """
    ranks, vectors = stacks.ranks, (count + 3) >> 2
    store(numbers, count, Ints(numbers[0]))
    for i in range(vectors):
        a, b = _top(stacks, walkers[numbers[4 * i]]), _top(stacks, walkers[numbers[4 * i + 1]])
        c, d = _top(stacks, walkers[numbers[4 * i + 2]]), _top(stacks, walkers[numbers[4 * i + 3]])
        store(ranks, i * WIDTH, _fold(_fold(a, b), _fold(c, d)))
    for _ in range(_LAST_FOLDS):
        vectors = (vectors + 1) >> 1
        for at in range(0, vectors * WIDTH, WIDTH):
            store(ranks, at, _fold(load(ranks, 2 * at), load(ranks, 2 * at + WIDTH)))


@inlined
def _top(stacks: Stacks, walker: Walker) -> Ints:
    return ranks_of(load(stacks.keys, walker.top - WIDTH))


@inlined
def _fold(low: Ints, high: Ints) -> Ints:
    """The lesser of each two neighbours."""
    even, odd = deinterleave(low, high)
    return minimum(even, odd)


@inlined
def take_nearest(stacks: Stacks, walker: Walker, rank: int) -> int:
    """Move on to the child of that rank, and return it.

    If it is beyond the walker's limit, so are all on top, and they are dropped instead.
    """
    top, floor = walker.top, walker.floor
    rank = WIDTH - 1 if top - floor > SORTED_SIZE else rank
    at, is_near = top - WIDTH + (rank & WIDTH - 1), from_bits(Ints(rank & -WIDTH))[0] <= walker.limit
    child = walker.child = stacks.children[at]
    otherwise = DELAYED if top - WIDTH > floor else FINISHED
    stacks.keys[at], stacks.children[at] = stacks.keys[top - 1], stacks.children[top - 1]
    walker.top = top - (1 if is_near else WIDTH)
    return child if is_near else otherwise


@inlined
def take_last(stacks: Stacks, walker: Walker) -> int:
    """For a walk that ends at any hit, and so needs no order."""
    walker.top -= 1
    child = walker.child = stacks.children[walker.top]
    return child if (walker.top >= walker.floor) & (walker.limit >= 0) else FINISHED
