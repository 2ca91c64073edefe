"""The noise of an unbiased tracer, and whether two agree, from pictures that differ only in their seeds.

Without bias, a picture's mean squared error is its variance, so no converged reference is needed.
"""

from dataclasses import dataclass
from statistics import median
from time import perf_counter

import numpy as np

from benchmarks import pictures

BLOCK = 8  # pixels on a side
DARK = 0.01  # of the picture's mean: keeps relative errors finite where nothing shines
SIGMAS = 4
MOST_MEAN_ERROR = 0.01
MOST_STRAY_BLOCKS = 0.01  # fireflies give the noise heavier tails than a normal distribution's
ROUNDING = 1e-3  # relative; what is allowed where there is no noise, as on a lamp


@dataclass(frozen=True, eq=False)
class Renders:
    pictures: np.ndarray  # (seeds, H, W, 3)
    times: list[float]

    @property
    def seconds(self):
        return median(self.times)

    @property
    def mean(self):
        return self.pictures.mean(axis=0, dtype=np.float64)

    @property
    def variance(self):
        return self.pictures.var(axis=0, ddof=1, dtype=np.float64)

    @property
    def mse(self):
        return float(self.variance.mean())

    @property
    def efficiency(self):
        return 1 / (self.seconds * self.mse)

    def relative_mse(self, reference):
        """Each pixel's variance over its squared value, so that the edge of a lamp cannot dominate."""
        return float((self.variance / (reference**2 + (10 * DARK * reference.mean()) ** 2)).mean())

    def mse_uncertainty(self):
        """The relative standard error of `mse`, by the jackknife. It needs three seeds."""
        seeds = len(self.pictures)
        without = [np.delete(self.pictures, seed, axis=0).var(axis=0, ddof=1).mean() for seed in range(seeds)]
        return float(np.sqrt(seeds - 1) * np.std(without) / self.mse)


def render_in_turns(tracers, seeds, clock=perf_counter):
    """Return each tracer's Renders. Seed 0 warms it up: that picture counts, but not its time."""
    results = [([], []) for _ in tracers]
    for seed in range(seeds):
        for trace, (images, times) in zip(tracers, results, strict=True):
            start = clock()
            images.append(trace(seed))
            times.append(clock() - start)
    return [Renders(np.array(images), times[1:]) for images, times in results]


@dataclass(frozen=True)
class Agreement:
    mean_error: float  # relative, of the channel where it is largest; positive if veduta is brighter
    stray_share: float  # of the blocks, that differ by more than SIGMAS standard errors
    rms_sigmas: float  # about 1 if noise is the only difference

    @property
    def holds(self):
        return abs(self.mean_error) <= MOST_MEAN_ERROR and self.stray_share <= MOST_STRAY_BLOCKS


def compare(ours, theirs):
    errors = ours.mean.mean(axis=(0, 1)) / theirs.mean.mean(axis=(0, 1)) - 1
    sigmas = block_sigmas(ours, theirs)
    return Agreement(
        float(errors[np.abs(errors).argmax()]),
        float(1 - (np.abs(sigmas) <= SIGMAS).all(axis=-1).mean()),
        float(np.sqrt(np.mean(sigmas[sigmas != 0] ** 2))),
    )


def block_sigmas(ours, theirs):
    """The difference in each block and channel, in standard errors. Pixels are taken as independent."""
    variance = sum(blocks(side.variance) / (BLOCK**2 * len(side.pictures)) for side in (ours, theirs))
    error = np.sqrt(variance + (ROUNDING / SIGMAS * blocks(theirs.mean)) ** 2)
    return blocks(ours.mean - theirs.mean) / np.maximum(error, np.finfo(np.float32).tiny)


def block_error(picture, reference):
    """The mean relative error over blocks and channels."""
    expected = blocks(reference)
    return float(np.mean(np.abs(blocks(picture) - expected) / np.maximum(expected, DARK * expected.mean())))


def blocks(picture):
    height, width, _ = picture.shape
    return picture.reshape(height // BLOCK, BLOCK, width // BLOCK, BLOCK, 3).mean(axis=(1, 3))


def save(path, ours, theirs):
    """Write two radiance pictures side by side, then their difference, four times as bright."""
    exposure = 0.3 / theirs[theirs > 0].mean()
    shown = (np.uint8(255 * np.clip(exposure * each, 0, 1) ** (1 / 2.2)) for each in (ours, theirs))
    pictures.save(path, *((color,) for color in shown))
