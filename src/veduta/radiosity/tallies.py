"""`Tallies`: how many rays from each site met each other one, as a sparse matrix."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.sites import BUNDLE
from veduta.simd import Array, Int32, kernel


class Tallies(NamedTuple):
    """Compressed rows. A row that spans two jobs may name a column twice."""

    starts: NDArray[np.int64]  # (N + 1,)
    columns: NDArray[np.int32]
    hits: NDArray[np.int32]
    rays: NDArray[np.int32]  # (N,) cast from each row
    column_lengths: NDArray[np.int64]


class Counter:
    """Builds `Tallies` from one job's hits at a time, so that memory follows the entries and not the rays."""

    def __init__(self, rays: NDArray[np.int32], columns: int) -> None:
        self._rays, self._lengths = rays, np.zeros(len(rays), np.int64)
        self._seen, self._column_lengths = np.zeros(columns, np.int32), np.zeros(columns, np.int64)
        self._columns, self._hits = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)]

    def add(self, site: NDArray[np.int32], targets: NDArray[np.int32]) -> None:
        """`site` is the row of each bundle, and `targets` the column of each ray, or -1."""
        columns, hits = np.empty((2, len(targets) + 1), np.int32)
        count = _tally(site, targets, self._seen, self._lengths, self._column_lengths, columns, hits)
        self._columns.append(columns[:count].copy())
        self._hits.append(hits[:count].copy())

    def finish(self) -> Tallies:
        starts = np.concatenate([[0], self._lengths.cumsum()])
        columns, hits = np.concatenate(self._columns), np.concatenate(self._hits)
        return Tallies(starts, columns, hits, self._rays, self._column_lengths)


@kernel
def _tally(
    site: Array[Int32],
    targets: Array[Int32],
    seen: Array[Int32],
    lengths: Array[int],
    column_lengths: Array[int],
    columns: Array[Int32],
    hits: Array[Int32],
) -> int:
    """`seen` is all zero before and after."""
    count = first = 0
    for bundle in range(len(site)):
        for ray in range(bundle * BUNDLE, (bundle + 1) * BUNDLE):
            column = targets[ray]
            if column >= 0:
                columns[count] = column
                count += 1 if seen[column] == 0 else 0
                seen[column] += 1
        if bundle + 1 == len(site) or site[bundle + 1] != site[bundle]:
            for entry in range(first, count):
                hits[entry], seen[columns[entry]] = seen[columns[entry]], 0
                column_lengths[columns[entry]] += 1
            lengths[site[bundle]] += count - first
            first = count
    return count
