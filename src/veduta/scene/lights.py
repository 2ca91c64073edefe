"""Lights, in glTF's units. Positions and directions are in the frame of the light's node."""

import math
import os
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.checks import Vector
from veduta.geometry.immutable import Immutable
from veduta.images import Image, Linear
from veduta.scene.colors import RGB, Color, as_hex, parse_rgb
from veduta.scene.textures import ImageLike, as_texture

_RIGHT_ANGLE = math.pi / 2 + 1e-6  # π/2 rounds upwards in float32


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
    """The base of the lights that a node can hold. With `shadows=False`, one shines through everything."""

    shadows: bool

    def __init__(self, color: Color, intensity: float, shadows: bool) -> None:
        super().__init__(color, intensity)
        vars(self)["shadows"] = checks.flag("shadows", shadows)


class DirectionalLight(Light):
    """Parallel light, as from the sun, travelling along `direction` (kept at unit length).

    `intensity` is the irradiance on a surface that faces it. At π, a white matt one has radiance 1.
    """

    direction: Vector

    def __init__(
        self,
        direction: ArrayLike = (0, 0, -1),
        intensity: float = math.pi,
        color: Color = (1, 1, 1),
        *,
        shadows: bool = True,
    ) -> None:
        vars(self)["direction"] = checks.direction("direction", direction)
        super().__init__(color, intensity, shadows)


class PunctualLight(Light):
    """The base of the lights that shine from one point.

    A surface that faces one at distance d gets irradiance `intensity` / d². Distances are the world's,
    whatever the scale of the light's node.

    Attributes:
        range: where the light ends, or None. It is dimmed by 1 − (d / range)⁴, as in glTF.
        attenuation: (constant, linear, quadratic), to divide by constant + linear d + quadratic d²
            in place of d², or None.
    """

    position: Vector
    range: float | None
    attenuation: Vector | None

    def __init__(
        self,
        position: ArrayLike = (0, 0, 0),
        intensity: float = 1.0,
        color: Color = (1, 1, 1),
        *,
        range: float | None = None,
        attenuation: ArrayLike | None = None,
        shadows: bool = True,
    ) -> None:
        vars(self).update(
            position=checks.vector("position", position),
            range=None if range is None else checks.number("range", range, positive=True),
            attenuation=None if attenuation is None else _checked_attenuation(attenuation),
        )
        super().__init__(color, intensity, shadows)

    def for_scale(self, scale: float) -> Self:
        """The light that gives the same picture in a world whose lengths are all multiplied by `scale`."""
        arguments: dict[str, Any] = vars(self) | {"intensity": self.intensity * scale**2}
        if self.range:
            arguments["range"] = self.range * scale
        if self.attenuation:
            arguments["attenuation"] = np.multiply(self.attenuation, (scale**2, scale, 1))
        return type(self)(**arguments)


class PointLight(PunctualLight):
    """Light from one point, alike in every direction. See `PunctualLight` for how it fades."""


class SpotLight(PunctualLight):
    """A cone of light about `direction`. See `PunctualLight` for how it fades with distance.

    It is full within `inner_angle` of the axis, and gone at `outer_angle` (radians, at most π/2).
    Between them it falls as the square of a ramp in the angle's cosine, as in glTF.
    """

    direction: Vector
    inner_angle: float
    outer_angle: float

    def __init__(
        self,
        position: ArrayLike = (0, 0, 0),
        direction: ArrayLike = (0, 0, -1),
        intensity: float = 1.0,
        color: Color = (1, 1, 1),
        *,
        inner_angle: float = 0.0,
        outer_angle: float = math.pi / 4,
        range: float | None = None,
        attenuation: ArrayLike | None = None,
        shadows: bool = True,
    ) -> None:
        inner, outer = checks.number("inner_angle", inner_angle), checks.number("outer_angle", outer_angle)
        if not 0 < outer <= _RIGHT_ANGLE:
            raise ValueError(
                f"outer_angle must be greater than 0 and at most π/2 (radians from the axis), got {outer:g}"
            )
        if not 0 <= inner <= outer:
            raise ValueError(f"inner_angle must be from 0 to outer_angle ({outer:g}), got {inner:g}")
        super().__init__(position, intensity, color, range=range, attenuation=attenuation, shadows=shadows)
        vars(self).update(
            direction=checks.direction("direction", direction), inner_angle=inner, outer_angle=outer
        )


class AreaLight(Light):
    """A rectangle or a disc, centred on `position`, that shines from the side facing `direction`.

    It is not itself drawn. It grows with its node's scale.

    Attributes:
        intensity: its radiance. A white matt surface very close to it has this radiance too.
        size: a rectangle's (width, height), or None for a disc. The default is (1, 1).
        radius: a disc's, or None for a rectangle.
        up: the unit direction of its height, at right angles to `direction`. The default is the
            nearest to +Y, or −Z for a light that faces straight up or down.
    """

    position: Vector
    direction: Vector
    size: tuple[float, float] | None
    radius: float | None
    up: Vector

    def __init__(
        self,
        position: ArrayLike = (0, 0, 0),
        direction: ArrayLike = (0, 0, -1),
        intensity: float = 1.0,
        color: Color = (1, 1, 1),
        *,
        size: ArrayLike | None = None,
        radius: float | None = None,
        up: ArrayLike | None = None,
        shadows: bool = True,
    ) -> None:
        if size is not None and radius is not None:
            raise ValueError(
                "give size for a rectangle or radius for a disc, not both; "
                f"got size={checks.describe(size)} and radius={checks.describe(radius)}"
            )
        facing = checks.direction("direction", direction)
        vars(self).update(
            position=checks.vector("position", position),
            direction=facing,
            size=_checked_size((1, 1) if size is None else size) if radius is None else None,
            radius=None if radius is None else checks.number("radius", radius, positive=True),
            up=_upright(facing, up),
        )
        super().__init__(color, intensity, shadows)

    @property
    def is_disc(self) -> bool:
        """Whether it is a disc rather than a rectangle."""
        return self.radius is not None

    def axes(
        self, world_from_light: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """(centre, half_u, half_v) in the world. The light shines along half_u × half_v.

        Its points are centre + s half_u + t half_v, with (s, t) in the square ±1 or the unit disc.
        """
        half_width, half_height = np.divide(self.size, 2) if self.size else np.full(2, self.radius)
        linear = world_from_light[:3, :3]
        half_u = linear @ np.cross(self.up, self.direction) * half_width
        half_v = linear @ self.up * half_height
        is_mirrored = np.linalg.det(linear) < 0
        return world_from_light[:3] @ (*self.position, 1), -half_u if is_mirrored else half_u, half_v


def _checked_attenuation(value: ArrayLike) -> Vector:
    terms = checks.vector("attenuation", value)
    if min(terms) < 0 or not any(terms):
        raise ValueError(
            f"attenuation must be (constant, linear, quadratic), none negative and not all 0, got {terms}"
        )
    return terms


def _checked_size(value: ArrayLike) -> tuple[float, float]:
    width, height = checks.floats("size", value, (2,)).tolist()
    if min(width, height) <= 0:
        raise ValueError(f"size must be (width, height), both greater than 0, got ({width:g}, {height:g})")
    return width, height


def _upright(facing: Vector, up: ArrayLike | None) -> Vector:
    """The part of `up` that is at right angles to `facing`, at unit length."""
    for hint in [(0, 1, 0), (0, 0, -1)] if up is None else [checks.direction("up", up)]:
        across = np.subtract(hint, np.multiply(facing, np.dot(hint, facing)))
        if math.hypot(*across) > 1e-6:
            return checks.direction("up", across)
    raise ValueError(f"up must not be parallel to direction {facing}, got {checks.describe(up)}")


class Environment(_Source):
    """Light from all around: one colour, which is ambient light, or a panorama.

    A panorama is an equirectangular image: a path (.hdr, .exr or any texture's format), an array or an
    `Image`. Its top row is the scene's `up`. With +Y up its middle lies along −Z, and with +Z up along +Y.

    Attributes:
        color: the constant radiance; white for a panorama.
        image: the panorama, or None. Environments made from one `Image` share its prefiltered maps.
        intensity: a factor on either.
        rotation: how far the panorama is turned about `up`: radians, counter-clockwise from above.
    """

    image: Image | None
    rotation: float

    def __init__(self, color: Color | ImageLike, intensity: float = 1.0, rotation: float = 0.0) -> None:
        image = image_or_none("environment", color)
        super().__init__(1 if image else cast(Color, color), intensity, radiance=True)
        vars(self).update(image=image, rotation=checks.number("rotation", rotation))


def image_or_none(name: str, value: Any) -> Image | None:
    """An argument that is a colour or an image: the image, if that is what it is."""
    if isinstance(value, str):
        is_image = not as_hex(value)
    elif isinstance(value, Image | bytes | os.PathLike):
        is_image = True
    else:
        is_image = checks.as_array(name, value.values if isinstance(value, Linear) else value).ndim >= 2
    texture = as_texture(name, value) if is_image else None
    return texture.image if texture else None
