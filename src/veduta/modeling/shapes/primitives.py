"""Ready-made meshes. Each is centred on the origin, with Y up, and has normals and UVs."""

import functools
import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.attributes import PerFace
from veduta.geometry.immutable import Unshared
from veduta.geometry.mesh import relative
from veduta.modeling.shapes.faces import Values, assemble, check_quads
from veduta.modeling.shapes.lathe import arc, profile_normals, turn

_BOX_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
# Facing +X, −X, +Y, −Y, +Z and −Z; each from the bottom left of its picture.
_BOX_SIDES = np.array([(5, 4, 6, 7), (0, 1, 3, 2), (3, 7, 6, 2), (0, 4, 5, 1), (1, 5, 7, 3), (4, 0, 2, 6)])


def box(size: ArrayLike = 1.0) -> Mesh:
    """A closed box of six outward quads, each showing the whole texture. `size`: one length, or (x, y, z)."""
    vertices = checks.read_only(_BOX_CORNERS * checked_sides(size, 3))
    return relative(_unit_box(), vertices=vertices, _original=None)


@functools.cache
def _unit_box() -> Mesh:
    """Scenes hold boxes by the thousand, and all can share its faces, normals and UVs."""
    normals, uv = 2 * _BOX_CORNERS[_BOX_SIDES].mean(axis=1), [[(0, 1), (1, 1), (1, 0), (0, 0)]] * 6
    return Mesh(_BOX_CORNERS, _BOX_SIDES, normals=PerFace(normals), uv=uv)


def plane(size: ArrayLike = 1.0, *, cells: ArrayLike = 1) -> Mesh:
    """An open sheet of quads at y = 0 that faces +Y. `size` and `cells` are one number, or (x, z)."""
    (width, depth), (columns, rows) = checked_sides(size, 2), checked_cells(cells)
    check_quads("a plane", columns * rows)
    u, v = np.arange(columns + 1) / columns, np.arange(rows, -1, -1)[:, None] / rows
    points, uv = np.zeros((rows + 1, columns + 1, 3)), np.empty((rows + 1, columns + 1, 2), np.float32)
    points[..., 0], points[..., 2], uv[..., 0], uv[..., 1] = (u - 0.5) * width, (v - 0.5) * depth, u, v
    normals = np.zeros((len(u) * len(v), 3), np.float32)
    normals[:, 1] = 1
    lattice = np.arange(len(normals), dtype=np.int32).reshape(len(v), len(u))
    quads = np.stack([lattice[:-1, :-1], lattice[:-1, 1:], lattice[1:, 1:], lattice[1:, :-1]], axis=2)
    return Mesh(
        points.reshape(-1, 3).view(Unshared), quads.reshape(-1, 4), normals=normals, uv=uv.reshape(-1, 2)
    )


def sphere(radius: float = 1.0, *, segments: int = 64, rings: int | None = None) -> Mesh:
    """A closed, outward sphere with its vertices at `radius`, and longitude and latitude as UVs.

    It has `segments` faces round the equator, and `rings` from pole to pole: by default half as many.
    """
    radius, segments = _length("radius", radius), _segments("segments", segments)
    rings = max(segments // 2, 2) if rings is None else checks.integer("rings", rings, 2)
    check_quads("a sphere", segments * rings)
    normals = arc(-math.pi / 2, math.pi / 2, rings)
    return _smooth_solid(radius * normals, normals, segments)


def capsule(radius: float = 0.5, height: float = 1.0, *, segments: int = 64) -> Mesh:
    """A closed, outward cylinder of `height`, with a hemisphere added to either end."""
    radius, segments = _length("radius", radius), _segments("segments", segments)
    if (height := checks.number("height", height, 0)) == 0:
        return sphere(radius, segments=segments)
    check_quads("a capsule", segments * segments // 2)
    dome = arc(0, math.pi / 2, max(segments // 4, 1))
    top = radius * dome + (0, height / 2)
    profile, normals = (np.concatenate([half[::-1] * (1, -1), half]) for half in (top, dome))
    return _smooth_solid(profile, normals, segments)


def torus(radius: float = 1.0, tube_radius: float = 0.25, *, segments: int = 64, sides: int = 32) -> Mesh:
    """A closed, outward ring about Y. `radius` reaches the middle of the tube, which has `sides` faces."""
    radius, tube_radius = _length("radius", radius), _length("tube_radius", tube_radius)
    if tube_radius >= radius:
        raise ValueError(f"tube_radius must be less than radius, {radius:g}, got {tube_radius:g}")
    segments, sides = _segments("segments", segments), _segments("sides", sides)
    check_quads("a torus", segments * sides)
    normals = arc(-math.pi, math.pi, sides)
    return _smooth_solid(tube_radius * normals + (radius, 0), normals, segments)


def cylinder(radius: float = 1.0, height: float = 2.0, *, segments: int = 64) -> Mesh:
    """A closed, outward cylinder along Y. Its side and each of its caps show the whole texture."""
    radius, top = _length("radius", radius), _length("height", height) / 2
    return _edged_solid([(0, -top), (radius, -top), (radius, top), (0, top)], segments)


def cone(radius: float = 1.0, height: float = 2.0, *, top_radius: float = 0.0, segments: int = 64) -> Mesh:
    """A closed, outward cone with its tip at y = height / 2; cut short, if it has a `top_radius`."""
    radius, top = _length("radius", radius), _length("height", height) / 2
    rim = [(top_radius, top)] if (top_radius := checks.number("top_radius", top_radius, 0)) else []
    return _edged_solid([(0, -top), (radius, -top), *rim, (0, top)], segments)


def arrow(
    length: float = 1.0,
    radius: float | None = None,
    *,
    head_radius: float | None = None,
    head_length: float | None = None,
    segments: int = 32,
) -> Mesh:
    """A closed, outward arrow with its tip at y = length / 2.

    By default the shaft's radius is 3% of the length; the head is 2.5 times as wide, and a quarter as long.
    """
    length = _length("length", length)
    radius = 0.03 * length if radius is None else _length("radius", radius)
    head_radius = 2.5 * radius if head_radius is None else _length("head_radius", head_radius)
    head_length = length / 4 if head_length is None else _length("head_length", head_length)
    if head_radius <= radius:
        raise ValueError(f"head_radius must be greater than radius, {radius:g}, got {head_radius:g}")
    if head_length >= length:
        raise ValueError(f"head_length must be less than length, {length:g}, got {head_length:g}")
    tip, neck = length / 2, length / 2 - head_length
    return _edged_solid([(0, -tip), (radius, -tip), (radius, neck), (head_radius, neck), (0, tip)], segments)


def checked_sides(size: ArrayLike, count: int) -> Values:
    """`count` positive lengths, from as many or from one."""
    sides = checks.floats("size", size)
    if sides.shape not in ((), (count,)) or min(sides.flat) <= 0:
        raise ValueError(f"size must be one length or {count}, greater than 0, got {checks.describe(size)}")
    return np.full(count, sides)


def checked_cells(cells: ArrayLike) -> tuple[int, int]:
    """Two counts, from two or from one."""
    counts = checks.integers("cells", cells)
    if counts.shape not in ((), (2,)) or counts.min() < 1:
        raise ValueError(f"cells must be one count or 2, at least 1, got {checks.describe(cells)}")
    columns, rows = np.broadcast_to(counts, 2).tolist()
    return columns, rows


def _length(name: str, value: float) -> float:
    return checks.number(name, value, positive=True)


def _segments(name: str, value: int) -> int:
    return checks.integer(name, value, 3)


def _smooth_solid(profile: Values, normals: Values, segments: int) -> Mesh:
    return assemble(*turn(profile, normals.repeat(2, axis=0)[1:-1], segments))


def _edged_solid(corners: list[tuple[float, float]], segments: int) -> Mesh:
    """A solid whose profile is sharp throughout."""
    profile = np.array(corners)
    return assemble(*turn(profile, profile_normals(profile, 0), _segments("segments", segments), discs=True))
