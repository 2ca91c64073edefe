"""Subdivision, smoothing and deformers."""

__all__: list[str] = []
