"""Depth of field, the ground, denoising, and the choice of lighting."""

import math
import runpy
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import veduta as vd
from shapes import CAMERA_A, CUBE, WHITE, draw, icosphere, wall
from traced import GREY, SMALL, floor, from_above, stage, trace
from veduta.render.shadows.ground import resting_height

EDGE = stage((wall(-2, x=(-10, 0)), WHITE))


@pytest.mark.parametrize("focus", [1, 4, 1e9])
@pytest.mark.parametrize("camera", [CAMERA_A, vd.Camera.orthographic(np.eye(4), 48 / 25, (64, 48))])
def test_an_edge_blurs_by_the_circle_of_confusion(camera, focus):
    radius = 25 * 0.2 * abs(1 - 2 / focus)  # in pixels
    x = np.clip((np.arange(64) - 31.5) / radius, -1, 1)
    expected = (np.arccos(x) - x * np.sqrt(1 - x * x)) / np.pi
    frame = trace(EDGE, camera, 64, aperture=0.2, focus=focus)
    assert_allclose(frame.color[..., 3].mean(axis=0) / 255, expected, atol=0.015)
    assert_array_equal(frame.depth, draw(EDGE, camera).depth)


@pytest.mark.parametrize("focus", [2, None])
def test_what_is_in_focus_is_sharp(focus):
    assert (trace(EDGE, aperture=0.2, focus=focus).color[..., 3] == np.repeat([255, 0], 32)).all()


def test_the_environment_behind_is_out_of_focus_too():
    scene = stage(ambient=np.repeat([[0, 255]], 256, axis=1).repeat(256, axis=0).astype(np.uint8))
    sharp, soft = (
        trace(scene, background="environment", aperture=aperture, focus=1).radiance[..., 0].mean(axis=0)
        for aperture in (0, 0.2)
    )
    assert abs(sharp[36] - sharp[27]) > 0.99
    assert 0.3 < abs(soft[36] - soft[27]) < 0.7


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_the_ground_shows_only_the_share_of_light_that_is_hidden(scale):
    suns = vd.DirectionalLight((1, -1, 0), 3), vd.DirectionalLight((-1, -1, 0), 1)
    scene, camera = (
        stage((floor(1, 0.5), GREY, vd.scaling(scale)), *suns),
        from_above(scale / 2, 4 * scale, 8),
    )
    expected = np.zeros((8, 8, 4))
    expected[3:5, 5:7, 3], expected[3:5, 1:3, 3] = 191, 64
    frame = trace(scene, camera, 256, ground=0.0)
    assert_allclose(frame.color, expected, atol=2)
    assert not frame.depth.any() and (frame.node_id == -1).all()
    over_white = trace(scene, camera, 256, ground=0.0, background=(1, 1, 1))
    assert_allclose(over_white.radiance[..., 0], 1 - expected[..., 3] / 255, atol=0.01)


def test_under_a_sky_that_share_is_the_view_factor():
    alpha = trace(stage((floor(1, 0.5), GREY), ambient=1), from_above(0.5, 1, 16), 256, ground=0.0).color[
        ..., 3
    ]
    assert alpha.mean() / 255 == pytest.approx(0.1998, rel=0.02)


def test_the_ground_leaves_the_object_as_it_is_and_does_not_show_from_below():
    scene = stage((CUBE, GREY), ambient=1)
    above, below = (vd.Camera.fit(scene, (32, 24), elevation=angle) for angle in (0.6, -0.6))
    bare, grounded = trace(scene, above), trace(scene, above, ground=True)
    assert_allclose(grounded.radiance, bare.radiance, atol=1e-6)
    assert grounded.color[bare.color[..., 3] == 0, 3].max() > 40
    assert_array_equal(trace(scene, below, ground=True).color, trace(scene, below).color)


@pytest.mark.parametrize("copies", [1, 9])
@pytest.mark.parametrize("ambient", [None, 1e-4])
def test_emitters_cast_no_shadow_on_the_ground_in_their_own_light(copies, ambient):
    lamps = [
        (CUBE.transformed(vd.translation((0, 3 + 3 * i, 0))), vd.Material.emitter(1, 50))
        for i in range(copies)
    ]
    scene, camera = stage(*lamps, ambient=ambient), from_above(0.1, 12, 12)
    assert trace(scene, camera, 64, ground=0.0).color[..., 3].max() <= 1
    scene.add(floor(0.2, 1.5), material=GREY)
    alpha = trace(scene, camera, 64, ground=0.0).color[..., 3]
    assert alpha[5:7, 5:7].min() > 250
    assert alpha[0].max() <= 1


@pytest.mark.parametrize("scale", [1, 3])
def test_the_ground_and_a_fitted_camera_leave_room_for_spheres(scale):
    cloud = vd.PointCloud([(0, 0, 0), (1, 0.5, 0)], size=[1, 4], units="world")
    scene = stage((cloud, GREY, np.diag([scale, 1, 1, 1])), ambient=1)
    assert_allclose(resting_height(scene), 0.5 - 2 * scale, atol=0.01)
    assert_allclose(scene.bounds, [(0, 0, 0), (scale, 0.5, 0)])
    rows, columns = trace(scene, vd.Camera.fit(scene, (60, 60))).color[..., 3].nonzero()
    assert 0 < min(rows.min(), columns.min()) <= 4
    assert 55 <= max(rows.max(), columns.max()) < 59


def test_the_ground_follows_the_scenes_up():
    scene = vd.Scene(up=(0, 0, 1))
    scene.add(wall(1, (-0.5, 0.5), (-0.5, 0.5)))
    scene.add(vd.DirectionalLight((0, 0, -1)))
    camera = vd.Camera.orthographic(vd.translation((0, 0, 0.5)), 2, (4, 4))
    assert_allclose(trace(scene, camera, ground=0.0).color[..., 3], np.pad([[255] * 2] * 2, 1), atol=1)


def test_a_distant_camera_sees_the_same_with_a_ground():
    scene = stage((icosphere(2), GREY), ambient=1)
    far, near = (vd.Camera.orthographic(vd.look_at((d, d, d), (0, 0, 0)), 4, (24, 24)) for d in (1e7, 9))
    first, second = (trace(scene, each, 64, ground=True).color[..., 3].astype(int) for each in (far, near))
    assert np.abs(first - second).mean() < 1


@pytest.fixture
def denoiser():
    pytest.importorskip("mitsuba_oidn")


@pytest.mark.parametrize("brightness", [1, 1e-4, 1e4])
def test_denoising_takes_most_of_the_error_away(denoiser, brightness):
    scene = stage((CUBE, GREY), vd.AreaLight((0, 0.9, -0.5), (0, -1, 0), 8 * brightness, size=(0.5, 0.5)))
    truth, noisy, smooth = (
        trace(scene, samples=samples, denoise=denoise, exposure=1 / brightness).radiance
        for samples, denoise in ((256, False), (4, False), (4, True))
    )
    assert np.square(smooth - truth).mean() < np.square(noisy - truth).mean() / 5
    assert smooth.mean() == pytest.approx(truth.mean(), rel=0.03)


def test_denoising_keeps_textures_outlines_and_unlit_colours(denoiser):
    speckles = vd.Texture(np.random.default_rng(0).uniform(0.3, 1, (24, 16, 3)), filter="nearest")
    left = wall(-2, (-1.28, 0), (-0.96, 0.96), uv=[(0, 1), (1, 1), (1, 0), (0, 0)])
    scene = stage((left, vd.Material(base_color_texture=speckles, specular=0)), ambient=1)
    scene.add(wall(-2, (0, 0.5)), material=vd.Material("#336699", unlit=True))
    plain, smooth = trace(scene), trace(scene, denoise=True)
    assert_array_equal(smooth.color[:, 32:], plain.color[:, 32:])
    assert np.abs(smooth.radiance - plain.radiance)[:, :32].mean() < 0.1 * plain.radiance[:, :32].std()


def test_denoising_smooths_the_grounds_shadow(denoiser):
    scene, camera = stage((floor(1, 0.5), GREY), ambient=1), from_above(0.5, 0.1, 32)
    noisy, smooth = (
        trace(scene, camera, 4, ground=0.0, denoise=each).color[..., 3] for each in (False, True)
    )
    assert smooth.std() < noisy.std() / 4
    assert smooth.mean() == pytest.approx(noisy.mean(), rel=0.08)


@pytest.mark.parametrize("scene", [vd.Scene(), stage((wall(-2), WHITE))], ids=["empty", "unlit"])
def test_denoising_with_nothing_to_do(denoiser, scene):
    assert_array_equal(trace(scene, size=(3, 1), denoise=True).color, trace(scene, size=(3, 1)).color)


def test_a_missing_denoiser_is_named_before_the_work(monkeypatch):
    monkeypatch.setitem(sys.modules, "mitsuba_oidn", None)
    with pytest.raises(ImportError, match=r"pip install 'veduta\[denoise\]'"):
        vd.refine(CUBE, method=vd.PathTracer(denoise=True))


def test_the_example_makes_the_picture_in_the_manual(tmp_path, monkeypatch):
    root, hasty = Path(__file__).parents[2], vd.PathTracer(8)
    monkeypatch.setattr(vd, "PathTracer", lambda **_: hasty)
    monkeypatch.setattr(sys, "argv", ["glass", str(tmp_path / "made.png")])
    runpy.run_path(root / "examples" / "glass.py")
    made, shown = (
        np.asarray(Image.open(p).reduce(10), int) for p in (sys.argv[1], root / "docs/images/glass.png")
    )
    assert np.abs(made - shown).mean() < 4


def test_a_scene_in_which_nothing_shines_is_black_with_a_warning():
    with pytest.warns(UserWarning, match="nothing in the scene shines") as caught:
        frame = trace(wall(-2), SMALL)
    assert caught[0].filename.endswith("traced.py")
    assert (frame.color == (0, 0, 0, 255)).all()
    with warnings.catch_warnings(action="error"):
        assert trace(wall(-2), SMALL, lighting="auto").radiance.min() > 0.1
        assert trace(CUBE, SMALL, lighting="auto").radiance.min() > 0.01  # from inside


def test_the_studio_is_about_as_bright_as_when_rasterized():
    scene = stage((icosphere(3, smooth=True), None))
    camera = vd.Camera.fit(scene, (32, 32))
    traced, drawn = trace(scene, camera, lighting="studio"), draw(scene, camera, 4, lighting="studio")
    assert math.isclose(traced.radiance.mean(), drawn.radiance.mean(), rel_tol=0.05)


@pytest.mark.parametrize(
    ("name", "lighting"),
    [
        ("obj/cornell/CornellBox-Original.obj", "scene"),
        ("bench/staircase.glb", "scene"),
        ("bench/DamagedHelmet.glb", "studio"),
    ],
)
def test_auto_leaves_a_scene_to_its_lamps_but_not_to_its_glowing_parts(corpus, name, lighting):
    scene = vd.load(corpus / name)
    camera = scene.cameras[0] if scene.cameras else None
    auto, chosen = (trace(scene, camera, 2, size=(32, 32), lighting=each) for each in ("auto", lighting))
    assert auto.radiance.any()
    assert_array_equal(auto.radiance, chosen.radiance)
