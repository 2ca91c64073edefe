"""Subdivision and vertex normals, against trimesh and Open3D"""

import numpy as np

import veduta as vd
from benchmarks.suites.modeling.racing import against_peers, torus


def run(options):
    import open3d
    import trimesh

    from veduta import modeling

    vertices, faces = torus()
    vertices, faces = np.array(vertices, np.float64), np.array(faces, np.int32)  # what Open3D takes fastest

    def ours():
        return vd.Mesh(vertices, faces)

    def in_open3d():
        vectors = open3d.utility.Vector3dVector(vertices), open3d.utility.Vector3iVector(faces)
        return open3d.geometry.TriangleMesh(*vectors)

    def in_trimesh():
        return trimesh.Trimesh(vertices, faces, process=False)

    def peers(by_open3d, by_trimesh):
        return {"Open3D": by_open3d} if options.quick else {"Open3D": by_open3d, "trimesh": by_trimesh}

    if options.quick:
        print("trimesh, the slower peer at each of these, is left out of a quick run.")
    theirs = np.asarray(in_open3d().compute_vertex_normals().vertex_normals)
    agreement = (modeling.vertex_normals(ours()) * theirs).sum(axis=1).min()
    rounded = modeling.subdivide(ours())
    return [
        against_peers(
            "vertex normals",
            lambda: modeling.vertex_normals(ours()),
            peers(lambda: in_open3d().compute_vertex_normals(), lambda: in_trimesh().vertex_normals),
            options,
            valid=agreement > 0.99,
        ),
        against_peers(
            "midpoint subdivision",
            lambda: modeling.subdivide(ours(), scheme="midpoint"),
            peers(lambda: in_open3d().subdivide_midpoint(), lambda: in_trimesh().subdivide()),
            options,
            valid=np.isclose(modeling.subdivide(ours(), scheme="midpoint").area, ours().area),
        ),
        against_peers(
            "Loop subdivision",
            lambda: modeling.subdivide(ours()),
            peers(lambda: in_open3d().subdivide_loop(), lambda: in_trimesh().subdivide_loop(1)),
            options,
            valid=len(rounded.faces) == 4 * len(faces)
            and np.isclose(rounded.volume, ours().volume, rtol=0.01),
        ),
    ]
