"""`Patches`: triangles that tile both sides of every face, and the way from a point to its patch and back.

Corner 3p + i is corner i of patch p, and also names the half-edge that leaves it. Splitting an edge splits
the patches on both sides of it, so there is never a crack. Each side of a face keeps its splits as a tree.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.transforms import unit_vectors
from veduta.geometry.welding import weld
from veduta.radiosity.adjacency import twins_of
from veduta.radiosity.faces import Faces
from veduta.simd import (
    Array,
    Byte,
    Doubles,
    Exact3,
    Floats,
    Int32,
    Ints,
    Struct,
    Uniform3,
    Vec2,
    Vec3,
    bits,
    cross2,
    dot,
    gather_rows,
    inlined,
    largest,
    maximum,
    normalize,
    padded,
    where,
)
from veduta.transport.spots import ROUNDING

_FACE_ROW = 7  # corner a, edges ab and ac, the normals at the three corners, and the face's own
# The weights of corners b and c, and no light, at the corners of a front and of a back.
_WHOLE_SIDES = np.array([[(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 0, 0), (0, 1, 0), (1, 0, 0)]], np.float32)


class Table(Struct):
    """The arrays of `Patches`, as kernels see them."""

    count: int
    room: int
    point_count: int
    fork_count: int
    faces: Array[Uniform3]
    points: Array[Exact3]
    # For each corner.
    point: Array[Int32]
    twin: Array[Int32]
    marks: Array[Uniform3]  # the weights of its face's corners b and c; and a value that splits interpolate
    # For each patch.
    side: Array[Int32]
    leaf: Array[Int32]
    area: Array[float]
    length: Array[float]  # of its longest edge
    version: Array[Int32]  # the `era` in which it last changed
    era: int
    # For each node of the trees. The first are the sides.
    line: Array[Uniform3]  # an affine function of the weights, positive in the second child
    child: Array[Int32]  # the first of two; for a leaf, ~patch
    is_shown: Array[Byte]  # for each side
    shown_count: int  # of patches


class Patches:
    """Owns the table's arrays. `patches["side"]` is the part of one that is in use."""

    def __init__(self, faces: Faces) -> None:
        self.faces, count = faces, 2 * len(faces.corners)
        doubled = faces.doubled_areas()
        areas = np.linalg.norm(doubled, axis=1) / 2
        distinct, welded = weld(faces.corners.reshape(-1, 3).copy())
        points, welded = distinct.astype(np.float64), welded.reshape(-1, 3)
        self.face_normals = unit_vectors(doubled)
        a = faces.corners[:, :1]
        rows = np.concatenate(
            [a, faces.corners[:, 1:] - a, faces.normals, self.face_normals[:, None]], axis=1
        )
        edges = (faces.corners - np.roll(faces.corners, 1, axis=1)).astype(np.float64)
        lengths = np.sqrt(np.vecdot(edges, edges).max(axis=1)) * (areas > 0)
        has_back = np.array([material.double_sided for _, material, _ in faces.scenery.contents])
        self.is_shown = np.column_stack([np.ones(len(a), bool), has_back[faces.part]]).ravel()
        sides = np.arange(count, dtype=np.int32)
        self._arrays: dict[str, NDArray[Any]] = {
            "points": points,
            "point": welded.take([0, 1, 2, 0, 2, 1], axis=1).reshape(-1, 3),
            "twin": twins_of(points, welded, doubled).reshape(-1, 3),
            "marks": np.tile(_WHOLE_SIDES, (len(a), 1, 1)),
            "side": sides,
            "leaf": sides,
            "area": areas.repeat(2),
            "length": lengths.repeat(2),
            "version": np.zeros(count, np.int32),
            "line": np.zeros((count, 3), np.float32),
            "child": ~sides,
        }
        self.table = Table(
            count=count,
            point_count=len(points),
            fork_count=count,
            faces=padded(rows.reshape(-1, 3)),
            is_shown=self.is_shown.view(np.uint8),
            shown_count=int(self.is_shown.sum()),
        )
        self.reserve(2)

    def __len__(self) -> int:
        return self.table.count

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name][: self._used(name)]

    def reserve(self, more: int) -> None:
        """Make room for that many more patches."""
        if self.table.count + more <= self.table.room:
            return
        more += self.table.count // 4
        for name, old in self._arrays.items():
            # Each split adds a patch, two nodes and at most one point. `gather_rows` reads past the end.
            used = self._used(name)
            self._arrays[name] = new = np.zeros((used + 2 * more + 2, *old.shape[1:]), old.dtype)
            new[:used] = old[:used]
        self.table.update(room=self.table.count + more, **self._arrays)

    def sizes(self) -> NDArray[np.float64]:
        """A length for each patch, by which a sliver counts as much less than its longest edge."""
        return np.asarray(np.sqrt(np.sqrt(self["length"] * self["area"] * np.sqrt(self["area"]))))

    def _used(self, name: str) -> int:
        if name == "points":
            return self.table.point_count
        return self.table.fork_count if name in ("line", "child") else self.table.count


class Place(NamedTuple):
    """WIDTH points on patches."""

    position: Vec3
    normal: Vec3
    face_normal: Vec3  # of their side
    margin: Floats  # how far above the surface a ray must start
    face: Ints
    weights: Vec2


@inlined
def next_corner(corner: int) -> int:
    return corner - 2 if corner % 3 == 2 else corner + 1


@inlined
def patch_of(corner: Ints) -> Ints:
    """corner // 3: lanes have no integer division."""
    return Ints((Doubles(corner) + 0.5) * (1 / 3))


@inlined
def place_near(table: Table, corner: Ints, towards: Vec2) -> Place:
    """The points whose weights for the two corners that follow `corner` are `towards`."""
    patch = patch_of(corner)
    turn, own = corner - 3 * patch, 1 - towards.x - towards.y
    of_second = where(turn == 0, towards.x, where(turn == 1, own, towards.y))
    of_third = where(turn == 0, towards.y, where(turn == 1, towards.x, own))
    first, second, third = gather_rows(table.marks, 3 * patch, 3)
    weights = first.xy + (second.xy - first.xy) * of_second + (third.xy - first.xy) * of_third
    return place_on(table, table.side[patch], weights)


@inlined
def place_on(table: Table, side: Ints, weights: Vec2) -> Place:
    a, ab, ac, at_a, at_b, at_c, flat = gather_rows(table.faces, (side >> 1) * _FACE_ROW, _FACE_ROW)
    sign = where((side & 1) == 0, 1.0, -1.0)
    smooth = at_a + (at_b - at_a) * weights.x + (at_c - at_a) * weights.y
    # Normals that point into the surface would leave it black.
    normal = where(dot(smooth, flat) > 0, normalize(smooth), flat)
    margin = 2 * ROUNDING * largest(abs(a) + abs(ab) + abs(ac))
    return Place(a + ab * weights.x + ac * weights.y, normal * sign, flat * sign, margin, side >> 1, weights)


@inlined
def face_normal_of(table: Table, face: Ints) -> Vec3:
    normal: Vec3 = gather_rows(table.faces, face * _FACE_ROW + _FACE_ROW - 1, 1)[0]
    return normal


@inlined
def face_plane(table: Table, face: int) -> tuple[Exact3, Exact3]:
    """A point of it, and its normal."""
    a, normal = table.faces[face * _FACE_ROW], table.faces[face * _FACE_ROW + _FACE_ROW - 1]
    return Exact3(a.x, a.y, a.z), Exact3(normal.x, normal.y, normal.z)


@inlined
def nearest_corner(table: Table, side: Ints, weights: Vec2) -> Ints:
    """Of the patch that holds a point, the corner that has the greatest weight there."""
    node = side
    child = table.child[node]
    while bits(child >= 0):
        (line,) = gather_rows(table.line, node, 1)
        is_second = dot(line.xy, weights) + line.z > 0
        node = where(child >= 0, child + where(is_second, 1, 0), node)
        child = table.child[node]
    corner = 3 * ~child
    first, second, third = gather_rows(table.marks, corner, 3)
    a, b, c = first.xy - weights, second.xy - weights, third.xy - weights
    of_a, of_b, of_c = abs(cross2(b, c)), abs(cross2(c, a)), abs(cross2(a, b))
    return corner + where(of_a >= maximum(of_b, of_c), 0, where(of_b >= of_c, 1, 2))
