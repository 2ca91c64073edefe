"""One whole solution for the patches as they now are."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.checks import MAX_MAGNITUDE
from veduta.geometry.mesh import DEFAULT_CREASE_ANGLE
from veduta.radiosity.benches import Bakery
from veduta.radiosity.contacts import open_edges
from veduta.radiosity.direct import offered_light
from veduta.radiosity.finishes import finishes_of
from veduta.radiosity.gathering import gather
from veduta.radiosity.matrices import Exchange
from veduta.radiosity.patches import Patches
from veduta.radiosity.sites import BUNDLE, NEAR_CORNER, OWN_THIRD, Plan, Sites, sample_counts
from veduta.radiosity.solving import bounced_light
from veduta.radiosity.vertices import clusters_of, corner_normals, smoothed, vertices_of

_SAME_NORMAL = 0.9999
_VERTICES = 0.6  # for each patch of a usual mesh. More than that share out the same number of rays.
_NOISE = 1.0  # about the relative error of one ray
_FAINTEST = 1e-3  # opacity
_UNSHOWN = 1 / 16  # how much the backs of one-sided faces matter: they reflect, but are never seen


class Effort(NamedTuple):
    patches: int
    budget: int  # the number of patches whose rays may be cast
    rays: int  # from each vertex, if there are no more than the budget allows
    bounces: int | None
    seed: int


class Solution(NamedTuple):
    offered: NDArray[np.float32]  # by samples of the lights, as coarse as the clusters are
    gathered: NDArray[np.float32]  # all the rest


class Survey:
    """Light is given as the radiance that a white surface would have, (P, 3, 3) at each corner."""

    def __init__(self, patches: Patches, bakery: Bakery, effort: Effort) -> None:
        self._patches, self._bakery, self._effort = patches, bakery, effort
        self.finishes = finishes_of(patches, bakery, effort.seed)
        self._edges, self._normals = open_edges(patches, bakery), corner_normals(patches)
        self._areas = patches["area"].repeat(3) / 3

    def sharp_light(self) -> NDArray[np.float32]:
        """`Solution.offered` for each vertex of the shown sides, however many there are."""
        vertex = vertices_of(self._patches, self._edges, self._normals, _SAME_NORMAL)
        plan = self._plan(self._sites(vertex), self._effort.rays // 4, NEAR_CORNER, unshown=0)
        return _at_corners(offered_light(self._bakery, plan), vertex)

    def solve(self) -> Solution:
        """The unknowns are vertices or, in a dense mesh, clusters of them."""
        patches, effort, finishes = self._patches, self._effort, self.finishes
        # Bounced light is spread across gentle creases, so that the facets of a curved surface can cluster.
        vertex = vertices_of(patches, self._edges, self._normals, math.cos(DEFAULT_CREASE_ANGLE))
        cluster_of_vertex = clusters_of(patches, vertex, self._normals, effort.patches)
        cluster = cluster_of_vertex[vertex]
        sites = self._sites(cluster)

        def mean(values: NDArray[np.float32]) -> NDArray[np.float64]:
            sums = np.bincount(cluster, self._areas * values.repeat(3))
            return np.divide(sums, sites.areas, out=sums, where=sites.areas > 0)

        # Rays leave from just the places where other rays find a site, so that no energy is made or lost.
        plan = self._plan(sites, effort.rays, OWN_THIRD, _UNSHOWN)
        tallies, found = gather(self._bakery, plan, cluster, finishes.emission, finishes.opacity)
        offered = offered_light(self._bakery, plan._replace(counts=_fewer(plan.counts), seed=effort.seed ^ 1))
        # A veil sends out as many rays as a wall, but stops fewer.
        exchange = Exchange(tallies, sites.areas * np.maximum(mean(finishes.opacity), _FAINTEST))
        albedo = np.column_stack([mean(channel) for channel in finishes.albedo.T])
        gathered = found + bounced_light(exchange, albedo, found + offered, sites.areas, effort.bounces)

        # Smoothing spreads a cluster's one value evenly among its vertices. A vertex that has its own value
        # moves no further than its noise, or a bright spot would bleed.
        rough, steps = gathered[cluster_of_vertex], np.bincount(cluster_of_vertex)[cluster_of_vertex]
        gathered = smoothed(rough, vertex, self._sites(vertex), steps)
        noise = rough * (_NOISE / np.sqrt(np.maximum(plan.counts, 1)))[cluster_of_vertex, None]
        gathered = np.where(steps[:, None] > 1, gathered, gathered.clip(rough - noise, rough + noise))
        return Solution(_at_corners(offered, cluster), _at_corners(gathered, vertex))

    def _sites(self, labels: NDArray[np.int32]) -> Sites:
        return Sites.of(labels, np.arange(len(labels)), self._areas)

    def _plan(self, sites: Sites, most: int, reach: int, unshown: float) -> Plan:
        patches, effort = self._patches, self._effort
        is_shown = patches.is_shown[patches["side"][sites.corners[sites.starts[:-1]] // 3]]
        counts = sample_counts(
            sites.areas * np.where(is_shown, 1, unshown), most, int(most * effort.budget * _VERTICES)
        )
        return Plan(sites, counts, reach, effort.seed)


def _fewer(counts: NDArray[np.int32]) -> NDArray[np.int32]:
    """For light that is seen only after a bounce, which averages its noise away."""
    return np.maximum(counts // 16, np.minimum(counts, BUNDLE))


def _at_corners(values: NDArray[np.float64], labels: NDArray[np.int32]) -> NDArray[np.float32]:
    return np.minimum(values, MAX_MAGNITUDE).astype(np.float32).take(labels, axis=0).reshape(-1, 3, 3)
