"""Readers of voxel grids: NPY, MetaImage and NIfTI."""
