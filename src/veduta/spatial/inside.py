"""Whether points are inside a scene, and their signed distances.

A point is inside if it is inside a closed mesh, or if the winding number of all the open ones together is
over a half, either way round. So an object may have holes, and may be split over several nodes.
"""

from math import nan

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.merging import merge
from veduta.scene import Scene
from veduta.simd import (
    WIDTH,
    Array,
    Byte,
    Exact3,
    Floats,
    Reference,
    Single,
    Struct,
    Task,
    cofactors,
    dot,
    empty,
    kernel,
    largest,
    load,
    load_vec3,
    local,
    maximum,
    run_tasks,
    share,
    splat,
    sqrt,
    subroutine,
    sum_lanes,
    tasks_for,
    transform_point,
)
from veduta.spatial import one_ray
from veduta.spatial.bvh import Tree, load_bounds, tree_over
from veduta.spatial.dipoles import Dipoles, Pole, exact, far_field, fit_dipoles
from veduta.spatial.index import SceneIndex, index_of
from veduta.spatial.inputs import chunks, is_finite, load_point, rows_of
from veduta.spatial.nearest import find_nearest, measured_point
from veduta.spatial.placing import World
from veduta.spatial.shells import Shell, shell_of
from veduta.spatial.touring import Tour, stop_at, tour_of
from veduta.spatial.walking import Results
from veduta.spatial.winding import Pending, defer, stretch_bound, winding_number

# Dipoles first stand in for whatever is this many of its radii away. If the sum is then within the margin
# of a half, it is taken again with the longer reach.
_REACH, _MARGIN, _LONG_REACH = 1.25, 0.12, 4.0
# Just over a half, so that rounding puts nothing inside a flat sheet.
_THRESHOLD = 0.5001
# A scene is oriented as one mesh if over this share of its open surface had to be guessed mesh by mesh,
# unless its instances would make that mesh larger than this, and than twice the meshes themselves.
_MOST_GUESSED, _MOST_MERGED = 0.25, 2_000_000


class _Interior(Struct):
    world: Reference[World]
    shells: Array[Reference[Shell]]  # for each mesh
    top: Reference[Tree]  # over the instances
    dipoles: Array[Dipoles]  # for each node of that, of the open instances only
    is_approximate: bool


def contains(scene: Scene | Mesh, points: ArrayLike) -> NDArray[np.bool_]:
    """Whether each of (..., 3) points is inside. One on the surface may go either way.

    Meshes may have holes, overlap, be inside out, or have flipped or doubled faces. A point that is not
    finite is outside.
    """
    built = index_of(scene)
    if given := one_ray.one_point(points):
        flags = np.empty(1, np.uint8)
        _classify(built, given[0], flags)
        return flags.view(bool) if given[1] else flags.view(bool)[0]
    array = checks.array("points", points, (..., 3))
    shape, flags = array.shape[:-1], empty(array.size // 3, np.uint8)
    for part in chunks(len(flags)):
        _classify(
            built, tour_of(built.world, rows_of(array, shape, part), part.stop - part.start), flags[part]
        )
    return flags.view(bool).reshape(shape)[()]


def signed_distance(scene: Scene | Mesh, points: ArrayLike) -> NDArray[np.float32]:
    """The distance from each of (..., 3) points to the nearest face, negative where `contains` is true.

    It is NaN for a point that is not finite, and otherwise infinite in an empty scene.
    """
    built = index_of(scene)
    if given := one_ray.one_point(points):
        distances = one_ray.closest_point(built, given[0], has_axis=True)[0]
        _sign(built, given[0], distances)
        return distances if given[1] else distances[0]  # type: ignore[no-any-return]
    array = checks.array("points", points, (..., 3))
    shape, distances = array.shape[:-1], empty(array.size // 3, np.float32)
    for part in chunks(len(distances)):
        tour = tour_of(built.world, rows_of(array, shape, part), part.stop - part.start)
        run_tasks(
            find_nearest, tasks_for(tour.count, 32), built.world, tour, Results(distance=distances[part])
        )
        _sign(built, tour, distances[part])
    return distances.reshape(shape)[()]


def _sign(built: SceneIndex, tour: Tour, distances: NDArray[np.float32]) -> None:
    flags = np.empty(len(distances), np.uint8)
    _classify(built, tour, flags)
    _apply_signs(tour, flags, distances)


def _classify(built: SceneIndex, tour: Tour, flags: NDArray[np.uint8]) -> None:
    run_tasks(_find_inside, tasks_for(len(flags), 64), built.derived(_interior_of), tour, flags)


def _interior_of(built: SceneIndex) -> _Interior:
    world, shells = built.world, [mesh.derived(shell_of) for mesh in built.meshes]
    is_approximate = any(shell.has_cap for shell in shells)
    interior = _Interior(world=world, shells=shells, is_approximate=is_approximate)
    if world.instances > 1:
        if _is_better_merged(built, shells):
            merged = _merged(built)  # its index does not keep it alive
            return _interior_of(index_of(merged))
        # What dipoles add up to depends on the tree's shape, and the world's own depends on earlier moves.
        top = tree_over(np.asarray(world.boxes)) if any(shell.is_open for shell in shells) else world.top
        poles = np.zeros(world.instances + len(top.nodes), Pole.dtype)
        _place_poles(interior, poles)
        interior.update(top=top, dipoles=fit_dipoles(top, poles), is_approximate=poles["area"].any())
    return interior


def _is_better_merged(built: SceneIndex, shells: list[Shell]) -> bool:
    """Doubled or flipped pieces of an object, one for each material, show their outsides only together."""
    placed = np.asarray(built.world.placed)[:-1]
    rows, sizes = placed["mesh"], np.array([len(mesh.faces) for mesh in built.meshes])
    areas = np.array([(shell.guessed_area, shell.open_area) for shell in shells])
    guessed, total = placed["unit"] ** 2 @ areas[rows]
    fits = sizes[rows].sum() <= max(_MOST_MERGED, 2 * sizes.sum())
    return bool(fits and guessed > _MOST_GUESSED * total)


def _merged(built: SceneIndex) -> Mesh:
    placed = np.asarray(built.world.placed)[:-1]
    bare = [Mesh(mesh.vertices, mesh.faces) for mesh in built.meshes]
    matrices = (np.vstack([rows, (0, 0, 0, 1)]) for rows in placed["world_from_object"])
    return merge(
        [bare[mesh].transformed(matrix) for mesh, matrix in zip(placed["mesh"], matrices, strict=True)]
    )


@kernel
def _place_poles(interior: _Interior, poles: Array[Pole]) -> None:
    """Bring the poles of the open instances into the top tree's space."""
    top = interior.world.placed[interior.world.instances]
    for i in range(interior.world.instances):
        placed = interior.world.placed[i]
        shell, matrix = interior.shells[placed.mesh], placed.world_from_object
        if shell.is_open:
            own, solid, scale = shell.whole, placed.solid, placed.unit / top.unit
            centre = solid.origin + exact(own.centre) * solid.unit
            poles[i].centre = measured_point(top, transform_point(matrix, centre))
            poles[i].radius = own.radius * scale * sqrt(stretch_bound(placed))
            poles[i].area = own.area * scale * scale
            # A mirrored instance still faces out, so its area vectors are turned back.
            x, y, z = cofactors(matrix)
            moment, shrink = exact(own.moment), solid.unit / top.unit
            factor = shrink * shrink if dot(matrix[0].xyz, x) > 0 else -shrink * shrink
            poles[i].moment = Exact3(dot(x, moment), dot(y, moment), dot(z, moment)) * factor


@kernel
def _find_inside(task: Task, interior: _Interior, tour: Tour, flags: Array[Byte]) -> None:
    first, end = share(task, len(flags))
    for step in range(first, end):
        i = stop_at(tour, step)
        point, winding = load_point(tour.points, i), 0.0
        if interior.world.instances and is_finite(point):
            winding = _winding(interior, point, _REACH)
            if interior.is_approximate and abs(winding - 0.5) < _MARGIN:
                winding = _winding(interior, point, _LONG_REACH)
        flags[i] = 1 if winding > _THRESHOLD else 0


@subroutine
def _winding(interior: _Interior, point: Exact3, reach: float) -> float:
    """The size of the winding number of a closed instance around the point, or else of the open ones."""
    world = interior.world
    if world.instances == 1:
        return abs(winding_number(world.placed[0], interior.shells[world.placed[0].mesh], point, reach))
    origin, pending = splat(measured_point(world.placed[world.instances], point)), local(Pending).children
    near, far, pending[0], size = 0.0, Floats(0), 0, 1
    while size:
        size -= 1
        child = pending[size]
        if child < 0:
            shell = interior.shells[world.placed[~child].mesh]
            winding = winding_number(world.placed[~child], shell, point, reach)
            if not shell.is_open and winding != 0:
                return abs(winding)
            near += winding
            continue
        node = interior.dipoles[child]
        low, high = load_bounds(interior.top.nodes[child])
        offset = load_vec3(node.centre, 0, WIDTH) - origin
        is_near = dot(offset, offset) < load(node.squared_radius, 0) * (reach * reach)
        is_near |= largest(maximum(low - origin, origin - high)) <= 0
        far += far_field(node, offset, dot(offset, offset), is_near)
        size = defer(pending, size, load(node.children, 0), is_near)
    return abs(near + sum_lanes(far))


@kernel
def _apply_signs(tour: Tour, flags: Array[Byte], distances: Array[Single]) -> None:
    for i in range(len(flags)):
        distance = distances[i] if is_finite(load_point(tour.points, i)) else nan
        distances[i] = 0.0 - distance if flags[i] else distance  # which keeps a zero positive
