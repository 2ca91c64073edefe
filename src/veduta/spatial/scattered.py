"""Tracing rays that have nothing in common: one ray against WIDTH boxes or triangles at each step.

Alone, such a ray waits on every cache miss and mispredicts most branches. So a few dozen travel together,
in rounds. A round has one short loop for each kind of step, over the rays that are due for it; the loops
have no branches, and what a ray needs next is fetched while the others take their turn.
"""

from typing import Annotated

from veduta.simd import (
    WIDTH,
    Array,
    Doubles,
    Int32,
    Ints,
    Mask,
    Struct,
    bits,
    call_kernel,
    compress,
    count_bits,
    expand,
    inlined,
    lane_index,
    load,
    store,
    subroutine,
    where,
)
from veduta.spatial.building import EMPTY
from veduta.spatial.bvh import prefetch_leaf
from veduta.spatial.placing import Frame, World
from veduta.spatial.rays import Rays, enter
from veduta.spatial.stack import descend, descend_anywhere, pop, pop_top
from veduta.spatial.walking import (
    ANY_HIT,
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
    write_occluded,
    write_results,
)

FLOCK = 128  # places for rays
_IN_FLIGHT = 64  # more rays would not fit the first-level cache
# In place of a child: the walker must look in its stack, or that is empty.
_DELAYED, _FINISHED = EMPTY + 1, EMPTY + 2


class _List(Struct):
    count: int
    walkers: Annotated[Array[Int32], 2 * FLOCK + WIDTH]


class Flock(Struct):
    """Flight i has walker i in a mesh's tree, and FLOCK + i in the tree of instances.

    Walker 2 × FLOCK + i never walks: it holds the ray in the world's home space.
    """

    flights: Annotated[Array[Flight], FLOCK]
    walkers: Annotated[Array[Walker], 3 * FLOCK]
    # Each flight is on one of these.
    free: _List
    entering: _List
    at_node: _List
    at_leaf: _List
    choosing: _List
    landed: _List
    # Within a round.
    done: _List  # walkers that have finished their trees
    spare: _List
    moved: _List
    children: Annotated[Array[Int32], 2 * FLOCK + WIDTH]


@inlined
def muster(flock: Flock) -> None:
    """Begin with no rays."""
    flock.entering.count = flock.at_node.count = flock.at_leaf.count = flock.choosing.count = 0
    flock.landed.count, flock.free.count = 0, FLOCK
    for first in range(0, FLOCK, WIDTH):
        store(flock.free.walkers, first, FLOCK - 1 - first - lane_index())


@inlined
def join(flock: Flock, cast: Cast, rays: Rays, index: Ints, valid: Mask) -> None:
    """Add the valid rays, and fly until there is room for more. The other lanes repeat the first."""
    world = cast.world
    flock.free.count -= count_bits(bits(valid))
    slots = expand(load(flock.free.walkers, flock.free.count), valid)
    slots = where(valid, slots, slots[0])
    flights, is_cast = flock.flights[slots], valid & (Doubles(rays.end) >= rays.start) & (world.instances > 0)
    flights.index, flights.found.instance, flights.found.distance = index, NOTHING, rays.end
    if world.instances:
        first = slots if world.instances == 1 else FLOCK + slots
        walkers, tree = flock.walkers[first], 0 if world.instances == 1 else world.instances
        walkers.instance = tree
        _aim(walkers, rays, world.placed[tree].frame)
        _extend(flock.entering, first, is_cast)
    if world.instances > 1:
        flights.origin, flights.direction, flights.start = rays.origin, rays.direction, rays.start
        if world.has_home:
            _aim(flock.walkers[2 * FLOCK + slots], rays, world.home)
    _extend(flock.landed, slots, valid & ~is_cast)
    fly(flock, cast, _IN_FLIGHT - WIDTH)


@subroutine
def fly(flock: Flock, cast: Cast, most: int) -> None:
    """Trace until at most so many rays are in flight. With none, all results have been written."""
    landed, in_order = flock.landed, cast.mode != ANY_HIT
    while FLOCK - flock.free.count - landed.count > most:
        flock.done.count = 0
        _enter_trees(flock, cast)
        _open_nodes(flock, in_order)
        _test_leaves(flock, cast)
        _choose_children(flock, in_order)
        _leave_trees(flock, cast.world.instances > 1)
        _aim_at_instances(flock, cast.world)
    while landed.count >= (WIDTH if most else 1):
        first = max(landed.count - WIDTH, 0)
        slots, valid = load(landed.walkers, first), first + lane_index() < landed.count
        flights = flock.flights[where(valid, slots, slots[0])]
        found, landed.count = flights.found, first
        if in_order:
            write_results(cast, flights.index, found.distance, found.instance, found.face, found.weights)
        else:
            write_occluded(cast, flights.index, found.instance)
        _extend(flock.free, slots, valid)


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
    strangers, count = flock.spare.walkers, 0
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
            _append(flock.done, number, True)
        else:
            _append(flock.at_node, number, tree.root >= 0)
            _append(flock.at_leaf, number, tree.root < 0)
    waiting.count = 0


@inlined
def _open_nodes(flock: Flock, in_order: bool) -> None:
    due = flock.at_node
    for i in range(due.count):
        number = flock.moved.walkers[i] = due.walkers[i]
        walker = flock.walkers[number]
        node = walker.nodes[walker.child]
        near, is_met = test_boxes(walker, node)
        if in_order:
            walker.child, walker.size = descend(
                walker.stack, walker.size, near, load(node.children, 0), is_met
            )
        else:
            walker.child, walker.size = descend_anywhere(
                walker.stack, walker.size, load(node.children, 0), is_met
            )
        flock.children[i] = _next_step(walker)
    flock.moved.count, due.count = due.count, 0


@inlined
def _next_step(walker: Walker) -> int:
    return walker.child if walker.child != EMPTY else _DELAYED if walker.size else _FINISHED


@inlined
def _test_leaves(flock: Flock, cast: Cast) -> None:
    due, touching, count = flock.at_leaf, flock.spare.walkers, 0
    for i in range(due.count):
        touching[count] = due.walkers[i]
        walker = flock.walkers[due.walkers[i]]
        count += may_hit_leaf(walker, walker.leaves[~walker.child])
    for i in range(count):
        walker = flock.walkers[touching[i]]
        visit_leaf(cast, flock.flights[touching[i]], walker, walker.leaves[~walker.child])
    for i in range(due.count):
        _go_on(flock, due.walkers[i], flock.done, due.walkers[i])
    due.count = 0


@inlined
def _go_on(flock: Flock, number: int, otherwise: _List, entry: int) -> None:
    """Have a walker choose from its stack if anything there can matter, or else add `entry` to a list."""
    has_more = (flock.walkers[number].size > 0) & (flock.walkers[number].limit >= 0)
    _append(flock.choosing, number, has_more)
    _append(otherwise, entry, not has_more)


@inlined
def _choose_children(flock: Flock, in_order: bool) -> None:
    """Walkers at a dead end take a child from their stacks. Then all that moved join their next lists."""
    due, moved, count = flock.choosing, flock.moved, flock.moved.count
    for i in range(due.count):
        number = moved.walkers[count] = due.walkers[i]
        walker = flock.walkers[number]
        if in_order:
            walker.child, walker.size = pop(walker.stack, walker.size, walker.limit)
        else:
            walker.child, walker.size = pop_top(walker.stack, walker.size)
        flock.children[count] = _next_step(walker)
        count += 1
    due.count = 0
    for first in range(0, count, WIDTH):
        numbers, child = load(moved.walkers, first), load(flock.children, first)
        valid = first + lane_index() < count
        is_leaf, is_top = valid & (child < 0) & (child > _FINISHED), numbers >= FLOCK
        _extend(flock.at_node, numbers, valid & (child >= 0))
        _extend(flock.at_leaf, numbers, is_leaf & ~is_top)
        _extend(flock.entering, numbers - FLOCK, is_leaf & is_top)
        _extend(flock.done, numbers, valid & (child == _FINISHED))
        _extend(due, numbers, valid & (child == _DELAYED))
    for i in range(flock.at_leaf.count):  # nodes are few, and mostly in cache already
        walker = flock.walkers[flock.at_leaf.walkers[i]]
        prefetch_leaf(walker.leaves[~walker.child])


@inlined
def _leave_trees(flock: Flock, has_top: bool) -> None:
    """A flight that is done with a mesh goes back to the tree of instances; one done with that has landed."""
    returning = flock.spare
    returning.count = 0
    for first in range(0, flock.done.count, WIDTH):
        numbers, valid = load(flock.done.walkers, first), first + lane_index() < flock.done.count
        returns = (numbers < FLOCK) & has_top
        _extend(returning, numbers, valid & returns)
        _extend(flock.landed, numbers & (FLOCK - 1), valid & ~returns)
    for i in range(returning.count):
        slot = returning.walkers[i]
        tighten(flock.walkers[FLOCK + slot], flock.flights[slot].found.distance)
        _go_on(flock, FLOCK + slot, flock.landed, slot)
