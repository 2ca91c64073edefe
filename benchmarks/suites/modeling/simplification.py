"""Simplification"""

import veduta as vd
from benchmarks.suites.modeling.racing import against_peers, torus
from veduta import modeling


def run(options):
    """Simplification, against Open3D"""
    import open3d

    # Open3D takes many seconds for a million. trimesh has no simplifier of its own.
    vertices, faces = torus(100_000 if options.quick else 1_000_000)
    vertices, goal = vertices.astype(float), len(faces) // 10

    def ours():
        return modeling.simplify(vd.Mesh(vertices, faces), goal)

    def theirs():
        arrays = open3d.utility.Vector3dVector(vertices), open3d.utility.Vector3iVector(faces.copy())
        return open3d.geometry.TriangleMesh(*arrays).simplify_quadric_decimation(goal)

    coarse = ours()
    is_valid = len(coarse.faces) <= goal and coarse.check().closed
    subject = f"simplify {len(faces):,} to a tenth"
    return [against_peers(subject, ours, {"Open3D": theirs}, options, valid=is_valid)]
