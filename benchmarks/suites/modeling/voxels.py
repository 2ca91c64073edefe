"""Voxelizing a million triangles"""

import tracemalloc

import numpy as np

import veduta as vd
from benchmarks.report import at_most
from benchmarks.suites.modeling.racing import against_peers, torus
from veduta import modeling


def run(options):
    """Voxelizing a million triangles, against Open3D"""
    import open3d

    vertices, faces = torus()
    resolution = 128 if options.quick else 256

    def ours(solid, resolution=resolution):
        return modeling.voxelize(vd.Mesh(vertices, faces), resolution, solid=solid)

    solid, surface = ours(True), ours(False)
    centres = (solid.origin + solid.spacing * np.moveaxis(np.indices(solid.shape), 0, -1)).astype(np.float32)

    def occupancy():
        scene = open3d.t.geometry.RaycastingScene()
        scene.add_triangles(vertices.astype(np.float32), faces.astype(np.uint32))
        return scene.compute_occupancy(centres).numpy() > 0

    def shell():
        mesh = open3d.geometry.TriangleMesh(
            open3d.utility.Vector3dVector(vertices.astype(np.float64)),
            open3d.utility.Vector3iVector(faces.astype(np.int32)),
        )
        create = open3d.geometry.VoxelGrid.create_from_triangle_mesh_within_bounds
        return create(mesh, solid.spacing[0], *solid.bounds)

    print("trimesh is left out: it subdivides the mesh, which is slower than Open3D")
    same_solid = (occupancy() != solid.values).sum() < 0.001 * solid.values.sum()
    same_surface = abs(len(shell().get_voxels()) / surface.values.sum() - 1) < 0.02
    verdicts = [
        against_peers(
            "voxelize, solid", lambda: ours(True), {"Open3D": occupancy}, options, valid=same_solid
        ),
        against_peers(
            "voxelize, surface", lambda: ours(False), {"Open3D": shell}, options, valid=same_surface
        ),
    ]
    cubic = vd.Mesh(vertices / np.ptp(vertices, axis=0), faces)
    tracemalloc.start()
    modeling.voxelize(cubic, 512)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return [*verdicts, at_most("voxelize, solid 512³, arrays at the peak", peak / 1e6, 1000, "MB")]
