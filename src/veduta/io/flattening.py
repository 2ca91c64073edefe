"""A scene as geometry in world space, for formats that hold nothing else."""

from collections.abc import Iterator
from typing import TypeVar, cast

import numpy as np

from veduta.geometry import Lines, Mesh, PointCloud
from veduta.geometry.transforms import IDENTITY, Matrix
from veduta.io.target import Target
from veduta.scene import Node, Scene

Shape = TypeVar("Shape", bound=Mesh | Lines | PointCloud)

_PLAIN_CLOUD, _PLAIN_LINES = PointCloud([]), Lines([], [])
_UNMOVED = IDENTITY.tolist()


def shown(scene: Scene, target: Target) -> Iterator[tuple[Node, Matrix]]:
    """Each node that draws something, with its world transform. Reports the rest of the scene as lost."""
    snapshot = scene.snapshot()
    ids = snapshot.layout.node_id.tolist()
    if len(ids) > 1:
        target.leave_out("separate nodes (merged)")
    leave_out_the_rest(scene, target)
    return zip(map(scene.node, ids), snapshot.world_from_object, strict=True)


def leave_out_the_rest(scene: Scene, target: Target) -> None:
    """Report all that is not visible geometry as lost."""
    nodes = scene.nodes
    for feature, is_present in {
        "hidden nodes": not all(node.visible for node in nodes),
        "cameras": any(node.camera for node in nodes),
        "lights": any(node.light for node in nodes),
        "animation": scene.clips or any(node.skin or node.morph for node in nodes),
        "environments": scene.environment,
    }.items():
        if is_present:
            target.leave_out(feature)


def leave_out_style(marks: Lines | PointCloud, target: Target) -> None:
    """Report how lines or points are drawn as lost, where it is not the default."""
    if isinstance(marks, Lines):
        features = {
            "the width of lines": marks.width != _PLAIN_LINES.width,
            "the normals of lines": marks.normals is not None,
            "the UVs of lines": marks.uv is not None,
        }
    else:
        is_sized = marks.units != _PLAIN_CLOUD.units or bool(np.any(marks.size != _PLAIN_CLOUD.size))
        features = {"the size of points": is_sized, "the shape of points": marks.shape != _PLAIN_CLOUD.shape}
    for feature, is_present in features.items():
        if is_present:
            target.leave_out(feature)


def placed(shape: Shape, transform: Matrix) -> Shape:
    """In world space. What is there already keeps its exact values, and its dtype."""
    return shape if transform.tolist() == _UNMOVED else cast(Shape, shape.transformed(transform))
