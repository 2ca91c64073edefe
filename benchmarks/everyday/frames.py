"""Calls whose work is a number of pixels: each way of rendering, and all that a frame works out."""

import tempfile
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import open3d as o3d
import PIL.Image

import veduta as vd
from benchmarks.everyday.arrays import pickled
from benchmarks.suites.modeling.racing import torus

RING = vd.Mesh(*torus(2000))
HEIGHTS = vd.ColorMapped(RING.vertices[:, 1])
SUN = vd.DirectionalLight((1, -3, -1), 3)
LABELS = ("color", "depth", "node_id", "face_id", "barycentric", "normal")
FOLDER = tempfile.TemporaryDirectory()


def heap(count, material=None):
    """So many rings that hide one another in part, under the sun."""
    scene, rng = vd.Scene(), np.random.default_rng(count)
    for place, axis in rng.uniform(-3, 3, (count, 2, 3)):
        scene.add(RING, material=material, transform=vd.translation(place) @ vd.rotation(axis, 1.0))
    scene.add(SUN)
    return scene


class Inputs:
    """Twenty rings, pictured at one size."""

    largest_batch = 1

    scene, mapped = heap(20), heap(20, HEIGHTS)
    node = scene.nodes[0]

    def __init__(self, width, height):
        self.size, self.title = (width, height), f"{width}x{height}"
        self.camera = vd.Camera.fit(self.scene, self.size)
        self.later = self.camera.with_pose(self.camera.pose @ vd.rotation((0, 1, 0), 0.02))
        # A peer is given the same arrays again and again, still in cache; so is what it is compared with.
        self.kept, self.kept_depth = self.frame, vd.render(self.scene, self.camera, outputs="depth")
        self.color, self.depth, self.ids = self.kept.color, self.kept.depth, self.kept.node_id
        self.photo = np.ascontiguousarray(self.frame.rgb)
        self.sky = np.random.default_rng(0).random((height, 2 * height, 3), np.float32)
        self.out = str(Path(FOLDER.name) / self.title)
        self.mesh = vd.Mesh(*torus(max(width * height // 10, 100)))

    frame = property(lambda self: vd.render(self.scene, self.camera, outputs=LABELS))
    plain = property(lambda self: vd.render(self.scene, self.camera))
    flowing = property(lambda self: vd.render(self.scene, self.camera, flow_to=self.later))

    @cached_property
    def jpeg(self):
        vd.write_image(f"{self.out}.jpg", self.photo)
        return f"{self.out}.jpg"


def rendering(**settings):
    return lambda scene, camera: vd.render(scene, camera, **settings)


def under_sky(scene, camera, sky):
    scene = scene.copy()
    scene.environment = vd.Environment(vd.linear(sky))
    return vd.render(scene, camera, background="environment")


def over_white(color):
    picture = PIL.Image.fromarray(color)
    white = PIL.Image.new("RGB", picture.size, "white")
    white.paste(picture, mask=picture)
    return np.asarray(white)


def opencv_colormap(depth):
    levels = cv2.normalize(depth, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U, (depth > 0).view(np.uint8))
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGBA)


def open3d_cloud(depth, camera):
    K, _, _ = camera.to_opencv()
    lens = o3d.camera.PinholeCameraIntrinsic(*camera.size, K)
    return o3d.geometry.PointCloud.create_from_depth_image(
        o3d.geometry.Image(depth), lens, camera.view_matrix
    )


ROWS = [
    ("render", rendering()),
    ("render, fitted", lambda scene, size: vd.render(scene, size=size)),
    ("render, labels", rendering(outputs=LABELS)),
    ("render, flow", lambda scene, camera, later: vd.render(scene, camera, flow_to=later)),
    ("render, ground", rendering(ground=True)),
    ("render, wireframe", rendering(wireframe=True)),
    ("render, ray shadows", rendering(method=vd.Raster(shadows="ray"))),
    ("render, shadow volumes", rendering(method=vd.Raster(shadows="volume"))),
    ("render, occlusion", rendering(method=vd.Raster(occlusion=True), lighting="studio")),
    ("render, colour map", lambda mapped, camera: vd.render(mapped, camera)),
    ("render, over a photograph", lambda scene, camera, photo: vd.render(scene, camera, background=photo)),
    ("render, under a new sky", under_sky),
    ("render_sheet", lambda scene, size: vd.render_sheet(scene, size=(3 * size[0], 2 * size[1]))),
    ("shadow_maps", lambda scene, size: vd.shadow_maps(scene, SUN, side=size[1])),
    ("shadow_volume", lambda mesh: vd.shadow_volume(mesh, SUN)),
    ("ColorMapped", lambda mesh: vd.ColorMapped(mesh.vertices[:, 0])),
    ("Texture", lambda photo: vd.Texture(photo)),
    ("shots", lambda scene, size: list(vd.shots(scene, turntable=True, frames=size[1], size=size))),
    ("sphere_cameras", lambda scene, size: vd.sphere_cameras(scene, size[1], size)),
    ("orbit_cameras", lambda scene, size: vd.orbit_cameras(scene, size[1], size)),
    ("read_photo", lambda jpeg: vd.read_photo(jpeg), lambda jpeg: cv2.imread(jpeg, cv2.IMREAD_COLOR_RGB)),
    ("Frame.rgb", lambda plain: plain.rgb, over_white),
    ("Frame.mask", lambda kept, node: kept.mask(node), lambda ids, node: ids == node.id),
    (
        "Frame.box",
        lambda kept, node: kept.box(node),
        lambda ids, node: cv2.boundingRect((ids == node.id).view(np.uint8)),
    ),
    ("Frame.whole_mask", lambda frame, node: frame.whole_mask(node)),
    ("Frame.annotations", lambda frame: frame.annotations()),
    ("Frame.interpolate", lambda frame: frame.interpolate(RING.vertices)),
    ("Frame.to_point_cloud, depth", lambda kept_depth: kept_depth.to_point_cloud(), open3d_cloud),
    ("Frame.to_point_cloud, all", lambda frame: frame.to_point_cloud()),
    ("Frame.preview, depth", lambda kept: kept.preview("depth"), opencv_colormap),
    ("Frame.preview, ids", lambda frame: frame.preview("node_id")),
    ("Frame.preview, normals", lambda frame: frame.preview("normal")),
    ("Frame.preview, flow", lambda flowing: flowing.preview("flow")),
    ("Frame.with_colorbar", lambda plain: plain.with_colorbar(HEIGHTS, "height")),
    ("Frame.save, NPZ", lambda frame, out: frame.save(f"{out}.npz")),
    ("Frame, pickled", lambda frame: pickled(frame)),
]
