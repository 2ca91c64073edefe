"""Sharing the views of a stack between threads."""

from collections.abc import Callable

from veduta.render.stats import Trace
from veduta.simd import get_threads

# A larger picture has tiles enough for every thread, and its working memory is not worth multiplying.
_MOST_PIXELS = 1 << 20
# With fewer views for each thread, the last ones would leave the other threads idle for too long.
_VIEWS_FOR_A_THREAD = 4


def draw_views(draw: Callable[[int], Trace], count: int, size: tuple[int, int]) -> list[Trace]:
    """`draw(view)` for each of `count` views. Small ones get a thread each, where they would share poorly."""
    threads = get_threads()
    if threads == 1 or count <= _VIEWS_FOR_A_THREAD * threads or size[0] * size[1] > _MOST_PIXELS:
        return [draw(view) for view in range(count)]
    from veduta.simd.jobs import side_by_side

    # All threads work on the first, which makes the clusters, mip maps and shadows for the rest.
    first = draw(0)
    return [first, *side_by_side(draw, range(1, count))]
