"""Simplification."""

__all__: list[str] = []
