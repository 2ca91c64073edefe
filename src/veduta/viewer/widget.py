"""`ViewerWidget`: the page in a notebook, linked to a viewer by the kernel's own channel."""

import functools
import threading
from typing import TYPE_CHECKING, Any

try:
    import anywidget
    import traitlets
except ImportError as error:
    raise ImportError(
        "the viewer in a notebook needs anywidget: pip install 'veduta[notebook]', then reload the page"
    ) from error

from veduta.viewer.bundling import bundle, page_file
from veduta.viewer.receipts import Receipts

if TYPE_CHECKING:
    from veduta.viewer.viewer import Viewer

MAX_VIEWS = 16
"""The most views of one widget. A page may leave without a word, so the longest silent one makes way."""


class ViewerWidget(anywidget.AnyWidget):
    """Each view of it, such as one in a second tab, names itself in its messages and has a connection.

    A view sends {view, message}, or {view, status} with "open" or "closed"; it is sent the same.
    """

    _esm = bundle("notebook.js")
    stylesheet = traitlets.Unicode(page_file("style.css")).tag(sync=True)
    still_class = traitlets.Unicode().tag(sync=True)

    def __init__(self, viewer: "Viewer") -> None:
        super().__init__()
        self.still_class = f"veduta-{self.model_id}"
        self._viewer: Viewer | None = viewer
        self._views: dict[str, Receipts] = {}  # the longest silent first
        self._lock = threading.Lock()
        self.on_msg(self._receive)
        viewer.on_close(self._end)

    @property
    def has_views(self) -> bool:
        return bool(self._views)

    def _receive(self, _: object, packet: object, buffers: object) -> None:
        if not isinstance(packet, dict) or not isinstance(view := packet.get("view"), str):
            return
        if "status" in packet:
            self._drop(view)
        if packet.get("status") == "closed" or (receipts := self._joined(view)) is None:
            return
        receipts.note_heard()
        if "message" in packet and receipts.connection is not None:
            try:
                receipts.connection.receive(packet["message"])
            except ValueError as error:
                notice = {"type": "notice", "text": f"Refused: {error}", "is_error": True}
                self.send({"view": view, "message": notice})

    def _joined(self, view: str) -> Receipts | None:
        """A view that was dropped for its silence comes back by speaking."""
        with self._lock:
            if (receipts := self._views.pop(view, None)) is not None:
                self._views[view] = receipts
                return receipts
            viewer, surplus = self._viewer, list(self._views)[: 1 - MAX_VIEWS]
        if viewer is None:
            self.send({"view": view, "status": "ended"})
            return None
        for silent in surplus:
            self._drop(silent)
        self.send({"view": view, "status": "open"})
        receipts = Receipts()
        receipts.connection = viewer.connect(functools.partial(self._post, view, receipts))
        with self._lock:
            self._views[view] = receipts
        return receipts

    def _post(self, view: str, receipts: Receipts, message: dict[str, Any], payload: bytes | None) -> None:
        self.send({"view": view, "message": message}, None if payload is None else [payload])
        receipts.note_sent(message, payload)

    def _drop(self, view: str) -> None:
        with self._lock:
            receipts = self._views.pop(view, None)
        if receipts is not None and receipts.connection is not None:
            receipts.connection.close()

    def close(self) -> None:
        """The viewer stays open: the program may hold it, and show it again."""
        self._end()
        super().close()

    def _end(self) -> None:
        # The notebook keeps a widget for as long as it is open, and should not keep the scene with it.
        with self._lock:
            self._viewer, views = None, list(self._views)
        for view in views:
            self._drop(view)
            self.send({"view": view, "status": "ended"})
