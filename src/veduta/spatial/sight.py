"""A camera's rays, for kernels to make from pixels."""

import functools
import math

import numpy as np

from veduta.scene import Camera
from veduta.scene.projection import sight_lines, two_planes
from veduta.spatial.rays import Lens


def lens_of(camera: Camera) -> Lens:
    if optics := camera.optics:
        from veduta.spatial.bending import bending_lens  # Its kernels are loaded only when needed.

        spheres = (camera.near, camera.far) if camera.has_radial_depth else (None, None)
        return bending_lens(optics, camera.clip_planes, *spheres)
    return _lens(camera.pixel_from_view, camera.clip_planes)


@functools.lru_cache(64)
def _lens(pixel_from_view: tuple[float, ...], clip_planes: tuple[tuple[float, ...], ...]) -> Lens:
    """The rays are those of `Camera.rays`."""
    matrix = np.reshape(pixel_from_view, (3, 4))
    origin, direction = np.zeros((2, 3, 4))
    converges = matrix[2, :3].any()
    if converges:
        direction[:, :3] = np.linalg.inv(matrix[:, :3])
        origin[:, 2] = -direction[:, :3] @ matrix[:, 3]
    else:
        starts, steps = sight_lines(matrix, np.array([(1.0, 0.0), (0.0, 1.0), (0.0, 0.0)]))
        origin[:, :3], direction[:, 2] = (starts - [starts[2], starts[2], (0, 0, 0)]).T, steps[2]
    # A matrix may put the near plane of parallel rays behind the camera, and they then start from there.
    start = 0 if converges else -1e30
    return Lens(
        origin=origin.tolist(),
        direction=direction.tolist(),
        cuts=two_planes(clip_planes),
        start=start,
        end=math.inf,
    )
