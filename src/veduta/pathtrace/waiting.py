"""Long work in machine code that Ctrl-C can still interrupt."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

_POLL_SECONDS = 0.05


def wait_for(
    work: Callable[[], object], stop: Callable[[], object], carry_on: Callable[[], bool] = lambda: True
) -> None:
    """Do `work`, which `stop` ends early. That is called on Ctrl-C, or once `carry_on` says no or raises."""
    # A thread inside machine code cannot hear Ctrl-C, so another one does the work.
    with ThreadPoolExecutor(1) as executor:
        try:
            done = executor.submit(work)
            while wait([done], _POLL_SECONDS).not_done and carry_on():
                pass
        finally:
            stop()
    done.result()
