"""Voxels: from meshes to volumes, and from volumes to sections and blocks."""

from veduta.modeling.voxels.blocks import block_mesh
from veduta.modeling.voxels.sections import slice_image, slice_plane, slice_values
from veduta.modeling.voxels.voxelizing import voxelize

__all__ = ["block_mesh", "slice_image", "slice_plane", "slice_values", "voxelize"]
