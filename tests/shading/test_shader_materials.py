"""Shaders as materials: what they are given, their options, and when they compile."""

import linecache
import math
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import veduta as vd
from shapes import CAMERA_A, WHITE, draw, icosphere, scene_of, unit, wall
from veduta.shading.maths import clamp, dot, log, mix, normalize, sqrt
from veduta.shading.shaders.writing import stage_of

UV = [(0, 1), (1, 1), (1, 0), (0, 0)]
NOISE = np.random.default_rng(0).integers(0, 256, (256, 256, 4), np.uint8)
GAIN = 0.25


@vd.shader
def blinn_phong(surface, diffuse, specular=0.25, shininess=32):
    total = diffuse * surface.ambient
    for light in surface.lights:
        if (facing := dot(surface.normal, light.direction)) > 0:
            aligned = max(dot(surface.normal, normalize(light.direction + surface.view)), 0)
            total += (diffuse * facing + specular * aligned**shininess) * light.strength
    return total


@vd.shader
def flat(surface, color=(0.1, 0.2, 0.3)):
    return color


def radiance(material, mesh=None):
    return draw(scene_of(mesh or wall(-2, (-2, 2), (-2, 2), uv=UV), material=material)).radiance


def lit_ball(material):
    lamps = [vd.DirectionalLight(direction=(1, -1, -1), intensity=2)]
    lamps += [vd.PointLight(position=(x, 2, 0), intensity=3, color=(1, 0.5, 0.2)) for x in range(-4, 5)]
    scene = scene_of(
        icosphere(3), *lamps, material=material, transform=vd.translation((0, 0, -3)), ambient=0.1
    )
    scene.add(wall(-4.5), material=material)
    return scene


@pytest.mark.parametrize("unlit", [False, True])
def test_blinn_phong_is_the_built_in_one_with_its_shadows(unlit):
    found, expected = (
        draw(lit_ball(material), shadows="map", occlusion=True).radiance
        for material in (blinn_phong("#c06030", unlit=unlit), vd.Phong("#c06030"))
    )
    np.testing.assert_allclose(found, expected, atol=2e-4)


def test_a_microfacet_model_with_its_own_gamma():
    @vd.shader(unlit=True)
    def microfacets(s, base=(0.8, 0.3, 0.1), metallic=0.2, roughness=0.6):
        n, f0, total = s.normal if s.front else -s.normal, mix(0.04, base, metallic), base * s.ambient
        for light in s.lights:
            h = normalize(light.direction + s.view)
            nl, nv = clamp(n @ light.direction, 0.001, 1), clamp(abs(n @ s.view), 0.001, 1)
            f, k = f0 + (1 - f0) * (1 - s.view @ h) ** 5, (roughness + 1) ** 2 / 8
            g = math.prod(c / (c * (1 - k) + k) for c in (nl, nv))
            d = roughness**4 / (math.pi * ((n @ h) ** 2 * (roughness**4 - 1) + 1) ** 2)
            diffuse = (1 - f) * 0.96 * (1 - metallic) * base / math.pi
            total += nl * math.pi * light.strength * (diffuse + f * g * d / (4 * nl * nv + 0.001))
        return clamp((total * s.color) ** (1 / 2.2))

    scene = scene_of(wall(-2), vd.DirectionalLight(intensity=2), material=microfacets())
    base = np.array([0.8, 0.3, 0.1])
    f0 = 0.032 + 0.2 * base
    head_on = 2 * ((1 - f0) * 0.768 * base / math.pi + f0 / (math.pi * 0.6**4) / 4.001)
    np.testing.assert_allclose(draw(scene).radiance[24, 32], head_on ** (1 / 2.2), atol=1e-3)


@pytest.mark.parametrize("name", ["position", "normal", "face_normal", "view"])
def test_geometry_is_in_world_space(name):
    material = vd.shader(lambda surface: getattr(surface, name) + 10)()
    camera = vd.Camera.perspective(vd.look_at((2, 1, 2), (0, 0, 0)), 0.8, (48, 48))
    ball = vd.Mesh(icosphere(2).vertices, icosphere(2).faces, normals=icosphere(2).vertices)
    origins, directions = camera.rays()
    hits, frame = vd.raycast(ball, origins, directions), draw(scene_of(ball, material=material), camera)
    seen = (frame.face_id >= 0) & (frame.face_id == hits.face_id)
    geometry = {"position": hits.position, "face_normal": hits.normal, "view": -directions}
    expected = unit(hits.position) if name == "normal" else geometry[name]
    assert seen.sum() > 500
    np.testing.assert_allclose(frame.radiance[seen] - 10, expected[seen], atol=1e-3)


def test_colours_coordinates_and_sides():
    material = vd.shader(lambda s: (s.color.g + s.uv1.x, s.alpha + s.uv.y, s.front))()
    colors = vd.linear(np.tile((0.1, 0.2, 0.3, 0.5), (4, 1)))
    mesh = wall(-2, uv=[(0, 2)] * 4, uv1=[(3, 0)] * 4, colors=colors)
    np.testing.assert_allclose(radiance(material, mesh)[9, 9], (3.2, 2.5, 1), atol=1e-3)
    assert radiance(material, wall(-2, x=(10, -10)))[9, 9].tolist() == [1, 1, 0]
    assert not radiance(material.replace(double_sided=False), wall(-2, x=(10, -10))).any()


def test_the_environment_can_be_looked_up():
    mirror = vd.shader(lambda s: s.environment(s.normal, 0.3) + s.ambient)()
    frame = draw(scene_of(wall(-2), material=mirror, ambient=(0.1, 0.2, 0.3)))
    np.testing.assert_allclose(frame.radiance[9, 9], (0.2, 0.4, 0.6), atol=1e-3)


def test_textures_are_filtered_as_in_plain_materials():
    image, scale = NOISE[..., :3], np.diag([3, 3, 1])
    own = vd.shader(lambda s, image: image.sample())(image)
    computed = vd.shader(lambda s, image: image.sample(s.uv * 3 % 1))(image)
    for material, texture in (own, image), (computed, vd.Texture(image, transform=scale)):
        expected = radiance(vd.Material(base_color_texture=texture, unlit=True))
        np.testing.assert_allclose(radiance(material), expected, atol=1e-3)


def test_a_texture_gives_colour_data_and_alpha():
    channels = vd.shader(lambda s, image: (image.sample().r, image.data((0.3, 0.3)).r, image.alpha()))
    image = np.full((8, 8, 4), (128, 0, 0, 51), np.uint8)
    np.testing.assert_allclose(radiance(channels(image))[9, 9], (0.2158, 128 / 255, 0.2), atol=2e-3)
    assert radiance(channels(image[..., :3]))[9, 9, 2] == 1


def test_alpha_blends_masks_or_is_ignored():
    def centre(material):
        scene = scene_of(wall(-2), material=material)
        scene.add(wall(-3), material=WHITE)
        return draw(scene).radiance[24, 32, 0]

    veil = flat((0, 0, 0, 0.25))
    assert (veil.alpha_mode, flat().alpha_mode) == ("blend", "opaque")
    modes = [
        {},
        {"alpha_mode": "opaque"},
        {"alpha_mode": "mask"},
        {"alpha_mode": "mask", "alpha_cutoff": 0.2},
    ]
    assert [centre(veil.replace(**mode)) for mode in modes] == pytest.approx([0.75, 0, 1, 0])


def test_alpha_may_depend_on_the_lights_even_for_depth_alone():
    material = vd.shader(
        lambda s: (1, 1, 1, sum(each.strength.r for each in s.lights) + (s.position.x > 0))
    )()
    scene = scene_of(wall(-2), vd.PointLight(intensity=1e-3), material=material.replace(alpha_mode="mask"))
    depth = draw(scene, outputs=("depth",)).depth
    assert not depth[:, :32].any() and depth[:, 32:].all()


def test_unlit_skips_tone_mapping():
    lit, unlit = (
        vd.render(scene_of(wall(-2), material=flat("#ff8040", unlit=each)), CAMERA_A).color[9, 9].tolist()
        for each in (False, True)
    )
    assert unlit == [255, 128, 64, 255] != lit


def test_nan_and_infinity_never_reach_the_picture():
    @vd.shader
    def wild(s, image):
        nan, infinite = sqrt(-1 - s.uv.x), 1 / (s.uv.x - s.uv.x)
        texel = (
            image.sample((nan, infinite)) + image.sample(s.uv * 1e38) + s.environment((nan, 0, infinite), nan)
        )
        return nan, infinite + texel.r, log(-s.uv.x) * texel.g, nan if s.uv.x < 0.5 else infinite

    scene = scene_of(wall(-2, uv=UV), material=wild(NOISE), ambient=0.5)
    frame = draw(scene, samples=4, tonemap="neutral")
    assert np.isfinite(frame.radiance).all() and frame.radiance.min() >= 0
    assert not frame.color[:, :30, 3].any() and frame.color[:, 34:, 1].min() > 250


def test_new_values_compile_nothing():
    @vd.shader
    def pick(s, palette, index=0, is_dim=False):
        return palette[index] * (0.5 if is_dim else 1)

    assert radiance(pick(["#ff0000", "#00ff00"]))[9, 9].tolist() == [1, 0, 0]
    kernels = stage_of.cache_info().misses
    assert radiance(pick(np.eye(3)[1:], 1.0, True))[9, 9].tolist() == [0, 0, 0.5]
    assert stage_of.cache_info().misses == kernels


def test_a_parameter_can_count_a_loop():
    octaves = vd.shader(lambda s, count, gain: sum(gain**i for i in range(count + 1)))
    assert [radiance(octaves(count, 0.5))[9, 9, 0] for count in (1, 3)] == [1.5, 1.875]


def test_changed_globals_and_closures_are_seen(monkeypatch):
    extra, table = 0, [0]
    plain, listed = vd.shader(lambda s: GAIN + extra), vd.shader(lambda s: table[0])
    first, _ = plain(), listed()
    monkeypatch.setitem(globals(), "GAIN", 0.5)
    second = plain()
    extra = table[0] = 0.25
    assert [radiance(each)[9, 9, 0] for each in (first, second, plain(), listed())] == [0.25, 0.5, 0.75, 0.25]


EDITED = "import veduta as vd\n@vd.shader\ndef edited(s):\n    return {} if s.front else 0\n"


def test_an_edited_file_or_cell_is_never_stale(tmp_path, monkeypatch):
    for value in 0.5, 0.25:
        text, scope = EDITED.format(value), {}
        (tmp_path / "look.py").write_text(text)
        monkeypatch.setitem(linecache.cache, "<cell>", (len(text), None, text.splitlines(True), "<cell>"))
        exec(compile(text, "<cell>", "exec"), scope)
        for edited in scope["edited"], runpy.run_path(tmp_path / "look.py")["edited"]:
            assert radiance(edited())[9, 9, 0] == value


def test_a_shader_on_the_command_line_and_its_cache():
    radiance(vd.shader(lambda s: 0.5 if s.front else 0)())
    script = EDITED.format(0.5) + (
        "import sys\nscene = vd.Scene()\n"
        "scene.add(vd.Mesh([(-9, -9, -2), (9, -9, -2), (0, 9, -2)], [(0, 1, 2)]), material=edited())\n"
        "camera = vd.Camera.perspective(vd.translation((0, 0, 0)), 1, (8, 8))\n"
        "print(vd.render(scene, camera, outputs=('radiance',)).radiance[4, 4, 0], 'numba' in sys.modules)"
    )
    outputs = [subprocess.check_output([sys.executable, "-c", script, "more"], text=True) for _ in range(2)]
    assert outputs[0].startswith("0.5 ") and outputs[1].split() == ["0.5", "False"]


def undecorated(surface, image):
    return image.sample()


def test_materials_pickle_and_keep_their_options():
    stand_in = vd.Material("#336699")
    for material in flat("#804020", fallback=stand_in, name="a"), vd.shader(undecorated, unlit=True)(NOISE):
        twin = pickle.loads(pickle.dumps(material))
        assert (twin.name, twin.unlit, repr(twin)) == (material.name, material.unlit, repr(material))
        assert twin.fallback.base_color == material.fallback.base_color
        assert (radiance(twin) == radiance(material)).all()


@pytest.mark.parametrize("name", ["toon", "checker"])
def test_example_makes_the_picture_in_the_manual(name, tmp_path, monkeypatch):
    root = Path(__file__).parents[2]
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "made.png")])
    runpy.run_path(root / "examples" / f"{name}.py")
    made, shown = (np.asarray(Image.open(p), int) for p in (sys.argv[1], root / f"docs/images/{name}.png"))
    assert np.abs(made - shown).mean() < 2


def test_an_unlit_shader_on_points_gets_lights_and_shadows():
    points = np.random.default_rng(0).uniform(-1, 1, (200_000, 3)) * (2, 2, 0) + (0, 0, -3)
    scene = scene_of(wall(1, x=(0, 10)), vd.DirectionalLight(intensity=math.pi))
    scene.add(vd.PointCloud(points), material=blinn_phong((0.5, 0.5, 0.5), 0, unlit=True))
    red = draw(scene, shadows="map").radiance[..., 0]
    assert red[:, :28].min() > 0.3 and red[:, 36:].max() == 0


def test_new_options_keep_the_constants_that_the_material_was_made_with():
    grey = 0.25
    material = vd.shader(lambda s: grey)()
    grey = 0.5
    assert radiance(material.replace(double_sided=False))[9, 9, 0] == 0.25
