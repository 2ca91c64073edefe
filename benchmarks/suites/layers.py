"""Transparent layers, against pyrender.

pyrender sorts whole nodes, so the scenes are ones where that is right: convex things that do not touch.
Both sides then shade and blend every layer.
"""

import itertools

import numpy as np

from benchmarks import mesa, scenes
from benchmarks.model import GOLDEN_ANGLE, YFOV, Model, Part, look_at, orbit
from benchmarks.process import isolated
from benchmarks.race import on_average, race

ALPHA = 0.5
# pyrender blends sRGB values, and veduta linear ones. Over a middle grey, that changes the picture least.
GREY, GREY_IN_SRGB = 0.214, 0.5
COLORS = (0.8, 0.3, 0.2), (0.3, 0.7, 0.3), (0.25, 0.4, 0.8)


def run(options):
    """Transparent layers, PBR, four samples, against pyrender"""
    results = isolated(measure, options, environment=mesa.environment(options.mesa))
    return [on_average("Transparent layers against pyrender", results, 5)]


def measure(options):
    from benchmarks.renderers import pyrender

    return race("layers", "pyrender", cases(options), pyrender.TOLERANCE, options)


def cases(options):
    from benchmarks.renderers import pyrender, veduta

    for name, model in ("sheets", sheets()), ("cubes", lattice(scenes.cube())), ("balls", lattice(ball())):
        ours, theirs = our_scene(model), their_scene(model)
        for size in options.sizes:
            yield (
                name,
                size,
                veduta.drawing(ours, model, size, 4, background=GREY),
                pyrender.drawing(theirs, model, size),
            )


def sheets(count=8):
    """Squares one behind another, which fill most of the picture's height."""
    corners = np.float32([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
    square = Part(corners, np.int32([(0, 1, 2), (0, 2, 3)]), np.tile(np.float32([0, 0, 1]), (4, 1)))

    def pose(frame):
        return look_at(np.array([np.sin(frame * GOLDEN_ANGLE), 0.3, 3]), np.zeros(3))

    return Model([placed(square, [(0, 0, -0.1 * i) for i in range(count)])], pose, YFOV, 1, 6)


def lattice(part):
    """64 copies of something that is one unit across."""
    places = 1.5 * (np.array(list(itertools.product(range(4), repeat=3))) - 1.5)
    return Model([placed(part, places)], orbit(np.zeros(3), 11), YFOV, 4, 18)


def ball():
    import trimesh

    sphere = trimesh.creation.icosphere(3)
    points = np.float32(sphere.vertices)
    return Part(0.6 * points, np.int32(sphere.faces), points)


def placed(part, places):
    poses = np.tile(np.eye(4), (len(places), 1, 1))
    poses[:, :3, 3] = places
    return Part(part.vertices, part.faces, part.normals, poses=poses)


def our_scene(model):
    import veduta as vd
    from benchmarks.renderers import veduta

    scene = veduta.build(model, veduta.pbr)
    materials = [vd.Material((*color, ALPHA), double_sided=False) for color in COLORS]
    for node, material in zip([node for node in scene.nodes if node.geometry], itertools.cycle(materials)):
        node.material = material
    return scene


def their_scene(model):
    import pyrender

    from benchmarks.renderers.pyrender import staged

    (part,), scene, meshes = model.parts, pyrender.Scene(), []
    for color in COLORS:
        material = pyrender.MetallicRoughnessMaterial(
            baseColorFactor=(*color, ALPHA), metallicFactor=0.0, roughnessFactor=0.5, alphaMode="BLEND"
        )
        primitive = pyrender.Primitive(part.vertices, part.normals, indices=part.faces, material=material)
        meshes.append(pyrender.Mesh([primitive]))
    for pose, mesh in zip(part.poses, itertools.cycle(meshes)):
        scene.add(mesh, pose=pose)
    staged(scene, model).bg_color = (GREY_IN_SRGB,) * 3 + (1.0,)
    return scene
