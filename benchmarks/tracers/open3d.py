"""Open3D's RaycastingScene, which is Embree."""

import numpy as np

try:
    import open3d
except ImportError as error:
    raise SystemExit(f"Open3D did not load: {error}\nOn Debian: apt install libusb-1.0-0") from None

_tensor = open3d.core.Tensor.from_numpy


def build(vertices, faces):
    scene = open3d.t.geometry.RaycastingScene()
    scene.add_triangles(_tensor(vertices), _tensor(faces.view(np.uint32)))
    return scene


def pack(origins, directions):
    return np.concatenate([origins, directions], axis=-1)


def first_hit(scene, rays, threads=0):
    return scene.cast_rays(_tensor(rays), threads)["t_hit"].numpy()


def occluded(scene, rays):
    return scene.test_occlusions(_tensor(rays)).numpy()


def distance(scene, points):
    return scene.compute_distance(_tensor(points)).numpy()


def signed_distance(scene, points):
    return scene.compute_signed_distance(_tensor(points)).numpy()
