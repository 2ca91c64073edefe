"""Taking a mesh's attributes apart by corner, so that faces can be edited, and putting them together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh, PerCorner
from veduta.images import Linear

Attributes = dict[str, NDArray[Any]]


@dataclass
class Draft:
    """Faces being edited. They index `vertices`, which begin with those of `source`."""

    source: Mesh
    vertices: NDArray[Any]
    faces: NDArray[np.int32]
    origins: NDArray[np.intp]  # (F,) the face of `source` whose named data each has
    attributes: Attributes  # each (F, 3, n)

    @classmethod
    def of(cls, mesh: Mesh) -> "Draft":
        attributes = {
            name: values[mesh.faces] if values.ndim == 2 else values.copy()
            for name, values in _attributes(mesh).items()
        }
        return cls(mesh, mesh.vertices, mesh.faces.copy(), np.arange(len(mesh.faces)), attributes)

    def keep(self, is_kept: NDArray[np.bool_]) -> None:
        """Drop the other faces."""
        self.faces, self.origins = self.faces[is_kept], self.origins[is_kept]
        self.attributes = {name: values[is_kept] for name, values in self.attributes.items()}

    def turn(self, is_turned: NDArray[np.bool_]) -> None:
        """Wind faces the other way, and turn those of their normals that then point backwards."""
        for values in (self.faces, *self.attributes.values()):
            values[is_turned] = values[is_turned][:, (0, 2, 1)]
        if (normals := self.attributes.get("normals")) is not None:
            fronts = area_vectors(self.vertices, self.faces)
            is_backward = is_turned[:, None] & (np.einsum("fki,fi->fk", normals, fronts) < 0)
            normals[is_backward] *= -1
            if "tangents" in self.attributes:
                self.attributes["tangents"][is_backward, 3] *= -1

    def finish(self, kept: NDArray[np.intp], like: NDArray[np.intp]) -> Mesh:
        """A mesh of the `kept` vertices, which have the named data of those of the source in `like`."""
        numbers = np.empty(len(self.vertices), np.int32)
        numbers[kept] = np.arange(len(kept))
        faces, given = numbers[self.faces], _attributes(self.source)
        attributes: dict[str, Any] = {}
        for name, values in self.attributes.items():
            # What was per vertex stays so, unless the corners at some vertex now differ.
            is_shared = given[name].ndim == 2 and np.array_equal(given[name][like][faces], values)
            rows = given[name][like] if is_shared else values.reshape(-1, values.shape[-1])
            encoded = Linear(rows) if isinstance(getattr(self.source, name), Linear) else rows
            attributes[name] = encoded if is_shared else PerCorner(encoded)
        return Mesh(
            self.vertices[kept],
            faces,
            smooth=self.source.smooth,
            vertex_data={name: values[like] for name, values in self.source.vertex_data.items()},
            face_data={name: values[self.origins] for name, values in self.source.face_data.items()},
            **attributes,
        )


def area_vectors(vertices: NDArray[Any], faces: NDArray[Any]) -> NDArray[np.float64]:
    """(F, 3) normals that are as long as their faces' areas."""
    a, b, c = vertices.take(faces.T, axis=0).astype(np.float64, copy=False)
    return np.cross(b - a, c - a) / 2


def _attributes(mesh: Mesh) -> Attributes:
    found = {name: getattr(mesh, name) for name in ("normals", "uv", "uv1", "colors", "tangents")}
    return {
        name: values.values if isinstance(values, Linear) else values
        for name, values in found.items()
        if values is not None
    }
