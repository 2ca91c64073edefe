"""Volumes, ray marched over the pictures of a scene's surfaces. Only scenes that have them load this."""

from veduta.render.volumes.compositing import VolumePass, draw_with_volumes

__all__ = ["VolumePass", "draw_with_volumes"]
