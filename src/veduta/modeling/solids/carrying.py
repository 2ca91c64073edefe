"""Giving the pieces of faces the attributes of the faces that they were cut from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.mesh import Mesh, relative
from veduta.geometry.normals import corner_normals
from veduta.geometry.transforms import unit_vectors
from veduta.geometry.welding import weld
from veduta.images import Linear, linear_to_srgb
from veduta.scene.materials import LIGHT_GREY
from veduta.simd import Array, Byte, Exact3, Int32, Single, cross, dot, kernel


def carry(
    meshes: Sequence[Mesh],
    vertices: NDArray[np.float64],
    faces: NDArray[np.int32],
    sources: NDArray[np.int32],
) -> Mesh:
    """A mesh of `faces`, each part of the face in `sources`, which counts through all the meshes' faces.

    What only some meshes have is zero on the others, and colour is light grey. Tangents are dropped.
    """
    is_computed = len({mesh.crease_angle for mesh in meshes}) == 1 and not _any_has(meshes, "normals")
    smooth = meshes[0].smooth if is_computed else None
    face_data = {name: rows[sources] for name, rows in _named_rows(meshes, "face_data", "faces").items()}
    vertex_data = _named_rows(meshes, "vertex_data", "vertices")
    if not len(faces) or (is_computed and not vertex_data and not _any_has(meshes, "uv", "uv1", "colors")):
        return Mesh(vertices, faces, smooth=smooth, face_data=face_data)

    pieces = _Pieces(meshes, vertices, faces, sources)
    attributes: dict[str, Any] = {
        name: pieces.blend(_at_corners(meshes, name, (0, 0)))
        for name in ("uv", "uv1")
        if _any_has(meshes, name)
    }
    if not is_computed:
        attributes["normals"] = _normals(meshes, pieces)
    if _any_has(meshes, "colors"):
        attributes["colors"] = _colors(meshes, pieces)
    if vertex_data:
        kept, faces, corners = pieces.split_vertices(faces)
        vertices = vertices[kept]
        vertex_data = {
            name: pieces.blend(rows[pieces.old_corners])[corners] for name, rows in vertex_data.items()
        }
    for name, values in attributes.items():
        if not isinstance(values, Linear):
            attributes[name] = checks.read_only(values.reshape(len(faces), 3, -1))
    # The attributes are blends of checked ones, and checking them again would take as long as making them.
    mesh = Mesh(vertices, faces, smooth=smooth, vertex_data=vertex_data, face_data=face_data)
    return relative(mesh, **attributes, _original=None)


class _Pieces:
    """Where each new corner lies in its old face. Most are old corners, whose values are only copied."""

    def __init__(
        self,
        meshes: Sequence[Mesh],
        vertices: NDArray[np.float64],
        faces: NDArray[np.int32],
        sources: NDArray[np.int32],
    ) -> None:
        points = np.concatenate([mesh.vertices for mesh in meshes], dtype=np.float64)
        self.starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])], dtype=np.int32)
        self.old_corners = np.concatenate(
            [mesh.faces.ravel() + start for mesh, start in zip(meshes, self.starts, strict=True)]
        )
        self.nearest, is_between = np.empty(faces.size, np.int32), np.empty(faces.size, np.uint8)
        self.facing = np.empty((len(faces), 3))
        _match_corners(
            points, self.old_corners, vertices, faces, sources, self.nearest, is_between, self.facing
        )
        self.between = np.flatnonzero(is_between.view(bool))
        self.around = 3 * sources[self.between // 3, None] + np.arange(3)
        self.weights = _barycentric(
            vertices[faces.ravel()[self.between]], points[self.old_corners[self.around]]
        )

    def blend(self, values: NDArray[Any]) -> NDArray[Any]:
        """A row for each new corner from one for each old. Labels come from the nearest corner."""
        result = values.take(self.nearest, axis=0)
        if values.dtype.kind in "fc":
            result[self.between] = np.einsum("nk,nk...->n...", self.weights, values[self.around])
        return result

    def split_vertices(self, faces: NDArray[np.int32]) -> tuple[NDArray[Any], ...]:
        """Part vertices whose corners differ in origin: (what each was, faces, a corner of each)."""
        origins = self.old_corners[self.nearest]
        origins[self.between] = -np.searchsorted(self.starts, origins[self.between], side="right")
        distinct, labels = weld(np.column_stack([faces.ravel(), origins]))
        corners = np.empty(len(distinct), np.intp)
        corners[labels] = np.arange(len(labels))
        return distinct[:, 0], labels.reshape(-1, 3), corners


def _any_has(meshes: Sequence[Mesh], *names: str) -> bool:
    return any(getattr(mesh, name) is not None for mesh in meshes for name in names)


def _at_corners(meshes: Sequence[Mesh], name: str, missing: Sequence[float] = ()) -> NDArray[Any]:
    """An attribute, with a row for each corner of all the meshes."""
    return np.concatenate([_per_corner(mesh, getattr(mesh, name), missing) for mesh in meshes])


def _per_corner(mesh: Mesh, values: NDArray[Any] | None, missing: Sequence[float] = ()) -> NDArray[Any]:
    if values is None:
        return np.tile(np.array(missing, np.float32), (mesh.faces.size, 1))
    return (
        values.take(mesh.faces.ravel(), axis=0) if values.ndim == 2 else values.reshape(-1, values.shape[2])
    )


def _named_rows(meshes: Sequence[Mesh], table: str, elements: str) -> dict[str, NDArray[Any]]:
    """Each named array over all the meshes. It is zero where a mesh has none like the first of its name."""
    tables: list[Mapping[str, NDArray[Any]]] = [getattr(mesh, table) for mesh in meshes]
    joined = {}
    for name in dict.fromkeys(name for each in tables for name in each):
        first = next(each[name] for each in tables if name in each)
        joined[name] = np.concatenate(
            [
                each[name]
                if name in each and each[name].shape[1:] == first.shape[1:]
                else np.zeros((len(getattr(mesh, elements)), *first.shape[1:]), first.dtype)
                for mesh, each in zip(meshes, tables, strict=True)
            ]
        )
    return joined


def _normals(meshes: Sequence[Mesh], pieces: _Pieces) -> NDArray[np.float32]:
    given = [corner_normals(mesh) if mesh.normals is None else mesh.normals for mesh in meshes]
    normals = pieces.blend(np.concatenate([_per_corner(*pair) for pair in zip(meshes, given, strict=True)]))
    normals[pieces.between] = unit_vectors(normals[pieces.between])
    _turn_to_the_front(normals, pieces.facing)
    return normals


def _colors(meshes: Sequence[Mesh], pieces: _Pieces) -> NDArray[Any] | Linear:
    """Blended in linear light, as they are drawn, and stored as the meshes store them if they agree."""
    light = pieces.blend(_at_corners(meshes, "linear_colors", LIGHT_GREY))
    given = [mesh.colors for mesh in meshes if mesh.colors is not None]
    encoded = [colors for colors in given if isinstance(colors, np.ndarray)]
    if len(encoded) < len(given):
        return Linear(checks.read_only(light.reshape(-1, 3, 4)))
    light[:, :3] = linear_to_srgb(light[:, :3])
    colors = light[:, : max(each.shape[-1] for each in encoded)].clip(0, 1)
    are_bytes = all(each.dtype.kind in "iu" and each.dtype != np.uint16 for each in encoded)
    return np.asarray(np.rint(colors * 255), np.uint8) if are_bytes else np.asarray(colors)


def _barycentric(points: NDArray[np.float64], triangles: NDArray[np.float64]) -> NDArray[np.float64]:
    """(N, 3) weights of corners, none negative; equal ones in a triangle without area."""
    arms = triangles - points[:, None]
    areas = np.linalg.norm(np.cross(arms[:, [1, 2, 0]], arms[:, [2, 0, 1]]), axis=2)
    areas[~areas.any(axis=1)] = 1
    return np.asarray(areas / areas.sum(axis=1, keepdims=True))


@kernel
def _match_corners(
    points: Array[Exact3],
    old_corners: Array[Int32],
    vertices: Array[Exact3],
    faces: Array[Int32],
    sources: Array[Int32],
    nearest: Array[Int32],
    is_between: Array[Byte],
    facing: Array[Exact3],
) -> None:
    for face in range(len(sources)):
        a = vertices[faces[3 * face]]
        facing[face] = cross(vertices[faces[3 * face + 1]] - a, vertices[faces[3 * face + 2]] - a)
        for corner in range(3 * face, 3 * face + 3):
            least = 1e308
            for old in range(3 * sources[face], 3 * sources[face] + 3):
                gap = points[old_corners[old]] - vertices[faces[corner]]
                if dot(gap, gap) < least:
                    least, nearest[corner] = dot(gap, gap), old
            is_between[corner] = 1 if least > 0 else 0


@kernel
def _turn_to_the_front(normals: Array[Single], facing: Array[Exact3]) -> None:
    """The wall of a hole is the cutter's surface, seen from within."""
    for face in range(len(facing)):
        agreement = 0.0
        for i in range(9 * face, 9 * face + 9, 3):
            agreement += dot(Exact3(normals[i], normals[i + 1], normals[i + 2]), facing[face])
        if agreement < 0:
            for i in range(9 * face, 9 * face + 9):
                normals[i] = -normals[i]
