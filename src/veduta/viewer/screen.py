"""`Screen`: which picture one page gets next.

A change is answered with a quick draft. Once things have settled, the real picture is drawn on another
thread, so that input never waits for it. Only the latest picture is kept, so none can queue up.
"""

from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

from veduta.viewer import drawing
from veduta.viewer.drawing import Abandoned, Picture, Plan
from veduta.viewer.encoding import encoded
from veduta.viewer.highlighting import highlighted
from veduta.viewer.pacing import Pace
from veduta.viewer.protocol import Message
from veduta.viewer.threads import Worker

#: The view is at rest when nothing has changed for so long.
SETTLING_SECONDS = 0.15
# A lone change needs no draft if the real picture is as quick as this.
_QUICK_SECONDS = 0.08
_MOST_IN_FLIGHT = 2

#: The ids of the hovered and the selected node.
Highlight = tuple[int | None, int | None]


class _Encoded(NamedTuple):
    picture: Picture
    highlight: Highlight
    format: str
    payload: bytes


class Screen:
    """Used on the viewer's thread alone.

    Attributes:
        plan: what it should show.
        picture: the latest that was drawn.
        is_moving: set this when the next change is part of a motion.
        stamp: that of the latest message which has taken effect.
    """

    def __init__(self, wake: Callable[[], None], report: Callable[[Exception], None]) -> None:
        self.worker, self._wake, self._report = Worker("veduta-viewer-picture"), wake, report
        self.picture: Picture | None = None
        self.is_moving = False
        self.stamp: float | None = None
        self._pace = Pace()
        self.plan: Plan | None = None
        self._needs_draft = self._needs_finish = False
        self._highlight: Highlight = None, None
        self._finished: _Encoded | None = None  # the worker's latest
        self._settles_at = self._finish_seconds = 0.0
        self._serial = self._acknowledged = 0
        self._sent: tuple[Picture | None, Highlight] = None, (None, None)

    @property
    def has_room(self) -> bool:
        """Whether the page has caught up enough to be sent another picture."""
        return self._serial - self._acknowledged < _MOST_IN_FLIGHT

    @property
    def is_settled(self) -> bool:
        return not (self._needs_draft or self._needs_finish)

    @property
    def deadline(self) -> float | None:
        """When there will be work to do, even if nothing happens."""
        return self._settles_at if self._needs_finish and not self._needs_draft else None

    def acknowledge(self, serial: int) -> None:
        self._acknowledged = max(self._acknowledged, min(serial, self._serial))

    def aim(self, plan: Plan | None) -> None:
        """Say what to show. None abandons all work."""
        is_moving, self.is_moving = self.is_moving, False
        if plan == self.plan:
            return
        now, is_up_to_date = perf_counter(), self.picture is not None and self.picture.plan == self.plan
        is_lone = is_up_to_date and not is_moving and now > self._settles_at
        is_direct = self.plan is None or (is_lone and self._finish_seconds < _QUICK_SECONDS)
        self.plan, self._needs_finish = plan, plan is not None
        self._needs_draft = plan is not None and (not is_direct or plan.tracer is not None)
        self._settles_at = now + SETTLING_SECONDS * self._needs_draft

    def draw(self) -> Picture | None:
        """Do what is due. Gives the new picture, if there is one."""
        if (plan := self.plan) is None:
            return None
        if self._needs_draft:
            return self._draft(plan) if self.has_room else None
        if self._needs_finish and perf_counter() >= self._settles_at:
            self._needs_finish = False
            self.worker.submit(lambda: self._finish(plan))
        finished = self._finished and self._finished.picture
        if finished is None or finished.plan is not plan or finished is self.picture:
            return None
        if not plan.tracer:
            self._finish_seconds = finished.seconds
            if self.picture is None:
                self._note(finished, finished.seconds)
        self.picture = finished
        return finished

    def outgoing(self, highlight: Highlight) -> tuple[Message, bytes] | None:
        """The picture's message and bytes, if the page lacks it and has room."""
        picture, (sent, sent_highlight), self._highlight = self.picture, self._sent, highlight
        if picture is None or picture.plan is not self.plan or not self.has_room:
            return None
        if picture is sent and highlight == sent_highlight:
            return None
        started, ready = perf_counter(), self._finished
        if not (ready and ready.picture is picture and ready.highlight == highlight):
            ready = _encode(picture, highlight)
        if picture.is_draft and picture is not sent:
            self._note(picture, picture.seconds + perf_counter() - started)
        self._serial += 1
        self._sent = picture, highlight
        message = {
            "type": "picture",
            "serial": self._serial,
            "format": ready.format,
            "width": picture.pixels.shape[1],
            "height": picture.pixels.shape[0],
            "full": list(picture.plan.camera.size),
            "is_final": picture.is_final,
            "seconds": picture.seconds,
            "samples": picture.samples,
            "stamp": self.stamp,
        }
        return message, ready.payload

    def _draft(self, plan: Plan) -> Picture:
        self._needs_draft = self._needs_finish = False  # A plan that fails is not tried again.
        self.picture = drawing.draft(plan, *self._pace.choose(plan.camera.size))
        self._needs_finish, self._settles_at = True, perf_counter() + SETTLING_SECONDS
        return self.picture

    def _finish(self, plan: Plan) -> None:
        """On the worker's thread."""
        try:
            if plan is self.plan:
                for picture in drawing.finish(plan, lambda: plan is self.plan):
                    self._finished = _encode(picture, self._highlight)
                    self._wake()
        except Abandoned:
            pass
        except Exception as error:
            self._report(error)

    def _note(self, picture: Picture, seconds: float) -> None:
        stages = picture.frame.stats.seconds
        height, width, _ = picture.pixels.shape
        self._pace.note((width, height), seconds, stages["prepare"] + stages["cull"] + stages["bin"])


def _encode(picture: Picture, highlight: Highlight) -> _Encoded:
    format = "jpeg" if picture.is_draft else "png"
    pixels = highlighted(picture.pixels, picture.frame.node_id, picture.plan.scene, *highlight)
    return _Encoded(picture, highlight, format, encoded(pixels, format))
