"""Finding what a process has started."""

import contextlib
import functools
import os
import sys


def family_of(pid: int, moment: float) -> list[int]:
    """A process, and on Linux its descendants. Calls with the same `moment` share one look at them."""
    family, children = [pid], _children(moment)
    for member in family:
        family += [child for child in children.get(member, ()) if child not in family]
    return family


@functools.lru_cache(1)
def _children(moment: float) -> dict[int, list[int]]:
    """Not every kernel lists a process's children, so this asks each process for its parent."""
    children: dict[int, list[int]] = {}
    for pid in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb", 0) as status:
            children.setdefault(int(status.read().rpartition(b")")[2].split()[1]), []).append(int(pid))
    return children
