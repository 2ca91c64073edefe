"""What runs in a worker: answering calls, and speaking to the parent during one."""

import contextlib
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeVar

T = TypeVar("T")

_parent: tuple[IO[bytes], IO[bytes]] | None = None
_speaking = threading.Lock()


def ask_parent(question: Any) -> Any:
    """What the `answer` of the present call makes of `question`."""
    return _say("asked", question)


@contextlib.contextmanager
def excused() -> Iterator[None]:
    """The time and memory that the block takes do not count against the present call, if there is one."""
    _say("excused", True)
    try:
        yield
    finally:
        _say("excused", False)


def _say(kind: str, content: Any) -> Any:
    """Send a message, and wait for the parent's next."""
    if _parent is None:
        return None
    with _speaking:
        _send(kind, content)
        return _receive()


def _send(kind: str, content: Any) -> None:
    assert _parent
    pickle.dump((kind, content), _parent[1], pickle.HIGHEST_PROTOCOL)
    _parent[1].flush()


def _receive() -> Any:
    assert _parent
    try:
        return pickle.load(_parent[0])
    except EOFError:
        os._exit(0)


def serve() -> None:
    """The worker's life: answer until the parent goes."""
    global _parent
    waiting = [pickle.load(sys.stdin.buffer)]
    _parent = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # Libraries print.
    _limit_memory(None)
    while True:
        # Neither a request nor its outcome, which may be large, is kept while waiting for the next.
        _send(*_outcome(*waiting.pop()))
        waiting.append(_receive())
        _speaking.release()


def _outcome(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        return "returned", function(*arguments)
    except Exception as error:
        return "raised", error
    finally:
        _speaking.acquire()  # Threads that the call has left running must wait for the next one.


def call_within(memory: int, function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    _limit_memory(memory)
    try:
        return function(*arguments)
    finally:
        _limit_memory(None)


def _limit_memory(more: int | None) -> None:
    """Let the address space grow by `more` bytes, or freely; and leave no core file."""
    if sys.platform == "linux":
        import resource

        with open("/proc/self/statm") as sizes:
            used = int(sizes.read().split()[0]) * resource.getpagesize()
        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        with contextlib.suppress(ValueError):  # The user's own limit is lower.
            resource.setrlimit(resource.RLIMIT_AS, (ceiling if more is None else used + more, ceiling))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _forget_parent() -> None:
    """A fork of a worker must not speak on its pipes."""
    global _parent
    _parent = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)
