"""Filtering a film's noise away, with Open Image Denoise."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.pathtrace.paths import ALBEDO, GROUND, LIT, MISSED, NORMAL, UNLIT
from veduta.pathtrace.waiting import wait_for

# Larger pictures are filtered in tiles, which also keeps the steps short between which Ctrl-C is heard.
_WORKING_MEGABYTES = 512


def denoiser() -> Any:
    """The library. Raises `ImportError`, with the command that installs it."""
    try:
        import mitsuba_oidn
    except ImportError as error:
        raise ImportError("denoising needs Open Image Denoise: pip install 'veduta[denoise]'") from error
    return mitsuba_oidn


def denoised(means: NDArray[np.float32], exposure: float) -> NDArray[np.float32]:
    """A film's means, with the light on its surfaces and the shadow on its ground filtered."""
    means = means.copy()
    share = 1 - means[:, :, UNLIT, 3:] - means[:, :, MISSED, 3:]
    lit, albedo, normal = (_ratio(means[:, :, layer, :3], share) for layer in (LIT, ALBEDO, NORMAL))
    scale = exposure or 1.0
    smooth = _filtered(lit * scale, albedo=albedo.clip(0, 1), normal=normal.clip(-1, 1))
    means[:, :, LIT, :3] = np.maximum(smooth, 0) * share / scale
    if means[:, :, GROUND, 3].any():
        whole = means[:, :, GROUND, :3]
        hidden = _ratio(whole - means[:, :, MISSED, :3], whole).clip(0, 1)
        # The guide gives the ground's outline, so that the shadow does not fade next to what stands on it.
        outline = means[:, :, GROUND, 3:].repeat(3, axis=2).clip(0, 1)
        means[:, :, MISSED, :3] = whole * (1 - _filtered(hidden, albedo=outline))
    return means


def _filtered(color: NDArray[np.float32], **guides: NDArray[np.float32]) -> NDArray[np.float32]:
    # Each call has its own device, so that threads share nothing and the working memory is given back.
    library, output, stopped = denoiser(), np.empty_like(color), threading.Event()
    device = library.Device(library.DeviceType.CPU)
    device.commit()
    network = device.new_filter("RT")
    for name, image in {"color": color, "output": output, **guides}.items():
        network.set_image(name, image)
    # Only the network for high dynamic range keeps the mean, so it serves for shadows too.
    network.hdr, network.max_memory_mb = True, _WORKING_MEGABYTES
    network.set_progress_monitor(lambda _: not stopped.is_set())
    wait_for(network.execute, stopped.set)
    return output


def _ratio(above: NDArray[np.float32], below: NDArray[np.float32]) -> NDArray[np.float32]:
    ratio = np.zeros(above.shape, np.float32)
    np.divide(above, below, out=ratio, where=below > 1e-6 * max(below.max(), 0))
    return ratio
