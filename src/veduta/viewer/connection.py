"""`Connection`: one page's link to a viewer, over any transport."""

from collections import deque
from collections.abc import Callable

from veduta.scene.camera import Size
from veduta.viewer import drawing, protocol
from veduta.viewer.drawing import Plan
from veduta.viewer.encoding import encoded
from veduta.viewer.inbox import Inbox
from veduta.viewer.protocol import Message
from veduta.viewer.screen import Screen
from veduta.viewer.state import State
from veduta.viewer.threads import Worker
from veduta.viewer.view import View, log

Send = Callable[[Message, bytes | None], object]

_MOST_REPLIES = 4


class Connection:
    """Transports use `receive` and `close`, from any thread. The rest belongs to the viewer's thread."""

    def __init__(self, view: View, send: Send) -> None:
        self._view, self._send, self.is_open = view, send, True
        self.inbox, self.screen = Inbox(), Screen(view.bell.ring, view.report)
        self._saver = Worker("veduta-viewer-save")
        self.workers = self.screen.worker, self._saver
        self.size: Size | None = None
        self.backdrop: str | None = None
        self.grip: float | None = None  # the depth of what the pointer went down on
        self.replies: deque[tuple[Message, bytes | None]] = deque(maxlen=_MOST_REPLIES)
        self._state: State = {}

    def receive(self, message: object) -> None:
        """Take a page's decoded JSON, and return at once. Raises `BadMessage` if it is malformed."""
        checked = protocol.checked(message)
        if self.is_open:
            self.inbox.put(checked)
            self._view.bell.ring()

    def close(self) -> None:
        self.is_open = False
        self._view.bell.ring()

    def send(self, message: Message, payload: bytes | None = None) -> None:
        if self.is_open:
            try:
                self._send(message, payload)
            except Exception:
                log.info("a viewer lost a page", exc_info=True)
                self.close()

    def update(self, state: State) -> None:
        """Send what the page does not know yet."""
        known = self._state
        changes = {
            name: value
            for name, value in state.items()
            if name not in known or not (value is known[name] or value == known[name])
        }
        self._state = state
        if changes:
            self.send({"type": "state", **changes})

    def forget(self, name: str) -> None:
        """Send a part of the state again, since the page has run ahead of it with a change that failed."""
        self._state = {key: value for key, value in self._state.items() if key != name}

    def save(self, plan: Plan, name: str) -> None:
        """Reply with the picture at full size, without highlights."""
        latest = self.screen.picture

        def job() -> None:
            try:
                is_ready = latest is not None and latest.plan == plan and not latest.is_draft
                picture = latest if latest is not None and is_ready else drawing.rasterized(plan)
                self.replies.append(({"type": "saved", "name": name}, encoded(picture.pixels, "png")))
                self._view.bell.ring()
            except Exception as error:
                self._view.report(error)

        self._saver.submit(job)
