"""Toon shading, written in Python. Writes toon.png, or the path that is given."""

import sys

import numpy as np

import veduta as vd
from veduta.shading.maths import dot, normalize


@vd.shader(fallback=vd.Material("#e4572e"))
def toon(surface, color="#e4572e", bands=3, outline=0.3):
    if dot(surface.normal, surface.view) < outline:
        return "#14141c"
    total = color * surface.ambient
    for light in surface.lights:
        facing = dot(surface.normal, light.direction)
        if facing > 0:
            total += color * light.strength * np.ceil(facing * bands) / bands
            if dot(surface.normal, normalize(light.direction + surface.view)) > 0.99:
                total += 0.6 * light.strength
    return total


def ring(radius, thickness):
    u, v = np.meshgrid(*(np.linspace(0, 2 * np.pi, steps, endpoint=False) for steps in (160, 80)))
    spoke = radius + thickness * np.cos(v)
    points = np.stack([spoke * np.cos(u), spoke * np.sin(u), thickness * np.sin(v)], axis=-1)
    index = np.arange(u.size).reshape(u.shape)
    corners = [np.roll(index, shift, axis=(0, 1)) for shift in ((0, 0), (0, -1), (-1, -1), (-1, 0))]
    return vd.Mesh(points.reshape(-1, 3), np.stack(corners, axis=-1).reshape(-1, 4), smooth=True)


scene = vd.Scene(environment=vd.Environment((0.18, 0.18, 0.24)))
scene.add(vd.DirectionalLight(direction=(1, -1.2, -1), intensity=2.6))
mesh = ring(0.7, 0.36)
for x, material in ((-2.2, toon(bands=2)), (0, toon("#f3a712")), (2.2, toon("#29a3b5", bands=5))):
    scene.add(mesh, material=material, transform=vd.translation((x, 0, 0)) @ vd.rotation((1, 0.5, 0), -0.6))

camera = vd.Camera.perspective(vd.look_at((0, 0, 12), (0, 0, 0)), 0.21, (900, 320))
path = sys.argv[1] if len(sys.argv) > 1 else "toon.png"
vd.render(scene, camera, background="#f4efe6").save(path)
print(f"Wrote {path}")
