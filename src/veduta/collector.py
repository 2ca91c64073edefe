"""Holding back the garbage collector during work that makes objects by the million."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """A model's or a compiler's many objects would otherwise set off searches of the caller's whole heap."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
