"""Giving up a bake on a thread that Ctrl-C does not reach."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_is_wanted: ContextVar[Callable[[], bool]] = ContextVar("is_wanted", default=lambda: True)


class _Unwanted(BaseException):
    """Like Ctrl-C, it passes handlers that are meant for errors."""


@contextmanager
def only_while(is_wanted: Callable[[], bool]) -> Iterator[None]:
    """Leave the block, with no error, if a bake within it finds that it is no longer wanted."""
    token = _is_wanted.set(is_wanted)
    try:
        with suppress(_Unwanted):
            yield
    finally:
        _is_wanted.reset(token)


def stop_if_unwanted() -> None:
    if not _is_wanted.get()():
        raise _Unwanted
