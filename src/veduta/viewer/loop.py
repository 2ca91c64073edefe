"""`Loop`: the viewer's thread. It exists while a page is connected, and sleeps until something happens."""

import atexit
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

from veduta.viewer.actions import act
from veduta.viewer.connection import Connection, Send
from veduta.viewer.state import Describer, marks
from veduta.viewer.threads import Worker
from veduta.viewer.view import View

_SHORTEST_FRAME_SECONDS = 1 / 60
#: How long closing waits for work that cannot be interrupted. Past that, the work ends on its own.
_PATIENCE_SECONDS = 2.0


class Loop:
    def __init__(self, view: View) -> None:
        self._view, self._describer = view, Describer(view)
        self._worker, self._lock = Worker("veduta-viewer"), threading.Lock()
        self._pages: tuple[Connection, ...] = ()
        self._is_closed = False
        self._played_at: float | None = None

    def connect(self, send: Send) -> Connection:
        page = Connection(self._view, send)
        with self._lock:
            if self._is_closed:
                page.close()
                return page
            self._pages += (page,)
        self._view.bell.ring()
        self._worker.submit(self._run)
        return page

    def close(self) -> None:
        with self._lock:
            self._is_closed, pages = True, self._pages
        for page in pages:
            page.close()
        baker = self._view.baker
        baker.give_up()
        # A caller that holds the lock may be just what the thread is waiting for.
        if not self._view.lock._is_owned():  # type: ignore[attr-defined]
            deadline = perf_counter() + _PATIENCE_SECONDS
            for worker in (self._worker, baker.worker, *(each for page in pages for each in page.workers)):
                worker.join(max(deadline - perf_counter(), 0))

    def _run(self) -> None:
        # A thread that is still drawing while the interpreter is torn down could crash it.
        atexit.register(self.close)
        try:
            while pages := self._open_pages():
                with self._reporting():
                    self._step(pages)
                self._view.bell.wait(self._patience(pages))
        finally:
            atexit.unregister(self.close)
            self._played_at = self._view.hover = None
            self._view.baker.give_up()

    def _open_pages(self) -> tuple[Connection, ...]:
        with self._lock:
            gone = [page for page in self._pages if not page.is_open]
            pages = self._pages = tuple(page for page in self._pages if page not in gone)
        for page in gone:
            page.screen.aim(None)
        return pages

    def _step(self, pages: tuple[Connection, ...]) -> None:
        view = self._view
        with view.lock:
            for page in pages:
                for message in page.inbox.take():
                    with self._reporting():
                        act(view, page, message)
            self._play(pages)
            self._aim(pages)
        for page in pages:
            with self._reporting():
                if picture := page.screen.draw():
                    with view.lock:
                        view.frame = picture.frame
                        if picture.is_final:
                            view.last_error = None
                        view.emit("frame", picture.frame)
            self._tell(page, pages)
        while view.notices:
            notice = view.notices.popleft()
            for page in pages:
                page.send(notice)

    def _aim(self, pages: tuple[Connection, ...]) -> None:
        for page in pages:
            plan = None
            with self._reporting():
                plan = self._view.plan(page.size, page.backdrop) if page.size else None
            page.screen.aim(plan)

    def _tell(self, page: Connection, pages: tuple[Connection, ...]) -> None:
        """The state goes first, so that a page which has a picture also has the words that belong to it."""
        view, screen = self._view, page.screen
        unbaked = [each.screen for each in pages if each.screen.plan and each.screen.plan.is_interim]
        with view.lock:
            # None begins while the scene is still changing: it would only slow the drafts.
            if screen in unbaked and screen.is_settled and screen.plan:
                view.baker.request(screen.plan.scene, view.options["lighting"], view.report)
            state = self._describer.state(is_baking=bool(unbaked))
            state["marks"] = marks(view, screen.picture.plan.camera if screen.picture else None)
            hovered = view.hover.node_id if view.hover else None
            highlight = (hovered, view.selected) if view.can_highlight else (None, None)
        page.update(state)
        with self._reporting():
            if outgoing := screen.outgoing(highlight):
                page.send(*outgoing)
        while page.replies:
            page.send(*page.replies.popleft())

    def _play(self, pages: tuple[Connection, ...]) -> None:
        """Move time on by the clock, if any page is ready to show it."""
        view, clips, now = self._view, self._view.stage.source.clips, perf_counter()
        view.clip = view.clip if view.clip < len(clips) else 0
        view.is_playing = view.is_playing and bool(clips) and clips[view.clip].duration > 0
        if not view.is_playing:
            self._played_at = None
        elif self._played_at is None:
            self._played_at = now
        elif now - self._played_at >= _SHORTEST_FRAME_SECONDS and _any_is_ready(pages):
            view.time = ((view.time or 0) + now - self._played_at) % clips[view.clip].duration
            self._played_at = now
            for page in pages:
                page.screen.is_moving = True

    def _patience(self, pages: tuple[Connection, ...]) -> float | None:
        """How long to sleep, if nothing rings; None is for ever."""
        deadlines = [deadline for page in pages if (deadline := page.screen.deadline) is not None]
        if self._played_at is not None and _any_is_ready(pages):
            deadlines.append(self._played_at + _SHORTEST_FRAME_SECONDS)
        return min(deadlines) - perf_counter() if deadlines else None

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._view.report(error)


def _any_is_ready(pages: tuple[Connection, ...]) -> bool:
    return any(page.size and page.screen.has_room for page in pages)
