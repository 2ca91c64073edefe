"""Lights. Those with a direction shine along their node's −Z."""

import abc
import math
from typing import Any

from veduta.pyrender.camera import Camera, OrthographicCamera, PerspectiveCamera
from veduta.pyrender.constants import SHADOW_TEX_SZ
from veduta.pyrender.fields import Checked, Named, between, optional, positive, real
from veduta.pyrender.texture import GL_FLOAT, Texture
from veduta.pyrender.utils import color_of

__all__ = ["DirectionalLight", "Light", "PointLight", "SpotLight"]


class Light(Named, abc.ABC):
    """The base of all lights: white, with an intensity of 1, unless told otherwise."""

    color = Checked(color_of(3))
    intensity = Checked(real)

    def __init__(self, color: Any = None, intensity: float | None = None, name: object = None) -> None:
        self.name = name
        self.color = 1.0 if color is None else color
        self.intensity = 1.0 if intensity is None else intensity
        self.shadow_texture: Texture | None = None

    def _generate_shadow_texture(self, size: int | None = None) -> None:
        """Record how many texels wide this light's shadow map is."""
        side = SHADOW_TEX_SZ if size is None else size
        self.shadow_texture = Texture(width=side, height=side, source_channels="D", data_format=GL_FLOAT)

    @abc.abstractmethod
    def _get_shadow_camera(self, scene_scale: float) -> Camera:
        """The view that this light's shadow map is drawn from."""


class DirectionalLight(Light):
    """Parallel light, as from the sun. Its intensity is in lux."""

    def _get_shadow_camera(self, scene_scale: float) -> Camera:
        return OrthographicCamera(scene_scale, scene_scale, 0.01 * scene_scale, 10 * scene_scale)


class PointLight(Light):
    """Light in all directions, in candela. As in pyrender, `range` is kept but changes nothing."""

    range = Checked(optional(positive))

    def __init__(
        self,
        color: Any = None,
        intensity: float | None = None,
        range: float | None = None,
        name: object = None,
    ) -> None:
        super().__init__(color, intensity, name)
        self.range = range

    def _generate_shadow_texture(self, size: int | None = None) -> None:
        raise NotImplementedError("a point light's shadows do not fit in one map")

    def _get_shadow_camera(self, scene_scale: float) -> Camera:
        raise NotImplementedError("a point light's shadows do not fit in one view")


class SpotLight(Light):
    """A point light that fades between two angles from its axis, in radians."""

    range = Checked(optional(positive))
    outerConeAngle = Checked(between(0, math.pi / 2 + 1e-9))
    innerConeAngle = Checked(lambda name, value, outer: between(0, outer)(name, value), "outerConeAngle")

    def __init__(
        self,
        color: Any = None,
        intensity: float | None = None,
        range: float | None = None,
        innerConeAngle: float = 0.0,
        outerConeAngle: float = math.pi / 4,
        name: object = None,
    ) -> None:
        super().__init__(color, intensity, name)
        self.range, self.outerConeAngle, self.innerConeAngle = range, outerConeAngle, innerConeAngle

    def _get_shadow_camera(self, scene_scale: float) -> Camera:
        yfov = min(2 * self.outerConeAngle + math.pi / 16, math.pi)
        return PerspectiveCamera(yfov, 0.01 * scene_scale, 10 * scene_scale, aspectRatio=1.0)
