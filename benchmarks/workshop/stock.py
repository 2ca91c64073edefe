"""The inputs of one size, all made from a knotted tube, in the form that each library takes."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import open3d
import PIL.Image
import pyvista
import trimesh

import veduta as vd
from veduta import modeling
from veduta.images import write_image


class Part(NamedTuple):
    vertices: np.ndarray
    faces: np.ndarray
    uv: np.ndarray | None = None
    image: PIL.Image.Image | None = None


class Stock:
    """Arrays and files are made once. Methods make a library's object afresh, so it remembers nothing."""

    def __init__(self, triangles, folder):
        self.count, self.folder = triangles, folder
        self.side = round(math.sqrt(triangles / 2))  # of a sheet of quads
        self.cells = round(4 * triangles ** (1 / 3))  # along a grid
        self.levels = round(math.log(triangles / 20, 4))  # of an icosphere
        self.path, self.section = trefoil(2 * self.side), 0.3 * star(self.side // 2, 0.1)
        tube = modeling.sweep(self.section, self.path, closed=True)
        self.vertices, self.faces = np.array(tube.vertices), np.array(tube.faces)
        folder.mkdir()

    def mesh(self, shift=0.0):
        return vd.Mesh(self.vertices + shift if shift else self.vertices, self.faces)

    def trimesh(self, shift=0.0):
        return trimesh.Trimesh(self.vertices + shift if shift else self.vertices, self.faces, process=False)

    def open3d(self):
        arrays = open3d.utility.Vector3dVector(self.vertices), open3d.utility.Vector3iVector(self.faces)
        return open3d.geometry.TriangleMesh(*arrays)

    def vtk(self):
        return pyvista.PolyData.from_regular_faces(self.vertices, self.faces)

    @cached_property
    def holed(self):
        """Vertices and faces, with one face in about a hundred missing."""
        return self.vertices, np.delete(self.faces, np.s_[::101], axis=0)

    @cached_property
    def scan(self):
        """Points on the tube, and their normals."""
        cloud = modeling.sample(self.mesh(), max(self.count // 2, 500))
        return np.array(cloud.points, float), np.array(cloud.normals, float)

    def cloud(self):
        return vd.PointCloud(self.scan[0], normals=self.scan[1])

    def open3d_cloud(self):
        cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(self.scan[0]))
        cloud.normals = open3d.utility.Vector3dVector(self.scan[1])
        return cloud

    @cached_property
    def gyroid(self):
        x, y, z = np.ix_(*[np.linspace(0, 9, self.cells, dtype=np.float32)] * 3)
        return np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x)

    def volume(self):
        return vd.Volume(self.gyroid)

    def vtk_volume(self):
        grid = pyvista.ImageData(dimensions=self.gyroid.shape)
        grid["values"] = self.gyroid.ravel()
        return grid

    @cached_property
    def picture(self):
        """A render with 33 pixels for each triangle: 8K at a million."""
        width = round(7.68 * math.sqrt(self.count))
        return vd.render(self.mesh(), size=(width, width * 9 // 16), outputs=["color"]).color

    @cached_property
    def gravel(self):
        """Tetrahedra, each its own mesh and node: 50,000 at a million."""
        faces = np.array([(0, 1, 2), (0, 3, 1), (1, 3, 2), (2, 3, 0)])
        return [Part(points, faces) for points in np.random.default_rng(1).random((self.count // 20, 4, 3))]

    @cached_property
    def posters(self):
        """Squares, each with its own texture of 256²: 500 at a million."""
        square = modeling.plane()
        colors = np.random.default_rng(2).integers(0, 256, (max(self.count // 2000, 1), 8, 8, 3), np.uint8)
        images = (PIL.Image.fromarray(each).resize((256, 256)) for each in colors)
        return [Part(square.vertices, square.faces, square.vertices[:, ::2] + 0.5, each) for each in images]

    def scene(self, parts):
        scene = vd.Scene()
        for name, pose, (vertices, faces, uv, image) in _laid_out(getattr(self, parts)):
            material = image and vd.Material(base_color_texture=image)
            scene.add(vd.Mesh(vertices, faces, uv=uv), material=material, transform=pose, name=name)
        return scene

    def trimesh_scene(self, parts):
        scene = trimesh.Scene()
        for name, pose, (vertices, faces, uv, image) in _laid_out(getattr(self, parts)):
            visual = image and trimesh.visual.TextureVisuals(uv=uv, image=image)
            scene.geometry[name] = trimesh.Trimesh(vertices, faces, visual=visual, process=False)
            scene.graph.update(name, matrix=pose, geometry=name)
        return scene

    def file(self, name):
        """The path of a file to load. trimesh writes the models, so that veduta cannot shape the work."""
        path = self.folder / name
        if not path.exists():
            if path.stem == "picture":
                write_image(path, self.picture)
            elif path.stem == "points":
                np.savetxt(path, self.scan[0], "%.6f")
            else:
                (self.trimesh() if path.stem == "knot" else self.trimesh_scene(path.stem)).export(path)
        return str(path)

    def out(self, extension):
        return str(self.folder / f"out.{extension}")


def _laid_out(parts):
    for number, part in enumerate(parts):
        yield f"part {number}", vd.translation((number % 200, number // 200, 0)), part


def trefoil(count):
    t = np.linspace(0, math.tau, count, endpoint=False)
    return np.column_stack([np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -np.sin(3 * t)])


def star(count, depth):
    """An outline with five lobes."""
    t = np.linspace(0, math.tau, count, endpoint=False)
    return (1 + depth * np.cos(5 * t))[:, None] * np.column_stack([np.cos(t), np.sin(t)])
