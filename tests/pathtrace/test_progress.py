"""Refining, budgets, adaptive sampling, clamping, interruption and bad settings."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from shapes import CAMERA_A, CUBE, OUTPUTS, WHITE, wall
from traced import GREY, SMALL, busy_scene, floor, from_above, stage, trace
from veduta.pathtrace.film import Film
from veduta.render import tracing

ROOM = stage((CUBE, GREY), vd.AreaLight((0, 0.9, -0.5), (0, -1, 0), 8, size=(0.5, 0.5)))


@pytest.fixture(scope="module")
def converged():
    return trace(ROOM, SMALL, 8192, seed=99).radiance


def test_frames_get_better_and_the_last_is_renders(converged):
    refinement = vd.refine(ROOM, SMALL, method=vd.PathTracer(100), outputs=OUTPUTS)
    frames, counts = zip(*((frame, refinement.samples) for frame in refinement), strict=True)
    assert counts == (1, 2, 4, 8, 16, 32, 64, 100)
    assert [frame.stats.paths for frame in frames] == [count * 16 * 12 for count in counts]
    errors = [np.square(frame.radiance - converged).mean() for frame in frames]
    assert errors[0] > 4 * errors[3] > 16 * errors[6]
    whole = vd.render(ROOM, SMALL, method=vd.PathTracer(100), outputs=OUTPUTS)
    for name in OUTPUTS:
        assert_array_equal(getattr(frames[-1], name), getattr(whole, name))
    assert list(refinement) == []


def test_without_shading_there_is_one_frame():
    refinement = vd.refine(ROOM, SMALL, outputs="depth")
    (frame,) = refinement
    assert_allclose(frame.depth, 1, atol=1e-4)
    assert_array_equal(refinement.frame().depth, frame.depth)


def test_later_changes_to_the_scene_do_not_show():
    scene = stage((wall(-2), GREY), ambient=1)
    refinement = vd.refine(scene, SMALL, outputs="radiance")
    next(refinement)
    scene.add(wall(-1), material=WHITE)
    scene.environment = None
    refinement.finish()
    assert_allclose(refinement.frame().radiance, 0.5, rtol=0.01)


def test_before_any_sample_there_is_the_background():
    assert (vd.refine(ROOM, SMALL, background="#336699").frame().color == (51, 102, 153, 255)).all()


def test_work_goes_on_after_ctrl_c(monkeypatch):
    refinement = vd.refine(
        ROOM, size=(400, 300), camera=CAMERA_A, method=vd.PathTracer(8), outputs="radiance"
    )
    while refinement.samples < 4:
        next(refinement)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("veduta.pathtrace.waiting._POLL_SECONDS", 0.002)
        patch.setattr(tracing.Bar, "show", interrupt)
        refinement.finish()
    assert refinement.samples == 4
    assert refinement.frame().radiance.mean() > 0
    refinement.finish()
    frame = refinement.frame()
    assert frame.stats.paths == 8 * 400 * 300
    assert_allclose(frame.radiance, trace(ROOM, samples=8, size=(400, 300)).radiance, rtol=1e-4)


def test_a_time_budget_ends_the_work_but_leaves_no_pixel_out():
    assert trace(ROOM, samples=None, seconds=1e-9).stats.paths == 64 * 48
    stats = trace(ROOM, samples=1 << 24, seconds=0.2).stats
    assert stats.seconds["trace"] >= 0.2
    assert 64 * 48 <= stats.paths < 64 * 48 << 24
    assert trace(ROOM, samples=4, seconds=1000).stats.paths == 4 * 64 * 48


@pytest.mark.parametrize("noise", [0.05, 0.02])
def test_a_noise_target_is_met(converged, noise):
    refinement = vd.refine(ROOM, SMALL, method=vd.PathTracer(noise=noise), outputs="radiance")
    refinement.finish()
    error = (refinement.frame().radiance - converged) / np.maximum(converged, 0.05)
    assert noise / 4 < np.sqrt(np.square(error).mean()) < noise
    assert noise / 2 < refinement.noise.max() <= noise


def test_samples_go_where_the_noise_is():
    scene = ROOM.copy()
    scene.add(wall(-0.5, (-1, 0), (-1, 1)), material=vd.Material(0.1, unlit=True))
    refinement = vd.refine(scene, CAMERA_A, method=vd.PathTracer(noise=0.03))
    refinement.finish()
    assert refinement.samples > 128
    assert refinement.frame().stats.paths <= (32 + refinement.samples) * 32 * 48


@pytest.mark.parametrize("kind", ["unlit", "glowing"])
def test_a_fine_pattern_counts_as_noise_even_if_only_its_hue_varies(kind):
    image = vd.Image(np.eye(3, dtype=np.uint8)[np.random.default_rng(0).integers(0, 2, (512, 512))] * 255)
    texture = vd.Texture(image)
    material = (
        vd.Material(1, unlit=True, base_color_texture=texture)
        if kind == "unlit"
        else vd.Material.emitter(1, 1).replace(emissive_texture=texture)
    )
    scene = stage((floor(0, 1, uv=[(0, 0), (1, 0), (1, 1), (0, 1)]), material))
    first, second = (trace(scene, from_above(1, 1.9, 8), None, noise=0.02, seed=seed) for seed in (1, 2))
    assert first.stats.paths > 8 * 8 * 256
    assert (first.radiance - second.radiance).std() < 0.02


def test_only_the_pixels_that_are_still_sampled_are_judged(monkeypatch):
    judged, judge = [], Film._noise_of
    monkeypatch.setattr(
        Film, "_noise_of", lambda film, pixels: judged.append(len(pixels)) or judge(film, pixels)
    )
    scene = stage(
        (wall(-2), vd.Material(0.5, unlit=True)), (wall(-1, (0.03, 0.1), (0.03, 0.1)), GREY), ambient=1
    )
    trace(scene, CAMERA_A, 256, noise=0.001)
    assert judged == [64 * 48] + [8 * 8] * 7


def test_an_even_unlit_colour_has_no_noise():
    refinement = vd.refine(stage((wall(-2), vd.Material((0.9, 0.2, 0), unlit=True))), SMALL, exposure=3)
    refinement.finish()
    assert refinement.noise.max() < 1e-3


def test_the_grounds_shadow_counts_as_noise():
    scene = stage((floor(1, 1), GREY), ambient=1)
    alpha = trace(scene, from_above(0.5, 0.01, 8), None, noise=0.01, ground=0.0).color[..., 3] / 255
    assert alpha.std() < 0.01 < 0.5 < alpha.mean()


def test_clamping_holds_each_sample_after_exposure():
    scene = stage((wall(-2), vd.Material.emitter((1, 0.5, 0), 100)))
    assert_allclose(trace(scene, SMALL).radiance[0, 0], (100, 50, 0))
    assert_allclose(trace(scene, SMALL, clamp=10, exposure=2).radiance[0, 0], (5, 2.5, 0), rtol=1e-5)
    assert_array_equal(trace(ROOM, SMALL, clamp=1e6).radiance, trace(ROOM, SMALL).radiance)


def test_memory_does_not_grow_with_the_samples():
    def peak(samples):
        tracemalloc.start()
        try:
            trace(scene, camera, samples)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    scene = busy_scene()
    camera = vd.Camera.fit(scene, (16, 12))
    peak(1)
    assert peak(4096) < peak(1) + 200_000


def test_the_bar_is_one_line_and_only_if_asked(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    trace(ROOM, SMALL)
    assert not capsys.readouterr().err
    list(vd.refine(ROOM, SMALL, method=vd.PathTracer(progress=True)))
    shown = capsys.readouterr().err
    assert "100%" in shown
    assert shown.count("\n") == 1


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "samples": [0, -1, 1.5, "many", 1 << 25],
        "bounces": [-1, 0.5],
        "denoise": ["yes"],
        "seed": [0.5, None],
        "seconds": [0, -1, np.nan],
        "noise": [0, -0.1],
        "clamp": [0, np.nan],
        "aperture": [-1, np.inf],
        "focus": [0, -2],
    }.items(),
)
def test_bad_settings_are_named(name, values):
    for value in values:
        with pytest.raises((TypeError, ValueError), match=name):
            vd.PathTracer(**{name: value})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "raster"}, "method"),
        ({"method": vd.Raster()}, "method"),
        ({"camera": [SMALL]}, "camera"),
        ({"outputs": "colour"}, "outputs"),
        ({"lighting": "on"}, "lighting"),
    ],
)
def test_refine_checks_its_arguments_at_once(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        vd.refine(ROOM, **options)


def test_colour_alone_rasterizes_nothing():
    ball, method = vd.modeling.sphere(1), vd.PathTracer(samples=2)
    alone, both = (
        vd.render(ball, size=(24, 16), method=method, outputs=names)
        for names in ("color", ("color", "depth"))
    )
    assert np.array_equal(alone.color, both.color)
    assert alone.stats.paths == both.stats.paths == 2 * 24 * 16
    assert alone.stats.triangles_drawn == 0 < both.stats.triangles_drawn
    assert alone.stats.seconds["draw"] == 0 < alone.stats.seconds["trace"]
