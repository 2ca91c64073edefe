"""Glass, a mirror and soft light, path traced. Writes glass.png, or the path that is given."""

import sys

import numpy as np

import veduta as vd


def ball(steps=64):
    """Of radius 1, resting on the origin."""
    u, v = np.meshgrid(np.linspace(0, 2 * np.pi, 2 * steps, endpoint=False), np.linspace(0, np.pi, steps))
    normals = np.stack([np.sin(v) * np.cos(u), -np.cos(v), np.sin(v) * np.sin(u)], axis=-1).reshape(-1, 3)
    index = np.arange(u.size).reshape(u.shape)
    beside = np.roll(index, -1, axis=1)
    quads = np.stack([index[:-1], index[1:], beside[1:], beside[:-1]], axis=-1)
    return vd.Mesh(np.add(normals, (0, 1, 0)), quads.reshape(-1, 4), normals=normals)


scene = vd.Scene(environment=vd.Environment((0.3, 0.35, 0.45)))
scene.add(vd.AreaLight((-5, 7, 1), (5, -7, -1), 10, "#fff0dc", radius=2.5))

corners = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])
tiles = vd.Texture(np.array([[225, 150], [150, 225]], np.uint8), filter="nearest")
floor = vd.Mesh(np.insert(corners * 30, 1, 0, axis=1), [[0, 1, 2, 3]], uv=corners * 15)
scene.add(floor, material=vd.Material(base_color_texture=tiles, specular=0))

sphere = ball()
for x, z, radius, material in (
    (-2.2, 0, 1, vd.Material.glass()),
    (0.1, -1.2, 1.2, vd.Material.mirror(0.9)),
    (2.2, 0.2, 0.9, vd.Material.glass(roughness=0.25, attenuation_color="#58c08a", attenuation_distance=1.5)),
    (0.3, 1.4, 0.45, vd.Material.glossy("#d2412c")),
):
    scene.add(sphere, material=material, transform=vd.translation((x, 0, z)) @ vd.scaling(radius))

camera = vd.Camera.perspective(vd.look_at((0.5, 4.2, 9), (0, 0.9, 0)), 0.4, (640, 340))
path = sys.argv[1] if len(sys.argv) > 1 else "glass.png"
vd.render(scene, camera, method=vd.PathTracer(samples=256, progress=True)).save(path)
print(f"Wrote {path}")
