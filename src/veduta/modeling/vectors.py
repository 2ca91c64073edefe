"""Lengths and directions of float64 vectors, which lie along an array's last axis."""

import numpy as np
from numpy.typing import NDArray

# The square of a shorter vector could underflow, so it is first enlarged, exactly.
_SHORT, _ENLARGEMENT = 1e-140, 2.0**600


def lengths(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.sqrt(np.einsum("...i,...i", vectors, vectors)))


def unit(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Vectors of length 1, however short those given; zero ones stay zero."""
    sizes = lengths(vectors)[..., None]
    if (is_short := sizes < _SHORT).any():
        vectors = vectors * np.where(is_short, _ENLARGEMENT, 1)
        sizes = lengths(vectors)[..., None]
    return vectors / np.where(sizes > 0, sizes, 1)
