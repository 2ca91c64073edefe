"""Learning from a few hundred rays whether glowing parts light a scene, and whether a point is shut in."""

import math

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.scene import Material
from veduta.scene.materials import BaseMaterial
from veduta.simd import Array, empty, kernel
from veduta.transport.lights.glow import glow_of, mean_glow
from veduta.transport.parts import Part, Scenery
from veduta.transport.streams import WAVE, Stream, Tracer, find_hits

# Mean irradiance over π, as a share of what makes a white surface look white.
_FAINT, _AMPLE = 5e-4, 0.1
_MOST = 0.7  # of a lamp's light stays in a room, even one with a wall missing
_ACROSS_ROOM = 0.1  # the share of a scene's size that such light travels, unlike that of a buried part
_CHINK = 0.02  # a room lets fewer rays than this out


def _spread_evenly(count: int, dimensions: int) -> NDArray[np.float64]:
    """(count, dimensions) points of Richtmyer's sequence."""
    return np.asarray((np.arange(count)[:, None] + 0.5) * np.sqrt([2, 3, 5, 7, 11, 13][:dimensions]) % 1)


def _on_sphere(points: NDArray[np.float64]) -> NDArray[np.float64]:
    height, turn = 2 * points[:, 0] - 1, 2 * math.pi * points[:, 1]
    radius = np.sqrt(1 - height**2)
    return np.stack([radius * np.cos(turn), radius * np.sin(turn), height], axis=1)


_AROUND = _on_sphere(_spread_evenly(256, 2))


def is_shut_in(scenery: Scenery, point: NDArray[np.float64]) -> bool:
    """Whether next to no sky shows from a point in the world."""
    origin = point - np.asarray(scenery.eye)
    if np.abs(origin).max() > 1e30:
        return False
    parts, _ = _cast(scenery, np.broadcast_to(origin, _AROUND.shape), _AROUND)
    is_open = np.append([part.is_see_through for part in _parts(scenery)], True)[parts]
    return bool(is_open.mean() < _CHINK)


def least_exposure(scenery: Scenery) -> float:
    """The exposure from which the glowing parts are enough to light the scene; infinite if they never are.

    A pure emitter is there to be a lamp. Other parts must cast ample light on the rest of the scene, or a
    little if they look like lamps: plain and brighter than white, or lighting a room.
    """
    glow = glow_of(scenery)
    if not glow.densities.any():
        return math.inf
    materials = [material for _, material, _ in scenery.contents]
    if any(_is_pure(materials[number]) for number in np.flatnonzero(glow.densities)):
        return 0.0
    numbers, origins, directions, power = _rays_from_glow(scenery)
    parts, distances = _cast(scenery, origins, directions)
    # Light that stays among the glowing parts, as inside a bulb, is neither used nor lost.
    is_out = np.append(glow.densities == 0, True)[parts]
    is_opaque = [not (part.is_unseen or part.is_see_through) for part in _parts(scenery)]
    lands = is_out & np.append(is_opaque, False)[parts]
    if not lands.any():
        return math.inf
    area, size = _measure(scenery)
    irradiance = power * lands / (len(parts) * area)
    fills_room = (
        lands.sum() > _MOST * is_out.sum() and np.quantile(distances[lands], 0.75) > _ACROSS_ROOM * size
    )
    is_lamp = np.take([_is_bright(each) for each in materials], numbers) | fills_room
    return float(1 / np.sum(irradiance / np.where(is_lamp, _FAINT, _AMPLE)))


def _parts(scenery: Scenery) -> list[Part]:
    return [scenery.parts[number] for number in range(len(scenery.parts))]


def _is_pure(material: BaseMaterial) -> bool:
    return isinstance(material, Material) and not any(material.base_color[:3]) and not material.specular


def _is_bright(material: BaseMaterial) -> bool:
    return isinstance(material, Material) and not material.emissive_texture and max(material.emissive) > 1


def _rays_from_glow(
    scenery: Scenery,
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Rays as the light leaves: their parts, origins, directions and estimates of power / π."""
    glow, random = glow_of(scenery), _spread_evenly(WAVE, 6)
    assert glow.triangles is not None
    drawn = np.searchsorted(np.asarray(glow.triangles.table.edges)[0], random[:, 0], "right") - 1
    rows = np.asarray(glow.triangles.rows)[:-3].reshape(-1, 6, 3)[drawn].astype(float)
    a, ab, ac, normal, _, (per_area, margin, is_double_sided) = *rows.swapaxes(0, 1)[:5], rows[:, 5].T
    weights = random[:, 1:3] - random[:, 1:3].min(axis=1, keepdims=True) / 2
    normal = np.where((random[:, 3] < is_double_sided / 2)[:, None], -normal, normal)
    origins = a + ab * weights[:, :1] + ac * weights[:, 1:] + normal * margin[:, None]
    directions = normal + _on_sphere(random[:, 4:])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    numbers = np.asarray(scenery.part_of_face)[np.asarray(glow.triangles.faces)[drawn]]
    radiance = np.take([mean_glow(material) for _, material, _ in scenery.contents], numbers)
    return numbers, origins, directions, radiance * (1 + is_double_sided) / per_area


def _measure(scenery: Scenery) -> tuple[float, float]:
    """The area of all the meshes that can be seen, and the diagonal of a box around most of them."""
    area, ends = 0.0, []
    for number, (mesh, _, matrix) in enumerate(scenery.contents):
        if isinstance(mesh, Mesh) and not scenery.parts[number].is_unseen:
            area += mesh.area * abs(np.linalg.det(matrix[:3, :3])) ** (2 / 3)
            ends.append(mesh.bounds @ matrix[:3, :3].T + matrix[:3, 3])
    return area, math.hypot(*np.ptp(np.concatenate(ends), axis=0))


def _cast(
    scenery: Scenery, origins: NDArray[np.float64], directions: NDArray[np.float64]
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The part that each of up to WAVE rays hits, and how far away. A miss is -1: the last of a list."""
    count, tracer, stream = len(origins), empty(1, Tracer.dtype), empty(1, Stream.dtype)
    tracer.view(np.uint8)[:], stream["count"], stream["ends"] = 0, count, math.inf
    stream["origins"].reshape(3, -1)[:, :count] = origins.T
    stream["directions"].reshape(3, -1)[:, :count] = directions.T
    _find_hits(tracer, scenery, stream)
    return stream["parts"][0, :count], stream["distances"][0, :count]


@kernel
def _find_hits(tracer: Array[Tracer], scenery: Scenery, stream: Array[Stream]) -> None:
    find_hits(tracer[0], scenery, stream[0], stream[0].count)
