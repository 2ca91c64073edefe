"""`OffscreenRenderer`: from a scene to arrays."""

from collections.abc import Mapping
from typing import Any, NoReturn

from numpy.typing import ArrayLike

from veduta import checks
from veduta.pyrender.constants import RenderFlags
from veduta.pyrender.node import Node
from veduta.pyrender.renderer import Renderer
from veduta.pyrender.scene import Scene
from veduta.pyrender.shader_program import refuse_glsl

__all__ = ["OffscreenRenderer"]


class OffscreenRenderer:
    """Draws scenes into arrays. It costs nothing to make, and any number may share meshes."""

    def __init__(self, viewport_width: float, viewport_height: float, point_size: float = 1.0) -> None:
        self._renderer = Renderer(viewport_width, viewport_height, point_size)

    @property
    def viewport_width(self) -> int:
        """In pixels. A fraction is dropped."""
        return self._renderer.viewport_width

    @viewport_width.setter
    def viewport_width(self, value: float) -> None:
        self._renderer.viewport_width = value

    @property
    def viewport_height(self) -> int:
        """In pixels. A fraction is dropped."""
        return self._renderer.viewport_height

    @viewport_height.setter
    def viewport_height(self, value: float) -> None:
        self._renderer.viewport_height = value

    @property
    def point_size(self) -> float:
        """The side of a point, in pixels."""
        return self._renderer.point_size

    @point_size.setter
    def point_size(self, value: float) -> None:
        self._renderer.point_size = value

    @property
    def _platform(self) -> NoReturn:
        refuse_glsl()

    def render(
        self,
        scene: Scene,
        flags: int = RenderFlags.NONE,
        seg_node_map: Mapping[Node, ArrayLike] | None = None,
    ) -> Any:
        """Draw a scene through its main camera.

        Args:
            flags: `RenderFlags`, joined with `|`.
            seg_node_map: for SEG, the nodes to draw, each with a level or a colour in 0-255.

        Returns:
            (color, depth), or depth alone for DEPTH_ONLY. Colour is (H, W, 3) uint8, or (H, W, 4) for RGBA.
            Depth is (H, W) float32, along the camera's axis, and 0 where nothing is.
        """
        flags = checks.integer("flags", flags) | RenderFlags.OFFSCREEN
        return self._renderer.render(scene, flags, seg_node_map)

    def delete(self) -> None:
        """Let go of the last scene. Dropping the renderer does the same."""
        self._renderer.delete()
