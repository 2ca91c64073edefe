"""`Receipts`: keeps pictures coming while a notebook's cell runs.

A busy kernel does not read what the page says, so the viewer would wait for ever to hear that a picture has
been shown, and a loop that edits the scene would show only its end.
"""

import threading

from veduta.viewer.connection import Connection
from veduta.viewer.protocol import Message

cell_is_running = threading.Event()

MAX_UNHEARD = 1 << 27
"""The most bytes that are sent on trust. If the page has gone, the notebook's server hoards them."""

_DELAY = 0.2  # seconds; with two pictures under way, that makes ten a second


class Receipts:
    """Acknowledges one connection's pictures in its page's place."""

    def __init__(self) -> None:
        self.connection: Connection | None = None
        self._unheard = 0

    def note_sent(self, message: Message, payload: bytes | None) -> None:
        if message["type"] == "picture" and payload and cell_is_running.is_set():
            self._unheard += len(payload)
            if self._unheard < MAX_UNHEARD:
                threading.Timer(_DELAY, self._acknowledge, [message["serial"]]).start()

    def note_heard(self) -> None:
        self._unheard = 0

    def _acknowledge(self, serial: int) -> None:
        if self.connection is not None:
            self.connection.receive({"type": "shown", "serial": serial})
