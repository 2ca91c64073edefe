"""A folder of mixed models, made of corpus files that both veduta and trimesh read correctly."""

import itertools
import shutil

VIEWS, SIZE = 12, 512

# From twelve triangles to 100,000, and from no texture to five of 2048².
STANDARD = [
    "bench/DamagedHelmet.glb",
    "obj/spot/spot_quadrangulated.obj",
    "stl/featuretype.STL",
    "gltf/CesiumMan/CesiumMan.glb",
    "bench/stanford-bunny.obj",
    "ply/suzanne.ply",
    "other/off/ballA.off",
    "obj/fuze/fuze.obj",
    "gltf/OrientationTest/OrientationTest.glb",
    "stl/teapot.stl",
    "bench/lucy-100k.ply",
    "gltf/Fox/Fox.glb",
    "obj/capsule/capsule.obj",
    "stl/1002_tray_bottom.STL",
    "gltf/MultiUVTest/MultiUVTest.glb",
    "ply/octagonal_pocket.ply",
    "bench/armadillo.obj",
    "obj/quadknot.obj",
    "gltf/BoxAnimated/BoxAnimated.glb",
    "stl/angle_block.STL",
]
# Never tune on these: they show whether a gain on the others is real.
UNSEEN = [
    "gltf/NormalTangentTest/NormalTangentTest.glb",
    "stl/stl_binary.stl",
    "obj/wallhole.obj",
    "ply/platonic_shelf_ascii.ply",
    "gltf/TextureSettingsTest/TextureSettingsTest.glb",
    "obj/noimg.obj",
    "gltf/TextureCoordinateTest/TextureCoordinateTest.glb",
    "ply/cube_blender_uv.ply",
]


def copy_models(corpus, names, count, folder):
    """Return the paths of `count` copies of the named models, taken in turn, each in a folder of its own."""
    paths = []
    for number, name in zip(range(count), itertools.cycle(names)):
        source, home = corpus / name, folder / f"{number:03}"
        if source.suffix == ".obj" and source.parent.parent == corpus / "obj":  # with materials beside it
            shutil.copytree(source.parent, home)
        else:
            home.mkdir(parents=True)
            shutil.copy(source, home)
        paths.append(home / source.name)
    return paths


def empty_files(count, folder):
    """Fill `folder` with inputs for a job that reads nothing, a thousand to a subfolder."""
    for number in range(count):
        home = folder / f"{number // 1000:03}"
        home.mkdir(parents=True, exist_ok=True)
        (home / f"{number}.obj").touch()
    return folder
