"""Tracing rays that have nothing in common: one ray against WIDTH boxes or triangles at each step.

Alone, such a ray waits on every cache miss and mispredicts most branches. So a few dozen travel together,
in rounds. A round has one short loop for each kind of step, over the rays that are due for it; the loops
have no branches, and what a ray needs next is fetched while the others take their turn.
"""

from typing import Annotated

from veduta.simd import (
    WIDTH,
    Array,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    bits,
    call_kernel,
    compress,
    count_bits,
    expand,
    inlined,
    lane_index,
    load,
    minimum,
    prefetch,
    store,
    subroutine,
    where,
)
from veduta.spatial.building import EMPTY
from veduta.spatial.rays import Rays, enter
from veduta.spatial.stack import pop, push
from veduta.spatial.walking import (
    NOTHING,
    Cast,
    Flight,
    Walker,
    aim,
    may_hit_leaf,
    test_boxes,
    tighten,
    visit_leaf,
    write_results,
)

FLOCK = 64
_FINISHED = EMPTY + 1  # in place of a child: the walker's stack is empty


class _List(Struct):
    count: int
    walkers: Annotated[Array[Int32], FLOCK + WIDTH]


class Flock(Struct):
    """Flight i has two walkers: number i in a mesh's tree, and FLOCK + i in the tree of instances."""

    count: int
    flights: Annotated[Array[Flight], FLOCK]
    walkers: Annotated[Array[Walker], 2 * FLOCK]
    # Each flight is on one of these.
    entering: _List
    at_node: _List
    at_leaf: _List
    choosing: _List
    # Within a round.
    touching: _List
    children: Annotated[Array[Int32], FLOCK + WIDTH]


@inlined
def join(flock: Flock, cast: Cast, rays: Rays, index: Ints, valid: Mask) -> None:
    """Add the valid rays, and fly the flock if it is full. The other lanes repeat the first."""
    flights = flock.flights[flock.count + where(valid, expand(lane_index(), valid), 0)]
    flights.origin, flights.direction, flights.start, flights.index = (
        rays.origin,
        rays.direction,
        rays.start,
        index,
    )
    flights.found.distance, flights.found.instance = rays.end, NOTHING
    flock.count += count_bits(bits(valid))
    if flock.count > FLOCK - WIDTH:
        fly(flock, cast)


@subroutine
def fly(flock: Flock, cast: Cast) -> None:
    """Trace the rays that have joined, and write their results."""
    instances = cast.world.instances
    flock.entering.count = flock.at_node.count = flock.at_leaf.count = flock.choosing.count = 0
    for slot in range(flock.count if instances else 0):
        number = slot if instances == 1 else FLOCK + slot
        flock.walkers[number].instance = 0 if instances == 1 else instances
        _append(flock.entering, number, flock.flights[slot].found.distance >= flock.flights[slot].start)
    while flock.entering.count | flock.at_node.count | flock.at_leaf.count | flock.choosing.count:
        _enter_trees(flock, cast)
        _open_nodes(flock)
        _test_leaves(flock, cast)
        _choose_children(flock, instances > 1)
    for group in range((flock.count + WIDTH - 1) // WIDTH):
        flights = flock.flights[minimum(group * WIDTH + lane_index(), flock.count - 1)]
        found = flights.found
        write_results(cast, flights.index, found.distance, found.instance, found.face, found.weights)
    flock.count = 0


@inlined
def _append(onto: _List, walker: int, wanted: bool) -> None:
    onto.walkers[onto.count] = walker
    onto.count += wanted


@inlined
def _extend(onto: _List, walkers: Ints, wanted: Mask) -> None:
    store(onto.walkers, onto.count, compress(walkers, wanted))
    onto.count += count_bits(bits(wanted))


@inlined
def _enter_trees(flock: Flock, cast: Cast) -> None:
    waiting, placed = flock.entering, cast.world.placed
    for first in range(0, waiting.count, WIDTH):
        numbers = where(
            first + lane_index() < waiting.count, load(waiting.walkers, first), waiting.walkers[first]
        )
        walkers, flights = flock.walkers[numbers], flock.flights[numbers & (FLOCK - 1)]
        rays, instance = (
            Rays(flights.origin, flights.direction, flights.start, flights.found.distance),
            walkers.instance,
        )
        if bits(instance != instance[0]):
            aim(walkers, enter(rays, placed[instance].frame), rays.end)
        else:
            aim(walkers, enter(rays, placed[instance[0]].frame), rays.end)
    for i in range(waiting.count):
        number = waiting.walkers[i]
        walker = flock.walkers[number]
        tree = placed[walker.instance].tree
        walker.nodes, walker.leaves, walker.child, walker.size = tree.nodes, tree.leaves, tree.root, 0
        if len(cast.alternatives) and number < FLOCK:
            other = cast.alternatives[placed[walker.instance].mesh]
            call_kernel(other.stage, cast, flock.flights[number], walker, other.cells)
            _append(flock.choosing, number, True)
        else:
            _append(flock.at_node, number, tree.root >= 0)
            _append(flock.at_leaf, number, tree.root < 0)
    waiting.count = 0


@inlined
def _open_nodes(flock: Flock) -> None:
    due, choosing = flock.at_node, flock.choosing
    for i in range(due.count):
        walker = flock.walkers[due.walkers[i]]
        node = walker.nodes[walker.child]
        near, is_met = test_boxes(walker, node)
        walker.size = push(walker.stack, walker.size, near, load(node.children, 0), is_met)
        choosing.walkers[choosing.count + i] = due.walkers[i]
    choosing.count, due.count = choosing.count + due.count, 0


@inlined
def _test_leaves(flock: Flock, cast: Cast) -> None:
    due, choosing, touching, count = flock.at_leaf, flock.choosing, flock.touching.walkers, 0
    for i in range(due.count):
        walker = flock.walkers[due.walkers[i]]
        choosing.walkers[choosing.count + i] = touching[count] = due.walkers[i]
        count += may_hit_leaf(walker, walker.leaves[~walker.child])
    choosing.count, due.count = choosing.count + due.count, 0
    for i in range(count):
        walker = flock.walkers[touching[i]]
        visit_leaf(cast, flock.flights[touching[i]], walker, walker.leaves[~walker.child])


@inlined
def _choose_children(flock: Flock, has_top: bool) -> None:
    """Each walker takes its next child, and goes on the list for that kind of step."""
    due, count = flock.choosing, flock.choosing.count
    for i in range(count):
        walker = flock.walkers[due.walkers[i]]
        child, walker.size = pop(walker.stack, walker.size, walker.limit)
        walker.child = child
        flock.children[i] = _FINISHED if child == EMPTY and walker.size == 0 else child
    due.count, returning = 0, flock.touching
    returning.count = 0
    for first in range(0, count, WIDTH):
        numbers, child, valid = (
            load(due.walkers, first),
            load(flock.children, first),
            first + lane_index() < count,
        )
        is_leaf, is_top = valid & (child < 0) & (child > _FINISHED), numbers >= FLOCK
        _extend(flock.at_node, numbers, valid & (child >= 0))
        _extend(flock.at_leaf, numbers, is_leaf & ~is_top)
        _extend(flock.entering, numbers - FLOCK, is_leaf & is_top)
        _extend(returning, numbers + FLOCK, valid & (child == _FINISHED) & ~is_top & has_top)
        _extend(due, numbers, valid & (child == EMPTY))

    for i in range(flock.at_leaf.count):
        walker = flock.walkers[flock.at_leaf.walkers[i]]
        _fetch(walker.leaves[~walker.child].corners, 10 * WIDTH)
    for i in range(flock.at_node.count):
        walker = flock.walkers[flock.at_node.walkers[i]]
        _fetch(walker.nodes[walker.child].bounds, 7 * WIDTH)
    for i in range(flock.entering.count):
        slot = flock.entering.walkers[i]
        flock.walkers[slot].instance = ~flock.walkers[FLOCK + slot].child
    for i in range(returning.count):
        number = returning.walkers[i]
        tighten(flock.walkers[number], flock.flights[number - FLOCK].found.distance)
        _append(due, number, True)


@inlined
def _fetch(numbers: Array[Single], count: int) -> None:
    for line in range(0, count, 16):
        prefetch(numbers, line)
