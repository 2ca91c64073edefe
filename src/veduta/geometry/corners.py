"""From the corners of a mesh's polygons to those of its triangles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.mesh import Mesh
from veduta.geometry.topology import first_equal


def triangle_corners(mesh: Mesh) -> NDArray[Any]:
    """For each corner of each polygon, a place in the flattened `faces` that was cut from it."""
    polygons, count = mesh.polygons, mesh.faces.size
    if len(polygons) == len(mesh.faces):
        return np.arange(count)
    # A polygon and a vertex name a corner. The triangles' come first, so they are what the others find.
    numbers = np.arange(len(polygons), dtype=np.int32)
    owners = np.concatenate([numbers.repeat(3 * (polygons.sizes - 2)), numbers.repeat(polygons.sizes)])
    vertices = np.concatenate([mesh.faces.ravel(), polygons.indices])
    return first_equal(np.column_stack([owners, vertices]))[count:]
