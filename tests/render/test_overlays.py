"""A photograph as the background."""

import cv2
import numpy as np
import PIL.Image
import pytest

import veduta as vd
from shapes import CAMERA_A, scene_of
from veduta.images import linear_to_srgb, read_image, srgb_to_linear

PHOTO = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
SLANTED = vd.Mesh([(-0.5, -0.4, -2), (0.6, -0.1, -2), (0.1, 0.5, -2)], [[0, 1, 2]])
methods = pytest.mark.parametrize("method", ["raster", vd.PathTracer(samples=16)], ids=["raster", "path"])


@methods
@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (PHOTO, PHOTO),
        (PHOTO[..., ::-1], PHOTO[..., ::-1]),
        (PHOTO[..., 0], PHOTO[..., [0, 0, 0]]),
        (PHOTO / 255, PHOTO),
        (PHOTO * np.uint16(257), PHOTO),
        (PIL.Image.fromarray(PHOTO), PHOTO),
    ],
    ids=["rgb", "strided", "grey", "float", "16-bit", "pillow"],
)
def test_what_nothing_covers_keeps_its_bytes(method, given, shown):
    free = vd.render(SLANTED, CAMERA_A, method=method).color[..., 3] == 0
    frame = vd.render(SLANTED, CAMERA_A, method=method, background=given, exposure=3, tonemap="aces")
    assert 2000 < free.sum() < 3000 and (frame.color[..., 3] == 255).all()
    np.testing.assert_array_equal(frame.rgb[free], shown[free])


@methods
@pytest.mark.parametrize(
    "material",
    [
        vd.Material((1, 0.2, 0), unlit=True),
        vd.Material((1, 0.2, 0, 0.5), unlit=True),
        vd.Material.emitter((9, 5, 1)),
    ],
    ids=["opaque", "see-through", "bright"],
)
def test_edges_blend_in_linear_light(method, material):
    scene = scene_of(SLANTED, material=material)
    cutout = vd.render(scene, CAMERA_A, method=method).color / 255
    alpha, inside = cutout[..., 3:], srgb_to_linear(cutout[24, 32, :3])
    expected = linear_to_srgb(alpha * inside + (1 - alpha) * srgb_to_linear(PHOTO / 255)) * 255
    assert ((alpha > 0) & (alpha < alpha.max())).sum() > 30
    np.testing.assert_allclose(
        vd.render(scene, CAMERA_A, method=method, background=PHOTO).rgb, expected, atol=2
    )


@methods
def test_a_shape_of_the_photographs_colour_has_no_halo(method):
    scene = scene_of(SLANTED, material=vd.Material("#c87832", unlit=True))
    photo = np.full((48, 64, 3), (200, 120, 50), np.uint8)
    np.testing.assert_array_equal(vd.render(scene, CAMERA_A, method=method, background=photo).rgb, photo)


@methods
def test_pixels_that_a_lens_cannot_reach_show_the_photograph_too(method):
    K = [[20, 0, 31.5], [0, 20, 23.5], [0, 0, 1]]
    camera = vd.Camera.from_opencv(K, np.diag([1, -1, -1]), (0, 0, 0), (64, 48), (-0.3, 0, 0, 0))
    frame = vd.render(SLANTED, camera, method=method, background=PHOTO)
    np.testing.assert_array_equal(frame.rgb[:, :20], PHOTO[:, :20])


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_a_photograph_is_read_upright_and_a_texture_as_stored(orientation, tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.fromarray(PHOTO).save(tmp_path / "photo.jpg", exif=exif)
    path = tmp_path / "photo.jpg"
    upright = cv2.imread(str(path))[..., ::-1]
    np.testing.assert_allclose(read_image(path, upright=True).pixels, upright, atol=3)
    assert vd.Texture(path).image.size == (64, 48)
    np.testing.assert_allclose(vd.render(vd.Scene(), background=path).rgb, upright, atol=3)
