"""Masked and blended surfaces, against compositing by hand."""

import numpy as np
import pytest

import reference
import veduta as vd
from shapes import CAMERA_A, crowd, draw, quad, wall


def glass(*rgba, **options):
    return vd.Material(rgba, unlit=True, **options)


def scene_with(*pairs):
    scene = vd.Scene()
    for mesh, material in pairs:
        scene.add(mesh, material=material)
    return scene


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("step", [1, -1])
def test_c10_crossing_sheets_in_either_order(samples, step):
    def sheet(slope):
        return quad([(x, y, -3 + slope * x) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))])

    sheets = [(sheet(1), glass(1, 0, 0, 0.5)), (sheet(-1), glass(0, 0, 1, 0.5))]
    color = draw(scene_with(*sheets[::step]), samples=samples, background="#ffffff").color
    np.testing.assert_allclose(color[23, [40, 23]], [(225, 137, 188, 255), (188, 137, 225, 255)], atol=1)


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("outputs", [("color", "depth", "node_id"), ("depth", "node_id")])
def test_c11_cut_out_texels_leave_no_depth_or_id(samples, outputs):
    cutout = glass(
        1, 1, 1, 1, alpha_mode="mask", base_color_texture=np.uint8([[(255, 0, 0, 0), (255, 0, 0, 255)]])
    )
    square = wall(-2, (-1, 1), (-1, 1), uv=[(0, 1), (1, 1), (1, 0), (0, 0)])
    frame = draw(
        scene_with((square, cutout), (wall(-4), glass(0, 1, 0, 1))), samples=samples, outputs=outputs
    )
    assert frame.node_id[23, [20, 43]].tolist() == [1, 0]
    np.testing.assert_allclose(frame.depth[23, [20, 43]], [4, 2], rtol=1e-5)
    if "color" in outputs:
        assert frame.color[23, [20, 43]].tolist() == [[0, 255, 0, 255], [255, 0, 0, 255]]


@pytest.mark.parametrize("samples", [1, 4])
def test_c13_a_shared_edge_is_drawn_once(samples):
    scene = scene_with((wall(-2, (-0.4, 0.4), (-0.4, 0.4)), glass(1, 1, 1, 0.5)))
    expected = np.zeros((48, 64))
    expected[14:34, 22:42] = 128
    np.testing.assert_array_equal(draw(scene, samples=samples).color[..., 3], expected)


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("count", [3, 8, 9, 50])
def test_any_number_of_layers_in_any_order(count, samples):
    rng = np.random.default_rng(count)
    colors, depths = rng.random((count, 4)) * (1, 1, 1, 0.2), rng.uniform(2, 5, count)
    pairs = [(wall(-depth), glass(*color)) for color, depth in zip(colors, depths, strict=True)]
    frame = draw(scene_with(*pairs, (wall(-4.5), glass(0.2, 0.4, 0.6, 1))), samples=samples)
    expected = np.array([0.2, 0.4, 0.6])
    for color in colors[depths < 4.5][np.argsort(-depths[depths < 4.5])]:
        expected += (color[:3] - expected) * color[3]
    np.testing.assert_allclose(frame.radiance, np.broadcast_to(expected, (48, 64, 3)), rtol=1e-5)
    assert (frame.node_id == depths.argmin()).all()


@pytest.mark.parametrize("samples", [1, 4])
def test_passes_over_tilted_sheets_miss_none_and_repeat_none(samples):
    rng, count, alpha = np.random.default_rng(0), 150, 0.01
    corners = np.array([(-3, -3), (3, -3), (3, 3), (-3, 3)])
    depths = np.repeat(rng.uniform(3, 4, count // 3), 3)  # equal ones, which passes must split
    scene = vd.Scene()
    for depth, slope in zip(
        depths, rng.normal(0, 0.1, (count, 2)) * rng.integers(2, size=(count, 1)), strict=True
    ):
        scene.add(quad(np.column_stack([corners, corners @ slope - depth])), material=glass(1, 1, 1, alpha))
    camera = vd.Camera.orthographic(np.eye(4), 2, (70, 40))
    frame = draw(scene, camera, samples, outputs=("radiance", "depth"))
    np.testing.assert_allclose(frame.radiance, 1 - (1 - alpha) ** count, rtol=1e-4)


def test_coincident_layers_stack_in_the_order_added_and_show_on_an_opaque_surface():
    tilted = quad([(-9, -9, -2), (9, -9, -5), (9, 9, -6), (-9, 9, -3)])
    layers = [(tilted, glass(i % 2, 0, 0, 0.5)) for i in range(12)]
    frame = draw(scene_with(*layers, (tilted, glass(0, 1, 0, 1))))
    np.testing.assert_allclose(frame.radiance[10:40, 10:50, 0], 2 / 3 * (1 - 0.25**6), rtol=1e-5)


def test_vertex_alpha_and_opaque_mode():
    faint = wall(-2, colors=vd.linear([(1, 1, 1, 0.25)] * 4))
    assert (draw(scene_with((faint, glass(1, 1, 1, 1, alpha_mode="blend")))).color[..., 3] == 64).all()
    assert (draw(scene_with((faint, glass(1, 1, 1, 0.5, alpha_mode="opaque")))).color[..., 3] == 255).all()


def test_a_mask_that_keeps_everything_looks_opaque():
    camera = vd.Camera.perspective(vd.look_at((1, 1, 2), (0, 0, 0)), 1.5, CAMERA_A.size)
    opaque, masked = (crowd(60, [vd.Material(alpha_mode=mode)]) for mode in ("opaque", "mask"))
    frames = [draw(scene, camera, samples=4, lighting="studio") for scene in (opaque, masked)]
    np.testing.assert_allclose(frames[1].color, frames[0].color, atol=1)
    reference.assert_matches(frames[1], masked)


def ribs(count, rng):
    """Steep sheets that all cross within each block's range of depth, and their depths at each pixel."""
    corners, camera = (
        np.array([(-3, -3), (3, -3), (3, 3), (-3, 3)]),
        vd.Camera.orthographic(np.eye(4), 2, (9, 6)),
    )
    depths, slopes = rng.uniform(10, 10.01, count), rng.uniform(0.5, 2, (count, 2))
    sheets = [quad(np.column_stack([corners, corners @ s - d])) for s, d in zip(slopes, depths, strict=True)]
    places = camera.unproject(np.dstack(np.meshgrid(np.arange(9.0), np.arange(6.0))), 1.0)[..., :2]
    return sheets, camera, depths - places @ slopes.T


@pytest.mark.parametrize("count", [17, 100, 1100])
def test_crossing_sheets_are_sorted_for_each_pixel(count):
    rng = np.random.default_rng(count)
    (sheets, camera, depths), colors, alpha = ribs(count, rng), rng.random((count, 3)), 2 / count
    scene = scene_with(*((sheet, glass(*color, alpha)) for sheet, color in zip(sheets, colors, strict=True)))
    weights = alpha * (1 - alpha) ** np.arange(count)
    expected = np.einsum("n,yxnc->yxc", weights, colors[depths.argsort(axis=-1)])
    # Two that rounding exchanges move a colour by up to alpha².
    np.testing.assert_allclose(draw(scene, camera).radiance, expected, atol=3e-5)


def test_sheets_at_one_range_of_depth_are_drawn_only_a_few_times():
    sheets, camera, _ = ribs(1000, np.random.default_rng(0))
    material = glass(1, 1, 1, 0.001)
    frame = draw(scene_with(*((sheet, material) for sheet in sheets)), camera, outputs="radiance")
    np.testing.assert_allclose(frame.radiance, 1 - 0.999**1000, rtol=1e-3)
    assert frame.stats.triangles_drawn <= 10 * frame.stats.triangles


@pytest.mark.parametrize("count", [6, 7, 8, 23])
def test_segments_blend_once_where_they_join_at_the_end_of_a_pass(count):
    bend = vd.Lines([(-1, -1, -4), (0, 0, -4), (1, -1, -4)], [(0, 1), (1, 2)], width=9)
    clear = [(wall(-2 - i / 100), glass(0, 0, 0, 1e-5)) for i in range(count)]
    scene = scene_with(*clear, (bend, glass(1, 0, 0, 0.5)), (wall(-5), glass(0, 1, 0, 0.5)))
    red, green, _ = draw(scene).radiance.T
    assert red.max() == pytest.approx(0.5, abs=1e-3)
    np.testing.assert_allclose(green, (1 - red) / 2, atol=1e-3)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("count", [12, 40, 90])
def test_a_stack_of_sheets_in_one_mesh_is_sorted_from_either_side(count, side):
    sheet, colors = wall(0), np.random.default_rng(count).random((count, 3))
    stack = vd.Mesh(
        np.concatenate([sheet.vertices - (0, 0, 3 + side * i / count) for i in range(count)]),
        np.concatenate([sheet.faces + 4 * i for i in range(count)]),
        colors=vd.linear(colors.repeat(4, axis=0)),
    )
    expected = 0.05 * 0.95 ** np.arange(count) @ colors[::side]
    frame = draw(scene_with((stack, glass(1, 1, 1, 0.05))))
    np.testing.assert_allclose(frame.radiance, np.broadcast_to(expected, (48, 64, 3)), rtol=2e-3)
