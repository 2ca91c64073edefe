"""Materials and lights against their formulas."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from reference import dot, gltf_brdf, to_linear, view
from shapes import CAMERA_A, draw, icosphere, scene_of, unit, wall

COLOR = np.array([0.8, 0.4, 0.1])
SUN = vd.DirectionalLight((-1, -2, -2), 2, (1, 0.9, 0.8))
LAMP = vd.PointLight((-2, 1, 3), 9, (0.5, 0.7, 1))
POSE = vd.look_at((1, 0.5, 3), (0, 0, 0))
CAMERAS = {
    "perspective": vd.Camera.perspective(POSE, 0.8, (48, 40)),
    "orthographic": vd.Camera.orthographic(POSE, 2.4, (48, 40)),
}
BALL = icosphere(1, normals=icosphere(1).vertices)


def compare(material, camera, shade, rtol=1e-3):
    """Check the ball's radiance against shade(corners, weights). Its corners are also their normals."""
    scene = scene_of(BALL, SUN, LAMP, material=material)
    hits = view(scene, camera)
    corners, weights = BALL.vertices[BALL.faces[hits.face_id]], hits.weights[..., None]
    # At the rim an interpolated normal can face away from the viewer, where a BRDF has no meaning.
    is_facing = dot((corners * weights).sum(-2), camera.rays()[1])[..., 0] < -0.01
    inside = (hits.weights > 0.01).all(-1) & is_facing
    corners, weights = corners[inside], weights[inside]
    assert inside.sum() > 500
    assert_allclose(draw(scene, camera).radiance[inside], shade(corners, weights), rtol=rtol, atol=1e-5)


def lit(brdf, camera, point, normal):
    """Radiance under the sun and the lamp, for a brdf(normal, view, towards) that includes the cosine."""
    to_eye = unit(POSE[:3, 3] - point) if camera.yfov else POSE[:3, 2]
    offset = LAMP.position - point
    sun = brdf(normal, to_eye, -np.array(SUN.direction)) * SUN.color * SUN.intensity
    return sun + brdf(normal, to_eye, unit(offset)) * LAMP.color * LAMP.intensity / dot(offset, offset)


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
@pytest.mark.parametrize(
    "finish",
    [
        {"metallic": 0, "roughness": 0.5},
        {"metallic": 1, "roughness": 0.15},
        {"metallic": 0.4, "roughness": 1},
        {"metallic": 0, "roughness": 0.3, "specular": 0},
        {"metallic": 0.3, "roughness": 0.3, "specular": 0.6, "ior": 2.2},
    ],
    ids=str,
)
def test_gltf_brdf(camera, finish):
    def shade(corners, weights):
        point = (corners * weights).sum(1)
        return lit(lambda *vectors: gltf_brdf(*vectors, COLOR, **finish), camera, point, unit(point))

    compare(vd.Material(COLOR, **finish), camera, shade, rtol=1e-2 if finish["metallic"] else 3e-3)


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
@pytest.mark.parametrize("shading", ["phong", "gouraud", "flat"])
def test_blinn_phong(camera, shading):
    def blinn(normal, to_eye, towards):
        cosine, peak = dot(normal, towards), np.maximum(dot(normal, unit(to_eye + towards)), 0) ** 20
        return np.where(cosine > 0, COLOR * cosine + peak * (0.2, 0.3, 0.4), 0) / np.pi

    def shade(corners, weights):
        if shading == "gouraud":
            return (lit(blinn, camera, corners, corners) * weights).sum(1)
        if shading == "flat":
            a, b, c = corners.swapaxes(0, 1)
            return lit(blinn, camera, (a + b + c) / 3, unit(np.cross(b - a, c - a)))
        point = (corners * weights).sum(1)
        return lit(blinn, camera, point, unit(point))

    compare(vd.Phong(COLOR, (0.2, 0.3, 0.4), 20, shading), camera, shade)


@pytest.mark.parametrize(
    "material",
    [vd.Material(1, metallic, roughness) for metallic in (0, 0.5, 1) for roughness in (0, 0.5, 1)]
    + [vd.Material(1, specular=0), vd.Phong(1), vd.Phong(1, shading="gouraud"), vd.Phong(1, shading="flat")],
)
def test_white_vanishes_in_a_furnace(material):
    frame = draw(scene_of(BALL, material=material, ambient=0.5), CAMERAS["perspective"], 4, background=0.5)
    assert_allclose(frame.radiance, 0.5, rtol=0.01)


def test_ambient_light_and_emission_add():
    scene = scene_of(wall(-2), material=vd.Material(COLOR, specular=0, emissive=(0, 1, 5)))
    scene.environment = vd.Environment((0.1, 0.2, 0.3), intensity=2)
    assert_allclose(draw(scene).radiance[7, 9], COLOR * (0.2, 0.4, 0.6) + (0, 1, 5), rtol=1e-5)


@pytest.mark.parametrize(
    "material", [vd.Material(), *(vd.Phong(shading=s) for s in ("phong", "gouraud", "flat"))]
)
def test_a_back_face_is_lit_on_the_side_that_is_seen(material):
    front = wall(-2)
    back = vd.Mesh(front.vertices, front.faces[:, ::-1])
    seen = [draw(scene_of(mesh, SUN, material=material)).radiance for mesh in (front, back)]
    assert seen[0].min() > 0.1
    assert_allclose(*seen, rtol=1e-4)
    assert not draw(scene_of(back, vd.DirectionalLight((0, 0, 1)), material=material)).radiance.any()


@pytest.mark.parametrize(("scale", "offset"), [(1e-4, 0), (1e6, 0), (1, 1e7), (1e-12, 0), (1e12, 0)])
@pytest.mark.parametrize("baked", [False, True], ids=["in nodes", "in vertices"])
def test_light_follows_its_node_to_any_scale_and_place(scale, offset, baked):
    def picture(moved, scale):
        scene, ball = vd.Scene(), icosphere(2)
        scene.add(ball.transformed(moved)) if baked else scene.add(ball, transform=moved)
        scene.add(SUN, transform=moved)
        scene.add(vd.PointLight(LAMP.position, 9 * scale**2), transform=moved)
        return draw(scene, vd.Camera.perspective(moved @ POSE, 0.3, (32, 32))).radiance

    moved = vd.translation([offset] * 3) @ vd.rotation((1, 2, 3), 2) @ vd.scaling(scale)
    assert_allclose(picture(moved, scale), picture(np.eye(4), 1), rtol=2e-3, atol=1e-4)


@pytest.mark.parametrize("material", [None, vd.Phong(shading="gouraud"), vd.Phong(shading="flat")], ids=str)
def test_the_default_picture_is_the_same_at_any_scale(material):
    def picture(scale):
        scene = scene_of(BALL, material=material, transform=vd.scaling(scale))
        return draw(scene, None, size=(33, 21), lighting="studio").radiance

    for scale in 1e-6, 1e6, 1e-20, 1e20:
        assert_allclose(picture(scale), picture(1), atol=2e-3, err_msg=f"at scale {scale}")


def test_auto_lighting_is_the_studio_only_for_want_of_a_light():
    def picture(lighting, *lights, **more):
        return draw(scene_of(wall(-2), *lights, **more), lighting=lighting).radiance

    assert not picture("scene").any()
    assert picture("studio").min() > 0.1
    assert_array_equal(picture("studio", SUN), picture("studio"))
    assert_array_equal(picture("auto"), picture("studio"))
    assert_array_equal(picture("auto", vd.PointLight(intensity=0)), picture("studio"))
    assert_array_equal(picture("auto", SUN), picture("scene", SUN))
    assert_array_equal(picture("auto", ambient=0.3), picture("scene", ambient=0.3))


def test_the_studio_follows_the_camera():
    turn = vd.rotation((1, 2, 3), 2)
    turned = draw(scene_of(wall(-2), transform=turn), CAMERA_A.with_pose(turn), lighting="studio")
    assert_allclose(turned.radiance, draw(wall(-2), lighting="studio").radiance, rtol=1e-3)


@pytest.mark.parametrize(
    ("colors", "linear"),
    [
        (np.full((4, 3), (200, 100, 50), np.uint8), to_linear(np.array([200, 100, 50]) / 255)),
        (np.full((2, 3, 3), COLOR), to_linear(COLOR)),
        (vd.linear(np.full((4, 3), COLOR)), COLOR),
    ],
)
def test_vertex_colours_show_as_they_are_or_tinted(colors, linear):
    mesh = wall(-2, colors=colors)
    for material, tint in (vd.Material(specular=0), 1), (vd.Phong(), 1), (vd.Material(0.5, unlit=True), 0.5):
        radiance = draw(scene_of(mesh, material=material, ambient=1)).radiance
        assert_allclose(radiance / linear, tint, rtol=1e-4)


def test_fill_light_is_only_for_automatic_lighting():
    scene = scene_of(wall(-2), vd.DirectionalLight((0, 0, 1)), material=vd.Material(0.5, specular=0))
    scene.fill_light, scene.exposure = True, 0.01
    assert not draw(scene).radiance.any()
    filled = draw(pickle.loads(pickle.dumps(scene.copy())), lighting="auto").radiance
    # A wall sees as much of the dome's sky as of its ground.
    np.testing.assert_allclose(filled[..., 0] * scene.exposure, 0.5 * (0.40 + 0.075) / 2, rtol=1e-3)
