"""`render` and `Frame`: arguments, outputs, backgrounds, tone mapping and stats."""

import itertools

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from reference import to_levels, to_linear
from shapes import CAMERA_A, CUBE, OUTPUTS, WHITE, crowd, draw, icosphere, scene_of, wall

SCENE = crowd(20, [None, vd.Phong(), WHITE, vd.Material(metallic=1)], (CUBE, icosphere(2), CUBE))
VIEWS = [vd.Camera.fit(SCENE, (83, 61), azimuth=azimuth) for azimuth in (0, 1, 2)]


@pytest.mark.parametrize("material", [None, vd.Material(metallic=1, roughness=0.1), vd.Phong()])
def test_the_defaults_frame_and_light_a_model(material):
    frame = vd.render(scene_of(icosphere(2), material=material))
    assert (frame.outputs, frame.color.shape, frame.depth.shape) == (
        OUTPUTS[:3:2],
        (768, 1024, 4),
        (768, 1024),
    )
    alpha = frame.color[..., 3]
    assert set(np.unique(alpha)) == {0, 64, 128, 191, 255}
    assert not alpha[[0, -1]].any()
    assert (alpha > 0).mean() > 0.25
    assert 90 < frame.rgb[alpha == 255].mean() < 230


@pytest.mark.parametrize("samples", [1, 4])
def test_an_output_does_not_depend_on_the_others(samples):
    everything = draw(SCENE, VIEWS[0], samples, lighting="studio")
    for names in itertools.chain(*(itertools.combinations(OUTPUTS[::-1], count) for count in range(1, 5))):
        frame = draw(SCENE, VIEWS[0], samples, lighting="studio", outputs=names)
        for name in names:
            assert_array_equal(getattr(frame, name), getattr(everything, name), err_msg=f"{name} of {names}")


def test_depth_and_ids_do_not_depend_on_anti_aliasing():
    one, four = draw(SCENE, VIEWS[0], 1), draw(SCENE, VIEWS[0], 4)
    for name in "depth", "node_id", "face_id":
        assert_array_equal(getattr(one, name), getattr(four, name))


def test_a_list_of_cameras_stacks_the_views():
    stack = draw(SCENE, VIEWS, lighting="studio")
    for (view, camera), name in itertools.product(enumerate(VIEWS), OUTPUTS):
        alone = getattr(draw(SCENE, camera, lighting="studio"), name)
        assert_array_equal(getattr(stack, name)[view], alone)
        assert_array_equal(getattr(stack[view], name), alone)
    assert stack[1].camera is VIEWS[1]
    assert stack.stats.nodes == 3 * stack[0].stats.nodes == 60
    assert draw(SCENE, [CAMERA_A, VIEWS[0]], size=(9, 5)).rgb.shape == (2, 5, 9, 3)


def test_indexing_a_stack():
    stack = draw(SCENE, VIEWS)
    assert (stack[1:].camera, stack[1:].stats.nodes) == (tuple(VIEWS[1:]), 40)
    assert_array_equal(stack[::-2].depth, stack.depth[[2, 0]])
    assert [view.camera for view in stack] == VIEWS
    assert stack[np.int64(-1)].camera is VIEWS[2]
    assert stack[True].depth.shape == (61, 83)
    with pytest.raises(IndexError, match="3 views, so it has no view -4"):
        stack[-4]
    for index in ("color", [0, 1], 1.0, None):
        with pytest.raises(TypeError, match="a frame's index must be an integer"):
            stack[index]


def test_frames_own_their_arrays():
    first = draw(wall(-2))
    draw(wall(-3)).depth[:] = 7
    assert_allclose(first.depth, 2)


def test_changes_to_a_scene_show_in_the_next_frame():
    scene = vd.Scene()
    group = scene.add()
    near, far = scene.add(wall(-2, x=(-10, 0)), parent=group), scene.add(wall(-4), material=WHITE)
    assert_array_equal(draw(scene).mask(group), np.indices((48, 64))[1] < 32)
    near.material = vd.Material((1, 0, 0), unlit=True)
    assert tuple(draw(scene).rgb[0, 0]) == (255, 0, 0)
    group.transform = vd.translation((0, 0, -1))
    assert draw(scene).depth[0, 0] == pytest.approx(3)
    group.visible = False
    assert draw(scene).mask(far).all()
    group.visible = True
    scene.remove(group)
    assert (draw(scene).node_id == far.id).all()


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("scene", [vd.Scene(), vd.Mesh(np.eye(3), np.zeros((0, 3), int)), wall(2)])
def test_nothing_in_view_is_background(scene, samples):
    frame = draw(scene, samples=samples)
    assert not (frame.color.any() or frame.radiance.any() or frame.depth.any())
    assert (frame.node_id == -1).all() and (frame.face_id == -1).all() and (frame.rgb == 255).all()
    frame = draw(scene, samples=samples, background="#4080c0", tonemap="neutral", exposure=5)
    assert (frame.color == (0x40, 0x80, 0xC0, 255)).all()
    assert_allclose(frame.radiance - to_linear(np.array([0x40, 0x80, 0xC0]) / 255), 0, atol=1e-6)


def test_an_empty_scene_needs_no_camera():
    assert_array_equal(vd.render(vd.Scene(), size=(5, 3)).color, np.zeros((3, 5, 4)))


@pytest.mark.parametrize("alpha", [1, 0.5])
def test_an_edge_blends_with_the_background_in_linear_light(alpha):
    scene = scene_of(wall(-2, x=(-10, 0.02)), material=vd.Material((1, 0, 0), unlit=True))
    color = draw(scene, samples=4, background=(0, 0, 1, alpha)).color
    assert_allclose(
        color[9, 32], (*to_levels(np.array([1, 0, alpha]) / (1 + alpha)), 127.5 * (1 + alpha)), atol=0.6
    )
    assert_allclose(color[9, 40], (0, 0, 255, 255 * alpha), atol=0.6)


def glow(radiance, **options):
    scene = scene_of(wall(-2), material=vd.Material(0, emissive=radiance))
    return draw(scene, size=(1, 1), **options).rgb[0, 0].astype(int)


def test_neutral_gives_back_base_colours_under_white_light():
    for color in np.random.default_rng(0).uniform(0.04, 0.76, (30, 3)):
        assert_allclose(glow(color + 0.04, tonemap="neutral"), to_levels(color), atol=0.6)


def test_neutral_rises_steadily_to_white():
    greys = np.array([glow(level, tonemap="neutral") for level in (0, *np.geomspace(1e-3, 1e3, 80), 1e30)])
    assert (greys == greys[:, :1]).all() and (np.diff(greys[:, 0]) >= 0).all()
    assert (greys[0, 0], greys[-1, 0]) == (0, 255)
    assert glow(1, tonemap="neutral")[0] == round(float(to_levels(1 - 0.24**2 / (0.96 + 0.24 - 0.76))))
    assert glow(0.04, tonemap="neutral")[0] == round(float(to_levels(0.04**2 / 0.16)))


def test_neutral_keeps_the_hue_of_bright_colours_as_they_pale():
    saturations = []
    for gain in 1, 2, 5, 20:
        red, green, blue = to_linear(glow(gain * np.array([1, 0.4, 0.1]), tonemap="neutral") / 255)
        assert (green - blue) / (red - blue) == pytest.approx(1 / 3, abs=0.03)
        saturations.append(1 - blue / red)
    assert (np.diff(saturations) < 0).all()


def test_exposure_scales_colour_but_not_radiance():
    assert_allclose(glow((0.1, 0.2, 0.7), exposure=2), to_levels([0.2, 0.4, 1]), atol=0.6)
    assert_array_equal(glow(0.5, exposure=4, tonemap="neutral"), glow(2, tonemap="neutral"))
    scene = scene_of(wall(-2), material=vd.Material(0, emissive=3))
    scene.exposure = 0.1
    assert_allclose(draw(scene).rgb, to_levels(0.3), atol=0.6)
    assert_allclose(draw(scene, exposure=0.2).rgb, to_levels(0.6), atol=0.6)
    assert_allclose(draw(scene).radiance, 3)


def test_stats_count_each_stage():
    scene = scene_of(wall(-2, (-1, 1), (-0.5, 0.5)), wall(5), vd.PointLight())
    scene.add(icosphere(3), transform=vd.translation((2.6, 0, -4)))
    scene.add(CUBE).visible = False
    stats = draw(scene).stats
    assert (stats.nodes, stats.nodes_in_view, stats.triangles, stats.clusters_clipped) == (3, 2, 1284, 0)
    assert 1 < stats.clusters_in_view < stats.clusters
    assert 0 < stats.visits_drawn <= stats.visits
    assert stats.triangles_drawn >= len(np.unique(draw(scene).face_id)) - 1
    assert list(stats.seconds) == ["prepare", "cull", "bin", "draw"]
    assert draw(CUBE).stats.clusters_clipped == 1


def test_saving(tmp_path):
    frame = vd.render(CUBE, size=(40, 30))
    frame.save(tmp_path / "a.png")
    assert_array_equal(PIL.Image.open(tmp_path / "a.png"), frame.color)
    with pytest.raises(ValueError, match="3 views"):
        draw(CUBE, VIEWS).save(tmp_path / "b.png")
    with pytest.raises(AttributeError, match="outputs=.*face_id"):
        _ = frame.face_id


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("scene", [None, "a.glb", np.eye(3)]),
        ("camera", [np.eye(4), [], [CAMERA_A, None], [CAMERA_A, VIEWS[0]]]),
        ("size", [(0, 8), (8, -1), (10**6, 10**6), (8,), (8.5, 8), (np.nan, 8), "8x8"]),
        ("method", ["opengl", None, []]),
        ("outputs", [(), "colour", None, [["depth"]]]),
        ("lighting", ["sun", None]),
        ("background", [(255, 0, 0), "#12", (np.nan, 0, 0)]),
        ("tonemap", ["filmic", []]),
        ("exposure", [-1, np.nan, np.inf, "bright"]),
    ],
)
def test_bad_arguments_are_named(name, values):
    for value in values:
        with pytest.raises((TypeError, ValueError), match=name):
            vd.render(**{"scene": CUBE, name: value})


@pytest.mark.parametrize("samples", [0, 2, "4", None])
def test_bad_sample_counts(samples):
    with pytest.raises((TypeError, ValueError), match="samples"):
        vd.Raster(samples)
