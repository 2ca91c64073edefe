"""What independent readers make of a model file: its triangles, points, area and bounds."""

import contextlib
import itertools
import warnings
from typing import NamedTuple

import numpy as np

import veduta as vd
from veduta.isolation import call_isolated


class Measures(NamedTuple):
    triangles: int
    points: int  # of a file that has no triangles
    area: float
    bounds: np.ndarray

    def agrees_with(self, other):
        reach = 1e-4 * np.ptp(self.bounds, axis=0).max() + 1e-7 * np.abs(self.bounds).max()
        return (
            self[:2] == other[:2]
            and np.isclose(self.area, other.area, rtol=1e-3, atol=0)
            and np.allclose(self.bounds, other.bounds, rtol=0, atol=reach)
        )


def measured(vertices, faces):
    vertices = np.asarray(vertices, float)
    corners = vertices[np.asarray(faces, int).reshape(-1, 3)]
    used = corners.reshape(-1, 3) if len(corners) else vertices
    area = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1).sum() / 2
    return Measures(
        len(corners), 0 if len(corners) else len(used), area, np.array([used.min(0), used.max(0)])
    )


def by_veduta(path):
    scene = vd.load(path)
    for node in scene.nodes:  # The others know only the rest pose.
        if node.skin or node.morph:
            node.geometry = node.base_geometry
    if len((mesh := scene.to_mesh()).faces):
        return measured(mesh.vertices, mesh.faces)
    return measured(np.concatenate([node.geometry.points for node in scene.nodes if node.geometry]), [])


def _by_trimesh(path):
    import trimesh

    whole = trimesh.load_scene(path, process=False)
    if len((mesh := whole.to_mesh()).faces):
        return measured(mesh.vertices, mesh.faces)
    return measured(next(iter(whole.geometry.values())).vertices, [])


def _by_vtk(path):
    return call_isolated(_by_vtk_here, path, seconds=60, memory=1 << 34)  # It crashes on some PLY files.


def _by_vtk_here(path):
    import pyvista

    data = pyvista.read(path)
    surface = (data.combine() if isinstance(data, pyvista.MultiBlock) else data).extract_surface(
        algorithm=None
    )
    triangles = surface.triangulate()
    return (
        measured(triangles.points, triangles.regular_faces)
        if triangles.n_cells
        else measured(data.points, [])
    )


def _by_open3d(path):
    import open3d

    if path.suffix.lower() not in (".ply", ".off", ".xyz"):  # For the rest it calls assimp.
        raise NotImplementedError
    if len((mesh := open3d.io.read_triangle_mesh(path)).triangles):
        return measured(mesh.vertices, mesh.triangles)
    return measured(open3d.io.read_point_cloud(path).points, [])


def _by_assimp(path):
    import assimp_py

    flags = assimp_py.Process_Triangulate | assimp_py.Process_PreTransformVertices
    meshes = assimp_py.import_file(str(path), flags).meshes
    corners = np.concatenate(
        [np.reshape(each.vertices, (-1, 3))[np.asarray(each.indices)] for each in meshes]
    )
    if path.suffix.lower() == ".dae":  # Its root converts to metres and Y up, as no other reader does.
        root = assimp_py.import_file(str(path), assimp_py.Process_Triangulate).root_node.transformation
        corners = vd.transform_points(np.linalg.inv(root), corners)
    return measured(corners, np.arange(len(corners)))


def agreed_measures(path):
    """Every result on which two of four readers agree."""
    results = []
    for reader in _by_trimesh, _by_vtk, _by_open3d, _by_assimp:
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            results.append(reader(path))
    return [a for a, b in itertools.combinations(results, 2) if a.agrees_with(b)]
