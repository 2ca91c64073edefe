"""A mesh's attributes with one row for each vertex, which is glTF's only layout."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.normals import corner_normals
from veduta.geometry.tangents import corner_tangents
from veduta.scene import Morph
from veduta.simd import Array, Int32, Single, after, inlined, kernel, sqrt

Arrays = dict[str, NDArray[Any]]

_UNIT_TOLERANCE = 1e-5  # on a squared length
# So many kinds of corner at a vertex are told apart, which keeps the work linear at the tip of a cone.
_MOST_KINDS = 32


class Split(NamedTuple):
    """A mesh's vertices, in order, each repeated as often as its corners differ."""

    faces: NDArray[Any]
    vertices: NDArray[Any] | None = (
        None  # for each new vertex, the old one; None if no attribute is per corner
    )
    corners: NDArray[Any] | None = None  # and a corner that has it

    def rows(self, values: NDArray[Any]) -> NDArray[Any]:
        """A (V, n) or (F, 3, n) attribute, for the new vertices."""
        if values.ndim == 3 and self.corners is not None:
            return values.reshape(-1, values.shape[2]).take(self.corners, axis=0)
        return values if self.vertices is None else values.take(self.vertices, axis=0)


def mesh_attributes(mesh: Mesh, tangent_set: int | None) -> Arrays:
    """All but positions, per vertex or per corner. Tangents are made for `tangent_set`, if there are none."""
    tangents = mesh.tangents
    if tangents is None and tangent_set is not None:
        tangents = corner_tangents(mesh, tangent_set)
    normals = mesh.normals
    if normals is None:
        # glTF shades a mesh without normals flat, and ignores its tangents.
        normals = None if mesh.crease_angle == 0 and tangents is None else corner_normals(mesh)
    elif not _squared_lengths(normals).all():
        normals = corner_normals(mesh)
    given = {
        "NORMAL": normals,
        "TANGENT": tangents,
        "TEXCOORD_0": mesh.uv,
        "TEXCOORD_1": mesh.uv1,
        "COLOR_0": mesh.linear_colors,
    }
    return {key: values for key, values in given.items() if values is not None}


def split(mesh: Mesh, attributes: Arrays) -> Split:
    """Vertices enough to give every corner its own attributes."""
    if not (per_corner := [each for each in attributes.values() if each.ndim == 3]):
        return Split(mesh.faces)
    values = per_corner[0] if len(per_corner) == 1 else np.concatenate(per_corner, axis=2)
    faces, vertices, corners = np.empty((3, mesh.faces.size), np.int32)
    latest, starts = np.zeros((2, len(mesh.vertices)), np.int32)
    count = _split(mesh.faces, values, latest, starts, faces, vertices, corners)
    return Split(faces.reshape(-1, 3), vertices[:count], corners[:count])


@kernel
def _split(
    given: Array[Int32],
    values: Array[Single],
    latest: Array[Int32],
    starts: Array[Int32],
    faces: Array[Int32],
    vertices: Array[Int32],
    corners: Array[Int32],
) -> int:
    """Fill the last three, and return the number of new vertices. `latest` and `starts` come zeroed."""
    # First list each vertex's unlike corners, counted from 1, and give each corner its place in that list.
    width, earlier, places = len(values) // len(given), corners, faces
    for corner in range(len(given)):
        vertex, own = given[corner], after(values, width * corner)
        other, tries = latest[vertex], _MOST_KINDS
        while other and tries and not _are_equal(own, after(values, width * (other - 1)), width):
            other, tries = earlier[other - 1], tries - 1
        if other and tries:
            places[corner] = places[other - 1]
        else:
            places[corner], earlier[corner], latest[vertex] = starts[vertex], latest[vertex], corner + 1
            starts[vertex] += 1
    count = 0
    for vertex in range(len(starts)):
        starts[vertex], count = count, count + starts[vertex]
    for corner in range(len(given)):
        new = starts[given[corner]] + places[corner]
        faces[corner], vertices[new], corners[new] = new, given[corner], corner
    return count


@inlined
def _are_equal(a: Array[Single], b: Array[Single], width: int) -> bool:
    i = 0
    while i < width and a[i] == b[i]:
        i += 1
    return i == width


def morph_targets(mesh: Mesh, morph: Morph, attributes: Arrays, layout: Split) -> list[Arrays]:
    """Each target's offsets. `attributes` are those of `mesh_attributes`."""
    targets = [{"POSITION": layout.rows(offsets)} for offsets in morph.positions]
    for key, base, offsets in (
        ("NORMAL", mesh.normals, morph.normals),
        ("TANGENT", mesh.tangents, morph.tangents),
    ):
        if base is not None and offsets is not None:
            # The vectors that they are added to are written at unit length.
            lengths = np.sqrt(_squared_lengths(layout.rows(base)[:, :3]))[:, None]
            for target, each in zip(targets, offsets, strict=True):
                target[key] = layout.rows(each) / np.where(lengths > 0, lengths, 1)
    if mesh.normals is None and "NORMAL" in attributes:  # computed normals follow the shape
        normals = layout.rows(attributes["NORMAL"])
        for target, each in zip(targets, morph.positions, strict=True):
            target["NORMAL"] = layout.rows(corner_normals(mesh.with_vertices(mesh.vertices + each))) - normals
    return targets


def unit_directions(values: NDArray[Any]) -> NDArray[Any]:
    """(N, 3) normals or (N, 4) tangents as glTF wants them: of unit length, and with signs of ±1."""
    result = np.array(values, np.float32, order="C")
    _make_unit(result, result.shape[1])
    return result


@kernel
def _make_unit(values: Array[Single], width: int) -> None:
    for first in range(0, len(values), width):
        row = after(values, first)
        squared = row[0] * row[0] + row[1] * row[1] + row[2] * row[2]
        if squared == 0:
            row[0] = 1
        elif abs(squared - 1) > _UNIT_TOLERANCE:
            for axis in range(3):
                row[axis] /= sqrt(squared)
        if width == 4:
            row[3] = -1 if row[3] < 0 else 1


def _squared_lengths(vectors: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.einsum("...i,...i", vectors, vectors))
