"""What `show` puts below a cell: a still picture, and the widget that hides it while Python answers.

One output with both would not do: JupyterLab prefers a widget to a picture even when its kernel is gone.
"""

import base64
import functools
import sys
import threading
import weakref
from typing import Any

from veduta.viewer.protocol import Message
from veduta.viewer.receipts import Receipts, cell_is_running
from veduta.viewer.viewer import Viewer
from veduta.viewer.widget import ViewerWidget

_WIDGET = "application/vnd.jupyter.widget-view+json"
# JupyterLab writes "model not found" as bare text in place of a widget whose kernel is gone.
_HIDE_COMPLAINT = (
    "<style>.jp-OutputArea-child:has(.veduta-still) + "
    ".jp-OutputArea-child:not(:has(.jp-OutputArea-output > *)) { display: none }</style>"
)
_STILL_SIZE = 800, 500
_LONG_CELL = 0.5  # seconds

#: By a cell's id: the number of its latest run that showed something, and the widgets of that run.
_widgets: dict[str, tuple[int, list[ViewerWidget]]] = {}
#: Those of the cell that is running.
_stills: list["_Still"] = []
_just_shown: weakref.WeakSet[Viewer] = weakref.WeakSet()


def display(viewer: Viewer) -> None:
    """Add the viewer to the output of the cell that is running."""
    shell = _shell()
    png = viewer.still(_STILL_SIZE)
    widget = ViewerWidget(viewer)
    _replace_earlier_run(shell, widget)
    still = _Still(viewer, widget, png)
    data, metadata = widget._repr_mimebundle_() or ({}, {})
    shell.display_pub.publish({_WIDGET: data[_WIDGET], "text/plain": ""}, metadata)
    # A button's callback may call `show` too, and then no cell will end.
    if _request(shell).get("msg_type") == "execute_request":
        cell_is_running.set()
        _just_shown.add(viewer)
        _stills.append(still)
        still.follow()


class _Still:
    """The picture above a widget. That cannot come alive until its cell ends, so this follows meanwhile."""

    def __init__(self, viewer: Viewer, widget: ViewerWidget, png: bytes) -> None:
        self._viewer, self._widget, self._receipts = viewer, widget, Receipts()
        self._start = threading.Timer(_LONG_CELL, self._connect)
        self._lock, self._is_finished = threading.Lock(), False
        self._publish(png, "png", update=False)

    def follow(self) -> None:
        self._start.start()

    def finish(self) -> None:
        self._start.cancel()
        self._start.join()
        if self._receipts.connection is not None:
            self._receipts.connection.close()
            with self._lock:
                self._is_finished = True
            self._publish(self._viewer.still(_STILL_SIZE), "png")

    def _connect(self) -> None:
        if not self._widget.has_views:
            width, height = _STILL_SIZE
            connection = self._receipts.connection = self._viewer.connect(self._take)
            connection.receive({"type": "size", "width": width, "height": height, "backdrop": "#ffffff"})

    def _take(self, message: Message, payload: bytes | None) -> None:
        with self._lock:
            if message["type"] == "picture" and payload and not self._is_finished:
                self._publish(payload, message["format"])
                self._receipts.note_sent(message, payload)

    def _publish(self, picture: bytes, format: str, update: bool = True) -> None:
        name, kind, text = self._widget.still_class, f"image/{format}", base64.b64encode(picture).decode()
        image = (
            f'<img class="veduta-still {name}" alt="3D view" src="data:{kind};base64,{text}" '
            f'style="width: {_STILL_SIZE[0]}px; max-height: {_STILL_SIZE[1]}px; object-fit: contain">'
        )
        data = {"text/html": image + _HIDE_COMPLAINT, kind: text, "text/plain": "<Viewer>"}
        _shell().display_pub.publish(data, transient={"display_id": name}, update=update)


@functools.cache
def _shell() -> Any:
    """IPython's shell, made ready for viewers."""
    shell = sys.modules["IPython"].get_ipython()
    shell.events.register("pre_run_cell", lambda _: cell_is_running.set())
    shell.events.register("post_run_cell", _end_cell)
    shell.display_formatter.ipython_display_formatter.for_type(Viewer, _display_result)
    return shell


def _request(shell: Any) -> dict[str, Any]:
    """The message that the kernel is acting on."""
    return dict(shell.kernel.get_parent())


def _end_cell(result: object) -> None:
    cell_is_running.clear()
    _just_shown.clear()
    while _stills:
        _stills.pop().finish()


def _display_result(viewer: Viewer) -> None:
    """A cell that ends in `show(...)` has the viewer as its result, and shows it already."""
    if viewer not in _just_shown:
        print(viewer)


def _replace_earlier_run(shell: Any, widget: ViewerWidget) -> None:
    """Running a cell clears its output, but its widgets, and so their scenes, would stay in memory."""
    if (cell := _request(shell).get("metadata", {}).get("cellId")) is None:
        return
    run, widgets = _widgets.get(cell, (shell.execution_count, []))
    while widgets and run != shell.execution_count:
        widgets.pop().close()
    _widgets[cell] = shell.execution_count, [*widgets, widget]
