"""Which lights a scene gets when it is traced or baked."""

import functools
import sys
import warnings

import numpy as np
from numpy.typing import NDArray

from veduta.checks import MAX_MAGNITUDE, Vector
from veduta.scene import DirectionalLight, Environment, Scene
from veduta.scene.snapshot import Snapshot
from veduta.shading.lamps import pack_light
from veduta.shading.lights import Lighting, filled, lamp_lighting, studio_lighting
from veduta.transport.lights.glow import mean_glow
from veduta.transport.lights.probing import is_shut_in, least_exposure
from veduta.transport.lights.surroundings import map_of
from veduta.transport.marks import all_parts
from veduta.transport.scenery import scenery_of

_INDOORS = 0.45  # a factor on the studio's lamps in a closed room, whose walls add to their light


def choose_traced_lighting(
    scene: Scene, snapshot: Snapshot, mode: str, world_from_view: NDArray[np.float64]
) -> tuple[Lighting, float]:
    """The lighting for "scene", "studio" or "auto", and the exposure that suits it.

    The lighting is for `lights_of`, not for the rasterizer: its panorama has not been blurred.
    """
    own = _surrounded(lamp_lighting(snapshot), scene.environment, scene.up)
    shines = bool(own.sources or own.has_ambient)
    if mode == "scene":
        if not shines:
            _warn_if_black(snapshot)
        return own, scene.exposure
    if mode == "auto" and scene.fill_light and own.sources and scene.environment is None:
        return filled(own, scene.up, scene.exposure), scene.exposure
    if mode == "auto" and (shines or scene.exposure >= snapshot.derived(_least_exposure)):
        return own, scene.exposure
    studio = studio_lighting(world_from_view)
    if is_shut_in(snapshot.derived(scenery_of), world_from_view[:3, 3]):
        studio = _through_walls(studio)
    # A file's exposure suits its own lights, not the studio's.
    return studio, 1.0 if own.sources else scene.exposure


def _least_exposure(snapshot: Snapshot) -> float:
    return least_exposure(snapshot.derived(scenery_of))


@functools.lru_cache(8)
def _surrounded(lamps: Lighting, environment: Environment | None, up: Vector) -> Lighting:
    if environment is None:
        return lamps
    mean = np.asarray(map_of(environment.image).color if environment.image else environment.color)
    ambient = np.minimum(mean * environment.intensity, MAX_MAGNITUDE).tolist()
    lighting = lamps.replace(has_ambient=any(ambient), up=up, sky=ambient, ground=ambient)
    vars(lighting).update(sources=lamps.sources, environment=environment)
    return lighting


def _through_walls(studio: Lighting) -> Lighting:
    """With lamps that cast no shadows, as when rasterized."""
    sources = [
        (DirectionalLight(lamp.direction, lamp.intensity * _INDOORS, lamp.color, shadows=False), matrix)
        for lamp, matrix in studio.sources
        if isinstance(lamp, DirectionalLight)
    ]
    lighting = studio.replace(is_studio=False, lights=[pack_light(*source) for source in sources])
    vars(lighting)["sources"] = sources
    return lighting


def _warn_if_black(snapshot: Snapshot) -> None:
    scenery = all_parts(snapshot)
    parts = [scenery.parts[i] for i in range(len(scenery.parts))]
    # A baked surface takes exposure as a lit one does, but shows its own light.
    are_lit = [part.scattering.prepare for part in parts if not part.is_unseen]
    if are_lit and all(are_lit) and not any(mean_glow(material) for _, material, _ in scenery.contents):
        warnings.warn(
            'nothing in the scene shines, so with lighting="scene" it is black; '
            'add a light, an emitter or an environment, or use lighting="auto"',
            stacklevel=_frames_to_user(),
        )


def _frames_to_user() -> int:
    """The `stacklevel` at which our caller's warning points at the nearest code that is not veduta's."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "veduta":
        frame, level = frame.f_back, level + 1
    return level
