"""Anisotropic filtering, and separate filters for magnifying and minifying."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from shapes import draw, scene_of, wall

UV = np.array([(0, 1), (1, 1), (1, 0), (0, 0)], float)
NOISE = np.random.default_rng(0).random((256, 256, 3))


def shown(pixels, size, roll=0, **sampling):
    """A texture squeezed into a rectangle of `size` pixels. A camera that rolls sees only the middle."""
    material = vd.Material(unlit=True, base_color_texture=vd.Texture(vd.linear(pixels), **sampling))
    mesh = wall(-1, (-size[0] / 2, size[0] / 2), (-size[1] / 2, size[1] / 2), uv=UV)
    size = (16, 16) if roll else size
    camera = vd.Camera.orthographic(vd.rotation((0, 0, 1), roll), size[1], size)
    return draw(scene_of(mesh, material=material), camera).radiance


@pytest.mark.parametrize("size", [(256, 32), (16, 256), (128, 32)])
def test_a_long_footprint_is_averaged_along_its_length_only(size):
    boxes = NOISE.reshape(size[1], -1, size[0], 256 // size[0], 3).mean((1, 3))
    assert_allclose(shown(NOISE, size, anisotropy=16), boxes, atol=3e-3)
    assert abs(shown(NOISE, size) - boxes).max() > 0.1


def test_anisotropy_is_a_limit():
    stripes = np.broadcast_to((np.arange(256) // 4 % 2.0)[:, None], (256, 256, 3))
    contrasts = [shown(stripes, (256, 32), anisotropy=most).std() for most in (1, 2, 4, 8)]
    assert contrasts[0] < 0.01
    assert (np.diff(contrasts) > 0.02).all()


def test_a_footprint_may_be_long_along_the_screens_diagonal():
    stripes = np.broadcast_to((np.arange(256) // 4 % 2.0)[:, None], (256, 256, 3))
    assert shown(stripes, (256, 32), np.pi / 4, anisotropy=8).std() > 0.4
    assert shown(stripes, (256, 32), np.pi / 4).std() < 0.25


@pytest.mark.parametrize("size", [(64, 64), (100, 90), (300, 600)])
def test_round_or_magnified_footprints_are_left_alone(size):
    assert_array_equal(shown(NOISE, size, anisotropy=16), shown(NOISE, size))


def test_each_filter_applies_on_its_own_side_of_one_texel_to_a_pixel():
    def picture(side, filter, min_filter):
        return shown(NOISE[:16, :16], (side, side), filter=filter, min_filter=min_filter, mipmaps=False)

    for one, other in ("linear", "nearest"), ("nearest", "linear"):
        assert_array_equal(picture(37, one, other), picture(37, one, None))
        assert_array_equal(picture(7, one, other), picture(7, other, None))
        assert not np.allclose(picture(7, one, other), picture(7, one, None))


def test_the_nearest_level_is_taken_whole():
    checks = np.indices((64, 64, 3))[:2].sum(0) % 2.0
    assert_allclose(shown(checks, (40, 40), mipmaps="nearest"), 0.5, atol=2e-3)
    assert shown(checks, (40, 40)).std() > 0.02


@pytest.mark.parametrize(
    "arguments", [{"anisotropy": 0}, {"anisotropy": 17}, {"min_filter": "cubic"}, {"mipmaps": "all"}]
)
def test_a_bad_setting_is_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        vd.Texture(NOISE, **arguments)
