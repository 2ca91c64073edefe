"""Repairing meshes."""

__all__: list[str] = []
