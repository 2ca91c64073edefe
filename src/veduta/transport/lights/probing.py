"""Learning from a few hundred rays whether glowing parts light a scene, and whether a camera is shut in."""

import math
import weakref
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.transforms import Matrix, transform_points, unit_vectors
from veduta.scene import Material
from veduta.scene.materials import BaseMaterial
from veduta.simd import Array, empty, kernel
from veduta.transport.lights.glow import ROWS, glow_of
from veduta.transport.parts import Part, Scenery
from veduta.transport.streams import WAVE, Stream, Tracer, find_hits

# Mean irradiance over π, as a share of what makes a white surface look white.
_FAINT, _AMPLE = 5e-4, 0.1
_MOST = 0.7  # of a lamp's light stays in a room, even one with a wall missing
_ACROSS_ROOM = 0.1  # the share of a scene's size that such light travels, unlike that of a buried part
_GAP = 0.01  # light that travels a smaller share falls on what the part is mounted on
_CHINK = 0.02  # a room lets fewer rays than this out
_JUST_BEFORE = 1 - 1e-4


class _Rays(NamedTuple):
    parts: NDArray[np.int32]
    is_front: NDArray[np.bool_]
    origins: NDArray[np.float64]
    directions: NDArray[np.float64]
    power: NDArray[np.float64]  # each ray's estimate of that of all glowing parts, over π


def _spread_evenly(count: int, dimensions: int) -> NDArray[np.float64]:
    """(count, dimensions) points of Richtmyer's sequence."""
    return np.asarray((np.arange(count)[:, None] + 0.5) * np.sqrt([2, 3, 5, 7, 11, 13][:dimensions]) % 1)


def _on_sphere(points: NDArray[np.float64]) -> NDArray[np.float64]:
    height, turn = 2 * points[:, 0] - 1, 2 * math.pi * points[:, 1]
    radius = np.sqrt(1 - height**2)
    return np.stack([radius * np.cos(turn), radius * np.sin(turn), height], axis=1)


_AROUND, _WITHIN = _on_sphere(_spread_evenly(256, 2)), _spread_evenly(256, 5)[:, 2:]
_boxes: weakref.WeakKeyDictionary[Scenery, NDArray[np.float64]] = weakref.WeakKeyDictionary()


def is_shut_in(scenery: Scenery, camera: NDArray[np.float64]) -> bool:
    """Whether next to no sky shows from a camera's place, or from what it sees through the backs of walls."""
    origin = camera - np.asarray(scenery.eye)
    if not len(box := _box_of(scenery)) or np.abs(origin).max() > 1e30:
        return False
    if _is_dark(scenery, origin[None]):
        return True
    if all(part.is_double_sided for part in _parts(scenery)):
        return False
    directions = unit_vectors(box[0] + (box[1] - box[0]) * _WITHIN - origin)
    parts, distances = _cast(scenery, origin[None], directions, from_camera=True)
    hits = np.flatnonzero(parts >= 0)
    before = distances[hits, None] * _JUST_BEFORE
    return len(hits) > 0 and _is_dark(scenery, origin + directions[hits] * before)


def _is_dark(scenery: Scenery, points: NDArray[np.float64]) -> bool:
    parts, _ = _cast(scenery, np.resize(points, _AROUND.shape), _AROUND)
    return bool(_is_solid(scenery, parts).mean() > 1 - _CHINK)


def least_exposure(scenery: Scenery) -> float:
    """The exposure from which the glowing parts are enough to light the scene; infinite if they never are.

    A pure emitter is there to be a lamp. Other parts must cast ample light on the rest of the scene, or a
    little if they look like lamps: untextured and brighter than white, or shining across a room.
    """
    glows, materials = glow_of(scenery).densities > 0, [material for _, material, _ in scenery.contents]
    if not glows.any():
        return math.inf
    if any(_is_pure(materials[number]) for number in np.flatnonzero(glows)):
        return 0.0
    rays = _rays_from_glow(scenery)
    parts, distances = _cast(scenery, rays.origins, rays.directions)
    # Light that stays among the glowing parts, as inside a bulb, is neither used nor lost.
    is_out = np.append(~glows, True)[parts]
    lands = is_out & _is_solid(scenery, parts)
    is_lamp = np.take([_is_bright(each) for each in materials], rays.parts)
    if not lands.any():
        return math.inf
    travel = distances / math.dist(*_box_of(scenery))
    if np.sum(lands & rays.is_front) > _MOST * np.sum(is_out & rays.is_front):
        is_lamp |= np.quantile(travel[lands], 0.75) > _ACROSS_ROOM
        power = rays.power * lands
    else:
        # Out of doors only surfaces under the sky count: the back of a screen lights the inside of its case.
        points = rays.origins + rays.directions * np.where(lands, distances * _JUST_BEFORE, 0)[:, None]
        is_open = ~_is_solid(scenery, _cast(scenery, points, np.resize(_AROUND, points.shape))[0])
        power = 2 * rays.power * (lands & is_open & (travel > _GAP))
    area = sum(mesh.area * abs(np.linalg.det(matrix)) ** (2 / 3) for mesh, matrix in _seen_meshes(scenery))
    adequacy = float(np.mean(power / np.where(is_lamp, _FAINT, _AMPLE)))
    return float(area / adequacy) if adequacy else math.inf


def _is_solid(scenery: Scenery, parts: NDArray[np.int32]) -> NDArray[np.bool_]:
    """For the parts that rays hit: whether they end there."""
    return (
        np.append([not (part.is_unseen or part.is_see_through) for part in _parts(scenery)], False)[parts] > 0
    )


def _parts(scenery: Scenery) -> list[Part]:
    return [scenery.parts[number] for number in range(len(scenery.parts))]


def _is_pure(material: BaseMaterial) -> bool:
    return isinstance(material, Material) and not any(material.base_color[:3]) and not material.specular


def _is_bright(material: BaseMaterial) -> bool:
    return isinstance(material, Material) and not material.emissive_texture and max(material.emissive) > 1


def _rays_from_glow(scenery: Scenery) -> _Rays:
    """Drawn as the light leaves."""
    glow, random = glow_of(scenery), _spread_evenly(WAVE, 6)
    assert glow.triangles is not None
    totals = glow.powers.cumsum()
    drawn = np.searchsorted(totals, random[:, 0] * totals[-1])
    rows = np.asarray(glow.triangles.rows)[:-3].reshape(-1, ROWS, 3)[drawn].astype(float)
    a, ab, ac, normal, _, more = rows.swapaxes(0, 1)
    _, margin, is_double_sided = more.T
    weights = random[:, 1:3] - random[:, 1:3].min(axis=1, keepdims=True) / 2
    is_front = random[:, 3] >= is_double_sided / 2
    normal = np.where(is_front[:, None], normal, -normal)
    origins = a + ab * weights[:, :1] + ac * weights[:, 1:] + normal * margin[:, None]
    directions = np.asarray(unit_vectors(normal + _on_sphere(random[:, 4:])), float)
    numbers = np.asarray(scenery.part_of_face)[np.asarray(glow.triangles.faces)[drawn]]
    return _Rays(numbers, is_front, origins, directions, totals[-1] * (1 + is_double_sided))


def _seen_meshes(scenery: Scenery) -> list[tuple[Mesh, Matrix]]:
    pairs = zip(scenery.contents, _parts(scenery), strict=False)
    return [
        (mesh, matrix) for (mesh, _, matrix), part in pairs if isinstance(mesh, Mesh) and not part.is_unseen
    ]


def _box_of(scenery: Scenery) -> NDArray[np.float64]:
    """The two corners of a box that roughly holds the meshes; none if there are none."""
    if scenery not in _boxes:
        ends = np.array([transform_points(matrix, mesh.bounds) for mesh, matrix in _seen_meshes(scenery)])
        _boxes[scenery] = np.array([ends.min(axis=(0, 1)), ends.max(axis=(0, 1))]) if len(ends) else ends
    return _boxes[scenery]


def _cast(
    scenery: Scenery,
    origins: NDArray[np.float64],
    directions: NDArray[np.floating],
    from_camera: bool = False,
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The part that each of up to WAVE rays hits, and how far away. A miss is -1: the last of a list."""
    count, tracer, stream = len(directions), empty(1, Tracer.dtype), empty(1, Stream.dtype)
    tracer.view(np.uint8)[:], stream["count"], stream["ends"] = 0, count, math.inf
    stream["origins"].reshape(3, -1)[:, :count] = origins.T
    stream["directions"].reshape(3, -1)[:, :count] = directions.T
    _find_hits(tracer, scenery, stream, 0 if from_camera else count)
    return stream["parts"][0, :count], stream["distances"][0, :count]


@kernel
def _find_hits(tracer: Array[Tracer], scenery: Scenery, stream: Array[Stream], camera_from: int) -> None:
    find_hits(tracer[0], scenery, stream[0], camera_from)
