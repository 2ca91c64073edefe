"""Passing coordinates to manifold3d and back, whose tolerances grow with the distance from the origin."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import measures
from veduta.geometry.topology import first_coincident

# As a share of the solid's size: just above manifold3d's own precision, so that it sees the gap too.
GAP = 2.0**-34


@dataclass(frozen=True)
class Frame:
    """Coordinates in which some solids are near the origin and about one unit across.

    Points go there and back without rounding: `unit` is a power of two, and `origin` is not zero only on
    an axis where all coordinates are within a factor of two of it.
    """

    origin: NDArray[np.float64]
    unit: float

    @classmethod
    def around(cls, points: NDArray[Any]) -> Self:
        low, high = measures.bounds(points)
        size, centre = float((high - low).max()), (low + high) / 2
        return cls(np.where(np.abs(centre) > 2 * size, centre, 0), 2.0 ** math.frexp(size)[1])

    def to_local(self, points: NDArray[Any]) -> NDArray[np.float64]:
        moved = points - self.origin if self.origin.any() else points
        return np.asarray(np.multiply(moved, 1 / self.unit, dtype=np.float64))

    def to_world(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        return points * self.unit + self.origin if self.origin.any() else points * self.unit

    def read(self, solid: Any) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int32]]:
        """A Manifold's vertices, no two of which coincide; its faces; and the faces that those came from."""
        mesh = solid.to_mesh64()
        vertices = self.to_world(np.asarray(mesh.vert_properties).reshape(-1, 3))
        faces = np.asarray(mesh.tri_verts, np.int32).reshape(-1, 3)
        part_twins(vertices, faces)
        return vertices, faces, np.asarray(mesh.face_id, np.int32)


def part_twins(vertices: NDArray[np.float64], faces: NDArray[np.int32]) -> None:
    """Draw coincident vertices a hair towards their own neighbours.

    Where solids only touch, each has its own vertex, and joining those would pinch the surface.
    """
    firsts = first_coincident(vertices)
    is_twin = firsts != np.arange(len(vertices))
    if not is_twin.any():
        return
    is_twin[firsts[is_twin]] = True
    rows, columns = np.nonzero(is_twin[faces])
    twins = faces[rows, columns]
    pulls = np.zeros_like(vertices)
    np.add.at(pulls, twins, (vertices[faces[rows]] - vertices[twins, None]).sum(axis=1))
    lengths = np.abs(pulls[is_twin]).max(axis=1, keepdims=True)
    low, high = box = measures.bounds(vertices)
    gap = max(GAP * (high - low).max(), 8 * np.spacing(np.abs(box).max()))
    # Each goes its own distance, since two may be drawn the same way.
    gaps = np.linspace(gap, 1.125 * gap, len(lengths))[:, None]
    vertices[is_twin] += pulls[is_twin] / np.where(lengths > 0, lengths, 1) * gaps
