"""A mesh's normals, as arrays."""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import normals
from veduta.geometry.mesh import Mesh
from veduta.scene.foreign import Foreign
from veduta.scene.scene import Scene, as_mesh


def vertex_normals(mesh: Mesh | Scene | Foreign) -> NDArray[np.float32]:
    """(V, 3): the mean normal of the faces that use each vertex, weighted by their angles there.

    Guarantee: they come from the shape alone, however it was cut into triangles, and have unit length;
    a vertex with no face of any area gets zero. Copies of a vertex each have their own, as when drawn.
    """
    return normals.vertex_normals(as_mesh("mesh", mesh))


def corner_normals(mesh: Mesh | Scene | Foreign) -> NDArray[np.float32]:
    """(F, 3, 3): the unit normal at each corner of each triangle.

    Guarantee: they are what the mesh is drawn with: its own, or else computed with sharp edges kept.
    """
    return normals.corner_normals(as_mesh("mesh", mesh))
