"""The closest point of a scene to each of many points: a nearest-first walk that shrinks its radius.

Of equally near faces the lowest instance wins, and then the lowest face. The radius allows for rounding, so
every face that could win is tried, and neither a tree's shape nor the order of the walk decides anything.
"""

from typing import Any, NamedTuple

from veduta.scene.packing import from_local
from veduta.simd import (
    INFINITY,
    Doubles,
    Exact2,
    Exact3,
    Floats,
    Struct,
    Task,
    Vec2,
    Vec3,
    Vector3,
    bits,
    dot,
    inlined,
    kernel,
    largest,
    least,
    load,
    local,
    lowest_bit,
    maximum,
    saturate,
    share,
    single,
    splat,
    sqrt,
    subroutine,
    transform_direction,
    transform_point,
    where,
    widen,
)
from veduta.spatial.building import EMPTY
from veduta.spatial.bvh import Leaf, load_bounds, load_triangles
from veduta.spatial.inputs import is_finite, load_point
from veduta.spatial.placing import Placed, World
from veduta.spatial.stack import Stack, descend, pop
from veduta.spatial.touring import Tour, stop_at
from veduta.spatial.walking import NOTHING, Found, Results, precedes

# Distances to boxes and to faces are rounded by less than this share of themselves and of the coordinates.
_ROUNDING = 1e-6
_FAR_AWAY = 1e17  # its square is still a float32

_Points = Vector3[Any]  # of Floats or Doubles


class _Candidate(NamedTuple):
    squared_distance: Any  # Floats or Doubles; infinite for a leaf's unused places
    weights: Vec2


class _Search(Struct):
    top: Stack
    mesh: Stack
    exact_best: float  # a squared distance in the world


@inlined
def measured_point(placed: Placed, point: Exact3) -> Exact3:
    """A point of the world in the space where an instance's distances are measured, in its `unit`s."""
    local_point = transform_point(placed.frame.matrix, point - placed.frame.anchor)
    return transform_direction(placed.stretch, local_point) if placed.is_stretched else local_point


@inlined
def measured_triangles(placed: Placed, leaf: Leaf) -> tuple[Vec3, Vec3, Vec3]:
    """A leaf's corners in that same space."""
    a, b, c = load_triangles(leaf)
    if placed.is_stretched:
        stretch = placed.stretch
        return (
            transform_direction(stretch, a),
            transform_direction(stretch, b),
            transform_direction(stretch, c),
        )
    return a, b, c


@kernel
def find_nearest(task: Task, world: World, tour: Tour, results: Results) -> None:
    """Without `results.node_id`, only the distances are written."""
    search, found = local(_Search), local(Found)
    first, end = share(task, tour.count)
    for step in range(first, end):
        i = stop_at(tour, step)
        point = load_point(tour.points, i)
        found.distance, found.instance = INFINITY, NOTHING
        if world.instances and is_finite(point):
            _search_world(found, search, world, point, False)
        results.distance[i] = found.distance
        if len(results.node_id):
            is_found = found.instance != NOTHING
            if is_found and found.distance > 2 * world.placed[world.instances].unit:
                _break_ties(found, search, world, point)
            results.node_id[i] = world.placed[found.instance].node_id if is_found else -1
            results.face_id[i] = found.face if is_found else -1
            results.weights[0][i], results.weights[1][i] = found.weights.x, found.weights.y


@subroutine
def _break_ties(found: Found, search: _Search, world: World, point: Exact3) -> None:
    """From further off than the scene is wide, much of it is equally far in float32. Choose in float64."""
    search.exact_best = INFINITY
    _search_world(found, search, world, point, True)


@inlined
def _search_world(found: Found, search: _Search, world: World, point: Exact3, is_exact: bool) -> None:
    if world.instances == 1:
        _visit(found, search, world.placed[0], 0, point, is_exact)
        return
    top = world.placed[world.instances]
    centre, child, size = splat(measured_point(top, point)), top.tree.root, 0
    while True:
        child, size = _next_leaf(search.top, size, child, top, centre, _limit(top, found.distance / top.unit))
        if child == EMPTY:
            return
        _visit(found, search, world.placed[~child], ~child, point, is_exact)
        child = EMPTY


@inlined
def _visit(
    found: Found, search: _Search, placed: Placed, instance: int, point: Exact3, is_exact: bool
) -> None:
    if is_exact:
        _search_exactly(found, search, placed, instance, point)
    else:
        _search_instance(found, search.mesh, placed, instance, point)


@inlined
def _limit(placed: Placed, distance: float) -> float:
    """The squared distance beyond which a box holds nothing that could come out as near as this."""
    radius = distance * (1 + _ROUNDING) + _ROUNDING * (1 + largest(abs(placed.frame.centre)))
    return radius * radius


@inlined
def _centre_and_unit(placed: Placed, point: Exact3) -> tuple[Vec3, float]:
    measured = measured_point(placed, point)
    # From so far off that the whole mesh is lost in rounding, come closer along the same line.
    excess = max(largest(abs(measured)) / _FAR_AWAY, 1.0)
    return splat(measured / excess), placed.unit * excess


@subroutine
def _search_instance(found: Found, stack: Stack, placed: Placed, instance: int, point: Exact3) -> None:
    centre, unit = _centre_and_unit(placed, point)
    limit, best, best_face, best_leaf = _limit(placed, found.distance / unit), INFINITY, -1, EMPTY
    child, size = placed.tree.root, 0
    while True:
        child, size = _next_leaf(stack, size, child, placed, centre, limit)
        if child == EMPTY:
            break
        leaf = placed.tree.leaves[~child]
        squared, face = _nearest_face(leaf, _closest_in_leaf(placed, leaf, centre))
        wins = (squared < best) | ((squared == best) & (face < best_face))
        best, best_face, best_leaf = (
            min(best, squared),
            face if wins else best_face,
            child if wins else best_leaf,
        )
        limit, child = min(limit, _limit(placed, sqrt(squared))), EMPTY
    distance = single(sqrt(best) * unit)  # rounded as the one that it competes with was
    if best_leaf != EMPTY and _wins(distance, found.distance, instance, best_face, found):
        leaf, found.distance = placed.tree.leaves[~best_leaf], distance
        _keep(found, instance, best_face, leaf, _closest_in_leaf(placed, leaf, centre))


@subroutine
def _search_exactly(found: Found, search: _Search, placed: Placed, instance: int, point: Exact3) -> None:
    """Try every leaf within `found.distance`, in the world and in float64."""
    centre, unit = _centre_and_unit(placed, point)
    matrix = from_local(placed.world_from_object, placed.solid.origin, placed.solid.unit)
    limit, child, size = _limit(placed, found.distance / unit), placed.tree.root, 0
    while True:
        child, size = _next_leaf(search.mesh, size, child, placed, centre, limit)
        if child == EMPTY:
            return
        leaf, child = placed.tree.leaves[~child], EMPTY
        a, b, c = load_triangles(leaf)
        p, q, r = (
            transform_point(matrix, widen(a)),
            transform_point(matrix, widen(b)),
            transform_point(matrix, widen(c)),
        )
        candidate = _closest(p, q, r, widen(point), Doubles(INFINITY))
        squared, face = _nearest_face(leaf, candidate)
        if _wins(squared, search.exact_best, instance, face, found):
            search.exact_best = squared
            _keep(found, instance, face, leaf, candidate)


@inlined
def _nearest_face(leaf: Leaf, candidate: _Candidate) -> tuple[float, int]:
    """The least squared distance in a leaf, and the lowest face that has it."""
    squared, faces = least(candidate.squared_distance), load(leaf.faces, 0)
    return squared, least(where((candidate.squared_distance == squared) & (faces >= 0), faces, NOTHING))


@inlined
def _wins(distance: float, best: float, instance: int, face: int, found: Found) -> bool:
    return distance < best or (distance == best and precedes(instance, face, found))


@inlined
def _keep(found: Found, instance: int, face: int, leaf: Leaf, candidate: _Candidate) -> None:
    lane, weights = lowest_bit(bits(load(leaf.faces, 0) == face)), candidate.weights
    found.instance, found.face, found.weights = instance, face, Exact2(weights.x[lane], weights.y[lane])


@inlined
def _next_leaf(
    stack: Stack, size: int, child: int, placed: Placed, centre: Vec3, limit: float
) -> tuple[int, int]:
    """Walk on from `child`, or from the stack if that is EMPTY. `limit` is a squared distance."""
    while child >= 0 or (child == EMPTY and size):
        if child >= 0:
            node = placed.tree.nodes[child]
            low, high = load_bounds(node)
            if placed.is_stretched:
                x, y, z = placed.stretch
                middle = transform_direction(placed.stretch, (low + high) * 0.5)
                half = transform_direction((abs(x), abs(y), abs(z)), (high - low) * 0.5)
                low, high = middle - half, middle + half
            gap, children = maximum(maximum(low - centre, centre - high), 0.0), load(node.children, 0)
            squared = dot(gap, gap)
            child, size = descend(stack, size, squared, children, (squared <= limit) & (children != EMPTY))
        else:
            child, size = pop(stack, size, limit)
    return child, size


@inlined
def _closest_in_leaf(placed: Placed, leaf: Leaf, point: Vec3) -> _Candidate:
    a, b, c = measured_triangles(placed, leaf)
    return _closest(a, b, c, point, Floats(INFINITY))


@inlined
def _closest(a: _Points, b: _Points, c: _Points, point: _Points, infinite: Floats | Doubles) -> _Candidate:
    """The best of the three edges and the plane.

    Each candidate is a point of the triangle, measured as such. So one that rounding spoils, as in a
    sliver, merely loses to another.
    """
    ab, ac, bc, ap = b - a, c - a, c - b, point - a
    on_ab, on_ac, on_bc = _along(ab, ap), _along(ac, ap), _along(bc, ap - ab)
    best = _better(_Candidate(infinite, splat(Vec2(0, 0))), ap - ab * on_ab, Vec2(Floats(on_ab), 0))
    best = _better(best, ap - ac * on_ac, Vec2(0, Floats(on_ac)))
    best = _better(best, ap - ab - bc * on_bc, Vec2(Floats(1 - on_bc), Floats(on_bc)))

    # Gram and Schmidt, since a sliver's normal would be mostly rounding.
    reciprocal = 1 / dot(ab, ab)
    skew, along = dot(ac, ab) * reciprocal, dot(ap, ab) * reciprocal
    across = ac - ab * skew
    v = dot(ap - ab * along, across) / dot(across, across)
    u = along - v * skew
    is_inside = (u >= 0) & (v >= 0) & (u + v <= 1)
    return _better(best, where(is_inside, ap - ab * u - ac * v, INFINITY), Vec2(Floats(u), Floats(v)))


@inlined
def _along(edge: _Points, offset: _Points) -> Any:
    """How far along an edge the closest point lies, from 0 to 1. An edge of no length gives 0."""
    return saturate(dot(offset, edge) / dot(edge, edge))


@inlined
def _better(best: _Candidate, offset: _Points, weights: Vec2) -> _Candidate:
    squared = dot(offset, offset)
    wins = squared < best.squared_distance
    return _Candidate(where(wins, squared, best.squared_distance), where(wins, weights, best.weights))
