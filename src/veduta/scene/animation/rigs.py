"""What bends a mesh: morph targets first, and then a skin."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.immutable import Derivable, Immutable
from veduta.geometry.transforms import checked_affines
from veduta.scene.animation.clips import HasId, node_id

NO_JOINT = -1  # in place of the id of a joint that was left behind


class Skin(Immutable):
    """Ties each vertex of a mesh to any number of joints, which are nodes: linear blend skinning.

    As in glTF, the joints alone place the mesh: the transform of the node that shows it does not.

    Attributes:
        joints: J node ids.
        indices: (V, n) int32 positions in `joints`.
        weights: (V, n) float32, scaled to sum to 1. A vertex whose weights are all zero follows its node.
        inverse_binds: (J, 4, 4) joint_from_mesh in the pose that the mesh was modelled in; by default,
            identities.
    """

    joints: tuple[int, ...]
    indices: NDArray[np.int32]
    weights: NDArray[np.float32]
    inverse_binds: NDArray[np.float64]

    def __init__(
        self,
        joints: Iterable[HasId | int],
        indices: ArrayLike,
        weights: ArrayLike,
        inverse_binds: ArrayLike | None = None,
    ) -> None:
        if not isinstance(joints, Iterable):
            raise TypeError(f"joints must be a list of nodes, got {checks.describe(joints)}")
        ids = tuple(node_id("each of joints", joint) for joint in joints)
        chosen = checks.integers("indices", indices, ("V", "n"))
        shares = checks.floats("weights", weights, chosen.shape)
        if (negative := shares < 0).any():
            raise ValueError(
                f"weights must not be negative, but {checks.first_where('weights', shares, negative)}"
            )
        # Exporters leave anything in the slots that they do not use.
        if (unknown := (chosen >= len(ids)) & (shares > 0)).any():
            culprit = checks.first_where("indices", chosen, unknown)
            raise ValueError(f"{culprit}, but there are only {len(ids)} joints")
        totals = shares.sum(axis=1, keepdims=True)
        vars(self).update(
            joints=ids,
            indices=chosen,
            weights=checks.read_only((shares / np.where(totals > 0, totals, 1)).astype(np.float32)),
            inverse_binds=_checked_binds(inverse_binds, len(ids)),
        )

    def __repr__(self) -> str:
        return f"<Skin: {len(self.joints)} joints, {len(self.indices)} vertices>"


class Morph(Immutable):
    """Morph targets: offsets that are added to a mesh's vertices, each times one of `node.weights`.

    Attributes:
        positions: (T, V, 3) float32.
        normals, tangents: the same for the mesh's own normals and tangents, or None to leave them be.
    """

    positions: NDArray[np.float32]
    normals: NDArray[np.float32] | None
    tangents: NDArray[np.float32] | None

    def __init__(
        self, positions: ArrayLike, *, normals: ArrayLike | None = None, tangents: ArrayLike | None = None
    ) -> None:
        offsets = checks.floats("positions", positions, ("T", "V", 3), np.float32)
        vars(self).update(positions=offsets)
        for name, values in (("normals", normals), ("tangents", tangents)):
            vars(self)[name] = (
                None if values is None else checks.floats(name, values, offsets.shape, np.float32)
            )

    def __repr__(self) -> str:
        return f"<Morph: {len(self.positions)} targets, {self.positions.shape[1]} vertices>"


class Rig(Derivable):
    """A mesh with a skin, morph targets or both, which are known to fit it."""

    mesh: Mesh
    skin: Skin | None
    morph: Morph | None

    def __init__(self, mesh: object, skin: Skin | None, morph: Morph | None) -> None:
        if not isinstance(mesh, Mesh):
            raise ValueError(f"a skin or a morph needs a node that shows a Mesh, but this one shows {mesh!r}")
        for name, count in (
            ("skin", skin and len(skin.indices)),
            ("morph", morph and morph.positions.shape[1]),
        ):
            if count is not None and count != len(mesh.vertices):
                raise ValueError(
                    f"{name} is for {count} vertices, but the node's mesh has {len(mesh.vertices)}"
                )
        vars(self).update(mesh=mesh, skin=skin, morph=morph, _derived={})


def renumbered_rig(rig: Rig, new_ids: Mapping[Any, int]) -> Rig:
    """The rig for copies of its joints."""
    if rig.skin is None:
        return rig
    skin = copy.copy(rig.skin)
    vars(skin).update(joints=tuple(new_ids.get(joint, NO_JOINT) for joint in skin.joints))
    result = Rig(rig.mesh, skin, rig.morph)
    vars(result).update(_derived=rig._derived)  # What is derived from a rig does not depend on node ids.
    return result


def _checked_binds(value: ArrayLike | None, count: int) -> NDArray[np.float64]:
    if value is None:
        return checks.read_only(np.tile(np.eye(4), (count, 1, 1)))
    return checked_affines("inverse_binds", value, count)
