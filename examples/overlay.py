"""A mesh over a calibrated camera's photograph. Writes overlay.jpg, or the path that is given."""

import sys

import numpy as np

import veduta as vd

# What OpenCV's calibrateCamera and solvePnP give for a board in the plane y = 0, in metres.
K = [[560, 0, 322.4], [0, 560, 197.8], [0, 0, 1]]
distortion = (-0.28, 0.07, 0.001, -0.002)
R = vd.rotation((1, 0, 0), np.radians(-145))[:3, :3] @ vd.rotation((0, 1, 0), 0.4)[:3, :3]
camera = vd.Camera.from_opencv(K, R, (0, 0.01, 0.4), (640, 400), distortion)


def photograph():
    """A stand-in for your own: (H, W, 3) RGB, or a file's name."""
    desk = vd.Scene()
    squares = np.pad(np.indices((7, 10)).sum(axis=0) % 2, 1, constant_values=1) * 215 + 25
    board = vd.Material(base_color_texture=vd.Texture(np.kron(squares, np.ones((64, 64), int))))
    desk.add(vd.modeling.plane((0.36, 0.27)), material=board)
    desk.add(vd.modeling.plane(9), material=vd.Material("#9c7a56"), transform=vd.translation((0, -0.002, 0)))
    return vd.render(desk, camera).rgb


scene = vd.Scene(environment=vd.Environment(0.5))
scene.add(vd.DirectionalLight((0.6, -1, -0.1), 2.5))
upright = vd.translation((-0.03, 0.06, 0)) @ vd.rotation((1, 0, 0), np.pi / 2)
scene.add(vd.modeling.torus(0.042, 0.018), material=vd.Material.glossy("#d2412c"), transform=upright)
on_squares = vd.translation((0.09, 0.0305, 0.045))
scene.add(vd.modeling.box(0.06), material=vd.Material((0.1, 0.4, 0.9, 0.6)), transform=on_squares)

path = sys.argv[1] if len(sys.argv) > 1 else "overlay.jpg"
vd.render(scene, camera, background=photograph(), ground=0.0).save(path)
print(f"Wrote {path}")
