"""A pyrender scene and flags as the arguments of `vd.render`."""

import functools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import veduta as vd
from veduta.pyrender.constants import RenderFlags
from veduta.pyrender.drawing.cameras import DepthCurve, Size, View, view_of
from veduta.pyrender.drawing.geometry import Geometry, shape_of
from veduta.pyrender.drawing.lights import Lighting, lighting_for
from veduta.pyrender.drawing.materials import Finish
from veduta.pyrender.drawing.staging import Part, Stage
from veduta.pyrender.drawing.wires import whiskers, wireframe
from veduta.pyrender.fields import Matrix
from veduta.pyrender.node import Node
from veduta.pyrender.primitive import Primitive
from veduta.pyrender.scene import Scene

_LABELS = RenderFlags.DEPTH_ONLY | RenderFlags.SEG
_NORMALS = RenderFlags.VERTEX_NORMALS | RenderFlags.FACE_NORMALS
_WHISKER_INK, _WHITE_INK = vd.Material((0.1, 0.1, 1.0), unlit=True), vd.Material(1.0, unlit=True)
_DEPTH_SAMPLE = -1 / 8, 3 / 8  # from a pixel's centre, to the right and down
_ALIASED = vd.Raster(samples=1, shadows=None)
_SMOOTH, _SHADOWED = (vd.Raster(samples=4, shadows=kind, pattern="opengl") for kind in (None, "map"))


class Translation(NamedTuple):
    """`vd.render(scene, camera, **options)` draws pyrender's picture.

    Attributes:
        depth_curve: from that frame's depth to pyrender's, if they differ.
        has_alpha: whether its alpha differs from pyrender's, which `as_alpha` then draws.
    """

    scene: vd.Scene
    camera: vd.Camera
    options: dict[str, Any]
    depth_curve: DepthCurve | None
    has_alpha: bool


def translate(
    scene: Scene,
    flags: int,
    size: Size,
    *,
    point_size: float = 1.0,
    seg_node_map: Mapping[Node, ArrayLike] | None = None,
    stage: Stage | None = None,
    as_alpha: bool = False,
) -> Translation:
    """The scene as it is now. With a `stage`, the result holds until that is used again."""
    if min(size) < 1:
        raise ValueError(f"the viewport must be at least 1 × 1 pixel, got {size[0]} × {size[1]}")
    if (viewpoint := scene.main_camera_node) is None or viewpoint.camera is None:
        raise ValueError("the scene has no camera to render from: add one with scene.add(camera, pose=...)")
    # Only SEG turns multisampling off. Depth alone needs just the one sample that it comes from.
    shift = _DEPTH_SAMPLE if flags & _LABELS == RenderFlags.DEPTH_ONLY else (0.0, 0.0)
    eye = scene.get_pose(viewpoint)
    sees = _is_somewhere(eye)
    view, labels = view_of(viewpoint.camera, eye if sees else np.eye(4), size, shift), seg_node_map or {}
    meshes = [
        (node, node.mesh, pose)
        for node, pose in _posed(scene, scene.mesh_nodes if sees else ())
        if node.mesh is not None and node.mesh.is_visible and (node in labels or not flags & RenderFlags.SEG)
    ]
    lighting = Lighting([], [None] * len(meshes))
    if not (as_alpha or flags & (_LABELS | RenderFlags.FLAT)):
        lamps = [
            (node.light, pose) for node, pose in _posed(scene, scene.light_nodes) if node.light is not None
        ]
        lighting = lighting_for(lamps, [pose for _, _, pose in meshes], flags)
    ambient = tuple(scene.ambient_light.tolist())

    @functools.cache  # many nodes may share a primitive
    def read(primitive: Primitive) -> tuple[Geometry, Finish]:
        shape = shape_of(primitive, point_size, view.is_mirrored)
        return shape.geometry, Finish(primitive, shape, bool(flags & RenderFlags.SKIP_CULL_FACES))

    @functools.cache
    def paint(finish: Finish, ink: tuple[float, ...], lights: tuple[int, ...] | None) -> vd.ShaderMaterial:
        if flags & _LABELS:
            return finish.solid(ink)
        if as_alpha:
            return finish.alpha()
        return finish.flat() if flags & RenderFlags.FLAT else finish.lit(ambient, view.eye, lights)

    parts: list[Part] = []
    has_alpha = False
    for (node, mesh, pose), lights in zip(meshes, lighting.chosen, strict=True):
        ink = _ink(labels[node]) if flags & RenderFlags.SEG else (0.0, 0.0, 0.0)
        for primitive in mesh.primitives:
            geometry, finish = read(primitive)
            part = Part(geometry, paint(finish, ink, lights), pose, primitive.poses, node.name or mesh.name)
            if isinstance(geometry, vd.Mesh) and _is_wireframe(primitive, flags):
                parts.append(part._replace(geometry=wireframe(geometry, finish.double_sided)))
            else:
                parts.append(part)
            if flags & _NORMALS and not flags & _LABELS and primitive.normals is not None:
                parts.append(_whiskered(part, view, flags, _WHITE_INK if as_alpha else _WHISKER_INK))
            has_alpha |= finish.has_alpha and not flags & _LABELS

    shown = (stage or Stage()).show(parts, lighting.lights)
    return Translation(shown, view.camera, _options(scene, flags, as_alpha), view.depth_curve, has_alpha)


def _posed(scene: Scene, nodes: Iterable[Node]) -> Iterator[tuple[Node, Matrix]]:
    return ((node, pose) for node in nodes if _is_somewhere(pose := scene.get_pose(node)))


def _is_somewhere(pose: Matrix) -> bool:
    """A fit that has diverged leaves NaNs. OpenGL then draws nothing, and the program goes on."""
    return math.isfinite(sum(pose.ravel().tolist()))


def _options(scene: Scene, flags: int, as_alpha: bool) -> dict[str, Any]:
    background = [min(max(channel, 0.0), 1.0) for channel in scene.bg_color.tolist()]
    method = _SHADOWED if flags & RenderFlags.SHADOWS_ALL else _SMOOTH
    if flags & _LABELS:
        background, method = [0.0, 0.0, 0.0, 1.0], _ALIASED
    return {
        "method": method,
        "lighting": "scene",
        "tonemap": "raw",
        "background": background[3] if as_alpha else background,
    }


def _ink(label: ArrayLike) -> tuple[float, ...]:
    levels = np.asarray(label, np.float64).ravel().tolist()
    if len(levels) not in (1, 3):
        raise ValueError(f"a value of seg_node_map must be one number or three, from 0 to 255; got {label!r}")
    return tuple(level / 255 for level in levels * (3 // len(levels)))


def _is_wireframe(primitive: Primitive, flags: int) -> bool:
    if flags & (_LABELS | RenderFlags.ALL_SOLID):
        return False
    is_flipped = bool(flags & RenderFlags.FLIP_WIREFRAME)
    return bool(flags & RenderFlags.ALL_WIREFRAME) or bool(primitive.material.wireframe) != is_flipped


def _whiskered(part: Part, view: View, flags: int, ink: vd.Material) -> Part:
    kinds = bool(flags & RenderFlags.VERTEX_NORMALS), bool(flags & RenderFlags.FACE_NORMALS)
    return part._replace(geometry=whiskers(part.geometry, *kinds, view.is_mirrored), material=ink)
