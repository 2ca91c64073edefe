"""Skin, bone and a slice from a CT scan: python head_ct.py head_ct.npy head_ct.png"""

import sys

import veduta as vd
from veduta import modeling

source, picture = sys.argv[1:]
# The file is stored [z, y, x], from the top down, and does not hold its spacing in millimetres.
stored = vd.load(source).nodes[0].geometry.values
head = vd.Volume(stored.T[:, :, ::-1], spacing=(3.2, 3.2, 1.5))

scene = vd.Scene(up="z")
skin = modeling.isosurface(head, level=500)
bone = modeling.isosurface(head, level=1150)
scene.add(skin, material=vd.Material("#e0a384"), transform=vd.translation((-140, -160, 0)))
scene.add(bone, material=vd.Material("#e8e0cc"))
scene.add(modeling.slice_plane(head, normal=(1, 0, 0), vmax=2200), transform=vd.translation((130, 150, 0)))

middle = scene.bounds.mean(axis=0)
pose = vd.translation(middle) @ vd.look_at((640, -560, 120), (0, 0, 0), up=(0, 0, 1))
camera = vd.Camera.orthographic(pose, 220, (640, 220))
vd.render(scene, camera, background="#ffffff").save(picture)
