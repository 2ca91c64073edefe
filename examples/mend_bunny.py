"""The bunny as scanned, with its holes filled, and drilled: python mend_bunny.py bunny.obj bunny.png"""

import sys

import numpy as np

import veduta as vd
from veduta import modeling

source, picture = sys.argv[1:]
scan = vd.load(source).to_mesh()
print(scan.check())
solid = modeling.fill_holes(scan)
drill = modeling.cylinder(radius=0.016, height=0.3)
place = vd.translation((-0.005, 0.08, 0)) @ vd.rotation((1, 0, 0), np.pi / 2)
drilled = modeling.difference(solid, drill.transformed(place))
print(drilled.check())

is_patch = np.arange(len(solid.faces)) >= len(scan.faces)
colors = vd.geometry.PerFace(np.where(is_patch[:, None], (0.9, 0.35, 0.1), (0.8, 0.8, 0.8)))
underside = vd.rotation((1, 0, 0), -1.2, through=scan.bounds.mean(axis=0))
scene = vd.Scene()
scene.add(scan, transform=vd.translation((-0.17, 0, 0)) @ underside)
scene.add(vd.Mesh(solid.vertices, solid.faces, colors=colors), transform=underside)
scene.add(drilled, transform=vd.translation((0.17, 0, 0)))
camera = vd.Camera.orthographic(vd.translation((-0.017, 0.11, 1)), 0.19, (680, 240))
vd.render(scene, camera, background="#ffffff").save(picture)
