"""Vertices that lie in one place, as on a UV seam: they move as one, and are shaded as one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.mesh import Mesh, relative
from veduta.geometry.normals import corner_normals, vertex_normals
from veduta.geometry.topology import first_coincident
from veduta.modeling.refining.cages import Indices


def places_of(vertices: NDArray[Any]) -> Indices | None:
    """For each vertex the first in the same place; None if no two share one."""
    places = first_coincident(vertices)
    return None if np.array_equal(places, np.arange(len(places))) else places


def shaded_across_seams(mesh: Mesh, places: Indices | None) -> Mesh:
    """The mesh with the normals that it would have if it were welded."""
    if places is None or mesh.crease_angle == 0:
        return mesh
    welded = Mesh(mesh.vertices, places.take(mesh.faces), smooth=mesh.smooth)
    normals = vertex_normals(welded).take(places, 0) if mesh.smooth is True else corner_normals(welded)
    return relative(mesh, normals=checks.read_only(normals), _original=None)
