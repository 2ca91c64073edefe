"""A still life made from nothing but formulas. Writes still_life.png, or the path that is given."""

import sys

import numpy as np

import veduta as vd


def surface(point, around=160, along=80):
    """The mesh of `point(u, v)`, for u around a full turn and v from 0 to 1."""
    u, v = np.meshgrid(np.linspace(0, 2 * np.pi, around, endpoint=False), np.linspace(0, 1, along))
    index = np.arange(u.size).reshape(u.shape)
    beside = np.roll(index, -1, axis=1)
    quads = np.stack([index[:-1], index[1:], beside[1:], beside[:-1]], axis=-1)
    return vd.Mesh(np.stack(point(u, v), axis=-1).reshape(-1, 3), quads.reshape(-1, 4), smooth=True)


def vase(u, v):
    radius = (0.42 + 0.24 * np.sin(6.2 * v - 0.3)) * (1 + 0.035 * np.cos(14 * u + 9 * v))
    return radius * np.cos(u), 1.9 * v, radius * np.sin(u)


def ball(u, v):
    return np.sin(np.pi * v) * np.cos(u), 1 - np.cos(np.pi * v), np.sin(np.pi * v) * np.sin(u)


def knot(u, v):
    def spine(u):
        spoke = 0.42 + 0.17 * np.cos(3 * u)
        return np.array([spoke * np.cos(2 * u), spoke * np.sin(2 * u) + 0.68, 0.2 * np.sin(3 * u)])

    ahead = spine(u + 1e-3) - spine(u)
    aside = np.cross(ahead, (0, 0, 1), axis=0)
    above = np.cross(ahead, aside, axis=0)
    aside, above = (each / np.linalg.norm(each, axis=0) for each in (aside, above))
    return spine(u) + 0.1 * (aside * np.cos(2 * np.pi * v) + above * np.sin(2 * np.pi * v))


def checked_cloth():
    corners = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])
    stripes = np.arange(128) // 64
    shades = np.array([(226, 220, 205), (150, 165, 180), (70, 98, 135)], np.uint8)
    mesh = vd.Mesh(np.insert(corners * (2.1, 1.3), 1, 0, axis=1), [[0, 1, 2, 3]], uv=corners * (4, 2.5))
    return mesh, vd.Material(base_color_texture=shades[stripes + stripes[:, None]], roughness=0.9)


scene = vd.Scene()
cloth, gingham = checked_cloth()
scene.add(cloth, material=gingham)
scene.add(
    surface(vase), material=vd.Material("#2f8f83", roughness=0.2), transform=vd.translation((-0.8, 0, -0.3))
)
gold = vd.Material("#ffcf70", metallic=1, roughness=0.25)
scene.add(surface(knot, around=400), material=gold, transform=vd.translation((0.9, 0, -0.2)))

fruit = surface(ball)  # one mesh, three instances
for x, z, size, color in (
    (-1.4, 0.7, 0.24, "#d2412c"),
    (0.05, 0.6, 0.3, "#f08c1e"),
    (0.7, 0.9, 0.18, "#a4c23c"),
):
    placement = vd.translation((x, 0, z)) @ vd.scaling(size)
    scene.add(fruit, material=vd.Material(color, roughness=0.35), transform=placement)

camera = vd.Camera.fit(scene, (900, 520), azimuth=0.25, elevation=0.33)
path = sys.argv[1] if len(sys.argv) > 1 else "still_life.png"
vd.render(scene, camera, background="#20242b").save(path)
print(f"Wrote {path}")
