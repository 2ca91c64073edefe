"""`Inbox`: a page's messages, from when they arrive until the viewer's thread takes them."""

import threading
from collections.abc import Hashable

from veduta.viewer.protocol import MAX_REACH, MAX_ZOOM, Message

#: No hand makes so many clicks and keystrokes during one frame. Any more are dropped.
CAPACITY = 512
# Losing one of these would leave the page waiting for ever, and their order does not matter.
_STANDING = ("size", "shown")


class Inbox:
    """Streams, such as a drag, are merged into one message. Nothing is merged across a click or a key."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._standing: dict[str, Message] = {}
        self._queue: list[Message] = []
        self._streams: dict[Hashable, Message] = {}

    def put(self, message: Message) -> None:
        stream = _stream_of(message)
        with self._lock:
            if message["type"] in _STANDING:
                self._standing.setdefault(message["type"], {}).update(message)
            elif stream in self._streams:
                _merge(self._streams[stream], message)
            elif len(self._queue) < CAPACITY:
                self._queue.append(message)
                if stream is None:
                    self._streams.clear()
                else:
                    self._streams[stream] = message

    def take(self) -> list[Message]:
        with self._lock:
            messages = [*self._standing.values(), *self._queue]
            self._standing, self._queue, self._streams = {}, [], {}
        return messages


def _stream_of(message: Message) -> Hashable:
    match message:
        case {"type": "orbit" | "pan" | "zoom"} | {"type": "pointer", "kind": "move"}:
            return str(message["type"])
        case {"type": "set", "name": "time" | "slice"}:
            return str(message["name"])
        case {"type": "control"}:
            return int(message["id"])
    return None


def _merge(earlier: Message, later: Message) -> None:
    totals: Message = {
        name: min(max(earlier[name] + later[name], -MAX_REACH), MAX_REACH)
        for name in ("dx", "dy")
        if name in later
    }
    if "factor" in later:
        totals["factor"] = min(max(earlier["factor"] * later["factor"], 1 / MAX_ZOOM), MAX_ZOOM)
    earlier.update(later | totals)
