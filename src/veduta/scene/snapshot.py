"""A scene at one moment, flattened into arrays. This is all that renderers and queries see of it."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Lines, Mesh, PointCloud
from veduta.geometry.base import Geometry
from veduta.geometry.immutable import Derivable
from veduta.geometry.lines import used_points
from veduta.geometry.mesh import used_vertices
from veduta.geometry.transforms import Matrix
from veduta.scene.colormaps import ColorMapped
from veduta.scene.lights import Light
from veduta.scene.materials import BaseMaterial, Material, Phong
from veduta.scene.volumes import PlacedVolume, VolumeMaterial

T = TypeVar("T")

#: A node's id, geometry and material.
Row = tuple[int, Geometry, BaseMaterial | None]
#: Says whether a row of a layout belongs to a subset.
RowTest = Callable[[Geometry, BaseMaterial | None], bool]

# Unlit, a mesh's light grey would be lost on white. This grey shows on white and on black.
INK, OWN_COLORS = Material(0.15, unlit=True), Material(unlit=True)


class Layout(Derivable):
    """What is drawn, apart from where: it stays the same object while only transforms change.

    There is one row for each visible node whose geometry is neither empty nor a volume, depth first.

    Attributes:
        geometries, materials: each distinct object once, in order of first use. None is the default material.
        node_id: (N,) int32.
        mesh_index, material_index: (N,) int32 positions in those lists.
        meshes: the geometries that are meshes. In the layout of `Snapshot.surfaces`, that is all of them.
        has_marks: whether there are points or lines.
    """

    geometries: list[Geometry]
    meshes: list[Mesh]
    materials: list[BaseMaterial | None]
    node_id: NDArray[np.int32]
    mesh_index: NDArray[np.int32]
    material_index: NDArray[np.int32]
    has_marks: bool
    _subsets: "dict[RowTest, tuple[Layout, NDArray[np.intp]] | None]"

    def __init__(
        self, ids: Sequence[int], geometries: Sequence[Geometry], materials: Sequence[BaseMaterial | None]
    ) -> None:
        """Takes one id, geometry and material for each row."""
        distinct, mesh_index = _numbered(geometries)
        distinct_materials, material_index = _numbered(materials)
        meshes = [geometry for geometry in distinct if isinstance(geometry, Mesh)]
        has_marks = len(meshes) < len(distinct)
        if has_marks or any(isinstance(each, ColorMapped | VolumeMaterial) for each in distinct_materials):
            pairs = list(zip(geometries, materials, strict=True))
            drawn_with = {pair: _drawn_with(*pair) for pair in set(pairs)}
            distinct_materials, material_index = _numbered([drawn_with[pair] for pair in pairs])
        vars(self).update(
            geometries=distinct,
            meshes=meshes,
            materials=distinct_materials,
            node_id=checks.read_only(np.fromiter(ids, np.int32, len(ids))),
            mesh_index=mesh_index,
            material_index=material_index,
            has_marks=has_marks,
            _subsets={},
            _derived={},
        )

    @staticmethod
    def of_rows(rows: Sequence[Row]) -> "Layout":
        return Layout([row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows])

    def rows(self) -> list[Row]:
        columns = zip(
            *(c.tolist() for c in (self.node_id, self.mesh_index, self.material_index)), strict=True
        )
        return [(node, self.geometries[shape], self.materials[material]) for node, shape, material in columns]

    def subset(self, keeps: RowTest) -> "tuple[Layout, NDArray[np.intp]] | None":
        """The layout of the rows that pass a test, and their positions in this one; None if all do."""
        if keeps not in self._subsets:
            # Instances repeat a few pairs of geometry and material, so each pair is tested once.
            kinds, found = len(self.materials), None
            pairs = (self.mesh_index.astype(np.int64) * kinds + self.material_index).tolist()
            failing = {
                pair
                for pair in set(pairs)
                if not keeps(self.geometries[pair // kinds], self.materials[pair % kinds])
            }
            if failing:
                kept = np.array([row for row, pair in enumerate(pairs) if pair not in failing], np.intp)
                geometries = [self.geometries[index] for index in self.mesh_index.take(kept).tolist()]
                materials = [self.materials[index] for index in self.material_index.take(kept).tolist()]
                found = Layout(self.node_id.take(kept).tolist(), geometries, materials), kept
            self._subsets.setdefault(keeps, found)
        return self._subsets[keeps]


class Snapshot(Derivable):
    """A layout, and where everything is.

    Attributes:
        world_from_object: (N, 4, 4) float64, C-contiguous and finite, for the layout's rows.
        lights: (light, world_from_light) for each visible light, depth first.
        volumes: the visible ones, depth first. They are no part of the layout, nor of any subset.
    """

    layout: Layout
    world_from_object: NDArray[np.float64]
    lights: list[tuple[Light, Matrix]]
    volumes: Sequence[PlacedVolume]
    _subsets: "dict[RowTest, Snapshot]"

    def __init__(
        self,
        layout: Layout,
        world_from_object: NDArray[np.float64],
        lights: list[tuple[Light, Matrix]],
        volumes: Sequence[PlacedVolume] = (),
    ) -> None:
        vars(self).update(
            layout=layout,
            world_from_object=world_from_object,
            lights=lights,
            volumes=volumes,
            _subsets={},
            _derived={},
        )

    @property
    def surfaces(self) -> "Snapshot":
        """Without points and lines."""
        return self.subset(_is_mesh) if self.layout.has_marks else self

    @property
    def boxed(self) -> "Snapshot":
        """With the corners of each volume as a row of points: for measuring, not for drawing."""
        return self.derived(_boxed) if self.volumes else self

    def subset(self, keeps: RowTest) -> "Snapshot":
        """The rows for which `keeps(geometry, material)` holds, and all the lights; itself if that is all.

        The test is the key of a cache, so pass one defined at module level. The subset's layout stays the
        same object for as long as this snapshot's does.
        """
        if (found := self.layout.subset(keeps)) is None:
            return self
        if keeps not in self._subsets:
            layout, rows = found
            matrices = checks.read_only(self.world_from_object.take(rows, axis=0))
            self._subsets.setdefault(keeps, Snapshot(layout, matrices, self.lights))
        return self._subsets[keeps]


def drawn_points(geometry: Geometry) -> NDArray[Any]:
    """(N, 3): the vertices of a geometry that it draws."""
    if isinstance(geometry, Mesh):
        return used_vertices(geometry)
    if isinstance(geometry, Lines):
        return used_points(geometry)
    return checks.instance("geometry", geometry, PointCloud).points


def _numbered(items: Sequence[T]) -> tuple[list[T], NDArray[np.int32]]:
    """Each distinct item once, in order of first use, and every item's position among those."""
    distinct = list(dict.fromkeys(items))
    if len(distinct) == 1:
        return distinct, checks.read_only(np.zeros(len(items), np.int32))
    numbers = {item: number for number, item in enumerate(distinct)}
    return distinct, checks.read_only(np.fromiter(map(numbers.__getitem__, items), np.int32, len(items)))


def _boxed(snapshot: Snapshot) -> Snapshot:
    rows = [(each.node_id, each.volume.derived(_corners), None) for each in snapshot.volumes]
    matrices = np.concatenate(
        [snapshot.world_from_object, [each.world_from_object for each in snapshot.volumes]]
    )
    return Snapshot(Layout.of_rows([*snapshot.layout.rows(), *rows]), matrices, snapshot.lights)


def _corners(geometry: Geometry) -> PointCloud:
    return PointCloud(np.array(list(itertools.product(*geometry.bounds.T))))


def _drawn_with(geometry: Geometry, material: BaseMaterial | None) -> BaseMaterial | None:
    """The material that a node's own stands for."""
    if isinstance(material, VolumeMaterial):
        raise ValueError(f"a VolumeMaterial is for volumes, but its node's geometry is {geometry!r}")
    if isinstance(material, ColorMapped):
        return material.bound_to(geometry)
    if isinstance(geometry, Mesh):
        return material
    if isinstance(material, Phong) and material.shading != "phong":  # marks have no corners or faces to light
        return material.replace(shading="phong")
    if material is None and getattr(geometry, "normals", None) is None:
        return INK if getattr(geometry, "colors", None) is None else OWN_COLORS
    return material


def _is_mesh(geometry: Geometry, material: BaseMaterial | None) -> bool:
    return isinstance(geometry, Mesh)
