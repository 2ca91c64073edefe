"""What properties are called. The format fixes no names. Of these customary ones, the first is written."""

from collections.abc import Iterable

POSITION = ("x y z",)
NORMAL = "nx ny nz", "normal_x normal_y normal_z"
UV = "s t", "u v", "texture_u texture_v", "texture_s texture_t"
COLOR = (
    "red green blue alpha",
    "red green blue",
    "diffuse_red diffuse_green diffuse_blue diffuse_alpha",
    "diffuse_red diffuse_green diffuse_blue",
    "r g b a",
    "r g b",
)
CORNERS = "vertex_indices", "vertex_index"
ENDS = "vertex1 vertex2", "v1 v2"
POINT = "vertex1"
CORNER_UV = "texcoord"
TEXTURE_NUMBER = "texnumber"
#: PCL's name for the gaps in its structs, of which there may be several.
PADDING = "_"

_SPELLINGS = [
    set(spelling.split())
    for spelling in (*POSITION, *NORMAL, *UV, *COLOR, *CORNERS, CORNER_UV, TEXTURE_NUMBER)
]
_WRITTEN = {word for group in (POSITION, NORMAL, UV, COLOR) for word in group[0].split()}


def has_meaning(name: str, others: Iterable[object]) -> bool:
    """Whether a reader would take a property of this name, beside `others`, for more than data."""
    word, words = name.lower(), {str(each).lower() for each in (name, *others)}
    return word in (*_WRITTEN, PADDING) or any(word in each and each <= words for each in _SPELLINGS)
