"""`Film`: a picture's running means, and the passes that add samples to them."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from veduta.pathtrace.bouncing import bounce
from veduta.pathtrace.escaping import escape
from veduta.pathtrace.launching import launch
from veduta.pathtrace.paths import (
    COUNTED_STEPS,
    GROUND,
    LIT,
    MISSED,
    MOST_SQUARE,
    STOP,
    TASKS_DONE,
    UNLIT,
    Bench,
    Job,
)
from veduta.pathtrace.waiting import wait_for
from veduta.pathtrace.waves import pixels_per_task, trace_task
from veduta.simd import Array, Int32, Single, Task, after, dot, inlined, kernel, run_tasks, share, tasks_for
from veduta.transport.workshop import cleared

_MOST_DOUBLINGS = 5
_TILE = 16
# Noise is judged in squares of this side, once they have so many samples.
_NOISE_BLOCK, _LEAST_JUDGED = 8, 32
# In exposed radiance. Below it, noise is measured against this, since the eye cannot tell it there.
_DARK = 0.05


class Film:
    """What has been traced so far.

    Attributes:
        means: (H, W, layers, 4): see `paths.LIT`.
        counts: (H, W): each pixel's samples.
        samples: as many as all pixels have that are not yet smooth enough.
    """

    def __init__(self, job: Job, size: tuple[int, int], workers: int) -> None:
        width, height = size
        self.means = np.zeros((height, width, job.layers, 4), np.float32)
        self.means[:, :, MISSED, 3] = 1  # until a pixel has a sample, it shows the background
        self.counts = np.zeros((height, width), np.int32)
        self.samples, self._is_uneven = 0, False
        self._job, self._benches, self._pixels = job, cleared(Bench, workers), _in_tiles(width, height)
        job.update(
            means=self.means, counts=self.counts, visits=np.zeros((width * height, COUNTED_STEPS), np.int32)
        )
        job.update(launch=launch.address, escape=escape.address, bounce=bounce.address)
        _ = trace_task.address  # compiled here, where Ctrl-C can interrupt it

    @property
    def is_smooth(self) -> bool:
        return not len(self._pixels)

    def add_pass(self, limit: int, carry_on: Callable[[float], bool]) -> bool:
        """Add samples, up to `limit`: 1, 1, 2, 4 and so on, so that every total is well stratified.

        Every so often `carry_on` is told how many there are. If it says no or raises, the pass stops, and
        some pixels have more samples than others until the next call has made up for it. The result says
        whether it came to its end.
        """
        doublings = min(max(min(self.samples, limit - self.samples), 1).bit_length() - 1, _MOST_DOUBLINGS)
        size, signals = pixels_per_task(doublings), np.zeros(2, np.int64)
        pixels = (
            self._pixels[self.counts.ravel()[self._pixels] == self.samples]
            if self._is_uneven
            else self._pixels
        )
        self._job.update(pixels=pixels, first_sample=self.samples, doublings=doublings, signals=signals)
        tasks = -(-len(pixels) // size)
        work = partial(
            run_tasks, trace_task, tasks, self._job, self._benches, size, workers=len(self._benches)
        )
        self._is_uneven = True
        wait_for(
            work,
            lambda: signals.put(STOP, True),
            lambda: carry_on(self.samples + (int(signals[TASKS_DONE]) << doublings) / max(tasks, 1)),
        )
        if signals[TASKS_DONE] == tasks:
            self.samples, self._is_uneven = self.samples + (1 << doublings), False
        return not self._is_uneven

    def noise(self) -> NDArray[np.float32]:
        """(H, W): the standard error of the block around each pixel, as a share of its brightness."""
        return self._noise_of(np.arange(self.counts.size, dtype=np.int32)).reshape(self.counts.shape)

    def retire(self, noise: float) -> None:
        """Stop sampling the pixels that are smooth enough. Only those still sampled cost any time."""
        if self.samples >= _LEAST_JUDGED:
            self._pixels = self._pixels[self._noise_of(self._pixels) > noise]

    def _noise_of(self, pixels: NDArray[np.int32]) -> NDArray[np.float32]:
        """For the numbers of pixels that make up whole blocks."""
        variances, width = np.empty(len(pixels), np.float32), self.counts.shape[1]
        run_tasks(_estimate_variances, tasks_for(len(pixels), 4096), self._job, pixels, variances)
        blocks = pixels // (width * _NOISE_BLOCK) * -(-width // _NOISE_BLOCK) + pixels % width // _NOISE_BLOCK
        means = np.bincount(blocks, variances) / np.maximum(np.bincount(blocks), 1)
        return np.asarray(np.sqrt(means)[blocks], np.float32)


@kernel
def _estimate_variances(task: Task, job: Job, pixels: Array[Int32], variances: Array[Single]) -> None:
    """Of each pixel's mean, over the square of its brightness."""
    start, end = share(task, len(pixels))
    for i in range(start, end):
        means = after(job.means, pixels[i] * job.layers)
        lit, unlit, missed = means[LIT], means[UNLIT], means[MISSED]
        shown = lit.xyz * job.exposure + unlit.xyz
        square = min(dot(shown, shown) * (1 / 3), MOST_SQUARE)
        variance = max(lit.w - square, 0.0) / max(square, _DARK * _DARK)
        # Edges count too: a sample shows one kind of thing or another.
        variance += _of_share(missed.w) + _of_share(unlit.w)
        if job.layers > GROUND:
            whole = means[GROUND].x + means[GROUND].y + means[GROUND].z
            if whole > 0:
                variance += _of_share((missed.x + missed.y + missed.z) / whole)
        variances[i] = variance / max(job.counts[pixels[i]] - 1, 1)


@inlined
def _of_share(chance: float) -> float:
    """The variance of a sample that is 1 with this chance, and otherwise 0."""
    return max(chance * (1 - chance), 0.0)


def _in_tiles(width: int, height: int) -> NDArray[np.int32]:
    """The pixels' numbers, tile by tile, and within each in blocks of 4 × 4."""
    numbers = np.full((height + -height % _TILE, width + -width % _TILE), -1, np.int32)
    numbers[:height, :width] = np.arange(width * height, dtype=np.int32).reshape(height, width)
    blocks = numbers.reshape(-1, _TILE // 4, 4, numbers.shape[1] // _TILE, _TILE // 4, 4)
    order = blocks.transpose(0, 3, 1, 4, 2, 5).ravel()
    return order[order >= 0]
