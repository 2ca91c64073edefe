"""A primitive's arrays as a mesh, lines or a point cloud."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import veduta as vd
from veduta.pyrender.constants import GLTF
from veduta.pyrender.drawing.memo import Memo
from veduta.pyrender.primitive import Primitive

Geometry = vd.Mesh | vd.Lines | vd.PointCloud

#: OpenGL's, in pixels.
LINE_WIDTH = 1.0


class Shape(NamedTuple):
    geometry: Geometry
    has_alpha: bool  # in its vertex colours
    is_whole: bool  # False if elements were left out for their vertices' sake


# Packed for drawing, a mesh is about five times the size of its arrays.
_shapes: Memo[Shape] = Memo(budget=16 << 20)


def shape_of(primitive: Primitive, point_size: float, is_mirrored: bool) -> Shape:
    """What a primitive's arrays hold now. OpenGL tells front from back in the picture, mirrored or not."""

    def make(relative: Shape | None) -> Shape:
        positions, normals = primitive.positions, _finite(primitive.normals)
        mesh = relative.geometry if relative and relative.is_whole else None
        if relative and isinstance(mesh, vd.Mesh) and np.isfinite(positions).all():
            return relative._replace(geometry=mesh.with_vertices(positions, normals=normals))
        return _new_shape(primitive, normals, point_size, is_mirrored)

    options = primitive.mode, primitive.mode == GLTF.POINTS and point_size, is_mirrored
    fixed = primitive.indices, primitive.texcoord_0, primitive.color_0
    return _shapes.get(primitive, options, fixed, (primitive.positions, primitive.normals), make)


def _new_shape(
    primitive: Primitive, normals: NDArray[Any] | None, point_size: float, is_mirrored: bool
) -> Shape:
    positions, uv, colors = primitive.positions, _finite(primitive.texcoord_0), _finite(primitive.color_0)
    elements = _elements(primitive)
    if not (is_whole := bool(np.isfinite(positions).all())):  # as in a cloud from a depth camera
        elements = elements[np.isfinite(positions[elements]).all(axis=(1, 2))]
        positions = np.nan_to_num(positions, posinf=0, neginf=0)
    has_alpha = colors is not None and bool((colors[:, 3] < 1).any())
    tints = None if colors is None else np.maximum(colors, 0)

    geometry: Geometry
    if elements.shape[1] == 1:
        shown = slice(None) if is_whole and primitive.indices is None else elements[:, 0]
        geometry = vd.PointCloud(
            positions[shown],
            normals=None if normals is None else normals[shown],
            colors=None if tints is None else vd.linear(tints[shown]),
            size=point_size,
            shape="square",
        )
    else:
        attributes: dict[str, Any] = {
            "normals": normals,
            "uv": uv,
            "colors": None if tints is None else vd.linear(tints),
        }
        if elements.shape[1] == 2:
            geometry = vd.Lines(positions, elements, width=LINE_WIDTH, **attributes)
        else:
            faces = elements[:, ::-1] if is_mirrored else elements
            geometry = vd.Mesh(positions, faces, smooth=False, **attributes)
    return Shape(geometry, has_alpha, is_whole)


def _elements(primitive: Primitive) -> NDArray[Any]:
    """The vertices of each point, segment or triangle, in rows. Any left over are dropped."""
    count, mode = len(primitive.positions), primitive.mode
    order = np.arange(count) if primitive.indices is None else primitive.indices.ravel()
    if order.size and not 0 <= order.min() <= order.max() < count:
        raise ValueError(f"indices run from {order.min()} to {order.max()}, but there are {count} positions")
    if width := {GLTF.POINTS: 1, GLTF.LINES: 2, GLTF.TRIANGLES: 3}.get(mode):
        return order[: len(order) // width * width].reshape(-1, width)
    if mode in (GLTF.LINE_STRIP, GLTF.LINE_LOOP):
        segments = np.column_stack([order, np.roll(order, -1)])
        return segments if mode == GLTF.LINE_LOOP and len(order) > 1 else segments[:-1]
    triangles = np.column_stack([order[:-2], order[1:-1], order[2:]])
    if mode == GLTF.TRIANGLE_FAN:
        triangles[:, 0] = order[:1]
    else:  # every other triangle of a strip is wound backwards
        triangles[1::2] = triangles[1::2, ::-1]
    return triangles


def _finite(values: NDArray[Any] | None) -> NDArray[Any] | None:
    if values is None or np.isfinite(values).all():
        return values
    return np.where(np.isfinite(values), values, np.float32(0))
