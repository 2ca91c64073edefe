"""Point, spot and area lights against closed forms, and the culling of many lights."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from shapes import crowd, draw, scene_of, unit, wall
from veduta.shading import lights as lighting
from veduta.simd import Stage

MATT = vd.Material((1, 1, 1), specular=0)


def on_floor(*lights, span=4, pixels=41, transform=None):
    """The radiance of a white matt square in z = 0, and its points."""
    camera = vd.Camera.orthographic(vd.translation((0, 0, 5 * span)), span, (pixels, pixels))
    scene = scene_of(wall(0, (-span, span), (-span, span)), material=MATT)
    for light in lights:
        scene.add(light, transform=transform)
    return draw(scene, camera).radiance[..., 0], camera.rays()[0] * (1, 1, 0)


def from_point(points, position):
    """Distances, unit directions from the light, and the radiance that unit intensity gives."""
    offset = points - position
    distance = np.linalg.norm(offset, axis=-1)
    return distance, unit(offset), position[2] / distance**3 / np.pi


@pytest.mark.parametrize("scale", [1e-4, 1, 1e5])
def test_inverse_square(scale):
    light = vd.PointLight(np.multiply((0.3, 0, 0.7), scale), 2 * scale**2)
    radiance, points = on_floor(light, span=4 * scale)
    assert_allclose(radiance, light.intensity * from_point(points, light.position)[2], rtol=1e-4)


def test_range_is_a_window_that_ignores_the_nodes_scale():
    radiance, points = on_floor(vd.PointLight((0, 0, 0.25), range=1.5), transform=vd.scaling(2))
    distance, _, plain = from_point(points, (0, 0, 0.5))
    assert_allclose(radiance, plain * np.clip(1 - (distance / 1.5) ** 4, 0, 1), atol=1e-5)
    assert not radiance[distance > 1.5].any()


def test_classic_attenuation():
    radiance, points = on_floor(vd.PointLight((0, 0, 1), attenuation=(1, 0.5, 0.25)))
    d, _, plain = from_point(points, (0, 0, 1))
    assert_allclose(radiance, plain * d**2 / (1 + 0.5 * d + 0.25 * d**2), rtol=1e-4)


@pytest.mark.parametrize(
    ("inner", "outer", "span"), [(0, 0.7, 4), (0.3, 0.5, 4), (1, np.pi / 2, 40), (0, 0.002, 0.01)]
)
def test_spot_cone(inner, outer, span):
    light = vd.SpotLight((0.5, 0, 1.5), (-1, 0, -3), inner_angle=inner, outer_angle=outer)
    radiance, points = on_floor(light, span=span)
    _, outwards, plain = from_point(points, light.position)
    ramp = (outwards @ light.direction - np.cos(outer)) / (np.cos(inner) - np.cos(outer))
    assert_allclose(radiance / plain, np.clip(ramp, 0, 1) ** 2, atol=1e-3)
    assert (ramp > 0.5).any() and (ramp < 0).any() and not radiance[ramp < -1e-3].any()


def test_a_spot_with_equal_angles_has_a_hard_edge_and_turns_with_its_node():
    light = vd.SpotLight((0, 1, 0), (0, -1, 0), inner_angle=0.6, outer_angle=0.6)
    radiance, points = on_floor(light, transform=vd.rotation((1, 0, 0), np.pi / 2))
    _, outwards, plain = from_point(points, (0, 0, 1))
    assert_allclose(radiance, plain * (-outwards[..., 2] > np.cos(0.6)), rtol=1e-4)


@pytest.mark.parametrize("height", [1e-3, 0.5, 3, 400, 1e5])
def test_on_the_axis_of_a_disc_and_of_a_square(height):
    disc, _ = on_floor(vd.AreaLight((0, 0, height), radius=0.8), pixels=1)
    assert disc.item() == pytest.approx(0.64 / (0.64 + height**2), rel=1e-4, abs=0)
    square, _ = on_floor(vd.AreaLight((0, 0, height), size=(2, 2)), pixels=1)
    slant = np.hypot(1, height)
    assert square.item() == pytest.approx(4 / np.pi / slant * np.arctan(1 / slant), rel=1e-4, abs=0)


@pytest.mark.parametrize(
    ("light", "form_factor"),
    [
        (vd.AreaLight((0, 0, 1)), 0.199825),
        (vd.AreaLight((0.5, 0, 0.5), (-1, 0, 0)), 0.200044),
        # What lies below the horizon adds nothing.
        (vd.AreaLight((0.5, 0, 0), (-1, 0, 0), size=(2, 1)), 0.200044),
    ],
)
def test_form_factors_between_unit_squares(light, form_factor):
    assert on_floor(light, span=1, pixels=200)[0].mean() == pytest.approx(form_factor, rel=2e-4)


def test_form_factor_between_coaxial_discs():
    radiance, points = on_floor(vd.AreaLight((0, 0, 1), radius=1), span=2, pixels=400)
    assert radiance[np.linalg.norm(points, axis=-1) < 1].mean() == pytest.approx(0.381966, rel=3e-4)


@pytest.mark.parametrize("shape", [{"size": (1.2, 0.8)}, {"radius": 0.6}])
@pytest.mark.parametrize("height", [-0.2, 0.2, 1.5])
@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1.7, 1)])
def test_a_tilted_area_light_against_quadrature(shape, height, scale):
    light = vd.AreaLight((1, 0.1, height), (-1, 0.2, -0.5), 3, up=(0, 1, 1), **shape)
    radiance, points = on_floor(light, pixels=9, transform=vd.scaling(scale))
    steps = (np.arange(200) + 0.5) / 100 - 1
    grid = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    grid = grid[np.hypot(*grid.T) < 1] if light.is_disc else grid
    half = np.divide(light.size or (1.2, 1.2), 2)
    axes = np.array([np.cross(light.up, light.direction), light.up]) * half[:, None] * scale
    facing = unit(np.divide(light.direction, scale))
    offset = np.multiply(light.position, scale) + grid @ axes - points[..., None, :]
    coupling = np.maximum(offset[..., 2], 0) * np.maximum(-offset @ facing, 0) / (offset**2).sum(-1) ** 2
    area = np.linalg.norm(np.cross(*axes)) * (np.pi if light.is_disc else 4)
    expected = 3 * area * coupling.mean(-1) / np.pi
    assert expected.max() > 0.003
    assert_allclose(radiance, expected, rtol=0.02, atol=3e-4)


def test_a_mirror_shows_an_area_light_at_about_its_radiance():
    scene = scene_of(
        wall(-2),
        vd.AreaLight(intensity=5, radius=0.6),
        material=vd.Material((1, 1, 1), metallic=1, roughness=0),
    )
    radiance = draw(scene).radiance
    assert radiance.max() == pytest.approx(5, rel=0.1) and radiance[0, 0, 0] < 0.1


@pytest.mark.parametrize("origin", [0, 1e7])
@pytest.mark.parametrize("material", [MATT, vd.Phong(shading="gouraud"), vd.Phong(shading="flat")])
def test_culling_changes_nothing(material, origin, monkeypatch):
    rng, scene = np.random.default_rng(1), vd.Scene()
    root = scene.add(crowd(30, [material]), transform=vd.translation((origin, 0, 0)))
    scene.add(vd.DirectionalLight(intensity=0.01), parent=root)
    for i in range(300):
        at, facing = rng.uniform(-3, 3, 3), rng.normal(size=3)
        kinds = [
            vd.AreaLight(at, facing, size=(0.3, 0.2)),
            vd.SpotLight(at, facing, outer_angle=rng.uniform(0.05, 1.5)),
            vd.PointLight(at, range=rng.uniform(0.2, 1.5)),
        ]
        scene.add(kinds[min(i % 10, 2)], parent=root)
    camera = vd.Camera.perspective(vd.look_at((origin, 1, 5), (origin, 0, 0)), 1, (160, 120))
    culled = draw(scene, camera).radiance
    monkeypatch.setattr(lighting, "culling_stage", lambda lights: Stage())
    monkeypatch.setattr(lighting, "_lighting", lighting._lighting.__wrapped__)
    assert culled.mean() > 0.01
    assert_allclose(culled, draw(scene, camera).radiance, rtol=1e-5)


def test_lights_that_reach_nothing_give_nothing():
    above = (0, 0, 1)
    radiance, _ = on_floor(
        vd.AreaLight(above, above), vd.SpotLight(above, above), vd.PointLight(above, range=0.9)
    )
    assert_array_equal(radiance, 0)


@pytest.mark.parametrize("light", [vd.AreaLight(), vd.AreaLight(radius=1), vd.SpotLight(range=1e-40)])
@pytest.mark.parametrize("scale", [0, 1e-20, 1e25])
def test_extreme_scales_give_no_nan(light, scale):
    radiance, _ = on_floor(light, transform=vd.translation((0, 0, 1)) @ vd.scaling(scale))
    assert np.isfinite(radiance).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: vd.SpotLight(intensity=-1), "intensity must be at least 0, got -1"),
        (lambda: vd.AreaLight(intensity=-2), "intensity must be at least 0, got -2"),
        (lambda: vd.SpotLight(outer_angle=30), "outer_angle must be .* at most π/2 .*got 30"),
        (lambda: vd.SpotLight(outer_angle=0), "outer_angle must be greater than 0"),
        (lambda: vd.SpotLight(inner_angle=1, outer_angle=0.5), r"from 0 to outer_angle \(0.5\), got 1"),
        (lambda: vd.PointLight(range=0), "range must be greater than 0, got 0"),
        (lambda: vd.PointLight(attenuation=(0, 0, 0)), "attenuation must be"),
        (lambda: vd.AreaLight(size=(1, 0)), r"size must be .*got \(1, 0\)"),
        (lambda: vd.AreaLight(size=(1, 1), radius=1), "not both"),
        (lambda: vd.AreaLight(up=(0, 0, 2)), "up must not be parallel"),
    ],
)
def test_bad_lights(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_gltf_spot_lights_and_ranges(tmp_path):
    lights = [
        {"type": "spot", "range": 4, "intensity": 3, "spot": {"innerConeAngle": 0.2, "outerConeAngle": 0.5}},
        {"type": "spot", "spot": {}},
        {"type": "point", "range": 2},
    ]
    document = {
        "asset": {"version": "2.0"},
        "extensions": {"KHR_lights_punctual": {"lights": lights}},
        "nodes": [{"extensions": {"KHR_lights_punctual": {"light": i}}} for i in range(3)],
        "scenes": [{"nodes": [0, 1, 2]}],
    }
    (path := tmp_path / "a.gltf").write_text(json.dumps(document))
    spot, plain, point = (light for light, _ in vd.load(path).snapshot().lights)
    assert (spot.range, spot.intensity, spot.inner_angle, spot.outer_angle) == (4, 3, 0.2, 0.5)
    assert (plain.range, plain.inner_angle, plain.outer_angle, point.range) == (None, 0, np.pi / 4, 2)
    lights[0]["spot"]["innerConeAngle"] = 0.9
    path.write_text(json.dumps(document))
    assert vd.load(path).snapshot().lights[0][0].inner_angle == 0.5
