"""Cameras that are not linear."""

import numpy as np

import veduta as vd

SIZE = 64, 48
K = np.array([[50, 0, 30.2], [0, 46, 25.7], [0, 0, 1]])
R = vd.look_at((0, 0, 0), (1, -2, 3))[:3, :3]
T = np.array([0.1, -0.2, 0.3])
COEFFICIENTS = np.array(
    [-0.2, 0.05, 0.01, -0.005, 0.01, 0.1, 0.02, 0.003, 0.01, 0.002, -0.01, 0.003, 0.05, -0.03]
)
_WIDE = [[14, 1, 31], [0, 13, 23], [0, 0, 1]]

CAMERAS = {
    "barrel": vd.Camera.from_opencv(K, R, T, SIZE, COEFFICIENTS[:5]),
    "tilted": vd.Camera.from_opencv(K, R, T, SIZE, COEFFICIENTS),
    "folded": vd.Camera.from_opencv(K, R, T, SIZE, (-0.6, 0.05, 0.01, -0.005)),
    "fisheye": vd.Camera.from_opencv(_WIDE, R, T, SIZE, (0.05, -0.01, 0.002, -0.0003), model="fisheye"),
    "panorama": vd.Camera.equirectangular(vd.look_at((0.1, 0.2, 0.3), (1, -2, 3)), SIZE),
}


def at_origin(distortion, **options):
    """A camera whose space, in OpenCV's sense, is the world."""
    return vd.Camera.from_opencv(K, np.eye(3), np.zeros(3), SIZE, distortion, **options)


def pixel_grid(camera):
    return np.stack(np.meshgrid(*map(np.arange, camera.size)), axis=-1)
