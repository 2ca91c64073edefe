"""Tracing rays that have nothing in common: one ray against WIDTH boxes or triangles at each step.

Alone, such a ray waits on every cache miss and mispredicts most branches. So a few dozen travel together,
in rounds. A round has one short loop for each kind of step, over the rays that are due for it; the loops
have no branches, and what a ray needs next is fetched while the others take their turn.
"""

from typing import Annotated

from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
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
from veduta.spatial.placing import Frame, World
from veduta.spatial.rays import Rays, enter
from veduta.spatial.stack import descend, pop
from veduta.spatial.walking import (
    NOTHING,
    Cast,
    Flight,
    Walker,
    aim,
    aim_like,
    may_hit_leaf,
    test_boxes,
    tighten,
    visit_leaf,
    write_results,
)

FLOCK = 64
# In place of a child: the top of the walker's stack was all too far away, or the whole stack was.
_DELAYED, _FINISHED = EMPTY + 1, EMPTY + 2


class _List(Struct):
    count: int
    walkers: Annotated[Array[Int32], 2 * FLOCK + WIDTH]


class Flock(Struct):
    """Flight i has walker i in a mesh's tree, and FLOCK + i in the tree of instances.

    Walker 2 × FLOCK + i never walks: it holds the ray in the world's home space.
    """

    count: int
    flights: Annotated[Array[Flight], FLOCK]
    walkers: Annotated[Array[Walker], 3 * FLOCK]
    # Each flight is on one of these.
    entering: _List
    at_node: _List
    at_leaf: _List
    choosing: _List
    # Within a round.
    touching: _List  # also lent to other steps, for short lists of their own
    moved: _List
    children: Annotated[Array[Int32], 2 * FLOCK + WIDTH]


@inlined
def join(flock: Flock, cast: Cast, rays: Rays, index: Ints, valid: Mask) -> None:
    """Add the valid rays, and fly the flock if it is full. The other lanes repeat the first."""
    world, slots = cast.world, flock.count + where(valid, expand(lane_index(), valid), 0)
    flights = flock.flights[slots]
    flights.index, flights.found.instance = index, NOTHING
    flights.found.distance = where(Doubles(rays.end) >= rays.start, rays.end, -INFINITY)
    if world.instances == 1:
        _aim(flock.walkers[slots], rays, world.placed[0].frame)
    elif world.instances:
        flights.origin, flights.direction, flights.start = rays.origin, rays.direction, rays.start
        _aim(flock.walkers[FLOCK + slots], rays, world.placed[world.instances].frame)
        if world.has_home:
            _aim(flock.walkers[2 * FLOCK + slots], rays, world.home)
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
        _append(flock.entering, number, flock.flights[slot].found.distance > -INFINITY)
    while flock.entering.count | flock.at_node.count | flock.at_leaf.count | flock.choosing.count:
        _enter_trees(flock, cast)
        _open_nodes(flock)
        _test_leaves(flock, cast)
        _choose_children(flock, instances > 1)
        _aim_at_instances(flock, cast.world)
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


@subroutine
def _aim(walkers: Walker, rays: Rays, frame: Frame) -> None:
    aim(walkers, enter(rays, frame), rays.end)


@inlined
def _aim_at_instances(flock: Flock, world: World) -> None:
    """Set up the mesh walkers of the flights whose top walkers have reached an instance."""
    strangers, count = flock.touching.walkers, 0
    for i in range(flock.entering.count):
        slot = strangers[count] = flock.entering.walkers[i]
        walker, instance = flock.walkers[slot], ~flock.walkers[FLOCK + slot].child
        walker.instance, factor = instance, world.placed[instance].from_home
        if factor:
            aim_like(walker, flock.walkers[2 * FLOCK + slot], factor, flock.flights[slot].found.distance)
        count += not factor
    for first in range(0, count, WIDTH):
        slots = where(first + lane_index() < count, load(strangers, first), strangers[first])
        walkers, flights = flock.walkers[slots], flock.flights[slots]
        rays = Rays(flights.origin, flights.direction, flights.start, flights.found.distance)
        _aim(walkers, rays, world.placed[walkers.instance].frame)


@inlined
def _enter_trees(flock: Flock, cast: Cast) -> None:
    waiting, placed = flock.entering, cast.world.placed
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
    due, choosing, moved = flock.at_node, flock.choosing, flock.moved
    unlucky = choosing.count
    for i in range(due.count):
        number = due.walkers[i]
        walker = flock.walkers[number]
        node = walker.nodes[walker.child]
        near, is_met = test_boxes(walker, node)
        walker.child, walker.size = descend(walker.stack, walker.size, near, load(node.children, 0), is_met)
        choosing.walkers[unlucky] = moved.walkers[i] = number
        flock.children[i] = walker.child
        unlucky += bits(is_met) == 0
    choosing.count, moved.count, due.count = unlucky, due.count, 0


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
    """Walkers that have no child to go on to take one from their stacks. Then all join their next lists."""
    due, moved, count = flock.choosing, flock.moved, flock.moved.count
    for i in range(due.count):
        number = moved.walkers[count] = due.walkers[i]
        walker = flock.walkers[number]
        walker.child, walker.size = pop(walker.stack, walker.size, walker.limit)
        flock.children[count] = (
            walker.child if walker.child != EMPTY else _DELAYED if walker.size else _FINISHED
        )
        count += 1
    due.count, returning = 0, flock.touching
    returning.count = 0
    for first in range(0, count, WIDTH):
        numbers, child, valid = (
            load(moved.walkers, first),
            load(flock.children, first),
            first + lane_index() < count,
        )
        is_leaf, is_top = valid & (child < 0) & (child > _FINISHED), numbers >= FLOCK
        _extend(flock.at_node, numbers, valid & (child >= 0))
        _extend(flock.at_leaf, numbers, is_leaf & ~is_top)
        _extend(flock.entering, numbers - FLOCK, is_leaf & is_top)
        _extend(returning, numbers + FLOCK, valid & (child == _FINISHED) & ~is_top & has_top)
        _extend(due, numbers, valid & (child == _DELAYED))

    for i in range(flock.at_leaf.count):
        walker = flock.walkers[flock.at_leaf.walkers[i]]
        _fetch(walker.leaves[~walker.child].corners, 10 * WIDTH)
    for i in range(flock.at_node.count):
        walker = flock.walkers[flock.at_node.walkers[i]]
        _fetch(walker.nodes[walker.child].bounds, 7 * WIDTH)
    for i in range(returning.count):
        number = returning.walkers[i]
        tighten(flock.walkers[number], flock.flights[number - FLOCK].found.distance)
        _append(due, number, True)


@inlined
def _fetch(numbers: Array[Single], count: int) -> None:
    for line in range(0, count, 16):
        prefetch(numbers, line)
