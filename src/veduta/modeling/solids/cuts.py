"""Cutting a mesh with a plane."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.lines import Lines
from veduta.geometry.mesh import Mesh
from veduta.geometry.topology import has_three_vertices
from veduta.geometry.transforms import cross, perpendicular
from veduta.geometry.welding import weld
from veduta.modeling.shapes import box
from veduta.modeling.solids.booleans import Solid, combine
from veduta.modeling.solids.carrying import carry
from veduta.modeling.solids.operands import Operand, triangles_of


def cut(mesh: Solid, point: ArrayLike, normal: ArrayLike, *, cap: bool | None = None) -> Mesh:
    """What lies behind the plane through `point`: the side that `normal` points to is removed.

    With a cap the result is a solid, with the guarantees of `union`, and the two sides' volumes add up to
    the whole. Without one, any surface will do, and their areas add up. By default a closed mesh is capped.
    """
    mesh = triangles_of("mesh", mesh)
    plane = checks.vector("point", point), checks.direction("normal", normal)
    if (cap is None or checks.flag("cap", cap)) and not mesh.is_empty:
        operand = Operand.of(mesh)
        if cap or not len(operand.border):
            block = Operand.of(_block_in_front(mesh, *plane))
            return combine("Subtract", ["mesh", "the cap"], [operand, block])
    return _clipped(mesh, _crossings(mesh, *plane))


def outline(mesh: Solid, point: ArrayLike, normal: ArrayLike) -> Lines:
    """The edge that `cut` makes, as segments that share their ends.

    Those of a solid form closed loops, counter-clockwise around it seen from the tip of `normal`.
    """
    mesh = Operand.of(triangles_of("mesh", mesh)).mesh
    crossings = _crossings(mesh, checks.vector("point", point), checks.direction("normal", normal))
    ends = np.where(crossings.is_tip_kept[:, None, None], crossings.points[:, ::-1], crossings.points)
    points, segments = weld(ends[(ends[:, 0] != ends[:, 1]).any(axis=1)].reshape(-1, 3))
    return Lines(points, segments.reshape(-1, 2))


def _block_in_front(mesh: Mesh, point: checks.Vector, normal: checks.Vector) -> Mesh:
    """A box that holds all of the mesh that is in front of the plane, with the mesh's kinds of attribute."""
    low, high = mesh.bounds
    centre, size, up = (low + high) / 2, float(np.linalg.norm(high - low)), np.array(normal)
    # In two steps, so that a plane across an axis is met exactly; and no further away than matters.
    height = np.clip(up @ point, up @ centre - size, up @ centre + size)
    foot = (centre - up * (up @ centre)) + up * height
    across = perpendicular(normal)
    unit = box()
    vertices = (unit.vertices + np.array([0, 0, 0.5])) * (1.25, 1.25, 2) * size
    vertices = vertices @ np.array([across, cross(normal, across), normal]) + foot
    uv = None if mesh.uv is None else unit.uv
    return Mesh(vertices, unit.faces, uv=uv, smooth=False if mesh.normals is not None else mesh.smooth)


class _Crossings(NamedTuple):
    """The faces that a plane divides. Each is turned to start at its tip, the corner alone on its side."""

    whole: NDArray[np.intp]  # the faces that are wholly behind the plane
    divided: NDArray[np.intp]
    corners: NDArray[np.int32]  # (N, 3)
    is_tip_kept: NDArray[np.bool_]
    points: NDArray[np.float64]  # (N, 2, 3), on the edges from the tip to the other two corners


def _crossings(mesh: Mesh, point: checks.Vector, normal: checks.Vector) -> _Crossings:
    vertices = mesh.vertices.astype(np.float64, copy=False)
    # Axis by axis, since a matrix product may round coincident vertices differently.
    x, y, z = ((vertices[:, axis] - point[axis]) * normal[axis] for axis in range(3))
    heights = x + y + z
    # A vertex that only rounding keeps off the plane is on it, and would otherwise leave slivers.
    reach = np.abs(mesh.bounds).max(axis=0) + np.abs(point)
    heights[np.abs(heights) <= 4 * np.finfo(float).eps * (reach @ np.abs(normal))] = 0
    is_kept = (heights < 0).take(mesh.faces)
    counts = is_kept[:, 0].astype(np.int8) + is_kept[:, 1] + is_kept[:, 2]
    divided = np.flatnonzero((counts == 1) | (counts == 2))
    is_tip_kept = counts[divided] == 1
    tips = (is_kept[divided] == is_tip_kept[:, None]).argmax(axis=1)
    corners = mesh.faces[divided[:, None], (tips[:, None] + np.arange(3)) % 3]

    # Always from the front end of an edge, so that both its faces get the same point.
    front = np.where(is_tip_kept[:, None], corners[:, 1:], corners[:, :1])
    back = np.where(is_tip_kept[:, None], corners[:, :1], corners[:, 1:])
    shares = heights[front] / (heights[front] - heights[back])
    points = vertices[front] + shares[..., None] * (vertices[back] - vertices[front])
    return _Crossings(np.flatnonzero(counts == 3), divided, corners, is_tip_kept, points)


def _clipped(mesh: Mesh, crossings: _Crossings) -> Mesh:
    whole, divided, corners, is_tip, points = crossings
    added, ends = weld(points.reshape(-1, 3))
    (tip, left, right), (on_left, on_right) = corners.T, (ends.reshape(-1, 2) + len(mesh.vertices)).T
    faces = np.concatenate(
        [
            mesh.faces[whole],
            np.column_stack([tip, on_left, on_right])[is_tip],
            np.column_stack([on_left, left, right])[~is_tip],
            np.column_stack([on_left, right, on_right])[~is_tip],
        ]
    )
    sources = np.concatenate([whole, divided[is_tip], divided[~is_tip], divided[~is_tip]], dtype=np.int32)
    is_sound = has_three_vertices(faces)  # not so where a corner lies in the plane
    faces, sources = faces[is_sound], sources[is_sound]
    is_used = np.zeros(len(mesh.vertices) + len(added), bool)
    is_used[faces] = True
    vertices = np.concatenate([mesh.vertices, added])[is_used]
    return carry([mesh], vertices, (np.cumsum(is_used, dtype=np.int32) - 1).take(faces), sources)
