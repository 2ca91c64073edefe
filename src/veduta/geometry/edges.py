"""`Edges`: the edges of a mesh's polygons, as lines."""

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.lines import Lines
from veduta.geometry.mesh import Mesh
from veduta.geometry.topology import first_coincident


class Edges(Lines):
    """Each edge of a mesh once, without the diagonals of its polygons. Coincident vertices count as one.

    Attributes:
        faces: (S,) int32, for each segment a row of the mesh's `faces` that has it.
    """

    faces: NDArray[np.int32]

    def __init__(self, mesh: Mesh, width: float) -> None:
        segments, faces = mesh.shared(_edges)
        vars(self).update(
            points=mesh.vertices,
            segments=segments,
            faces=faces,
            colors=None,
            width=width,
            _vertex_data={},
            _derived={},
        )


def _edges(mesh: Mesh) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    joined = first_coincident(mesh.vertices).astype(np.int64)

    def keys(starts: NDArray[np.int32], ends: NDArray[np.int32]) -> NDArray[np.int64]:
        a, b = joined[starts], joined[ends]
        return np.asarray(np.minimum(a, b) << 32 | np.maximum(a, b))

    starts, ends = mesh.faces.ravel(), np.roll(mesh.faces, -1, axis=1).ravel()
    distinct, sides = np.unique(keys(starts, ends), return_index=True)
    if len(polygons := mesh.polygons) < len(mesh.faces):
        following = np.roll(polygons.indices, -1)
        following[polygons.starts + polygons.sizes - 1] = polygons.indices[polygons.starts]
        sides = sides[np.isin(distinct, keys(polygons.indices, following))]
    segments = np.stack([starts[sides], ends[sides]], axis=1)
    return checks.read_only(segments), checks.read_only((sides // 3).astype(np.int32))
