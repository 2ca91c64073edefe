"""glTF's material extensions, energy conservation, presets and tone maps, against their formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from reference import ggx_albedo, gltf_brdf, to_linear
from shapes import CAMERA_A, draw, icosphere, scene_of, wall

M = vd.Material
UV = [(0, 1), (1, 1), (1, 0), (0, 0)]
BALL = icosphere(2, normals=icosphere(2).vertices)
OUTSIDE = vd.Camera.perspective(vd.look_at((1, 0.5, 3), (0, 0, 0)), 0.8, (48, 40))
SUN = vd.DirectionalLight((-1, -2, -2), shadows=False)
COLOR = np.array([0.8, 0.4, 0.1])


def seen_at(material, cosine, *lights, ambient=None, background=None):
    """The radiance of a plane that faces +Z, from a direction that leans towards +X."""
    pose = vd.look_at(5 * np.array([np.sqrt(1 - cosine**2), 0, cosine]), (0, 0, 0))
    scene = scene_of(wall(0, uv=UV), *lights, material=material, ambient=ambient)
    return draw(scene, vd.Camera.orthographic(pose, 0.01, (1, 1)), background=background).radiance[0, 0]


def hemisphere(steps=16):
    """Lights that add up to a radiance of 1 from all of the upper half space, for views in the XZ plane."""
    for root in (np.arange(steps) + 0.5) / steps:
        for turn in (np.arange(steps) + 0.5) / steps * np.pi:
            sine = np.sqrt(1 - root**4)
            towards = np.array([sine * np.cos(turn), sine * np.sin(turn), root**2])
            yield vd.DirectionalLight(-towards, 4 * np.pi * root / steps**2, shadows=False)


def texel(*channels):
    return np.full((2, 2, len(channels)), channels, np.uint8)


@pytest.mark.parametrize(
    "material",
    [
        M(1, 1, 0.7, clearcoat=1, clearcoat_roughness=0.3),
        M(1, sheen_color=1, sheen_roughness=0.5),
        M(1, specular_color=3, specular=0.7),
        M.specular_glossiness(1, 0.3, 0.4),
        M.glass(),
        M.glass(roughness=0.6, transmission=0.5, clearcoat=0.5),
    ],
    ids=repr,
)
def test_white_layers_vanish_in_a_furnace(material):
    frame = draw(scene_of(BALL, material=material, ambient=0.5), OUTSIDE, background=0.5)
    assert_allclose(frame.radiance, 0.5, rtol=0.005)


@pytest.mark.parametrize("cosine", [0.3, 0.6, 1])
@pytest.mark.parametrize("roughness", [0.6, 0.8, 1])
def test_rough_white_metal_gives_back_all_of_the_lights_around_it(cosine, roughness):
    assert_allclose(seen_at(M(1, 1, roughness), cosine, *hemisphere()), 1, rtol=0.02)


@pytest.mark.parametrize("cosine", [0.05, 0.2, 0.5, 1])
@pytest.mark.parametrize("roughness", [0, 0.2, 0.5, 1])
def test_ambient_reflection_is_the_integral_of_the_lobe(cosine, roughness):
    albedo, grazing = ggx_albedo(np.array(cosine), roughness)
    expected = (COLOR * albedo + (1 - COLOR) * grazing) * (1 + COLOR * (1 / albedo - 1))
    assert_allclose(seen_at(M(COLOR, 1, roughness), cosine, ambient=1), expected, atol=0.015)
    assert_allclose(
        seen_at(M(0, 0, roughness), cosine, ambient=1), 0.04 * albedo + 0.96 * grazing, atol=0.015
    )


@pytest.mark.parametrize("cosine", [0.2, 0.5, 1])
@pytest.mark.parametrize("roughness", [0.4, 0.7, 1])
def test_sheen_reflects_as_much_of_lights_as_of_ambient_light(cosine, roughness):
    cloth = M.matt(0, sheen_color=1, sheen_roughness=roughness)
    assert_allclose(seen_at(cloth, cosine, *hemisphere()), seen_at(cloth, cosine, ambient=1), atol=0.1)
    assert seen_at(cloth, cosine / 2, *hemisphere())[0] > seen_at(cloth, cosine, *hemisphere())[0] > 0


def test_specular_colour_scales_reflectance_head_on():
    tinted = M(0, roughness=0, specular=0.5, specular_color=(0.5, 2, 100))
    assert_allclose(seen_at(tinted, 1, ambient=1), (0.01, 0.04, 0.5), rtol=2e-3)
    old = M.specular_glossiness(COLOR, (0.1, 0.2, 0.5))
    assert_allclose(seen_at(old, 1, ambient=1), COLOR * 0.5 + (0.1, 0.2, 0.5), rtol=2e-3)


def test_clearcoat_lies_over_the_base_and_its_emission():
    view, towards, up = np.array([0.8, 0, 0.6]), -np.array(SUN.direction), np.array([0, 0, 1.0])
    cover = 0.7 * (0.04 + 0.96 * 0.4**5)
    lobe = gltf_brdf(up, view, towards, 0, 0, 0.4, ior=0) * np.pi
    base = gltf_brdf(up, view, towards, COLOR, 0, 0.5) * np.pi + 0.25
    coated = M(COLOR, emissive=0.25, clearcoat=0.7, clearcoat_roughness=0.4)
    assert_allclose(seen_at(coated, 0.6, SUN), base * (1 - cover) + lobe * cover, rtol=1e-3)


def test_clearcoat_has_normals_of_its_own():
    bump, varnish = texel(170, 170, 230), {"clearcoat": 1, "clearcoat_roughness": 0.4}
    flat = seen_at(M.matt(0, **varnish), 1, SUN)
    assert_allclose(seen_at(M.matt(0, normal_texture=bump, **varnish), 1, SUN), flat)
    assert seen_at(M.matt(0, clearcoat_normal_texture=bump, **varnish), 1, SUN)[0] > 10 * flat[0]
    unscaled = M.matt(0, clearcoat_normal_texture=bump, clearcoat_normal_scale=0, **varnish)
    assert_allclose(seen_at(unscaled, 1, SUN), flat, rtol=1e-3)


TEXEL = np.array([51, 102, 153, 204])
LAYERED = M(
    COLOR,
    transmission=0.8,
    thickness=1,
    attenuation_color=0.5,
    attenuation_distance=1,
    sheen_color=0.6,
    sheen_roughness=0.9,
    clearcoat=0.9,
    clearcoat_roughness=0.9,
)


@pytest.mark.parametrize(
    ("name", "factor"),
    [
        ("specular", 0.8),
        ("specular_color", to_linear(TEXEL[:3] / 255)),
        ("transmission", 0.2),
        ("thickness", 0.4),
        ("sheen_color", to_linear(TEXEL[:3] / 255)),
        ("sheen_roughness", 0.8),
        ("clearcoat", 0.2),
        ("clearcoat_roughness", 0.4),
        ("glossiness", 0.8),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_texture_multiplies_its_factor_by_its_own_channel(name, factor):
    def radiance(**changes):
        light = vd.DirectionalLight((2, -1, -2), shadows=False)
        return seen_at(LAYERED.replace(**changes), 0.5, light, ambient=0.2, background=1)

    if name == "glossiness":
        expected = radiance(roughness=1 - 0.5 * factor)
    else:
        expected = radiance(**{name: np.multiply(getattr(LAYERED, name), factor)})
    assert_allclose(radiance(**{f"{name}_texture": texel(*TEXEL)}), expected, rtol=1e-3)
    assert not np.allclose(radiance(), expected, rtol=3e-3)


def behind(material, *, transform=None, camera=CAMERA_A, **options):
    """A pane at z = -2, before a wall at z = -4 that is white where x > 0 and black elsewhere."""
    scene = scene_of(wall(-2), material=material, transform=transform)
    scene.add(wall(-4, x=(0, 30)), material=M(1, unlit=True))
    scene.add(wall(-4, x=(-30, 0)), material=M(0, unlit=True))
    return draw(scene, camera, **options)


def test_thin_glass_tints_what_is_behind_and_keeps_its_own_depth():
    frame = behind(M.glass(COLOR, thickness=0))
    assert_allclose(frame.radiance[24, 32], 0.96 * COLOR, rtol=2e-3)
    assert_allclose(frame.radiance[:, :32], 0, atol=1e-4)
    assert_allclose(frame.depth, 2, rtol=1e-5)


@pytest.mark.parametrize("scale", [1, 3, 0.25])
def test_a_volume_absorbs_by_beers_law_in_world_units(scale):
    glass = M.glass(specular=0, thickness=0.5, attenuation_color=COLOR, attenuation_distance=2)
    stretch = vd.translation((0, 0, 2 * scale - 2)) @ vd.scaling(scale)
    assert_allclose(behind(glass, transform=stretch).radiance[24, 36], COLOR ** (0.25 * scale), rtol=3e-3)


@pytest.mark.parametrize("ior", [1, 1.33, 2.4])
def test_refraction_shifts_an_edge_by_snells_law(ior):
    angle, pixel = 0.7, 0.01
    eye = np.array([np.sin(angle), 0, np.cos(angle)]) * 9 + (0, 0, -4)
    camera = vd.Camera.orthographic(vd.look_at(eye, (0, 0, -4)), 4 * pixel, (200, 4))
    row = behind(M.glass(specular=0, thickness=1.5, ior=ior), camera=camera).radiance[2, :, 0]
    assert (row.sum() - 100) * pixel == pytest.approx(
        1.5 * np.sin(angle - np.arcsin(np.sin(angle) / ior)), abs=0.01
    )


def test_roughness_blurs_what_is_behind_unless_the_index_is_one():
    def edge_width(**more):
        row = behind(M.glass(specular=0, thickness=0, **more)).radiance[24, :, 0]
        return ((row > 0.05) & (row < 0.95)).sum()

    assert 0 == edge_width() < edge_width(roughness=0.6) < edge_width(roughness=0.8)
    assert edge_width(roughness=0.8, ior=1) == 0


@pytest.mark.parametrize(
    ("ambient", "options", "expected"),
    [
        (None, {}, 1),
        (None, {"lighting": "studio"}, 1),
        (None, {"exposure": 0.01}, 1),
        (COLOR, {}, COLOR),
        (1, {"background": COLOR, "exposure": 4}, COLOR),
    ],
)
def test_glass_before_nothing_shows_the_background_the_environment_or_white(ambient, options, expected):
    scene = scene_of(wall(-2), material=M.glass(specular=0), ambient=ambient)
    assert_allclose(to_linear(draw(scene, **options).color[9, 9, :3] / 255), expected, atol=0.02)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_glass_is_the_same_at_any_scale(scale):
    def picture(scale):
        scene = scene_of(
            BALL,
            material=M.glass(attenuation_color=COLOR, attenuation_distance=scale),
            transform=vd.scaling(scale),
        )
        scene.add(wall(-2, x=(0, 2), y=(-2, 2)), transform=vd.scaling(scale))
        return draw(scene, None, size=(33, 21), lighting="studio").radiance

    assert_allclose(picture(scale), picture(1), atol=5e-3)


def test_presets():
    assert_allclose(seen_at(M.matt(COLOR), 0.3, SUN), COLOR * 2 / 3, rtol=1e-4)
    assert_allclose(seen_at(M.emitter(COLOR, 5), 0.3, SUN, ambient=1), 5 * COLOR, rtol=1e-5)
    assert_allclose(seen_at(M.mirror(), 0.3, ambient=COLOR), COLOR, rtol=1e-4)
    assert (M.metal(roughness=1).roughness, M.metal().metallic, M.glossy().metallic) == (1, 1, 0)


@pytest.mark.parametrize(
    "arguments",
    [
        {"thickness": -1},
        {"attenuation_distance": 0},
        {"attenuation_color": 2},
        {"clearcoat": 1.5},
        {"sheen_roughness": -0.1},
        {"specular_color": -1},
        {"sheen_color_texture": [1, 2]},
    ],
    ids=str,
)
def test_a_bad_argument_is_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        M(**arguments)


def tone_mapped(radiance, tonemap):
    return draw(scene_of(wall(-2), material=M.emitter(radiance)), tonemap=tonemap).color[0, 0, :3].astype(int)


@pytest.mark.parametrize(("tonemap", "middle_grey"), [("aces", 127), ("agx", 128)])
def test_filmic_tone_maps(tonemap, middle_grey):
    ramp = np.array([tone_mapped(grey, tonemap) for grey in (0, 0.01, 0.05, 0.18, 1, 4, 1e3, 1e30)])
    assert np.ptp(ramp, axis=1).max() <= 1
    assert (np.diff(ramp[:-1, 0]) > 0).all()
    assert_array_equal(ramp[0], 0)
    assert_allclose(ramp[3], middle_grey, atol=1)
    assert ramp[-2:].min() >= 254
    assert np.ptp(tone_mapped(100 * COLOR, tonemap)) < np.ptp(tone_mapped(COLOR, tonemap)) / 4


@pytest.mark.parametrize("exposure", [0.25, 4])
def test_a_photograph_behind_glass_skips_exposure_as_a_colour_does(exposure):
    scene, photograph = scene_of(wall(-2), material=M.glass()), np.full((4, 4, 3), 100, np.uint8)
    colour, image = (draw(scene, background=each, exposure=exposure).rgb for each in ("#646464", photograph))
    assert_allclose(image, colour, atol=1)
