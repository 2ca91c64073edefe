import numpy as np
import pytest

import veduta as vd
from assimp_files import SQUARE, U_SHAPE, VERTEX, dae, dae_geometry, dae_material, dae_source, polylist, shows
from model_files import CUBE_VERTICES, only_mesh, png, write

pytest.importorskip("assimp_py")

TEXTURED = '<diffuse><texture texture="sampler" texcoord="uv"/></diffuse>'


@pytest.mark.parametrize(("axis", "up"), [("X_UP", (1, 0, 0)), ("Y_UP", (0, 1, 0)), (" Z_UP\n", (0, 0, 1))])
def test_units_and_up_are_labels_and_move_nothing(load, axis, up):
    points = CUBE_VERTICES * (1, 2, 3)
    scene = load("a.dae", dae(dae_geometry(points), asset=f'<unit meter="0,0254"/><up_axis>{axis}</up_axis>'))
    assert (scene.up, scene.units) == (up, 0.0254)
    assert sorted(scene.to_mesh().vertices.tolist()) == points.tolist()


def test_hierarchy_names_and_instances(load):
    library = f'<library_nodes><node id="part"><scale>2 2 2</scale>{shows()}</node></library_nodes>'
    nodes = (
        '<node name="a_b"><translate>10 0 0</translate><rotate>0 0 5 90</rotate>'
        '<node name="a_b"><translate>0 4 0</translate><instance_node url="#part"/></node></node>'
        '<node><instance_node url="#part"/></node>'
    )
    scene = load("a.dae", dae(nodes=nodes, libraries=library))
    assert [node.name for node in scene.nodes] == ["a_b", "a_b", "part", None, "part"]
    assert scene.nodes[2].geometry is scene.nodes[4].geometry
    np.testing.assert_allclose(scene.bounds, [(-2, -2, -2), (8, 2, 2)], atol=1e-5)


@pytest.mark.parametrize("uv_names", ["ST", "STP", "uv"])
def test_corners_have_normals_uvs_and_colours_without_splitting_vertices(load, uv_names):
    uv = np.array([(0, 0.25, 9), (1, 0, 9), (1, 1, 9)])[:, : len(uv_names)]
    sources = dae_source("n", [(0, 0, 1), (0, 1, 0)]) + dae_source("t", uv, uv_names)
    inputs = "".join(
        f'<input semantic="{semantic}" source="#{id}" offset="{offset}"/>'
        for semantic, id, offset in [
            ("NORMAL", "n", 1),
            ("TEXCOORD", "t", 2),
            ("COLOR", "c", 2),
            ("X", "?", 3),
        ]
    )
    faces = [[(0, 0, 0, 7), (1, 0, 1, 7), (2, 0, 2, 7)], [(0, 1, 2, 7), (2, 1, 1, 7), (3, 1, 0, 7)]]
    geometry = dae_geometry(SQUARE, polylist(faces, inputs), sources + dae_source("c", np.eye(3), "RGB"))
    mesh = only_mesh(load("a.dae", dae(geometry)))
    assert mesh.vertices.tolist() == np.array(SQUARE).tolist()
    assert mesh.normals[:, 0].tolist() == [[0, 0, 1], [0, 1, 0]]
    assert mesh.uv[:, 0].tolist() == [[0, 0.75], [1, 0]]
    assert mesh.colors[1].tolist() == [[0, 0, 1, 1], [0, 1, 0, 1], [1, 0, 0, 1]]


def test_a_part_without_colours_gets_none_from_another(load):
    colored = polylist([(0, 2, 3)], '<input semantic="COLOR" source="#p" offset="0"/>')
    scene = load("a.dae", dae(dae_geometry(SQUARE, polylist([(0, 1, 2)]) + colored)))
    assert sorted(node.geometry.colors is None for node in scene.nodes[1:]) == [False, True]


RING = [(0, 0, 0), (3, 0, 0), (3, 3, 0), (0, 3, 0), (1, 1, 0), (1, 2, 0), (2, 2, 0), (2, 1, 0)]


@pytest.mark.parametrize(
    ("points", "tag", "count", "lists", "triangles", "area"),
    [
        (U_SHAPE, "polygons", 1, "<p>0 1 2 3 4 5 6 7</p>", 6, 7),
        (U_SHAPE, "polylist", 1, "<vcount>8</vcount><p>2 3 4 5 6 7 0 1</p>", 6, 7),
        (RING, "polygons", 2, "<p>4 7 6</p><ph><p>0 1 2 3</p><h>4 5 6 7</h></ph>", 9, 8.5),
        (SQUARE, "triangles", 2, "<p>0 1 2 0 2.0 3</p>", 2, 1),
        (SQUARE, "tristrips", 2, "<p>0 1 3 2</p><p>0 1 2</p>", 3, 1.5),
        (SQUARE, "trifans", 1, "<p>0 1 2 3</p>", 2, 1),
    ],
)
def test_every_primitive_keeps_its_area_and_winding(load, points, tag, count, lists, triangles, area):
    mesh = only_mesh(
        load("a.dae", dae(dae_geometry(points, f'<{tag} count="{count}">{VERTEX}{lists}</{tag}>')))
    )
    a, b, c = mesh.vertices[mesh.faces.T]
    assert (len(a), mesh.area, np.cross(b - a, c - a)[:, 2].sum() / 2) == (triangles, area, area)


def test_columns_without_names_are_skipped_and_ids_may_repeat_between_meshes(load):
    padded = dae_geometry(np.insert(SQUARE, 1, 9, axis=1), polylist([(0, 1, 2, 3)]), id="flat", names="X YZ")
    scene = load(
        "a.dae", dae(dae_geometry() + padded, f"<node>{shows()}</node><node>{shows(id='flat')}</node>")
    )
    assert [node.geometry.area for node in scene.nodes] == [24, 1]


def test_long_and_short_spellings_of_numbers(load):
    points = [
        ("0", "-0.", "1e-400"),
        ("+1." + "0" * 60 + "1", "0", "0"),
        ("0", ".1E+1", "0," + "0" * 30 + "9"),
    ]
    assert only_mesh(load("a.dae", dae(dae_geometry(points, polylist([(0, 1, 2)]))))).area == pytest.approx(
        0.5
    )


def test_what_is_not_read_is_named_once(load):
    primitives = f'<lines count="1">{VERTEX}<p>0 1</p></lines>{polylist([(0, 1), (0, 1, 2), (3,)])}'
    nodes = f'<node>{shows()}<instance_camera url="#c"/><instance_light url="#l"/></node>'
    animation = "<library_animations><animation><channel/></animation></library_animations>"
    with pytest.warns(vd.FileWarning, match="lines and points, cameras, lights, animations") as caught:
        assert only_mesh(load("a.dae", dae(dae_geometry(SQUARE, primitives), nodes, animation))).area == 0.5
    assert len(caught) == 1
    with pytest.warns(vd.FileWarning, match="lines"):
        assert not load("a.dae", dae(dae_geometry(SQUARE, polylist([(0, 1)])))).nodes


def test_a_skin_is_shown_in_its_bind_pose(load):
    library = (
        '<library_controllers><controller id="c"><skin source="#shape">'
        "<bind_shape_matrix>1 0 0 5 0 1 0 0 0 0 1 0 0 0 0 1</bind_shape_matrix>"
        "</skin></controller></library_controllers>"
    )
    with pytest.warns(vd.FileWarning, match="skins"):
        scene = load("a.dae", dae(nodes='<node><instance_controller url="#c"/></node>', libraries=library))
    assert scene.bounds[:, 0].tolist() == [4, 6]


def test_a_material_goes_only_where_it_is_bound(load):
    shading = (
        "<emission><color>0 2 0 1</color></emission><diffuse><color>0.5 0.25 1</color></diffuse>"
        "<shininess><float>510</float></shininess>"
        '<transparent opaque="A_ONE"><color>1 1 1 1</color></transparent>'
        "<transparency><float>0.75</float></transparency>"
    )
    nodes = f"<node>{shows('m')}</node><node>{shows()}</node>"
    painted, bare = load("a.dae", dae(nodes=nodes, libraries=dae_material(shading))).nodes
    material = painted.material
    assert (material.name, material.base_color, material.emissive) == (
        "émail",
        (0.5, 0.25, 1, 0.75),
        (0, 2, 0),
    )
    assert (material.roughness, material.alpha_mode, bare.material) == (0.25, "blend", None)


@pytest.mark.parametrize(
    ("mode", "transparency", "opacity"), [("RGB_ZERO", 0, 1), ("RGB_ZERO", 0.25, 0.75), ("A_ONE", 0, 1)]
)
def test_opacity(load, mode, transparency, opacity):
    shading = (
        f'<transparent opaque="{mode}"><color>1 1 1 1</color></transparent>'
        f"<transparency><float>{transparency}</float></transparency>"
    )
    scene = load("a.dae", dae(libraries=dae_material(shading), material="m"))
    assert scene.nodes[0].material.base_color[3] == pytest.approx(opacity)


def test_a_binding_wins_over_a_material_whose_id_is_the_symbol(load):
    namesake = '<material id="paint"><instance_effect url="#e"/></material></library_materials>'
    library = dae_material("").replace("</library_materials>", namesake)
    scene = load("a.dae", dae(nodes=f"<node>{shows('m')}</node><node>{shows()}</node>", libraries=library))
    assert [node.material.name for node in scene.nodes] == ["émail", "paint"]


def test_a_constant_material_only_glows_and_a_lone_binding_needs_no_symbol(load):
    library = dae_material("<emission><color>0 1 0 1</color></emission>").replace("phong", "constant")
    data = dae(libraries=library, material="m").replace(b' material="paint"', b"")
    material = load("a.dae", data).nodes[0].material
    assert (material.base_color, material.emissive) == ((0, 0, 0, 1), (0, 1, 0))


@pytest.mark.parametrize(
    "image",
    [
        "<init_from>maps/vieux%20ch%C3%AAne.png</init_from>",
        "<init_from>\n  .\\MAPS\\vieux chêne.png\n</init_from>",
        "<init_from>file:///C:/Users/me/maps/vieux%20chêne.png</init_from>",
        "<init_from><ref>maps/vieux chêne.png</ref></init_from>",
        f"<data>{png((200, 100, 50)).hex()}</data>",
        f'<init_from><hex format="PNG">{png((200, 100, 50)).hex(" ")}</hex></init_from>',
    ],
)
def test_textures(load, tmp_path, image):
    if "init_from><hex" not in image and "<data>" not in image:
        write(tmp_path / "maps" / "vieux chêne.png", png((200, 100, 50)))
    material = load("a.dae", dae(libraries=dae_material(TEXTURED, image), material="m")).nodes[0].material
    assert material.base_color_texture.image.pixels.tolist() == [[[200, 100, 50]]]
    assert material.base_color == (1, 1, 1, 1)


@pytest.mark.parametrize("image", ["<init_from>../image.png</init_from>", "<data>0123</data>"])
def test_a_texture_out_of_bounds_or_unreadable_gives_one_warning(load, tmp_path, image):
    write(tmp_path / "image.png", png((1, 2, 3)))
    with pytest.warns(vd.FileWarning, match="texture .*image") as caught:
        scene = load("model/a.dae", dae(libraries=dae_material(TEXTURED, image), material="m"))
    assert len(caught) == 1 and scene.nodes[0].material.base_color_texture is None


def test_other_files_are_never_read(load, tmp_path):
    write(tmp_path / "b.dae", dae())
    with pytest.warns(vd.FileWarning, match="b.dae#shape"):
        assert not load("a.dae", dae().replace(b'url="#shape"', b'url="b.dae#shape"')).nodes


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('count="24"', 'count="999999999999"', "line 6: <float_array> should have 999999999999 numbers"),
        (">-1.0 -1.0 -1.0 ", ">", "line 6: <float_array> should have 24 numbers, but has 21"),
        (">-1.0 ", ">one ", "line 6: <float_array> holds something other than numbers"),
        (">-1.0 ", ">-1.#IND ", "line 9: <input> .* not three finite"),
        ('count="8"', 'count="9"', "line 7: <accessor> reads 9 rows"),
        ('count="6"', 'count="5"', "line 11: <vcount> should have 5"),
        ("<p>0 ", "<p>", "line 10: <polylist> should have 24 indices, but has 23"),
        ("<p>0 ", "<p>8 ", "line 10: <polylist> has the index 8, but there are 8"),
        ("<p>0 ", "<p>-1 ", "line 10: <polylist> has the index -1"),
        ('url="#shape"', 'url="#gone"', "line 16: <instance_geometry> refers to '#gone'"),
        ('"pièce">', '"a"><translate>1 2</translate>', "line 16: <translate> should have 3"),
        (
            '"pièce">',
            '"a"><matrix>1 0 0 0 0 1 0 0 0 0 1 0 5 0 0 1</matrix>',
            "line 16: <matrix> has the last row",
        ),
        (
            '"pièce">',
            '"a" id="a"><node><instance_node url="#a"/></node>',
            "line 16: <node> is part of a cycle",
        ),
        ('"pièce">', '"a">' + "<node>" * 600, "line 16: <node> is nested more than 500"),
        ("<COLLADA", '<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><COLLADA', "line 2: a DOCTYPE"),
        ("</COLLADA>", "", "line 20.* cut off"),
        ("<asset>", "<asset><up_axis>W_UP</up_axis>", "line 3: <up_axis>"),
        ("<asset>", '<asset><unit meter="0"/>', "line 3: <unit>"),
    ],
    ids=lambda value: value[:30],
)
def test_inconsistent_files_are_refused_with_the_place(load, old, new, cause):
    with pytest.raises(vd.FileError, match=cause):
        load("a.dae", dae().replace(old.encode(), new.encode()))


def test_instances_that_multiply_past_the_limit_are_refused(load):
    nodes = "".join(
        f'<node id="n{i}">' + f'<instance_node url="#n{i + 1}"/>' * 2 + "</node>" for i in range(60)
    )
    with pytest.raises(vd.FileError, match="the limit is 1,000,000"):
        load("a.dae", dae(nodes=f'{nodes}<node id="n60">{shows()}</node>'))


@pytest.mark.parametrize(
    ("name", "triangles"), [("blue_cube.dae", 12), ("duck.dae", 4212), ("teapot_instancenodes.DAE", 2048)]
)
@pytest.mark.filterwarnings("ignore::veduta.FileWarning")
def test_real_files(corpus, name, triangles):
    assert len(vd.load(corpus / "other/dae" / name).to_mesh().faces) == triangles
