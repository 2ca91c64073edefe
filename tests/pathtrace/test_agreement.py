"""The path tracer draws the scene that the rasterizer does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from shapes import CAMERA_A, CUBE, OUTPUTS, WHITE, crowd, draw, icosphere, quad, scene_of, wall
from traced import GREY, SMALL, interior, stage, trace
from veduta.transport import merging

UV = [(0, 1), (1, 1), (1, 0), (0, 0)]
_u, _v = np.meshgrid(*[np.linspace(0, 1, 16)] * 2)
RAMPS = vd.Texture(np.dstack([0.3 + 0.6 * _u, 0.9 - 0.5 * _v, 0.2 + 0.7 * _u * _v]), wrap="clamp")
BUMPS = vd.Texture(np.dstack([0.3 + 0.4 * _u, 0.7 - 0.4 * _v, 0.9 + 0 * _u]), wrap="clamp")


@vd.shader
def ramp(surface):
    return surface.uv.x


LIGHTS = {
    "sun": vd.DirectionalLight((0.4, -0.3, -1), 2, (1, 0.9, 0.7)),
    "point": vd.PointLight((0.5, 0.3, 0), 6, range=9),
    "spot": vd.SpotLight((0.2, 0, 1), (0, 0, -1), 12, inner_angle=0.2, outer_angle=0.9),
}
MATERIALS = {
    "default": None,
    "matt": vd.Material.matt("#c08040"),
    "glossy": vd.Material("#4080c0", roughness=0.35),
    "metal": vd.Material.metal("#e1b84f", roughness=0.5),
    "half metal": vd.Material("#e1b84f", metallic=0.5, specular_color=(1, 0.5, 0.2), ior=1.8),
    "textured": vd.Material(
        base_color_texture=RAMPS, metallic=1, roughness=1, metallic_roughness_texture=RAMPS
    ),
    "bumpy": vd.Material(normal_texture=BUMPS),
    "glowing": vd.Material(emissive=0.3, emissive_texture=RAMPS),
    "varnished": vd.Material("#8a0f1a", clearcoat=1, clearcoat_roughness=0.4),
    "velvet": vd.Material.matt("#20104a", sheen_color="#b9a3ff", sheen_roughness=0.5),
    "phong": vd.Phong(diffuse_texture=RAMPS),
    "unlit": vd.Material(base_color_texture=RAMPS, unlit=True),
    "mapped": vd.ColorMapped([0, 1, 2, 1]),
    "unlit shader": ramp(unlit=True),
}


def assert_agree(scene, camera=CAMERA_A, shadows=None, **options):
    """To 1%, away from edges."""
    traced, drawn = trace(scene, camera, bounces=1, **options), draw(scene, camera, 1, shadows, **options)
    inside = interior(drawn.node_id * 1000 + drawn.face_id)
    assert drawn.radiance[inside].any()
    assert np.abs(traced.radiance - drawn.radiance)[inside].mean() < 0.01 * drawn.radiance[inside].mean()
    assert np.abs(traced.color.astype(int) - drawn.color)[inside].mean() < 0.5


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize("material", MATERIALS)
def test_direct_light(material, light):
    place = vd.translation((0, 0, -3)) @ vd.rotation((1, 2, 0), 0.5)
    assert_agree(stage((wall(0, (-2, 2), (-2, 2), uv=UV), MATERIALS[material], place), LIGHTS[light]))


@pytest.mark.parametrize("tonemap", ["neutral", "aces", "agx"])
def test_exposure_and_tone_maps(tonemap):
    assert_agree(stage((wall(-2), GREY), LIGHTS["point"]), tonemap=tonemap, exposure=3)


def test_a_lit_shader_is_traced_as_its_fallback():
    shaded, plain = (stage((wall(-2, uv=UV), each), LIGHTS["sun"]) for each in (ramp(fallback=GREY), GREY))
    assert_array_equal(trace(shaded, SMALL).radiance, trace(plain, SMALL).radiance)


def test_smooth_normals_and_vertex_colours():
    ball = icosphere(3, smooth=True)
    ball = vd.Mesh(ball.vertices, ball.faces, smooth=True, colors=0.5 + ball.vertices / 2)
    scene = stage((ball, None, vd.translation((0, 0, -2.5))), LIGHTS["sun"])
    traced, drawn = trace(scene, bounces=1), draw(scene)
    inside = interior(drawn.node_id)
    assert np.abs(traced.radiance - drawn.radiance)[inside].mean() < 0.01 * drawn.radiance[inside].mean()


@pytest.mark.parametrize("copied_faces", [merging.MAX_COPIED_FACES, 40, 0])
@pytest.mark.parametrize("double_sided", [True, False])
def test_stretched_and_mirrored_instances(monkeypatch, copied_faces, double_sided):
    monkeypatch.setattr(merging, "MAX_COPIED_FACES", copied_faces)
    scene = crowd(14, [vd.Material.matt(c, double_sided=double_sided) for c in ("#ff8040", "#4080ff", 0.5)])
    scene.add(LIGHTS["sun"])
    camera = vd.Camera.fit(scene, (192, 144))
    traced, drawn = trace(scene, camera, 4, bounces=1), draw(scene, camera, 4, "ray")
    assert_allclose(traced.radiance.mean(axis=(0, 1)), drawn.radiance.mean(axis=(0, 1)), rtol=0.01)
    assert (np.abs(traced.radiance - drawn.radiance).max(axis=2) > 0.02).mean() < 0.05


def test_normals_of_a_stretched_and_mirrored_node():
    lights = [vd.DirectionalLight(d, color=np.abs(d)) for d in ((1, 0, 0), (0, -1, 0), (0, 0, -1))]
    scene = scene_of(
        vd.Mesh(np.eye(3), [(0, 1, 2)]),
        *lights,
        material=vd.Material.matt(1, double_sided=False),
        transform=vd.translation((0.5, -0.3, -4)) @ vd.scaling((-2, 1, 1)),
    )
    assert_allclose(trace(scene, samples=1024, size=(32, 24)).radiance[11, 15], (1 / 3, 2 / 3, 2 / 3), 0.01)


POSE = vd.look_at((3, 2, 4), (0, 0, 0))
SLANTED = vd.perspective(0.8, 4 / 3, 4.2, 6)
SLANTED[2, :2] = 0.3, -0.2
CAMERAS = {
    "perspective": vd.Camera.perspective(POSE, 0.8, (64, 48)),
    "clipped": vd.Camera.perspective(POSE, 0.8, (64, 48), near=4.3, far=6),
    "orthographic": vd.Camera.orthographic(POSE, 4, (64, 48)),
    "clipped orthographic": vd.Camera.orthographic(POSE, 4, (64, 48), 4.3, 6),
    "distant": vd.Camera.perspective(vd.look_at((3e6, 2e6, 4e6), (0, 0, 0)), 8e-7, (64, 48)),
    "distant orthographic": vd.Camera.orthographic(vd.look_at((3e6, 2e6, 4e6), (0, 0, 0)), 4, (64, 48)),
    "opencv": vd.Camera.from_opencv([[70, 5, 20], [0, 50, 30], [0, 0, 1]], np.eye(3), (1.5, -1, 5), (64, 48)),
    "matrix": vd.Camera.from_projection(POSE, vd.perspective(0.8, 1, 4.3, 6), (64, 48)),
    "slanted near plane": vd.Camera.from_projection(POSE, SLANTED, (64, 48)),
    "straight down": CAMERA_A.with_pose(vd.look_at((0, 5, 0), (0, 0, 0))),
    "inside": CAMERA_A,
}


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("offset", [(0, 0, 0), (5e5, 4e6, 100)], ids=["at the origin", "on a map"])
def test_cameras(camera, offset):
    cube = vd.Mesh(CUBE.vertices + np.array(offset), CUBE.faces, colors=vd.linear(0.5 + CUBE.vertices / 2))
    scene, camera = stage((cube, WHITE)), CAMERAS[camera]
    camera = camera.with_pose(vd.translation(offset) @ camera.pose)
    assert_agree(scene, camera)
    traced, drawn = trace(scene, camera), draw(scene, camera, 4)
    assert np.abs(traced.color[..., 3] / 255 - drawn.color[..., 3] / 255).max() < 0.35
    for name in "depth", "node_id", "face_id":
        assert_array_equal(getattr(traced, name), getattr(drawn, name))


@pytest.mark.parametrize(
    ("offset", "t"), [((0, 0, 0), (0.1, -0.2, 3)), ((500000, 4000000, 100), (100.1, -4000000.2, -499997))]
)
def test_opencv_pixels_even_at_map_coordinates(offset, t):
    K, R = [[100, 0, 20], [0, 80, 30], [0, 0, 1]], [(0, 0, -1), (0, 1, 0), (1, 0, 0)]
    corners = [(1, 0.1875, -0.27), (1, 0.4125, -0.27), (1, 0.4125, 0.11), (1, 0.1875, 0.11)]
    frame = trace(stage((quad(np.add(corners, offset)), WHITE)), vd.Camera.from_opencv(K, R, t, (64, 48)))
    expected = np.zeros((48, 64))
    expected[30:35, 20:30] = 4
    assert_allclose(frame.depth, expected, atol=1e-4)
    covered = np.zeros((48, 64))
    covered[30:35, 20:30] = np.outer([0.75, 1, 1, 1, 0.75], [0.75, *[1] * 8, 0.75])
    assert_allclose(frame.color[..., 3] / 255, covered, atol=0.07)


def test_depth_is_along_the_axis_from_the_eye():
    camera = vd.Camera.from_opencv(*CAMERA_A.to_opencv(), CAMERA_A.size, near=0.1)
    assert_allclose(trace(stage((wall(-2), WHITE)), camera, 1).depth, np.full((48, 64), 2), atol=1e-4)


def test_samples_never_blend_ids_or_depths():
    scene = vd.Scene()
    near, far = scene.add(wall(-2, x=(-10, 0.01))), scene.add(wall(-4))
    frame, is_left = trace(scene, lighting="auto"), np.indices((48, 64))[1] < 32
    assert_array_equal(frame.node_id, np.where(is_left, near.id, far.id))
    assert_allclose(frame.depth, np.where(is_left, 2, 4), atol=1e-4)


def test_a_stack_holds_each_cameras_picture():
    scene, cameras = stage((CUBE, GREY), ambient=1), [CAMERAS["perspective"], CAMERAS["orthographic"]]
    stack = trace(scene, cameras, 2)
    assert stack.stats.paths == 2 * 2 * 64 * 48
    for view, camera in enumerate(cameras):
        for name in OUTPUTS:
            assert_array_equal(getattr(stack[view], name), getattr(trace(scene, camera, 2), name))


@pytest.mark.parametrize("name", OUTPUTS)
def test_each_output_alone(name):
    scene, camera = stage((CUBE, GREY), ambient=1), CAMERAS["perspective"]
    frame = trace(scene, camera, 2, outputs=name)
    assert frame.outputs == (name,)
    assert_array_equal(getattr(frame, name), getattr(trace(scene, camera, 2), name))
    assert bool(frame.stats.paths) == (name in ("color", "radiance"))


@pytest.mark.parametrize("size", [(1, 1), (1, 37), (37, 1), (17, 19)])
def test_odd_sizes(size):
    scene = stage((wall(-2), GREY), ambient=1)
    frame = trace(scene, vd.Camera.orthographic(np.eye(4), 0.1, size), 3, noise=0.1)
    assert_allclose(frame.radiance, np.full((*size[::-1], 3), 0.5), rtol=0.01)


@pytest.mark.parametrize("options", [{}, {"ground": True}, {"aperture": 0.1}, {"lighting": "auto"}])
def test_an_empty_scene_is_its_background(options):
    assert (trace(vd.Scene(), SMALL, background="#336699", **options).color == (51, 102, 153, 255)).all()


@pytest.mark.parametrize("look", [{}, {"tonemap": "neutral", "exposure": 3, "lighting": "studio"}])
def test_unlit_colours_come_out_as_they_went_in(look):
    greys = np.arange(256, dtype=np.uint8)[None]
    material = vd.Material(unlit=True, base_color_texture=vd.Texture(greys, filter="nearest"))
    scene = stage((wall(-1, (-128, 128), (-0.5, 0.5), uv=UV), material))
    frame = trace(scene, vd.Camera.orthographic(np.eye(4), 1, (256, 1)), **look)
    assert_array_equal(frame.rgb, np.dstack([greys] * 3))

    scene = stage((wall(-2, x=(-10, 0)), vd.Material((0.5, 0.2, 0.05), unlit=True)))
    color = trace(scene, background=(1, 1, 1), **look).color
    assert (color[:, :32] == (188, 124, 63, 255)).all()
    assert (color[:, 32:] == 255).all()


@pytest.mark.parametrize("material", [vd.Material("#ff8000", unlit=True), vd.Material.emitter("#ff8000")])
def test_edges_keep_their_colour_against_transparency(material):
    color = trace(stage((wall(-2, x=(-10, 0.02)), material))).color
    assert (color[..., 3] == np.repeat([255, 128, 0], [32, 1, 31])).all()
    assert (color[:, :33, :3] == (255, 128, 0)).all()


@pytest.mark.parametrize("order", [1, -1])
def test_crossing_sheets_blend_in_any_order(order):
    sheets = [
        (quad([(x, y, -3 + slope * x) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]), material)
        for slope, color in ((1, (1, 0, 0, 0.5)), (-1, (0, 0, 1, 0.5)))
        for material in [vd.Material(color, unlit=True)]
    ]
    color = trace(stage(*sheets[::order]), samples=1024, background=(1, 1, 1)).color[18:30].mean(axis=0)
    assert_allclose(color[[40, 23]], [(225, 137, 188, 255), (188, 137, 225, 255)], atol=2)


def test_a_shared_edge_is_neither_a_crack_nor_drawn_twice():
    scene = stage((wall(-2, (-0.4, 0.4), (-0.4, 0.4)), vd.Material((1, 1, 1, 0.5), unlit=True)))
    expected = np.zeros((48, 64))
    expected[14:34, 22:42] = 128
    assert_allclose(trace(scene, samples=256).color[..., 3], expected, atol=1)


def test_cut_out_texels_show_what_is_behind():
    texture = vd.Texture(np.array([[(255, 0, 0, 0), (255, 0, 0, 255)]], np.uint8), filter="nearest")
    scene = vd.Scene()
    material = vd.Material(base_color_texture=texture, alpha_mode="mask", unlit=True)
    square = scene.add(wall(-2, (-1, 1), (-1, 1), uv=UV), material=material)
    back = scene.add(wall(-4), material=WHITE)
    frame, at = trace(scene), (23, [20, 43])
    assert_array_equal(frame.rgb[at], [(255, 255, 255), (255, 0, 0)])
    assert_array_equal(frame.node_id[at], [back.id, square.id])
    assert_allclose(frame.depth[at], [4, 2], atol=1e-4)


def test_the_camera_sees_through_the_back_of_a_one_sided_face():
    turned = vd.rotation((0, 1, 0), np.pi)
    scene = stage(
        (wall(2), vd.Material((1, 0, 0), unlit=True, double_sided=False), turned), (wall(-3), WHITE)
    )
    assert (trace(scene, SMALL).rgb == 255).all()


@pytest.mark.parametrize(("z", "expected"), [(-1, 0), (1, 0.5)], ids=["facing away", "facing it"])
def test_a_one_sided_emitter_shines_from_its_front(z, expected):
    place = vd.scaling((1000, 1000, -z)) @ vd.translation((0, 0, -z))
    scene = stage((wall(0), vd.Material.emitter(double_sided=False), vd.translation((0, 0, 2)) @ place))
    scene.add(wall(-2), material=GREY)
    assert trace(scene, SMALL, 64).radiance.mean() == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_a_decal_wins_over_what_it_lies_on(order, scale):
    place = vd.scaling(scale) @ vd.translation((0, 0, -3)) @ vd.rotation((1, 2, 0), 0.5)
    decal = vd.Material.matt((1, 0, 0), decal=True)
    pairs = [(wall(0), GREY, place), (wall(0, (-1, 1), (-1, 1)), decal, place)]
    assert_agree(stage(*pairs[::order], LIGHTS["sun"]))


@pytest.mark.parametrize(
    "background",
    ["#336699", (0.2, 0.4, 0.6, 0.5), RAMPS.image, np.full((3, 4, 4), 99, np.uint8), "environment"],
    ids=["colour", "half clear", "image", "half clear image", "environment"],
)
def test_backgrounds(background):
    scene = stage((wall(-2, x=(-10, 0)), WHITE), ambient=RAMPS.image)
    options = {"background": background, "exposure": 4, "tonemap": "agx"}
    traced, drawn = trace(scene, **options), draw(scene, **options)
    assert_allclose(traced.color, drawn.color.astype(int), atol=1)
    assert_allclose(traced.radiance, drawn.radiance, atol=1e-3)


def test_a_background_gives_no_light_but_shows_through_glass():
    pane = vd.Material.glass(ior=1, thickness=0)
    scene = stage((wall(-2, x=(-10, 0)), GREY), (wall(-2, x=(0, 10)), pane), vd.PointLight((-9, 0, -3)))
    color = trace(scene, SMALL, background="#336699", exposure=4).color
    assert (color[:, :8] == (0, 0, 0, 255)).all()
    assert_allclose(color[:, 8:], np.broadcast_to((51, 102, 153, 255), (12, 8, 4)), atol=1)
