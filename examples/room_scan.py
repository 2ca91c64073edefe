"""A mesh from a laser scan of a room: python room_scan.py room_scan.ply room_scan.png"""

import sys

import veduta as vd
from veduta import modeling

source, picture = sys.argv[1:]
room = modeling.reconstruct(vd.load(source), viewpoint=(0, 0, 0))  # the scanner stood at the origin
print(room)

# The surface faces the scanner, so one-sided faces let us see in through the ceiling and the near walls.
scene = vd.Scene()
scene.add(room, material=vd.Material("#d9c9a8", double_sided=False))
camera = vd.Camera.perspective(
    vd.look_at((3.2, -7, 5.5), (0.1, 0.2, -0.4), up=(0, 0, 1)), yfov=0.65, size=(640, 400)
)
vd.render(scene, camera=camera, background="#ffffff").save(picture)
