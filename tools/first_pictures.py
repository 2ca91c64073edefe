"""Use an installed veduta as a newcomer would, and print whether anything had to be compiled.

python first_pictures.py PICTURE [--everything]
"""

import sys
from pathlib import Path

import numpy as np

import veduta as vd
from veduta.cli import main

OCTAHEDRON = """\
v 1 0 0\nv 0 1 0\nv -1 0 0\nv 0 -1 0\nv 0 0 1\nv 0 0 -1
f 1 2 5\nf 2 3 5\nf 3 4 5\nf 4 1 5\nf 2 1 6\nf 3 2 6\nf 4 3 6\nf 1 4 6
"""


def veduta(*arguments):
    main(list(map(str, arguments)), standalone_mode=False)


def draw_with_pyrender():
    from veduta import pyrender

    triangle = np.array([[-1, -1, -3], [1, -1, -3], [0, 1, -3]], np.float32)
    texture = np.full((2, 2, 3), 200, np.uint8)
    for maps in {}, {"baseColorTexture": texture}, {"emissiveTexture": texture, "normalTexture": texture}:
        material = pyrender.MetallicRoughnessMaterial(**maps)
        primitive = pyrender.Primitive(triangle, texcoord_0=triangle[:, :2], material=material)
        scene = pyrender.Scene(ambient_light=(0.5, 0.5, 0.5), bg_color=(0, 0, 0))
        for each in pyrender.Mesh([primitive]), pyrender.PerspectiveCamera(1), pyrender.DirectionalLight():
            scene.add(each)
        for flags in pyrender.RenderFlags.NONE, pyrender.RenderFlags.FLAT:
            color, depth = pyrender.OffscreenRenderer(64, 64).render(scene, flags)
            assert color[32, 32].all() and abs(depth[32, 32] - 3) < 1e-3


def use_libraries(model):
    """Reach into the libraries that a plain picture does without."""
    from veduta import modeling

    converted, traced = model.with_suffix(".glb"), model.with_suffix(".jpg")
    veduta("convert", model, converted)
    veduta("render", converted, "-o", traced, "--method", "path", "--samples", 2, "--size", "32x32")
    assert len(modeling.difference(modeling.box(), modeling.sphere(0.6)).faces) > 12
    ball = modeling.isosurface(modeling.sphere_field(), bounds=[(-2, -2, -2), (2, 2, 2)], resolution=24)
    assert (np.vecdot(modeling.orient_normals(ball.vertices).normals, ball.vertices) > 0).all()


if __name__ == "__main__":
    picture = Path(sys.argv[1])
    model = picture.with_suffix(".obj")
    model.write_text(OCTAHEDRON)
    veduta("render", model, "-o", picture, "--size", "160x120")
    if "--everything" in sys.argv:
        veduta("warmup")
        draw_with_pyrender()
        use_libraries(model)
    assert "site-packages" in vd.__file__, f"{vd.__file__} is not an installed copy"
    print("compiled" if "numba" in sys.modules else "ready")
