"""`Sites`: groups of corners, each of which is one unknown, and points spread evenly over them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.benches import jobs
from veduta.radiosity.patches import Place, Table, place_near
from veduta.shading.sequences import fraction, hashed, stratified_pair, subkey
from veduta.shading.warps import in_triangle
from veduta.simd import (
    Array,
    Doubles,
    Int32,
    Ints,
    Struct,
    Vec2,
    bits,
    inlined,
    kernel,
    lane_index,
    maximum,
    where,
)

#: Every site takes a multiple of this many samples. It is a multiple of every lane count.
BUNDLE = 16
#: How far a corner's samples reach. Its own third is where it has the greatest weight.
NEAR_CORNER, OWN_THIRD, WHOLE_PATCH = range(3)
_NEAR = 0.4  # of each edge: enough to smooth the outline of a shadow
_INSET = 2.0**-8  # keeps the samples of a corner off the edges, where a wall may stand


class Sites(NamedTuple):
    starts: NDArray[np.int32]  # (N + 1,) into the next two
    corners: NDArray[np.int32]
    running_areas: NDArray[np.float64]  # up to and including each corner's, from 0 to 1 within each site
    areas: NDArray[np.float64]  # (N,)

    @staticmethod
    def of(labels: NDArray[Any], corners: NDArray[Any], areas: NDArray[np.float64]) -> "Sites":
        """Group `corners` by their labels, which run from 0 without a gap."""
        starts = np.concatenate([[0], np.bincount(labels).cumsum()]).astype(np.int32)
        totals = np.asarray(np.bincount(labels, areas), np.float64)
        sites = Sites(starts, np.empty(len(labels), np.int32), np.empty(len(labels)), totals)
        members = (np.ascontiguousarray(each, np.int32) for each in (labels, corners))
        _fill(*members, areas, starts.copy(), *sites)
        return sites

    @staticmethod
    def each(corners: NDArray[Any]) -> "Sites":
        """One for each corner."""
        ones = np.ones(len(corners))
        return Sites(np.arange(len(corners) + 1, dtype=np.int32), corners.astype(np.int32), ones, ones)


@kernel
def _fill(
    labels: Array[Int32],
    given: Array[Int32],
    areas: Array[float],
    free: Array[Int32],
    starts: Array[Int32],
    corners: Array[Int32],
    running_areas: Array[float],
    totals: Array[float],
) -> None:
    """A counting sort."""
    for i in range(len(labels)):
        site = labels[i]
        slot, share = free[site], areas[i] / totals[site] if totals[site] > 0 else 1.0
        corners[slot], free[site] = given[i], slot + 1
        running_areas[slot] = share + (running_areas[slot - 1] if slot > starts[site] else 0.0)


class Sampling(Struct):
    """One job's bundles of samples."""

    starts: Array[Int32]
    corners: Array[Int32]
    running_areas: Array[float]
    counts: Array[Int32]  # for each site, its samples in all
    shares_numbers: bool
    reach: int
    seed: int
    site: Array[Int32]  # for each bundle
    first_sample: Array[Int32]


class Plan(NamedTuple):
    """How to sample some sites."""

    sites: Sites
    counts: NDArray[np.int32]  # multiples of BUNDLE, which may be 0
    reach: int
    seed: int
    shares_numbers: bool = False  # whether all sites get the same random numbers

    def jobs(self) -> Iterator[tuple[Sampling, NDArray[np.int32]]]:
        """Each with the site of each of its bundles."""
        sites, ends = self.sites, self.counts.cumsum(dtype=np.int64)
        sampling = Sampling(
            starts=sites.starts,
            corners=sites.corners,
            running_areas=sites.running_areas,
            counts=self.counts,
            shares_numbers=self.shares_numbers,
            reach=self.reach,
            seed=self.seed,
        )
        for job in jobs(int(ends[-1]) if len(ends) else 0):
            firsts = np.arange(job.start, job.stop, BUNDLE)
            site = np.searchsorted(ends, firsts, side="right").astype(np.int32)
            sampling.update(
                site=site, first_sample=(firsts - ends[site] + self.counts[site]).astype(np.int32)
            )
            yield sampling, site

    def add_up(self, totals: NDArray[np.float64], site: NDArray[np.int32], values: NDArray[Any]) -> None:
        """Add a job's (bundles, channels) sums to the (N, channels) means of its sites."""
        firsts = np.flatnonzero(np.diff(site, prepend=-1))
        sums = np.add.reduceat(values, firsts, dtype=np.float64)
        totals[site[firsts]] += sums / self.counts[site[firsts], None]


def sample_counts(areas: NDArray[np.float64], most: int, budget: int) -> NDArray[np.int32]:
    """`most` for each site that has any area, unless that overruns the budget. Then small ones get fewer."""
    sizes = np.sqrt(areas)
    full_size = sizes[sizes > 0].min(initial=np.inf)
    while True:
        wanted = np.clip(most * sizes / full_size, BUNDLE, most) * (sizes > 0)
        if wanted.sum() <= budget or full_size >= sizes.max():
            # Powers of two are the best stratified.
            return np.where(wanted > 0, np.exp2(np.rint(np.log2(np.maximum(wanted, 1)))), 0).astype(np.int32)
        full_size *= 1.5


class Sample(NamedTuple):
    place: Place
    number: Ints  # in its site's sequence
    key: Ints  # for the caller's own random numbers


@inlined
def sample_at(table: Table, sampling: Sampling, first: int) -> Sample:
    """WIDTH of a job's samples."""
    site = sampling.site[first // BUNDLE]
    number = sampling.first_sample[first // BUNDLE] + first % BUNDLE + lane_index()
    key = subkey(hashed(Ints(sampling.seed)), 0 if sampling.shares_numbers else site)
    # Each corner gets a run of the sequence, and a run is itself well stratified.
    share = (Doubles(number) + Doubles(fraction(subkey(subkey(key, 0), number)))) / float(
        sampling.counts[site]
    )
    low, high = Ints(sampling.starts[site]), Ints(sampling.starts[site + 1] - 1)
    while bits(low < high):
        middle = (low + high) >> 1
        is_later = (sampling.running_areas[middle] <= share) & (low < high)
        low, high = where(is_later, middle + 1, low), where(is_later, high, middle)
    corner = sampling.corners[low]
    towards = _within_reach(in_triangle(stratified_pair(number, subkey(key, 1))), sampling.reach)
    return Sample(place_near(table, corner, towards), number, subkey(key, 2))


@inlined
def _within_reach(weights: Vec2, reach: int) -> Vec2:
    """From the whole of a patch to the part that a corner's samples cover, evenly."""
    if reach == WHOLE_PATCH:
        return weights
    if reach == NEAR_CORNER:
        return weights * _NEAR + _INSET
    # Turn the triangle until the greatest weight is this corner's.
    b, c, a = weights.x, weights.y, 1 - weights.x - weights.y
    turned = where(a >= maximum(b, c), weights, where(b >= c, Vec2(c, a), Vec2(a, b)))
    return turned + _INSET
