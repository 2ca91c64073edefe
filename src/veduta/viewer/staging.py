"""`Stage`: from the user's scene to the one that is drawn.

Only private copies are ever drawn. So the user may edit at any time, and the viewer's own changes stay here.
"""

import functools
from collections.abc import Callable

from veduta.scene import Scene
from veduta.viewer.overrides import ShadingOverride, sliced


class Stage:
    """Each step keeps its latest result, so the scene to draw is the same object until something changes."""

    def __init__(self, scene: Scene, on_edit: Callable[[], None]) -> None:
        self.source, self._on_edit = scene, on_edit
        self._frozen: Scene | None = None
        self._is_stale = True
        latest = functools.lru_cache(1)
        self._override, self._shaded = latest(ShadingOverride), latest(ShadingOverride.applied_to)
        self._posed, self._sliced = latest(Scene.at), latest(sliced)
        scene._graph.watch(self.refresh)

    def close(self) -> None:
        self.source._graph.unwatch(self.refresh)

    def frozen(self) -> Scene:
        """The user's scene as it is now."""
        if self._is_stale or self._frozen is None:
            self._is_stale, self._frozen = False, None  # first, so that an edit during the copy is not lost
            graph = self.source._graph
            try:
                copy = graph.copy_to_pose()
            except ValueError:  # It cannot be drawn, as drawing will report; but its nodes can be listed.
                copy = graph.copy()
            self._frozen = self.source._with_graph(copy)
        return self._frozen

    def shown(
        self, shading: str | None, time: float | None, clip: int, slice_axis: int | None, slice: float
    ) -> Scene:
        scene = self.frozen()
        if shading is not None:
            scene = self._shaded(self._override(shading), scene)
        if time is not None and clip < len(scene.clips):
            scene = self._posed(scene, time, clip)
        return scene if slice_axis is None else self._sliced(scene, slice_axis, slice)

    def refresh(self) -> None:
        """Take the scene to have changed."""
        self._is_stale = True
        self._on_edit()
