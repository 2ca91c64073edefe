"""Subdivision and vertex normals, against trimesh and Open3D"""

import numpy as np

import veduta as vd
from benchmarks.suites.modeling.racing import against_peers, torus


def run(options):
    """Subdivision and vertex normals, against trimesh and Open3D"""
    import open3d
    import trimesh

    from veduta import modeling

    def race(subject, triangles, ours, by_open3d, by_trimesh, is_valid):
        vertices, faces = torus(triangles)
        vertices, faces = np.array(vertices, np.float64), np.array(faces, np.int32)  # fastest for Open3D

        def in_open3d():
            vectors = open3d.utility.Vector3dVector(vertices), open3d.utility.Vector3iVector(faces)
            return open3d.geometry.TriangleMesh(*vectors)

        peers = {"Open3D": lambda: by_open3d(in_open3d())}
        if by_trimesh:
            peers["trimesh"] = lambda: by_trimesh(trimesh.Trimesh(vertices, faces, process=False))
        mesh = vd.Mesh(vertices, faces)
        valid = is_valid(ours(mesh), mesh, peers["Open3D"])
        return against_peers(subject, lambda: ours(vd.Mesh(vertices, faces)), peers, options, valid=valid)

    print("trimesh is left out of vertex normals: it is far the slower peer, and would leave few turns.")
    for_loop = 50_000 if options.quick else 1_000_000
    if options.quick:
        print(f"Both peers are slow at Loop subdivision, so a quick run times it on {for_loop:,} triangles.")
    return [
        race(
            "vertex normals",
            1_000_000,
            modeling.vertex_normals,
            lambda mesh: mesh.compute_vertex_normals(),
            None,
            lambda normals, _, peer: (normals * np.asarray(peer().vertex_normals)).sum(axis=1).min() > 0.99,
        ),
        race(
            "midpoint subdivision",
            1_000_000,
            lambda mesh: modeling.subdivide(mesh, scheme="midpoint"),
            lambda mesh: mesh.subdivide_midpoint(),
            lambda mesh: mesh.subdivide(),
            _is_finer,
        ),
        race(
            "Loop subdivision",
            for_loop,
            modeling.subdivide,
            lambda mesh: mesh.subdivide_loop(),
            lambda mesh: mesh.subdivide_loop(1),
            _is_finer,
        ),
    ]


def _is_finer(result, mesh, _):
    return len(result.faces) == 4 * len(mesh.faces) and np.isclose(result.volume, mesh.volume, rtol=0.01)
