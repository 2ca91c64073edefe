"""Products, lengths and directions of float64 vectors, which lie along an array's last axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.simd import Exact3, dot, inlined, sqrt

# The square of a shorter vector could underflow, so it is first enlarged, exactly.
_SHORT, _ENLARGEMENT = 1e-140, 2.0**600


def dots(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.einsum("...i,...i", a, b))


def area_vector(loop: NDArray[np.float64]) -> NDArray[np.float64]:
    """An (N, 3) loop's area times the direction that it runs counter-clockwise about."""
    arms = loop - loop[0]
    # Spelled out, since `np.cross` takes several times as long over a loop of a few points.
    ahead, behind = arms.take((1, 2, 0), axis=1), arms.take((2, 0, 1), axis=1)
    return np.asarray((ahead[:-1] * behind[1:] - behind[:-1] * ahead[1:]).sum(axis=0) / 2)


def lengths(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.sqrt(dots(vectors, vectors)))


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
