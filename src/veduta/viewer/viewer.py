"""`Viewer`: a scene to turn in the hand, and the program's side of it."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from types import MappingProxyType
from typing import Any, Self, TypeVar

from numpy.typing import ArrayLike

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.render import Frame, PathTracer, Raster
from veduta.scene import Camera, Scene
from veduta.scene.scene import as_scene
from veduta.viewer import drawing
from veduta.viewer.connection import Connection, Send
from veduta.viewer.controls import Callback, Choice, Control, Slider, Toggle, Vector, checked_callback
from veduta.viewer.encoding import encoded
from veduta.viewer.events import KeyEvent, PickEvent, PointerEvent
from veduta.viewer.loop import Loop
from veduta.viewer.protocol import MAX_SIDE, METHODS, OUTPUTS, SHADINGS
from veduta.viewer.view import View

_Event = TypeVar("_Event")
_Control = TypeVar("_Control", bound=Control)
_Listener = Callable[[_Event], object]


class Viewer:
    """An interactive view of a scene. Making one opens nothing: `show` puts it on a page.

    The view follows every edit of the scene, and every assignment to the properties here, from any thread.
    Callbacks run on the viewer's own thread, under `lock`. If one raises, the page shows the error.

    Args:
        camera: where to start. None frames the scene.
        caption: a paragraph beside the picture.
        navigation: False keeps the camera as it is given, so that drags go only to callbacks.
        highlight: whether the hovered and the selected node are marked in the picture.
        aspect: the picture's width / height. None fills the page.
        method: "raster", "path" or "radiosity"; or a `Raster` or a `PathTracer` with other settings.
        output: "color", "depth", "normal", "ids" or "wireframe".
        shading: "flat", "gouraud", "phong" or "pbr" for all meshes; None leaves each its own material.
        render_options: `render`'s lighting, background, tonemap, exposure, ground and wireframe.

    Attributes:
        url: where `show` serves it, if it does.
    """

    def __init__(
        self,
        scene: Scene | Geometry,
        camera: Camera | None = None,
        *,
        title: str = "veduta",
        caption: str = "",
        navigation: bool = True,
        highlight: bool = True,
        aspect: float | None = None,
        method: str | Raster | PathTracer = "raster",
        output: str = "color",
        shading: str | None = None,
        **render_options: Any,
    ) -> None:
        scene = as_scene(scene)
        view = self._view = View(scene, drawing.checked_options(scene, render_options), self.close)
        view.can_navigate = checks.flag("navigation", navigation)
        view.can_highlight = checks.flag("highlight", highlight)
        view.aspect = None if aspect is None else checks.number("aspect", aspect, 1 / MAX_SIDE, MAX_SIDE)
        self._loop, self._closing, self._closed = Loop(view), threading.Lock(), threading.Event()
        self._on_close: list[Callable[[], object]] | None = []
        self.url: str | None = None
        self.camera, self.title, self.caption = camera, title, caption
        self.method, self.output, self.shading = method, output, shading

    @property
    def lock(self) -> AbstractContextManager[bool]:
        """Edits made inside `with viewer.lock:` show together. It is re-entrant."""
        return self._view.lock

    @property
    def scene(self) -> Scene:
        """What is shown. Assigning another keeps the camera."""
        return self._view.stage.source

    @scene.setter
    def scene(self, value: Scene | Geometry) -> None:
        scene = as_scene(value)
        with self._changing() as view:
            view.set_scene(scene)

    @property
    def camera(self) -> Camera:
        """The present camera, at the size of the picture on the page. Assign None to frame the scene."""
        with self.lock:
            return self._view.camera(self._view.page_size)

    @camera.setter
    def camera(self, value: Camera | None) -> None:
        with self._changing() as view:
            view.navigator.reset(None if value is None else checks.instance("camera", value, Camera))

    @property
    def method(self) -> str:
        """One of "raster", "path" and "radiosity". Settings that are assigned stay with their method."""
        return self._view.method

    @method.setter
    def method(self, value: str | Raster | PathTracer) -> None:
        with self._changing() as view:
            if isinstance(value, Raster):
                view.method, view.raster = "raster", value
            elif isinstance(value, PathTracer):
                view.method, view.tracer = "path", value
            else:
                view.method = checks.choice("method", value, METHODS)

    @property
    def output(self) -> str:
        """One of "color", "depth", "normal", "ids" and "wireframe"."""
        return self._view.output

    @output.setter
    def output(self, value: str) -> None:
        with self._changing() as view:
            view.output = checks.choice("output", value, OUTPUTS)

    @property
    def shading(self) -> str | None:
        """One of "flat", "gouraud", "phong" and "pbr", or None for each mesh's own material."""
        return self._view.shading

    @shading.setter
    def shading(self, value: str | None) -> None:
        with self._changing() as view:
            view.shading = checks.choice("shading", value, SHADINGS)

    @property
    def options(self) -> Mapping[str, Any]:
        """`render`'s options, read-only. Assign a dict to replace them; its "method" may be a `Raster`."""
        return MappingProxyType({**self._view.options, "method": self._view.raster})

    @options.setter
    def options(self, value: Mapping[str, Any]) -> None:
        given = dict(checks.mapping("options", value))
        with self._changing() as view:
            raster = checks.instance("method", given.pop("method", view.raster), Raster)
            view.options, view.raster = drawing.checked_options(self.scene, given), raster
            self.refresh()

    @property
    def time(self) -> float:
        """The seconds into the chosen clip. Until it is set or played, the scene is shown unposed."""
        return self._view.time or 0.0

    @time.setter
    def time(self, value: float) -> None:
        with self._changing() as view:
            view.time = checks.number("time", value)

    @property
    def title(self) -> str:
        """The page's heading."""
        return self._view.title

    @title.setter
    def title(self, value: str) -> None:
        with self._changing() as view:
            view.title = checks.instance("title", value, str)

    @property
    def caption(self) -> str:
        """A paragraph beside the picture."""
        return self._view.caption

    @caption.setter
    def caption(self, value: str) -> None:
        with self._changing() as view:
            view.caption = checks.instance("caption", value, str)

    @property
    def readout(self) -> str:
        """Lines of fixed-width text beside the picture."""
        return self._view.readout

    @readout.setter
    def readout(self, value: str) -> None:
        with self._changing() as view:
            view.readout = checks.instance("readout", value, str)

    @property
    def frame(self) -> Frame | None:
        """The latest that was drawn, which is smaller than the page while things move."""
        return self._view.frame

    def on_key(self, callback: _Listener[KeyEvent]) -> _Listener[KeyEvent]:
        """Call a function for each key that is pressed. Like the others, this works as a decorator."""
        return self._listen("key", callback)

    def on_pointer(self, callback: _Listener[PointerEvent]) -> _Listener[PointerEvent]:
        """Call a function when the pointer acts. Of the moves during one frame, it gets the last."""
        return self._listen("pointer", callback)

    def on_pick(self, callback: _Listener[PickEvent]) -> _Listener[PickEvent]:
        """Call a function for each click, even on nothing."""
        return self._listen("pick", callback)

    def on_view(self, callback: _Listener[Camera]) -> _Listener[Camera]:
        """Call a function before each new view is drawn. Its edits show in that view, and cause no other."""
        return self._listen("view", callback)

    def on_frame(self, callback: _Listener[Frame]) -> _Listener[Frame]:
        """Call a function after each drawing. Setting `caption` or `readout` there causes no new one."""
        return self._listen("frame", callback)

    def add_slider(
        self, label: str, callback: Callback, low: float, high: float, value: float, step: float | None = None
    ) -> Slider:
        """Put a slider on the page. Its values are ints if `low`, `high` and `step` all are."""
        return self._add(Slider(label, callback, low, high, value, step))

    def add_choice(
        self, label: str, callback: Callback, options: Iterable[object], value: object = None
    ) -> Choice:
        """Put a menu on the page. It starts at `value`, or else at the first option."""
        return self._add(Choice(label, callback, options, value))

    def add_toggle(self, label: str, callback: Callback, value: bool = False) -> Toggle:
        """Put a switch on the page."""
        return self._add(Toggle(label, callback, value))

    def add_vector(self, label: str, callback: Callback, value: ArrayLike) -> Vector:
        """Put fields for three numbers on the page."""
        return self._add(Vector(label, callback, value))

    def notify(self, text: str, error: bool = False) -> None:
        """Show a passing message on the page."""
        self._view.notify(checks.instance("text", text, str), checks.flag("error", error))

    def refresh(self) -> None:
        """Draw again, as after an edit. That is of use only if `on_view` looks at more than the scene."""
        self._view.stage.refresh()

    def still(self, size: tuple[int, int] = (800, 500)) -> bytes:
        """A PNG of the present view, within `size`. It is rasterized, and waits for no bake."""
        with self.lock:
            plan = self._view.plan(checks.size(size), None)
        return encoded(drawing.rasterized(plan).pixels, "png")

    def connect(self, send: Send) -> Connection:
        """Attach a page. `send(message, payload)` is called on the viewer's thread, and must not block."""
        return self._loop.connect(checked_callback(send, "send"))

    @property
    def is_open(self) -> bool:
        """Whether it has not been closed."""
        return self._on_close is not None

    def on_close(self, callback: Callable[[], object]) -> Callable[[], object]:
        """Call a function once, on the thread that closes the viewer; at once if it is closed already."""
        checked_callback(callback)
        with self._closing:
            if self._on_close is not None:
                self._on_close.append(callback)
                return callback
        self._view.call(callback)
        return callback

    def close(self) -> None:
        """Disconnect all pages, and free the threads."""
        with self._closing:
            callbacks, self._on_close = self._on_close, None
        if callbacks is None:
            return
        try:
            self._loop.close()
            self._view.close()
            for callback in callbacks:
                self._view.call(callback)
        finally:
            self._closed.set()

    def wait(self, timeout: float | None = None) -> bool:
        """Block until it is closed, or for so many seconds. Says whether it is closed."""
        if timeout is None or checks.is_endless(timeout):
            return self._closed.wait()
        return self._closed.wait(min(checks.number("timeout", timeout), threading.TIMEOUT_MAX))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        where = "closed" if not self.is_open else self.url or "open"
        return f"<Viewer {self.title!r}: {where}>"

    @contextmanager
    def _changing(self) -> Iterator[View]:
        with self.lock:
            yield self._view
        self._view.bell.ring()

    def _listen(self, kind: str, callback: _Listener[_Event]) -> _Listener[_Event]:
        with self._changing() as view:
            view.callbacks[kind].append(checked_callback(callback))
        return callback

    def _add(self, control: _Control) -> _Control:
        with self._changing() as view:
            control._on_change = view.bell.ring
            view.controls.append(control)
        return control
