"""OffscreenRenderer against closed forms: shading, alpha and flags."""

import numpy as np
import pytest

import veduta as vd
import veduta.pyrender as pr
from pyrender_scenes import (
    BACKWARDS,
    EYE,
    MATT,
    MIDDLE,
    SIDE,
    UP,
    UV,
    at,
    draw,
    plane_points,
    quad,
    scene_of,
    texels,
    unit,
)
from veduta.pyrender import GLTF
from veduta.pyrender import RenderFlags as Flags
from veduta.pyrender.drawing.translation import translate


def reflected(normal, towards, base, metallic, roughness, eye=EYE):
    """pyrender's BRDF times the cosine, on the plane."""
    view, base = unit(eye - plane_points()), np.asarray(base)
    half = unit(view + towards)

    def cosine(a, b, least):
        return np.clip(np.sum(a * b, axis=-1, keepdims=True), least, 1)

    nl, nv = cosine(normal, towards, 0.001), np.maximum(abs(cosine(normal, view, -1)), 0.001)
    f0 = 0.04 * (1 - metallic) + base * metallic
    fresnel = f0 + (1 - f0) * (1 - cosine(view, half, 0)) ** 5
    k, a2 = (roughness + 1) ** 2 / 8, roughness**4
    smith = nl / (nl * (1 - k) + k) * nv / (nv * (1 - k) + k)
    ggx = a2 / (np.pi * (cosine(normal, half, 0) ** 2 * (a2 - 1) + 1) ** 2)
    matt = (1 - fresnel) * 0.96 * (1 - metallic) * base / np.pi
    return nl * (matt + fresnel * smith * ggx / (4 * nl * nv + 0.001))


def assert_shows(color, light):
    expected = np.broadcast_to(255 * np.minimum(light, 1) ** (1 / 2.2), color.shape)
    np.testing.assert_allclose(color, expected, atol=0.7)


def decoded(levels):
    srgb = np.asarray(levels) / 255
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


class TestShading:
    @pytest.mark.parametrize(("metallic", "roughness"), [(0, 1), (0.2, 0.8), (1, 0.4), (0.5, 0.2)])
    def test_follows_the_formula_under_each_kind_of_light(self, metallic, roughness):
        base, tint, glow, normal = (
            (0.8, 0.5, 0.2),
            (0.9, 0.6, 1.0),
            (0.05, 0, 0.1),
            unit(np.array([0.2, 0.1, 1])),
        )
        mesh = quad(
            normal=normal,
            colors=np.tile(tint, (4, 1)),
            baseColorFactor=base,
            metallicFactor=metallic,
            roughnessFactor=roughness,
            emissiveFactor=glow,
        )
        turn, bulb, spot = vd.rotation((0, 1, 0), 0.7), np.array([1, 1, 1.5]), np.array([-0.3, 0, 1.2])
        scene = scene_of(
            mesh,
            (pr.DirectionalLight((2.0, 1.0, 0.5), 0.6), turn),
            (pr.PointLight((0.2, 0.4, 1.0), 2, range=0.1), at(*bulb)),
            (pr.SpotLight(intensity=1.5, innerConeAngle=0.2, outerConeAngle=0.6), at(*spot)),
            ambient_light=(0.1, 0.05, 0.0),
        )

        def from_point(position):
            offset = position - plane_points()
            falloff = 1 / (offset**2).sum(axis=-1, keepdims=True)
            return reflected(normal, unit(offset), base, metallic, roughness) * falloff

        ramp = (unit(spot - plane_points())[..., 2:] - np.cos(0.6)) / (np.cos(0.2) - np.cos(0.6))
        light = reflected(normal, turn[:3, 2], base, metallic, roughness) * (1.2, 0.6, 0.3)
        light += from_point(bulb) * (0.4, 0.8, 2) + from_point(spot) * 1.5 * np.clip(ramp, 0, 1) ** 2
        assert_shows(draw(scene)[0], (light + np.multiply(base, (0.1, 0.05, 0)) + glow) * tint)

    def test_a_glossy_material_is_a_non_metal_and_a_bare_one_is_refused(self):
        mesh = quad()
        scene = scene_of(mesh, pr.DirectionalLight())
        mesh.primitives[0].material = pr.material.SpecularGlossinessMaterial(
            diffuseFactor=(0.9, 0.4, 0.1), glossinessFactor=0.3
        )
        assert_shows(draw(scene)[0], reflected(UP, UP, (0.9, 0.4, 0.1), 0, 0.7))
        mesh.primitives[0].material = pr.Material()
        with pytest.raises(TypeError, match="no colour"):
            draw(scene)

    def test_missing_normals_point_at_the_camera(self):
        color, _ = draw(scene_of(quad(normal=None, **MATT), pr.DirectionalLight(intensity=2)))
        assert_shows(color, 2 * reflected(unit(EYE - plane_points()), UP, (1, 1, 1), 0, 1))

    def test_a_back_face_keeps_its_normal(self):
        scene = scene_of((quad(doubleSided=True, **MATT), BACKWARDS), pr.DirectionalLight(intensity=2))
        assert_shows(draw(scene)[0], 2 * reflected(-UP, UP, (1, 1, 1), 0, 1))

    def test_parallel_rays_are_shaded_as_from_the_cameras_position(self):
        mesh = quad(roughnessFactor=0.5)
        scene = scene_of(mesh, pr.DirectionalLight(intensity=0.5), camera=pr.OrthographicCamera(1, 1))
        assert_shows(draw(scene)[0], 0.5 * reflected(UP, UP, (1, 1, 1), 1, 0.5))

    def test_every_map(self):
        mesh = quad(
            baseColorTexture=texels(200, 100, 8),
            metallicRoughnessTexture=texels(0, 153, 51),
            occlusionTexture=texels(204),
            emissiveTexture=texels(0, 60, 120),
            emissiveFactor=(0.5, 0.5, 0.5),
            normalTexture=texels(170, 90, 240),
        )
        turn = vd.rotation((1, 1, 0), 0.6)
        color, _ = draw(scene_of(mesh, (pr.DirectionalLight(intensity=2), turn)))
        normal = unit(np.array([170, 90, 240]) / 127.5 - 1)
        light = 2 * reflected(normal, turn[:3, 2], decoded((200, 100, 8)), 0.2, 0.6)
        assert_shows(color, 0.8 * light + 0.5 * decoded((0, 60, 120)))

    def test_only_the_four_nearest_lights_of_a_kind_count_for_each_mesh(self):
        # Each light is one level of its own channel, so a pixel says which ones reached it.
        hues = np.eye(3)[[0, 0, 1, 1, 2, 2]]
        lights = [(pr.DirectionalLight(hue, 0.5), at(x - 2.4, 0, 0)) for x, hue in enumerate(hues)]
        left, right = (quad(0.5, **MATT), at(-0.5, 0, 0)), (quad(0.5, **MATT), at(0.7, 0, 0))
        scene = scene_of(left, right, *lights)
        one = 0.5 * reflected(UP, UP, (1, 1, 1), 0, 1)
        color, _ = draw(scene)
        assert_shows(color[16, 8], one[16, 8] * (2, 2, 0))
        assert_shows(color[16, 26], one[16, 26] * (0, 2, 2))
        assert_shows(draw(scene, Flags.SHADOWS_DIRECTIONAL)[0][16, 8], one[16, 8] * 2)

    def test_of_lights_as_near_the_first_count_even_if_dark(self):
        lights = [pr.DirectionalLight(intensity=each) for each in (0, 0.1, 0.2, 0.4, 0.8)]
        color, _ = draw(scene_of(quad(**MATT), *lights))
        assert_shows(color, 0.7 * reflected(UP, UP, (1, 1, 1), 0, 1))

    @pytest.mark.parametrize(
        ("kind", "flag"),
        [
            (pr.DirectionalLight, Flags.SHADOWS_DIRECTIONAL),
            (pr.SpotLight, Flags.SHADOWS_SPOT),
            (pr.PointLight, Flags.SHADOWS_POINT),
        ],
    )
    def test_each_kind_of_light_casts_shadows_under_its_own_flag(self, kind, flag):
        lamp = kind(intensity=5), vd.look_at((2, 0, 2), (0, 0, 0))
        scene = scene_of(quad(**MATT), (quad(0.2), at(1, 0, 1)), lamp)
        assert not draw(scene, flag)[0][MIDDLE].any()
        assert draw(scene, Flags.SHADOWS_ALL & ~flag)[0][MIDDLE].min() > 50


class TestFlat:
    def test_is_factor_times_raw_texture_times_vertex_colour(self):
        mesh = quad(
            colors=np.tile((1.0, 0.5, 1.0), (4, 1)),
            baseColorFactor=(0.5, 1.0, 1.0),
            baseColorTexture=texels(200, 100, 7),
        )
        assert (draw(scene_of(mesh), Flags.FLAT)[0] == (100, 50, 7)).all()

    def test_v_runs_up_the_image_and_samplers_apply(self):
        image = np.arange(12, dtype=np.uint8).reshape(2, 2, 3) * 20
        texture = pr.Texture(source=image, source_channels="RGB", sampler=pr.Sampler(magFilter=GLTF.NEAREST))
        scene = scene_of(quad(1, baseColorTexture=texture))
        assert np.array_equal(draw(scene, Flags.FLAT)[0], image.repeat(16, 0).repeat(16, 1))
        texture.sampler.magFilter = None
        assert draw(scene, Flags.FLAT)[0][0, 0, 0] > 50
        texture.sampler.wrapS = texture.sampler.wrapT = GLTF.CLAMP_TO_EDGE
        assert draw(scene, Flags.FLAT)[0][0, 0, 0] == 0


class TestAlpha:
    def test_the_default_background_is_white_and_others_have_no_gamma(self):
        color, depth = draw(scene_of(bg_color=None))
        assert (color.shape, color.dtype, depth.dtype) == ((SIDE, SIDE, 3), np.uint8, np.float32)
        assert color.flags.c_contiguous and (color == 255).all() and not depth.any()
        assert (draw(scene_of(bg_color=(0.2, 0.4, 255.0, 0.0)), Flags.RGBA)[0] == (51, 102, 255, 0)).all()

    def test_an_edge_averages_each_channel_as_it_is_stored(self):
        half = quad(baseColorFactor=(0.8, 0.0, 0.0)), at(-2 + 1 / 32, 0, 0)
        color, _ = draw(scene_of(half, bg_color=(0.0, 0.4, 0.0, 0.0)), Flags.FLAT | Flags.RGBA)
        assert color[16, 15:18].tolist() == [[204, 0, 0, 255], [102, 51, 0, 128], [0, 102, 0, 0]]

    @pytest.mark.parametrize("source", ["factor", "texture", "vertices"])
    @pytest.mark.parametrize(
        ("mode", "expected"),
        [("BLEND", (102, 0, 153, 255 * (0.16 + 0.6 * 0.2))), ("OPAQUE", (255, 0, 0, 102))],
    )
    def test_alpha_is_blended_as_a_colour_or_written_as_it_is(self, source, mode, expected):
        mesh = quad(
            colors=np.tile((1, 1, 1, 0.4), (4, 1)) if source == "vertices" else None,
            baseColorFactor=(1.0, 0, 0, 0.4 if source == "factor" else 1),
            baseColorTexture=texels(255, 255, 255, 102) if source == "texture" else None,
            alphaMode=mode,
        )
        color, depth = draw(scene_of(mesh, bg_color=(0, 0, 1.0, 0.2)), Flags.FLAT | Flags.RGBA)
        np.testing.assert_allclose(color[MIDDLE], expected, atol=0.6)
        np.testing.assert_allclose(depth, 2, rtol=1e-6)

    def test_a_surface_without_any_alpha_still_has_depth(self):
        color, depth = draw(scene_of(quad(baseColorFactor=(1, 1, 1, 0.0), alphaMode="BLEND")), Flags.FLAT)
        assert not color.any() and depth.all()

    def test_a_mask_cuts_out_of_colour_depth_and_labels(self):
        fading = np.column_stack([np.ones((4, 3)), UV[:, 0]])
        scene = scene_of(quad(1, colors=fading, alphaMode="MASK", alphaCutoff=0.25))
        kept = np.broadcast_to(np.arange(SIDE) >= 8, (SIDE, SIDE))
        assert np.array_equal(draw(scene, Flags.FLAT | Flags.RGBA)[0][..., 3], 255 * kept)
        assert np.array_equal(draw(scene, Flags.DEPTH_ONLY) > 0, kept)
        assert np.array_equal(draw(scene, Flags.SEG, dict.fromkeys(scene.mesh_nodes, 1))[0][..., 0], kept)


class TestFlags:
    def test_seg_shows_mapped_nodes_only_in_exact_levels(self):
        scene = scene_of(bg_color=(1.0, 1.0, 1.0, 0.0))
        scene.add(quad(), pose=at(0, 0, 1))
        tinted = quad(0.37, colors=np.full((4, 4), 0.3), alphaMode="BLEND", wireframe=True)
        left, right = scene.add(tinted, pose=at(-0.5, 0, 0)), scene.add(tinted, pose=at(0.5, 0, 0))
        for level in range(0, 256, 5):
            color, _ = draw(scene, Flags.SEG | Flags.RGBA, {left: level, right: [1, 254, level]})
            seen = {tuple(pixel) for pixel in color.reshape(-1, 4).tolist()}
            assert seen == {(0, 0, 0, 255), (level, level, level, 255), (1, 254, level, 255)}
        assert not draw(scene, Flags.SEG)[1].any()
        with pytest.raises(ValueError, match="one number or three"):
            draw(scene, Flags.SEG, {left: (1, 2)})

    @pytest.mark.parametrize("flags", [Flags.FLAT, Flags.DEPTH_ONLY, Flags.SEG])
    @pytest.mark.parametrize(("skip", "both"), [(0, False), (Flags.SKIP_CULL_FACES, False), (0, True)])
    def test_back_faces_are_culled_unless_told_otherwise(self, flags, skip, both):
        scene = scene_of((quad(doubleSided=both), BACKWARDS))
        result = draw(scene, flags | skip, dict.fromkeys(scene.mesh_nodes, 9))
        assert (result if flags == Flags.DEPTH_ONLY else result[1]).any() == bool(skip or both)

    @pytest.mark.parametrize(
        ("own", "flags", "is_wired"),
        [
            (True, 0, True),
            (False, Flags.ALL_WIREFRAME, True),
            (False, Flags.FLIP_WIREFRAME, True),
            (True, Flags.FLIP_WIREFRAME, False),
            (True, Flags.ALL_SOLID, False),
        ],
    )
    def test_wireframe(self, own, flags, is_wired):
        color, _ = draw(scene_of(quad(0.5, wireframe=own)), Flags.FLAT | flags)
        # Across a row: two sides, each a pixel wide, and the diagonal.
        assert color[12, :, 0].sum() / 255 == pytest.approx(2 + 2**0.5 if is_wired else 16, abs=0.3)

    def test_wires_are_lit_textured_and_culled_for_each_instance(self):
        poses = [at(-0.5 + 1 / 32, 0, 0), at(0.5, 0, 0) @ BACKWARDS]
        mesh = quad(0.25, normal=(0.6, 0, 0.8), poses=poses, baseColorTexture=texels(200, 90, 0), **MATT)
        scene = scene_of(mesh, pr.DirectionalLight(intensity=2))
        color, depth = draw(scene, Flags.ALL_WIREFRAME)
        light = 2 * reflected(np.array([0.6, 0, 0.8]), UP, decoded((200, 90, 0)), 0, 1)
        assert_shows(color[15, 4], light[15, 4])
        assert not depth[:, 16:].any()
        assert draw(scene, Flags.ALL_WIREFRAME | Flags.SKIP_CULL_FACES)[1][:, 16:].any()

    @pytest.mark.parametrize(("flags", "count"), [(Flags.VERTEX_NORMALS, 4), (Flags.FACE_NORMALS, 2)])
    def test_normals_are_short_blue_lines(self, flags, count):
        scene = scene_of((quad(0.9), vd.rotation((0, 1, 0), 1.0)))
        lines = translate(scene, flags, (SIDE, SIDE)).scene.nodes[1].geometry
        roots, tips = lines.points[lines.segments.T]
        np.testing.assert_allclose(tips - roots, np.tile(UP * 0.05 * 1.8 * 2**0.5, (count, 1)), atol=1e-6)
        assert draw(scene, flags)[0][..., 2].max() > 100 and not draw(scene)[0].any()

    def test_hidden_meshes_are_left_out(self):
        mesh = quad()
        mesh.is_visible = False
        assert not draw(scene_of(mesh), Flags.DEPTH_ONLY).any()
