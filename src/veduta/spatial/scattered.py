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
    lowest_bit,
    store,
    subroutine,
    where,
)
from veduta.spatial.bvh import prefetch_leaf
from veduta.spatial.candidates import Candidates, nominate, try_candidates
from veduta.spatial.interleaved_stacks import (
    DELAYED,
    FINISHED,
    STACKS,
    Stacks,
    assign,
    push,
    rank_tops,
    take_last,
    take_nearest,
)
from veduta.spatial.placing import Frame, World, has_top
from veduta.spatial.rays import Rays, enter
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
    write_occluded,
    write_results,
)

FLOCK = STACKS // 2  # places for rays
_NUMBER_BITS = FLOCK.bit_length() - 1
_IN_FLIGHT = 64  # more rays only crowd the first-level cache
_LEAVES_AHEAD = 4  # of the one being tested, are being fetched


class _List(Struct):
    count: int
    walkers: Annotated[Array[Int32], 2 * FLOCK + WIDTH]


class Flock(Struct):
    """Flight i has walker i in a mesh's tree, and FLOCK + i in the tree of instances.

    Walker 2 × FLOCK + i never walks: it holds the ray in the world's home space.
    """

    flights: Annotated[Array[Flight], FLOCK]
    walkers: Annotated[Array[Walker], 3 * FLOCK]
    stacks: Stacks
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
    touches: Annotated[Array[Int32], FLOCK * WIDTH + 1]  # a walker, and above it a bit for each triangle
    candidates: Candidates
    children: Annotated[Array[Int32], FLOCK + WIDTH]  # what those choosing have taken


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
        first = FLOCK + slots if has_top(world) else slots
        walkers = flock.walkers[first]
        walkers.instance = world.entry
        _aim(walkers, rays, world.placed[world.entry].frame)
        _extend(flock.entering, first, is_cast)
    if has_top(world):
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
        _leave_trees(flock, has_top(cast.world))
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
        walker.tree, walker.nodes, walker.leaves, walker.child = tree, tree.nodes, tree.leaves, tree.root
        assign(flock.stacks, walker, number, cast.world.depth)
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
    for i in range(min(flock.at_leaf.count, _LEAVES_AHEAD)):  # they arrive meanwhile
        _fetch_leaf(flock, i)
    for i in range(due.count):
        walker = flock.walkers[due.walkers[i]]
        node = walker.nodes[walker.child]
        near, is_met = test_boxes(walker, node)
        push(flock.stacks, walker, near, load(node.children, 0), is_met, in_order)
    _move(due, flock.choosing)


@inlined
def _fetch_leaf(flock: Flock, place: int) -> None:
    walker = flock.walkers[flock.at_leaf.walkers[place]]
    prefetch_leaf(walker.leaves[~walker.child])


@inlined
def _test_leaves(flock: Flock, cast: Cast) -> None:
    due, touches, count = flock.at_leaf, flock.touches, 0
    waiting = due.count
    for i in range(waiting):
        _fetch_leaf(flock, min(i + _LEAVES_AHEAD, waiting - 1))
        walker = flock.walkers[due.walkers[i]]
        triangles = may_hit_leaf(walker, walker.leaves[~walker.child])
        touches[count] = triangles * FLOCK + due.walkers[i]
        count += triangles != 0
    _move(due, flock.choosing)
    _settle_touches(flock, cast, count)


@inlined
def _settle_touches(flock: Flock, cast: Cast, count: int) -> None:
    """Give the triangles that passed the first test the whole one, WIDTH at a time."""
    touches, first = flock.touches, 0
    while first < count:
        lane = 0
        while lane < WIDTH and first < count:
            triangles, number = touches[first] >> _NUMBER_BITS, touches[first] & FLOCK - 1
            flight, walker = flock.flights[number], flock.walkers[number]
            nominate(flock.candidates, lane, number, flight, walker, lowest_bit(triangles))
            triangles &= triangles - 1  # any others go to the back of the queue
            touches[count] = triangles * FLOCK + number
            count, first, lane = count + (triangles != 0), first + 1, lane + 1
        try_candidates(cast, flock.candidates, lane, flock.flights, flock.walkers)


@inlined
def _move(source: _List, onto: _List) -> None:
    for first in range(0, source.count, WIDTH):
        store(onto.walkers, onto.count + first, load(source.walkers, first))
    onto.count, source.count = onto.count + source.count, 0


@inlined
def _choose_children(flock: Flock, in_order: bool) -> None:
    """Each walker takes a child from its stack, and joins the list for that."""
    due, count, stacks = flock.choosing, flock.choosing.count, flock.stacks
    if in_order:
        rank_tops(stacks, flock.walkers, due.walkers, count)
        for i in range(count):
            walker = flock.walkers[due.walkers[i]]
            flock.children[i] = take_nearest(stacks, walker, stacks.ranks[i])
    else:
        for i in range(count):
            walker = flock.walkers[due.walkers[i]]
            flock.children[i] = take_last(stacks, walker)
    due.count = 0
    for first in range(0, count, WIDTH):
        numbers, child = load(due.walkers, first), load(flock.children, first)
        valid = first + lane_index() < count
        is_leaf, is_top = valid & (child < 0) & (child > FINISHED), numbers >= FLOCK
        _extend(flock.at_node, numbers, valid & (child >= 0))
        _extend(flock.at_leaf, numbers, is_leaf & ~is_top)
        _extend(flock.entering, numbers - FLOCK, is_leaf & is_top)
        _extend(flock.done, numbers, valid & (child == FINISHED))
        _extend(due, numbers, valid & (child == DELAYED))


@inlined
def _leave_trees(flock: Flock, go_back: bool) -> None:
    """A flight that is done with a mesh goes back to the tree of instances; one done with that has landed."""
    returning = flock.spare
    returning.count = 0
    for first in range(0, flock.done.count, WIDTH):
        numbers, valid = load(flock.done.walkers, first), first + lane_index() < flock.done.count
        returns = (numbers < FLOCK) & go_back
        _extend(returning, numbers, valid & returns)
        _extend(flock.landed, numbers & (FLOCK - 1), valid & ~returns)
    for i in range(returning.count):
        slot = returning.walkers[i]
        tighten(flock.walkers[FLOCK + slot], flock.flights[slot].found.distance)
        _append(flock.choosing, FLOCK + slot, True)
