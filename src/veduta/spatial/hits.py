"""`Hits`: where queries landed. Positions and normals are worked out when first read."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.simd import (
    Array,
    Exact3,
    Int32,
    Single,
    Task,
    Uniform3,
    cofactors,
    cross,
    dot,
    kernel,
    run_tasks,
    share,
    sqrt,
    tasks_for,
    transform_direction,
    transform_point,
)
from veduta.spatial.index import SceneIndex
from veduta.spatial.placing import World
from veduta.spatial.solids import corner_at

_NOWHERE = float("nan")


class Hits:
    """Points on a scene's surface. Every array has the shape of the queries; one query gives scalars.

    Attributes:
        distance: float32, in world units; inf for a miss.
        node_id, face_id: int32, the node's `id` and the row of its `mesh.faces`; -1 for a miss.
    """

    def __init__(self, index: SceneIndex, distance: Any, node_id: Any, face_id: Any, u: Any, v: Any) -> None:
        self.distance: NDArray[np.float32] = distance
        self.node_id: NDArray[np.int32] = node_id
        self.face_id: NDArray[np.int32] = face_id
        self._index, self._weights = index, (u, v)

    @property
    def hit(self) -> NDArray[np.bool_]:
        """Which queries found anything."""
        return self.face_id >= 0

    @cached_property
    def barycentric(self) -> NDArray[np.float32]:
        """(..., 3) weights of the face's corners; NaN for a miss."""
        u, v = (np.where(self.hit, each, np.float32("nan")) for each in self._weights)
        return np.stack([1 - u - v, u, v], axis=-1)

    @cached_property
    def position(self) -> NDArray[np.float64]:
        """(..., 3) in the world; NaN for a miss."""
        return self._on_faces(wants_normals=False)

    @cached_property
    def normal(self) -> NDArray[np.float32]:
        """(..., 3) unit normal of the face's front, in the world; zero if it has no area, NaN for a miss."""
        return self._on_faces(wants_normals=True)

    def __repr__(self) -> str:
        return f"<Hits: {np.count_nonzero(self.hit)} of shape {np.shape(self.distance)}>"

    def __getstate__(self) -> dict[str, Any]:
        """A copy has no scene to look things up in, so it takes all the answers with it."""
        _ = self.position, self.normal
        return {**vars(self), "_index": None}

    def _on_faces(self, *, wants_normals: bool) -> NDArray[Any]:
        result = np.empty((*np.shape(self.distance), 3), np.float32 if wants_normals else np.float64)
        outputs = (np.empty(0), result) if wants_normals else (result, np.empty(0, np.float32))
        found = [np.ascontiguousarray(each) for each in (self.node_id, self.face_id, *self._weights)]
        tasks = tasks_for(found[0].size, 4096)
        run_tasks(_locate, tasks, self._index.world, self._index.instance_of_node, *found, *outputs)
        return result


class AllHits(Hits):
    """Every hit of every ray, in flat arrays: by ray, and then from near to far.

    Attributes:
        ray_id: int64, the ray's place among the flattened rays.
    """

    ray_id: NDArray[np.int64]


@kernel
def _locate(
    task: Task,
    world: World,
    instance_of_node: Array[Int32],
    node_id: Array[Int32],
    face_id: Array[Int32],
    u: Array[Single],
    v: Array[Single],
    positions: Array[Exact3],
    normals: Array[Uniform3],
) -> None:
    """The ids are checked, since they have been in the caller's hands."""
    first, end = share(task, min(len(node_id), len(face_id), len(u), max(len(positions), len(normals))))
    for i in range(first, end):
        node, face = node_id[i], face_id[i]
        instance = instance_of_node[node] if node >= 0 and node < len(instance_of_node) else -1
        position = normal = Exact3(_NOWHERE, _NOWHERE, _NOWHERE)
        if instance >= 0 and face >= 0 and 3 * face < len(world.placed[instance].solid.faces):
            matrix, solid = world.placed[instance].world_from_object, world.placed[instance].solid
            a = corner_at(solid, 3 * face)
            ab, ac = corner_at(solid, 3 * face + 1) - a, corner_at(solid, 3 * face + 2) - a
            position = transform_point(matrix, a + ab * u[i] + ac * v[i])
            normal = cross(transform_direction(matrix, ab), transform_direction(matrix, ac))
            mirrors = dot(matrix[0].xyz, cofactors(matrix)[0]) < 0
            normal *= (-1 if mirrors else 1) / max(sqrt(dot(normal, normal)), 1e-300)
        if len(positions):
            positions[i] = position
        else:
            normals[i] = normal
