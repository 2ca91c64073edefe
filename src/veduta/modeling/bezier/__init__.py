"""Bézier curves and patches."""

__all__: list[str] = []
