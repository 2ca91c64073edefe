"""Light transport against closed forms."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from shapes import CAMERA_A, CUBE, grid, icosphere, scene_of, wall
from traced import GREY, SMALL, floor, from_above, interior, stage, trace

BALL = icosphere(3, smooth=True)
HEAD_ON = vd.Camera.orthographic(vd.translation((0, 0, 5)), 0.5, (8, 8))


def mean_over_object(scene, samples=128):
    frame = trace(scene, vd.Camera.fit(scene, (32, 32)), samples)
    return frame.radiance[interior(frame.node_id) & (frame.node_id >= 0)].mean()


def test_light_units():
    frame = trace(scene_of(wall(-2), vd.PointLight(intensity=4), material=GREY))
    assert_allclose(frame.radiance[[23, 0], [31, 0]], [[0.1591] * 3, [0.07735] * 3], rtol=2e-3)
    assert_array_equal(frame.rgb[[23, 0], [31, 0]], [[111] * 3, [79] * 3])


def test_a_convex_matt_object_shows_its_albedo():
    assert mean_over_object(stage((CUBE, GREY), ambient=0.5)) == pytest.approx(0.25, rel=0.01)


def test_a_white_box_vanishes_inside_and_out():
    faces = CUBE.faces[CUBE.vertices[CUBE.faces][..., 2].min(axis=1) < 1]
    scene = stage((vd.Mesh(CUBE.vertices, faces), vd.Material.matt(1)), ambient=0.5)
    assert mean_over_object(scene) == pytest.approx(0.5, rel=0.01)
    assert trace(scene, HEAD_ON, 1024).radiance.mean() == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize("mesh", [CUBE, BALL], ids=["cube", "ball"])
@pytest.mark.parametrize(
    "material",
    {
        "matt": vd.Material.matt(1),
        "plastic": vd.Material(1),
        "metal": vd.Material.metal(1),
        "rough metal": vd.Material.metal(1, roughness=1),
        "mirror": vd.Material.mirror(),
        "glass": vd.Material.glass(),
        "rough glass": vd.Material.glass(roughness=0.4),
        "thin glass": vd.Material.glass(thickness=0),
        "veil": vd.Material.matt((1, 1, 1, 0.5)),
    }.items(),
    ids=lambda pair: pair[0],
)
def test_what_absorbs_nothing_vanishes_in_a_furnace(mesh, material):
    scene = stage((mesh, material[1]), ambient=0.5)
    frame = trace(scene, vd.Camera.fit(scene, (24, 24)), 128, background="environment")
    assert frame.radiance[frame.node_id >= 0].mean() == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize("furnace", ["sky", "glowing room"])
def test_a_coarse_smooth_ball_vanishes_in_a_furnace_up_to_its_outline(furnace):
    scene = stage((icosphere(0, smooth=True), vd.Material.matt(1)), ambient=1)
    camera = vd.Camera.fit(scene, (16, 16))
    if furnace == "glowing room":  # whose light is also drawn, and weighed against the bounces
        scene.add(CUBE, material=vd.Material.emitter(double_sided=True), transform=vd.scaling(30))
    frame = trace(scene, camera, 512, background="environment")
    is_outline = (frame.node_id == scene.nodes[0].id) & ~interior(frame.node_id)
    assert frame.radiance[is_outline].mean() == pytest.approx(1, rel=0.004)


@pytest.mark.parametrize(("bounces", "expected"), [(0, 0.5), (1, 0.75), (2, 0.875), (None, 1)])
def test_a_closed_sphere_sums_the_geometric_series(bounces, expected):
    scene = stage((icosphere(2), vd.Material.matt(0.5, emissive=0.5)))
    assert trace(scene, SMALL, 128, bounces=bounces).radiance.mean() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("material", [vd.Material.matt(1), vd.Material.mirror()], ids=["matt", "mirror"])
def test_a_perfectly_white_room_ends(material):
    radiance = trace(stage((CUBE, material), vd.PointLight((0, 0.5, 0))), SMALL).radiance
    assert np.isfinite(radiance).all()
    assert radiance.mean() > 5 or material.metallic


@pytest.mark.parametrize("cells", [1, 10])
def test_a_glowing_square_delivers_its_view_factor(cells):
    x, z = np.meshgrid(*[np.linspace(-0.5, 0.5, cells + 1)] * 2)
    scene = stage((floor(0, 0.5), GREY), (grid(np.stack([x, 0 * x + 1, z], -1)), vd.Material.emitter()))
    assert trace(scene, from_above(0.5, 1, 16), 64).radiance.mean() == pytest.approx(0.0999, rel=0.01)


def test_an_area_light_delivers_the_same():
    scene = stage((floor(0, 0.5), GREY), vd.AreaLight((0, 1, 0), (0, -1, 0), 1))
    assert trace(scene, from_above(0.5, 1, 16), 64).radiance.mean() == pytest.approx(0.0999, rel=0.01)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-3, 0), (1e4, 0), (1e-9, 0), (1e9, 0), (1, 4e6)])
def test_shadows_neither_leak_nor_speckle(scale, offset):
    place = vd.translation((offset,) * 3) @ vd.scaling(scale)
    sun = vd.DirectionalLight((1, -1, 0), math.pi)
    scene = stage((floor(0), GREY, place), (floor(1, 0.5), vd.Material.matt(0), place), sun)
    camera = from_above(0.5 * scale, 4 * scale, 64)
    camera = camera.with_pose(vd.translation((offset,) * 3) @ camera.pose)
    expected = np.full((64, 64), 0.5 * math.sqrt(0.5))
    expected[24:40, 40:56] = 0
    off_outline = interior(expected)
    assert_allclose(trace(scene, camera, 4).radiance[off_outline, 0], expected[off_outline], rtol=0.01)


@pytest.mark.parametrize("half", [1e4, 1e6])
@pytest.mark.parametrize("is_one_mesh", [False, True])
def test_shadows_stay_in_place_on_a_vast_floor(half, is_one_mesh):
    def shadow(half):
        ground = floor(0, half).transformed(vd.translation((0.3 * half, 0, 0.1 * half)))
        scene = stage((ground, GREY), (CUBE, GREY, vd.translation((-2, 1, 0))))
        scene = stage((scene.to_mesh(), GREY)) if is_one_mesh else scene
        scene.add(vd.DirectionalLight((1, -1, 0), math.pi))
        return trace(
            scene, vd.Camera.orthographic(from_above(5, 1, 1).pose, 2.5, (64, 64)), bounces=1
        ).radiance

    expected = shadow(5)
    assert expected.min() == 0
    assert_allclose(shadow(half), expected, atol=0.4 / 16)


@pytest.mark.parametrize("scale", [1e-12, 1e-6, 1, 1e6, 1e12])
@pytest.mark.parametrize("distance", [0, 1e6])
def test_no_surface_shadows_itself(scale, distance):
    place = vd.scaling(scale) @ vd.translation((distance,) * 3) @ vd.rotation((1, 2, 3), 1)
    scene = stage((icosphere(2), GREY, place), ambient=1)
    frame = trace(scene, vd.Camera.fit(scene, (24, 24)), bounces=1)
    assert_allclose(frame.radiance[interior(frame.node_id) & (frame.node_id >= 0)], 0.5, rtol=0.01)


@pytest.mark.parametrize("scale", [1e-12, 1e-6, 1e6, 1e12])
def test_scale_changes_nothing(scale):
    def mean(scale):
        materials = [vd.Material.glass(), vd.Material.metal(0.9), vd.Material.emitter(), vd.Material()]
        places = [vd.scaling(scale) @ vd.translation((2.5 * i, 0, 0)) for i in range(4)]
        lamp = vd.AreaLight((0, 3 * scale, 0), (0, -1, 0), 5, radius=scale)
        scene = stage(*zip([BALL] * 4, materials, places, strict=True), (floor(-1, 9), GREY, places[0]), lamp)
        return trace(scene, vd.Camera.fit(scene, (32, 24)), 32).radiance.mean()

    assert mean(scale) == pytest.approx(mean(1), rel=0.02)


def test_degenerate_faces_and_extreme_light_give_no_nan():
    slivers = vd.Mesh([(0, 0, -1), (1, 0, -1), (2, 0, -1), (0, 1e-20, -1)], [(0, 1, 2), (0, 0, 0), (0, 1, 3)])
    scene = stage(
        (slivers, vd.Material.emitter()),
        (wall(-2, normals=[(0, 0, 1), (0, 0, -1), (1, 0, 0), (0, 1, 0)]), vd.Material(roughness=0)),
        (CUBE, vd.Material.glass(), vd.translation((0, 0, -1.5)) @ vd.scaling((1, 1, 0))),
        vd.PointLight((0, 0, -2), 1e15),
    )
    assert np.isfinite(trace(scene, SMALL, exposure=1e15).radiance).all()


def behind(material, depth=1):
    """What is seen of a glowing wall, head on through a slab."""
    scene = stage((CUBE, material, vd.scaling((9, 9, depth / 2))), (wall(-3), vd.Material.emitter()))
    return trace(scene, HEAD_ON, 1024).radiance.mean(axis=(0, 1))


@pytest.mark.parametrize("ior", [1.5, 2.4])
def test_a_slab_lets_through_what_fresnel_says(ior):
    reflected = ((ior - 1) / (ior + 1)) ** 2
    assert_allclose(behind(vd.Material.glass(ior=ior)), (1 - reflected) / (1 + reflected), rtol=0.005)


@pytest.mark.parametrize("depth", [0.5, 2])
def test_absorption_follows_beers_law(depth):
    tint = np.array([0.9, 0.5, 0.2])
    glass = vd.Material.glass(ior=1, attenuation_color=tuple(tint), attenuation_distance=1)
    assert_allclose(behind(glass, depth), tint**depth, rtol=0.005)


def test_a_slanted_slab_shifts_what_is_behind_it_by_snells_law():
    slab = vd.rotation((0, 1, 0), math.pi / 4) @ vd.scaling((2, 2, 0.5))
    scene = stage((CUBE, vd.Material.glass(), slab), (wall(-3, x=(0, 10)), vd.Material.emitter()))
    row = trace(scene, vd.Camera.orthographic(HEAD_ON.pose, 0.02, (50, 1)), 64).radiance[0, :, 0]
    inside = math.asin(math.sqrt(0.5) / 1.5)
    shift = math.sin(math.pi / 4 - inside) / math.cos(inside)
    assert 0.02 * np.count_nonzero(row > 0.5) == pytest.approx(0.5 - shift, abs=0.02)


def test_a_mirror_shows_what_is_behind_the_camera():
    scene = stage((wall(-2), vd.Material.mirror()), (wall(1, x=(0, 10)), vd.Material.emitter((1, 0.5, 0))))
    radiance = trace(scene, CAMERA_A, 4).radiance
    assert_allclose(radiance[:, 32:], np.broadcast_to((1, 0.5, 0), (48, 32, 3)), atol=0.01)
    assert not radiance[:, :32].any()


def under(material, light=None, **attributes):
    """A floor's radiance below a sheet, as a share of what it is without the sheet."""
    light = light or vd.DirectionalLight((0, -1, 0), math.pi)
    scenes = (
        stage((floor(0), GREY), (floor(1, 1, **attributes), material), light),
        stage((floor(0), GREY), light),
    )
    shaded, bare = (trace(scene, from_above(0.5, 2, 8), 256, bounces=1).radiance for scene in scenes)
    return shaded / bare


def test_a_blended_sheet_casts_part_of_a_shadow():
    assert_allclose(under(vd.Material((1, 0, 0, 0.25))), 0.75, rtol=0.01)


def test_it_dims_a_glowing_mesh_once_though_that_is_found_in_two_ways():
    scene = stage((floor(0, 0.5), GREY), (floor(1, 0.5), vd.Material.emitter()))
    scene.add(floor(0.8), material=vd.Material.matt((0, 0, 0, 0.5)))
    assert trace(scene, from_above(0.5, 1, 16), 128).radiance.mean() == pytest.approx(0.0999 / 2, rel=0.01)


def test_a_mask_casts_the_shadow_of_what_is_left():
    texture = vd.Texture(np.array([[(0, 0, 0, 0), (0, 0, 0, 255)]], np.uint8), filter="nearest")
    material = vd.Material(base_color_texture=texture, alpha_mode="mask")
    share = under(material, uv=[(0, 1), (1, 1), (1, 0), (0, 0)])
    assert_allclose(share[:, :4], 1, rtol=0.01)
    assert_allclose(share[:, 4:], 0, atol=0.01)


def test_sunlight_comes_through_thin_glass_in_its_colour():
    share = under(vd.Material.glass((1, 0.5, 0.25), thickness=0)).mean(axis=(0, 1))
    assert 0.92 <= share[0] <= 0.961  # by whether both of its faces reflect
    assert_allclose(share / share[0], (1, 0.5, 0.25), rtol=0.01)


@pytest.mark.parametrize("light", [vd.DirectionalLight((0, -1, 0)), vd.PointLight((0, 50, 0), 2500)])
@pytest.mark.parametrize("roughness", [0, 0.5])
def test_a_lamp_shines_through_a_solid_pane_if_that_is_smooth(light, roughness):
    tint = np.array([0.9, 0.5, 0.2])
    glass = vd.Material.glass(roughness=roughness, attenuation_color=tuple(tint), attenuation_distance=0.25)
    pane = CUBE, glass, vd.translation((0, 2, 0)) @ vd.scaling((3, 0.25, 3))
    scenes = stage((floor(0), GREY), pane, light), stage((floor(0), GREY), light)
    shaded, bare = (trace(scene, from_above(0.5, 2, 4), bounces=1).radiance for scene in scenes)
    assert_allclose((shaded / bare).mean(axis=(0, 1)), 0.96**2 * tint**2 * (roughness == 0), rtol=0.005)


def test_a_slanted_pane_reflects_some_sunlight_at_both_faces():
    sun, pane = vd.DirectionalLight((1, -1, 0)), vd.translation((0, 2, 0)) @ vd.scaling((9, 0.25, 9))
    scenes = stage((floor(0), GREY), (CUBE, vd.Material.glass(), pane), sun), stage((floor(0), GREY), sun)
    shaded, bare = (trace(scene, from_above(0.5, 2, 4), bounces=1).radiance for scene in scenes)
    assert_allclose(shaded / bare, (1 - 0.05024) ** 2, rtol=0.002)  # Fresnel's, at 45°


def test_a_bright_speck_adds_its_light_under_a_vast_dim_ceiling():
    ceiling = floor(5, 5e3), vd.Material.emitter(1, 0.3)
    speck = (
        BALL,
        vd.Material.emitter(1, 1e6, double_sided=False),
        vd.translation((0, 2, 0)) @ vd.scaling(1e-3),
    )
    frame = trace(stage((floor(0), GREY), ceiling, speck), from_above(0.5, 0.01, 8), 256, bounces=1)
    assert frame.radiance.mean() == pytest.approx(0.5 * (0.3 + 1e6 * (1e-3 / 2) ** 2), rel=0.02)


def pane_at(y, is_solid):
    if is_solid:
        return CUBE, vd.Material.glass(), vd.translation((0, y, 0)) @ vd.scaling((3, 0.25, 3))
    return floor(y), vd.Material.glass(thickness=0)


@pytest.mark.parametrize("is_solid", [False, True])
@pytest.mark.parametrize(
    ("seen", "y"),
    [
        ((floor(0), vd.Material(1, metallic=1, roughness=0)), 0),
        ((CUBE, vd.Material(0.8, transmission=0.3, roughness=0.5), vd.translation((0, -1, 0))), 0),
        (pane_at(-1, True), 0),
        (pane_at(1, False), 1),
        (pane_at(1, True), 1),
    ],
    ids=["mirror", "wax", "glass below", "sheet above", "glass above"],
)
def test_the_sun_counts_once_behind_a_pane(seen, y, is_solid):
    camera = vd.Camera.orthographic(vd.look_at((0, 0.5, 0), (0, y, 0), (0, 0, -1)), 0.5, (8, 8))
    sun = vd.DirectionalLight((0, -1, 0), 1e-3)
    scenes = stage(seen, pane_at(2, is_solid), sun), stage(seen, sun)
    shaded, bare = (trace(scene, camera, 256).radiance.mean() for scene in scenes)
    assert 0.9 < shaded / bare < 1.05  # the pane reflects some light away, and some back


def test_a_light_without_shadows_shines_through():
    assert_allclose(under(GREY, vd.DirectionalLight((0, -1, 0), shadows=False)), 1, rtol=1e-4)


def test_glass_is_solid_by_default_only_where_its_mesh_encloses_something():
    glass = vd.Material(1, transmission=1, roughness=0)
    pane = trace(stage((wall(-2), glass), ambient=0.5), samples=16, size=(8, 6))
    assert pane.radiance.mean() == pytest.approx(0.5, rel=0.01)
    # From the middle of a solid ball, the sky is brighter by the square of the index.
    within = trace(stage((icosphere(3), glass), ambient=0.5), samples=16, size=(8, 6))
    assert within.radiance.mean() == pytest.approx(0.5 * 1.5**2, rel=0.01)


@pytest.mark.parametrize("room", [CUBE, icosphere(2, smooth=False)], ids=["handful", "tree"])
@pytest.mark.parametrize("order", [1, -1])
def test_of_one_sided_faces_back_to_back_a_ray_meets_the_one_that_faces_it(room, order):
    inside = vd.Mesh(room.vertices, room.faces[:, ::-1], smooth=False)
    sides = [
        (inside, vd.Material.matt(0.5, emissive=0.5, double_sided=False)),
        (room, vd.Material.matt(0, double_sided=False)),
    ]
    frame = trace(stage(*sides[::order]), samples=128, size=(16, 12))
    assert frame.radiance.mean() == pytest.approx(1, rel=0.01)


def test_paths_that_reach_a_second_surface_are_stratified_there():
    """A mirror sends a random half of each pixel's paths to a floor, on which a wide lamp shines."""
    mirror = floor(1, 9), vd.Material.mirror((1, 1, 1, 0.5))
    lamp = vd.AreaLight((0, 0.5, 0), (0, -1, 0), 1, size=(1, 1))
    scene = stage((floor(0), GREY), mirror, lamp)
    camera = vd.Camera.orthographic(vd.look_at((0, 0.9, 0), (0, 1, 0), (0, 0, 1)), 1e-3, (16, 16))
    radiance = trace(scene, camera, 64, bounces=2).radiance
    assert radiance.std() < 0.025 * radiance.mean()  # a random subset of the samples gives twice that
