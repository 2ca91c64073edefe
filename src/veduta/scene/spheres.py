"""The smallest sphere around instances, without placing all their vertices in the world."""

import math

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.base import Geometry
from veduta.geometry.spheres import NO_SPHERE, Point, Sphere, farthest_column, smallest_sphere
from veduta.scene.snapshot import Snapshot, drawn_points


def world_sphere(snapshot: Snapshot, node_ids: list[int] | None = None) -> Sphere:
    """Around the visible geometry of these nodes, or of all."""
    snapshot = snapshot.boxed
    layout = snapshot.layout
    rows = slice(None) if node_ids is None else np.isin(layout.node_id, node_ids)
    used, mesh_index = np.unique(layout.mesh_index[rows], return_inverse=True)
    if len(used) == 0:
        return NO_SPHERE
    meshes, matrices = [layout.geometries[index] for index in used], snapshot.world_from_object[rows]
    linear, shift = matrices[:, :3, :3], matrices[:, :3, 3:]

    # Loose spheres let most instances be passed over. The norm of AᵀA bounds how far A stretches.
    boxes = np.array([mesh.bounds for mesh in meshes])[mesh_index]
    centres = (linear @ boxes.mean(axis=1)[..., None] + shift)[..., 0]
    stretch = np.sqrt(np.abs(linear.transpose(0, 2, 1) @ linear).sum(axis=1).max(axis=1))
    radii = stretch * np.array([mesh.derived(_reach_from_middle) for mesh in meshes])[mesh_index]

    def farthest(centre: Point) -> Point:
        limits, best, reach = np.linalg.norm(centres - centre, axis=1) + radii, centre, -1.0
        for row in np.argsort(-limits):
            if limits[row] < reach:
                break
            point = farthest_column(
                linear[row] @ meshes[mesh_index[row]].derived(_columns) + shift[row], centre
            )
            if (distance := math.dist(point, centre)) > reach:
                best, reach = point, distance
        return best

    return smallest_sphere(farthest)


def _columns(geometry: Geometry) -> NDArray[np.float64]:
    return np.ascontiguousarray(drawn_points(geometry).T, np.float64)


def _reach_from_middle(geometry: Geometry) -> float:
    middle = geometry.bounds.mean(axis=0)
    return math.dist(farthest_column(geometry.derived(_columns), middle), middle)
