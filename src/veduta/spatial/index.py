"""What queries keep about a scene: built on first use, and dropped when the scene changes."""

import weakref
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.immutable import Derivable
from veduta.scene import Scene
from veduta.scene.scene import as_scene
from veduta.scene.snapshot import Snapshot
from veduta.spatial.joining import Joiner
from veduta.spatial.placing import World, place_instances


class SceneIndex(Derivable):
    """A scene's instances and their trees.

    Attributes:
        world: the same for kernels.
        meshes: those that `Placed.mesh` counts.
    """

    world: World
    meshes: list[Mesh]
    _node_id: NDArray[np.int32]
    _joiner: Joiner
    _quickest: World
    _rays: int  # so far

    def __init__(self, snapshot: Snapshot) -> None:
        (world, meshes), layout = place_instances(snapshot), snapshot.layout
        vars(self).update(world=world, meshes=meshes, _node_id=layout.node_id, _derived={})
        vars(self).update(_joiner=layout.derived(Joiner), _quickest=world, _rays=0, _may_join=True)

    def world_for(self, rays: int) -> World:
        """The world to cast so many more rays at: a quicker one, once they have come in numbers."""
        state = vars(self)
        state["_rays"] += rays
        # Only one thread can take the permission. The others carry on with the world as it is.
        if self._rays >= self._rays_worth_joining and state.pop("_may_join", False):
            state["_quickest"] = self._joiner.joined(self.world)
        return self._quickest

    @cached_property
    def _rays_worth_joining(self) -> float:
        return self._joiner.rays_worth_joining(self.world)

    @cached_property
    def instance_of_node(self) -> NDArray[np.int32]:
        """By node id; -1 for a node that is not an instance."""
        instances = np.full(self._node_id.max(initial=0) + 1, -1, np.int32)
        instances[self._node_id] = np.arange(len(self._node_id))
        return instances


def index_of(scene: Scene | Mesh) -> SceneIndex:
    if isinstance(scene, Mesh):
        return scene.derived(_index_of_mesh)
    return as_scene(scene).snapshot().surfaces.derived(SceneIndex)


def _index_of_mesh(mesh: Mesh) -> SceneIndex:
    """It is kept on the mesh, so it must not keep the mesh: a cycle would delay freeing both."""
    index = SceneIndex(as_scene(mesh).snapshot())
    index.meshes[:] = map(weakref.proxy, index.meshes)
    return index
