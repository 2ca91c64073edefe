"""A mesh's attributes with one row for each vertex, which is glTF's only layout."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.normals import corner_normals
from veduta.geometry.tangents import corner_tangents
from veduta.geometry.topology import first_equal
from veduta.geometry.transforms import unit_vectors
from veduta.scene import Morph

Arrays = dict[str, NDArray[Any]]

_UNIT_TOLERANCE = 1e-5  # on a squared length


class Split(NamedTuple):
    """A mesh's vertices, in order, each repeated as often as its corners differ."""

    faces: NDArray[Any]
    vertices: NDArray[Any] | slice  # for each new vertex, the old one
    corners: NDArray[Any] | None  # and a corner that has it; None if no attribute is per corner

    def rows(self, values: NDArray[Any]) -> NDArray[Any]:
        """A (V, n) or (F, 3, n) attribute, for the new vertices."""
        if values.ndim == 3 and self.corners is not None:
            return values.reshape(-1, values.shape[2]).take(self.corners, axis=0)
        return values[self.vertices]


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
    """The fewest vertices that give every corner its own attributes."""
    per_corner = [each.reshape(mesh.faces.size, -1) for each in attributes.values() if each.ndim == 3]
    if not per_corner:
        return Split(mesh.faces, slice(None), None)
    vertex = mesh.faces.ravel()
    firsts = first_equal(np.column_stack([vertex, *((each + 0).view(np.int32) for each in per_corner)]))
    corners = np.flatnonzero(firsts == np.arange(len(firsts)))
    corners = corners[np.argsort(vertex[corners], kind="stable")]
    numbers = np.empty(len(firsts), np.int32)
    numbers[corners] = np.arange(len(corners))
    return Split(numbers.take(firsts).reshape(-1, 3), vertex[corners], corners)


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
    result = np.array(values, np.float32)
    vectors = result[:, :3]
    if (is_wrong := np.abs(_squared_lengths(vectors) - 1) > _UNIT_TOLERANCE).any():
        scaled = unit_vectors(vectors[is_wrong].astype(np.float64))
        vectors[is_wrong] = np.where(scaled.any(axis=1, keepdims=True), scaled, (1, 0, 0))
    if result.shape[1] == 4:
        result[:, 3] = np.where(result[:, 3] < 0, -1, 1)
    return result


def _squared_lengths(vectors: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.einsum("...i,...i", vectors, vectors))
