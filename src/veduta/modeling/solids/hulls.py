"""Convex hulls."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta.geometry.lines import Lines
from veduta.geometry.mesh import Mesh, checked_points, used_vertices
from veduta.geometry.points import PointCloud
from veduta.geometry.transforms import transform_points
from veduta.geometry.volume import Volume
from veduta.modeling.solids.booleans import Solid
from veduta.modeling.solids.frames import Frame
from veduta.scene.foreign import parts_of
from veduta.scene.foreign.part import Part
from veduta.scene.scene import Scene

_THIN = 1e-3  # volume over area, in the frame's units


def convex_hull(geometry: Solid | PointCloud | Lines | ArrayLike) -> Mesh:
    """The smallest convex solid that holds a mesh, open or not; a cloud; lines; a scene of those; or points.

    It is closed, faces outward, and its vertices are some of those given. No points give an empty mesh;
    points in one plane raise `ValueError`.
    """
    from manifold3d import Manifold

    points = _points_of(geometry)
    if not len(points):
        return Mesh([], [])
    frame = Frame.around(points)
    local = frame.to_local(points)
    hull = Manifold.hull_points(local)
    if hull.is_empty():
        raise ValueError(f"the {len(points):,} points lie in one plane, so their hull has no inside")
    if hull.volume() < _THIN * hull.surface_area():
        corners, faces = _thin_hull(local)
        return Mesh(frame.to_world(local[corners]), faces)
    vertices, faces, _ = frame.read(hull)
    return Mesh(vertices, faces)


def _thin_hull(points: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """The points that are corners, and faces between those.

    manifold3d drops points within about 1e-7 of a face, which is much of a plate or a needle. Stretching
    the points until they spread alike in all directions changes no face of their hull.
    """
    from manifold3d import Manifold
    from scipy.spatial import KDTree

    stretched, _, turn = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    stretched = np.ascontiguousarray(stretched * np.sign(np.linalg.det(turn)) / np.abs(stretched).max())
    hull = Manifold.hull_points(stretched).to_mesh64()
    _, corners = KDTree(stretched, balanced_tree=False).query(np.asarray(hull.vert_properties))
    return corners, np.asarray(hull.tri_verts, np.int32)


def _points_of(geometry: Any) -> NDArray[Any]:
    if isinstance(geometry, PointCloud | Lines):
        return geometry.points
    if isinstance(geometry, Mesh):
        return used_vertices(geometry)
    if isinstance(geometry, Scene):
        return _points_in(geometry)
    if isinstance(geometry, Volume):
        raise TypeError("geometry is a Volume: take its surface with modeling.isosurface first")
    if (parts := parts_of(geometry)) is None:
        return checked_points("geometry", geometry, "N")
    placed = [_placed(part) for part in parts]
    return np.concatenate([np.empty((0, 3)), *placed])


def _points_in(scene: Scene) -> NDArray[Any]:
    snapshot = scene.snapshot()
    if snapshot.volumes and not snapshot.layout.geometries:
        raise ValueError("geometry holds only volumes: take a surface with modeling.isosurface first")
    points = [_points_of(each) for each in snapshot.layout.geometries]
    rows = zip(snapshot.layout.mesh_index, snapshot.world_from_object, strict=True)
    return np.concatenate([np.empty((0, 3)), *(transform_points(matrix, points[i]) for i, matrix in rows)])


def _placed(part: Part) -> NDArray[Any]:
    points = _points_of(part.geometry)
    return points if part.transform is None else transform_points(part.transform, points)
