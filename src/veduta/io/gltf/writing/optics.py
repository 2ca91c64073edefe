"""Cameras and lights. glTF's sit at the origin of a node, and face down its −Z."""

import contextlib
import math

import numpy as np

from veduta.geometry.transforms import Matrix, look_at, translation
from veduta.io.gltf.writing.builder import Json, extras, present
from veduta.io.target import Target
from veduta.scene import AreaLight, Camera, DirectionalLight, Light, SpotLight
from veduta.scene.lights import PunctualLight

_RIGHT_ANGLE = math.pi / 2


def report_lens(camera: Camera, target: Target) -> None:
    """glTF has only linear cameras."""
    if not camera.is_linear:
        lost = "lens distortion" if camera.model == "pinhole" else f"{camera.model} lenses"
        target.leave_out(f"{lost} (saved as plain pinholes)")


def camera_fields(camera: Camera) -> Json:
    """The centred lens with the same height of view. The extras have any other linear one exactly."""
    camera = camera.undistorted()
    clip_from_view = camera.projection_matrix
    half_width, half_height = (1 / (math.hypot(*row[:2]) or 1) for row in clip_from_view[:2])
    near, far = max(camera.near or 0, 0), camera.far
    # glTF demands planes that veduta does without.
    if camera.pixel_from_view[10]:
        kind, invented = "perspective", [] if near else ["znear"]
        depth = abs(clip_from_view[3, 2])
        lens = present(
            yfov=camera.yfov or 2 * math.atan(half_height * depth),
            aspectRatio=half_width / half_height,
            znear=near or 0.01 * min(far or 1, 1),
            zfar=far,
        )
    else:
        kind, invented = "orthographic", [] if far else ["zfar"]
        half_height = camera.height / 2 if camera.height else half_height
        lens = present(xmag=half_width, ymag=half_height, znear=near, zfar=far or near + 2000 * half_height)
    return {"type": kind, kind: lens, **extras(size=camera.size, invented=invented, **_exact_lens(camera))}


def _exact_lens(camera: Camera) -> Json:
    if camera.yfov or camera.height:
        return {}
    if camera.near is None:  # which no projection matrix can say
        with contextlib.suppress(ValueError):
            return {"K": camera.K.ravel().tolist()}
    return {"projection": camera.projection_matrix.ravel().tolist()}


def light_pose(light: Light) -> Matrix:
    """node_from_light."""
    position, direction = getattr(light, "position", (0, 0, 0)), getattr(light, "direction", (0, 0, -1))
    return translation(position) @ look_at(np.zeros(3), direction, getattr(light, "up", (0, 1, 0)))


def light_fields(light: Light) -> Json:
    """One of `KHR_lights_punctual`. Other programs see an area light as a wide spot."""
    fields: Json = {"type": "directional", "color": light.color, "intensity": light.intensity}
    more: Json = {}
    if isinstance(light, PunctualLight):
        fields |= present(type="point", range=light.range)
        more["attenuation"] = light.attenuation
    if isinstance(light, SpotLight):
        outer = min(light.outer_angle, _RIGHT_ANGLE)
        inner = min(light.inner_angle, outer * (1 - 1e-6))  # they may not be equal
        fields |= {"type": "spot", "spot": {"innerConeAngle": inner, "outerConeAngle": outer}}
    if isinstance(light, AreaLight):
        area = math.prod(light.size) if light.size else math.pi * (light.radius or 0) ** 2
        fields |= {"type": "spot", "spot": {"outerConeAngle": _RIGHT_ANGLE}}
        fields["intensity"] *= area
        more["area"] = present(size=light.size, radius=light.radius, radiance=light.intensity)
    if light.shadows != isinstance(light, DirectionalLight):
        more["shadows"] = light.shadows
    return fields | extras(**more)
