"""Checking a mesh."""

import veduta as vd
from benchmarks.suites.modeling.racing import against_peers, torus


def run(options):
    """Checking a mesh, against trimesh and Open3D"""
    # The peers are asked for less than `check` reports. `--quick` takes a quarter of the triangles.
    import open3d
    import trimesh

    vertices, faces = torus(250_000 if options.quick else 1_000_000)

    def ours():
        report = vd.Mesh(vertices, faces).check()
        return report.closed and report.manifold and report.oriented

    def with_trimesh():
        mesh = trimesh.Trimesh(vertices, faces, process=False)
        return mesh.is_watertight, mesh.is_winding_consistent, mesh.euler_number, mesh.body_count

    def with_open3d():
        mesh = open3d.geometry.TriangleMesh(
            open3d.utility.Vector3dVector(vertices.astype(float)),
            open3d.utility.Vector3iVector(faces.astype("i4")),
        )
        return mesh.is_edge_manifold(allow_boundary_edges=False), mesh.is_vertex_manifold()

    peers = {"trimesh": with_trimesh, "Open3D": with_open3d}
    return [against_peers(f"check {len(faces):,} triangles", ours, peers, options, valid=ours())]
