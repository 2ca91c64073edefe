"""Filtering a film's noise away, with Open Image Denoise."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.pathtrace.paths import ALBEDO, GROUND, LIT, MISSED, NORMAL, UNLIT


@functools.cache
def denoiser() -> Any:
    """The library's filter, on the processor. Raises `ImportError`, with the command that installs it."""
    try:
        import mitsuba_oidn
    except ImportError as error:
        raise ImportError("denoising needs Open Image Denoise: pip install 'veduta[denoise]'") from error
    return functools.partial(mitsuba_oidn.denoise, device=mitsuba_oidn.Device(mitsuba_oidn.DeviceType.CPU))


def denoised(means: NDArray[np.float32], exposure: float) -> NDArray[np.float32]:
    """A film's means, with the light on its surfaces and the shadow on its ground filtered."""
    means = means.copy()
    share = 1 - means[:, :, UNLIT, 3:] - means[:, :, MISSED, 3:]
    lit, albedo, normal = (_ratio(means[:, :, layer, :3], share) for layer in (LIT, ALBEDO, NORMAL))
    scale = exposure or 1.0
    smooth = denoiser()(lit * scale, albedo.clip(0, 1), normal.clip(-1, 1), hdr=True)
    means[:, :, LIT, :3] = np.maximum(smooth, 0) * share / scale
    if means[:, :, GROUND, 3].any():
        whole = means[:, :, GROUND, :3]
        hidden = _ratio(whole - means[:, :, MISSED, :3], whole).clip(0, 1)
        means[:, :, MISSED, :3] = whole * (1 - np.where(hidden > 0, denoiser()(hidden), 0))
    return means


def _ratio(above: NDArray[np.float32], below: NDArray[np.float32]) -> NDArray[np.float32]:
    ratio = np.zeros(above.shape, np.float32)
    np.divide(above, below, out=ratio, where=below > 1e-6 * max(below.max(), 0))
    return ratio
