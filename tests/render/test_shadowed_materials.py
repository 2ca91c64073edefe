"""Shadows where they meet other features: shaders, cut-outs, marks, and light found at corners."""

import math

import numpy as np
import pytest

import veduta as vd
from shapes import CUBE, crowd, draw, icosphere, scene_of, wall
from veduta.shading.maths import dot

MATTE = vd.Material.matt(0.5)
SUN = vd.DirectionalLight((1, 0, -1))
FLOOR, PLATE = wall(0, (-5, 5), (-5, 5)), wall(1, (-0.5, 0.5), (-0.5, 0.5))
LIT = 0.5 * math.sqrt(0.5)
X, Y = np.meshgrid((np.arange(64) + 0.5) / 16 - 2, 2 - (np.arange(64) + 0.5) / 16)
UNDER_THE_PLATE = vd.Camera.orthographic(vd.translation((0, 0, 0.5)), 4, (64, 64))
IN_SHADOW = (abs(X - 1) < 0.5) & (abs(Y) < 0.5)
every_method = pytest.mark.parametrize("method", ["map", "ray", "volume"])


def seen(scene, method, camera=UNDER_THE_PLATE, **options):
    return draw(scene, camera, shadows=method, **options).radiance[..., 0]


@vd.shader
def half(surface, edge=0.0):
    return 1, 1, 1, 0.9 if surface.position.y > edge else 0.1


@vd.shader
def matte(surface):
    return sum(
        0.5 * light.strength * max(dot(surface.normal, light.direction), 0) for light in surface.lights
    )


@every_method
@pytest.mark.parametrize("alpha_mode", ["mask", "blend"])
def test_a_shader_casts_where_its_alpha_is_above_a_half(method, alpha_mode):
    scene = scene_of(FLOOR, SUN, material=MATTE)
    plate = scene.add(PLATE)
    for edge in (0, 0.25):
        plate.material = half(edge=edge, alpha_mode=alpha_mode, double_sided=False)
        np.testing.assert_allclose(seen(scene, method), np.where(IN_SHADOW & (edge < Y), 0, LIT), atol=1e-4)


@every_method
@pytest.mark.parametrize("material", [MATTE, matte(), matte(unlit=True)], ids=["plain", "shader", "unlit"])
@pytest.mark.parametrize("has_floor", [False, True])
def test_points_receive_shadows(method, material, has_floor):
    points = np.stack([X, Y, 0 * X], axis=-1).reshape(-1, 3)
    scene = scene_of(PLATE, SUN, *[FLOOR] * has_floor)
    scene.add(vd.PointCloud(points, normals=np.tile((0, 0, 1), (len(points), 1)), size=1), material=material)
    np.testing.assert_allclose(seen(scene, method), np.where(IN_SHADOW, 0, LIT), atol=1e-4)


@every_method
def test_a_surface_does_not_shadow_the_marks_that_lie_on_it(method):
    slope = vd.rotation((1, 1, 0), 0.6)
    points = np.stack([X, Y, 0 * X], axis=-1)[4::8, 4::8].reshape(-1, 3)
    scene = scene_of(FLOOR, vd.DirectionalLight((-1, 0.3, -1)), material=MATTE, transform=slope)
    scene.add(vd.PointCloud(points), material=MATTE, transform=slope)
    scene.add(vd.Lines(points, [(0, 63), (7, 56)]), material=MATTE, transform=slope)
    camera = vd.Camera.orthographic(vd.translation((0, 0, 9)), 4, (64, 64))
    np.testing.assert_allclose(seen(scene, method, camera), seen(scene, None, camera), atol=0.02)


@every_method
@pytest.mark.parametrize(("shading", "place"), [("gouraud", (5, 5)), ("flat", (5 / 3, -5 / 3))])
def test_light_that_reaches_only_a_corner_does_not_pass_through_a_roof(method, shading, place):
    scene = scene_of(FLOOR, vd.PointLight((*place, 1), 9, range=1.2), material=vd.Phong(shading=shading))
    assert seen(scene, None).max() > 0.1
    scene.add(wall(0.75, (-20, 20), (-20, 20)))
    assert not seen(scene, method).any()


@vd.shader(alpha_mode="mask")
def without_a_floor(surface):
    light = sum(
        0.5 * each.strength.x * max(dot(surface.normal, each.direction), 0) for each in surface.lights
    )
    return light, light, light, 1 if surface.position.y > -0.99 else 0


@every_method
@pytest.mark.parametrize("opening", ["cut out", "culled", "near plane", "orthographic"])
def test_a_lone_box_shadows_its_inside_however_that_is_seen(method, opening):
    low, high = CUBE.bounds
    box, material = CUBE.transformed(vd.scaling(2 / (high - low)) @ vd.translation(-(low + high) / 2)), MATTE
    pose = vd.look_at((0, -3, 0.5), (0, 0, -1), (0, 0, 1))
    camera = vd.Camera.perspective(pose, 0.1, (8, 8), near=2.8 if opening == "near plane" else None)
    if opening == "cut out":
        material = without_a_floor()
    elif opening == "culled":
        box, material = vd.Mesh(box.vertices, box.faces[:, ::-1]), MATTE.replace(double_sided=False)
    elif opening == "orthographic":  # centred beside the box, which its plane cuts
        camera = vd.Camera.orthographic(vd.translation((1.5, 0, 0)), 2, (8, 8))
    scene = scene_of(box, vd.DirectionalLight((0, -0.2, -1)), material=material)
    assert seen(scene, None, camera).max() == pytest.approx(0.5 / math.hypot(0.2, 1))
    assert not seen(scene, method, camera).any()


@pytest.mark.parametrize(
    "options", [{"ground": -9.0}, {"wireframe": True}, {"ground": -9.0, "wireframe": True}]
)
def test_the_ground_and_wires_keep_the_scenes_settings(options):
    scene = scene_of(FLOOR, material=MATTE)
    sky = vd.Environment(vd.linear(np.linspace(0, 1, 8)[:, None, None] * np.ones((8, 16, 3))))
    edits = {"environment": sky, "up": (0, 0, 1), "exposure": 3.0}
    colors = set()
    for name, value in edits.items():
        setattr(scene, name, value)
        plain, derived = (draw(scene, UNDER_THE_PLATE, **each).color[8, 8] for each in ({}, options))
        np.testing.assert_array_equal(derived, plain)
        colors.add(plain.tobytes())
    assert len(colors) == len(edits)


def test_threads_tracing_different_lights_do_not_share_memory():
    scene = crowd(60, meshes=(icosphere(2),))
    scene.environment = vd.Environment(0.1)
    for place in np.random.default_rng(0).uniform(-3, 3, (12, 3)):
        scene.add(vd.PointLight(place, 2))
    camera, before, frames = vd.Camera.fit(scene, (256, 192)), vd.get_threads(), []
    try:
        for threads in (1, 4):
            vd.set_threads(threads)
            frames.append(draw(scene, camera, shadows="ray", occlusion=True).radiance)
    finally:
        vd.set_threads(before)
    np.testing.assert_array_equal(*frames)
