"""Calls whose work is a number of triangles or points: geometry, transforms, cameras and queries."""

import pickle
from functools import cached_property

import cv2
import numpy as np
import open3d as o3d
import trimesh
from trimesh import transformations as tf

import veduta as vd
from benchmarks.scenes import rippled_torus
from benchmarks.suites.modeling.racing import torus
from veduta.spatial import intersect_box, intersect_plane, intersect_sphere

EYE, SIZE = (0.3, 1.1, 4.0), (640, 480)
POSE, TURN = vd.look_at(EYE, (0, 0, 0)), vd.rotation((1, 2, 3), 0.7, (1, 0, 0))
CAMERA = vd.Camera.perspective(POSE, 0.8, SIZE)
K, R, T = CAMERA.to_opencv()
RVEC, BEND = cv2.Rodrigues(R)[0], np.array([-0.2, 0.05, 0.001, 0.002, 0])
LENS = vd.Camera.from_opencv(K, R, T, SIZE, BEND)
TARGET = torus(100_000)
Points, Tensor = o3d.utility.Vector3dVector, o3d.core.Tensor


class Inputs:
    """A torus of so many triangles, and a tenth as many query points. `tm` is trimesh, `o3` Open3D.

    Queries meet a torus of one size, so that only their number grows.
    """

    largest_batch = 50

    def __init__(self, triangles):
        across = max(round((triangles / 6) ** 0.5), 3)
        part, rng = rippled_torus(3 * across, across, phase=1.3), np.random.default_rng(triangles)
        self.v, self.f, self.title = part.vertices.astype(float), part.faces, f"size {triangles:,}"
        self.quads, self.ends = self.f.reshape(-1, 6)[:, [0, 1, 2, 5]], self.f[:, :2].copy()
        self.rgb = rng.integers(0, 256, self.v.shape, np.uint8)
        self.p = rng.uniform(-1.5, 1.5, (1 if triangles < 100 else triangles // 10, 3))
        self.aims, self.pixels, self.depths = self.p - EYE, CAMERA.project(self.p), CAMERA.depth_of(self.p)
        self.p32 = Tensor(self.p.astype(np.float32))
        self.rays32 = Tensor(np.hstack([np.broadcast_to(EYE, self.p.shape), self.aims]).astype(np.float32))
        self.grid = rng.random((round(triangles ** (1 / 3)),) * 3, np.float32)

    mesh = property(lambda self: vd.Mesh(self.v, self.f))
    painted = property(lambda self: vd.Mesh(self.v, self.f, colors=self.rgb))
    cloud = property(lambda self: vd.PointCloud(self.v))
    lines = property(lambda self: vd.Lines(self.v, self.ends))
    volume = property(lambda self: vd.Volume(self.grid))
    camera = property(lambda self: CAMERA.with_pose(POSE))
    hits = property(lambda self: vd.raycast(self.indexed, EYE, self.aims))
    tm = property(lambda self: trimesh.Trimesh(self.v, self.f, process=False))
    o3 = property(lambda self: o3d.geometry.TriangleMesh(Points(self.v), o3d.utility.Vector3iVector(self.f)))
    o3_cloud = property(lambda self: o3d.geometry.PointCloud(Points(self.v)))
    o3_lines = property(lambda self: o3_lines(self.v, self.ends))
    indexed = cached_property(lambda self: used(vd.Mesh(*TARGET), lambda mesh: vd.contains(mesh, self.p)))
    embree = cached_property(lambda self: used(embree(*TARGET), lambda it: it.cast_rays(self.rays32)))

    @cached_property
    def rigged(self):
        scene = vd.Scene()
        node, joints = scene.add(self.mesh), [scene.add(), scene.add()]
        node.morph = vd.Morph(self.v[None] / 10)
        node.skin = vd.Skin(joints, self.rgb[:, :2] % 2, self.rgb[:, 1:])
        scene.clips = [vd.Clip([vd.Track(joints[0], "translation", [0, 1], [(0, 0, 0), (1, 0, 0)])])]
        return used(scene, lambda scene: scene.at(0.1).snapshot())


def used(subject, use):
    use(subject)
    return subject


def o3_lines(points, ends):
    return o3d.geometry.LineSet(Points(points), o3d.utility.Vector2iVector(ends))


def embree(vertices, faces):
    scene = o3d.t.geometry.RaycastingScene(nthreads=1)
    scene.add_triangles(Tensor(vertices.astype(np.float32)), Tensor(faces.astype(np.uint32)))
    return scene


def pickled(subject):
    return pickle.loads(pickle.dumps(subject))


# fmt: off
ROWS = [
    ("Mesh", lambda v, f: vd.Mesh(v, f), lambda v, f: trimesh.Trimesh(v, f, process=False),
     lambda v, f: o3d.geometry.TriangleMesh(Points(v), o3d.utility.Vector3iVector(f))),
    ("Mesh, quads", lambda v, quads: vd.Mesh(v, quads),
     lambda v, quads: trimesh.Trimesh(v, quads, process=False)),
    ("Mesh, colours", lambda v, f, rgb: vd.Mesh(v, f, colors=rgb),
     lambda v, f, rgb: trimesh.Trimesh(v, f, vertex_colors=rgb, process=False)),
    ("Mesh.bounds", lambda mesh: mesh.bounds, lambda tm: tm.bounds),  # Open3D's include unused vertices
    ("Mesh.bounding_sphere", lambda mesh: mesh.bounding_sphere),
    ("Mesh.area", lambda mesh: mesh.area, lambda tm: tm.area, lambda o3: o3.get_surface_area()),
    ("Mesh.volume", lambda mesh: mesh.volume, lambda tm: tm.volume),
    ("Mesh.check", lambda mesh: mesh.check(), lambda tm: tm.is_watertight),
    ("Mesh.polygons", lambda mesh: mesh.polygons),
    ("Mesh.linear_colors", lambda painted: painted.linear_colors),
    ("Mesh.with_vertices", lambda mesh, v: mesh.with_vertices(v), lambda tm: tm.copy()),
    ("Mesh.transformed", lambda mesh: mesh.transformed(TURN), lambda tm: tm.apply_transform(TURN),
     lambda o3: o3d.geometry.TriangleMesh(o3).transform(TURN)),
    ("Mesh, pickled", lambda mesh: pickled(mesh), lambda tm: pickled(tm)),
    ("Polygons.tolist", lambda v, quads: vd.Polygons(quads.ravel(), np.full(len(quads), 4)).tolist()),
    ("PointCloud", lambda v: vd.PointCloud(v), lambda v: o3d.geometry.PointCloud(Points(v))),
    ("PointCloud.bounds", lambda cloud: cloud.bounds,
     lambda o3_cloud: o3_cloud.get_axis_aligned_bounding_box()),
    ("PointCloud.bounding_sphere", lambda cloud: cloud.bounding_sphere),
    ("PointCloud.transformed", lambda cloud: cloud.transformed(TURN),
     lambda o3_cloud: o3d.geometry.PointCloud(o3_cloud).transform(TURN)),
    ("Lines", lambda v, ends: vd.Lines(v, ends), lambda v, ends: o3_lines(v, ends)),
    ("Lines.bounds", lambda lines: lines.bounds),
    ("Lines.bounding_sphere", lambda lines: lines.bounding_sphere),
    ("Lines.length", lambda lines: lines.length),
    ("Lines.transformed", lambda lines: lines.transformed(TURN),
     lambda o3_lines: o3d.geometry.LineSet(o3_lines).transform(TURN)),
    ("Volume", lambda grid: vd.Volume(grid)),
    ("Volume's measures", lambda volume: (volume.bounds, volume.bounding_sphere, volume.value_range)),
    ("Volume.with_data", lambda volume, grid: volume.with_data(copy=grid)),
    ("transform_points", lambda p: vd.transform_points(TURN, p), lambda p: tf.transform_points(p, TURN),
     lambda p: cv2.perspectiveTransform(p[None], TURN)),
    ("Camera.project", lambda p: CAMERA.project(p), lambda p: cv2.projectPoints(p, RVEC, T, K, None)),
    ("Camera.project, lens", lambda p: LENS.project(p), lambda p: cv2.projectPoints(p, RVEC, T, K, BEND)),
    ("Camera.depth_of", lambda p: CAMERA.depth_of(p)),
    ("Camera.unproject", lambda pixels, depths: CAMERA.unproject(pixels, depths)),
    ("Camera.rays", lambda pixels: CAMERA.rays(pixels)),
    ("Camera.rays, lens", lambda pixels: LENS.rays(pixels)),
    ("Camera.fit", lambda mesh: vd.Camera.fit(mesh, SIZE)),
    ("first ray", lambda mesh: vd.raycast(mesh, EYE, (0, 0, -1)),
     lambda v, f, rays32: embree(v, f).cast_rays(rays32[:1], nthreads=1)),
    ("raycast", lambda indexed, aims: vd.raycast(indexed, EYE, aims),
     lambda embree, rays32: embree.cast_rays(rays32, nthreads=1)),
    ("occluded", lambda indexed, aims: vd.occluded(indexed, EYE, aims),
     lambda embree, rays32: embree.test_occlusions(rays32, nthreads=1)),
    ("raycast_all", lambda indexed, aims: vd.raycast_all(indexed, EYE, aims),
     lambda embree, rays32: embree.list_intersections(rays32, nthreads=1)),
    ("pick", lambda indexed, pixels: vd.pick(indexed, CAMERA, pixels)),
    ("closest_point", lambda indexed, p: vd.closest_point(indexed, p),
     lambda embree, p32: embree.compute_closest_points(p32, nthreads=1)),
    ("contains", lambda indexed, p: vd.contains(indexed, p),
     lambda embree, p32: embree.compute_occupancy(p32, nthreads=1)),
    ("signed_distance", lambda indexed, p: vd.signed_distance(indexed, p),
     lambda embree, p32: embree.compute_signed_distance(p32, nthreads=1)),
    ("Hits' properties", lambda hits: (hits.hit, hits.position, hits.normal, hits.barycentric)),
    ("intersect_plane", lambda aims: intersect_plane(EYE, aims, (0, 0, 0), (0, 0, 1))),
    ("intersect_sphere", lambda aims: intersect_sphere(EYE, aims, (0, 0, 0), 1)),
    ("intersect_box", lambda aims: intersect_box(EYE, aims, (0, 0, 0), (1, 1, 1))),
    ("Skin, Morph", lambda v, rgb: (vd.Skin([0, 1], rgb % 2, rgb), vd.Morph(v[None]))),
    ("Scene.at, skinned", lambda rigged: rigged.at(0.5).snapshot()),
    ("Scene.add, trimesh's", lambda tm: vd.Scene().add(tm)),
    ("Scene.add, Open3D's", lambda o3: vd.Scene().add(o3)),
]
# Those whose work has no size.
FIXED_ROWS = [
    ("translation", lambda: vd.translation(EYE), lambda: tf.translation_matrix(EYE)),
    ("rotation", lambda: vd.rotation(EYE, 0.7), lambda: tf.rotation_matrix(0.7, EYE)),
    ("scaling", lambda: vd.scaling(2.0), lambda: tf.scale_matrix(2.0)),
    ("look_at", lambda: vd.look_at(EYE, (0, 0, 0))),
    ("change_of_frame", lambda: vd.change_of_frame(POSE, TURN)),
    ("perspective, orthographic", lambda: (vd.perspective(0.8, 1.5, 0.1), vd.orthographic(2, 1.5, 0, 9))),
    ("Camera.perspective", lambda: vd.Camera.perspective(POSE, 0.8, SIZE)),
    ("Camera.orthographic", lambda: vd.Camera.orthographic(POSE, 2, SIZE)),
    ("Camera.equirectangular", lambda: vd.Camera.equirectangular(POSE, SIZE)),
    ("Camera.from_opencv", lambda: vd.Camera.from_opencv(K, R, T, SIZE)),
    ("Camera.from_opencv, lens", lambda: vd.Camera.from_opencv(K, R, T, SIZE, BEND)),
    ("Camera.from_projection", lambda: vd.Camera.from_projection(POSE, CAMERA.matrix, SIZE)),
    ("Camera's matrices", lambda camera: (camera.view_matrix, camera.projection_matrix)),
    ("Camera.to_opencv", lambda camera: camera.to_opencv()),
    ("Camera.with_pose", lambda: CAMERA.with_pose(TURN)),
    ("Camera.resized, cropped", lambda: LENS.undistorted().resized((64, 48)).cropped((1, 1, 9, 9))),
    ("Material", lambda: vd.Material((1.0, 0.5, 0.2), roughness=0.4),
     lambda: trimesh.visual.material.PBRMaterial(baseColorFactor=(1.0, 0.5, 0.2), roughnessFactor=0.4)),
    ("PointLight", lambda: vd.PointLight()),
]
# fmt: on
