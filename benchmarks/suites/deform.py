"""A mesh with new vertices in every frame, as when a fitted body is drawn over a video."""

import statistics
import timeit
from dataclasses import replace

import numpy as np

from benchmarks import mesa
from benchmarks.model import orbited, vertex_normals_of
from benchmarks.process import isolated
from benchmarks.race import on_average, race
from benchmarks.report import at_most
from benchmarks.scenes import rippled_torus

GRIDS = {"7k": (140, 50), "70k": (400, 175)}
SHAPES = 8  # made beforehand and shown in a loop, so that making them is not timed


def run(options):
    """New vertices and normals in every frame, against pyrender"""
    environment = mesa.environment(options.mesa)
    return [
        on_average(f"{name} new vertices against pyrender", results, 10)
        for name, results in isolated(measure, options, environment=environment).items()
    ] + [at_most("new vertices beside an unchanged 64x48 render", cost_of_new_vertices(), 3, "x")]


def cost_of_new_vertices():
    """A wall of 20,000 triangles steps back and forth. The picture is tiny, so little hides the update."""
    import veduta as vd

    sheet = vd.modeling.plane(20, cells=100)
    wall = sheet.transformed(vd.translation((0, 0, -2)) @ vd.rotation((1, 0, 0), np.pi / 2))
    K, R = [[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]], np.diag([1, -1, -1])
    camera, scene = vd.Camera.from_opencv(K, R, (0, 0, 0), (64, 48)), vd.Scene()
    node, places = scene.add(wall), [wall.vertices, wall.vertices - (0, 0, 1)]

    def draw():
        vd.render(scene, camera, method=vd.Raster(samples=1))

    def move_and_draw():
        places.reverse()
        node.geometry = wall.with_vertices(places[0])
        draw()

    moving, still = (
        statistics.median(timeit.repeat(each, number=1, repeat=50)) for each in (move_and_draw, draw)
    )
    return moving / still


def measure(options):
    from benchmarks.renderers.pyrender import TOLERANCE

    def cases(name):
        parts = [rippled_torus(*GRIDS[name], phase) for phase in range(SHAPES)]
        model, shapes = orbited(parts[:1]), [part.vertices for part in parts]
        for size in options.sizes:
            yield name, size, _with_veduta(model, shapes, size), _with_pyrender(model, shapes, size)

    return {name: race("deform", "pyrender", cases(name), TOLERANCE, options) for name in GRIDS}


def _with_veduta(model, shapes, size):
    from benchmarks.renderers import veduta

    scene = veduta.build(replace(model, parts=[replace(model.parts[0], normals=None)]), veduta.pbr)
    node = next(node for node in scene.nodes if node.geometry is not None)
    mesh, draw = node.geometry, veduta.drawing(scene, model, size, 4)

    def deform_and_draw(number):
        node.geometry = mesh.with_vertices(shapes[(number + 1) % SHAPES])
        return draw(number)

    return deform_and_draw


def _with_pyrender(model, shapes, size):
    """pyrender uploads a mesh only once, so each frame needs a new one. Leaving trimesh out is quickest."""
    from pyrender import Mesh, Primitive

    from benchmarks.renderers import pyrender

    scene = pyrender.build(model)
    (part,), (node,) = model.parts, scene.mesh_nodes
    material, draw = pyrender.material_of(part.material), pyrender.drawing(scene, model, size)
    vertex_normals = vertex_normals_of(part.faces, len(part.vertices))

    def deform_and_draw(number):
        vertices = shapes[(number + 1) % SHAPES]
        node.mesh = Mesh(
            [Primitive(vertices, vertex_normals(vertices), indices=part.faces, material=material)]
        )
        return draw(number)

    return deform_and_draw
