"""Playing a clip on a scene's nodes."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from veduta.scene.animation.clips import Clip
from veduta.scene.animation.sampling import PackedClip, pack_clip, sample
from veduta.scene.animation.trs import TRS_SIZE
from veduta.scene.graph import Graph


def play(clip: Clip, seconds: float, source: Graph, posed: Graph) -> None:
    """Pose a copy of `source`. Tracks of nodes that were removed, or have no morph now, do nothing."""
    packed = clip.derived(pack_clip)
    if (known := source.rest_states) is None:
        known = source.rest_states = WeakKeyDictionary()
    if (rest := known.get(clip)) is None:
        rest = known[clip] = _rest_state(packed, source)
    state, transforms = sample(packed, seconds, rest)
    posed.move_all(packed.moved, transforms, state[: TRS_SIZE * len(packed.moved)].reshape(-1, TRS_SIZE))
    for id, place in packed.morphed.items():
        if id in posed.columns.weights:
            posed.weigh(id, state[place])


def _rest_state(clip: PackedClip, graph: Graph) -> NDArray[np.float64]:
    """The values of the properties that the clip leaves alone."""
    state = np.zeros(clip.size)
    for row, id in enumerate(clip.moved):
        if id in graph:
            state[TRS_SIZE * row : TRS_SIZE * (row + 1)] = graph.columns.parts(id)
    for id, place in clip.morphed.items():
        weights, count = graph.columns.weights.get(id), place.stop - place.start
        if weights is not None and len(weights) != count:
            raise ValueError(f"a track has {count} weights for node {id}, which has {len(weights)} targets")
    return state
