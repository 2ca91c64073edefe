"""`Bar`: one line on stderr, however many frames are taken while it grows."""

import sys
from contextlib import ExitStack
from typing import Any

import click

_STEPS = 1000


class Bar:
    def __init__(self, is_wanted: bool) -> None:
        self._is_wanted, self._stack = is_wanted, ExitStack()
        self._bar: Any = None

    def show(self, share: float) -> None:
        if self._is_wanted:
            self._bar = self._bar or self._stack.enter_context(
                click.progressbar(length=_STEPS, label="Tracing", file=sys.stderr)
            )
            self._bar.update(int(min(share, 1) * _STEPS) - self._bar.pos)

    def close(self) -> None:
        self._bar = None
        self._stack.close()
