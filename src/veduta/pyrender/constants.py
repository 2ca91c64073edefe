"""pyrender's named numbers. They are plain integers, since programs mix them with their own."""

__all__ = ["GLTF", "RenderFlags", "TextAlign"]

DEFAULT_Z_NEAR = 0.05
DEFAULT_Z_FAR = 100.0
DEFAULT_SCENE_SCALE = 2.0
MAX_N_LIGHTS = 4  # of each type
SHADOW_TEX_SZ = 2048
TEXT_PADDING = 20

# Nothing here uses OpenGL, but programs read these, and assign to them.
TARGET_OPEN_GL_MAJOR, TARGET_OPEN_GL_MINOR = 4, 1
MIN_OPEN_GL_MAJOR, MIN_OPEN_GL_MINOR = 3, 3
FLOAT_SZ = UINT_SZ = 4


class RenderFlags:
    """Options of one render, to be combined with `|`."""

    NONE = 0
    DEPTH_ONLY = 1
    OFFSCREEN = 2
    FLIP_WIREFRAME = 4
    ALL_WIREFRAME = 8
    ALL_SOLID = 16
    SHADOWS_DIRECTIONAL = 32
    SHADOWS_POINT = 64
    SHADOWS_SPOT = 128
    SHADOWS_ALL = SHADOWS_DIRECTIONAL | SHADOWS_POINT | SHADOWS_SPOT
    VERTEX_NORMALS = 256
    FACE_NORMALS = 512
    SKIP_CULL_FACES = 1024
    RGBA = 2048
    FLAT = 4096
    SEG = 8192


class TextAlign:
    """Which point of a caption is put at its position."""

    CENTER, CENTER_LEFT, CENTER_RIGHT = 0, 1, 2
    BOTTOM_LEFT, BOTTOM_RIGHT, BOTTOM_CENTER = 3, 4, 5
    TOP_LEFT, TOP_RIGHT, TOP_CENTER = 6, 7, 8


class GLTF:
    """glTF's codes for texture filters, wrapping and primitive modes."""

    NEAREST, LINEAR = 9728, 9729
    NEAREST_MIPMAP_NEAREST, LINEAR_MIPMAP_NEAREST = 9984, 9985
    NEAREST_MIPMAP_LINEAR, LINEAR_MIPMAP_LINEAR = 9986, 9987
    CLAMP_TO_EDGE, MIRRORED_REPEAT, REPEAT = 33071, 33648, 10497
    POINTS, LINES, LINE_LOOP, LINE_STRIP = 0, 1, 2, 3
    TRIANGLES, TRIANGLE_STRIP, TRIANGLE_FAN = 4, 5, 6


class BufFlags:
    """The bits of `Primitive.buf_flags`."""

    POSITION = 0
    NORMAL = 1
    TANGENT = 2
    TEXCOORD_0 = 4
    TEXCOORD_1 = 8
    COLOR_0 = 16
    JOINTS_0 = 32
    WEIGHTS_0 = 64


class TexFlags:
    """The bits of `Material.tex_flags`."""

    NONE = 0
    NORMAL = 1
    OCCLUSION = 2
    EMISSIVE = 4
    BASE_COLOR = 8
    METALLIC_ROUGHNESS = 16
    DIFFUSE = 32
    SPECULAR_GLOSSINESS = 64


class ProgramFlags:
    """Variants of pyrender's GLSL programs."""

    NONE = 0
    USE_MATERIAL = 1
    VERTEX_NORMALS = 2
    FACE_NORMALS = 4
