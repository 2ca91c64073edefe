"""Many small jobs side by side, one thread each: for work too short to be worth splitting."""

import contextlib
import threading
from collections.abc import Callable
from typing import TypeVar

from veduta.simd.pool import alone, get_threads

_Result = TypeVar("_Result")


def side_by_side(job: Callable[[int], _Result], numbers: range) -> list[_Result]:
    """`[job(number) for number in numbers]`, shared between as many threads as one call may use.

    Kernels release the GIL, so one job's Python overlaps with the kernels of the others. The first exception,
    Ctrl-C included, stops them all and is raised here.
    """
    waiting, results = iter(numbers), dict[int, _Result]()
    failures: list[BaseException] = []

    def work() -> None:
        try:
            with alone():
                for number in waiting:
                    if failures:
                        return
                    results[number] = job(number)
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
