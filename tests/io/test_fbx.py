import struct

import numpy as np
import pytest

import veduta as vd
from assimp_files import (
    SQUARE,
    U_SHAPE,
    doubles,
    fbx,
    fbx_binary,
    fbx_geometry,
    fbx_material,
    fbx_text,
    integers,
    layer,
    model,
    record,
    table,
)
from model_files import CUBE_VERTICES, only_mesh, png, write

pytest.importorskip("assimp_py")

ENCODINGS = {
    "text": fbx_text,
    "binary": fbx_binary,
    "wide": lambda records: fbx_binary(records, version=7700, packed=False),
}


@pytest.fixture(params=ENCODINGS)
def load_fbx(request, load):
    return lambda records: load("a.fbx", ENCODINGS[request.param](records))


def test_units_and_up_are_labels_and_move_nothing(load_fbx):
    points = CUBE_VERTICES * (1, 2, 3)
    settings = {"UpAxis": 2, "UpAxisSign": -1, "FrontAxis": 1, "UnitScaleFactor": 2.54}
    scene = load_fbx(fbx(fbx_geometry(points), settings=settings))
    assert (scene.up, scene.units) == ((0, 0, -1), 0.0254)
    assert sorted(scene.to_mesh().vertices.tolist()) == points.tolist()
    assert scene.to_mesh().volume == pytest.approx(48)


def test_hierarchy_names_instances_and_pivots(load_fbx):
    turned = {"Lcl Rotation": (0, 0, 90), "RotationPivot": (5, 0, 0), "GeometricTranslation": (0, 0, 7)}
    objects = model(3, "arm", turned), model(4, "arm", {"Lcl Translation": (10, 0, 0)})
    scene = load_fbx(fbx(objects=objects, connections=[(3, 0), (4, 3), (1, 3), (1, 4)]))
    assert [node.name for node in scene.nodes] == ["pièce", "arm", "arm"]
    assert len({id(node.geometry) for node in scene.nodes}) == 1
    # A geometric transform moves a model's mesh, but not its children.
    centres = scene.to_mesh().vertices.reshape(3, 8, 3).mean(axis=1)
    np.testing.assert_allclose(centres, [(0, 0, 0), (5, -5, 7), (5, 5, 0)], atol=1e-5)


def test_layers_follow_their_corners_when_lines_are_left_out(load_fbx):
    uv = doubles("UV", [(0, 0.25), (1, 1)]), integers("UVIndex", [1, 1, 0, 1, 1, 1, 1, 0])
    layers = (
        layer("Normal", "ByPolygon", doubles("Normals", np.eye(3))),
        layer("UV", "ByPolygonVertex", *uv),
        layer("Color", "ByVertice", doubles("Colors", np.eye(4))),
    )
    with pytest.warns(vd.FileWarning, match="lines"):
        mesh = only_mesh(load_fbx(fbx(fbx_geometry(SQUARE, [(0, 1), (0, 1, 2), (0, 2, 3)], *layers))))
    assert mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3]]
    assert mesh.normals[:, 0].tolist() == [[0, 1, 0], [0, 0, 1]]
    assert mesh.uv[..., 1].tolist() == [[0.75, 0, 0], [0, 0, 0.75]]
    np.testing.assert_array_equal(mesh.colors, np.eye(4)[mesh.faces])


def test_a_second_set_of_uvs(load_fbx):
    layers = (layer("UV", "AllSame", doubles("UV", [(u, 0)])) for u in (0.25, 0.5))
    mesh = only_mesh(load_fbx(fbx(fbx_geometry(SQUARE, [(0, 1, 2)], *layers))))
    assert (mesh.uv[0, 0].tolist(), mesh.uv1[0, 0].tolist()) == ([0.25, 1], [0.5, 1])


def test_a_concave_polygon(load_fbx):
    mesh = only_mesh(load_fbx(fbx(fbx_geometry(U_SHAPE, [range(8)]))))
    assert (len(mesh.faces), mesh.area) == (6, 7)


def test_materials_by_polygon_and_by_instance(load_fbx):
    rows = {
        "DiffuseColor": (1, 0, 0.5),
        "Opacity": 0.5,
        "EmissiveColor": (0, 1, 0),
        "ShininessExponent": 510.0,
    }
    slots = layer("Material", "ByPolygon", integers("Materials", [1, 0]))
    geometry = fbx_geometry(SQUARE, [(0, 1, 2, 3), (0, 1, 2)], slots)
    objects = model(3, "other"), fbx_material(4, rows), fbx_material(5, {}, "plain")
    scene = load_fbx(fbx(geometry, objects, [(3, 0), (1, 3), (4, 2), (5, 2), (5, 3), (4, 3)]))
    areas = {(node.name, node.material.name): node.geometry.area for node in scene.nodes if node.geometry}
    assert areas == {
        ("pièce", "plain"): 1,
        ("pièce", "émail"): 0.5,
        ("other", "émail"): 1,
        ("other", "plain"): 0.5,
    }
    material = next(node.material for node in scene.nodes if node.geometry and node.material.name == "émail")
    assert (material.base_color, material.emissive, material.roughness) == ((1, 0, 0.5, 0.5), (0, 1, 0), 0.25)


def textured(*video):
    path = record("RelativeFilename", "C:\\Users\\me\\vieux chêne.png")
    objects = (
        fbx_material(3, {"DiffuseColor": (0, 0, 0)}),
        record("Texture", 4, "Texture::t", "", [path, table({"Scaling": (2, 3, 1)})]),
        record("Video", 5, "Video::v", "Clip", [path, *video]),
    )
    return fbx(objects=objects, connections=[(3, 2), (4, 3, "DiffuseColor"), (5, 4)])


def test_a_texture_is_embedded_or_beside_the_model_or_missed(load_fbx, tmp_path):
    with pytest.warns(vd.FileWarning, match="vieux chêne.png"):
        assert load_fbx(textured()).nodes[0].material.base_color_texture is None
    write(tmp_path / "vieux chêne.png", png((1, 2, 3)))
    for records, color in (textured(), [1, 2, 3]), (textured(record("Content", png((4, 5, 6)))), [4, 5, 6]):
        material = load_fbx(records).nodes[0].material
        assert material.base_color == (1, 1, 1, 1)
        assert material.base_color_texture.image.pixels.tolist() == [[color]]
        assert (material.base_color_texture.transform @ (1, 1, 1)).tolist() == [2, 1, 1]


def test_what_is_not_read_is_named_once(load_fbx):
    objects = [
        model(3, "c", kind="Camera"),
        model(4, "l", kind="Light"),
        model(5, "wire", kind="Line"),
        record("Geometry", 6, "Geometry::", "Line", [doubles("Points", SQUARE)]),
        record("AnimationCurve", 7, "AnimCurve::", ""),
    ]
    with pytest.warns(vd.FileWarning, match="cameras, lights, lines and points, animations") as caught:
        scene = load_fbx(fbx(objects=objects, connections=[(3, 0), (4, 0), (5, 0), (6, 5)]))
    assert len(caught) == 1 and only_mesh(scene).area == 24


def test_a_model_outside_the_scene_is_named(load_fbx):
    with pytest.warns(vd.FileWarning, match="'spare', which is not connected"):
        assert len(load_fbx(fbx(objects=[model(3, "spare")], connections=[(1, 3)])).nodes) == 1


def square(*arrays):
    return fbx(fbx_geometry(SQUARE, [(0, 1, 2, 3)], *arrays))


def bare(*arrays):
    return fbx(record("Geometry", 1, "Geometry::", "Mesh", list(arrays)))


CHAIN = [model(i, "link", kind="Null") for i in range(3, 600)]
INCONSISTENT = {
    "PolygonVertexIndex has the index 4, but there are 4": fbx(fbx_geometry(SQUARE, [(0, 1, 4)])),
    "PolygonVertexIndex ends in the middle": bare(
        doubles("Vertices", SQUARE), integers("PolygonVertexIndex", [0, 1])
    ),
    "Vertices has 2 numbers": bare(doubles("Vertices", [1, 2])),
    "Vertices .* not finite": bare(doubles("Vertices", [1, 2, 1e300])),
    "Geometry has no Vertices": bare(integers("PolygonVertexIndex", [0, 1, -3])),
    "Normals has 3 entries": square(layer("Normal", "ByPolygonVertex", doubles("Normals", np.eye(3)))),
    "UVIndex has the index 1": square(
        layer("UV", "AllSame", doubles("UV", [0, 0]), integers("UVIndex", [1]))
    ),
    "Model is part of a cycle": fbx(objects=CHAIN[:1], connections=[(3, 2), (2, 3)]),
    "Model has nodes nested more than 500": fbx(
        objects=CHAIN, connections=[(i, i - 1) for i in range(3, 600)]
    ),
    "Model has the same id": fbx(objects=[model(2, "twin")]),
    "C joins 'lost' to an object": fbx(objects=[model(3, "lost")], connections=[(3, 0), (99, 3)]),
    "GlobalSettings has UpAxis 3": fbx(settings={"UpAxis": 3}),
}


@pytest.mark.parametrize("cause", INCONSISTENT)
def test_inconsistent_files_are_refused_with_the_place(load_fbx, cause):
    with pytest.raises(vd.FileError, match=rf"(line|byte) \d+: {cause}"):
        load_fbx(INCONSISTENT[cause])


@pytest.mark.parametrize("count", [25, 10**7, 2**32 - 1])
def test_an_array_that_claims_more_than_it_holds_is_refused(load, count):
    files = [fbx_text(fbx()).replace(b"*24", b"*%d" % count, 1)]
    for packed in True, False:
        files.append(
            fbx_binary(fbx(), packed=packed).replace(b"d\x18\0\0\0", b"d" + struct.pack("<I", count))
        )
    for data in files:
        with pytest.raises(vd.FileError, match=f"Vertices claims {count:,} numbers"):
            load("a.fbx", data)


def test_an_old_version_says_what_to_do(load):
    for data in fbx_binary(fbx(), version=6100), fbx_text(fbx()).replace(b"7400", b"6100"):
        with pytest.raises(vd.FileError, match="FBX 6.1; export it again"):
            load("a.fbx", data)


def test_records_nested_too_deep_are_refused(load_fbx):
    nested = record("A", 1)
    for _ in range(70):
        nested = record("A", [nested])
    with pytest.raises(vd.FileError, match="nested more than 64"):
        load_fbx([nested])


def test_a_hidden_model_is_loaded_but_not_shown(load_fbx):
    objects = model(3, "proxy", {"Visibility": 0.0}), model(4, "shown", {"Visibility": 1.0})
    scene = load_fbx(fbx(objects=objects, connections=[(3, 0), (4, 0), (1, 3), (1, 4)]))
    assert [node.name for node in scene.nodes if not node.visible] == ["proxy"]
    assert len(scene.to_mesh().faces) == 24
