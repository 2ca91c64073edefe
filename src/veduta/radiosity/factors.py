"""`FormFactors`: the result of `form_factors`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

_MOST_DENSE = 16_384  # groups: 2 GiB


@dataclass(frozen=True, eq=False, repr=False)
class FormFactors:
    """For each pair of groups, the share of what leaves the source diffusely that first meets the target.

    Attributes:
        areas: (N,) of the groups, in the world's units.
        sources, targets, values: the pairs that any ray joined, sorted by source and then by target.
    """

    areas: NDArray[np.float64]
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    values: NDArray[np.float64]

    @cached_property
    def matrix(self) -> NDArray[np.float64]:
        """(N, N), indexed [source, target]."""
        if (count := len(self.areas)) > _MOST_DENSE:
            raise ValueError(
                f"a matrix is made for at most {_MOST_DENSE:,} groups, not {count:,}; use the pairs"
            )
        matrix = np.zeros((count, count))
        matrix[self.sources, self.targets] = self.values
        return matrix

    @property
    def lost(self) -> NDArray[np.float64]:
        """(N,) the share that meets no group's front: the sky, the backs of faces, and faces in no group."""
        return np.maximum(1 - np.bincount(self.sources, self.values, len(self.areas)), 0)

    def __repr__(self) -> str:
        return f"<FormFactors: {len(self.areas)} groups, {len(self.values)} pairs>"
