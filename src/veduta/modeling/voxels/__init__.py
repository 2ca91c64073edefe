"""Voxelizing, and slices and blocks of volumes."""

__all__: list[str] = []
