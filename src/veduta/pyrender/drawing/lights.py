"""pyrender's lights as veduta's, and which of them count for each mesh."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import veduta as vd
from veduta.pyrender.constants import MAX_N_LIGHTS, RenderFlags
from veduta.pyrender.fields import Matrix
from veduta.pyrender.light import Light, PointLight, SpotLight

Shining = vd.DirectionalLight | vd.SpotLight | vd.PointLight
Vector = tuple[float, ...]

# A kind of light goes by the flag that gives it shadows.
_DIRECTIONAL, _SPOT, _POINT = _KINDS = (
    RenderFlags.SHADOWS_DIRECTIONAL,
    RenderFlags.SHADOWS_SPOT,
    RenderFlags.SHADOWS_POINT,
)
# The texture units that pyrender has left for shadow maps, of a usual driver's 32.
_SHADOW_MAPS = 26
# Lists of lights are padded to a multiple of this, since each length is compiled.
_LIST_STEP = 12


class _Placed(NamedTuple):
    kind: int
    position: Vector
    light: Shining | None  # a dark one still takes up a place


class Lighting(NamedTuple):
    """The lights that count for any mesh, and for each mesh its indices among them, or None for all."""

    lights: list[Shining]
    chosen: list[tuple[int, ...] | None]


def lighting_for(lights: Sequence[tuple[Light, Matrix]], meshes: Sequence[Matrix], flags: int) -> Lighting:
    """pyrender takes only so many lights of each kind: those nearest to the mesh's origin."""
    placed, caps = [_placed(light, pose, flags) for light, pose in lights], _caps(flags)
    if all(sum(each.kind == kind for each in placed) <= cap for kind, cap in caps.items()):
        return Lighting([each.light for each in placed if each.light], [None] * len(meshes))
    choices = [_nearest(placed, pose[:3, 3].tolist(), caps) for pose in meshes]
    used = {number: index for index, number in enumerate(sorted(set().union(*choices)))}
    chosen = [
        None if len(choice) == len(used) else _padded([used[each] for each in choice]) for choice in choices
    ]
    return Lighting([light for number in used if (light := placed[number].light)], chosen)


def _caps(flags: int) -> dict[int, int]:
    """Kinds with shadows share the maps evenly. Directional lights get what is left over."""
    caps, casting = dict.fromkeys(_KINDS, MAX_N_LIGHTS), [kind for kind in _KINDS if flags & kind]
    for kind in casting:
        share, rest = divmod(_SHADOW_MAPS, len(casting))
        caps[kind] = share + rest * (kind == _DIRECTIONAL)
    return caps


def _nearest(placed: list[_Placed], origin: list[float], caps: dict[int, int]) -> list[int]:
    """Of two as near, the one that was added first."""
    order = sorted(range(len(placed)), key=lambda number: math.dist(placed[number].position, origin))
    taken = (n for kind, cap in caps.items() for n in [n for n in order if placed[n].kind == kind][:cap])
    return sorted(number for number in taken if placed[number].light)


def _padded(indices: list[int]) -> tuple[int, ...]:
    return *indices, *[-1] * (-len(indices) % _LIST_STEP if indices else _LIST_STEP)


def _placed(light: Light, pose: Matrix, flags: int) -> _Placed:
    kind = (
        _SPOT if isinstance(light, SpotLight) else _POINT if isinstance(light, PointLight) else _DIRECTIONAL
    )
    cones = (light.innerConeAngle, light.outerConeAngle) if isinstance(light, SpotLight) else (0.0, 0.0)
    back, position = map(tuple, pose[:3, 2:].T.tolist())
    color, casts = tuple(light.color.tolist()), bool(flags & kind)
    return _Placed(kind, position, _shining(kind, color, light.intensity, position, back, cones, casts))


@functools.lru_cache(256)
def _shining(
    kind: int, color: Vector, intensity: float, position: Vector, back: Vector, cones: Vector, casts: bool
) -> Shining | None:
    """Equal lights are one object, which lets veduta keep what it has worked out from them."""
    brightest, (inner, outer) = max(color), cones
    if brightest <= 0 or intensity <= 0 or (kind == _SPOT and outer <= 0):
        return None
    hue, intensity = np.maximum(color, 0) / brightest, intensity * brightest
    if kind == _POINT:
        return vd.PointLight(position, intensity, hue, shadows=casts)
    direction = np.negative(back)
    if kind == _DIRECTIONAL:
        return vd.DirectionalLight(direction, intensity, hue, shadows=casts)
    return vd.SpotLight(
        position, direction, intensity, hue, inner_angle=min(inner, outer), outer_angle=outer, shadows=casts
    )
