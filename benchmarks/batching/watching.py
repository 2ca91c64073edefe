"""What processes do while a batch runs: the threads they keep busy, and the kernels they compile."""

import contextlib
import threading

import psutil

_INTERVAL_SECONDS = 1.0
_BUSY_SHARE = 0.15  # of a core. A thread that only passes messages stays well under it.

# Python imports this in every process, however it was started.
_SITECUSTOMIZE = """
import logging
logging.getLogger("veduta").setLevel(logging.INFO)
logging.getLogger("veduta").addHandler(logging.FileHandler({log!r}, delay=True))
"""


@contextlib.contextmanager
def counting_busy_threads():
    """Yield a list that gets, each second, the count of busy threads in the children of our children.

    Those are the processes that render, whether a driver or a Dask worker started them.
    """
    counts, is_over = [], threading.Event()

    def watch():
        before = {}
        while not is_over.wait(_INTERVAL_SECONDS):
            now = _seconds_by_thread()
            used = (seconds - before.get(thread, 0) for thread, seconds in now.items())
            counts.append(sum(seconds >= _BUSY_SHARE * _INTERVAL_SECONDS for seconds in used))
            before = now

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield counts
    finally:
        is_over.set()
        watcher.join()


def _seconds_by_thread():
    seconds, us = {}, psutil.Process()
    for process in us.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.ppid() != us.pid:
                seconds |= {thread.id: thread.user_time + thread.system_time for thread in process.threads()}
    return seconds


class EmptyCache:
    """A kernel cache for all processes that are given `environment`, with a log of what they compile."""

    def __init__(self, folder):
        folder.mkdir()
        self._kernels, self._log = folder / "kernels", folder / "log"
        self._log.touch()
        (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(log=str(self._log)))
        self.environment = {"VEDUTA_CACHE": str(folder), "PYTHONPATH": str(folder)}

    def compilations(self):
        return self._log.read_text().count("compiling the kernel")

    def kernels(self):
        return len(list(self._kernels.iterdir()))
