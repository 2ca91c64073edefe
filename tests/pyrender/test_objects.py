"""Colours, textures, materials, cameras, lights and the trackball."""

import copy
import pickle

import numpy as np
import pytest
from PIL import Image

import veduta as vd
from veduta import pyrender
from veduta.pyrender import MetallicRoughnessMaterial, Texture
from veduta.pyrender.constants import TexFlags
from veduta.pyrender.material import SpecularGlossinessMaterial
from veduta.pyrender.trackball import Trackball

TRIANGLE = np.eye(3)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([1, 1, 1], [1 / 255] * 3 + [1]),
        ([255, 255, 255, 0.0], [255, 255, 255, 0]),
        (np.uint8([[51, 102, 255, 0, 9]]), [0.2, 0.4, 1, 0]),
        ((0.5, 0.25), [0.5, 0.25, 1, 1]),
        (0.5, [0.5] * 4),
        (51, [0.2] * 4),
        (None, [1] * 4),
    ],
)
def test_a_colour_is_scaled_only_if_all_of_it_is_integers(given, expected):
    color = pyrender.Scene(bg_color=given).bg_color
    assert color.dtype == np.float32
    np.testing.assert_allclose(color, expected, rtol=1e-6)


def test_one_colour_serves_every_vertex():
    colors = pyrender.Primitive(TRIANGLE, color_0=[255, 0, 51]).color_0
    np.testing.assert_allclose(colors, [[1, 0, 0.2, 1]] * 3, rtol=1e-6)


@pytest.mark.parametrize(
    ("texel", "channels", "expected"),
    [
        ([7], "RGBA", [7, 7, 7, 255]),
        ([7], "GB", [7, 7]),
        ([1, 2], "GB", [1, 2]),
        ([1, 2, 3], "RGBA", [1, 2, 3, 255]),
        ([1, 2, 3, 4], "RGBA", [1, 2, 3, 4]),
        ([1, 2, 3, 4], "RGB", [1, 2, 3]),
        ([1, 2, 3, 4], "GB", [2, 3]),
        ([1, 2, 3, 4], "R", 1),
        ([0.5, 2.0, -1.0], "RGB", [127, 255, 0]),
    ],
)
def test_a_texture_keeps_the_channels_that_it_names(texel, channels, expected):
    source = Texture(source=np.tile(texel, (1, 3, 1)), source_channels=channels).source
    assert source.dtype == np.uint8
    assert source.tolist() == [[expected] * 3]


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"])
def test_a_pillow_image_gives_its_colours_in_any_mode(mode):
    image = Image.fromarray(np.uint8([[0, 255]])).convert(mode)
    source = MetallicRoughnessMaterial(baseColorTexture=image).baseColorTexture.source
    assert source.tolist() == [[[0, 0, 0, 255], [255, 255, 255, 255]]]


@pytest.mark.parametrize(
    ("mode", "alpha", "expected"),
    [
        ("OPAQUE", 0, False),
        ("BLEND", 254, True),
        ("BLEND", 255, False),
        ("MASK", 127, True),
        ("MASK", 128, False),
    ],
)
def test_alpha_in_the_factor_or_in_the_texture_makes_a_material_transparent(mode, alpha, expected):
    image = np.full((2, 2, 4), 255)
    image[1, 0] = color = 9, 9, 9, alpha
    assert MetallicRoughnessMaterial(alphaMode=mode, baseColorFactor=color).is_transparent is expected
    assert MetallicRoughnessMaterial(alphaMode=mode, baseColorTexture=image).is_transparent is expected
    assert SpecularGlossinessMaterial(alphaMode=mode, diffuseTexture=image).is_transparent is expected


def test_a_material_lists_the_textures_that_it_has_now():
    material = MetallicRoughnessMaterial(normalTexture=np.ones((2, 2)), baseColorTexture=np.ones((2, 2)))
    assert material.tex_flags == TexFlags.NORMAL | TexFlags.BASE_COLOR
    material.normalTexture = None
    assert (material.tex_flags, material.textures) == (TexFlags.BASE_COLOR, {material.baseColorTexture})


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_is_independent_and_still_checked(duplicate):
    material = MetallicRoughnessMaterial(name=7, metallicFactor=0.5)
    other = duplicate(material)
    other.baseColorFactor[0] = 0
    assert (other.name, other.metallicFactor, material.baseColorFactor[0]) == ("7", 0.5, 1)
    with pytest.raises(ValueError, match="metallicFactor"):
        other.metallicFactor = 2


@pytest.mark.parametrize(
    ("owner", "name", "value", "error", "words"),
    [
        (pyrender.PerspectiveCamera(1), "yfov", 0, ValueError, "yfov must be positive"),
        (pyrender.PerspectiveCamera(1), "yfov", np.nan, ValueError, "yfov must be positive"),
        (pyrender.PerspectiveCamera(1), "znear", -1, ValueError, "znear"),
        (pyrender.PerspectiveCamera(1), "zfar", 0.01, ValueError, "greater than znear"),
        (pyrender.OrthographicCamera(1, 1), "znear", 0, ValueError, "znear must be positive"),
        (pyrender.OrthographicCamera(1, 1), "zfar", None, TypeError, "zfar must be a number"),
        (pyrender.SpotLight(), "innerConeAngle", 1, ValueError, "from 0 to 0.785"),
        (pyrender.SpotLight(), "outerConeAngle", 2, ValueError, "from 0 to 1.57"),
        (pyrender.PointLight(), "range", 0, ValueError, "range must be positive"),
        (pyrender.PointLight(), "color", None, ValueError, "a colour"),
        (pyrender.PointLight(), "color", "red", ValueError, "a colour"),
        (MetallicRoughnessMaterial(), "alphaMode", "blend", ValueError, "'BLEND'"),
        (MetallicRoughnessMaterial(), "doubleSided", "no", TypeError, "True or False"),
        (MetallicRoughnessMaterial(), "baseColorTexture", "wood.png", TypeError, "Pillow image"),
        (MetallicRoughnessMaterial(), "baseColorTexture", np.ones((2, 2, 2)), ValueError, "two channels"),
        (Texture(), "source", np.ones((2, 2)), ValueError, "source_channels"),
        (pyrender.Primitive(TRIANGLE), "normals", np.ones((2, 3)), ValueError, r"shape \(3, 3\)"),
        (pyrender.Primitive(TRIANGLE), "color_0", np.ones((2, 3)), ValueError, "each of 3 vertices"),
        (pyrender.Primitive(TRIANGLE), "indices", [0, 1, 1.5], ValueError, "integers"),
        (pyrender.Primitive(TRIANGLE), "poses", np.eye(3), ValueError, r"\(N, 4, 4\)"),
        (pyrender.Primitive(TRIANGLE), "mode", 7, ValueError, "mode"),
        (pyrender.Primitive(TRIANGLE), "material", vd.Material(), TypeError, "material"),
        (pyrender.Node(), "mesh", pyrender.PointLight(), TypeError, "must be a Mesh"),
        (pyrender.Node(), "matrix", vd.translation((1, 2, 3)).T, ValueError, "last row"),
        (pyrender.Node(), "rotation", [1, 1, 0, 0], ValueError, "unit quaternion"),
    ],
)
def test_a_bad_value_is_refused_and_the_old_one_kept(owner, name, value, error, words):
    before = copy.deepcopy(getattr(owner, name))
    with pytest.raises(error, match=words):
        setattr(owner, name, value)
    assert isinstance(before, pyrender.Material) or np.array_equal(getattr(owner, name), before)


def test_intrinsics_put_a_point_at_its_pixel():
    camera = pyrender.IntrinsicsCamera(fx=np.array([500.0]), fy=400, cx=300, cy=250, znear=1, zfar=4)
    x, y, z = vd.transform_points(camera.get_projection_matrix(640, 480), (0.4, 0.2, -4))
    assert ((x + 1) * 320, (1 - y) * 240, z) == pytest.approx((300 + 50, 250 - 20, 1))


@pytest.mark.parametrize("far", [None, np.inf])
def test_an_infinite_far_plane_is_the_limit_of_distant_ones(far):
    endless, distant = (pyrender.IntrinsicsCamera(5, 5, 2, 2, zfar=each) for each in (far, 1e12))
    np.testing.assert_allclose(endless.get_projection_matrix(4, 4), distant.get_projection_matrix(4, 4))


def test_the_picture_gives_the_aspect_unless_a_perspective_camera_has_its_own():
    camera = pyrender.PerspectiveCamera(1.0, 0.1, 9)
    np.testing.assert_allclose(camera.get_projection_matrix(60, 20), vd.perspective(1.0, 3, 0.1, 9))
    with pytest.raises(ValueError, match="aspectRatio"):
        camera.get_projection_matrix()
    camera.aspectRatio = 2
    np.testing.assert_allclose(camera.get_projection_matrix(60, 20), vd.perspective(1.0, 2, 0.1, 9))
    parallel = pyrender.OrthographicCamera(7, 2, 0.1, 9)
    np.testing.assert_allclose(parallel.get_projection_matrix(60, 20), vd.orthographic(4, 3, 0.1, 9))
    np.testing.assert_allclose(parallel.get_projection_matrix(), vd.orthographic(4, 3.5, 0.1, 9))


def test_a_spot_light_sees_its_whole_cone():
    assert pyrender.SpotLight(outerConeAngle=0.5)._get_shadow_camera(2.0).yfov > 2 * 0.5


@pytest.mark.parametrize(
    ("state", "end", "eye", "right"),
    [
        (Trackball.STATE_ROTATE, (60 + 15 * np.pi, 50), (-4, 0, 0), (0, 0, 1)),
        (Trackball.STATE_ROLL, (50, 60), (0, 0, 4), (0, -1, 0)),
        (Trackball.STATE_PAN, (90, 50), (-2, 0, 4), (1, 0, 0)),
        (Trackball.STATE_ZOOM, (60, 50 - 50 * np.log(2)), (0, 0, 6), (1, 0, 0)),
    ],
)
def test_a_drag_moves_the_camera_from_where_it_began(state, end, eye, right):
    ball = Trackball(vd.translation((0, 0, 4)), (100, 100), scale=10)
    ball.set_state(state)
    ball.down((60, 50))
    ball.drag((7, 9))
    ball.drag(end)
    np.testing.assert_allclose(ball.pose[:3, [3, 0]].T, [eye, right], atol=1e-12)


def test_scrolling_and_turning_keep_the_target_in_view():
    ball = Trackball(vd.translation((1, 0, 100)), (100, 100), scale=1, target=(1, 0, 0))
    ball.scroll(2)
    ball.rotate(np.pi / 2)
    np.testing.assert_allclose(ball.pose, vd.look_at((82, 0, 0), (1, 0, 0)), atol=1e-12)
