"""Primitives that are drawn together."""

from typing import Any

import numpy as np

from veduta.pyrender.bounds import Bounded, Box, union
from veduta.pyrender.constants import GLTF
from veduta.pyrender.fields import Checked, Named, list_of, truth
from veduta.pyrender.material import Material
from veduta.pyrender.primitive import Primitive
from veduta.pyrender.trimeshes import primitive_from


class Mesh(Named, Bounded):
    """A list of primitives. Any number of nodes, scenes and renderers may share it."""

    primitives: Checked[list[Primitive]] = Checked(list_of(Primitive))
    is_visible = Checked(truth)

    def __init__(
        self, primitives: list[Primitive], name: object = None, weights: Any = None, is_visible: bool = True
    ) -> None:
        self.primitives, self.name, self.weights, self.is_visible = primitives, name, weights, is_visible

    @property
    def bounds(self) -> Box:
        return union(primitive.bounds for primitive in self.primitives if len(primitive.positions))

    @property
    def is_transparent(self) -> bool:
        return any(primitive.is_transparent for primitive in self.primitives)

    @staticmethod
    def from_points(
        points: Any, colors: Any = None, normals: Any = None, is_visible: bool = True, poses: Any = None
    ) -> "Mesh":
        """A point cloud, drawn with the renderer's `point_size`."""
        primitive = Primitive(points, normals, color_0=colors, mode=GLTF.POINTS, poses=poses)
        return Mesh([primitive], is_visible=is_visible)

    @staticmethod
    def from_trimesh(
        mesh: Any,
        material: Material | None = None,
        is_visible: bool = True,
        poses: Any = None,
        wireframe: bool = False,
        smooth: bool = True,
    ) -> "Mesh":
        """A copy of a `trimesh.Trimesh`, or of a list of them.

        Args:
            material: copied, and used in place of the mesh's own material and colours.
            poses: (N, 4, 4), to draw N instances.
            wireframe: replaces the material's own `wireframe`.
            smooth: whether to shade with the vertices' normals, or with the faces'.
        """
        smooth = truth("smooth", smooth)
        meshes = mesh if isinstance(mesh, list | tuple | set | np.ndarray) else [mesh]
        primitives = [primitive_from(each, material, poses, wireframe, smooth) for each in meshes]
        return Mesh(primitives, is_visible=is_visible)
