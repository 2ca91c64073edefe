"""Vertices, how they are joined, and their material."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.pyrender.bounds import Bounded, Box, box_around, placed
from veduta.pyrender.constants import GLTF, BufFlags
from veduta.pyrender.fields import Checked, defaulting, finite, optional
from veduta.pyrender.material import Material, MetallicRoughnessMaterial
from veduta.pyrender.utils import format_color_array

Floats = NDArray[np.float32]

_BUFFER_FLAGS = {
    "normals": BufFlags.NORMAL,
    "tangents": BufFlags.TANGENT,
    "texcoord_0": BufFlags.TEXCOORD_0,
    "texcoord_1": BufFlags.TEXCOORD_1,
    "color_0": BufFlags.COLOR_0,
    "joints_0": BufFlags.JOINTS_0,
    "weights_0": BufFlags.WEIGHTS_0,
}


def _floats(name: str, value: Any, shape: tuple[int | str, ...]) -> Floats:
    """The caller's own array, if it is already contiguous float32."""
    with np.errstate(over="ignore"):  # What has diverged beyond float32 is not drawn, like NaN.
        return np.ascontiguousarray(checks.array(name, value, shape), np.float32)


def _per_vertex(width: int) -> Checked[Floats | None]:
    def rule(name: str, value: Any, positions: Floats) -> Floats:
        return _floats(name, value, (len(positions), width))

    return Checked(optional(rule), "positions")


def _texcoords(name: str, value: Any, positions: Floats) -> Floats:
    """A third coordinate, which OBJ files may have, is dropped."""
    rows = checks.array(name, value, (len(positions), "2 or more"))
    return _floats(name, rows[:, :2], (len(positions), 2))


def _colors(name: str, value: Any, positions: Floats) -> Floats:
    return format_color_array(value, (len(positions), 4), name)


def _indices(name: str, value: Any) -> NDArray[np.int32]:
    indices = checks.integers(name, value)
    indices.flags.writeable = True
    return indices


def _material(name: str, value: Any) -> Material:
    return MetallicRoughnessMaterial() if value is None else checks.instance(name, value, Material)


def _mode(name: str, value: Any) -> int:
    return checks.integer(name, int(finite(name, value)), GLTF.POINTS, GLTF.TRIANGLE_FAN)


def _poses(name: str, value: Any) -> Floats:
    poses = checks.array(name, value)
    return _floats(name, poses[None] if poses.ndim == 2 else poses, ("N", 4, 4))


class Primitive(Bounded):
    """Points, lines or triangles, as `mode` says. Its arrays may be edited in place, or replaced.

    It is drawn once at each of `poses`, within its node. Texture coordinates have v pointing up.
    As in pyrender, `joints_0`, `weights_0` and `targets` are kept but change nothing.
    """

    positions = Checked(lambda name, value: _floats(name, value, ("V", 3)))
    normals = _per_vertex(3)
    tangents = _per_vertex(4)
    texcoord_0 = Checked(optional(_texcoords), "positions")
    texcoord_1 = _per_vertex(2)
    color_0 = Checked(optional(_colors), "positions")
    indices = Checked(optional(_indices))
    material = Checked(_material)
    mode = Checked(defaulting(_mode, GLTF.TRIANGLES))
    poses = Checked(optional(_poses))

    def __init__(
        self,
        positions: Any,
        normals: Any = None,
        tangents: Any = None,
        texcoord_0: Any = None,
        texcoord_1: Any = None,
        color_0: Any = None,
        joints_0: Any = None,
        weights_0: Any = None,
        indices: Any = None,
        material: Material | None = None,
        mode: int | None = None,
        targets: Any = None,
        poses: Any = None,
    ) -> None:
        self.positions, self.normals, self.tangents = positions, normals, tangents
        self.texcoord_0, self.texcoord_1, self.color_0 = texcoord_0, texcoord_1, color_0
        self.joints_0, self.weights_0, self.targets = joints_0, weights_0, targets
        self.indices, self.material, self.mode, self.poses = indices, material, mode, poses

    @property
    def bounds(self) -> Box:
        box = box_around(self.positions)
        return box if self.poses is None else placed(box, self.poses)

    @property
    def buf_flags(self) -> int:
        return sum(flag for name, flag in _BUFFER_FLAGS.items() if getattr(self, name) is not None)

    @property
    def is_transparent(self) -> bool:
        has_alpha = self.color_0 is not None and bool((self.color_0[:, 3] != 1).any())
        return has_alpha or self.material.is_transparent

    def delete(self) -> None:
        """There are no OpenGL buffers to free."""
