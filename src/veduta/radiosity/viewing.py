"""Form factors between groups of faces."""

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.benches import bakery_for
from veduta.radiosity.faces import faces_of
from veduta.radiosity.factors import FormFactors
from veduta.radiosity.gathering import NOWHERE, gather
from veduta.radiosity.patches import Patches
from veduta.radiosity.sites import WHOLE_PATCH, Plan, Sites
from veduta.scene import Material
from veduta.scene.snapshot import Snapshot
from veduta.transport.lights.stages import Lights

_OPAQUE = Material.matt(double_sided=False)


def factors_between(
    surfaces: Snapshot, labels: NDArray[np.int32], groups: int, rays: int, seed: int
) -> FormFactors:
    """`labels` has a group, or -1, for each face of each row of the snapshot in turn."""
    areas, nothing = np.zeros(groups), np.zeros(0, np.int32)
    if not (labels >= 0).any():
        return FormFactors(areas, nothing, nothing, np.zeros(0))
    faces = faces_of(surfaces, lambda _: _OPAQUE)
    sizes = np.bincount(faces.row)
    labels = labels[(sizes.cumsum() - sizes)[faces.row] + faces.number]
    patches = Patches(faces._replace(normals=np.zeros_like(faces.normals)))  # each face's own normal counts

    members = np.flatnonzero(labels >= 0)
    used, row_of_member = np.unique(labels[members], return_inverse=True)
    sites = Sites.of(row_of_member, 6 * members, patches["area"][2 * members])
    plan = Plan(sites, np.where(sites.areas > 0, rays, 0).astype(np.int32), WHOLE_PATCH, seed)
    column = np.full((len(labels), 2, 3), NOWHERE, np.int32)
    column[:, 0] = labels[:, None]
    tallies = gather(bakery_for(patches, Lights()), plan, column.ravel(), prefers_fronts=True).tallies
    areas[used] = sites.areas
    sources = used.astype(np.int64).repeat(np.diff(tallies.starts))
    return _reciprocal(areas, sources, tallies.columns.astype(np.int64), tallies.hits / rays)


def _reciprocal(
    areas: NDArray[np.float64],
    sources: NDArray[np.int64],
    targets: NDArray[np.int64],
    shares: NDArray[np.float64],
) -> FormFactors:
    """Count every ray in both directions, since Aᵢ Fᵢⱼ = Aⱼ Fⱼᵢ.

    A large group's rays seldom find a small one, so the two estimates are weighted by their rays per unit of
    area. Each row is then scaled so that, with what it loses, it sums to one.
    """
    groups = len(areas)
    lost = np.maximum(1 - np.bincount(sources, shares, groups), 0)
    keys = np.concatenate([sources * groups + targets, targets * groups + sources])
    pairs, entry = np.unique(keys, return_inverse=True)
    source, target = (each.astype(np.int32) for each in np.divmod(pairs, groups))
    values = np.bincount(entry, np.tile(shares, 2)) * areas[target] / (areas[source] + areas[target])
    return FormFactors(areas, source, target, values / (np.bincount(source, values, groups) + lost)[source])
