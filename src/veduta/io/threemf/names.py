"""The names that the 3MF specifications fix."""

from veduta.scene.scene import UNITS

_SCHEMAS = "http://schemas.microsoft.com/3dmanufacturing"

CORE = f"{_SCHEMAS}/core/2015/02"
DRAFT_CORE = f"{_SCHEMAS}/2013/01"
MATERIALS = f"{_SCHEMAS}/material/2015/02"
PRODUCTION = f"{_SCHEMAS}/production/2015/06"
RELATIONSHIPS = "http://schemas.openxmlformats.org/package/2006/relationships"
CONTENT_TYPES = "http://schemas.openxmlformats.org/package/2006/content-types"

#: Extensions that a file may require. Slices and sets of triangles only add to meshes that are whole.
READ_EXTENSIONS = {
    CORE,
    MATERIALS,
    PRODUCTION,
    f"{_SCHEMAS}/slice/2015/07",
    f"{_SCHEMAS}/trianglesets/2021/07",
}

MODEL_RELATIONSHIP = f"{_SCHEMAS}/2013/01/3dmodel"
TEXTURE_RELATIONSHIP = f"{_SCHEMAS}/2013/01/3dtexture"
ROOT_RELATIONSHIPS = "_rels/.rels"
USUAL_MODEL = "3D/3dmodel.model"

DEFAULT_UNIT = "millimeter"
METRES_IN = {
    "micron": UNITS["um"],
    "millimeter": UNITS["mm"],
    "centimeter": UNITS["cm"],
    "inch": UNITS["in"],
    "foot": UNITS["ft"],
    "meter": UNITS["m"],
}

#: For each way in which a `Texture` wraps.
TILE_STYLES = {"repeat": "wrap", "mirror": "mirror", "clamp": "clamp"}
