"""`LevelsOfDetail`: a mesh that carries coarser versions of itself."""

from collections.abc import Sequence
from typing import NamedTuple

from veduta.geometry import Mesh
from veduta.geometry.mesh import relative


class Level(NamedTuple):
    """A coarser version of a mesh."""

    mesh: Mesh
    error: float  # how far it lies from the full mesh, in that one's units


class LevelsOfDetail(Mesh):
    """The full mesh to everything but the rasterizer, which may draw a coarser level in its place.

    `modeling.levels_of_detail` makes one. Meshes made from it by `with_vertices` or `transformed` are plain.

    Attributes:
        levels: the coarser versions, with ever fewer faces and no smaller errors.
        pixels: the most that a level's error may measure in the picture, for that level to be drawn.
    """

    levels: tuple[Level, ...]
    pixels: float

    def __init__(self, mesh: Mesh, levels: Sequence[Level], pixels: float) -> None:
        vars(self).update(vars(relative(mesh)), levels=tuple(levels), pixels=pixels)

    def _relative(self, **changes: object) -> Mesh:
        mesh = super()._relative(**changes)
        del vars(mesh)["levels"], vars(mesh)["pixels"]
        return mesh

    def __repr__(self) -> str:
        counts = ", ".join(str(len(mesh.faces)) for mesh in (self, *(level.mesh for level in self.levels)))
        return f"<LevelsOfDetail: {counts} triangles>"
