"""The options that let a picture be drawn as OpenGL would draw it."""

import numpy as np
import pytest

import veduta as vd

CAMERA = vd.Camera.orthographic(vd.translation((0, 0, 2)), 8, (8, 8))
CORNERS = np.array([(-4, -4, 0), (4, -4, 0), (4, 4, 0), (-4, 4, 0)], float)
SQUARE = vd.Mesh(CORNERS, [(0, 1, 2, 3)])


def scene_of(geometry, material, transform=None):
    scene = vd.Scene()
    scene.add(geometry, material=material, transform=transform)
    return scene


@pytest.mark.parametrize("samples", [1, 4])
def test_raw_bytes_have_no_curve_and_keep_a_clear_backgrounds_colour(samples):
    scene = scene_of(SQUARE, vd.Material((0.2, 0.8, 0), unlit=True), vd.translation((-4.5, 0, 0)))
    color = vd.render(
        scene, CAMERA, method=vd.Raster(samples), tonemap="raw", background=(0, 0, 0.4, 0)
    ).color
    assert color[4, [0, 7]].tolist() == [[51, 204, 0, 255], [0, 0, 102, 0]]
    if samples == 4:
        np.testing.assert_allclose(color[4, 3], (25.5, 102, 51, 127.5), atol=0.5)


def test_opengls_pattern_takes_depth_from_its_first_sample():
    slope = np.eye(4)
    slope[2, :2] = 0.1, 0.2
    scene, method = scene_of(SQUARE, vd.Material(unlit=True), slope), vd.Raster(pattern="opengl")
    gap = vd.render(scene, CAMERA, method=method).depth - vd.render(scene, CAMERA).depth
    np.testing.assert_allclose(gap, 0.1 / 8 + 0.2 * 3 / 8, atol=1e-5)
    with pytest.raises(ValueError, match="centres"):
        vd.render(scene, CAMERA, method=method, outputs=("color", "position"))


@pytest.mark.parametrize("size", [2, 6])
def test_square_points_fill_their_corners(size):
    cloud = vd.PointCloud([(0, 0, 0)], size=size, shape="square").transformed(vd.rotation((0, 0, 1), 0.5))
    alpha = vd.render(cloud, CAMERA).color[..., 3]
    assert np.array_equal(alpha, np.pad(np.full((size, size), 255), 4 - size // 2))


@vd.shader(unlit=True)
def along_line(surface):
    return surface.uv.x, abs(surface.normal.x), surface.front


def test_lines_interpolate_normals_and_uv():
    ends = [(-4, 0, 0), (4, 0, 0)]
    line = vd.Lines(ends, [(0, 1)], normals=[(1, 0, 1), (1, 0, -1)], uv=[(0, 0), (1, 0)], width=4)
    seen = vd.render(scene_of(line.transformed(np.eye(4)), along_line()), CAMERA, outputs="radiance").radiance
    u = (np.arange(8) + 0.5) / 8
    np.testing.assert_allclose(seen[4].T, [u, 1 / np.hypot(1, 1 - 2 * u), u < 0.5], atol=1e-3)


@vd.shader(unlit=True)
def frame_of_image(surface):
    return 0.5 + 0.25 * (surface.tangent + 0.5 * surface.bitangent)


@pytest.mark.parametrize("down", [-1, 1])
def test_a_shaders_tangents_run_right_and_up_the_image(down):
    mesh = vd.Mesh(CORNERS, [(0, 1, 2, 3)], uv=CORNERS[:, [1, 0]] * (1, down))
    seen = vd.render(scene_of(mesh, frame_of_image()), CAMERA, outputs="radiance").radiance
    np.testing.assert_allclose(seen[3, 5], (0.5 - 0.125 * down, 0.75, 0.5), atol=1e-3)


def test_moved_vertices_may_bring_their_normals():
    moved = SQUARE.with_vertices(2 * CORNERS, normals=CORNERS)
    assert moved.faces is SQUARE.faces and np.array_equal(moved.normals, CORNERS)
    with pytest.raises(ValueError, match="normals"):
        SQUARE.with_vertices(CORNERS, normals=CORNERS[:3])
