"""From where a scene's joints are to the shapes of its rigged meshes."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.transforms import IDENTITY, Matrix
from veduta.scene.animation.rigs import Rig


class Shape(NamedTuple):
    """A deformed mesh, with the pose that it is for."""

    mesh: Mesh
    pose: tuple[bytes, ...]
    in_world: bool  # rather than in its node's space, which a singular transform has collapsed


class RiggedNode:
    """A rig, and the places at which its joints, and last its node, lie in a table of world transforms."""

    def __init__(self, rig: Rig, places: NDArray[np.int32]) -> None:
        """A joint that was removed has the place -1."""
        self.rig, self.places = rig, places
        if rig.skin:
            # The node itself stands in for joints that were removed, and moves vertices that have none.
            self.joint_from_mesh = np.concatenate([rig.skin.inverse_binds, IDENTITY[None]])
            is_missing = places < 0
            self.places[is_missing], self.joint_from_mesh[is_missing] = places[-1], IDENTITY

    def shape(
        self, world_from_joint: NDArray[np.float64], weights: NDArray[np.float64] | None, last: Shape | None
    ) -> Shape:
        """The mesh in this pose: `last` itself, with all that was derived from it, if that still holds."""
        rig, node_from_mesh, in_world = self.rig, None, False
        if rig.mesh.is_empty or not (rig.skin or (weights is not None and weights.any())):
            return Shape(rig.mesh, (), False)
        if rig.skin:
            node_from_mesh = world_from_joint @ self.joint_from_mesh
            node_from_world = _inverse(world_from_joint[-1].tobytes())
            if node_from_world is None:
                in_world = True
            else:
                node_from_mesh = node_from_world @ node_from_mesh
        pose = tuple(part.tobytes() for part in (node_from_mesh, weights) if part is not None)
        if last and last.pose == pose and last.in_world == in_world:
            return last
        from veduta.scene.animation.deforming import deformed

        return Shape(deformed(rig, node_from_mesh, weights), pose, in_world)


@functools.lru_cache(64)
def _inverse(matrix: bytes) -> Matrix | None:
    """Remembered, since a clip moves the joints but seldom the node that shows the mesh."""
    try:
        return np.asarray(np.linalg.inv(np.frombuffer(matrix).reshape(4, 4)), np.float64)
    except np.linalg.LinAlgError:
        return None
