"""`Film`: a picture's running means, and the passes that add samples to them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import numpy as np
from numpy.typing import NDArray

from veduta.pathtrace.bouncing import bounce
from veduta.pathtrace.escaping import escape
from veduta.pathtrace.launching import launch
from veduta.pathtrace.paths import LIT, MISSED, STOP, TASKS_DONE, UNLIT, Bench, Job
from veduta.pathtrace.waves import pixels_per_task, trace_task
from veduta.simd import run_tasks
from veduta.transport.workshop import cleared

_MOST_DOUBLINGS = 5
_POLL_SECONDS = 0.05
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
        self.counts = np.zeros((height, width), np.int32)
        self.samples = 0
        self._job, self._benches, self._pixels = job, cleared(Bench, workers), _in_tiles(width, height)
        job.update(means=self.means, counts=self.counts)
        job.update(launch=launch.address, escape=escape.address, bounce=bounce.address)
        _ = trace_task.address  # compiled here, where Ctrl-C can interrupt it

    @property
    def is_smooth(self) -> bool:
        return not len(self._pixels)

    def add_pass(self, limit: int, carry_on: Callable[[float], bool]) -> bool:
        """Add samples, up to `limit`: 1, 1, 2, 4 and so on, so that every total is well stratified.

        Every so often `carry_on` is told how many there are. If it says no or raises, the pass stops, and
        some pixels have more samples than others. The result says whether it came to its end.
        """
        doublings = min(max(min(self.samples, limit - self.samples), 1).bit_length() - 1, _MOST_DOUBLINGS)
        size, signals = pixels_per_task(doublings), np.zeros(2, np.int64)
        self._job.update(pixels=self._pixels, first_sample=self.samples, doublings=doublings, signals=signals)
        tasks = -(-len(self._pixels) // size)
        work = partial(
            run_tasks, trace_task, tasks, self._job, self._benches, size, workers=len(self._benches)
        )
        # A thread inside a kernel cannot hear Ctrl-C, so another one does the work.
        with ThreadPoolExecutor(1) as executor:
            try:
                done = executor.submit(work)
                while wait([done], _POLL_SECONDS).not_done:
                    signals[STOP] |= not carry_on(
                        self.samples + (int(signals[TASKS_DONE]) << doublings) / tasks
                    )
            finally:
                signals[STOP] = True
        done.result()
        is_whole = bool(signals[TASKS_DONE] == tasks)
        self.samples += is_whole << doublings
        return is_whole

    def noise(self) -> NDArray[np.float32]:
        """(H, W): the standard error of the block around each pixel, as a share of its brightness."""
        lit, cover = self.means[:, :, LIT], 1 - self.means[:, :, MISSED, 3]
        grey, unlit = lit[..., :3].mean(axis=2) * self._job.exposure, self.means[:, :, UNLIT, 3]
        # Edges count too: a sample shows one kind of thing or another.
        variance = np.maximum(lit[..., 3] - grey**2, 0) / np.maximum(grey, _DARK) ** 2
        variance = (variance + cover * (1 - cover) + unlit * (1 - unlit)) / np.maximum(self.counts - 1, 1)
        for axis, length in enumerate(variance.shape):
            starts = np.arange(0, length, _NOISE_BLOCK)
            sizes = np.diff(starts, append=length)
            sums = np.add.reduceat(variance, starts, axis) / np.expand_dims(sizes, 1 - axis)
            variance = sums.repeat(sizes, axis)
        return np.asarray(np.sqrt(np.maximum(variance, 0)), np.float32)

    def retire(self, noise: float) -> None:
        """Stop sampling the pixels that are smooth enough."""
        if self.samples >= _LEAST_JUDGED:
            self._pixels = self._pixels[self.noise().ravel()[self._pixels] > noise]


def _in_tiles(width: int, height: int) -> NDArray[np.int32]:
    """The pixels' numbers, tile by tile, and within each in blocks of 4 × 4."""
    numbers = np.full((height + -height % _TILE, width + -width % _TILE), -1, np.int32)
    numbers[:height, :width] = np.arange(width * height, dtype=np.int32).reshape(height, width)
    blocks = numbers.reshape(-1, _TILE // 4, 4, numbers.shape[1] // _TILE, _TILE // 4, 4)
    order = blocks.transpose(0, 3, 1, 4, 2, 5).ravel()
    return order[order >= 0]
