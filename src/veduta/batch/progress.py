"""`Bar`: a run's progress on one line of the terminal."""

import datetime
import shutil
import sys
import time
from collections import deque

_WIDTH = 20
_REDRAW_SECONDS, _LOGGED_SECONDS = 0.2, 10
_SAMPLES = 300


def is_watched() -> bool:
    """Whether stderr is a terminal or a notebook."""
    return sys.stderr.isatty() or "ipykernel" in sys.modules


class Bar:
    """The rate is that of recent work. Skipped models would make a resumed run seem about to end."""

    def __init__(self) -> None:
        self._is_terminal = is_watched()
        self._samples = deque([(time.monotonic(), 0)], _SAMPLES)
        self._due, self._length = 0.0, 0

    def show(self, done: int, failed: int, skipped: int, total: int | None, note: str, *, last: bool) -> None:
        now, worked = time.monotonic(), done - skipped
        if now < self._due and not last:
            return
        self._due = now + (_REDRAW_SECONDS if self._is_terminal else _LOGGED_SECONDS)
        if worked != self._samples[-1][1]:
            self._samples.append((now, worked))
        since, before = self._samples[0]
        rate = (worked - before) / max(now - since, 1e-9)
        parts = [f"{done:,} done"]
        if total:
            parts = [f"[{'#' * (_WIDTH * done // total):-<{_WIDTH}}] {done:,}/{total:,}"]
        if rate:
            parts.append(f"{rate:,.1f}/s" if rate >= 1 else f"{1 / rate:,.1f} s each")
        if rate and total and not last:
            parts.append(f"{datetime.timedelta(seconds=round((total - done) / rate))} left")
        text = "  ".join(filter(None, [*parts, f"{failed:,} failed" if failed else "", note]))
        if self._is_terminal:
            text = text[: shutil.get_terminal_size().columns - 1]
            text, self._length = f"\r{text:<{self._length}}", len(text)
        print(text, end="\n" if last or not self._is_terminal else "", file=sys.stderr, flush=True)
