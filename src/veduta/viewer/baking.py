"""`Baker`: radiosity, worked out on another thread, once for each state of the scene."""

from collections.abc import Callable

from veduta.radiosity import bake_radiosity
from veduta.radiosity.interrupting import only_while
from veduta.scene import Scene
from veduta.viewer.threads import Worker


class Baker:
    def __init__(self, on_done: Callable[[], None]) -> None:
        self.worker, self._on_done = Worker("veduta-viewer-bake"), on_done
        self._wanted: Scene | None = None
        self._latest: tuple[Scene, Scene] | None = None  # a scene, and its bake

    def baked(self, scene: Scene) -> Scene | None:
        """None if it is not ready. A scene that cannot be baked stands for itself."""
        latest = self._latest
        return latest[1] if latest and latest[0] is scene else None

    def request(self, scene: Scene, lighting: str, on_error: Callable[[Exception], None]) -> None:
        if scene is not self._wanted:
            self._wanted = scene
            self.worker.submit(lambda: self._bake(scene, lighting, on_error))

    def give_up(self) -> None:
        """Stop the bake that is under way. One that is done is kept."""
        self._wanted = None

    def forget_all_but(self, scene: Scene) -> None:
        """Spend neither time nor memory on earlier states of the scene."""
        if scene is not self._wanted:
            self.give_up()
        if (latest := self._latest) and latest[0] is not scene:
            self._latest = None

    def _bake(self, scene: Scene, lighting: str, on_error: Callable[[Exception], None]) -> None:
        # It may have been given up and requested again, too quickly for the first try to notice.
        if scene is not self._wanted or self.baked(scene) is not None:
            return
        try:
            with only_while(lambda: scene is self._wanted):
                self._latest = scene, bake_radiosity(scene, lighting=lighting)
        except Exception as error:
            self._latest = scene, scene
            on_error(error)
        self._on_done()
