"""Loading models: against trimesh at a million triangles, and against itself at ten million."""

import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.process import isolated
from benchmarks.report import at_least, at_most
from benchmarks.scenes import HELMET, rippled_torus
from benchmarks.suites.memory import MB, peak_megabytes
from benchmarks.timing import take_turns, timed

# How trimesh writes each file, so that veduta's own writers cannot shape the work.
EXPORTS = {
    "torus.obj": {"include_normals": False},
    "torus with normals.obj": {"include_normals": True},
    "torus.stl": {},
    "torus as text.stl": {"file_type": "stl_ascii"},
    "torus.ply": {"vertex_normal": False},
    "torus as text.ply": {"encoding": "ascii", "vertex_normal": False},
    "torus.glb": {},
}
# Real files that nothing was tuned on.
UNSEEN = ["bench/armadillo.obj", "obj/fuze/fuze.obj", "bench/lucy-100k.ply", "stl/featuretype.STL"]
MILLION, TEN_MILLION = (1000, 500), (3162, 1581)


def loading(options):
    """Loading OBJ, STL, PLY and GLB files, against trimesh"""
    ratios = isolated(race_on_files, options)
    unseen = geometric_mean(ratios.pop(Path(name).name)[0] for name in UNSEEN)
    print(f"Small real files, geometric mean: {unseen:.2f}x")
    return [
        at_least(f"Loading {name}", ratio, 1 if name.endswith(".glb") else 2, valid=agree)
        for name, (ratio, agree) in ratios.items()
    ]


def growth(options):
    """The time and memory of loading each triangle, at ten million over one million"""
    verdicts = []
    for format in "obj", "stl", "ply", "glb":
        with tempfile.TemporaryDirectory() as folder:
            path, costs = Path(folder) / f"torus.{format}", []
            for grid in MILLION, TEN_MILLION:
                isolated(save_torus, grid, path)
                costs.append(isolated(cost_of_loading, path))
                print(f"{format}, {2 * grid[0] * grid[1]:,} triangles: %.3f s, %.0f MB" % costs[-1])
        for name, small, large in zip(("time", "memory"), *costs, strict=True):
            verdicts.append(at_most(f"Growth of {name}, {format}", large / small / 10, 1.5, "x linear"))
    return verdicts


def race_on_files(options):
    import trimesh

    torus = rippled_torus(*MILLION)
    with tempfile.TemporaryDirectory() as folder:
        for name, settings in EXPORTS.items():
            trimesh.Trimesh(torus.vertices, torus.faces, process=False).export(f"{folder}/{name}", **settings)
        real = [options.corpus / name for name in (HELMET, "bench/staircase.glb", *UNSEEN)]
        return {path.name: race(path, options) for path in [Path(folder) / name for name in EXPORTS] + real}


def race(path, options):
    """Return how many times faster veduta loads a file, and whether both sides find as many triangles."""
    import trimesh

    import veduta as vd

    # Without `process` trimesh skips its merging of vertices, which only STL needs: veduta welds it too.
    def theirs(_):
        scene = trimesh.load_scene(path, process=path.suffix.lower() == ".stl")
        for mesh in scene.geometry.values():
            for image in _images_of(getattr(mesh.visual, "material", None)):
                image.load()
        return scene

    agree = len(vd.load(path).to_mesh().faces) == len(theirs(0).to_mesh().faces)
    ours, peer = take_turns([lambda _: vd.load(path), theirs], options.seconds, options.least_turns, turn=2)
    print(f"{path.name:<26} veduta {ours * 1e3:8.1f} ms   trimesh {peer * 1e3:8.1f} ms   {peer / ours:.2f}x")
    if path.suffix == ".ply":
        print(f"{'':<26} trimesh with its default settings: {timed(trimesh.load, path)[0] * 1e3:.1f} ms")
    return peer / ours, agree


def _images_of(material):
    textures = ("baseColor", "metallicRoughness", "normal", "occlusion", "emissive")
    names = ["image", *(f"{name}Texture" for name in textures)]
    return [image for name in names if (image := getattr(material, name, None)) is not None]


def save_torus(grid, path):
    import veduta as vd

    torus = rippled_torus(*grid)
    vd.save(vd.Mesh(torus.vertices, torus.faces), path)


def cost_of_loading(path):
    """The median seconds of three loads, and the megabytes that they add at their peak."""
    import psutil

    import veduta as vd

    small = path.with_stem("small")
    save_torus((8, 8), small)
    vd.load(small)
    before = psutil.Process().memory_info().rss / MB
    seconds = np.median([timed(vd.load, path)[0] for _ in range(3)])
    return seconds, peak_megabytes() - before
