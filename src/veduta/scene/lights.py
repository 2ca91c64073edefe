"""Lights, in glTF's units. Positions and directions are in the frame of the light's node."""

import math
import os

from numpy.typing import ArrayLike

from veduta import checks
from veduta.checks import Vector
from veduta.geometry.immutable import Immutable
from veduta.images import Image, Linear
from veduta.scene.colors import RGB, Color, parse_rgb


class _Source(Immutable):
    """Anything that shines: a linear RGB `color`, multiplied by `intensity`."""

    color: RGB
    intensity: float

    def __init__(self, color: Color, intensity: float, *, radiance: bool = False) -> None:
        vars(self).update(
            intensity=checks.number("intensity", intensity, 0),
            color=parse_rgb("color", color, radiance=radiance),
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value}' for key, value in vars(self).items())})"


class Light(_Source):
    """The base of the lights that a node can hold."""


class DirectionalLight(Light):
    """Parallel light, as from the sun, travelling along `direction` (kept at unit length).

    `intensity` is the irradiance on a surface that faces it. At π, a white matt one has radiance 1.
    """

    direction: Vector

    def __init__(
        self, direction: ArrayLike = (0, 0, -1), intensity: float = math.pi, color: Color = (1, 1, 1)
    ) -> None:
        vars(self)["direction"] = checks.direction("direction", direction)
        super().__init__(color, intensity)


class PointLight(Light):
    """Light from one point. A surface that faces it at distance d gets irradiance `intensity` / d²."""

    position: Vector

    def __init__(
        self, position: ArrayLike = (0, 0, 0), intensity: float = 1.0, color: Color = (1, 1, 1)
    ) -> None:
        vars(self)["position"] = checks.vector("position", position)
        super().__init__(color, intensity)


class Environment(_Source):
    """Ambient light: the same radiance, `color` × `intensity`, from every direction."""

    def __init__(self, color: Color, intensity: float = 1.0) -> None:
        if _is_image(color):
            raise ValueError(
                "an Environment takes one constant colour, such as (0.5, 0.5, 0.5) or '#8090a0'; "
                f"images are not supported yet, got {checks.describe(color)}"
            )
        super().__init__(color, intensity, radiance=True)


def _is_image(value: object) -> bool:
    if isinstance(value, str):
        return not value.startswith("#")
    if isinstance(value, Image | bytes | os.PathLike):
        return True
    return checks.as_array("color", value.values if isinstance(value, Linear) else value).ndim >= 2
