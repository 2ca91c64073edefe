"""`simplify` and `levels_of_detail`."""

import math
import warnings

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.welding import weld
from veduta.modeling.coarsening.preparing import PROBES
from veduta.modeling.coarsening.reduction import Reduction
from veduta.scene.detail import Level, LevelsOfDetail
from veduta.scene.foreign import Foreign
from veduta.scene.scene import Scene, as_mesh
from veduta.spatial.queries import closest_point

# Collapses measure from the original to the result. They are held to these shares of `error` in turn,
# until it holds the other way too.
_MARGINS = (0.85, 0.7, 0.5, 0.25, 0.1, 0.0)
# Of the diagonal: what collapses and distance queries can tell from no error.
_DOUBLE_ROUNDING, _SINGLE_ROUNDING = 2.0**-46, 2.0**-21


def simplify(mesh: Mesh | Scene | Foreign, faces: int | None = None, *, error: float | None = None) -> Mesh:
    """A mesh with at most `faces` triangles, or with few that lie within `error` of it.

    The topology is kept: components, holes and genus, and closed stays closed and manifold. No face is
    folded over. The vertices are some of the original's, with their UVs, colours, normals and data;
    borders and seams are only shortened along themselves. If that leaves more than `faces`, it warns.

    `error` is a distance in the mesh's units. It holds in both directions, at every vertex and at the
    middle of every edge and face. With both arguments, it stops at whichever it reaches first.
    """
    mesh = as_mesh("mesh", mesh)
    if faces is None and error is None:
        raise TypeError("simplify needs faces, the most triangles to leave, or error, a distance")
    goal = 0 if faces is None else checks.integer("faces", faces, 1)
    error = None if error is None else checks.number("error", error, 0)
    if len(mesh.faces) <= goal:
        return mesh
    if error is not None:
        return _within(mesh, goal, error)
    reduction = Reduction(mesh)
    reduction.reduce(goal)
    if reduction.face_count > goal:
        warnings.warn(
            f"simplify stopped at {reduction.face_count:,} faces, not {goal:,}: with fewer, the mesh would "
            "fold over, or lose a part, a hole, a handle or a seam",
            stacklevel=2,
        )
    return reduction.result()


def levels_of_detail(
    mesh: Mesh | Scene | Foreign, *, pixels: float = 0.5, ratio: float = 0.25, min_faces: int = 64
) -> LevelsOfDetail:
    """The mesh with coarser versions of itself, of which `render` draws the coarsest within `pixels`.

    Each level has about `ratio` of the faces of the one before and at least `min_faces`, give or take
    one. It has all the guarantees of `simplify`, and its error is measured as there.
    """
    mesh = as_mesh("mesh", mesh)
    pixels, ratio = checks.number("pixels", pixels, 0), checks.number("ratio", ratio, 0.01, 0.9)
    min_faces = checks.integer("min_faces", min_faces, 1)
    levels: list[Level] = []
    count, error = len(mesh.faces), 0.0
    if int(count * ratio) < min_faces:
        return LevelsOfDetail(mesh, levels, pixels)
    reduction, probes = Reduction(mesh), _probes(mesh)
    while (goal := int(count * ratio)) >= min_faces:
        reduction.reduce(goal)
        if not 0 < reduction.face_count < count:
            break
        coarse = reduction.result()
        count, error = len(coarse.faces), max(error, reduction.error, _distance(mesh, probes, coarse))
        levels.append(Level(coarse, error))
    return LevelsOfDetail(mesh, levels, pixels)


def _within(mesh: Mesh, faces: int, error: float) -> Mesh:
    diagonal, probes = math.dist(*mesh.bounds), _probes(mesh)
    # UVs and colours are single precision, so even a flat, even pattern has that much error.
    error = max(error, _SINGLE_ROUNDING * diagonal)
    for margin in _MARGINS:
        reduction = Reduction(mesh, is_probed=True)
        reduction.reduce(faces, margin * error + _DOUBLE_ROUNDING * diagonal)
        coarse = reduction.result()
        if coarse.is_empty or _distance(mesh, probes, coarse) <= error:
            return coarse
    return mesh


def _probes(mesh: Mesh) -> NDArray[np.float64]:
    """The middles of its edges and faces, each once."""
    return weld((PROBES @ mesh.vertices.take(mesh.faces, axis=0)).reshape(-1, 3))[0]


def _distance(mesh: Mesh, probes: NDArray[np.float64], coarse: Mesh) -> float:
    """The farthest that a probe on either mesh lies from the other."""
    there, back = closest_point(coarse, probes), closest_point(mesh, _probes(coarse))
    return float(max(there.distance.max(), back.distance.max()))
