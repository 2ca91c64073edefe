"""Views of many models as people make them without veduta: trimesh and pyrender in a process pool."""

import json
import multiprocessing
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pyrender
import trimesh
from PIL import Image

np.infty = np.inf  # noqa: NPY201 - pyrender uses this name, which NumPy 2 dropped

# Like veduta's studio: a key, a fill and a rim lamp that follow the camera. Where each stands, and its power.
LAMPS = [((-0.55, 0.62, 0.56), 2.4), ((0.85, 0.05, 0.52), 0.6), ((0.3, 0.6, -0.74), 0.9)]
AMBIENT = 0.15


@cache
def renderer(size):
    return pyrender.OffscreenRenderer(size, size)


def draw(path, folder, size, yfov, near, far, poses):
    scene = pyrender.Scene.from_trimesh_scene(
        trimesh.load_scene(path, process=False), bg_color=(0.0,) * 4, ambient_light=(AMBIENT,) * 3
    )
    camera = scene.add(pyrender.PerspectiveCamera(yfov, near, far))
    for towards, intensity in LAMPS:
        pose = trimesh.geometry.align_vectors((0, 0, 1), towards)
        scene.add(pyrender.DirectionalLight(intensity=intensity), pose=pose, parent_node=camera)
    Path(folder).mkdir(parents=True)
    for view, pose in enumerate(poses):
        scene.set_pose(camera, np.array(pose))
        color, _ = renderer(size).render(scene, pyrender.RenderFlags.RGBA)
        Image.fromarray(color).save(Path(folder, f"{view:04}.png"), compress_level=1)


if __name__ == "__main__":  # a JSON file of `draw`'s arguments, and the number of processes
    # Forked processes need import nothing. Each opens its own OpenGL context.
    with multiprocessing.get_context("fork").Pool(int(sys.argv[2])) as pool:
        pool.starmap(draw, json.loads(Path(sys.argv[1]).read_text()), chunksize=1)
