"""Running codecs side by side: Pillow and ISA-L release the GIL while they work."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from veduta.simd import get_threads

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order, on threads that are gone when this returns."""
    workers = min(get_threads(), len(items))
    if workers < 2:
        return [function(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(workers) as executor:
        return list(executor.map(function, items))
