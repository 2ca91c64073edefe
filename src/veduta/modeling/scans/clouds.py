"""Taking point clouds in, and making others like them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import Mesh, PointCloud
from veduta.geometry.attributes import linear_rgba
from veduta.geometry.merging import join_named
from veduta.images import Linear
from veduta.scene.foreign import parts_of
from veduta.scene.scene import Scene, as_scene

#: A cloud, (P, 3) positions, a scene that holds clouds, or another package's cloud.
CloudLike: TypeAlias = PointCloud | Scene | ArrayLike


def as_cloud(value: Any) -> PointCloud:
    """A cloud as it is, bare positions as one, or all the clouds of a scene in world space."""
    if isinstance(value, PointCloud):
        return value
    if not isinstance(value, Scene | Mesh) and parts_of(value) is None:
        return PointCloud(value)
    snapshot = as_scene(value).snapshot()
    placed = zip(snapshot.layout.rows(), snapshot.world_from_object, strict=True)
    clouds = [each.transformed(matrix) for (_, each, _), matrix in placed if isinstance(each, PointCloud)]
    if not clouds and snapshot.layout.geometries:
        raise TypeError(
            f"point_cloud must hold points, got {checks.describe(value)}; sample() makes them from a surface"
        )
    return clouds[0] if len(clouds) == 1 else _joined(clouds)


def with_normals(cloud: PointCloud, normals: NDArray[Any]) -> PointCloud:
    return PointCloud(
        cloud.points,
        colors=cloud.colors,
        normals=normals,
        size=cloud.size,
        units=cloud.units,
        shape=cloud.shape,
        vertex_data=cloud.vertex_data,
    )


def subset(cloud: PointCloud, rows: NDArray[Any]) -> PointCloud:
    """Some of the points, with all that they carry."""
    return PointCloud(
        cloud.points[rows],
        colors=colors_at(cloud, rows),
        normals=None if cloud.normals is None else cloud.normals[rows],
        size=cloud.size[rows] if isinstance(cloud.size, np.ndarray) else cloud.size,
        units=cloud.units,
        shape=cloud.shape,
        vertex_data={name: values[rows] for name, values in cloud.vertex_data.items()},
    )


def colors_at(cloud: PointCloud, rows: NDArray[Any]) -> NDArray[Any] | Linear | None:
    if isinstance(cloud.colors, Linear):
        return Linear(cloud.colors.values[rows])
    return None if cloud.colors is None else cloud.colors[rows]


def _joined(clouds: list[PointCloud]) -> PointCloud:
    """One cloud with the attributes that all of them have."""
    if not clouds:
        return PointCloud(np.empty((0, 3)))
    normals = [each.normals for each in clouds if each.normals is not None]
    colors = [linear_rgba(each.colors) for each in clouds if each.colors is not None]
    return PointCloud(
        np.concatenate([each.points for each in clouds]),
        normals=np.concatenate(normals) if len(normals) == len(clouds) else None,
        colors=Linear(np.concatenate(colors)) if len(colors) == len(clouds) else None,
        **_joined_sizes(clouds),
        shape="square" if all(each.shape == "square" for each in clouds) else "disc",
        vertex_data=join_named([each.vertex_data for each in clouds]),
    )


def _joined_sizes(clouds: list[PointCloud]) -> dict[str, Any]:
    """Pixels and world units have no common measure, so a mixture of them gets the default size."""
    if len({each.units for each in clouds}) > 1:
        return {}
    size = clouds[0].size
    if any(isinstance(each.size, np.ndarray) for each in clouds) or any(each.size != size for each in clouds):
        size = np.concatenate([np.full(len(each.points), each.size, np.float32) for each in clouds])
    return {"size": size, "units": clouds[0].units}
