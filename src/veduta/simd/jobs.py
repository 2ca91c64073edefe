"""Many small jobs side by side, one thread each: for work too short to be worth splitting."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from veduta.simd.pool import alone, get_threads

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def side_by_side(job: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """`[job(item) for item in items]`, shared between as many threads as one call may use.

    Kernels and codecs release the GIL, so one job's Python overlaps with the work of the others. The first
    exception, Ctrl-C included, stops them all and is raised here.
    """
    numbers = range(len(items))
    waiting, results = iter(numbers), dict[int, _Result]()
    failures: list[BaseException] = []

    def work() -> None:
        try:
            with alone():
                for number in waiting:
                    if failures:
                        return
                    results[number] = job(items[number])
        except BaseException as error:
            failures.append(error)

    helpers = []
    try:
        with contextlib.suppress(RuntimeError):  # the system allows no more threads: make do with fewer
            for _ in range(min(get_threads(), len(numbers)) - 1):
                helper = threading.Thread(target=work, name="veduta-job")
                helper.start()
                helpers.append(helper)
        work()
    finally:
        for _ in waiting:  # only Ctrl-C leaves any
            pass
        for helper in helpers:
            helper.join()
    if failures:
        raise failures[0]
    return [results[number] for number in numbers]
