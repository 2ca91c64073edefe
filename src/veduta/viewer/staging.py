"""`Stage`: from the user's scene to the one that is drawn.

Only private copies are ever drawn. So the user may edit at any time, and the viewer's own changes stay here.
"""

import functools
from collections.abc import Callable

from veduta.scene import Scene
from veduta.scene.watching import copy_to_draw, unwatch, watch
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
        watch(scene, self.refresh)

    def close(self) -> None:
        unwatch(self.source, self.refresh)

    def frozen(self) -> Scene:
        """The user's scene as it is now."""
        if self._is_stale or self._frozen is None:
            self._is_stale, self._frozen = False, None  # first, so that an edit during the copy is not lost
            self._frozen = copy_to_draw(self.source)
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
