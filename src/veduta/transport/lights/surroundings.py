"""What a lighting has all around the scene, as a sky: a colour, a panorama, a dome or the whole studio."""

import functools
import math
import weakref

import numpy as np
from numpy.typing import NDArray

from veduta.images import Image
from veduta.shading.lights import HORIZON_BAND, Lighting, studio_lighting
from veduta.shading.prefiltering import sharp_pixels, world_from_panorama
from veduta.simd import Stage
from veduta.transport.lights.skies import SkyMap, even_sky, placed_sky, sky_map
from veduta.transport.lights.stages import Source

_ROWS = 128
_FEATHER = 0.4  # the width of a studio lamp's soft edge, as a share of its radius

_maps: weakref.WeakKeyDictionary[Image, SkyMap] = weakref.WeakKeyDictionary()


def sky_of(lighting: Lighting) -> tuple[Stage, list[Source]]:
    """`Lights.sky`, and any source that goes with it."""
    environment, up = lighting.environment, tuple(lighting.up)  # type: ignore[arg-type, var-annotated]
    if lighting.is_studio:
        return placed_sky(_studio(), lighting.sources[0][1], 1)
    if not lighting.has_ambient:
        return Stage(), []
    if environment and environment.image:
        placing = world_from_panorama(up, environment.rotation)
        return placed_sky(map_of(environment.image), placing, environment.intensity)
    sky, ground = tuple(lighting.sky), tuple(lighting.ground)  # type: ignore[arg-type, var-annotated]
    if sky == ground:
        return even_sky(lighting.sky), []
    return placed_sky(_dome(sky, ground), world_from_panorama(up, 0), 1)


def map_of(image: Image) -> SkyMap:
    """Made on first use, and kept as long as the image lives."""
    return _maps.get(image) or _maps.setdefault(image, sky_map(sharp_pixels(image)))


@functools.lru_cache(8)
def _dome(sky: tuple[float, ...], ground: tuple[float, ...]) -> SkyMap:
    """It is too even to be worth a shadow ray."""
    return sky_map(_graded(sky, ground, _directions(1)).astype(np.float32), is_drawn=False)


@functools.cache
def _studio() -> SkyMap:
    """In view space. Each lamp is a disc that gives the same irradiance, and a highlight of the same size."""
    studio, directions = studio_lighting(np.eye(4)), _directions(2 * _ROWS)
    pixels = _graded(studio.sky, studio.ground, directions)
    sizes = np.hypot(directions[..., 0], directions[..., 2]) * (math.pi / _ROWS) ** 2
    lamps = np.asarray(studio.lights)
    for towards, intensity, softness in zip(
        lamps["towards"], lamps["intensity"], lamps["softness"], strict=True
    ):
        cosines, radius = np.clip(directions @ towards, -1, 1), math.asin(2 * math.sqrt(softness))
        disc = np.clip(0.5 + (1 - np.arccos(cosines) / radius) / _FEATHER, 0, 1)
        pixels += disc[..., None] * intensity * (math.pi / np.sum(disc * cosines * sizes))
    return sky_map(pixels.astype(np.float32))


def _directions(columns: int) -> NDArray[np.float64]:
    """(_ROWS, columns, 3): the centres of a panorama's texels, in its own space."""
    longitude, from_pole = np.meshgrid(
        (np.arange(columns) + 0.5) * (2 * math.pi / columns) - math.pi,
        (np.arange(_ROWS) + 0.5) * (math.pi / _ROWS),
    )
    sine = np.sin(from_pole)
    return np.stack([sine * np.sin(longitude), np.cos(from_pole), -sine * np.cos(longitude)], axis=-1)


def _graded(sky: object, ground: object, directions: NDArray[np.float64]) -> NDArray[np.float64]:
    """The dome as the rasterizer shows it in a mirror."""
    share = np.clip(0.5 + directions[..., 1:2] * (0.5 / HORIZON_BAND), 0, 1)
    return np.asarray(np.asarray(ground) * (1 - share) + np.asarray(sky) * share)
