"""Small meshes, cameras and scenes that many tests start from."""

import itertools

import numpy as np

import veduta as vd
from model_files import CUBE_FACES, CUBE_VERTICES

CUBE = vd.Mesh(CUBE_VERTICES, CUBE_FACES)
WHITE = vd.Material((1, 1, 1), unlit=True)
OUTPUTS = ("color", "radiance", "depth", "node_id", "face_id")

#: 64×48 at the origin, looking down −Z.
CAMERA_A = vd.Camera.from_opencv(
    [[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]], np.diag([1, -1, -1]), (0, 0, 0), (64, 48)
)


def quad(corners, **attributes):
    return vd.Mesh(corners, [(0, 1, 2), (0, 2, 3)], **attributes)


def wall(z, x=(-10, 10), y=(-10, 10), **attributes):
    """A rectangle facing +Z. Its corners run counter-clockwise from the bottom left."""
    return quad([(x[0], y[0], z), (x[1], y[0], z), (x[1], y[1], z), (x[0], y[1], z)], **attributes)


def grid(points, **attributes):
    """A sheet through (rows, columns, 3) points. Faces are in the order [row][column][half of the cell]."""
    index = np.arange(points[..., 0].size).reshape(points.shape[:2])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return vd.Mesh(points.reshape(-1, 3), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3), **attributes)


def icosphere(levels, **attributes):
    """A closed unit sphere of 20 × 4^levels triangles, facing out."""
    golden = (1 + 5**0.5) / 2
    points = np.array([np.roll((0, a, b * golden), k) for a in (-1, 1) for b in (-1, 1) for k in range(3)])
    triples = points[list(itertools.combinations(range(12), 3))]
    triangles = triples[np.linalg.norm(triples - np.roll(triples, 1, 1), axis=2).max(1) < 2.1]
    triangles = np.where(np.linalg.det(triangles)[:, None, None] > 0, triangles, triangles[:, ::-1])
    for _ in range(levels):
        six = unit(np.concatenate([triangles, triangles + np.roll(triangles, -1, 1)], 1))
        triangles = six[:, [(0, 3, 5), (1, 4, 3), (2, 5, 4), (3, 4, 5)]].reshape(-1, 3, 3)
    vertices, faces = np.unique(unit(triangles).reshape(-1, 3), axis=0, return_inverse=True)
    return vd.Mesh(vertices, faces.reshape(-1, 3), **attributes)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def scene_of(*items, material=None, transform=None, ambient=None):
    """Meshes, which get the material and transform, and lights."""
    scene = vd.Scene(environment=None if ambient is None else vd.Environment(ambient))
    for item in items:
        scene.add(item, **({"material": material, "transform": transform} if type(item) is vd.Mesh else {}))
    return scene


def crowd(count, materials=(None,), meshes=(CUBE,), seed=0):
    """Overlapping instances around the origin: turned, stretched, and half of them mirrored."""
    rng, scene = np.random.default_rng(seed), vd.Scene()
    for i in range(count):
        turn = vd.rotation(rng.normal(size=3), rng.uniform(0, 6))
        stretch = vd.scaling(rng.uniform(0.2, 0.8, 3) * rng.choice((-1, 1), 3))
        transform = vd.translation(rng.uniform(-2, 2, 3)) @ turn @ stretch
        scene.add(meshes[i % len(meshes)], material=materials[i % len(materials)], transform=transform)
    return scene


def draw(scene, camera=CAMERA_A, samples=1, shadows=None, occlusion=False, **options):
    """Every output, with only the scene's lights, and no anti-aliasing, shadows or tone map unless asked."""
    options = {"outputs": OUTPUTS, "lighting": "scene", "tonemap": None} | options
    return vd.render(scene, camera, method=vd.Raster(samples, shadows, occlusion), **options)


def pictures(scene, samples=4, size=(64, 48)):
    """The bytes of every output, from the edge of a `crowd`. It is here so that workers can import it."""
    camera = vd.Camera.perspective(vd.look_at((1, 1, 2), (0, 0, 0)), 1.5, size)
    frame = draw(scene, camera, samples, lighting="studio", tonemap="neutral")
    return [getattr(frame, name).tobytes() for name in OUTPUTS]
