"""Sampling surfaces and estimating normals"""

from benchmarks.suites.modeling.racing import against_peers, torus


def run(options):
    """Sampling surfaces and estimating normals, against trimesh and Open3D"""
    import numpy as np
    import open3d as o3d
    import trimesh

    import veduta as vd
    from veduta import modeling

    vertices, faces = torus()
    vertices, count = vertices.astype(np.float64), 1_000_000

    def open3d_sample():
        mesh = o3d.geometry.TriangleMesh(
            o3d.utility.Vector3dVector(vertices), o3d.utility.Vector3iVector(faces)
        )
        return mesh.sample_points_uniformly(count, use_triangle_normal=True)

    def our_sample():
        return modeling.sample(vd.Mesh(vertices, faces), count)

    def trimesh_sample():
        return trimesh.sample.sample_surface(trimesh.Trimesh(vertices, faces, process=False), count)

    cloud = our_sample()
    points = cloud.points.copy()

    def open3d_normals():  # trimesh has no counterpart
        theirs = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))
        theirs.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(16))

    def our_normals():
        return modeling.estimate_normals(points, 16)

    agrees = bool(np.median(abs((our_normals().normals * cloud.normals).sum(axis=1))) > 0.99)
    samplers = {"trimesh": trimesh_sample, "Open3D": open3d_sample}
    return [
        against_peers("sample 1M points", our_sample, samplers, options),
        against_peers("normals of 1M points", our_normals, {"Open3D": open3d_normals}, options, valid=agrees),
    ]
