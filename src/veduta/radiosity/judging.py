"""`Judge`: how much each patch would gain from being split."""

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.adjacency import NO_TWIN
from veduta.radiosity.benches import Bakery
from veduta.radiosity.contacts import are_open
from veduta.radiosity.direct import offered_light
from veduta.radiosity.gathering import NOWHERE, gather
from veduta.radiosity.illumination import Effort, Survey
from veduta.radiosity.patches import Patches
from veduta.radiosity.sites import BUNDLE, NEAR_CORNER, Plan, Sites

_EVEN_CONTRAST = 0.001  # what even light counts as, so that it is not left in huge patches
_EVEN_RANGE = 100  # times the finest patches. Even light that is wider than this is no more urgent.
_DARK = 0.02  # of the usual light. Contrast fades below this.
_LEAST_STEP = 0.25  # of contrast between two patches, that is taken for the edge of a shadow
_FLAT = 0.9  # the cosine between two faces, above which such a step is not just a crease


class Judge:
    """Bounced light comes from a draft solution, which splits interpolate. Direct light is sampled afresh.

    All corners use the same random numbers, so that a few samples tell a true difference from noise.

    Attributes:
        matters: for each side of each face, whether light shows on it.
    """

    def __init__(self, patches: Patches, bakery: Bakery, draft: Effort) -> None:
        self._patches, self._bakery, self._seed = patches, bakery, draft.seed
        survey = Survey(patches, bakery, draft)
        offered, gathered = survey.solve()
        light = (offered + gathered).sum(axis=2, dtype=np.float64).mean(axis=1)
        lit_areas = patches["area"] * (light > 0)
        self._usual = float(np.average(light, weights=lit_areas)) if lit_areas.any() else 1.0
        patches["marks"][..., 2] = gathered.sum(axis=2) / self._usual
        self.matters = np.zeros(len(patches.is_shown), bool)
        self.matters[patches["side"][survey.finishes.albedo.any(axis=1)]] = True
        self.matters &= patches.is_shown
        # For each patch: the light at its corners over the usual, and the version that this is of.
        self._light, self._contrast, self._version = np.zeros((0, 3)), np.zeros(0), np.zeros(0, np.int32)

    def urgency(self, candidates: NDArray[np.intp]) -> NDArray[np.float64]:
        """(P,) brought up to date for the candidates."""
        patches, added = self._patches, len(self._patches) - len(self._light)
        self._light, self._contrast = (
            np.pad(self._light, ((0, added), (0, 0))),
            np.pad(self._contrast, (0, added)),
        )
        self._version = np.pad(self._version, (0, added), constant_values=-1)
        stale = candidates[self._version[candidates] != patches["version"][candidates]]
        light = self._light[stale] = self._direct_light(stale) / self._usual + patches["marks"][stale, :, 2]
        self._version[stale] = patches["version"][stale]
        self._contrast[stale] = np.ptp(light, axis=1) / (light.mean(axis=1) + _DARK)
        self._find_steps(stale)
        # The power leaves gentle slopes a share beside the edges of shadows, which never get any gentler.
        # A bright patch counts for more, because it lights the others.
        urgency, brightness = np.zeros(len(patches)), self._light[candidates].mean(axis=1)
        sizes = patches.sizes()[candidates]
        finest = np.quantile(sizes, 0.01) if len(sizes) else 0
        even = _EVEN_CONTRAST * np.minimum(_EVEN_RANGE * finest / sizes, 1)
        urgency[candidates] = (self._contrast[candidates] ** 0.8 + even) * np.sqrt(1 + brightness)
        return urgency

    def _direct_light(self, chosen: NDArray[np.intp]) -> NDArray[np.float64]:
        corners = (3 * chosen[:, None] + np.arange(3)).ravel()
        counts = np.full(len(corners), BUNDLE, np.int32)
        plan = Plan(Sites.each(corners), counts, NEAR_CORNER, self._seed, shares_numbers=True)
        light = offered_light(self._bakery, plan)
        if self._bakery.setting.lights.sky.entry:
            light += gather(self._bakery, plan, np.full(3 * len(self._patches), NOWHERE, np.int32)).light
        return np.asarray(light.sum(axis=1).reshape(-1, 3))

    def _find_steps(self, chosen: NDArray[np.intp]) -> None:
        """A shadow whose edge runs between two patches shows in neither, yet their vertices would blur it."""
        patches, edges = self._patches, (3 * chosen[:, None] + np.arange(3)).ravel()
        twins = patches["twin"].ravel()[edges]
        is_known = (twins != NO_TWIN) & (self._version[twins // 3] == patches["version"][twins // 3])
        halves = np.array([edges[is_known], twins[is_known]])
        patch, corner = np.divmod(halves, 3)
        along = (self._light[patch, corner] + self._light[patch, (corner + 1) % 3]) / 2
        steps = np.ptp(along, axis=0) / (along.mean(axis=0) + _DARK)
        normals = patches.face_normals[patches["side"][patch] >> 1]
        found = np.flatnonzero((steps > _LEAST_STEP) & (np.abs(np.vecdot(normals[0], normals[1])) > _FLAT))
        found = found[are_open(self._bakery, halves[0, found])]
        np.maximum.at(self._contrast, patch[:, found], steps[None, found].repeat(2, axis=0))
