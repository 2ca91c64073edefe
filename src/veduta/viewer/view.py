"""`View`: the state that all of a viewer's pages share. Read and change it under `lock`."""

import logging
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.render import Frame, PathTracer, Raster
from veduta.render.request import DEFAULT_SIZE
from veduta.scene import Camera, Scene
from veduta.scene.camera import Size
from veduta.viewer.baking import Baker
from veduta.viewer.controls import Callback, Control
from veduta.viewer.drawing import Plan, letterboxed
from veduta.viewer.navigation import Navigator
from veduta.viewer.picking import Spot
from veduta.viewer.protocol import Message
from veduta.viewer.staging import Stage
from veduta.viewer.threads import Bell

log = logging.getLogger("veduta.viewer")

_MOST_NOTICES, _LONGEST_NOTICE = 8, 2000


class View:
    def __init__(self, scene: Scene, options: Mapping[str, Any], on_exit: Callable[[], None]) -> None:
        self.lock, self.bell, self._on_exit = threading.RLock(), Bell(), on_exit
        self.stage, self.navigator = Stage(scene, self.bell.ring), Navigator(None)
        self.baker = Baker(self.bell.ring)
        self.options, self.raster, self.tracer = options, Raster(), PathTracer()
        self.title = self.caption = self.readout = ""
        self.method, self.output = "raster", "color"
        self.shading: str | None = None
        self.aspect: float | None = None
        self.can_navigate = self.can_highlight = True
        self.page_size: Size | None = None  # of the page that was used last
        self.frame: Frame | None = None

        self.time: float | None = None  # until it is set, the scene is shown unposed
        self.clip, self.is_playing = 0, False
        self.slice_axis: int | None = None
        self.slice = 0.5

        self.hover: Spot | None = None
        self.picked: Spot | None = None
        self.selected: int | None = None
        self.is_measuring = False
        self.ends: list[NDArray[np.float64]] = []  # of the measurement
        self.expansions: Counter[int | None] = Counter()

        self.controls: list[Control] = []
        self.callbacks: defaultdict[str, list[Callback]] = defaultdict(list)
        self.notices: deque[Message] = deque(maxlen=_MOST_NOTICES)
        self.last_error: str | None = None
        self._announced: tuple[object, ...] = ()

    def set_scene(self, scene: Scene) -> None:
        """Ids mean nothing in another scene, so all that refers to nodes is dropped."""
        if scene is self.stage.source:
            return
        self.stage.close()
        self.stage = Stage(scene, self.bell.ring)
        self.hover = self.picked = self.selected = None
        self.ends, self.expansions = [], Counter()

    def close(self) -> None:
        """Let go of the program's functions, which lead back here.

        A scene in a cycle waits for the collector, which counts objects and so cannot see how large it is.
        """
        self.stage.close()
        self.callbacks, self.controls, self._on_exit = defaultdict(list), [], lambda: None

    def shown(self) -> Scene:
        """The scene as it is drawn and picked, but for any bake."""
        return self.stage.shown(self.shading, self.time, self.clip, self.slice_axis, self.slice)

    def camera(self, page_size: Size | None) -> Camera:
        size = page_size or self.navigator.size or DEFAULT_SIZE
        size = letterboxed(size, self.aspect or self.navigator.aspect)
        return self.navigator.camera(self.shown(), size, self.options)

    def plan(self, page_size: Size, backdrop: str | None) -> Plan:
        self._announce()
        scene, is_interim = self.shown(), False
        self.baker.forget_all_but(scene)
        if self.method != "radiosity":
            self.baker.give_up()
        elif self.output in ("color", "wireframe"):
            baked = self.baker.baked(scene)
            scene, is_interim = baked or scene, baked is None
        tracer = self.tracer if self.method == "path" and self.output == "color" else None
        camera = self.camera(page_size)
        return Plan(scene, camera, self.output, self.raster, tracer, self.options, backdrop, is_interim)

    def _announce(self) -> None:
        """Let the program adapt the scene to a new view. What it changes then makes no view new."""

        def present() -> tuple[Any, ...]:
            return self.camera(self.page_size), self.shown(), self.method, self.output

        if self.callbacks["view"] and (view := present()) != self._announced:
            self._announced = view  # already, in case a callback asks for a picture
            self.emit("view", view[0])
            self._announced = present()

    def emit(self, kind: str, event: object) -> None:
        for callback in tuple(self.callbacks[kind]):
            self.call(callback, event)

    def call(self, callback: Callable[..., object], *arguments: object) -> None:
        """Run the user's code, which may fail."""
        try:
            callback(*arguments)
        except (SystemExit, KeyboardInterrupt):  # On this thread they could end nothing but the viewer.
            self._on_exit()
        except Exception as error:
            log.exception("a viewer's callback failed")
            self.notify(f"{type(error).__name__}: {error}", True)

    def notify(self, text: str, is_error: bool) -> None:
        """Needs no lock. With no page open, the latest few wait for one."""
        self.notices.append({"type": "notice", "text": text[:_LONGEST_NOTICE], "is_error": is_error})
        self.bell.ring()

    def report(self, error: Exception) -> None:
        """Tell the pages why there is no picture; but only once, however often it is tried. Needs no lock."""
        if (text := str(error) or type(error).__name__) != self.last_error:
            self.last_error = text
            log.info("a viewer could not draw", exc_info=error)
            self.notify(text, True)
