"""`Baker`: radiosity, worked out on another thread, once for each state of the scene."""

from collections.abc import Callable

from veduta.radiosity import bake_radiosity
from veduta.scene import Scene
from veduta.viewer.threads import Worker


class Baker:
    def __init__(self, on_done: Callable[[], None], on_error: Callable[[Exception], None]) -> None:
        self.worker, self._on_done, self._on_error = Worker("veduta-viewer-bake"), on_done, on_error
        self._wanted: Scene | None = None
        self._latest: tuple[Scene, Scene] | None = None  # a scene, and its bake

    def baked(self, scene: Scene) -> Scene | None:
        """None if it is not ready. A scene that cannot be baked stands for itself."""
        latest = self._latest
        return latest[1] if latest and latest[0] is scene else None

    def request(self, scene: Scene, lighting: str) -> None:
        if scene is not self._wanted:
            self._wanted = scene
            self.worker.submit(lambda: self._bake(scene, lighting))

    def _bake(self, scene: Scene, lighting: str) -> None:
        try:
            self._latest = scene, bake_radiosity(scene, lighting=lighting)
        except Exception as error:
            self._latest = scene, scene
            self._on_error(error)
        self._on_done()
