"""Small pyrender scenes whose pictures are known in closed form."""

import numpy as np

import veduta as vd
import veduta.pyrender as pr
from veduta.pyrender import MetallicRoughnessMaterial as Material

SIDE = 32
MIDDLE = SIDE // 2, SIDE // 2
EYE = np.array([0.0, 0.0, 2.0])
CORNERS = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], float)
FACES = [(0, 1, 2), (0, 2, 3)]
UV = (CORNERS[:, :2] + 1) / 2
BACKWARDS = np.diag([-1.0, 1, -1, 1])


def quad(size=2.0, normal=(0, 0, 1), colors=None, poses=None, **material):
    normals = None if normal is None else np.tile(normal, (4, 1))
    primitive = pr.Primitive(
        CORNERS * size,
        normals,
        texcoord_0=UV,
        color_0=colors,
        indices=FACES,
        material=Material(**material),
        poses=poses,
    )
    return pr.Mesh([primitive])


def scene_of(*items, camera=None, pose=None, **options):
    """By default the picture shows the plane z = 0 from -1 to 1, so a unit is 16 pixels."""
    scene = pr.Scene(**{"bg_color": (0.0, 0.0, 0.0, 0.0)} | options)
    camera = camera or pr.IntrinsicsCamera(SIDE, SIDE, SIDE / 2, SIDE / 2)
    scene.add(camera, pose=vd.translation(EYE) if pose is None else pose)
    for item in items:
        each, place = item if isinstance(item, tuple) else (item, None)
        scene.add(each, pose=place)
    return scene


def draw(scene, flags=0, labels=None, point_size=1):
    return pr.OffscreenRenderer(SIDE, SIDE, point_size).render(scene, flags, labels)


def at(*position):
    return vd.translation(position)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def plane_points(right=0.0, down=0.0):
    x, y = np.meshgrid(np.arange(SIDE) + 0.5 + right, np.arange(SIDE) + 0.5 + down)
    return np.dstack([x / 16 - 1, 1 - y / 16, 0 * x])


def texels(*levels):
    return np.full((2, 2, len(levels)), levels, np.uint8)


UP = np.array([0.0, 0.0, 1.0])
MATT = {"metallicFactor": 0.0, "roughnessFactor": 1.0}
