"""Primitives and sweeps."""

__all__: list[str] = []
