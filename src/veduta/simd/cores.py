"""How many threads to use when the user has not said."""

import contextlib
import math
import os
import sys
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def default_threads() -> int:
    """`VEDUTA_THREADS`; else one in a multiprocessing child; else the cores this process may really use."""
    if text := os.environ.get("VEDUTA_THREADS"):
        if not text.strip().isdecimal() or int(text) < 1:
            raise ValueError(f"VEDUTA_THREADS must be a positive integer, not {text!r}")
        return int(text)
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():
        return 1  # its siblings are using the other cores
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, container_quota(_CGROUP) or cores)


def container_quota(cgroup: Path) -> int | None:
    """The cores' worth of time that a Linux container is allowed, if it is limited."""
    for names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with contextlib.suppress(OSError, ValueError):  # an unlimited quota reads "max" or -1
            quota, period = (int(word) for name in names for word in (cgroup / name).read_text().split())
            if quota > 0:
                return math.ceil(quota / period)
    return None
