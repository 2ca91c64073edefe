"""Every function of `veduta.modeling`. Each side starts from arrays, and builds its own object."""

import manifold3d
import numpy as np
import open3d
import pyvista
import trimesh
from trimesh import creation

import veduta as vd
from benchmarks.workshop.stock import star
from veduta import modeling as m

Shapes = open3d.geometry.TriangleMesh
POINT, NORMAL = (0.1, 0.2, 0.0), (0.6, 0.0, 0.8)
NEAREST = open3d.geometry.KDTreeSearchParamKNN(16)


def row(veduta, **peers):
    return {"veduta": veduta, **peers}


def boolean(name):
    return row(
        lambda s: getattr(m, name)(s.mesh(), s.mesh(0.17)),
        trimesh=lambda s: getattr(s.trimesh(), name)(s.trimesh(0.17)),
    )


def field(make):
    return row(lambda s: make()(s.scan[0]))


def patches(s):
    return np.random.default_rng(3).random((max(s.count // 2000, 1), 4, 4, 3))


def ring(s):
    return 0.3 * star(s.side, 0.2) + (1, 0)


def shaded(mesh):
    """veduta's primitives come with normals and UVs. Open3D's have them only if asked."""
    return mesh.compute_vertex_normals()


UV = {"create_uv_map": True}
PRIMITIVES = {
    "box": row(
        lambda s: m.box((1, 2, 3)),
        trimesh=lambda s: creation.box((1, 2, 3)),
        Open3D=lambda s: shaded(Shapes.create_box(1, 2, 3, **UV)),
        VTK=lambda s: pyvista.Cube(y_length=2, z_length=3),
    ),
    "plane": row(
        lambda s: m.plane(cells=s.side), VTK=lambda s: pyvista.Plane(i_resolution=s.side, j_resolution=s.side)
    ),
    "sphere": row(
        lambda s: m.sphere(segments=s.side, rings=s.side),
        trimesh=lambda s: creation.uv_sphere(count=(s.side, s.side // 2)),
        Open3D=lambda s: shaded(Shapes.create_sphere(1, round(s.side / 2**0.5), **UV)),
    ),
    "icosphere": row(
        lambda s: m.icosphere(levels=s.levels),
        trimesh=lambda s: creation.icosphere(s.levels),
        VTK=lambda s: pyvista.Icosphere(nsub=s.levels),
    ),
    "capsule": row(
        lambda s: m.capsule(segments=s.side), trimesh=lambda s: creation.capsule(count=(s.side // 2, s.side))
    ),
    "torus": row(
        lambda s: m.torus(segments=s.side, sides=s.side),
        trimesh=lambda s: creation.torus(1, 0.25, s.side, s.side),
        Open3D=lambda s: shaded(Shapes.create_torus(1, 0.25, s.side, s.side)),
    ),
    "cylinder": row(
        lambda s: m.cylinder(segments=s.count // 4),
        trimesh=lambda s: creation.cylinder(1, 2, s.count // 4),
        Open3D=lambda s: shaded(Shapes.create_cylinder(1, 2, s.count // 4, 1, **UV)),
    ),
    "cone": row(
        lambda s: m.cone(segments=s.count // 2),
        trimesh=lambda s: creation.cone(1, 2, s.count // 2),
        Open3D=lambda s: shaded(Shapes.create_cone(1, 2, s.count // 2, **UV)),
    ),
    "arrow": row(
        lambda s: m.arrow(segments=s.count // 6),
        Open3D=lambda s: shaded(Shapes.create_arrow(resolution=s.count // 6, cylinder_split=1)),
    ),
    "axes": row(
        lambda s: m.axes(),
        trimesh=lambda s: creation.axis(),
        Open3D=lambda s: Shapes.create_coordinate_frame(),
    ),
    "grid": row(lambda s: m.grid(cells=s.count // 2)),
    "frustum": row(lambda s: m.frustum(vd.Camera.perspective(np.eye(4), 1.0, (640, 480)), 1.0)),
}
SURFACES = {
    "revolve": row(
        lambda s: m.revolve(ring(s), segments=s.side),
        trimesh=lambda s: creation.revolve(np.vstack([ring(s), ring(s)[:1]]), sections=s.side),
    ),
    "extrude": row(
        lambda s: m.extrude(star(s.count // 40, 0.3)),
        manifold3d=lambda s: (
            manifold3d.CrossSection([star(s.count // 40, 0.3)]).extrude(1).calculate_normals(0).to_mesh64()
        ),
    ),
    "sweep": row(
        lambda s: m.sweep(s.section, s.path, closed=True),
        # Its section can only be a circle, and it does not join the ends.
        VTK=lambda s: (
            pyvista.MultipleLines(s.path)
            .tube(radius=0.3, n_sides=len(s.section), capping=False)
            .triangulate()
        ),
    ),
    "loft": row(
        lambda s: m.loft(np.multiply.outer(2 + np.sin(np.arange(s.side)), ring(s)), np.arange(s.side))
    ),
    "tessellate": row(lambda s: m.tessellate(patches(s), 0.003)),
    "BezierPatch": row(
        lambda s: m.BezierPatch(patches(s)[0]).points(*np.linspace((0, 1), (1, 0), s.count).T)
    ),
    "BezierCurve": row(lambda s: m.BezierCurve(s.path[:4]).points(np.linspace(0, 1, s.count))),
    **{
        f"{name}_field": field(getattr(m, f"{name}_field"))
        for name in ("sphere", "box", "cylinder", "capsule")
    },
    "torus_field": field(m.torus_field),
    "Field": field(lambda: m.box_field().difference(m.sphere_field(0.6)).transformed(vd.scaling(2))),
    "blobs": row(lambda s: m.blobs(s.scan[0], 5 / s.side)(s.vertices)),
    "isosurface": row(
        lambda s: m.isosurface(s.volume()),
        VTK=lambda s: s.vtk_volume().contour([0.0], method="flying_edges"),
    ),
}
MESHES = {
    "vertex_normals": row(lambda s: m.vertex_normals(s.mesh()), Open3D=lambda s: shaded(s.open3d())),
    "corner_normals": row(
        lambda s: m.corner_normals(s.mesh()), VTK=lambda s: s.vtk().compute_normals(split_vertices=True)
    ),
    "subdivide": row(
        lambda s: m.subdivide(s.mesh()),
        Open3D=lambda s: s.open3d().subdivide_loop(),
        VTK=lambda s: s.vtk().subdivide(1, "loop"),
    ),
    "smooth": row(
        lambda s: m.smooth(s.mesh()),
        Open3D=lambda s: s.open3d().filter_smooth_taubin(10),
        VTK=lambda s: s.vtk().smooth_taubin(20),
    ),
    "simplify": row(
        lambda s: m.simplify(s.mesh(), s.count // 2),
        trimesh=lambda s: s.trimesh().simplify_quadric_decimation(face_count=s.count // 2),
        Open3D=lambda s: s.open3d().simplify_quadric_decimation(s.count // 2),
    ),
    "levels_of_detail": row(lambda s: m.levels_of_detail(s.mesh())),
    "deform": row(lambda s: m.deform(s.mesh(), lambda points: points + 0.1 * np.sin(points))),
    **{f.__name__: row(lambda s, f=f: f(s.mesh(), 0.8)) for f in (m.twist, m.bend, m.taper, m.stretch)},
    "repair": row(
        lambda s: m.repair(s.mesh()), trimesh=lambda s: s.trimesh().process(validate=True).fix_normals()
    ),
    "fill_holes": row(
        lambda s: m.fill_holes(vd.Mesh(*s.holed)),
        trimesh=lambda s: trimesh.Trimesh(*s.holed, process=False).fill_holes(),
        VTK=lambda s: pyvista.PolyData.from_regular_faces(*s.holed).fill_holes(1e3),
    ),
    "watertight": row(lambda s: m.watertight(vd.Mesh(*s.holed), s.cells // 2)),
    **{name: boolean(name) for name in ("union", "difference", "intersection")},
    "convex_hull": row(
        lambda s: m.convex_hull(s.mesh()),
        trimesh=lambda s: s.trimesh().convex_hull,
        Open3D=lambda s: s.open3d().compute_convex_hull(),
    ),
    "cut": row(
        lambda s: m.cut(s.mesh(), POINT, NORMAL),
        VTK=lambda s: s.vtk().clip_closed_surface(np.negative(NORMAL), POINT),  # it keeps what is in front
    ),
    "outline": row(
        lambda s: m.outline(s.mesh(), POINT, NORMAL),
        trimesh=lambda s: trimesh.intersections.mesh_plane(s.trimesh(), NORMAL, POINT),
        VTK=lambda s: s.vtk().slice(NORMAL, POINT),
    ),
}
VOLUMES = {
    "voxelize": row(
        lambda s: m.voxelize(s.mesh(), s.cells),
        VTK=lambda s: s.vtk().voxelize_binary_mask(spacing=6 / s.cells),
    ),
    "block_mesh": row(
        lambda s: m.block_mesh(s.volume(), level=0),
        VTK=lambda s: s.vtk_volume().threshold(0).extract_surface(),
    ),
    "slice_values": row(
        lambda s: m.slice_values(s.volume(), NORMAL), VTK=lambda s: s.vtk_volume().slice(NORMAL)
    ),
    **{f.__name__: row(lambda s, f=f: f(s.volume(), NORMAL)) for f in (m.slice_image, m.slice_plane)},
}
CLOUDS = {
    "sample": row(
        lambda s: m.sample(s.mesh(), s.count),
        trimesh=lambda s: s.trimesh().sample(s.count),
        Open3D=lambda s: s.open3d().sample_points_uniformly(s.count, use_triangle_normal=True),
    ),
    "thin": row(
        lambda s: m.thin(s.cloud(), spacing=20 / s.side),
        trimesh=lambda s: trimesh.points.remove_close(s.scan[0], 20 / s.side),
    ),
    "estimate_normals": row(
        lambda s: m.estimate_normals(s.cloud(), 16),
        Open3D=lambda s: s.open3d_cloud().estimate_normals(NEAREST),
    ),
    "orient_normals": row(
        lambda s: m.orient_normals(s.cloud()),
        Open3D=lambda s: s.open3d_cloud().orient_normals_consistent_tangent_plane(16),
    ),
    "reconstruct": row(
        lambda s: m.reconstruct(s.cloud(), resolution=s.cells),
        Open3D=lambda s: Shapes.create_from_point_cloud_poisson(s.open3d_cloud(), round(np.log2(s.cells))),
    ),
}
OPERATIONS = PRIMITIVES | SURFACES | MESHES | VOLUMES | CLOUDS
assert OPERATIONS.keys() == set(m.__all__), "every public function has a row"
