"""The rays of a camera that is not linear."""

import functools
from math import inf, nan

from veduta.scene.calibration import Optics
from veduta.scene.optics import LensModel, direction_at, lens_model
from veduta.scene.projection import Plane, two_planes
from veduta.simd import Stage, kernel, where
from veduta.spatial.rays import Lens, Sight


@functools.lru_cache(64)
def bending_lens(optics: Optics, planes: tuple[Plane, ...], near: float | None, far: float | None) -> Lens:
    """`near` and `far` are distances along the rays."""
    bend = Stage(_bend, lens_model(optics))
    return Lens(cuts=two_planes(planes), start=near or 0, end=far or inf, bend=bend)


@kernel
def _bend(sight: Sight, lens: LensModel) -> None:
    direction, sees = direction_at(lens, sight.x, sight.y)
    sight.direction = where(sees, direction, nan)
