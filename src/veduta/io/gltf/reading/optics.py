"""glTF's cameras and lights, in the frames of their nodes."""

import math

import numpy as np

from veduta.io.gltf.reading.document import Document
from veduta.io.gltf.reading.record import Record
from veduta.scene import Camera, DirectionalLight, Light, PointLight, SpotLight

# glTF gives a camera a shape but no size in pixels.
_LONGER_SIDE = 1024
_DEFAULT_ASPECT = 4 / 3

_LIGHTS = {"directional": DirectionalLight, "point": PointLight, "spot": SpotLight}


def read_camera(camera: Record) -> Camera:
    """The camera, with a picture of its own aspect ratio."""
    is_perspective = camera.choice("type", {"perspective": True, "orthographic": False})
    lens = camera.child(camera.text("type"))
    near, far = lens.number("znear", 0) or None, lens.number("zfar", 0) or None
    with camera.blamed():
        if is_perspective:
            size = _size(lens.number("aspectRatio", 0))
            return Camera.perspective(np.eye(4), lens.number("yfov"), size, near, far)
        half_width, half_height = abs(lens.number("xmag")), abs(lens.number("ymag"))
        return Camera.orthographic(
            np.eye(4), 2 * half_height, _size(half_width / (half_height or 1)), near, far
        )


def read_light(document: Document, node: Record) -> Light | None:
    """The light that a node carries, if any."""
    reference = node.extension("KHR_lights_punctual")
    if "light" not in reference:
        return None
    light = reference.follow("light", document.lights)
    kind, shape = light.choice("type", _LIGHTS), {}
    if kind is not DirectionalLight and light.number("range", 0):  # some exporters write 0 for none
        shape["range"] = light.number("range")
    if kind is SpotLight:
        cone = light.child("spot")
        shape["inner_angle"] = cone.number("innerConeAngle", 0)
        shape["outer_angle"] = cone.number("outerConeAngle", math.pi / 4)
    with light.blamed():
        color = np.clip(light.numbers("color", (1, 1, 1)), 0, 1)
        # glTF's lights cast no shadows, so a lamp's often sits inside the mesh of its bulb.
        casts = kind is DirectionalLight
        result: Light = kind(intensity=light.number("intensity", 1), color=color, shadows=casts, **shape)
    return result


def _size(aspect: float) -> tuple[int, int]:
    aspect = aspect if aspect > 0 else _DEFAULT_ASPECT
    width, height = _LONGER_SIDE * min(aspect, 1), _LONGER_SIDE / max(aspect, 1)
    return max(round(width), 1), max(round(height), 1)
