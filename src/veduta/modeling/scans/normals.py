"""Normals for points: their lines from fitted planes, and their signs from a viewpoint or from each other."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import PointCloud
from veduta.geometry.transforms import unit_vectors
from veduta.modeling.scans.clouds import CloudLike, as_cloud, with_normals
from veduta.modeling.scans.neighbourhoods import DEFAULT_NEIGHBORS, MAX_NEIGHBORS, neighbourhoods
from veduta.modeling.scans.orientation import outward_signs
from veduta.modeling.scans.tree import point_tree
from veduta.modeling.vectors import dots


def estimate_normals(point_cloud: CloudLike, neighbors: int = DEFAULT_NEIGHBORS) -> PointCloud:
    """The cloud with the unit normal of the least-squares plane through each point's nearest `neighbors`.

    Those include the point itself, and coincident points count once. More of them smooth more noise away.
    A normal may point to either side: see `orient_normals`.
    """
    cloud = as_cloud(point_cloud)
    neighbors = checks.integer("neighbors", neighbors, 3, MAX_NEIGHBORS)
    if cloud.is_empty:
        return with_normals(cloud, cloud.points)
    tree = point_tree(cloud.points)
    if len(tree.points) < 3:
        raise ValueError(f"normals need at least 3 distinct points, but there are {len(tree.points)}")
    return with_normals(cloud, neighbourhoods(tree, neighbors).normals.take(tree.rows, axis=0))


def orient_normals(point_cloud: CloudLike, *, viewpoint: ArrayLike | None = None) -> PointCloud:
    """The cloud with its normals, estimated if it has none, reversed where they point to the wrong side.

    With a `viewpoint`, such as the scanner's position, all face it. Otherwise neighbours agree, and each
    closed shape faces outward.
    """
    cloud = as_cloud(point_cloud)
    eye = None if viewpoint is None else checks.vector("viewpoint", viewpoint)
    normals: Any = estimate_normals(cloud).normals if cloud.normals is None else cloud.normals
    if eye is not None:
        return with_normals(cloud, _along(normals, np.array(eye) - cloud.points))
    if cloud.is_empty:
        return with_normals(cloud, normals)
    tree = point_tree(cloud.points)
    around = neighbourhoods(tree)
    lines = unit_vectors(normals[tree.firsts()])
    lines = np.where(lines.any(axis=1, keepdims=True), lines, around.normals)
    outward = lines * outward_signs(tree.points, around._replace(normals=lines))[:, None]
    return with_normals(cloud, _along(normals, outward[tree.rows]))


def _along(normals: NDArray[Any], directions: NDArray[Any]) -> NDArray[Any]:
    return np.where(dots(normals, directions)[:, None] < 0, -normals, normals)
