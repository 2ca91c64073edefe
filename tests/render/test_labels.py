import copy
import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from shapes import CAMERA_A, CUBE, crowd, icosphere, scene_of, unit, wall

LABELS = "position", "object_position", "normal", "camera_normal", "barycentric", "uv", "albedo", "label"
ALL = ("color", "depth", "node_id", "face_id", *LABELS)
UV = [(0, 1), (1, 1), (1, 0), (0, 0)]
MAP = np.array([500_000.0, 4_000_000.0, 100.0])
POSE = vd.look_at((3, 2, 6), (0, 0, 0))
# A width that fills no whole register, and more than one tile each way.
VIEW = vd.Camera.perspective(POSE, 0.9, (101, 75))
both_methods = pytest.mark.parametrize("method", [vd.Raster(), vd.PathTracer(1)], ids=["raster", "path"])


def labels(scene, camera=CAMERA_A, method="raster", **options):
    return vd.render(scene, camera, method=method, **{"outputs": ALL} | options)


def centres(frame):
    return np.argwhere(frame.node_id >= 0)[:, ::-1]


@both_methods
def test_c11_cut_outs_leave_no_label_in_their_holes(method):
    texture = vd.Texture(np.array([[(255, 0, 0, 0), (255, 0, 0, 255)]], np.uint8), filter="nearest")
    scene, cut_out = vd.Scene(), vd.Material(base_color_texture=texture, alpha_mode="mask")
    scene.add(wall(-2, (-1, 1), (-1, 1), uv=UV), material=cut_out, label=1)
    scene.add(wall(-4), material=vd.Material((0, 0, 1)), label=2)
    frame, row, columns = labels(scene, method=method), 23, [20, 43]
    assert frame.label[row, columns].tolist() == [2, 1]
    assert_allclose(frame.position[row, columns, 2], (-4, -2), atol=1e-4)
    assert_allclose(frame.albedo[row, columns], [(0, 0, 1), (1, 0, 0)], atol=1e-4)
    alone = labels(scene, method=method, outputs="label")
    assert_array_equal(alone.label, frame.label)


@both_methods
def test_c12_smoothed_edges_blend_no_label(method):
    scene = vd.Scene()
    scene.add(wall(-2, (-10, 0.01)), material=vd.Material((1, 0, 0)), label=10)
    scene.add(wall(-4), material=vd.Material((0, 1, 0, 0.5)), label=20)
    frame, is_near = labels(scene, method=method), np.tile(np.arange(64) < 32, (48, 1))
    assert_array_equal(frame.label, np.where(is_near, 10, 20))
    assert_allclose(frame.position[..., 2], np.where(is_near, -2, -4), atol=1e-4)
    assert_array_equal(frame.albedo, np.where(is_near[..., None], (1, 0, 0), (0, 1, 0)))


@both_methods
def test_c14_weights_follow_perspective(method):
    vertices = [(-1, -1, -2), (1, -1, -4), (0, 1, -3), (0, 0, 1), (1, 0, 1), (0, 1, 1)]
    frame = labels(vd.Mesh(vertices, [(3, 4, 5)] * 70_000 + [(0, 1, 2)]), method=method)
    assert frame.face_id[23, 31] == 70_000
    assert_allclose(frame.barycentric[23, 31], (0.2574, 0.2277, 0.5149), atol=1e-4)


@both_methods
def test_c15_normals_of_a_stretched_and_mirrored_node(method):
    transform = vd.translation((0.5, -0.3, -4)) @ vd.scaling((-2, 1, 1))
    scene = scene_of(
        vd.Mesh(np.eye(3), [(0, 1, 2)]), material=vd.Material(double_sided=False), transform=transform
    )
    frame = labels(scene, method=method)
    assert frame.depth[23, 31] == pytest.approx(3.6041, abs=1e-4)
    assert_allclose(frame.normal[23, 31], (-1 / 3, 2 / 3, 2 / 3), atol=1e-3)


@pytest.mark.parametrize("camera", [VIEW, vd.Camera.orthographic(POSE, 6, (101, 75))], ids=repr)
def test_labels_agree_with_rays(camera):
    ball = icosphere(2)
    mesh = vd.Mesh(ball.vertices, ball.faces, normals=ball.vertices, uv=ball.vertices[:, :2])
    scene = crowd(25, meshes=(mesh,))
    frame, hits = labels(scene, camera), vd.raycast(scene, *camera.rays())
    is_hit = frame.node_id >= 0
    same = is_hit & (frame.node_id == hits.node_id) & (frame.face_id == hits.face_id)
    assert same.sum() > 0.98 * is_hit.sum() > 1000
    assert_allclose(frame.position[same], hits.position[same], atol=2e-4)
    assert_allclose(frame.barycentric[same], hits.barycentric[same], atol=3e-3)

    weights, corners = frame.barycentric[is_hit], mesh.vertices[mesh.faces[frame.face_id[is_hit]]]
    assert weights.min() >= 0
    assert_allclose(weights.sum(axis=1), 1, atol=1e-6)
    points = np.einsum("nk,nkj->nj", weights, corners)
    assert_allclose(frame.object_position[is_hit], points, atol=3e-3)
    assert_allclose(frame.uv[is_hit], points[:, :2], atol=1e-5)
    matrices = np.array([node.transform[:3, :3] for node in scene.nodes])[frame.node_id[is_hit]]
    normals = unit(np.einsum("nji,nj->ni", np.linalg.inv(matrices), points))
    assert np.isclose(frame.normal[is_hit], normals, atol=1e-4).all(axis=1).mean() > 0.999
    assert_allclose(frame.camera_normal, frame.normal @ camera.view_matrix[:3, :3].T, atol=1e-6)
    for name in LABELS:
        assert (getattr(frame, name)[~is_hit] == (-1 if name == "label" else 0)).all()


def test_normals_are_those_of_the_side_that_is_seen():
    frame = labels(scene_of(wall(2), transform=vd.rotation((0, 1, 0), np.pi)))
    assert_allclose(frame.normal, np.broadcast_to((0, 0, 1), (48, 64, 3)), atol=1e-6)


@both_methods
@pytest.mark.parametrize("place", [np.zeros(3), np.full(3, 300.0), MAP], ids=["origin", "nearby", "c7"])
@pytest.mark.parametrize("distortion", [None, (-0.3, 0.1, 0.01, -0.02, 0.02)], ids=["pinhole", "distorted"])
def test_opencv_projects_every_position_to_its_pixel(method, place, distortion):
    K, R = (
        np.array([[900, 0, 70.3], [0, 880, 40.1], [0, 0, 1]]),
        cv2.Rodrigues(np.array([3.13, 0.3, 0.01]))[0],
    )
    camera = vd.Camera.from_opencv(K, R, -R @ place, (150, 100), distortion)
    scene, ball = vd.Scene(), icosphere(2)
    scene.add(ball.with_vertices(ball.vertices * 0.2 + place + (0, 0, -5)))
    scene.add(CUBE, transform=vd.translation(place + np.array([1.2, 0, -9])))
    scene.add(vd.PointCloud([place + np.array([-0.2, 0, -3])], size=9))
    frame = labels(scene, camera, method)
    assert set(np.unique(frame.node_id)) == {-1, 0, 1, 2}
    assert frame.position.dtype == frame.object_position.dtype == (np.float64 if place.any() else np.float32)
    points = frame.position[frame.node_id >= 0].astype(float)
    landed, _ = cv2.projectPoints(points, cv2.Rodrigues(R)[0], -R @ place, K, distortion)
    assert_allclose(landed[:, 0], centres(frame), atol=0.01, rtol=0)
    assert_allclose(camera.depth_of(points), frame.depth[frame.node_id >= 0], rtol=1e-5)
    for node in scene.nodes:
        own = frame.node_id == node.id
        placed = frame.object_position[own] + node.transform[:3, 3]
        assert_allclose(placed, frame.position[own], atol=1e-5, rtol=0)


def test_a_flattened_node_keeps_its_object_positions():
    slope = vd.Mesh([(-9, -9, -9), (9, -9, 9), (0, 9, 0)], [(0, 1, 2)])
    frame = labels(scene_of(slope, transform=vd.translation((0, 0, -2)) @ vd.scaling((1, 1, 0))))
    assert_allclose(frame.object_position, frame.position[..., [0, 1, 0]], atol=1e-5)


@pytest.mark.parametrize(
    "material",
    [
        lambda color, texture: vd.Material(color, base_color_texture=texture, metallic=1, emissive=(1, 1, 1)),
        lambda color, texture: vd.Material(color, base_color_texture=texture, clearcoat=1),
        lambda color, texture: vd.Material(color, base_color_texture=texture, unlit=True, baked_radiance=5),
        lambda color, texture: vd.Phong(diffuse=color, diffuse_texture=texture),
        lambda color, texture: red(fallback=vd.Material(color, base_color_texture=texture)),
    ],
    ids=["metal", "layered", "baked", "phong", "shader"],
)
def test_albedo_is_what_an_unlit_material_shows(material):
    rng, color = np.random.default_rng(0), (0.9, 0.5, 0.7)
    mesh, texture = wall(0, (-2, 2), (-2, 2), uv=UV, colors=rng.random((4, 3))), rng.random((128, 128, 3))
    unlit = scene_of(mesh, material=vd.Material(color, base_color_texture=texture, unlit=True))
    expected = vd.render(unlit, VIEW, method=vd.Raster(1), outputs="radiance").radiance
    frame = labels(scene_of(mesh, material=material(color, texture)), VIEW, outputs="albedo")
    assert expected.std() > 0.01
    assert_allclose(frame.albedo, expected, atol=2e-3)


@vd.shader
def red(surface):
    return (1, 0, 0)


def test_albedo_of_mapped_values_has_no_shading():
    ball = icosphere(1)
    shaded, plain = (vd.ColorMapped(ball.vertices[:, 0], shading=each) for each in (0.8, 0))
    expected = vd.render(scene_of(ball, material=plain), VIEW, method=vd.Raster(1), outputs="radiance")
    assert_allclose(labels(scene_of(ball, material=shaded), VIEW).albedo, expected.radiance, atol=2e-3)


def test_points_and_lines():
    scene, ends = vd.Scene(), np.array([(-1.0, 0.02, -2), (2, 0.04, -4)])
    scene.add(vd.Lines(ends, [(0, 1)], colors=vd.linear([(1.0, 0, 0), (0, 0, 1)]), width=1), label=1)
    scene.add(vd.PointCloud([(0, 1, -3)], colors=[(0.0, 1, 0)], normals=[(0, -0.6, -0.8)], size=5), label=2)
    frame = labels(scene)
    line, point = frame.label == 1, frame.label == 2
    assert line.sum() > 40 and point.sum() > 10
    weights = frame.barycentric[line]
    assert_allclose(weights[:, :2] @ ends, frame.position[line], atol=0.05)
    assert_allclose(frame.albedo[line], weights[:, [0, 2, 1]], atol=1e-6)
    assert_allclose(frame.normal[line], -unit(frame.position[line]), atol=1e-5)
    for name, expected in {"albedo": (0, 1, 0), "barycentric": (1, 0, 0), "normal": (0, 0.6, 0.8)}.items():
        assert_allclose(getattr(frame, name)[point] - expected, 0, atol=1e-5)


def test_wires_have_the_labels_of_the_face_that_they_name():
    mesh = icosphere(1, smooth=False)
    frame = labels(mesh, vd.Camera.fit(mesh, (200, 150)), wireframe=True)
    is_hit = frame.node_id >= 0
    corners = mesh.vertices[mesh.faces[frame.face_id[is_hit]]]
    gaps = np.einsum("nk,nkj->nj", frame.barycentric[is_hit], corners) - frame.position[is_hit]
    assert np.quantile(np.linalg.norm(gaps, axis=1), 0.98) < 0.04
    assert_allclose(frame.albedo[is_hit], 0.8, atol=1e-6)


@both_methods
def test_a_volume_has_a_label_and_a_position(method):
    scene = vd.Scene()
    scene.add(wall(-9), label=1)
    block = vd.Volume(np.pad(np.ones((4, 4, 4)), 1), spacing=0.2)
    scene.add(block, transform=vd.translation((0, 0, -4)), label=2)
    frame = labels(scene, method=method)
    inside = frame.node_id == 1
    assert inside.sum() > 50
    assert_array_equal(frame.label, frame.node_id + 1)
    assert_allclose(frame.position, CAMERA_A.unproject(None, frame.depth), atol=1e-5)
    assert_allclose(frame.object_position[inside], frame.position[inside] + (0, 0, 4), atol=1e-5)
    assert not frame.normal[inside].any()
    assert_array_equal(frame.color, vd.render(scene, CAMERA_A, method=method).color)


def test_each_label_is_the_same_alone_in_a_stack_and_traced():
    scene, cameras = (
        crowd(10, materials=(None, vd.Material((1, 0, 0, 0.5)))),
        [VIEW, CAMERA_A.resized(VIEW.size)],
    )
    for node in scene.nodes:
        node.label = node.id % 3
    stack, traced = labels(scene, cameras), next(vd.refine(scene, VIEW, outputs=ALL))
    for name in LABELS:
        assert_array_equal(getattr(traced, name), getattr(labels(scene, VIEW, outputs=name), name))
        assert_allclose(getattr(stack, name)[0], getattr(traced, name), atol=1e-5)
    assert_array_equal(stack.color, vd.render(scene, cameras).color)


def test_an_empty_scene_has_empty_labels():
    frame = labels(vd.Scene(), flow_to=CAMERA_A, outputs=(*ALL, "flow", "flow_valid"))
    assert (frame.label == -1).all()
    assert not (frame.position.any() or frame.flow.any() or frame.flow_valid.any())


def test_labels_are_inherited_and_survive():
    scene = vd.Scene()
    group = scene.add(label=7)
    child = scene.add(wall(-2, (-9, -0.4)), parent=scene.add(parent=group))
    scene.add(wall(-2, (-0.4, 0.4)), parent=group, label=0)
    scene.add(wall(-2, (0.4, 9)))
    outer = vd.Scene()
    outer.add(scene, label=3)

    def seen(scene):
        return vd.render(scene, CAMERA_A, outputs="label", ground=-50).label[0, [0, 31, 63]].tolist()

    for twin in scene, scene.copy(), scene.at(1), copy.deepcopy(scene), pickle.loads(pickle.dumps(scene)):
        assert seen(twin) == [7, 0, -1]
    assert seen(outer) == [7, 0, 3]
    assert child.label is None and scene.labels[child.id] == 7
    group.label = None
    assert seen(scene) == [-1, 0, -1]
    child.label = 2**31 - 1
    assert seen(scene) == [2**31 - 1, 0, -1]


@pytest.mark.parametrize("label", [-1, 2**31, 1.5, "chair"])
def test_a_bad_label_is_refused(label):
    scene = vd.Scene()
    with pytest.raises((TypeError, ValueError), match="label must be"):
        scene.add(CUBE, label=label)
    assert not scene.nodes


def test_an_unknown_output_gets_the_list():
    with pytest.raises(ValueError, match=r"object_position.*flow_valid"):
        vd.render(CUBE, outputs="normals")


def test_other_outputs_load_none_of_this():
    program = (
        "import sys, numpy, veduta as vd; vd.render(vd.Mesh(numpy.eye(3), [(0, 1, 2)]), size=(8, 8));"
        "sys.exit('veduta.render.labels' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
