"""`Pace`: how coarse a moving picture must be to keep the rate."""

import math

from veduta.scene.camera import Size

#: For drawing and encoding. Input waits out one frame and is shown by the next, so it lags about twice this.
BUDGET_SECONDS = 0.013
# Scales are multiples of a step, so that the size holds still, and with it the renderer's buffers.
_STEPS, _FEWEST_STEPS = 16, 3
_LEAST_HEIGHT = 120
# Anti-aliasing goes last: enlarged, its absence shows more than a lower resolution does.
_LEAST_SMOOTH_SCALE = 0.3
# How far one frame moves the estimate, and the most that it may differ by: compiling is no sign of the next.
_WEIGHT, _MOST_SURPRISE = 0.3, 2.5


class Pace:
    """Models a frame's time as a part for geometry, and a part for each pixel."""

    def __init__(self) -> None:
        self._fixed = self._per_pixel = 0.0
        self._steps = _STEPS

    def choose(self, full: Size) -> tuple[Size, bool]:
        """The size to draw at, and whether with anti-aliasing."""
        if self._per_pixel:
            # Where geometry takes all the time, a coarse picture would be no quicker.
            pixels = max(BUDGET_SECONDS - self._fixed, self._fixed / 2) / self._per_pixel
            steps = _STEPS * math.sqrt(pixels / (full[0] * full[1]))
            if not self._steps - 0.25 < steps < self._steps + 1.25:
                self._steps = min(max(int(steps), _FEWEST_STEPS), _STEPS)
        scale = max(self._steps / _STEPS, min(_LEAST_HEIGHT / full[1], 1))
        return (max(round(full[0] * scale), 1), max(round(full[1] * scale), 1)), scale >= _LEAST_SMOOTH_SCALE

    def note(self, size: Size, seconds: float, geometry_seconds: float) -> None:
        """Learn from a frame that took `seconds` in all."""
        per_pixel = max(seconds - geometry_seconds, 1e-6) / (size[0] * size[1])
        if 0 < self._per_pixel < _MOST_SURPRISE**2 * per_pixel:
            fixed = min(geometry_seconds, max(_MOST_SURPRISE * self._fixed, BUDGET_SECONDS / 2))
            self._fixed += _WEIGHT * (fixed - self._fixed)
            self._per_pixel += _WEIGHT * (min(per_pixel, _MOST_SURPRISE * self._per_pixel) - self._per_pixel)
        else:  # There is no estimate yet, or one from a far slower frame.
            self._per_pixel = per_pixel
