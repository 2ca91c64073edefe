"""The bunny from 50,000 bare points: python bunny_from_points.py stanford-bunny.obj bunny_from_points.png"""

import sys

import numpy as np

import veduta as vd
from veduta import modeling

source, picture = sys.argv[1:]
bunny = vd.load(source).to_mesh()
points = modeling.sample(bunny, 50_000).points
rebuilt = modeling.reconstruct(points)

diagonal = np.linalg.norm(bunny.bounds[1] - bunny.bounds[0])
for name, start, end in ("rebuilt to original", rebuilt, bunny), ("original to rebuilt", bunny, rebuilt):
    distances = vd.closest_point(end, modeling.sample(start, 20_000, seed=1).points).distance
    print(f"mean error, {name}: {distances.mean() / diagonal:.3%} of the diagonal")

scene = vd.Scene()
scene.add(vd.PointCloud(points - (0.17, 0, 0), size=1))
scene.add(rebuilt, material=vd.Material("#d9c9a8"))
camera = vd.Camera.perspective(vd.look_at((-0.1, 0.15, 0.36), (-0.1, 0.105, 0)), yfov=0.65, size=(640, 400))
vd.render(scene, camera=camera, background="#ffffff").save(picture)
