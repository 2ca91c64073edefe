"""Every light as a set of lamps: points, near or at infinity, that each cast a hard shadow.

All methods take the same lamps, which is why their penumbras agree.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.scene.lights import AreaLight, DirectionalLight, Light, PunctualLight, SpotLight

Values = NDArray[np.float64]

# A Fibonacci lattice: no two points share a row or a column, so a straight edge gets every level.
_AREA_LAMPS, _LATTICE_STEP = 34, 21
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
# Lamps stand off an area light by this share of its size, so that a ceiling in its plane hides none.
_STAND_OFF = 1e-3


class Lamps(NamedTuple):
    """Those of one light.

    Attributes:
        points: (N, 4) homogeneous, in the world. A distant lamp is the unit direction to it, and 0.
        axis, cone: if there is an axis, the lamps shine only within the angle `cone` of it.
        reach: how far they shine.
    """

    points: Values
    axis: Values | None = None
    cone: float = math.pi
    reach: float = math.inf


def lamps_of(light: Light, world_from_light: Values) -> Lamps:
    linear = world_from_light[:3, :3]
    if isinstance(light, DirectionalLight):
        return distant_lamps(-unit(linear @ light.direction)[None])
    if isinstance(light, AreaLight):
        centre, half_u, half_v = light.axes(world_from_light)
        normal = np.cross(half_u, half_v)
        axis, size = unit(normal), math.sqrt(math.hypot(*normal))
        spots = _disc(_AREA_LAMPS) if light.is_disc else _square()
        points = centre + spots @ [half_u, half_v] + axis * (_STAND_OFF * size)
        return Lamps(np.column_stack([points, np.ones(len(points))]), axis, math.pi / 2)
    assert isinstance(light, PunctualLight)
    point, reach = (world_from_light @ (*light.position, 1))[None], light.range or math.inf
    if isinstance(light, SpotLight):
        return Lamps(point, unit(linear @ light.direction), light.outer_angle, reach)
    return Lamps(point, reach=reach)


def distant_lamps(directions: Values) -> Lamps:
    """Lamps at infinity, along (N, 3) unit directions."""
    points = np.zeros((len(directions), 4))
    points[:, :3] = directions
    return Lamps(points)


def cap_directions(count: int, lowest: float) -> Values:
    """(count, 3) unit directions, spread evenly over the part of the sphere above z = `lowest`."""
    z = 1 - (np.arange(count) + 0.5) / count * (1 - lowest)
    return np.column_stack([_spiral(count) * np.sqrt(1 - z * z)[:, None], z])


def unit(vector: Values) -> Values:
    """The vector at length 1. One that a node has flattened to nothing becomes +Z."""
    length = math.hypot(*vector.tolist())
    return vector / length if length else np.array([0.0, 0.0, 1.0])


def axes_along(forward: Values) -> Values:
    """The rows of a rotation, the last of which is the unit vector `forward` (Duff et al. 2017)."""
    x, y, z = forward.tolist()
    sign = math.copysign(1, z)
    a = -1 / (sign + z)
    b = x * y * a
    return np.array([(1 + sign * x * x * a, sign * b, -sign * x), (b, sign + y * y * a, -y), (x, y, z)])


def _spiral(count: int) -> Values:
    angles = np.arange(count) * _GOLDEN_ANGLE
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _disc(count: int) -> Values:
    spots: Values = _spiral(count) * np.sqrt((np.arange(count) + 0.5) / count)[:, None]
    spots -= spots.mean(axis=0)
    return spots


def _square() -> Values:
    cells = np.outer(np.arange(_AREA_LAMPS), (1, _LATTICE_STEP)) % _AREA_LAMPS
    return (cells + 0.5) * (2 / _AREA_LAMPS) - 1
