"""`deform`: geometry under any function of position, with its normals turned by the function's derivative."""

from collections.abc import Callable
from functools import cache
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.lines import Lines, used_points
from veduta.geometry.mesh import Mesh, relative, used_vertices
from veduta.geometry.normals import corner_normals, vertex_normals
from veduta.geometry.points import PointCloud
from veduta.geometry.transforms import unit_vectors
from veduta.modeling.refining.cages import edges_of, even_cage
from veduta.modeling.refining.seams import places_of
from veduta.modeling.refining.stencils import Points
from veduta.modeling.vectors import dots
from veduta.scene.foreign import Foreign
from veduta.scene.scene import Scene, as_mesh, as_scene

Shape = Mesh | PointCloud | Lines
Deformable = Shape | Scene | Foreign
Map = Callable[[Points], ArrayLike]

_MARGIN = 100  # how many times the error of a difference a value must be, to count as more than zero


@overload
def deform(geometry: PointCloud, function: Map) -> PointCloud: ...
@overload
def deform(geometry: Lines, function: Map) -> Lines: ...
@overload
def deform(geometry: Mesh | Scene, function: Map) -> Mesh: ...
@overload
def deform(geometry: Deformable, function: Map) -> Shape: ...
def deform(geometry: Deformable, function: Map) -> Shape:
    """Move every point by `function`, which takes (N, 3) positions and returns (N, 3) new ones.

    The function is also called a small step away from the points, for its derivative, so each row of its
    result should depend on that row's position alone.

    Guarantee: faces, UVs, colours and named data are kept, and coincident vertices stay so. Given normals
    and tangents are those of the deformed surface; computed normals keep the same edges sharp. A function
    that mirrors rewinds the faces, so that they still face out.
    """
    shape = as_shape(geometry)
    if not callable(function):
        raise TypeError(f"function must be a function of (N, 3) positions, got {checks.describe(function)}")
    return mapped(shape, function, may_mirror=True)


def mapped(shape: Shape, function: Map, *, may_mirror: bool) -> Shape:
    """`deform`. A function that cannot mirror needs no derivative, unless there are normals to turn."""
    points = (shape.vertices if isinstance(shape, Mesh) else shape.points).astype(np.float64)
    if not len(points):
        return shape
    answer = _call(function, points.copy())
    moved = checks.floats("the function's result", answer)
    derivative = cache(lambda: _Derivative(function, points, answer, shape.bounds))
    if isinstance(shape, Mesh):
        return _deformed_mesh(shape, moved, derivative, may_mirror)
    kept: dict[str, Any] = {"colors": shape.colors, "vertex_data": shape.vertex_data}
    normals = shape.normals
    if normals is not None:
        sign = -1 if may_mirror and derivative().mirrors() else 1
        turned = sign * derivative().normals(normals, slice(None))
        normals = np.where(turned.any(axis=1, keepdims=True), turned, unit_vectors(normals))
    if isinstance(shape, Lines):
        return Lines(moved, shape.segments, normals=normals, uv=shape.uv, width=shape.width, **kept)
    kept["shape"] = shape.shape
    return PointCloud(moved, normals=normals, size=shape.size, units=shape.units, **kept)


def as_shape(geometry: Deformable) -> Shape:
    """Geometry as it is; of a scene, the triangles, or else the one point cloud or set of lines."""
    if isinstance(geometry, Mesh | PointCloud | Lines):
        return geometry
    mesh = as_mesh("geometry", geometry)
    if not mesh.is_empty:
        return mesh
    nodes = [node for node in as_scene(geometry).nodes if node.visible]
    marks = [(node.geometry, node) for node in nodes if isinstance(node.geometry, PointCloud | Lines)]
    if len(marks) > 1:
        raise ValueError(
            f"the scene has {len(marks)} point clouds or sets of lines: deform each node's geometry"
        )
    return marks[0][0].transformed(marks[0][1].world_transform) if marks else mesh


def visible_points(shape: Shape) -> NDArray[Any]:
    """The positions that a shape's bounds hold."""
    if isinstance(shape, Mesh):
        return used_vertices(shape)
    return used_points(shape) if isinstance(shape, Lines) else shape.points


def _call(function: Map, points: Points) -> NDArray[Any]:
    # A copy, since the function may fill the same array at every call.
    return checks.array("the function's result", function(points), points.shape).copy()


class _Derivative:
    """A function's Jacobian at each point, by central differences."""

    def __init__(self, function: Map, points: Points, values: NDArray[Any], bounds: Points) -> None:
        size = float(np.ptp(bounds, axis=0).max() or np.abs(bounds).max() or 1)
        precision = float(np.finfo(values.dtype if values.dtype.kind == "f" else np.float64).eps)
        # This step balances the error of rounding against that of curvature.
        relative_step = (precision * max(1, np.abs(bounds).max() / size)) ** (1 / 3)
        self.noise = _MARGIN * relative_step**2
        self.columns = [_slope(function, points, values, step) for step in np.eye(3) * size * relative_step]
        x, y, z = self.columns
        # The cofactors are the inverse transpose times the determinant, but always exist.
        self.cofactors = [np.cross(y, z), np.cross(z, x), np.cross(x, y)]
        self.scales = np.sqrt(sum(dots(column, column) for column in self.columns))

    def mirrors(self) -> bool:
        """Whether it turns space inside out at most of the points where it does not flatten it."""
        determinants = dots(self.columns[0], self.cofactors[0])
        areas = np.sqrt(sum(dots(column, column) for column in self.cofactors))
        return bool(np.sign(determinants[np.abs(determinants) > self.noise * self.scales * areas]).sum() < 0)

    def normals(self, normals: NDArray[Any], at: Any) -> NDArray[np.float32]:
        """Unit normals on the side that the winding gives; zero where the surface is pinched to a line."""
        turned = _combined(self.cofactors, unit_vectors(normals), at)
        turned[np.sqrt(dots(turned, turned)) <= self.noise / _MARGIN * 8 * self.scales[at] ** 2] = 0
        return unit_vectors(turned)

    def tangents(self, tangents: NDArray[Any], at: Any) -> NDArray[np.float32]:
        return unit_vectors(_combined(self.columns, tangents, at))


def _slope(function: Map, points: Points, values: NDArray[Any], step: Points) -> Points:
    """The derivative along a step; from one side where the other is outside the function's domain."""
    axis = step.argmax()
    with np.errstate(all="ignore"):
        ends, reach = [], np.zeros(len(points))
        for probe in (points + step, points - step):
            lengths = np.abs(probe[:, axis] - points[:, axis])
            end = _call(function, probe).astype(np.float64, copy=False)
            if not checks.is_moderate(end):
                is_outside = ~np.isfinite(end).all(axis=1)
                end[is_outside], lengths[is_outside] = values[is_outside], 0
            ends.append(end)
            reach += lengths
        return np.asarray((ends[0] - ends[1]) / np.where(reach > 0, reach, 1)[:, None])


def _combined(columns: list[Points], weights: NDArray[Any], at: Any) -> Points:
    return np.asarray(sum(column[at] * weights[..., k, None] for k, column in enumerate(columns)))


def _deformed_mesh(
    mesh: Mesh, moved: Points, derivative: Callable[[], _Derivative], may_mirror: bool
) -> Mesh:
    if (places := places_of(mesh.vertices)) is not None:
        moved = moved.take(places, 0)
    sign = 1
    if may_mirror and _is_turned_inside_out(mesh, mesh.with_vertices(moved), derivative()):
        mesh, sign = mesh.rewound(), -1
    result, changes = mesh.with_vertices(moved), {}
    if mesh.normals is not None:
        is_per_corner = mesh.normals.ndim == 3
        normals = sign * derivative().normals(mesh.normals, mesh.faces if is_per_corner else slice(None))
        if (is_lost := ~normals.any(axis=-1)).any():
            normals[is_lost] = (corner_normals(result) if is_per_corner else vertex_normals(result))[is_lost]
        changes["normals"] = checks.read_only(normals)
    if mesh.tangents is not None:
        directions = derivative().tangents(
            mesh.tangents, mesh.faces if mesh.tangents.ndim == 3 else slice(None)
        )
        changes["tangents"] = checks.read_only(
            np.concatenate([directions, sign * mesh.tangents[..., 3:]], -1)
        )
    return relative(result, **changes)


def _is_turned_inside_out(before: Mesh, after: Mesh, derivative: _Derivative) -> bool:
    """A closed mesh tells by its volume, which is right even for an inversion about a point inside it."""
    mirrors = derivative.mirrors()
    signs = np.sign(before.volume) * np.sign(after.volume)
    if signs == 0 or (signs < 0) == mirrors:
        return mirrors
    cage = even_cage(before.faces).joined(places_of(before.vertices))
    is_closed = not (edges_of(cage).face_counts(cage) % 2).any()
    return bool(signs < 0) if is_closed else mirrors
