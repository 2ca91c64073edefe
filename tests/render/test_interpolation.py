"""`Frame.interpolate` and `Frame.to_point_cloud`."""

import numpy as np
import pytest

import veduta as vd
from shapes import CAMERA_A, wall

NEEDED = ("depth", "node_id", "face_id", "barycentric")
BALL, CUBE = vd.modeling.sphere(0.5, segments=12), vd.modeling.box(0.6)
SIDE = CAMERA_A.with_pose(vd.look_at((2, 1, 0), (0, 0, -3)))


def three():
    scene = vd.Scene()
    places = (BALL, -1), (CUBE, 0), (BALL, 1)
    return scene, [scene.add(mesh, transform=vd.translation((x, 0, -3))) for mesh, x in places]


def in_world(node):
    return node.geometry.vertices + node.transform[:3, 3]


@pytest.mark.parametrize("camera", [SIDE, [CAMERA_A, SIDE]])
def test_vertices_give_the_points_that_depth_does(camera):
    scene, nodes = three()
    frames = vd.render(scene, camera, outputs=NEEDED)
    values = {node: in_world(node) for node in nodes}
    scene.remove(nodes[0])
    nodes[1].geometry = BALL
    points = frames.interpolate(values, fill=np.nan)
    frame, points = (frames[1], points[1]) if isinstance(camera, list) else (frames, points)
    seen = frame.depth > 0
    np.testing.assert_allclose(points[seen], SIDE.unproject(None, frame.depth)[seen], atol=2e-3)
    assert seen.sum() > 300 and np.isnan(points[~seen]).all()


@pytest.mark.parametrize("shape", [(), (1,), (2, 5), (0,)])
@pytest.mark.parametrize(
    ("given", "made"), [("f4", "f4"), ("f8", "f8"), ("u1", "f4"), ("i8", "f8"), ("?", "f4")]
)
def test_any_shape_and_type_at_vertices_or_corners(shape, given, made):
    frame = vd.render(BALL, size=(41, 31), outputs=("face_id", "barycentric"))
    values = np.random.default_rng(0).integers(0, 3, (len(BALL.vertices), *shape)).astype(given)
    expected = np.einsum(
        "hwc,hwc...->hw...", frame.barycentric, values[BALL.faces[frame.face_id]].astype(float)
    )
    expected[frame.face_id < 0] = 7
    for result in (
        frame.interpolate(values, fill=7),
        frame.interpolate(values[BALL.faces], fill=7, per="corner"),
    ):
        assert result.dtype == made and result.shape == (31, 41, *shape)
        np.testing.assert_allclose(result, expected, atol=1e-5)


def test_map_coordinates_stay_fine():
    frame = vd.render(BALL, size=(41, 31), outputs=NEEDED)
    vertices = BALL.vertices.astype(float)
    far = frame.interpolate(vertices + 5e6, fill=5e6) - 5e6
    np.testing.assert_allclose(far, frame.interpolate(vertices), atol=1e-8)


def test_which_nodes_an_array_is_for():
    scene, (left, cube, right) = three()
    frame, ones = vd.render(scene, CAMERA_A, outputs=NEEDED), np.ones(len(BALL.vertices))
    np.testing.assert_array_equal(frame.interpolate(ones), frame.mask(left) | frame.mask(right))
    np.testing.assert_array_equal(frame.interpolate(ones, node=right), frame.mask(right))
    np.testing.assert_array_equal(frame.interpolate(np.ones((12, 3, 1)))[..., 0], frame.mask(cube))
    right.geometry = BALL.with_vertices(BALL.vertices * 0.9)
    with pytest.raises(ValueError, match="several meshes.*node="):
        vd.render(scene, CAMERA_A, outputs=NEEDED).interpolate(ones)


def test_the_ground_gets_the_fill():
    frame = vd.render(CUBE, size=(40, 30), outputs=("color", "face_id", "barycentric"), ground=True)
    plain = vd.render(CUBE, frame.camera)
    np.testing.assert_array_equal(frame.interpolate(np.ones(len(CUBE.vertices))), plain.depth > 0)


def test_ids_that_the_user_changed_get_the_fill():
    frame = vd.render(three()[0], CAMERA_A, outputs=NEEDED)
    frame.face_id[:24], frame.node_id[24:] = 2**31 - 1, 2**31 - 1
    assert not frame.interpolate(np.ones(len(BALL.vertices))).any()


def test_errors_say_what_to_do():
    scene, (left, cube, _) = three()
    with pytest.raises(
        AttributeError, match=r"outputs=\('color', 'depth', 'face_id', 'barycentric', 'node_id'\)"
    ):
        vd.render(scene, CAMERA_A).interpolate(BALL.vertices)
    frame = vd.render(scene, CAMERA_A, outputs=NEEDED)
    for arguments, message in (
        ({"values": np.ones(5)}, r"got shape \(5,\).*vertices and 12 faces"),
        ({"values": np.ones((12, 3)), "node": cube}, r"\(faces, 3, n\)"),
        ({"values": BALL.vertices, "node": 99}, "node 99 had no visible mesh"),
        ({"values": BALL.vertices, "fill": (1, 2)}, r"fill must be a number or have shape \(3,\)"),
        ({"values": {left: BALL.vertices, cube: CUBE.vertices[:, 0]}}, "one trailing shape"),
        ({"values": {}}, "one or more"),
    ):
        with pytest.raises(ValueError, match=message):
            frame.interpolate(**arguments)
    tetrahedron = vd.Mesh(np.eye(4, 3), [[0, 1, 2], [0, 3, 1], [1, 3, 2], [2, 3, 0]])
    with pytest.raises(ValueError, match='per="vertex"'):
        vd.render(tetrahedron, size=(8, 8), outputs=NEEDED).interpolate(np.ones((4, 3, 3)))


@pytest.mark.parametrize(
    "outputs", [("color", "depth", "node_id", "camera_normal"), ("albedo", "position", "node_id", "normal")]
)
def test_a_cloud_from_two_views_lies_on_the_ball(outputs):
    scene = vd.Scene()
    scene.add()
    red = vd.Material((1, 0, 0), unlit=True)
    ball = scene.add(vd.modeling.sphere(), material=red, transform=vd.translation((0, 0, -3)))
    frames = vd.render(scene, [CAMERA_A, SIDE], outputs=outputs)
    cloud = frames.to_point_cloud()
    assert np.bincount(cloud.vertex_data["view"]).tolist() == frames.mask(ball).sum(axis=(1, 2)).tolist()
    assert (cloud.vertex_data["node_id"] == ball.id).all()
    np.testing.assert_allclose(cloud.normals, cloud.points - (0, 0, -3), atol=0.01)
    again = vd.render(cloud, CAMERA_A, method=vd.Raster(samples=1), lighting="studio").color[24, 32]
    assert again[0] > 150 and again[1] < 80


def test_a_cloud_from_a_panorama():
    frame = vd.render(vd.modeling.box(2), vd.Camera.equirectangular(np.eye(4), (32, 16)), outputs="depth")
    cloud = frame.to_point_cloud()
    np.testing.assert_allclose(np.abs(cloud.points).max(axis=1), np.ones(32 * 16), atol=1e-4)
    assert cloud.colors is None and cloud.normals is None


def test_empty_clouds_and_missing_depth():
    assert vd.render(wall(2), CAMERA_A).to_point_cloud().is_empty
    with pytest.raises(ValueError, match="needs depth"):
        vd.render(wall(-2), CAMERA_A, outputs="color").to_point_cloud()
