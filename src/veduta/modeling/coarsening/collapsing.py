"""The kernels that price vertices and remove them, each by moving it into a neighbour.

There is no heap. A sweep takes all that are cheap enough, in the order in which they lie in memory.
"""

from veduta.geometry.topology import NONE
from veduta.modeling.coarsening.legality import keeps_sides, keeps_topology, plan_wedges, strain
from veduta.modeling.coarsening.quadrics import cheapest, list_targets, merge_quadrics
from veduta.modeling.coarsening.riders import line_drift, measure, move_riders
from veduta.modeling.coarsening.surface import FIXED, NEVER, ON_LINE, Fan, Surface, gather_fan, other_corners
from veduta.simd import Task, inlined, kernel, local, share

# An estimate is a mean, and the true error a maximum: this many times as much counts as equal.
_PEAK = 2.0


@kernel
def price(task: Task, surface: Surface) -> None:
    """Bring the costs of stale vertices up to date."""
    fan = local(Fan)
    first, end = share(task, len(surface.costs))
    for vertex in range(first, end):
        if surface.is_stale[vertex]:
            surface.is_stale[vertex], surface.costs[vertex] = 0, NEVER
            if surface.kinds[vertex] != FIXED and gather_fan(surface, vertex, fan):
                surface.costs[vertex] = cheapest(fan, list_targets(surface, vertex, fan))[1]


@kernel
def sweep(surface: Surface, faces: int, budget: float, limit: float, least_facing: float) -> None:
    """Remove vertices that cost at most `budget` and err by at most `limit`, until `faces` are left."""
    fan = local(Fan)
    for vertex in range(len(surface.costs)):
        if surface.costs[vertex] <= budget and not surface.is_stale[vertex]:
            if surface.face_count <= faces:
                break
            gather_fan(surface, vertex, fan)
            surface.costs[vertex] = _try_to_remove(surface, vertex, fan, budget, limit, least_facing)


@inlined
def _try_to_remove(
    surface: Surface, vertex: int, fan: Fan, budget: float, limit: float, least_facing: float
) -> float:
    """Gives the budget at which to try again."""
    count, retry = list_targets(surface, vertex, fan), NEVER
    for _ in range(count):
        best, estimate = cheapest(fan, count)
        if estimate > budget:
            return min(retry, estimate)
        target, fan.estimates[best] = fan.targets[best], NEVER
        if (
            plan_wedges(surface, target, fan)
            and keeps_sides(surface, vertex, target, fan, least_facing)
            and keeps_topology(surface, vertex, target, fan)
        ):
            cost = strain(surface, target, fan)
            if cost > min(budget, _PEAK * limit):
                retry = min(retry, cost if cost <= _PEAK * limit else NEVER)
                continue
            allowed = min(limit, _PEAK * budget)
            error = measure(surface, vertex, target, fan, min(limit, 2 * allowed))
            if error <= allowed:
                surface.error = max(surface.error, error)
                _collapse(surface, vertex, target, fan)
                return NEVER
            if error <= limit:
                retry = min(retry, error / _PEAK)
    return retry


@inlined
def _collapse(surface: Surface, vertex: int, target: int, fan: Fan) -> None:
    move_riders(surface, vertex, fan)
    merge_quadrics(surface.quadrics, vertex, target)
    heir = target  # takes the vertex's place in the target's line
    if surface.kinds[vertex] == ON_LINE:
        heir, drift = (
            surface.along[2 * vertex] + surface.along[2 * vertex + 1] - target,
            line_drift(surface, vertex),
        )
        surface.drift[target] = max(surface.drift[target], drift)
        surface.drift[heir] = max(surface.drift[heir], drift)
    for i in range(fan.size):
        corner = fan.corners[i]
        ahead, behind = other_corners(corner)
        for other in (ahead, behind):
            neighbour = surface.corners[other]
            surface.is_stale[neighbour] = 1
            if surface.kinds[neighbour] == ON_LINE:
                for side in range(2 * neighbour, 2 * neighbour + 2):
                    if surface.along[side] == vertex:
                        surface.along[side] = heir if neighbour == target else target
        if fan.wedges[i] == NONE:
            surface.corners[corner], surface.corners[ahead], surface.corners[behind] = NONE, NONE, NONE
            surface.face_count -= 1
        else:
            surface.corners[corner], surface.wedges[corner] = target, fan.wedges[i]
            surface.next_corner[corner], surface.first_corner[target] = surface.first_corner[target], corner
