"""`Renderer`: draws scenes at one size, and keeps what the next frame can use again."""

import functools
import threading
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

import veduta as vd
from veduta import checks
from veduta.pyrender.constants import RenderFlags
from veduta.pyrender.drawing.pictures import bend_depth, without_alpha
from veduta.pyrender.drawing.staging import Stage
from veduta.pyrender.drawing.translation import translate
from veduta.pyrender.fields import Checked, finite, pixels
from veduta.pyrender.node import Node
from veduta.pyrender.scene import Scene
from veduta.pyrender.shader_program import refuse_glsl

Color = NDArray[np.uint8]
Depth = NDArray[np.float32]

# What programs reach for in order to run OpenGL of their own.
_OPENGL_PARTS = frozenset({"_program_cache", "_font_cache", "_platform", "_main_fb", "_main_fb_ms"})


class _Stages(threading.local):
    def __init__(self) -> None:
        self.by_flags: dict[tuple[int, bool], Stage] = {}


class Renderer:
    """What `OffscreenRenderer` draws with. Without the OFFSCREEN flag, it keeps its pictures to be read."""

    viewport_width = Checked(pixels)
    viewport_height = Checked(pixels)
    point_size = Checked(finite)
    _color: Color | None
    _depth: Depth | None

    def __init__(self, viewport_width: float, viewport_height: float, point_size: float = 1.0) -> None:
        self.viewport_width, self.viewport_height = viewport_width, viewport_height
        self.point_size = point_size
        self.delete()

    def render(
        self, scene: Scene, flags: int, seg_node_map: Mapping[Node, ArrayLike] | None = None
    ) -> tuple[Color, Depth] | Depth | None:
        """As `OffscreenRenderer.render` if the flags have OFFSCREEN, and otherwise None."""
        scene, flags = checks.instance("scene", scene, Scene), checks.integer("flags", flags)
        labels = None if seg_node_map is None else checks.mapping("seg_node_map", seg_node_map)
        color, depth = self._draw(scene, flags, labels)
        if flags & RenderFlags.OFFSCREEN:
            return depth if color is None else (color, depth)
        self._color, self._depth = color, depth
        return None

    def read_color_buf(self) -> Color:
        """(H, W, 3), from the last render without OFFSCREEN."""
        if self._color is None:
            raise ValueError("there is no colour to read: render without OFFSCREEN and DEPTH_ONLY first")
        return self._color[..., :3].copy()

    def read_depth_buf(self) -> Depth:
        """(H, W), from the last render without OFFSCREEN."""
        if self._depth is None:
            raise ValueError("there is no depth to read: render without OFFSCREEN first")
        return self._depth.copy()

    def delete(self) -> None:
        """Let go of the last scene."""
        self._stages = _Stages()
        self._color = self._depth = None

    def __getattr__(self, name: str) -> NoReturn:
        if name in _OPENGL_PARTS:
            refuse_glsl()
        raise AttributeError(f"a Renderer has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _OPENGL_PARTS:
            refuse_glsl()
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.viewport_width, self.viewport_height, self.point_size)

    def _draw(
        self, scene: Scene, flags: int, seg_node_map: Mapping[Node, ArrayLike] | None
    ) -> tuple[Color | None, Depth]:
        size = self.viewport_width, self.viewport_height
        translated = functools.partial(
            translate, scene, flags, size, point_size=self.point_size, seg_node_map=seg_node_map
        )
        view = translated(stage=self._stage(flags, False))
        outputs = ("depth",) if flags & RenderFlags.DEPTH_ONLY else ("color", "depth")
        frame = vd.render(view.scene, view.camera, outputs=outputs, **view.options)
        depth = bend_depth(frame.depth, view.depth_curve)
        if flags & RenderFlags.DEPTH_ONLY:
            return None, depth
        if not flags & RenderFlags.RGBA:
            return without_alpha(frame.color), depth
        if view.has_alpha:
            alpha = translated(stage=self._stage(flags, True), as_alpha=True)
            grey = vd.render(alpha.scene, alpha.camera, outputs="color", **alpha.options).color
            frame.color[..., 3] = grey[..., 0]
        return frame.color, depth

    def _stage(self, flags: int, as_alpha: bool) -> Stage:
        """Programs often draw colour, labels and depth in turn, so each has a scene of its own."""
        kind = flags & (RenderFlags.DEPTH_ONLY | RenderFlags.SEG | RenderFlags.FLAT), as_alpha
        stages = self._stages.by_flags
        return stages.get(kind) or stages.setdefault(kind, Stage())
