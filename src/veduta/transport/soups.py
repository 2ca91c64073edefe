"""`Soup`: merged triangles with nothing but their corners and owners, to be shared out for tracing."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.scene.clusters import pack_mesh


class Soup(NamedTuple):
    corners: NDArray[np.float32]  # (F, 3, 3)
    parts: NDArray[np.int32]  # (F,)
    faces: NDArray[np.int32]  # (F,) their numbers in the scenery: see `Part.first_face`
    one_sided_faces: int  # these come first

    def subset(self, is_kept: NDArray[np.bool_]) -> "Soup":
        if is_kept.all():
            return self
        arrays = (each.compress(is_kept, axis=0) for each in (self.corners, self.parts, self.faces))
        corners, parts, faces = arrays
        return Soup(corners, parts, faces, int(is_kept[: self.one_sided_faces].sum()))


def soup_of(parts: list[tuple[Mesh, bool]]) -> Soup:
    """From merged meshes and whether each is double-sided.

    It keeps their own order, which unlike cluster order stays the same while they move.
    """
    sizes = [len(mesh.faces) for mesh, _ in parts]
    corners, faces, first = np.empty((sum(sizes), 3, 3), np.float32), np.empty(sum(sizes), np.int32), 0
    for (mesh, _), size in zip(parts, sizes, strict=True):
        corners[first : first + size] = mesh.vertices.reshape(-1, 3, 3)
        faces[first + cluster_order(mesh)] = np.arange(first, first + size)
        first += size
    one_sided = sum(len(mesh.faces) for mesh, is_double_sided in parts if not is_double_sided)
    return Soup(corners, np.arange(len(parts), dtype=np.int32).repeat(sizes), faces, one_sided)


def cluster_order(mesh: Mesh) -> NDArray[np.int32]:
    """Hits number faces in the order in which they are shaded."""
    return np.asarray(mesh.derived(pack_mesh).face)[: len(mesh.faces)]
