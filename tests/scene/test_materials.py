import math
import pickle

import numpy as np
import PIL.Image
import pytest

import veduta as vd
from veduta.scene.colors import parse_color

PIXELS = np.full((2, 2, 3), 200, np.uint8)


@pytest.mark.parametrize(
    ("color", "expected"),
    [
        ((0.5, 0.2, 0.05), (0.5, 0.2, 0.05, 1)),
        (np.float32([1, 0, 0, 0.5]), (1, 0, 0, 0.5)),
        (vd.linear([0.5, 0, 0]), (0.5, 0, 0, 1)),
        (0.5, (0.5, 0.5, 0.5, 1)),
        ("#FFbc00", (1, 0.5029, 0, 1)),
        ("#ffbc0033", (1, 0.5029, 0, 0.2)),
        ("#f00", (1, 0, 0, 1)),
        ("#f003", (1, 0, 0, 0.2)),
    ],
)
def test_numbers_are_linear_and_hex_is_srgb(color, expected):
    assert parse_color("color", color) == pytest.approx(expected, abs=1e-4)


def test_css_names_are_colors():
    assert vd.Material("SteelBlue").base_color == vd.Material("#4682b4").base_color
    assert vd.Environment("red").color == (1, 0, 0)
    assert vd.render(vd.Scene(), size=(1, 1), background="orange").color.tolist() == [[[255, 165, 0, 255]]]


def test_white_is_exact():
    assert parse_color("color", "#ffffff") == (1, 1, 1, 1)


@pytest.mark.parametrize(
    "color",
    ["rde", "ff0000", "#12345", "#1234567", "#ff0000\n", (1, 0), (-1, 0, 0), (math.nan, 0, 0), PIXELS],
)
def test_bad_colors(color):
    with pytest.raises(ValueError, match="background must be"):
        parse_color("background", color)


def test_an_8_bit_color_is_shown_its_right_spelling():
    with pytest.raises(ValueError, match=r'base_color .* "#ff8000" or \(1, 0.216, 0\)'):
        vd.Material(base_color=(255, 128, 0))


@pytest.mark.parametrize(("kind", "color"), [(vd.Material, "base_color"), (vd.Phong, "diffuse")])
def test_default_color_depends_on_the_texture(kind, color):
    plain = kind()
    textured = plain.replace(**{f"{color}_texture": PIXELS})
    tinted = textured.replace(**{color: (1, 0, 0)})
    assert [getattr(each, color) for each in (plain, textured, tinted)] == [
        (0.8, 0.8, 0.8, 1),
        (1, 1, 1, 1),
        (1, 0, 0, 1),
    ]
    assert [each.has_base_color for each in (plain, textured, tinted)] == [False, False, True]
    assert getattr(tinted, f"{color}_texture") is getattr(textured, f"{color}_texture")


def test_alpha_blends_unless_a_mode_is_given():
    glass = vd.Material((1, 1, 1, 0.5))
    assert glass.alpha_mode == "blend"
    assert glass.replace(base_color=(1, 1, 1)).alpha_mode == "opaque"
    assert glass.replace(alpha_mode="MASK").replace(roughness=1).alpha_mode == "mask"
    for alpha, mode in (255, "opaque"), (254, "blend"):
        assert vd.Material(base_color_texture=np.full((1, 1, 4), alpha)).alpha_mode == mode


def test_emission():
    assert vd.Material().emissive == (0, 0, 0)
    assert vd.Material(emissive=(17, 12, 4)).emissive == (17, 12, 4)
    assert vd.Material(emissive_texture=PIXELS).emissive == (1, 1, 1)


def test_textures_come_from_paths_arrays_and_images(tmp_path):
    PIL.Image.fromarray(PIXELS).save(tmp_path / "a.png")
    texture = vd.Texture(tmp_path / "a.png", wrap=("clamp", "mirror"))
    np.testing.assert_array_equal(texture.image.pixels, PIXELS)
    assert texture.wrap == ("clamp", "mirror") and vd.Texture(PIXELS).wrap == ("repeat", "repeat")
    material = vd.Material(base_color_texture=texture, normal_texture=texture.image)
    copy = pickle.loads(pickle.dumps(material))
    assert copy.base_color_texture.image is copy.normal_texture.image
    assert len({material, copy}) == 2


def test_lights():
    sun = vd.DirectionalLight((0, -2, 0))
    assert (sun.direction, sun.intensity, sun.color) == ((0, -1, 0), math.pi, (1, 1, 1))
    assert vd.PointLight((1, 2, 3), 4).position == (1, 2, 3)
    assert vd.Environment(2).color == (2, 2, 2)


@pytest.mark.parametrize(
    "item", [vd.Material(), vd.Phong(), vd.Texture(PIXELS), vd.PointLight(), vd.Environment("#808080")]
)
def test_immutable_and_picklable(item):
    assert repr(pickle.loads(pickle.dumps(item))) == repr(item)
    with pytest.raises(AttributeError, match="immutable"):
        item.color = None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vd.Material(roughness=2), "roughness must be at most 1"),
        (lambda: vd.Material(alpha_mode="add"), "alpha_mode must be one of"),
        (lambda: vd.Material(normal_texture=[1, 2]), "normal_texture: image has shape"),
        (lambda: vd.Phong(shading="toon"), "shading must be one of"),
        (lambda: vd.Texture(PIXELS, wrap="tile"), "wrap must be one of"),
        (lambda: vd.Texture(PIXELS, uv_set=2), "uv_set must be at most 1"),
        (lambda: vd.Texture(PIXELS, transform=np.ones((3, 3))), "affine"),
        (lambda: vd.DirectionalLight((0, 0, 0)), "zero vector"),
        (lambda: vd.PointLight(intensity=-1), "intensity must be at least 0"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
