"""Calling a function in another process, so that native code that crashes or hangs on a file harms no one.

A `Worker` serves one call at a time. `call_isolated` keeps one for all of this process's native readers.
"""

from veduta.isolation.serving import ask_parent, excused
from veduta.isolation.shared import call_isolated
from veduta.isolation.workers import Worker, WorkerCrashed, WorkerLost

__all__ = ["Worker", "WorkerCrashed", "WorkerLost", "ask_parent", "call_isolated", "excused"]
