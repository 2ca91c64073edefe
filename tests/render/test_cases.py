"""Faults that users of other renderers have met, each with a small scene and its right answer."""

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from shapes import CAMERA_A, CUBE, draw, grid, quad, scene_of, wall


def test_depth_is_along_the_axis_from_the_eye():
    camera = vd.Camera.from_opencv(*CAMERA_A.to_opencv(), CAMERA_A.size, near=0.1)
    assert_allclose(draw(wall(-2), camera).depth, np.full((48, 64), 2), atol=1e-4)


def test_orthographic_depth_is_metric():
    slope = quad([(-1, -1, -2.5), (1, -1, -3.5), (1, 1, -3.5), (-1, 1, -2.5)])
    expected = np.zeros((8, 8))
    expected[2:6, 2:6] = 2.625, 2.875, 3.125, 3.375
    assert_allclose(
        draw(slope, vd.Camera.orthographic(np.eye(4), 4, (8, 8), 0.05, 100)).depth, expected, 1e-5
    )


@pytest.mark.parametrize(
    ("offset", "t"), [((0, 0, 0), (0.1, -0.2, 3)), ((500000, 4000000, 100), (100.1, -4000000.2, -499997))]
)
def test_opencv_pixels_even_at_map_coordinates(offset, t):
    K, R = [[100, 0, 20], [0, 80, 30], [0, 0, 1]], [(0, 0, -1), (0, 1, 0), (1, 0, 0)]
    corners = [(1, 0.1875, -0.27), (1, 0.4125, -0.27), (1, 0.4125, 0.11), (1, 0.1875, 0.11)]
    expected = np.zeros((48, 64))
    expected[30:35, 20:30] = 4
    frame = draw(quad(np.add(corners, offset)), vd.Camera.from_opencv(K, R, t, (64, 48)))
    assert_allclose(frame.depth, expected, atol=1e-4)


def test_a_floor_that_reaches_behind_the_camera():
    depth = draw(quad([(-60, -1, -60), (-60, -1, 60), (60, -1, 60), (60, -1, -60)])).depth
    rows = np.indices(depth.shape)[0]
    assert_allclose(depth, np.where(rows > 24, 50 / (rows - 23.5), 0), rtol=1e-4)


def test_looking_straight_down():
    assert draw(CUBE, CAMERA_A.with_pose(vd.look_at((0, 5, 0), (0, 0, 0)))).depth[23, 31] == pytest.approx(4)


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("look", [{}, {"tonemap": "neutral", "exposure": 3, "lighting": "studio"}])
def test_unlit_colours_come_out_as_they_went_in(samples, look):
    greys = np.arange(256, dtype=np.uint8)[None]
    strip = wall(-1, (-128, 128), (-0.5, 0.5), uv=[(0, 1), (1, 1), (1, 0), (0, 0)])
    scene = scene_of(strip, material=vd.Material(unlit=True, base_color_texture=greys))
    frame = draw(scene, vd.Camera.orthographic(np.eye(4), 1, (256, 1)), samples, **look)
    assert_array_equal(frame.rgb, np.dstack([greys] * 3))

    scene = scene_of(wall(-2, x=(-10, 0)), material=vd.Material((0.5, 0.2, 0.05), unlit=True))
    color = draw(scene, samples=samples, background=(1, 1, 1), **look).color
    assert (color[:, :32] == (188, 124, 63, 255)).all()
    assert (color[:, 32:] == 255).all()


def test_edges_keep_their_colour_against_transparency():
    color = draw(
        scene_of(wall(-2, x=(-10, 0.02)), material=vd.Material("#ff8000", unlit=True)), samples=4
    ).color
    alpha = color[..., 3]
    assert (alpha[:, :31] == 255).all()
    assert_allclose(alpha[:, 32], 128, atol=16)
    assert not alpha[:, 34:].any()
    assert (color[alpha > 0, :3] == (255, 128, 0)).all()


def test_anti_aliasing_never_blends_ids_or_depths():
    scene = vd.Scene()
    near, far = scene.add(wall(-2, x=(-10, 0.01))), scene.add(wall(-4))
    frame, is_left = draw(scene, samples=4), np.indices((48, 64))[1] < 32
    assert_array_equal(frame.node_id, np.where(is_left, near.id, far.id))
    assert_allclose(frame.depth, np.where(is_left, 2, 4), atol=1e-4)


def test_large_face_ids_and_perspective_correct_weights():
    behind = np.random.default_rng(0).uniform(1, 2, (3 * 70_000, 3))
    vertices = np.vstack([behind, [(-1, -1, -2), (1, -1, -4), (0, 1, -3)]])
    colors = vd.linear(np.tile(np.eye(3), (70_001, 1)))
    mesh = vd.Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3), colors=colors)
    frame = draw(scene_of(mesh, material=vd.Material(unlit=True)))
    assert frame.face_id[23, 31] == 70_000
    assert frame.depth[23, 31] == pytest.approx(2.9703, abs=1e-4)
    assert_allclose(frame.radiance[23, 31], (0.2574, 0.2277, 0.5149), atol=1e-4)


@pytest.mark.parametrize("normals", [None, np.ones((3, 3))])
def test_normals_of_a_stretched_and_mirrored_node(normals):
    # A light of its own colour from each axis makes a white matt surface show its normal.
    lights = [vd.DirectionalLight(d, color=np.abs(d)) for d in ((1, 0, 0), (0, -1, 0), (0, 0, -1))]
    scene = scene_of(
        vd.Mesh(np.eye(3), [(0, 1, 2)], normals=normals),
        *lights,
        material=vd.Material((1, 1, 1), specular=0, double_sided=False),
        transform=vd.translation((0.5, -0.3, -4)) @ vd.scaling((-2, 1, 1)),
    )
    frame = draw(scene)
    assert frame.depth[23, 31] == pytest.approx(3.6041, abs=1e-4)
    assert_allclose(frame.radiance[23, 31], (1 / 3, 2 / 3, 2 / 3), atol=1e-3)


def test_an_mtl_texture_reaches_the_picture(tmp_path):
    (tmp_path / "maps").mkdir()
    PIL.Image.new("RGB", (1, 1), (200, 100, 50)).save(tmp_path / "maps" / "old oak.png")
    mtl = b"newmtl oak\r\nKd 1 1 1\r\nmap_Kd -s 1 1 1 -clamp on maps\\old oak.png\r\n"
    (tmp_path / "a.mtl").write_bytes(mtl)
    obj = "mtllib a.mtl\nusemtl oak\nv -1 -1 -2\nv 1 -1 -2\nv 0 1 -2\nvt 0 0\nf 1/1 2/1 3/1\n"
    (tmp_path / "a.obj").write_text(obj)
    scene = vd.load(tmp_path / "a.obj")
    (node,) = (node for node in scene.nodes if node.geometry)
    node.material = node.material.replace(unlit=True)
    assert_allclose(draw(scene).color[23, 31], (200, 100, 50, 255), atol=1)


def test_light_units():
    frame = draw(scene_of(wall(-2), vd.PointLight(intensity=4), material=vd.Material(0.5, specular=0)))
    assert_allclose(frame.radiance[[23, 0], [31, 0]], [[0.1591] * 3, [0.07735] * 3], rtol=1e-3)
    assert_array_equal(frame.rgb[[23, 0], [31, 0]], [[111] * 3, [79] * 3])


def test_new_vertices_are_never_stale():
    x, y = np.meshgrid(*[np.linspace(-10, 10, 101)] * 2)
    mesh, scene = grid(np.stack([x, y, 0 * x - 2], -1)), vd.Scene()
    node = scene.add(mesh)
    assert_allclose(draw(scene).depth, 2, atol=1e-4)
    assert_allclose(vd.raycast(scene, (0, 0, 0), (0, 0, -1)).distance, 2, atol=1e-4)
    node.geometry = mesh.with_vertices(mesh.vertices + np.array([7, 0, -1]))
    assert_allclose(draw(scene).depth, 3, atol=1e-4)
    assert_allclose(vd.raycast(scene, (0, 0, 0), (0, 0, -1)).distance, 3, atol=1e-4)
    assert_allclose(draw(mesh).depth, 2, atol=1e-4)
