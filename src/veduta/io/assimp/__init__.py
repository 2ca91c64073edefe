"""What COLLADA and FBX share: having assimp read a checked copy of the file, in another process.

assimp reads many damaged files in part, without a word, and its Python binding refuses lines and hides
embedded images. So a format's reader checks the file, and writes a `Copy` that holds only what works.
"""

from veduta.io.assimp.copy import MAX_DEPTH, Copy, Size, measure_hierarchy, triangle_corners
from veduta.io.assimp.importing import import_copy, require_assimp

__all__ = [
    "MAX_DEPTH",
    "Copy",
    "Size",
    "import_copy",
    "measure_hierarchy",
    "require_assimp",
    "triangle_corners",
]
