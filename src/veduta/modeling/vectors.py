"""Products, lengths and directions of float64 vectors, which lie along an array's last axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.simd import Array, Exact3, cross, dot, inlined, kernel, sqrt

# The square of a shorter vector could underflow, so it is first enlarged, exactly.
_SHORT, _ENLARGEMENT = 1e-140, 2.0**600


def dots(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.einsum("...i,...i", a, b))


def area_vector(loop: NDArray[np.float64]) -> NDArray[np.float64]:
    """An (N, 3) loop's area times the direction that it runs counter-clockwise about."""
    area = np.empty(3)
    _add_up_fan(np.ascontiguousarray(loop), area)
    return area


@kernel
def _add_up_fan(loop: Array[Exact3], area: Array[Exact3]) -> None:
    total = Exact3(0.0, 0.0, 0.0)
    for i in range(2, len(loop)):
        total += cross(loop[i - 1] - loop[0], loop[i] - loop[0])
    area[0] = total * 0.5


def lengths(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.sqrt(dots(vectors, vectors)))


def extent(points: NDArray[np.float64]) -> float:
    """The longest side of the box round the points."""
    result = np.empty(1)
    _find_extent(np.ascontiguousarray(points), points.shape[1], result)
    return float(result[0])


@kernel
def _find_extent(points: Array[float], width: int, result: Array[float]) -> None:
    result[0] = 0.0
    for axis in range(width):
        low = high = points[axis]
        for i in range(axis, len(points), width):
            low, high = min(low, points[i]), max(high, points[i])
        result[0] = max(result[0], high - low)


def unit(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Vectors of length 1, however short those given; zero ones stay zero."""
    sizes = lengths(vectors)[..., None]
    if (is_short := sizes < _SHORT).any():
        vectors = vectors * np.where(is_short, _ENLARGEMENT, 1)
        sizes = lengths(vectors)[..., None]
    return vectors / np.where(sizes > 0, sizes, 1)


@inlined
def direction(vector: Exact3) -> Exact3:
    """`unit`, in a kernel."""
    if dot(vector, vector) < _SHORT * _SHORT:
        vector = vector * _ENLARGEMENT
    size = sqrt(dot(vector, vector))
    return vector * (1 / size if size > 0 else 0.0)


@inlined
def blended(own: Exact3, other: Exact3, crease_cosine: float) -> Exact3:
    """The sum of two unit vectors, or `own` where they meet at a sharp edge."""
    return own + other if dot(own, other) > crease_cosine else own


@inlined
def coincide(a: Exact3, b: Exact3) -> bool:
    return a.x == b.x and a.y == b.y and a.z == b.z
