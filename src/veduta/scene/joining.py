"""All the instances of a scene as one mesh, with no Python for each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.merging import merge
from veduta.geometry.mesh import relative
from veduta.geometry.transforms import normal_transforms, unit_vectors
from veduta.images import Linear
from veduta.scene.snapshot import Snapshot
from veduta.simd import (
    Array,
    Exact3,
    Exact4,
    Task,
    affine_at,
    dot,
    kernel,
    run_tasks,
    share,
    tasks_for,
)


class _Copies:
    """How the vertices, or the faces, of distinct meshes that lie end to end are repeated for instances."""

    def __init__(self, counts: list[int], mesh_index: NDArray[np.int32]) -> None:
        own = np.array(counts, np.int64)
        self.counts = own.take(mesh_index)
        self.ends = self.counts.cumsum()
        if self.ends[-1] >= 2**31:
            raise ValueError(
                f"the scene is too large for one mesh: it has {self.ends[-1]:,} vertices or faces"
            )
        self.shifts = self.ends - own.cumsum().take(mesh_index)  # from each instance's source to its place
        self.sources = np.arange(self.ends[-1]) - self.shifts.repeat(self.counts)

    def of(self, values: NDArray[Any]) -> NDArray[Any]:
        copies: NDArray[Any] = values.take(self.sources, axis=0)
        return copies

    def placed(self, values: NDArray[Any], matrices: NDArray[np.float64]) -> NDArray[np.float64]:
        """Copies of (N, ..., 3) points, each under its instance's 4×4 matrix."""
        result = np.ascontiguousarray(self.of(values), np.float64)
        ends = self.ends * (result.size // (3 * len(result)))
        run_tasks(_place, min(tasks_for(result.size, 1 << 16), len(ends)), matrices, ends, result)
        return result


def world_mesh(snapshot: Snapshot) -> Mesh:
    """What merging every instance's `transformed` mesh would give. The snapshot has only surfaces."""
    meshes, mesh_index, matrices = (
        snapshot.layout.meshes,
        snapshot.layout.mesh_index,
        snapshot.world_from_object,
    )
    if len(matrices) <= 1:  # alone, a mesh keeps its polygons
        return meshes[0].transformed(matrices[0]) if meshes else Mesh([], [])
    source = merge(meshes)
    vertices = _Copies([len(mesh.vertices) for mesh in meshes], mesh_index)
    faces = _Copies([len(mesh.faces) for mesh in meshes], mesh_index)
    handedness, turns = normal_transforms(matrices[:, :3, :3])
    mirrored = np.flatnonzero((handedness < 0).repeat(faces.counts))

    def copies_for(values: NDArray[Any]) -> _Copies:
        return faces if values.ndim == 3 else vertices

    def finished(values: NDArray[Any], *, by_corner: bool = False) -> NDArray[Any]:
        """A mirror rewinds faces, so that they face out still."""
        if by_corner or values.ndim == 3:
            values[mirrored, 1:] = values[mirrored, :0:-1]
        return checks.read_only(values)

    changes: dict[str, Any] = {"vertices": finished(vertices.placed(source.vertices, matrices))}
    checks.finite("transformed vertices", changes["vertices"])
    corners = faces.of(source.faces) + vertices.shifts.astype(np.int32).repeat(faces.counts)[:, None]
    for name in ("uv", "uv1", "colors"):
        if (given := getattr(source, name)) is not None:
            values = given.values if isinstance(given, Linear) else given
            values = finished(copies_for(values).of(values))
            changes[name] = Linear(values) if isinstance(given, Linear) else values
    if (normals := source.normals) is not None:
        changes["normals"] = finished(unit_vectors(copies_for(normals).placed(normals, _linear(turns))))
    if (tangents := source.tangents) is not None:
        copies = copies_for(tangents)
        directions = unit_vectors(copies.placed(tangents[..., :3], _linear(matrices[:, :3, :3])))
        signs = (copies.of(tangents[..., 3:]).T * handedness.repeat(copies.counts)).T
        changes["tangents"] = finished(np.concatenate([directions, signs], axis=-1, dtype=np.float32))
    return relative(
        source,
        faces=finished(corners, by_corner=True),
        _polygons=None,
        _vertex_data={key: checks.read_only(vertices.of(each)) for key, each in source.vertex_data.items()},
        _face_data={key: checks.read_only(faces.of(each)) for key, each in source.face_data.items()},
        **changes,
    )


def _linear(linears: NDArray[np.float64]) -> NDArray[np.float64]:
    """(N, 3, 3) matrices as 4×4s that move nothing along."""
    matrices = np.zeros((len(linears), 4, 4))
    matrices[:, :3, :3] = linears
    return matrices


@kernel
def _place(task: Task, matrices: Array[Exact4], ends: Array[int], points: Array[Exact3]) -> None:
    first, end = share(task, len(ends))
    for instance in range(first, end):
        x, y, z = affine_at(matrices, instance)
        for i in range(ends[instance - 1] if instance else 0, ends[instance]):
            point = points[i]
            points[i] = Exact3(dot(x, point) + x.w, dot(y, point) + y.w, dot(z, point) + z.w)
