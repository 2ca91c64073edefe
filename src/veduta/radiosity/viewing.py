"""Form factors between groups of faces."""

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.benches import bakery_for
from veduta.radiosity.faces import faces_of
from veduta.radiosity.factors import FormFactors
from veduta.radiosity.gathering import NOWHERE, gather
from veduta.radiosity.limits import face_counts
from veduta.radiosity.patches import Patches
from veduta.radiosity.sites import WHOLE_PATCH, Plan, Sites
from veduta.scene import Material
from veduta.scene.snapshot import Snapshot
from veduta.transport.lights.stages import Lights

# A pair of groups takes 44 bits, and an entry of `Tallies` counts no more than one job's rays.
_HIT_BITS = 19
_OPAQUE = Material.matt(double_sided=False)


def factors_between(
    surfaces: Snapshot, labels: NDArray[np.int32], groups: int, rays: int, seed: int
) -> FormFactors:
    """`labels` has a group, or -1, for each face of each row of the snapshot in turn."""
    areas, nothing = np.zeros(groups), np.zeros(0, np.int32)
    if not (labels >= 0).any():
        return FormFactors(areas, nothing, nothing, np.zeros(0))
    faces = faces_of(surfaces, lambda _: _OPAQUE)
    sizes = face_counts(surfaces.layout)
    labels = labels[(sizes.cumsum() - sizes)[faces.row] + faces.number]
    patches = Patches(faces._replace(normals=np.zeros_like(faces.normals)))  # each face's own normal counts

    members = np.flatnonzero(labels >= 0)
    used, row_of_member = np.unique(labels[members], return_inverse=True)
    sites = Sites.of(row_of_member, 6 * members, patches["area"][2 * members])
    plan = Plan(sites, np.where(sites.areas > 0, rays, 0).astype(np.int32), WHOLE_PATCH, seed)
    column = np.full((len(labels), 2, 3), NOWHERE, np.int32)
    column[:, 0] = labels[:, None]
    bakery = bakery_for(patches, Lights(sources=[]))
    tallies = gather(bakery, plan, column.ravel(), prefers_fronts=True).tallies
    areas[used] = sites.areas
    sources = used.repeat(np.diff(tallies.starts))
    lost = 1 - np.bincount(sources, tallies.hits, groups) / rays
    # Aᵢ Fᵢⱼ = Aⱼ Fⱼᵢ, so every ray counts in both directions. A large group's rays seldom find a small one,
    # so the two estimates are weighted by their rays per unit of area.
    source, target, hits = _both_ways(sources, tallies.columns, tallies.hits, groups)
    values = hits / rays * areas[target] / (areas[source] + areas[target])
    values /= (np.bincount(source, values, groups) + lost)[source]
    return FormFactors(areas, source, target, values)


def _both_ways(
    sources: NDArray[np.int32], targets: NDArray[np.int32], hits: NDArray[np.int32], groups: int
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
    """The sum of a sparse matrix and its transpose, sorted. Packed entries sort in place, and fast."""
    entries = np.concatenate([sources, targets], dtype=np.int64)
    entries *= groups
    entries += np.concatenate([targets, sources])
    entries <<= _HIT_BITS
    entries += np.tile(hits, 2)
    entries.sort()
    firsts = np.flatnonzero(np.diff(entries >> _HIT_BITS, prepend=-1))
    pairs = entries[firsts] >> _HIT_BITS
    entries &= (1 << _HIT_BITS) - 1
    source, target = (pairs // groups).astype(np.int32), (pairs % groups).astype(np.int32)
    return source, target, np.add.reduceat(entries, firsts)
