"""`Mesh`: an immutable surface of triangles."""

import math
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import measures
from veduta.geometry.attributes import Attribute, Elements, linear_rgba, named_arrays
from veduta.geometry.base import Geometry
from veduta.geometry.immutable import Unshared
from veduta.geometry.moving import moved_vertices
from veduta.geometry.polygons import Polygons, checked_faces, rows_as_polygons
from veduta.geometry.spheres import Sphere, sphere_around
from veduta.geometry.transforms import mirrors, turned_normals, unit_vectors
from veduta.geometry.triangulation import cut_polygons
from veduta.images import Linear

if TYPE_CHECKING:
    from veduta.geometry.validity import Validity

T = TypeVar("T")

# Keeps the edges of boxes and 45° chamfers, and rounds a cylinder of ten sides or more.
DEFAULT_CREASE_ANGLE = math.radians(40)


class Mesh(Geometry):
    """An immutable triangle mesh. Inputs are copied; every array is read-only and C-contiguous.

    `faces` may be triangles, quads, lists of any lengths, or `Polygons`. Normals, UVs, colours and
    tangents may be given per vertex, per corner or per face; they are kept as (V, n) or (F, 3, n).

    Attributes:
        vertices: (V, 3), float32 if given so, otherwise float64.
        faces: (F, 3) int32, counter-clockwise seen from the front. An n-gon gives n − 2 rows in turn.
        normals: float32, 3 wide, of any length; or None, to have them computed.
        uv, uv1: float32, 2 wide, with (0, 0) at the image's top left; or None.
        colors: 3 or 4 wide, in the dtype given; sRGB unless wrapped by `linear`; or None.
        tangents: float32, 4 wide, as in glTF: a direction and the bitangent's sign; or None.
        smooth: which edges computed normals round off: all (True), none (False), those where faces
            meet at less than an angle, or all but clearly sharp ones (None).
        crease_angle: `smooth` as an angle in radians.
    """

    vertices: NDArray[Any]
    faces: NDArray[np.int32]
    normals: NDArray[np.float32] | None
    uv: NDArray[np.float32] | None
    uv1: NDArray[np.float32] | None
    colors: NDArray[Any] | Linear | None
    tangents: NDArray[np.float32] | None
    smooth: bool | float | None
    crease_angle: float
    _polygons: Polygons | None
    _face_data: dict[str, NDArray[Any]]
    # The first mesh of this one's family. It is None in that mesh itself, to avoid a cycle.
    _original: "Mesh | None"

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike | Polygons,
        *,
        normals: Attribute | None = None,
        uv: Attribute | None = None,
        uv1: Attribute | None = None,
        colors: Attribute | None = None,
        tangents: Attribute | None = None,
        smooth: bool | float | None = None,
        vertex_data: Mapping[str, ArrayLike] | None = None,
        face_data: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        points = checked_points("vertices", vertices, "V")
        given = checked_faces(faces, len(points))
        if isinstance(given, Polygons):
            polygons, (corners, triangles) = given, cut_polygons(points, given)
            checks.read_only(triangles)
        else:
            corners, polygons, triangles = None, None, given
        elements = Elements(len(points), given, corners)
        vars(self).update(
            vertices=points,
            faces=triangles,
            normals=elements.numbers("normals", normals, 3),
            uv=elements.numbers("uv", uv, 2),
            uv1=elements.numbers("uv1", uv1, 2),
            colors=elements.colors(colors),
            tangents=elements.numbers("tangents", tangents, 4),
            smooth=smooth,
            crease_angle=_crease_angle(smooth),
            _polygons=polygons,
            _vertex_data=named_arrays("vertex_data", vertex_data, len(points), "vertex"),
            _face_data=elements.face_data(face_data),
            _original=None,
            _derived={},
        )

    @property
    def is_empty(self) -> bool:
        return not len(self.faces)

    @property
    def polygons(self) -> Polygons:
        """The faces as they were given, before triangulation."""
        return self.shared(_triangles_as_polygons) if self._polygons is None else self._polygons

    @property
    def face_data(self) -> Mapping[str, NDArray[Any]]:
        """Named arrays of any dtype, with a row for each triangle."""
        return MappingProxyType(self._face_data)

    @property
    def linear_colors(self) -> NDArray[np.float32] | None:
        """`colors` as float32 RGBA in linear light: (V, 4) or (F, 3, 4)."""
        return self.shared(_linear_colors)

    @property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 3) least and greatest coordinates of the faces; of the vertices, if there are no faces."""
        return self.derived(mesh_bounds)

    @property
    def bounding_sphere(self) -> Sphere:
        """(center, radius) of the smallest sphere around the vertices that `bounds` holds."""
        return self.derived(_bounding_sphere)

    @property
    def area(self) -> float:
        """The total area of the faces."""
        return self.derived(_area)

    @property
    def volume(self) -> float:
        """The volume that a closed mesh encloses; negative if it is inside out."""
        return self.derived(_volume)

    def check(self) -> "Validity":
        """Whether the mesh is closed, manifold and oriented, and where it is not. Print it for a summary."""
        from veduta.geometry.validity import examine

        return self.derived(examine)

    def with_vertices(self, vertices: ArrayLike, *, normals: ArrayLike | None = None) -> "Mesh":
        """The same mesh with its vertices elsewhere, for the price of copying them.

        Normals and tangents are dropped, to be recomputed with the same edges kept sharp, unless new
        `normals` are given: one for each vertex.
        """
        points = checked_points("vertices", vertices, len(self.vertices))
        given = None if normals is None else checks.floats("normals", normals, points.shape, np.float32)
        return relative(self, vertices=points, normals=given, tangents=None)

    def transformed(self, matrix: ArrayLike) -> "Mesh":
        """The mesh under an affine 4×4 matrix, in float64. A mirror rewinds the faces to face out still."""
        affine = checks.affine("matrix", matrix)
        vertices, is_mirror = moved_vertices("transformed vertices", affine, self.vertices), mirrors(affine)
        if (tangents := self.tangents) is not None:
            signs = -tangents[..., 3:] if is_mirror else tangents[..., 3:]
            parts = unit_vectors(tangents[..., :3] @ affine[:3, :3].T), signs
            tangents = checks.read_only(np.concatenate(parts, axis=-1, dtype=np.float32))
        mesh = relative(
            self, vertices=vertices, normals=turned_normals(affine, self.normals), tangents=tangents
        )
        return mesh.rewound() if is_mirror else mesh

    def _relative(self, **changes: object) -> "Mesh":
        mesh, has_only_moved = object.__new__(Mesh), changes.keys() <= {"vertices", "normals", "tangents"}
        vars(mesh).update(
            vars(self), _original=(self._original or self) if has_only_moved else None, _derived={}
        )
        vars(mesh).update(changes)
        return mesh

    @property
    def is_original(self) -> bool:
        """For veduta itself: whether it is the first mesh of its family."""
        return self._original is None

    def shared(self, function: Callable[["Mesh"], T]) -> T:
        """Like `derived`, but computed once, from the first mesh, for all made from it by moving vertices."""
        return (self._original or self).derived(function)

    def __repr__(self) -> str:
        return f"<Mesh: {len(self.vertices)} vertices, {len(self.faces)} triangles>"

    def rewound(self) -> "Mesh":
        """For veduta itself: every face wound the other way, as a new family. Normals are not turned."""
        return relative(
            self,
            **{name: _rewind(getattr(self, name)) for name in ("normals", "uv", "uv1", "colors", "tangents")},
            faces=_swap_corners(self.faces),
            _polygons=None if self._polygons is None else self._polygons.reversed(),
        )


def relative(mesh: Mesh, /, **changes: object) -> Mesh:
    """A changed copy, of the same family if only what moves with vertices changes. Nothing is checked."""
    return mesh._relative(**changes)


def checked_points(name: str, value: ArrayLike, count: int | str) -> NDArray[Any]:
    """A finite, read-only (count, 3) copy: float32 if given so, otherwise float64."""
    values = checks.array(name, value, (count, 3))
    is_single = values.dtype.kind == "f" and values.itemsize == 4
    # Checking the copy is faster than checking a strided input, and leaves it no time to change.
    copy = None if isinstance(value, Unshared) else True
    points = np.array(values, np.float32 if is_single else np.float64, order="C", copy=copy)
    checks.finite(name, points)
    return checks.read_only(points)


def _crease_angle(smooth: object) -> float:
    if smooth is None:
        return DEFAULT_CREASE_ANGLE
    if isinstance(smooth, bool | np.bool_):
        return math.pi if smooth else 0.0
    return checks.number("smooth, an angle in radians,", smooth, 0, math.pi)


def _swap_corners(values: NDArray[Any]) -> NDArray[Any]:
    return checks.read_only(values.take((0, 2, 1), axis=1))


def _rewind(attribute: Any) -> Any:
    if isinstance(attribute, Linear):
        return Linear(_rewind(attribute.values))
    return _swap_corners(attribute) if attribute is not None and attribute.ndim == 3 else attribute


def _triangles_as_polygons(mesh: Mesh) -> Polygons:
    return rows_as_polygons(mesh.faces)


def _linear_colors(mesh: Mesh) -> NDArray[np.float32] | None:
    return None if mesh.colors is None else linear_rgba(mesh.colors)


def _used_vertices(mesh: Mesh) -> NDArray[np.intp] | None:
    return measures.used_rows(mesh.faces, len(mesh.vertices))


def used_vertices(mesh: Mesh) -> NDArray[Any]:
    """The positions of the vertices that faces use; of all, if there are no faces."""
    used = mesh.shared(_used_vertices)
    return mesh.vertices if used is None else mesh.vertices.take(used, 0)


def mesh_bounds(mesh: Mesh) -> NDArray[np.float64]:
    """What `Mesh.bounds` remembers."""
    return checks.read_only(measures.bounds(used_vertices(mesh)))


def _bounding_sphere(mesh: Mesh) -> Sphere:
    return sphere_around(used_vertices(mesh))


def _area(mesh: Mesh) -> float:
    return measures.area(mesh.vertices, mesh.faces)


def _volume(mesh: Mesh) -> float:
    return measures.volume(mesh.vertices, mesh.faces, apex=mesh.bounds.mean(axis=0))
