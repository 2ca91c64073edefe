"""A place in the scene's tree, which may hold a mesh, a camera and a light."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.pyrender.camera import Camera
from veduta.pyrender.fields import Checked, Matrix, Named, instance_of, list_of, optional
from veduta.pyrender.light import Light
from veduta.pyrender.mesh import Mesh
from veduta.scene.animation.trs import TRS_PARTS, matrix_of, trs_of

_IDENTITY = checks.read_only(np.eye(4))


class Node(Named):
    """Its pose within its parent is `matrix`, or else translation × rotation × scale.

    As in pyrender, the translation is a view of the caller's array, and edits to that array count
    until `matrix` is first read. Programs depend on this: VIBE's three lights share one position.
    """

    camera: Checked[Camera | None] = Checked(optional(instance_of(Camera)))
    mesh: Checked[Mesh | None] = Checked(optional(instance_of(Mesh)))
    light: Checked[Light | None] = Checked(optional(instance_of(Light)))
    children: "Checked[list[Node]]" = Checked(lambda name, value: list_of(Node)(name, value))

    def __init__(
        self,
        name: object = None,
        camera: Camera | None = None,
        children: "list[Node] | None" = None,
        skin: Any = None,
        matrix: Any = None,
        mesh: Mesh | None = None,
        rotation: Any = None,
        scale: Any = None,
        translation: Any = None,
        weights: Any = None,
        light: Light | None = None,
    ) -> None:
        self.name, self.camera, self.mesh, self.light = name, camera, mesh, light
        self.children = [] if children is None else children
        self.skin, self.weights = skin, weights
        # The last matrix that was assigned. It stays whole, shear and all, while its parts are unchanged.
        self._given: Matrix = _IDENTITY
        self._parts: dict[str, NDArray[Any]] = {}  # rotation and scale, once either is read or assigned
        self._as_given: list[float] = []  # those parts as they were found in `_given`
        self._matrix: Any = None  # the pose, once it is read; or the array given to `Scene.set_pose`
        if matrix is not None:
            self.matrix = matrix
            return
        self.translation = np.zeros(3) if translation is None else translation
        if rotation is not None:
            self.rotation = rotation
        if scale is not None:
            self.scale = scale

    @property
    def matrix(self) -> Matrix:
        """A copy of the pose."""
        if self._matrix is None:
            self._matrix = self._composed()
        return np.array(self._matrix, np.float64)

    @matrix.setter
    def matrix(self, value: Any) -> None:
        matrix = checks.array("matrix", value, (4, 4))
        if not math.dist(last_row := matrix[3].tolist(), (0, 0, 0, 1)) <= 2e-5:
            raise ValueError(f"matrix must have [0, 0, 0, 1] as its last row, got {last_row}")
        self._given, self._parts = matrix.astype(np.float64), {}
        self.translation = matrix[:3, 3]

    @property
    def translation(self) -> NDArray[Any]:
        return self._translation

    @translation.setter
    def translation(self, value: Any) -> None:
        self._translation, self._matrix = checks.array("translation", value, (3,)), None

    @property
    def rotation(self) -> NDArray[Any]:
        """A unit quaternion (x, y, z, w)."""
        return self._split()["rotation"]

    @rotation.setter
    def rotation(self, value: Any) -> None:
        quaternion = checks.array("rotation", value, (4,))
        if not abs((length := math.hypot(*quaternion)) - 1) <= 1e-3:
            raise ValueError(f"rotation must be a unit quaternion (x, y, z, w), but its length is {length:g}")
        self._split()["rotation"], self._matrix = quaternion, None

    @property
    def scale(self) -> NDArray[Any]:
        """A factor for each axis. A mirrored matrix has a negative one along X."""
        return self._split()["scale"]

    @scale.setter
    def scale(self, value: Any) -> None:
        self._split()["scale"], self._matrix = checks.array("scale", value, (3,)), None

    def _split(self) -> dict[str, NDArray[Any]]:
        if not self._parts:
            trs = trs_of(self._given)
            self._parts = {name: trs[TRS_PARTS[name]] for name in ("rotation", "scale")}
            self._as_given = trs[3:].tolist()
        return self._parts

    def _composed(self) -> Matrix:
        if self._parts and (parts := [*self.rotation, *self.scale]) != self._as_given:
            return matrix_of(np.array([*self.translation, *parts], np.float64))
        matrix = _IDENTITY.copy()
        matrix[:3, :3], matrix[:3, 3] = self._given[:3, :3], self.translation
        return matrix
