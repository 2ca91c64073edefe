"""`subdivide`: midpoint, Loop and Catmull-Clark subdivision."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.geometry.attributes import PerCorner
from veduta.geometry.immutable import Unshared
from veduta.geometry.local import MAX_FACES
from veduta.geometry.mesh import Mesh
from veduta.memory import check_room
from veduta.modeling.refining.cages import (
    Cage,
    CageEdges,
    Indices,
    edges_of,
    even_cage,
    first_sides,
    polygon_cage,
)
from veduta.modeling.refining.carrying import Cargo, cargo_of
from veduta.modeling.refining.creases import Creases, creased_normals, find_creases
from veduta.modeling.refining.seams import places_of, shaded_across_seams
from veduta.modeling.refining.splitting import Split
from veduta.modeling.refining.stencils import Points, midpoints, smooth_points
from veduta.scene.foreign import Foreign
from veduta.scene.scene import Scene, as_mesh

Scheme = Literal["midpoint", "loop", "catmull-clark"]
_SCHEMES: tuple[Scheme, ...] = ("midpoint", "loop", "catmull-clark")

# At the peak of the last step, for each triangle of the result; and more for shading seams or creases.
_BYTES, _SEAM_BYTES, _CREASE_BYTES = 80, 70, 550


class _Level(NamedTuple):
    points: Points
    cage: Cage
    places: Indices | None  # carried along, since vertices that meet by chance later are not joined
    creases: Creases | None
    cargo: Cargo


def subdivide(
    mesh: Mesh | Scene | Foreign,
    levels: int = 1,
    scheme: Scheme = "loop",
    *,
    creases: ArrayLike | None = None,
) -> Mesh:
    """Cut every face into smaller ones, `levels` times over.

    "midpoint" cuts each triangle into four and keeps the shape. "loop" does so and rounds it, with Loop's
    original weights. "catmull-clark" cuts each of `mesh.polygons` into a quad for each corner, and rounds it.

    `creases` stay sharp. They are (N, 2) pairs of vertices, or an angle in radians: the edges where the
    surface turns by more than that, and the corners where such edges or borders do. Borders and edges of
    more than two faces are always sharp.

    Guarantee: the topology and the winding are kept, and coincident vertices stay so, so a closed mesh stays
    closed. Vertex i of the result comes from vertex i. UVs, colours and named data are carried along.
    """
    source = as_mesh("mesh", mesh)
    levels, scheme = checks.integer("levels", levels, 0), checks.choice("scheme", scheme, _SCHEMES)
    if levels == 0 or source.is_empty:
        return source
    is_rounded, to_quads = scheme != "midpoint", scheme == "catmull-clark"
    cage = polygon_cage(source) if to_quads else even_cage(source.faces)
    triangles = (len(cage.corners) / 2 if to_quads else len(source.faces)) * 4.0 ** min(levels, 400)
    _check_size(levels, triangles, _BYTES)

    points = source.vertices.astype(np.float64, copy=False)
    places = places_of(points) if is_rounded or creases is not None else None
    sharp = None if creases is None else find_creases(creases, points, cage, places)
    level = _Level(
        points, cage, places, sharp if is_rounded else None, cargo_of(source, cage, not is_rounded)
    )
    shading = _CREASE_BYTES if level.creases else 0 if places is None else _SEAM_BYTES
    _check_size(levels, triangles, _BYTES + shading + 3 * level.cargo.bytes_per_face())
    for _ in range(levels):
        level = _rounded(level, to_quads) if is_rounded else _halved(level)
    return _assembled(level, source, is_rounded)


def _check_size(levels: int, triangles: float, bytes_each: float) -> None:
    count = f"{triangles:,.0f}" if triangles < 1e18 else f"over {triangles / 1.1:.0e}"
    what = f"{levels:,} levels of subdivision, with {count} triangles,"
    check_room(what, triangles * bytes_each)
    if triangles > MAX_FACES:
        raise ValueError(f"{what} would pass the limit of {MAX_FACES:,} for a mesh")


def _halved(level: _Level) -> _Level:
    """Equal ends give equal midpoints, so seams need no care."""
    split = Split(level.cage, edges_of(level.cage), len(level.points), to_quads=False)
    return _Level(
        midpoints(level.points, split.edges), split.children(), None, None, level.cargo.after(split)
    )


def _rounded(level: _Level, to_quads: bool) -> _Level:
    """The shape comes from the joined faces. The faces that are cut are the given ones, seams and all."""
    points, cage, places, creases, cargo = level
    joined = cage.joined(places)
    edges = edges_of(joined)
    split = Split(cage, edges if places is None else edges_of(cage), len(points), to_quads)
    is_crease = None
    if creases:
        is_crease = np.zeros(len(edges.ends), bool)
        is_crease[edges.of_side[creases.sides]] = True
    refined = smooth_points(points, joined, edges, is_crease, to_quads)
    if creases:
        refined[creases.pinned] = points[creases.pinned]
        creases = Creases(split.side_flags(creases.sides), creases.pinned)
    if places is not None or (edges.ends[:, 0] == edges.ends[:, 1]).any():
        sources = _sources(split, edges, np.arange(len(points), dtype=np.int32) if places is None else places)
        firsts = np.full(len(refined), len(sources), np.int32)
        np.minimum.at(firsts, sources, np.arange(len(sources), dtype=np.int32))
        refined, places = refined.take(sources, 0), firsts.take(sources)
    return _Level(refined, split.children(), places, creases, cargo.after(split))


def _sources(split: Split, joined: CageEdges, places: Indices) -> Indices:
    """For each new vertex, which of the joined faces' new points it takes. What had collapsed stays so."""
    a, b = joined.ends.T
    of_joined = np.where(a == b, a, len(places) + np.arange(len(a), dtype=np.int32))
    parts = [places, of_joined[joined.of_side[first_sides(split.edges)]]]
    if split.to_quads:
        centres = len(places) + len(a) + np.arange(len(joined.is_open), dtype=np.int32)
        on_line = np.maximum.reduceat(of_joined[joined.of_side], split.cage.starts[:-1])
        parts.append(np.where(joined.is_open, centres, on_line))
    return np.concatenate(parts)


def _assembled(level: _Level, source: Mesh, is_rounded: bool) -> Mesh:
    points, cage, places, creases, cargo = level
    faces = cage.corners.reshape(len(cage.starts) - 1, -1).view(Unshared)
    smooth = True if is_rounded and source.smooth is not False else source.smooth
    arguments = cargo.arguments(source)
    if creases and smooth:
        normals = creased_normals(points, cage.joined(places), creases.sides)
        return Mesh(points.view(Unshared), faces, normals=PerCorner(normals), **arguments)
    return shaded_across_seams(Mesh(points.view(Unshared), faces, smooth=smooth, **arguments), places)
