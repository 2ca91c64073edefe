"""pyrender's ways to an OpenGL context. None is needed here, so none can fail."""

from veduta.pyrender.platforms.base import Platform

__all__ = ["Platform"]
