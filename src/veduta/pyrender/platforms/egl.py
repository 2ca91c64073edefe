"""EGL's devices. Programs pick one for each worker, and every choice leads to the CPU."""

from veduta.pyrender.platforms.base import Platform

__all__ = ["EGLPlatform"]


class EGLDevice:
    name = "default"

    def __init__(self, display: object = None) -> None:
        self._display = display


class EGLPlatform(Platform):
    def __init__(self, viewport_width: int, viewport_height: int, device: EGLDevice | None = None) -> None:
        super().__init__(viewport_width, viewport_height)


def query_devices() -> list[EGLDevice]:
    return [EGLDevice()]


def get_default_device() -> EGLDevice:
    return EGLDevice()


def get_device_by_index(device_id: int) -> EGLDevice:
    return EGLDevice()
