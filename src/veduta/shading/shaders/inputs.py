"""What a shader is given: the surface point, its lights, and textures."""

import difflib
from typing import NamedTuple, NoReturn

from veduta.shading.shaders.slopes import slope
from veduta.shading.shaders.values import Loop, Scalar, Value, Vector, describe, flatten, number
from veduta.shading.surface import NEEDS_FACE_NORMAL, NEEDS_HIT, NEEDS_POSITION, NEEDS_TANGENTS, NEEDS_UV


class Needs(NamedTuple):
    """The origin of a value that is read from the batch."""

    fields: int = 0  # what a `Surface` must hold
    is_lit: bool = False  # whether `illuminate` must run first


class Lookup(NamedTuple):
    """The origin of a value that is read from a texture."""

    parameter: str
    channels: str  # "color", "data" or "alpha"
    is_batched: bool  # at the surface's own coordinates, where the whole batch is filtered at once


class Uniform(NamedTuple):
    """The origin of one of a parameter's numbers."""

    parameter: str
    place: int


def _components(code: str, *operands: Value, origin: object = None, loop: Loop | None = None) -> Vector:
    """A Vec3 of the kernel's."""
    whole = Scalar(code, *operands, varies=True, origin=origin, loop=loop)
    return Vector(Scalar(f"{{}}.{axis}", whole) for axis in "xyz")


def _coordinates(uv_set: int) -> Vector:
    code, origin = f"footprints_of(batch, {uv_set})[group].uv.", Needs(NEEDS_UV << uv_set)
    return Vector(Scalar(code + axis, varies=True, origin=origin) for axis in "xy")


def _numbers(name: str, value: Value, count: int) -> list[Value]:
    if len(flatten(value)) != count:
        raise TypeError(
            f"{name} must be {f'{count} numbers' if count > 1 else 'a number'}, got {describe(value)}"
        )
    return [number(each) for each in flatten(value)]


class Input:
    """Says what there is, when asked for something else."""

    def __getattr__(self, name: str) -> NoReturn:
        known = [each for each in dir(self) if not each.startswith("_")]
        close = difflib.get_close_matches(name, known, 1)
        advice = f"did you mean .{close[0]}?" if close else f"it has {', '.join(known)}"
        raise AttributeError(f"{self!r} has no .{name}; {advice}")


class Light(Input):
    """One light, as it reaches the surface point.

    Attributes:
        direction: the unit vector towards the light.
        strength: RGB, after falloff and shadows: the radiance of a white matt surface that faces the light.
        index: its place among the scene's lights that shine.
    """

    def __init__(self, loop: Loop) -> None:
        arrival, origin = "incident(batch, lighting, light, group)", Needs(is_lit=True)
        self.direction = _components(f"{arrival}.towards", origin=origin, loop=loop)
        self.strength = _components(f"{arrival}.strength", origin=origin, loop=loop)
        self.index = Scalar("Floats(batch.lights[light])", varies=True, origin=origin, loop=loop)

    def __repr__(self) -> str:
        return "a light"


class Lights:
    """However many lights reach the surface point. Only a `for` can visit them."""

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError(
            "the number of lights is known only when a pixel is drawn: "
            "write `for light in surface.lights:` or `sum(... for light in surface.lights)`; "
            "`light.index` tells them apart"
        )

    __iter__ = __len__ = __getitem__ = _refuse


class SurfacePoint(Input):
    """A shader's first argument. Directions are unit vectors in world space.

    Attributes:
        position: in world space.
        normal, face_normal: interpolated, and the triangle's own. Both belong to the side that is seen.
        tangent, bitangent: across `normal`, the ways in which the image of `uv` runs right and up.
        view: towards the camera.
        uv, uv1: texture coordinates; zero if the mesh has none.
        color, alpha: the linear vertex colour; white and 1 if the mesh has none.
        front: whether the front of the face is seen.
        ambient: RGB: the radiance that the environment gives a white matt surface here.
        lights: to loop over.
    """

    def __init__(self) -> None:
        surface = "batch.surfaces[group]"
        self.position = _components(f"{surface}.position + splat(batch.eye)", origin=Needs(NEEDS_POSITION))
        self.normal = _components(f"{surface}.normal")
        self.face_normal = _components(f"{surface}.face_normal", origin=Needs(NEEDS_FACE_NORMAL))
        frame = Needs(NEEDS_TANGENTS | NEEDS_UV)
        self.tangent = _components(f"tangent_of({surface})", origin=frame)
        self.bitangent = _components(f"bitangent_of({surface})", origin=frame)
        self.view = _components(f"{surface}.view")
        self.uv, self.uv1 = _coordinates(0), _coordinates(1)
        self.color = _components("vertex_color(batch, group)")
        self.alpha = Scalar("vertex_color(batch, group).w", varies=True)
        self.front = Scalar(f"{surface}.side > 0", is_truth=True, varies=True, origin=Needs(NEEDS_HIT))
        self.ambient = _components("ambient(batch, lighting, group)", origin=Needs(is_lit=True))
        self.lights = Lights()

    def environment(self, direction: Value, roughness: Value = 0.0) -> Vector:
        """The environment's radiance from `direction`, blurred as by a surface of that roughness."""
        operands = *_numbers("direction", direction, 3), *_numbers("roughness", roughness, 1)
        return _components("environment(lighting, Vec3({}, {}, {}), {})", *operands)

    def __repr__(self) -> str:
        return "the surface"


class Sampler(Input):
    """A texture parameter. Without `uv`, it is read at the surface's own coordinates."""

    def __init__(self, parameter: str) -> None:
        self._parameter = parameter

    def sample(self, uv: Value = None) -> Vector:
        """Linear RGB."""
        return self._look_up("color", uv)

    def data(self, uv: Value = None) -> Vector:
        """The first three channels as they are stored, in 0-1: for normals, masks and the like."""
        return self._look_up("data", uv)

    def alpha(self, uv: Value = None) -> Value:
        """The fourth channel, or 1."""
        return self._look_up("alpha", uv).x

    def _look_up(self, channels: str, uv: Value) -> Vector:
        origin = Lookup(self._parameter, channels, uv is None)
        if uv is None:
            return _components("or_white(texels_{slot}, group, textures[{slot}])", origin=origin)
        uv = _numbers("uv", uv, 2)
        steps = [slope(each, step) for step in ("by_x", "by_y") for each in uv]
        code = "look_up(textures[{slot}], Vec2({}, {}), Vec2({}, {}), Vec2({}, {}))"
        return _components(code, *uv, *steps, origin=origin)

    def __repr__(self) -> str:
        return f"the texture {self._parameter}"
