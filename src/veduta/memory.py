"""Refusing work that could not fit in memory, before any of it is done."""

import contextlib
import functools
import os
from pathlib import Path

_ASSUMED_BYTES = 16 << 30  # where the system does not say
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_room(what: str, size: float) -> None:
    """Raise `ValueError` if `what`, such as "a grid of 8,000 voxels", needs more bytes than there are."""
    if not size <= (room := installed_bytes()):
        raise ValueError(
            f"{what} would need about {_gigabytes(size)} of memory, but there is {_gigabytes(room)}"
        )


@functools.cache
def installed_bytes() -> int:
    room = _ASSUMED_BYTES
    with contextlib.suppress(AttributeError, OSError, ValueError):
        room = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # absent, or "max"
            room = min(room, int(Path(path).read_text()))
    return room


def _gigabytes(size: float) -> str:
    return f"{min(size, 1e300) / 1e9:,.1f} GB" if size < 1e18 else f"{min(size, 1e300) / 1e9:.1e} GB"
