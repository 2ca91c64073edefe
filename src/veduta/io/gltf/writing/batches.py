"""Small meshes of one kind, joined so that they are prepared and written for the price of one."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.local import in_local_spaces
from veduta.geometry.measures import bounds
from veduta.geometry.mesh import relative
from veduta.images import Linear

# Vertices and faces. Even with a vertex for every corner, 16 bits can index a batch.
_BATCH_SIZE = 1 << 14
_REACH = 256  # further out in a local space lie only vertices that no face uses
_ATTRIBUTES = "normals", "tangents", "uv", "uv1"


class Batch(NamedTuple):
    """Meshes end to end. Each list of starts also has the last one's end."""

    mesh: Mesh  # has their faces, attributes and shapes, but not their sizes or places
    positions: NDArray[Any]
    vertex_starts: NDArray[np.int_]
    face_starts: NDArray[np.int_]
    bounds: NDArray[np.float64]  # (meshes, 2, 3)


def alike(meshes: Iterable[Mesh]) -> list[list[Mesh]]:
    """The meshes, in groups that `joined` takes. A large one is alone."""
    groups: list[list[Mesh]] = []
    filling: dict[Hashable, tuple[list[Mesh], int]] = {}  # by kind, with the room that is left
    for mesh in meshes:
        kind, size = _kind(mesh), len(mesh.vertices) + len(mesh.faces)
        group, room = filling.get(kind, ([], 0))
        if size > room:
            groups.append(group := [])
            room = _BATCH_SIZE
        group.append(mesh)
        filling[kind] = group, room - size
    return groups


def joined(meshes: list[Mesh]) -> Batch:
    first = meshes[0]
    vertex_starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    face_starts = np.cumsum([0, *(len(mesh.faces) for mesh in meshes)])
    if len(meshes) == 1:
        return Batch(first, first.vertices, vertex_starts, face_starts, first.bounds[None])
    faces = np.concatenate([mesh.faces for mesh in meshes])
    faces += vertex_starts[:-1].repeat(np.diff(face_starts))[:, None]

    def in_own_spaces(points: NDArray[Any]) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
        """Normals are computed in float32, which would blur a mesh that is small beside the rest."""
        boxes = bounds_of_runs(points.take(faces.ravel(), axis=0), 3 * face_starts)
        local, _ = in_local_spaces(points, boxes, vertex_starts)
        return local[:-1].clip(-_REACH, _REACH), boxes

    def all_of(name: str) -> Any:
        return None if getattr(first, name) is None else np.concatenate([getattr(m, name) for m in meshes])

    # A mesh whose vertices were moved keeps the creases of the first of its family.
    unmoved, _ = in_own_spaces(np.concatenate([mesh.shared(_vertices) for mesh in meshes]))
    shapes, boxes = in_own_spaces(positions := all_of("vertices"))
    attributes = {name: all_of(name) for name in _ATTRIBUTES}
    colors = None if first.colors is None else Linear(all_of("linear_colors"))
    family = relative(Mesh(unmoved, faces, smooth=first.crease_angle), colors=colors, **attributes)
    return Batch(relative(family, vertices=shapes), positions, vertex_starts, face_starts, boxes)


def bounds_of_runs(points: NDArray[Any], starts: NDArray[np.int_]) -> NDArray[np.float64]:
    """(runs, 2, width) least and greatest of the rows between each start and the next."""
    if len(starts) == 2 and points.shape[1] == 3:  # it may be long, and NumPy is slow at narrow rows
        return bounds(points)[None]
    ends = [each.reduceat(points, starts[:-1]) for each in (np.minimum, np.maximum)]
    return np.stack(ends, axis=1, dtype=np.float64)


def _kind(mesh: Mesh) -> Hashable:
    """All that decides which accessors a mesh gets."""
    colors = None if mesh.colors is None else mesh.linear_colors
    arrays = mesh.normals, mesh.tangents, mesh.uv, mesh.uv1, colors
    color_range = colors is not None and (colors[..., 3].min() < 1, colors.max() > 1)
    return mesh.crease_angle, color_range, *[each is not None and each.ndim for each in arrays]


def _vertices(mesh: Mesh) -> NDArray[Any]:
    return mesh.vertices
