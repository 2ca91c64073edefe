"""Choosing which patches to split: evenly, then around small things, then where the light changes fast."""

import math

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.benches import Bakery
from veduta.radiosity.contacts import Cutter
from veduta.radiosity.feelers import feelers_for
from veduta.radiosity.illumination import Effort
from veduta.radiosity.judging import Judge
from veduta.radiosity.patches import Patches
from veduta.radiosity.sites import BUNDLE
from veduta.radiosity.splitting import bisect
from veduta.shading.lights import Lighting

_EVEN_SHARE = 1 / 6  # of the new patches, which are made before anything is known of the light
_LEAST_NEW = 3 / 4  # of the number asked for: however many triangles there are, large ones must be split
_LEAST_ADAPTIVE = 2 / 3  # of the new patches
_MOST_HALVINGS = 48  # around small things: float32 can tell no finer patch from its neighbour
_SPARE_CUTS = 40_000
# The share of the adaptive patches that are made by each of 20 rounds. Each round adds about a tenth.
_PROGRESS = (np.geomspace(_EVEN_SHARE, 1, 21) - _EVEN_SHARE) / (1 - _EVEN_SHARE)
_CUT_EVERY = 5  # rounds. Smaller patches have more outline with which to find small things.


def refine(patches: Patches, bakery: Bakery, lighting: Lighting, effort: Effort) -> None:
    table = patches.table
    budget = max(effort.patches - table.shown_count, int(_LEAST_NEW * effort.patches))
    goal = table.shown_count + budget
    cutter = Cutter(patches, bakery, budget + len(patches) // 8 + _SPARE_CUTS)
    _split_evenly(patches, table.shown_count + int(_EVEN_SHARE * budget))
    _split_near_details(patches, bakery, lighting, effort.seed, table.shown_count + int(_EVEN_SHARE * budget))
    cutter.cut()
    # Cuts are not optional, so they may overrun the budget.
    left = max(goal - table.shown_count, int(_LEAST_ADAPTIVE * budget))

    draft = effort._replace(
        patches=math.ceil(_EVEN_SHARE * effort.patches),
        budget=math.ceil(_EVEN_SHARE * effort.budget),
        rays=max(effort.rays // 4, 4 * BUNDLE),
    )
    judge = Judge(patches, bakery, draft)
    for number, more in enumerate(np.diff(np.rint(left * _PROGRESS).astype(int)).tolist(), 1):
        sizes = patches.sizes() * judge.matters[patches["side"]]
        # In a dense mesh, most triangles are too small to stand a chance.
        urgency = judge.urgency(_greatest(sizes, 2 * budget))
        bisect(patches, _greatest(sizes * urgency, more), table.shown_count + more)
        if number % _CUT_EVERY == 0:
            cutter.cut()


def _split_evenly(patches: Patches, goal: int) -> None:
    while (missing := goal - patches.table.shown_count) > 0:
        sizes, before = patches.sizes(), len(patches)
        bisect(patches, _greatest(sizes * (sizes > 0.75 * sizes.max()), missing), goal)
        if len(patches) == before:
            return


def _split_near_details(patches: Patches, bakery: Bakery, lighting: Lighting, seed: int, limit: int) -> None:
    if (feelers := feelers_for(patches, lighting, seed)) is None:
        return
    for _ in range(_MOST_HALVINGS):
        excess, before = feelers.excess(patches, bakery), len(patches)
        # The worst go first, in case the limit is reached.
        bisect(patches, _greatest(excess * (excess > excess.max() / 8), before), limit)
        if len(patches) == before:
            return


def _greatest(values: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    """Where the `count` greatest positive values are, in descending order."""
    found = np.flatnonzero(values > 0)
    if len(found) > count:
        found = np.sort(found[np.argpartition(-values[found], count)[:count]])
    return found[np.argsort(-values[found], kind="stable")]
