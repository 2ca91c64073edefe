"""A mesh's attributes on their way through subdivision."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.attributes import PerCorner
from veduta.geometry.corners import triangle_corners
from veduta.geometry.mesh import Mesh
from veduta.geometry.transforms import unit_vectors
from veduta.images import Linear, linear_to_srgb
from veduta.modeling.refining.cages import Cage
from veduta.modeling.refining.splitting import Split

Table = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Cargo:
    """Arrays by name, with a row for each vertex, corner or face of a cage."""

    on_vertices: Table
    on_corners: Table
    vertex_data: Table
    face_data: Table

    def after(self, split: Split) -> "Cargo":
        return Cargo(
            {name: split.vertex_values(values) for name, values in self.on_vertices.items()},
            {name: split.corner_values(values) for name, values in self.on_corners.items()},
            {name: split.vertex_values(values) for name, values in self.vertex_data.items()},
            {name: split.face_values(values) for name, values in self.face_data.items()},
        )

    def bytes_per_face(self) -> float:
        """About what each triangle or quad of the result carries."""
        shares = (self.on_vertices, 1), (self.on_corners, 6), (self.vertex_data, 1), (self.face_data, 2)
        return sum(rows * values[:1].nbytes for table, rows in shares for values in table.values())

    def arguments(self, source: Mesh) -> dict[str, Any]:
        """What `Mesh` takes, with colours in the form that `source` has them."""
        result: dict[str, Any] = {"vertex_data": self.vertex_data, "face_data": self.face_data}
        for name, values in self.on_vertices.items():
            result[name] = _finished(name, values, source)
        for name, values in self.on_corners.items():
            result[name] = PerCorner(_finished(name, values, source))
        return result


def cargo_of(mesh: Mesh, cage: Cage, keeps_shape: bool) -> Cargo:
    """What a mesh carries on its triangles' or polygons' cage. Normals last only if the shape does."""
    # Colours blend in linear light, as they do when they are drawn.
    attributes = {"uv": mesh.uv, "uv1": mesh.uv1, "colors": mesh.linear_colors}
    if keeps_shape:
        attributes["normals"] = None if mesh.normals is None else unit_vectors(mesh.normals)
        attributes["tangents"] = mesh.tangents
    given = {name: values for name, values in attributes.items() if values is not None}
    on_corners = {
        name: values.reshape(-1, values.shape[2]) for name, values in given.items() if values.ndim == 3
    }
    face_data = mesh.face_data
    if len(cage.corners) != mesh.faces.size:
        first_triangles = cage.starts[:-1] - 2 * np.arange(len(cage.starts) - 1)
        face_data = {name: values[first_triangles] for name, values in face_data.items()}
        if on_corners:
            rows = triangle_corners(mesh)
            on_corners = {name: values.take(rows, 0) for name, values in on_corners.items()}
    on_vertices = {name: values for name, values in given.items() if values.ndim == 2}
    return Cargo(on_vertices, on_corners, mesh.vertex_data, face_data)


def _finished(name: str, values: NDArray[Any], source: Mesh) -> NDArray[Any] | Linear:
    if name == "normals":
        return unit_vectors(values)
    if name == "tangents":
        return np.column_stack([unit_vectors(values[:, :3]), np.where(values[:, 3] < 0, -1, 1)])
    if name != "colors" or source.colors is None:
        return values
    if isinstance(source.colors, Linear):
        return Linear(values[:, : source.colors.values.shape[-1]])
    encoded = np.column_stack([linear_to_srgb(values[:, :3]), values[:, 3 : source.colors.shape[-1]]]).clip(
        0, 1
    )
    dtype = source.colors.dtype
    if dtype in (np.uint8, np.uint16):
        return np.asarray(np.rint(encoded * np.iinfo(dtype).max), dtype)
    return np.asarray(encoded, dtype if dtype.kind == "f" else np.float32)
