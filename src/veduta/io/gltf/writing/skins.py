"""Skins, under glTF's stricter rules: every joint is a distinct node, and every vertex follows some."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import translation
from veduta.io.gltf.writing.builder import Builder
from veduta.io.gltf.writing.placing import Point
from veduta.io.gltf.writing.vertices import Arrays
from veduta.scene import Skin
from veduta.scene.animation.rigs import NO_JOINT

_MAX_JOINTS = 1 << 16


class Influences:
    """A skin's joints and its attributes. `NO_JOINT` stands for the node that shows the mesh."""

    def __init__(self, skin: Skin) -> None:
        self.joints, self.inverse_binds = skin.joints, skin.inverse_binds
        padding = (0, 0), (0, -skin.indices.shape[1] % 4 if skin.indices.size else 4)
        indices, weights = np.pad(skin.indices, padding), np.pad(skin.weights, padding)
        if (is_loose := ~weights.any(axis=1)).any():
            indices[is_loose, 0], weights[is_loose, 0] = len(self.joints), 1
            self.joints += (NO_JOINT,)
            self.inverse_binds = np.concatenate([self.inverse_binds, np.eye(4)[None]])
        if len(self.joints) > _MAX_JOINTS:
            raise ValueError(f"a skin has {len(self.joints):,} joints; glTF allows {_MAX_JOINTS:,}")
        _merge_repeats(indices, weights)
        indices[weights == 0] = 0
        self.attributes: Arrays = {
            f"{name}_{first // 4}": values[:, first : first + 4]
            for first in range(0, indices.shape[1], 4)
            for name, values in (("JOINTS", indices), ("WEIGHTS", weights))
        }


def write_skin(
    builder: Builder,
    skin: Influences,
    origin: Point | None,
    owner: int,
    index_of: Mapping[int, int],
    add_child: Callable[[int], int],
) -> int:
    """`index_of` has the glTF node for each id, and `owner` is that of the node that shows the mesh."""
    joints: dict[int, None] = {}
    binds = skin.inverse_binds.copy()
    for joint, bind in zip(skin.joints, binds, strict=True):
        if joint not in index_of:
            bind[:] = np.eye(4)
        node = index_of.get(joint, owner)
        joints[add_child(node) if node in joints or node == owner else node] = None
    if origin is not None:
        binds = binds @ translation(origin)
    return builder.add("skins", {"joints": list(joints), "inverseBindMatrices": builder.accessor(binds.mT)})


def _merge_repeats(indices: NDArray[np.int32], weights: NDArray[np.float32]) -> None:
    """Where a vertex names a joint twice, move all that joint's weight to the first mention."""
    for later in range(1, indices.shape[1]):
        for earlier in range(later):
            moved = weights[:, later] * (indices[:, later] == indices[:, earlier])
            weights[:, earlier] += moved
            weights[:, later] -= moved
