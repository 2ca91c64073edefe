"""What playing a clip adds to a frame: sampling, skinning, and packing the new mesh for drawing."""

import numpy as np

from benchmarks.process import isolated
from benchmarks.report import at_most
from benchmarks.scenes import rippled_torus
from benchmarks.timing import take_turns

SIZES = [(256, 256), (640, 480), (1920, 1080)]
ROW = "{:<11}{:>11}{:>11}{:>14}{:>9}"


def run(options):
    """A skinned, animated frame against a still one"""
    ratios = isolated(measure, options)
    worst = max(ratio for _, ratio in ratios)
    return [at_most("animated frame over still, worst case", worst, 2, "times")]


def measure(options):
    import veduta as vd

    scenes = {name: vd.load(options.corpus / "gltf" / name / f"{name}.glb") for name in ("CesiumMan", "Fox")}
    scenes["140k rig"] = rigged_torus()
    ratios = []
    print(ROW.format("", "", "still, ms", "animated, ms", "ratio"))
    for name, scene in scenes.items():
        for size in SIZES:
            still, animated = take_turns(drawings(scene, size), options.seconds, options.least_turns)
            ratios.append(((name, size), animated / still))
            times = f"{1e3 * still:.3f}", f"{1e3 * animated:.3f}", f"{animated / still:.2f}x"
            print(ROW.format(name, "{}x{}".format(*size), *times))
    return ratios


def drawings(scene, size):
    """Functions that draw a frame of one pose again and again, and of a new pose each time."""
    import veduta as vd

    duration = scene.clips[0].duration
    posed = scene.at(duration / 2)
    camera = vd.Camera.fit(posed, size)
    return [
        lambda number: vd.render(posed, camera),
        lambda number: vd.render(scene.at(number / 31 % duration), camera),
    ]


def rigged_torus(joints=64):
    """70,000 vertices with normals, each tied to four of a ring of joints that all sway."""
    import veduta as vd

    part, scene = rippled_torus(400, 175, 0), vd.Scene()
    node = scene.add(vd.Mesh(part.vertices, part.faces, normals=part.normals))
    bones = [scene.add(parent=node) for _ in range(joints)]
    around = np.arange(len(part.vertices)) / len(part.vertices) * joints
    nearest = np.floor(around)[:, None] + (-1, 0, 1, 2)
    node.skin = vd.Skin(bones, nearest % joints, 2.001 - np.abs(nearest - around[:, None]))
    times = np.linspace(0, 2, 49)
    sway = 0.03 * np.sin(np.pi * times + np.linspace(0, 4 * np.pi, joints, endpoint=False)[:, None])
    keys = np.stack([sway, 0 * sway, sway / 2, np.ones_like(sway)], axis=-1)
    scene.clips = [
        vd.Clip(vd.Track(bone, "rotation", times, turn) for bone, turn in zip(bones, keys, strict=True))
    ]
    return scene
