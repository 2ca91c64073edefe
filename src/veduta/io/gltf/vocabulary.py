"""glTF's codes and names, which reading and writing share."""

import functools
import re
import struct
from typing import Any

import numpy as np

GLB_HEADER = struct.Struct("<4sII")  # magic, version, length of the file
CHUNK_HEADER = struct.Struct("<I4s")  # length of the contents, kind

#: Of what veduta keeps under `extras.veduta`. It is stated once, at the top of the document.
EXTRAS_VERSION = 1

# veduta's own vertex attributes.
BRIGHT_COLORS = "_VEDUTA_COLOR"  # colours before they were clipped to 1
POINT_SIZES = "_VEDUTA_SIZE"
UNSPLIT_VERTICES = "_VEDUTA_VERTEX"  # which vertex each was, before seams split it

INDEX_TYPES: dict[int, np.dtype[Any]] = {5121: np.dtype("u1"), 5123: np.dtype("<u2"), 5125: np.dtype("<u4")}
COMPONENT_TYPES: dict[int, np.dtype[Any]] = {
    5120: np.dtype("i1"),
    5122: np.dtype("<i2"),
    5126: np.dtype("<f4"),
    **INDEX_TYPES,
}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
MODES = dict(enumerate(["points", "lines", "loop", "path", "triangles", "strip", "fan"]))
MORPHED = {"POSITION": "positions", "NORMAL": "normals", "TANGENT": "tangents"}
INTERPOLATIONS = {"STEP": "step", "LINEAR": "linear", "CUBICSPLINE": "cubic"}
REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}

WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
MAG_FILTERS = {9728: "nearest", 9729: "linear"}
# Each as the filter within a level, and the use of mip maps.
MIN_FILTERS: dict[int, tuple[str, bool | str]] = {
    9728: ("nearest", False),
    9729: ("linear", False),
    9984: ("nearest", "nearest"),
    9985: ("linear", "nearest"),
    9986: ("nearest", True),
    9987: ("linear", True),
}

# The textures of a material itself, of its metallic-roughness model, and of each extension to that.
COMMON_TEXTURES = "normalTexture", "occlusionTexture", "emissiveTexture"
SURFACE_TEXTURES = "baseColorTexture", "metallicRoughnessTexture"
LAYER_TEXTURES = {
    "KHR_materials_clearcoat": ("clearcoatTexture", "clearcoatRoughnessTexture", "clearcoatNormalTexture"),
    "KHR_materials_sheen": ("sheenColorTexture", "sheenRoughnessTexture"),
    "KHR_materials_specular": ("specularTexture", "specularColorTexture"),
    "KHR_materials_transmission": ("transmissionTexture",),
    "KHR_materials_volume": ("thicknessTexture",),
}


@functools.cache
def argument_for(key: str) -> str:
    """`Material`'s name for a key: "normal_texture" for `normalTexture`, "sheen_color" for its factor."""
    return re.sub("([A-Z])", r"_\1", key.removesuffix("Factor")).lower()


def code_of(meaning: object, codes: dict[Any, Any]) -> Any:
    """One of the tables above, read backwards."""
    return next(code for code, each in codes.items() if each == meaning)
