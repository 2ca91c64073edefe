"""Newell's teapot from its Bézier patches: python teapot.py teapot.bpt teapot.png"""

import sys

import veduta as vd

source, picture = sys.argv[1:]
scene = vd.load(source)
for node in scene.nodes:
    node.material = vd.Material.glossy("#d8dde6", clearcoat=1)
vd.render(scene, size=(640, 400), ground=True, background="#ffffff").save(picture)
