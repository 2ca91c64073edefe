"""Booleans, hulls and cuts."""

__all__: list[str] = []
