"""Paths that start from cameras that are not linear."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import veduta as vd
from lenses import CAMERAS, pixel_grid
from shapes import icosphere
from traced import stage, trace

every_camera = pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
WHITE = vd.Material((1, 1, 1), unlit=True)
PANORAMA = vd.Camera.equirectangular(np.eye(4), (128, 64))


def coverage(scene, camera, samples=64, **options):
    return trace(scene, camera, samples, outputs="color", lighting="auto", **options).color[..., 3] / 255


def finely(camera):
    """(H, W, 64, 2): an even grid of places within each pixel."""
    steps = (np.arange(8) - 3.5) / 8
    return pixel_grid(camera)[:, :, None] + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)


def sees(camera):
    """A pixel is empty if its centre is blind, whatever its other samples see."""
    return np.isfinite(camera.rays()[1][..., 0])


def ball_at(camera, pixel, depth, radius):
    placement = vd.translation(camera.unproject(pixel, depth)) @ np.diag([radius] * 3 + [1])
    return stage((icosphere(2), WHITE, placement))


@every_camera
def test_each_sample_goes_through_the_lens(camera):
    scene = ball_at(camera, (46, 15), 3, 1)
    expected = (vd.pick(scene, camera, finely(camera)).face_id >= 0).mean(axis=-1) * sees(camera)
    assert expected.sum() > 30
    assert_allclose(coverage(scene, camera), expected, atol=0.13)


@pytest.mark.parametrize("name", ["folded", "fisheye"])
def test_blind_samples_show_nothing(name):
    camera = CAMERAS[name]
    scene = stage((icosphere(1), WHITE.replace(double_sided=True), np.diag([9, 9, 9, 1])))
    expected = 1 - np.isnan(camera.rays(finely(camera))[1][..., 0]).mean(axis=-1)
    expected *= sees(camera)
    assert expected.min() == 0
    assert_allclose(coverage(scene, camera, aperture=0.1, focus=2), expected, atol=0.13)
    assert not coverage(scene, camera.cropped((-200, 0, -100, 20)), 2).any()


@every_camera
def test_the_depth_of_focus_is_sharp(camera):
    scene = ball_at(camera, (46, 15), 3, 0.4)
    sharp = coverage(scene, camera)
    focused, blurred = (
        abs(coverage(scene, camera, aperture=0.3, focus=focus) - sharp).sum() for focus in (3, 1)
    )
    assert focused < 0.1 * sharp.sum()
    assert blurred > 0.5 * sharp.sum()


@every_camera
@pytest.mark.parametrize("pixel", [(31, 23), (50, 14), (9, 27)])
def test_points_keep_their_area_in_pixels(camera, pixel):
    scene = stage(vd.PointCloud([camera.unproject(pixel, 5)], size=4))
    # As through a linear pinhole, a sphere off the axis is stretched by the secant of its angle.
    cosine = -camera.rays(pixel)[1] @ camera.pose[:3, 2] if camera.model == "pinhole" else 1
    assert coverage(scene, camera).sum() * cosine == pytest.approx(4 * np.pi, rel=0.08)


def test_a_long_line_keeps_its_width_and_its_colours():
    line = vd.Lines([(-50, 0, -1), (50, 0, -1)], [(0, 1)], colors=[(1.0, 0, 0), (0, 0, 1.0)], width=3)
    frame = trace(stage(line), PANORAMA, 64, outputs=("color", "radiance"))
    assert_allclose((frame.color[:, 40:88, 3] / 255).sum(axis=0), 3, rtol=0.06)
    x = np.tan((np.arange(40, 88) - 63.5) * np.pi / 64)
    assert_allclose(frame.radiance[32, 40:88, 2], 0.5 + x / 100, atol=0.005)
