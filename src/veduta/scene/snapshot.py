"""A scene at one moment, flattened into arrays. This is all that renderers and queries see of it."""

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.immutable import Derivable
from veduta.geometry.transforms import Matrix
from veduta.scene.lights import Light
from veduta.scene.materials import BaseMaterial


class Layout(Derivable):
    """What is drawn, apart from where: it stays the same object while only transforms change.

    There is one row for each visible node whose mesh has faces, depth first.

    Attributes:
        meshes, materials: each distinct object once, in order of first use. None is the default material.
        node_id: (N,) int32.
        mesh_index, material_index: (N,) int32 positions in those lists.
    """

    meshes: list[Mesh]
    materials: list[BaseMaterial | None]
    node_id: NDArray[np.int32]
    mesh_index: NDArray[np.int32]
    material_index: NDArray[np.int32]

    def __init__(self, ids: list[int], meshes: list[Mesh], materials: list[BaseMaterial | None]) -> None:
        """Takes one id, mesh and material for each row."""
        mesh_numbers: dict[Mesh, int] = {}
        material_numbers: dict[BaseMaterial | None, int] = {}
        mesh_index = [mesh_numbers.setdefault(mesh, len(mesh_numbers)) for mesh in meshes]
        material_index = [material_numbers.setdefault(each, len(material_numbers)) for each in materials]
        columns = checks.read_only(np.array([ids, mesh_index, material_index], np.int32))
        vars(self).update(
            meshes=list(mesh_numbers),
            materials=list(material_numbers),
            node_id=columns[0],
            mesh_index=columns[1],
            material_index=columns[2],
            _derived={},
        )


class Snapshot(Derivable):
    """A layout, and where everything is.

    Attributes:
        world_from_object: (N, 4, 4) float64, C-contiguous and finite, for the layout's rows.
        lights: (light, world_from_light) for each visible light, depth first.
    """

    layout: Layout
    world_from_object: NDArray[np.float64]
    lights: list[tuple[Light, Matrix]]

    def __init__(
        self, layout: Layout, world_from_object: NDArray[np.float64], lights: list[tuple[Light, Matrix]]
    ) -> None:
        vars(self).update(layout=layout, world_from_object=world_from_object, lights=lights, _derived={})
