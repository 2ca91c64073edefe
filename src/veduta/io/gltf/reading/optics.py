"""glTF's cameras and lights, in the frames of their nodes."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from veduta.io.gltf.reading.document import Document
from veduta.io.gltf.reading.record import Record
from veduta.scene import AreaLight, Camera, DirectionalLight, Light, Node, PointLight, SpotLight

# glTF gives a camera a shape but no size in pixels.
_LONGER_SIDE = 1024
_DEFAULT_ASPECT = 4 / 3

_LIGHTS = {"directional": DirectionalLight, "point": PointLight, "spot": SpotLight}


def read_optics(document: Document, record: Record, node: Node) -> None:
    """Give a node the camera and the light that its record has."""
    if "camera" in record:
        camera = document.follow(record, "camera", "cameras")
        with _left_out_if_unusable(document, "camera"):
            node.camera = _camera(document, camera)
    if "extensions" in record and "light" in (reference := record.extension("KHR_lights_punctual")):
        light = reference.follow("light", document.lights)
        with _left_out_if_unusable(document, "light"):
            node.light = _light(document, light)


@contextlib.contextmanager
def _left_out_if_unusable(document: Document, kind: str) -> Iterator[None]:
    """Exporters write angles in degrees and lamps of negative power. The model can do without them."""
    try:
        yield
    except ValueError as error:
        document.source.warn(f"left out a {kind}: {error}")


def _camera(document: Document, camera: Record) -> Camera:
    """The camera, with a picture of its own aspect ratio."""
    is_perspective = camera.choice("type", {"perspective": True, "orthographic": False})
    lens, extras = camera.child(camera.text("type")), document.extras(camera)
    near, far = (
        None if key in extras.texts("invented") else lens.number(key, 0) or None for key in ("znear", "zfar")
    )
    if is_perspective:
        height, aspect = lens.number("yfov"), lens.number("aspectRatio", 0)
    else:
        height = 2 * abs(lens.number("ymag"))
        aspect = 2 * abs(lens.number("xmag")) / (height or 1)
    columns, rows = map(int, extras.numbers("size", _size(aspect)))
    pose, size = np.eye(4), (columns, rows)
    with camera.blamed():
        if "projection" in extras:
            matrix = np.reshape(extras.numbers("projection", (0,) * 16), (4, 4))
            return Camera.from_projection(pose, matrix, size)
        if "K" in extras:
            K = np.reshape(extras.numbers("K", (0,) * 9), (3, 3))
            return Camera.from_opencv(K, np.eye(3), np.zeros(3), size, far=far).with_pose(pose)
        return (Camera.perspective if is_perspective else Camera.orthographic)(pose, height, size, near, far)


def _light(document: Document, light: Record) -> Light:
    kind, extras = light.choice("type", _LIGHTS), document.extras(light)
    arguments: dict[str, Any] = {
        "color": np.clip(light.numbers("color", (1, 1, 1)), 0, 1),
        # glTF's lights cast no shadows, so a lamp's often sits inside the mesh of its bulb.
        "shadows": extras.flag("shadows", kind is DirectionalLight),
    }
    if "area" in extras:
        kind, arguments = AreaLight, arguments | _area(extras.child("area"))
    else:
        arguments["intensity"] = light.number("intensity", 1)
    if kind in (PointLight, SpotLight):
        arguments["range"] = light.number("range", 0) or None  # some exporters write 0 for none
        if "attenuation" in extras:
            arguments["attenuation"] = extras.numbers("attenuation", (0, 0, 1))
    if kind is SpotLight:
        cone = light.child("spot")
        outer = arguments["outer_angle"] = min(cone.number("outerConeAngle", math.pi / 4), math.pi / 2)
        arguments["inner_angle"] = min(cone.number("innerConeAngle", 0), outer)
    with light.blamed():
        result: Light = kind(**arguments)
    return result


def _area(area: Record) -> dict[str, Any]:
    shape = {"radius": area.number("radius")} if "radius" in area else {"size": area.numbers("size", (1, 1))}
    return {"intensity": area.number("radiance"), **shape}


def _size(aspect: float) -> tuple[int, int]:
    aspect = aspect if aspect > 0 else _DEFAULT_ASPECT
    width, height = _LONGER_SIDE * min(aspect, 1), _LONGER_SIDE / max(aspect, 1)
    return max(round(width), 1), max(round(height), 1)
