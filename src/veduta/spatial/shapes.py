"""Arrays of rays against planes, spheres and boxes, in float64."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.local import lanes_from
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
    Task,
    Vector3,
    dot,
    inlined,
    kernel,
    largest,
    maximum,
    minimum,
    run_tasks,
    share,
    sqrt,
    tasks_for,
    where,
)
from veduta.spatial.inputs import NO_LIMIT, Rows, chunks, common_shape, load_numbers, load_vectors, rows_of
from veduta.spatial.rays import Source, load_rays

_PLANE, _SPHERE, _BOX = range(3)


def intersect_plane(
    origins: ArrayLike, directions: ArrayLike, point: ArrayLike, normal: ArrayLike
) -> NDArray[np.float64]:
    """The distance along each ray to the plane through `point`, or inf. A parallel ray misses.

    All four are (..., 3) and broadcast. A direction may have any length; one that is zero or NaN misses.
    """
    normals = _vectors("normal", normal)
    if not normals.any(axis=-1).all():
        raise ValueError("normal must be a direction, got the zero vector")
    return _intersect(_PLANE, origins, directions, point=_vectors("point", point), normal=normals)


def intersect_sphere(
    origins: ArrayLike, directions: ArrayLike, center: ArrayLike, radius: ArrayLike
) -> NDArray[np.float64]:
    """The distance along each ray to a sphere's surface, from outside or inside, or inf.

    `radius` is (...); the rest are as in `intersect_plane`.
    """
    radii = checks.array("radius", radius)
    checks.finite("radius", radii)
    if (radii < 0).any():
        raise ValueError(f"{checks.first_where('radius', radii, radii < 0)}, but must be zero or more")
    return _intersect(
        _SPHERE, origins, directions, center=_vectors("center", center), radius=radii[..., None]
    )


def intersect_box(
    origins: ArrayLike, directions: ArrayLike, low: ArrayLike, high: ArrayLike
) -> NDArray[np.float64]:
    """The distance along each ray to an axis-aligned box's surface, from outside or inside, or inf.

    A ray along a face or an edge hits. The arguments broadcast as in `intersect_plane`.
    """
    lows, highs = _vectors("low", low), _vectors("high", high)
    common_shape(low=lows, high=highs)
    if (is_wrong := lows > highs).any():
        culprit = checks.first_where("low", np.broadcast_to(lows, is_wrong.shape), is_wrong)
        raise ValueError(f"low must not exceed high, but {culprit}")
    return _intersect(_BOX, origins, directions, low=lows, high=highs)


def _vectors(name: str, value: ArrayLike) -> NDArray[Any]:
    vectors = checks.array(name, value, (..., 3))
    checks.finite(name, vectors)
    return vectors


def _intersect(
    kind: int, origins: ArrayLike, directions: ArrayLike, **parameters: NDArray[Any]
) -> NDArray[np.float64]:
    rays = {
        "origins": checks.array("origins", origins, (..., 3)),
        "directions": checks.array("directions", directions, (..., 3)),
    }
    shape = common_shape(**rays, **parameters)
    distances = np.empty(math.prod(shape))
    for part in chunks(len(distances)):
        source = Source(
            max_distances=rows_of(NO_LIMIT, shape, part),
            **{name: rows_of(array, shape, part) for name, array in rays.items()},
        )
        first, second = (rows_of(array, shape, part) for array in parameters.values())
        run_tasks(
            _find_distances,
            tasks_for(part.stop - part.start, 4096),
            kind,
            source,
            first,
            second,
            distances[part],
        )
    return distances.reshape(shape)[()]


@kernel
def _find_distances(
    task: Task, kind: int, source: Source, first: Rows, second: Rows, distances: Array[float]
) -> None:
    start, end = share(task, (len(distances) + WIDTH - 1) // WIDTH)
    for group in range(start, end):
        index = lanes_from(group, len(distances))
        rays = load_rays(source, index)
        offset = load_vectors(first, index) - rays.origin
        if kind == _PLANE:
            near = far = _to_plane(rays.direction, offset, load_vectors(second, index))
        elif kind == _SPHERE:
            near, far = _through_sphere(rays.direction, offset, load_numbers(second, index, 0))
        else:
            near, far = _through_box(rays.direction, offset, load_vectors(second, index) - rays.origin)
        is_hit = (rays.end >= 0) & (near <= far) & (far >= 0)
        distances[index] = where(is_hit, abs(where(near >= 0, near, far)), INFINITY)  # type: ignore[assignment]


@inlined
def _to_plane(direction: Vector3[Doubles], point: Vector3[Doubles], normal: Vector3[Doubles]) -> Doubles:
    """Here and below, points are relative to the ray's origin."""
    normal = normal / largest(abs(normal))
    rise = dot(direction, normal)
    # Scaling the direction to unit length rounded it, so a parallel ray may seem to rise by this much.
    is_parallel = abs(rise) <= dot(abs(direction), abs(normal)) * 1e-15
    return where(is_parallel, INFINITY, dot(point, normal) / rise)


@inlined
def _through_sphere(
    direction: Vector3[Doubles], centre: Vector3[Doubles], radius: Doubles
) -> tuple[Doubles, Doubles]:
    """NaN for a miss. Working from the nearest point of the ray, far origins cancel no digits."""
    middle = dot(centre, direction)
    aside = centre - direction * middle
    gap = sqrt(dot(aside, aside))
    half_chord = sqrt((radius - gap) * (radius + gap))
    return middle - half_chord, middle + half_chord


@inlined
def _through_box(
    direction: Vector3[Doubles], low: Vector3[Doubles], high: Vector3[Doubles]
) -> tuple[Doubles, Doubles]:
    near, far = Doubles(-INFINITY), Doubles(INFINITY)
    for axis in range(3):
        a, b, is_parallel = low[axis] / direction[axis], high[axis] / direction[axis], direction[axis] == 0
        near = where(is_parallel, near, maximum(near, minimum(a, b)))
        far = where(is_parallel, far, minimum(far, maximum(a, b)))
        far = where(is_parallel & ((low[axis] > 0) | (high[axis] < 0)), -INFINITY, far)
    return near, far
