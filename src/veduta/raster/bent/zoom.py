"""How much a bent lens magnifies, which varies across its picture."""

import numpy as np
from numpy.typing import NDArray

from veduta.raster.bent.charting import ray_map
from veduta.raster.bent.cones import cones_of_balls, load_beams, overlap
from veduta.raster.raymap import RayMap
from veduta.scene import Camera
from veduta.simd import INFINITY, WIDTH, Array, Exact4, Floats, kernel, least, load, minimum, splat, where


def greatest_zoom(camera: Camera, balls: NDArray[np.float64]) -> NDArray[np.float64]:
    """For (N, 4) centres and radii in view space, the most pixels that a radian spans anywhere on each.

    It is 0 for a ball that is out of view.
    """
    zoom = np.empty(len(balls))
    _find_zoom(ray_map(camera), np.ascontiguousarray(balls), zoom)
    return zoom


@kernel
def _find_zoom(rays: RayMap, balls: Array[Exact4], zoom: Array[float]) -> None:
    for i in range(len(balls)):
        cone, finest = cones_of_balls(splat(balls[i].xyz), Floats(balls[i].w)), Floats(INFINITY)
        for group in range(len(rays.finest) // WIDTH):
            touched = overlap(load_beams(rays.tile_cones, group).cones, cone)
            finest = where(touched, minimum(load(rays.finest, group * WIDTH), finest), finest)
        zoom[i] = 1 / least(finest)
