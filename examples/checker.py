"""A procedural checker that stays smooth to the horizon. Writes checker.png, or the path that is given."""

import sys

import numpy as np

import veduta as vd
from veduta.shading.maths import dot, fract, fwidth, mix


def square_wave(x):
    """A wave of 1 and -1, averaged over the pixel: the slope of its integral, a triangle wave."""
    width = fwidth(x) + 1e-3
    before, after = (abs(fract((x + side * width) / 2) - 0.5) for side in (-0.5, 0.5))
    return 2 * (before - after) / width


@vd.shader
def checker(surface, dark="#27384d", pale="#ece5d3", squares=8):
    u, v = square_wave(surface.uv * squares)
    color = mix(dark, pale, 0.5 + 0.5 * u * v)
    direct = sum(light.strength * max(dot(surface.normal, light.direction), 0) for light in surface.lights)
    return color * (surface.ambient + direct)


def sheet(point, steps):
    """The mesh of `point(u, v)`, with u and v as its texture coordinates."""
    u, v = np.meshgrid(*[np.linspace(0, 1, steps)] * 2)
    index = np.arange(u.size).reshape(u.shape)
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1)
    points, uv = np.stack(point(u, v), axis=-1), np.stack([u, v], axis=-1)
    return vd.Mesh(points.reshape(-1, 3), quads.reshape(-1, 4), uv=uv.reshape(-1, 2), smooth=True)


def ball(u, v):
    radius = np.sin(np.pi * v)
    return radius * np.sin(2 * np.pi * u), 1 + np.cos(np.pi * v), radius * np.cos(2 * np.pi * u)


scene = vd.Scene(environment=vd.Environment((0.25, 0.27, 0.32)))
scene.add(vd.DirectionalLight(direction=(1, -1.3, -0.6), intensity=2.8))
scene.add(sheet(lambda u, v: (120 * u - 60, 0 * u, 120 * v - 100), 2), material=checker(squares=120))
scene.add(sheet(ball, 100), material=checker(dark="#c8402f", squares=(16, 8)))

camera = vd.Camera.perspective(vd.look_at((1.5, 2, 6), (0, 0.9, 0)), 0.55, (900, 420))
path = sys.argv[1] if len(sys.argv) > 1 else "checker.png"
vd.render(scene, camera, background="#b9cde0").save(path)
print(f"Wrote {path}")
