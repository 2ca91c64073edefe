import gc
import io
import math

import numpy as np
import PIL.Image
import pytest

import veduta as vd
from model_files import TRIANGLE, Gltf, only_mesh, png, write


def test_c22_stride_normalisation_and_sparse_data(load):
    gltf = Gltf(extensionsRequired=["KHR_mesh_quantization"])
    padded = np.array([(0, 0, 0, 9), (65535, 0, 0, 9), (0, 32768, 0, 9)], "u2")
    sparse = {
        "count": 1,
        "indices": {"bufferView": gltf.view(b"\0"), "componentType": 5121},
        "values": {"bufferView": gltf.view(np.array([0, 0, 65535], "u2").tobytes())},
    }
    view = gltf.view(padded.tobytes(), byteStride=8)
    position = gltf.accessor(padded[:, :3], "u2", bufferView=view, normalized=True, sparse=sparse)
    gltf.show({"attributes": {"POSITION": position}})
    mesh = only_mesh(load("a.glb", gltf.glb()))
    np.testing.assert_allclose(mesh.vertices, [(0, 0, 1), (1, 0, 0), (0, 0.500008, 0)], atol=1e-6)


def test_glb_data_uri_and_percent_encoded_file_agree(load, tmp_path):
    gltf = Gltf()
    gltf.show(gltf.primitive())
    write(tmp_path / "é a.bin", gltf.binary)
    files = {"a.GLB": gltf.glb(), "b.gltf": "\ufeff" + gltf.text(), "c.gltf": gltf.text("%C3%A9%20a.bin")}
    for name, contents in files.items():
        np.testing.assert_array_equal(only_mesh(load(name, contents)).vertices, TRIANGLE)


def test_hierarchy_and_instancing(load):
    gltf = Gltf(scene=1, scenes=[{"nodes": []}, {"nodes": [2]}])
    gltf.show(gltf.primitive(), name="trs", translation=[0, 0, 5], rotation=[0, 0, 1, 1], scale=[2, 1, 1])
    gltf.add("nodes", name="matrix", mesh=0, matrix=vd.translation((7, 0, 0)).T.ravel().tolist())
    gltf.add("nodes", name="top", children=[0, 1], translation=[0, 10, 0])
    gltf.add("nodes", name="in no scene", mesh=0)
    scene = load("a.glb", gltf.glb())
    assert [node.name for node in scene.nodes] == ["top", "trs", "matrix"]
    assert scene.node("trs").geometry is scene.node("matrix").geometry
    expected = [(0, 10, 5), (0, 12, 5), (-1, 10, 5), (7, 10, 0), (8, 10, 0), (7, 11, 0)]
    np.testing.assert_allclose(scene.to_mesh().vertices, expected, atol=1e-12)


def test_a_deep_hierarchy_needs_no_recursion(load):
    gltf = Gltf(nodes=[{"children": [i + 1], "translation": [1, 0, 0]} for i in range(3000)])
    gltf.show(gltf.primitive())
    assert load("a.glb", gltf.glb()).bounds[0, 0] == 3000


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans_keep_their_winding(load, mode, order):
    gltf = Gltf()
    square = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
    gltf.show(gltf.primitive(square, mode=mode, indices=gltf.accessor(order, "u1")))
    mesh = only_mesh(load("a.glb", gltf.glb()))
    a, b, c = mesh.vertices[mesh.faces.T]
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 1]] * 2
    assert set(mesh.faces.ravel()) == {0, 1, 2, 3}


def test_primitives_over_one_vertex_list_keep_only_their_own(load):
    gltf = Gltf()
    whole = gltf.primitive(np.arange(300).reshape(100, 3))
    gltf.show(*({**whole, "indices": gltf.accessor(face, "u2")} for face in ([2, 0, 1], [99, 4, 50])))
    mesh = load("a.glb", gltf.glb()).to_mesh()
    assert len(mesh.vertices) == 6
    assert (mesh.vertices[mesh.faces][..., 0] / 3).tolist() == [[2, 0, 1], [99, 4, 50]]


def test_attributes(load):
    gltf = Gltf()
    attributes = {
        "NORMAL": gltf.accessor([(0, 0, -128)] * 3, "i1", normalized=True),
        "TANGENT": gltf.accessor([(1, 0, 0, -1)] * 3),
        "TEXCOORD_0": gltf.accessor([(0.25, 0.75)] * 3),
        "TEXCOORD_1": gltf.accessor([(0.5, 0)] * 3),
        "COLOR_0": gltf.accessor([(51, 0, 255, 102)] * 3, "u1", normalized=True),
    }
    gltf.show(gltf.primitive(attributes=attributes))
    mesh = only_mesh(load("a.glb", gltf.glb()))
    assert (mesh.normals[0].tolist(), mesh.tangents[0].tolist()) == ([0, 0, -1], [1, 0, 0, -1])
    assert (mesh.uv[0].tolist(), mesh.uv1[0].tolist()) == ([0.25, 0.75], [0.5, 0])
    np.testing.assert_allclose(mesh.linear_colors[0], (0.2, 0, 1, 0.4))


def test_gltf_has_its_own_defaults(load):
    gltf = Gltf(extensionsUsed=["ACME_unheard_of"])
    gltf.show(gltf.primitive(), extensions={"ACME_unheard_of": 5})
    (node,) = load("a.glb", gltf.glb()).nodes
    material = node.material
    assert (material.base_color, material.metallic, material.roughness) == ((1, 1, 1, 1), 1, 1)
    assert (material.double_sided, material.alpha_mode, node.geometry.smooth) == (False, "opaque", False)


def test_material_factors(load):
    gltf = Gltf()
    gltf.add(
        "materials",
        pbrMetallicRoughness={
            "baseColorFactor": [0.1, 0.2, 0.3, 0.4],
            "metallicFactor": 1.0001,
            "roughnessFactor": 0,
        },
        emissiveFactor=[1, 0.5, 0],
        alphaMode="MASK",
        alphaCutoff=0.25,
        doubleSided=True,
        extensions={
            "KHR_materials_unlit": {},
            "KHR_materials_emissive_strength": {"emissiveStrength": 8},
            "KHR_materials_ior": {"ior": 1.33},
            "KHR_materials_specular": {"specularFactor": 0.5},
            "KHR_materials_transmission": {"transmissionFactor": 0.75},
        },
    )
    gltf.show(gltf.primitive(material=0))
    m = load("a.glb", gltf.glb()).nodes[0].material
    assert (m.base_color, m.metallic, m.roughness, m.emissive) == ((0.1, 0.2, 0.3, 0.4), 1, 0, (8, 4, 0))
    assert (m.alpha_mode, m.alpha_cutoff, m.double_sided, m.unlit) == ("mask", 0.25, True, True)
    assert (m.ior, m.specular, m.transmission) == (1.33, 0.5, 0.75)


def test_textures_share_images_and_carry_samplers_and_transforms(load):
    gltf = Gltf(
        samplers=[{"wrapS": 33071, "wrapT": 33648, "magFilter": 9728, "minFilter": 9729}],
        textures=[{"source": 0, "sampler": 0}, {"source": 0}, {"source": 1}],
    )
    for data in (png((1, 2, 3, 4)), png((5, 6, 7)), b"never used, so never decoded"):
        gltf.add("images", bufferView=gltf.view(data))
    transform = {"offset": [1, 2], "rotation": math.pi / 2, "scale": [3, 4], "texCoord": 1}
    gltf.add(
        "materials",
        pbrMetallicRoughness={
            "baseColorTexture": {"index": 0, "extensions": {"KHR_texture_transform": transform}},
            "metallicRoughnessTexture": {"index": 1},
        },
        normalTexture={"index": 2, "scale": 2},
        occlusionTexture={"index": 1, "strength": 0.5, "texCoord": 1},
        emissiveTexture={"index": 2},
    )
    gltf.show(gltf.primitive(material=0))
    m = load("a.glb", gltf.glb()).nodes[0].material
    color, plain = m.base_color_texture, m.metallic_roughness_texture
    assert color.image is plain.image is m.occlusion_texture.image
    assert m.normal_texture.image.pixels.tolist() == m.emissive_texture.image.pixels.tolist() == [[[5, 6, 7]]]
    assert (color.wrap, color.filter, color.mipmaps, color.uv_set) == (
        ("clamp", "mirror"),
        "nearest",
        False,
        1,
    )
    assert (plain.wrap, plain.filter, plain.mipmaps, plain.uv_set) == (("repeat",) * 2, "linear", True, 0)
    # A quarter turn counter-clockwise takes "right" to "up", which is -v.
    np.testing.assert_allclose(color.transform @ (1, 0, 1), (1, 2 - 3, 1), atol=1e-12)
    assert (m.normal_scale, m.occlusion_strength, m.alpha_mode, m.emissive) == (2, 0.5, "opaque", (0, 0, 0))


def test_cameras_keep_their_pose_and_shape(load):
    cameras = [
        {"type": "perspective", "perspective": {"yfov": 0.5, "aspectRatio": 0.5, "znear": 0.1}},
        {"type": "orthographic", "orthographic": {"xmag": 4, "ymag": 1, "znear": 0, "zfar": 9}},
    ]
    gltf = Gltf(
        cameras=cameras, nodes=[{"camera": 0, "translation": [1, 2, 3], "scale": [2] * 3}, {"camera": 1}]
    )
    first, second = load("a.glb", gltf.glb()).cameras
    assert (first.yfov, first.size, first.near, first.far) == (0.5, (512, 1024), 0.1, None)
    np.testing.assert_allclose(first.pose, vd.translation((1, 2, 3)))
    assert (second.height, second.size, second.far) == (2, (1024, 256), 9)


@pytest.mark.parametrize(
    ("kind", "intensity", "exposure"),
    [("directional", 1000, math.pi / 1000), ("directional", 3, 1), ("point", 5, math.pi / (5 / 10**2))],
)
def test_exposure_suits_the_lights(load, kind, intensity, exposure):
    gltf = Gltf(extensions={"KHR_lights_punctual": {"lights": [{"type": kind, "intensity": intensity}]}})
    gltf.show(gltf.primitive())
    gltf.add("nodes", translation=[1 / 3, 1 / 3, 10], extensions={"KHR_lights_punctual": {"light": 0}})
    scene = load("a.glb", gltf.glb())
    assert scene.nodes[1].light.intensity == intensity
    assert scene.exposure == pytest.approx(exposure)


@pytest.mark.parametrize("beside", [0, 50], ids=["on a sample", "between the samples"])
def test_a_spot_is_metered_where_it_shines(load, beside):
    spot = {"type": "spot", "intensity": 5, "spot": {"outerConeAngle": 0.1}}
    gltf = Gltf(extensions={"KHR_lights_punctual": {"lights": [spot]}})
    gltf.show(gltf.primitive())
    if not beside:  # much nearer to the lamp, but behind it
        gltf.add("nodes", mesh=0, translation=[0, 0, 11])
    gltf.add(
        "nodes", translation=[1 / 3 + beside, 1 / 3, 10], extensions={"KHR_lights_punctual": {"light": 0}}
    )
    assert load("a.glb", gltf.glb()).exposure == pytest.approx(math.pi / (5 / (10**2 + beside**2)))


def test_units_are_metres_whatever_other_programs_put_in_extras(load):
    for extras in (None, "text", [1], {"veduta": 5}, {"veduta": {"units": 2}}):
        assert load("a.glb", Gltf(extras=extras).glb()).units == 1


def test_a_webp_texture(load):
    file = io.BytesIO()
    PIL.Image.new("RGB", (1, 1), (5, 6, 7)).save(file, "WEBP", lossless=True)
    gltf = Gltf(
        extensionsRequired=["EXT_texture_webp"],
        textures=[{"extensions": {"EXT_texture_webp": {"source": 0}}}],
        materials=[{"emissiveTexture": {"index": 0}}],
    )
    gltf.add("images", bufferView=gltf.view(file.getvalue()))
    gltf.show(gltf.primitive(material=0))
    assert load("a.glb", gltf.glb()).nodes[0].material.emissive_texture.image.pixels.tolist() == [[[5, 6, 7]]]


@pytest.mark.parametrize(("mode", "media_type"), [("RGB", "image/jpeg"), ("CMYK", "image/png")])
def test_a_jpeg_is_written_back_only_if_gltf_allows_its_colours(load, mode, media_type):
    jpeg, saved = io.BytesIO(), io.BytesIO()
    PIL.Image.new("RGB", (8, 8), (200, 100, 50)).convert(mode).save(jpeg, "JPEG")
    gltf = Gltf(textures=[{"source": 0}], materials=[{"emissiveTexture": {"index": 0}}])
    gltf.add("images", bufferView=gltf.view(jpeg.getvalue()))
    gltf.show(gltf.primitive(material=0))
    vd.save(load("a.glb", gltf.glb()), saved, format="glb")
    assert Gltf.from_glb(saved.getvalue()).json["images"][0]["mimeType"] == media_type
    image = load("b.glb", saved.getvalue()).nodes[0].material.emissive_texture.image
    np.testing.assert_allclose(image.pixels[0, 0], (200, 100, 50), atol=3)


def test_a_finish_that_is_not_supported_is_named_and_the_shape_loads(load):
    gltf = Gltf(
        extensionsRequired=["KHR_texture_basisu"],
        textures=[{"extensions": {"KHR_texture_basisu": {"source": 0}}}],
        materials=[{"emissiveTexture": {"index": 0}, "extensions": {"KHR_materials_iridescence": {}}}],
    )
    gltf.show(gltf.primitive(material=0))
    with pytest.warns(vd.FileWarning, match="KHR_texture_basisu.*KHR_materials_iridescence"):
        assert only_mesh(load("a.glb", gltf.glb())).area == 0.5


def test_undefined_normals_do_not_cost_the_model(load):
    gltf = Gltf()
    gltf.show(gltf.primitive(attributes={"NORMAL": gltf.accessor([(0, 0, 1), (0, 0, 1), (math.nan,) * 3])}))
    with pytest.warns(vd.FileWarning, match="not finite"):
        assert only_mesh(load("a.glb", gltf.glb())).normals[:, 2].tolist() == [1, 1, 0]


def test_undefined_colours_do_not_cost_the_model(load):
    gltf = Gltf()
    gltf.show(gltf.primitive(attributes={"COLOR_0": gltf.accessor([(math.nan, 1, 0)] * 3)}))
    with pytest.warns(vd.FileWarning, match="not finite"):
        assert only_mesh(load("a.glb", gltf.glb())).linear_colors[0].tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(("indices", "kept"), [(None, [0, 2]), ([2, 1, 0], [2, 0])])
def test_points_at_nan_are_dropped_with_their_colours(load, indices, kept):
    gltf, points = Gltf(), np.array([(0, 0, 0), (0, math.nan, 0), (1, 2, 3)])
    order = indices and gltf.accessor(indices, "u1")
    gltf.show(gltf.primitive(points, {"COLOR_0": gltf.accessor(np.eye(3))}, mode=0, indices=order))
    with pytest.warns(vd.FileWarning, match="at NaN"):
        cloud = only_mesh(load("a.glb", gltf.glb()))
    np.testing.assert_array_equal(cloud.points, points[kept])
    np.testing.assert_array_equal(cloud.colors.values, np.eye(3)[kept])


@pytest.mark.parametrize(
    ("lens", "light"),
    [
        ({"yfov": 37.8}, {"type": "point", "intensity": -3}),
        ({"yfov": 1, "znear": 1, "zfar": 1}, {"type": "spot", "spot": {"outerConeAngle": 0}}),
        ({}, {"type": "ambient"}),
    ],
)
def test_an_impossible_camera_or_light_does_not_cost_the_model(load, lens, light):
    gltf = Gltf(
        cameras=[{"type": "perspective", "perspective": lens}],
        extensions={"KHR_lights_punctual": {"lights": [light]}},
    )
    gltf.show(gltf.primitive(), camera=0, extensions={"KHR_lights_punctual": {"light": 0}})
    with pytest.warns(vd.FileWarning, match=r"left out a .*(cameras|lights)\[0\]") as caught:
        (node,) = load("a.glb", gltf.glb()).nodes
    assert (len(caught), node.camera, node.light, node.geometry.area) == (2, None, None, 0.5)


def test_a_scene_that_shows_none_of_the_meshes_says_so(load):
    gltf = Gltf(scenes=[{}, {"nodes": [0]}])
    gltf.show(gltf.primitive())
    with pytest.warns(vd.FileWarning, match="default scene shows none"):
        assert not load("a.glb", gltf.glb()).nodes


def test_colours_of_instances_and_of_morph_targets_are_named(load):
    gltf = Gltf()
    rows = gltf.accessor(np.eye(3))
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": rows, "_COLOR_0": rows}}}
    gltf.show(gltf.primitive(targets=[{"COLOR_0": rows}]), extensions=instancing)
    with pytest.warns(vd.FileWarning, match="colours of instances, morph targets of colours"):
        assert len(load("a.glb", gltf.glb()).to_mesh().faces) == 3


def test_only_one_buffer_is_the_binary_chunk(load):
    gltf = Gltf(buffers=[{"byteLength": 36}] * 2)
    gltf.show(gltf.primitive())
    gltf.json["bufferViews"][0]["buffer"] = 1
    with pytest.raises(vd.FileError, match=r"buffers\[1\].uri is missing"):
        load("a.glb", gltf.glb())


@pytest.mark.parametrize("is_enabled", [False, True])
def test_the_garbage_collector_is_left_as_it_was(load, request, is_enabled):
    request.addfinalizer(gc.enable)
    (gc.enable if is_enabled else gc.disable)()
    load("a.glb", Gltf().glb())
    with pytest.raises(vd.FileError):
        load("a.glb", Gltf(nodes=[{"mesh": 0}]).glb())
    assert gc.isenabled() == is_enabled


def test_sparse_targets_may_far_outgrow_their_file(load):
    gltf, count = Gltf(), 30_000
    sparse = {
        "count": 1,
        "indices": {"bufferView": gltf.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": gltf.view(np.float32([1, 2, 3]).tobytes())},
    }
    described = {"componentType": 5126, "type": "VEC3", "count": count, "sparse": sparse}
    targets = [{"POSITION": gltf.add("accessors", **described)} for _ in range(210)]
    gltf.show(gltf.primitive(np.zeros((count, 3)), targets=targets))
    assert load("a.glb", gltf.glb()).nodes[0].morph.positions[-1, 2].tolist() == [1, 2, 3]


def test_all_that_is_left_out_makes_one_warning(load):
    gltf = Gltf(animations=[{"channels": [{"target": {"path": "pointer"}}] * 2}])
    gltf.show(gltf.primitive(mode=0, targets=[{}]), gltf.primitive())
    with pytest.warns(vd.FileWarning, match="a.glb.*of points and lines, animations of other") as caught:
        assert len(load("a.glb", gltf.glb()).to_mesh().faces) == 1
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("collection", "change", "message"),
    [
        ("accessors", {"count": 2**40}, r"accessors\[0\] ends at byte"),
        ("accessors", {"count": 2**40, "bufferView": None}, r"accessors\[0\].count"),
        ("accessors", {"count": 3 * 10**5, "bufferView": None}, "no more elements than"),
        ("accessors", {"count": 2}, "multiple of 3"),
        ("accessors", {"byteOffset": -4}, r"accessors\[0\].byteOffset is -4"),
        ("accessors", {"type": "VEC2"}, "expected VEC3 for POSITION"),
        ("bufferViews", {"byteLength": 10**6}, r"bufferViews\[0\] ends at byte"),
        ("bufferViews", {"byteStride": 4}, "byteStride is 4; expected at least 12"),
        ("nodes", {"mesh": 1}, r"nodes\[0\].mesh is 1; expected an index below 1"),
        ("nodes", {"children": [0]}, "cycle"),
        ("nodes", {"scale": [1, math.nan, 1]}, r"nodes\[0\].scale"),
        (None, {"scenes": [{"nodes": [0]}], "nodes": [{"children": [1]}, {"children": [0]}]}, "cycle"),
        (
            None,
            {"scenes": [{"nodes": [0]}], "nodes": [{}, {"children": [1]}]},
            r"nodes\[1\] is in .* a cycle",
        ),
        (None, {"nodes": [{"children": [2]}, {"children": [2]}, {}]}, "two parents"),
        (None, {"extensionsRequired": ["ACME_compression"]}, "ACME_compression"),
        (None, {"buffers": [{"byteLength": 36, "uri": "absent.bin"}]}, "absent.bin: not found"),
        (None, {"asset": {"version": "1.0"}}, "asset.version"),
        (None, {"nodes": [{"mesh": 0}] * 1001, "meshes": [{"primitives": [{}] * 1000}]}, "limit"),
    ],
)
def test_an_inconsistent_file_is_refused_with_the_place(load, collection, change, message):
    gltf = Gltf()
    gltf.show(gltf.primitive())
    (gltf.json[collection][0] if collection else gltf.json).update(change)
    with pytest.raises(vd.FileError, match=f"a.glb: .*{message}"):
        load("a.glb", gltf.glb())


def test_bad_binary_data_is_refused(load):
    for vertices, indices, message in [
        (TRIANGLE, [0, 1, 3], "vertex 3"),
        (TRIANGLE * np.nan, [0, 1, 2], "finite"),
    ]:
        gltf = Gltf()
        gltf.show(gltf.primitive(vertices, indices=gltf.accessor(indices, "u4")))
        with pytest.raises(vd.FileError, match=rf"primitives\[0\].*{message}"):
            load("a.glb", gltf.glb())
