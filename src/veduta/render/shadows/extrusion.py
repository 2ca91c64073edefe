"""The closed surface around a shadow: a near cap, a far one, and walls that stand on the silhouette."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.render.shadows.lamps import Values
from veduta.render.shadows.rims import Joined, rim
from veduta.simd import (
    INFINITY,
    Array,
    Exact3,
    Exact4,
    Int32,
    Struct,
    cross,
    dot,
    kernel,
    largest,
    maximum,
    minimum,
    sqrt,
)

# A face that is nearer to a lamp than this share of the volume's length is taken to be that far.
_NEAREST = 1e-6


class Shell(NamedTuple):
    """Faces that look out of a shadow."""

    vertices: Values  # (V, 3)
    faces: NDArray[np.int32]  # (F, 3)
    times: NDArray[np.int32]  # (F,): how often each counts; negative for one that is turned over

    def to_mesh(self) -> Mesh:
        parts = [
            self.faces.take(np.flatnonzero(sign * self.times >= least), axis=0)[:, ::sign]
            for least in range(1, int(np.abs(self.times).max(initial=1)) + 1)
            for sign in (1, -1)
        ]
        faces, is_used = np.concatenate(parts), np.zeros(len(self.vertices), bool)
        is_used[faces] = True
        numbers = is_used.cumsum(dtype=np.int32) - 1
        return Mesh(self.vertices.compress(is_used, axis=0), numbers.take(faces), smooth=False)


class _Lamp(Struct):
    point: Exact4
    nearest: float  # no face is nearer


def extrude(surface: Joined, point: Values, length: float, is_solid: bool = False) -> Shell:
    """The shadow from a lamp at a homogeneous `point`, for at least `length`.

    Faces cast from both sides. Those of a solid that face the lamp cast all of its shadow.
    """
    vertices, faces, _ = surface
    lamp, turns = _Lamp(point=point.tolist()), np.empty(len(faces), np.int32)
    _face_lamp(vertices, faces, lamp, turns)
    if is_solid and turns.max(initial=0) > 0:
        turns = np.maximum(turns, 0)
    if point[3]:
        # The far cap is the near one, enlarged about the lamp until even its nearest face is far enough.
        far = vertices + (vertices - point[:3]) * (length / max(lamp.nearest, _NEAREST * length))
    else:
        far = vertices - point[:3] * length
    (a, b, surplus), count = rim(surface, turns).T, len(vertices)
    walls = np.column_stack([b, a, a + count, b, a + count, b + count]).reshape(-1, 3)
    return Shell(
        np.concatenate([vertices, far]),
        np.concatenate([faces, walls, faces + count]),
        np.concatenate([turns, surplus.repeat(2), -turns]),
    )


@kernel
def _face_lamp(vertices: Array[Exact3], faces: Array[Int32], lamp: _Lamp, turns: Array[Int32]) -> None:
    """1 for each face that looks at the lamp, −1 for one that looks away, and 0 for one that is edge-on."""
    point, nearest = lamp.point, INFINITY
    for face in range(len(turns)):
        a, b, c = vertices[faces[3 * face]], vertices[faces[3 * face + 1]], vertices[faces[3 * face + 2]]
        normal = cross(b - a, c - a)
        facing = dot(normal, point.xyz - a * point.w)
        turns[face] = (1 if facing > 0 else 0) - (1 if facing < 0 else 0)
        if point.w and facing:
            low, high = minimum(minimum(a, b), c) - point.xyz, maximum(maximum(a, b), c) - point.xyz
            to_box = largest(maximum(low, -high))
            if to_box < nearest:
                nearest = min(max(abs(facing) / sqrt(dot(normal, normal)), to_box), nearest)
    lamp.nearest = nearest
