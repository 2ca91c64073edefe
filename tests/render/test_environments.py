"""Light from panoramas, and backgrounds."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from shapes import CAMERA_A, WHITE, draw, icosphere, scene_of, unit, wall
from veduta.images import write_image

MATT = vd.Material((1, 1, 1), specular=0)
BALL = icosphere(3, normals=icosphere(3).vertices)
RNG = np.random.default_rng(0)


def directions(width, height):
    """Of each texel, and its solid angle."""
    turn, down = np.meshgrid((np.arange(width) + 0.5) / width - 0.5, (np.arange(height) + 0.5) / height)
    ring = np.sin(np.pi * down)
    towards = [ring * np.sin(2 * np.pi * turn), np.cos(np.pi * down), -ring * np.cos(2 * np.pi * turn)]
    return np.stack(towards, -1), ring * 2 * np.pi**2 / (width * height)


def ball_under(pixels, material, eye=(0, 0, 3), size=96):
    """The ball's radiance, and its normals and reflected directions, away from the rim."""
    scene = scene_of(BALL, material=material)
    scene.environment = vd.Environment(vd.linear(pixels))
    camera = vd.Camera.orthographic(vd.look_at(eye, (0, 0, 0)), 2, (size, size))
    frame, (_, forwards) = draw(scene, camera), camera.rays()
    normals = unit(camera.unproject(None, np.where(frame.depth > 0, frame.depth, 1e-3)))
    cosine = -(normals * forwards).sum(-1)
    inside = (frame.depth > 0) & (cosine > 0.5)
    return frame.radiance[inside], normals[inside], (forwards + 2 * cosine[..., None] * normals)[inside]


def metal(roughness):
    return vd.Material((1, 1, 1), metallic=1, roughness=roughness)


def sunny(width, x, y):
    """One texel whose irradiance is π, and its direction."""
    towards, solid_angle = directions(width, width // 2)
    pixels = np.zeros(solid_angle.shape, np.float32)
    pixels[y, x] = np.pi / solid_angle[y, x]
    return pixels, towards[y, x]


@pytest.mark.parametrize("shape", [(1, 1), (7, 13), (300, 600)])
@pytest.mark.parametrize("material", [MATT, vd.Phong((1, 1, 1)), *map(metal, (0, 0.1, 0.2, 0.45, 0.8, 1))])
def test_white_furnace(material, shape):
    assert_allclose(ball_under(np.full(shape, 3.0), material)[0], 3, rtol=1e-3)


def test_a_linear_sky_gives_two_thirds_of_its_slope():
    slope = np.array([(0.9, 0, 0), (0, 0.9, 0), (0, 0.3, 0.8)]).T
    radiance, normals, _ = ball_under(1 + directions(200, 100)[0] @ slope, MATT, (1, 2, 2))
    assert_allclose(radiance, 1 + 2 / 3 * normals @ slope, atol=2e-3)


@pytest.mark.parametrize("place", [(1024, 0, 200), (1024, 901, 20), (700, 633, 111), (2048, 1900, 515)])
def test_a_tiny_sun_lights_matt_like_a_directional_light(place):
    pixels, sun = sunny(*place)
    radiance, normals, _ = ball_under(pixels, MATT)
    assert_allclose(radiance[:, 0], np.maximum(normals @ sun, 0), atol=0.025)
    assert radiance.min() >= 0 and not radiance[normals @ sun < -0.2].any()


def test_a_sun_in_the_top_row_keeps_most_of_its_light():
    assert ball_under(sunny(1024, 901, 0)[0], MATT, (0, 3, 1))[0].max() == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("roughness", [0.125, 0.18, 0.25, 0.3, 0.5, 0.71])
def test_a_tiny_sun_makes_a_smooth_ggx_lobe(roughness):
    pixels, sun = sunny(1024, 1000, 215)
    radiance, _, mirrored = ball_under(pixels, metal(roughness), size=400)

    def lobe(cosine):
        return np.maximum(cosine, 0) / (1 + (roughness**4 - 1) * (1 + cosine) / 2) ** 2

    cosines = np.linspace(0, 1, 200_001)
    expected = lobe(mirrored @ sun) / (2 * np.trapezoid(lobe(cosines), cosines))
    assert radiance[:, 0].sum() == pytest.approx(expected.sum(), rel=0.03)
    near = mirrored @ sun > 0.5
    assert np.abs(np.log(radiance[near, 0] / expected[near])).max() < 0.45


def test_a_small_mirror_never_loses_the_sun():
    for x in range(990, 1000):
        assert ball_under(sunny(1024, x, 215)[0], metal(0), size=48)[0].max() > 1


@pytest.mark.parametrize(
    ("up", "rotation", "middle"),
    [("y", 0, (0, 0, -1)), ("y", np.pi / 2, (-1, 0, 0)), ("z", 0, (0, 1, 0)), ((0, -1, 0), 0, (0, 0, 1))],
)
@pytest.mark.parametrize("is_perspective", [True, False])
def test_background_and_reflection_agree_on_up_and_rotation(up, rotation, middle, is_perspective):
    sky = vd.Environment(vd.linear(1 + directions(256, 128)[0]), 0.25, rotation)
    scene, pose = vd.Scene(up=up, environment=sky), vd.look_at((1, 2, 3), (0, 0, 0))
    camera = (vd.Camera.perspective if is_perspective else vd.Camera.orthographic)(pose, 2, (70, 45))
    world_from_panorama = np.transpose([np.cross(middle, scene.up), scene.up, np.negative(middle)])
    rays = camera.rays()[1]
    frame = draw(scene, camera, background="environment", tonemap="neutral", exposure=9)
    assert_allclose(frame.radiance, 0.25 * (1 + rays @ world_from_panorama), atol=2e-3)
    assert_allclose(frame.color[..., :3], 255 * vd.images.linear_to_srgb(frame.radiance), atol=0.6)
    scene.add(wall(0, (-99, 99), (-99, 99)), material=metal(0))
    frame = draw(scene, camera)
    expected = 0.25 * (1 + rays * (1, 1, -1) @ world_from_panorama)
    assert_allclose(frame.radiance[frame.depth > 0], expected[frame.depth > 0], atol=2e-3)


def test_a_constant_environment_as_background():
    frame = draw(scene_of(ambient=(2, 0.5, 0)), background="environment")
    assert (frame.color == (255, 188, 0, 255)).all() and (frame.radiance == (2, 0.5, 0)).all()


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("form", [np.asarray, vd.Image, lambda pixels: pixels / 255])
def test_an_image_of_the_frames_size_keeps_its_bytes(form, channels, samples):
    pixels = RNG.integers((0, 0, 0, 1), 256, (75, 133, 4), np.uint8)[..., :channels]
    scene = scene_of(wall(-2, (-9, 0)), material=WHITE)
    frame = draw(
        scene, size=(133, 75), samples=samples, background=form(pixels), tonemap="neutral", exposure=3
    )
    assert_array_equal(frame.color[:, 68:, :channels], pixels[:, 68:])
    assert (frame.color[:, :65] == 255).all()


def test_a_veil_blends_with_an_image_from_a_file(tmp_path):
    write_image(tmp_path / "a.png", np.full((5, 7, 4), (0, 0, 255, 255), np.uint8))
    scene = scene_of(wall(-2, (-9, 0)), material=vd.Material((1, 0, 0, 0.5), unlit=True))
    color = draw(scene, background=str(tmp_path / "a.png")).color
    assert (color[:, :31] == (188, 0, 188, 255)).all() and (color[:, 33:] == (0, 0, 255, 255)).all()


def test_another_size_is_resampled_in_linear_light():
    checks = (np.indices((48 * 4, 64 * 4)).sum(0) % 2 * 255).astype(np.uint8)
    assert_allclose(draw(vd.Scene(), background=checks).radiance, 0.5, atol=0.02)
    ramp = draw(vd.Scene(), background=vd.linear([[0.0, 1.0]])).radiance[7, :, 0]
    assert_allclose(ramp, np.clip((np.arange(64) + 0.5) / 32 - 0.5, 0, 1), atol=1e-6)
    half_clear = draw(vd.Scene(), background=np.uint8([[(255, 0, 0, 255), (0, 255, 0, 0)]])).color
    assert not half_clear[..., 1].any() and 100 < half_clear[0, 32, 3] < 150


def test_a_panorama_survives_pickling():
    scene = scene_of(BALL, material=metal(0.3), transform=vd.translation((0, 0, -3)))
    scene.environment = vd.Environment(RNG.integers(0, 256, (8, 16, 3)), rotation=1)
    frames = [vd.render(each, CAMERA_A).color for each in (scene, pickle.loads(pickle.dumps(scene)))]
    assert_array_equal(*frames)


def test_a_real_sun_keeps_its_energy(corpus):
    pixels = vd.Environment(corpus / "env/noon_grass_1k.hdr").image.pixels
    radiance, normals, _ = ball_under(pixels, MATT, (1, 3, 1), size=8)
    towards, solid_angle = directions(1024, 512)
    weights = np.maximum(normals @ towards.reshape(-1, 3).T, 0) * solid_angle.ravel() / np.pi
    expected = weights @ pixels.reshape(-1, 3)
    assert pixels.max() > 1e4
    assert_allclose(radiance, expected, atol=0.015 * expected.max())


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: vd.Environment("absent.hdr"), vd.FileError, "absent.hdr"),
        (lambda: vd.Environment(__file__), vd.FileError, "not an image in one of .*HDR, EXR"),
        (lambda: vd.Environment(np.full((2, 4), 9.0)), ValueError, "environment: .*vd.linear"),
        (lambda: vd.Environment(np.zeros((2, 4)), -1), ValueError, "intensity must be at least 0, got -1"),
        (lambda: vd.Environment(1, rotation=np.nan), ValueError, "rotation must be finite"),
        (lambda: draw(vd.Scene(), background="environment"), ValueError, "scene.environment is None"),
        (lambda: draw(vd.Scene(), background="sky"), ValueError, "background must be .*got 'sky'"),
        (lambda: draw(vd.Scene(), background=np.zeros((2, 2, 7))), ValueError, "background: image has shape"),
    ],
)
def test_errors(make, error, message):
    with pytest.raises(error, match=message):
        make()
