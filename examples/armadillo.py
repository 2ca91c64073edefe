"""A scan beside a twentieth of its faces: python armadillo.py armadillo.obj armadillo.png"""

import math
import sys

import veduta as vd
from veduta import modeling

source, picture = sys.argv[1:]
full = vd.load(source).to_mesh()
coarse = modeling.simplify(full, len(full.faces) // 20)

for name, start, end in ("full to coarse", full, coarse), ("coarse to full", coarse, full):
    middles = start.vertices[start.faces].mean(axis=1)
    gap = max(vd.closest_point(end, points).distance.max() for points in (start.vertices, middles))
    print(f"{name}: {gap / math.dist(*full.bounds):.2%} of the diagonal")

scene, clay = vd.Scene(), vd.Material("#c9a27c")
faceted = vd.Mesh(coarse.vertices, coarse.faces, smooth=False)
width = full.bounds[1, 0] - full.bounds[0, 0]
scene.add(full, material=clay)
scene.add(faceted, material=clay, transform=vd.translation((1.05 * width, 0, 0)))
camera = vd.Camera.fit(scene, (620, 350), azimuth=0, elevation=0.1)
vd.render(scene, camera, background="#ffffff").save(picture)
