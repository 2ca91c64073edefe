"""Reading 3MF."""

import io
import random
import re
import tracemalloc
import warnings
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import veduta as vd
from model_files import CUBE_FACES, CUBE_VERTICES, png
from veduta.io.threemf import names
from veduta.io.threemf.document import _Parser

pytestmark = pytest.mark.filterwarnings("error::veduta.FileWarning")

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
COLORS = """<m:colorgroup id="8">
<m:color color="#FF0000"/><m:color color="#00ff0080"/><m:color color="#0000FF"/></m:colorgroup>"""
BASES = """<basematerials id="7">
<base name="red" displaycolor="#FF000000"/><base name="blue" displaycolor="#0000FF33"/></basematerials>"""
TEXTURE = """<m:texture2d id="5" path="/3D/My%20Wood.PNG" tilestyleu="mirror" filter="nearest"/>
<m:texture2dgroup id="6" texid="5"><m:tex2coord u="0" v="0"/><m:tex2coord u="1" v=".25"/>
</m:texture2dgroup>"""


def cube(attributes='id="1"', properties=lambda face: ""):
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>\n' for x, y, z in CUBE_VERTICES.tolist())
    faces = "".join(
        f'<triangle v1="{a}" v2="{b}" v3="{c}" {properties(face)}/>\n'
        for face, (a, b, c) in enumerate(CUBE_FACES.tolist())
    )
    mesh = f"<vertices>\n{vertices}</vertices><triangles>\n{faces}</triangles>"
    return f"<object {attributes}><mesh>{mesh}</mesh></object>"


def group(id, *components):
    uses = "".join(f"<component {each}/>" for each in components)
    return f'<object id="{id}" name="group {id}"><components>{uses}</components></object>'


def model(resources, items=('objectid="1"',), attributes=""):
    spaces = f'xmlns="{names.CORE}" xmlns:m="{names.MATERIALS}" xmlns:p="{names.PRODUCTION}"'
    build = "".join(f"<item {each}/>" for each in items)
    body = f"<resources>{resources}</resources><build>{build}</build>"
    return f'<?xml version="1.0"?>\n<model {spaces} {attributes}>{body}</model>'


def archive(xml, others=(), name="3D/3dmodel.model", method=zipfile.ZIP_DEFLATED):
    link = f'<Relationship Id="a" Type="{names.MODEL_RELATIONSHIP}" Target="/{name}"/>'
    links = f'<Relationships xmlns="{names.RELATIONSHIPS}">{link}</Relationships>'
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as parts:
        for path, data in {"_rels/.rels": links, name: xml, **dict(others)}.items():
            parts.writestr(path, data)
    return file.getvalue()


def loaded(xml, others=(), **options):
    return vd.load(archive(xml, others, **options))


def test_vertices_keep_their_order_and_the_scene_its_unit():
    xml = model(
        cube().replace("</vertices>", '<vertex x="9" y="1e-3" z="-.5"/></vertices>'), attributes='unit="inch"'
    )
    scene = loaded(xml, name="other/Name.model")
    assert (scene.up, scene.units) == ((0, 0, 1), 0.0254) and loaded(model(cube())).units == 0.001
    assert scene.nodes[0].geometry.vertices.tolist() == [*CUBE_VERTICES.tolist(), [9, 0.001, -0.5]]
    assert scene.nodes[0].geometry.faces.tolist() == CUBE_FACES.tolist()


SPELLINGS = {
    "crlf and tabs": lambda xml: xml.replace("\n", "\r\n\r\n").replace('" ', '"\t'),
    "blank lines first": lambda xml: "\n\n" + xml,
    "bom": lambda xml: "\ufeff" + xml,
    "utf-16": lambda xml: xml.encode("utf-16"),
    "apostrophes": lambda xml: xml.replace('"', "'"),
    "end tags": lambda xml: re.sub(r"(<(vertex|triangle) [^>]*)/>", r"\1></\2>", xml),
    "spaces": lambda xml: re.sub(r' (y|v2)="([^"]*)"', r' \1 = " \2 "', xml),
    "references": lambda xml: xml.replace('v2="1"', 'v2="&#49;"'),
    "order": lambda xml: re.sub(r'(x="\S*") (y="\S*")', r"\2 \1", xml),
    "a prefix": lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1c:", xml).replace("xmlns=", "xmlns:c="),
    "comments": lambda xml: xml.replace("/>\n", "/><!--" + '<vertex x="7" y="7" z="7"/>' * 2 + "-->"),
    "foreign rows": lambda xml: xml.replace("/>\n", "/>" + '<p:vertex x="7" y="7" z="7"/>' * 2),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_of_the_xml_gives_the_same_mesh(spelling):
    mesh = loaded(SPELLINGS[spelling](model(cube()))).nodes[0].geometry
    assert (mesh.vertices.tolist(), mesh.faces.tolist()) == (CUBE_VERTICES.tolist(), CUBE_FACES.tolist())


@pytest.mark.parametrize("size", [1, 7, 40, 101])
def test_rows_may_straddle_chunks(size, monkeypatch):
    monkeypatch.setattr("veduta.io.threemf.archive._CHUNK", size)
    monkeypatch.setattr("veduta.io.threemf.rows._BATCH", 2)
    mesh = loaded(model(cube())).nodes[0].geometry
    assert (mesh.vertices.tolist(), mesh.faces.tolist()) == (CUBE_VERTICES.tolist(), CUBE_FACES.tolist())


def test_components_share_meshes_and_transforms_are_columns():
    turned, mirrored = "0 1 0 -1 0 0 0 0 1 10 0 0", "-2 0 0 0 1 0 0 0 1 0 0 5"
    pair = group(2, f'objectid="1" transform="{mirrored}"', 'objectid="1"')
    scene = loaded(model(cube('id="1" name="É &lt;"') + pair, [f'objectid="2" transform="{turned}"']))
    top, first, second = scene.nodes
    assert [node.name for node in scene.nodes] == ["group 2", "É <", "É <"]
    assert first.geometry is second.geometry and first.parent is top
    assert (top.transform @ (1, 0, 0, 1)).tolist() == [10, 1, 0, 1]
    assert scene.bounds.tolist() == [[9, -2, -1], [11, 2, 6]]
    assert scene.to_mesh().volume == pytest.approx(24)


def test_a_slicers_project_keeps_each_object_in_a_part_with_its_own_ids():
    parts = {
        "3D/Objects/a b.model": model(BASES + cube('id="1" pid="7" pindex="1"'), []),
        "3D/Objects/b.model": model(cube(properties=lambda face: 'paint_color="4"' * (face == 5)), []),
    }
    wrapper = group(1, 'p:path="/3D/Objects/a%20b.model" objectid="1" transform="1 0 0 0 1 0 0 0 1 0 0 0"')
    items = 'objectid="1" printable="1"', 'objectid="1" p:path="/3d/objects/B.model"'
    with pytest.warns(vd.FileWarning, match="painted"):
        first, second = loaded(model(wrapper, items, 'requiredextensions="p"'), parts).nodes
    assert (first.name, first.material.name, second.material) == ("group 1", "blue", None)
    assert first.geometry.volume == second.geometry.volume == pytest.approx(8)


def test_base_materials_split_an_object():
    scene = loaded(model(BASES + cube('id="1" pid="7" pindex="0"', lambda face: 'p1="1"' * (face < 2))))
    _, red, blue = scene.nodes
    assert (red.material.base_color, red.name, len(red.geometry.faces)) == ((1, 0, 0, 1), "red", 10)
    assert (blue.material.base_color, len(blue.geometry.vertices)) == ((0, 0, 1, 0.2), 4)


def test_colours_lie_on_corners_faces_or_objects():
    given = ['p1="0" p2="1" p3="2"', 'pid="8" p1="1"', *[""] * 10]
    (node,) = loaded(model(COLORS + cube('id="1" pid="8" pindex="2"', given.__getitem__))).nodes
    np.testing.assert_array_equal(node.geometry.colors[:3], [(RED, GREEN, BLUE), [GREEN] * 3, [BLUE] * 3])
    assert len(node.geometry.vertices) == 8
    (node,) = loaded(model(COLORS + cube('id="1" pid="8" pindex="1"'))).nodes
    assert node.material.base_color == (0, 1, 0, 1)


def test_textures_have_their_origin_at_the_bottom():
    xml = model(TEXTURE + cube(properties=lambda face: 'pid="6" p1="0" p2="1" p3="0"'))
    (node,) = loaded(xml, {"3D/my wood.png": png((9, 8, 7))}).nodes
    texture = node.material.base_color_texture
    assert (texture.wrap, texture.filter) == (("mirror", "repeat"), "nearest")
    assert texture.image.pixels.tolist() == [[[9, 8, 7]]]
    assert node.geometry.uv[0].tolist() == [[0, 1], [1, 0.75], [0, 1]]
    for others in {}, {"3D/my wood.png": b"no image"}:
        with pytest.warns(vd.FileWarning, match="Wood.PNG") as caught:
            assert loaded(xml, others).nodes[0].material is None
        assert len(caught) == 1


def layered(pids, indices, methods=""):
    rows = f'<m:multi pindices="{indices}"/>'
    layers = f'<m:multiproperties id="9" pids="{pids}" {methods}>{rows}</m:multiproperties>'
    xml = model(BASES + COLORS + TEXTURE + layers + cube(properties=lambda face: 'pid="9" p1="0"'))
    decal = vd.Image(np.uint8([[(0, 0, 255, 255), (9, 9, 9, 0)]])).encoded()[1]
    return loaded(xml, {"3D/my wood.png": decal}).nodes[0]


def test_layers_blend_in_linear_light():
    assert layered("7 8", "0 1").geometry.colors[0].tolist() == [187, 188, 0]
    assert layered("7 8", "0 1", 'blendmethods="multiply"').geometry.colors[0].tolist() == [0, 0, 0]
    decal = layered("7 6", "0")
    np.testing.assert_array_equal(decal.material.base_color_texture.image.pixels, [[BLUE, RED]])
    assert decal.geometry.colors is None


def test_composites_mix_their_bases():
    mix = '<m:compositematerials id="9" matid="7" matindices="1 0"><m:composite values=".1 .3 1"/>'
    (node,) = loaded(model(BASES + mix + "</m:compositematerials>" + cube('id="1" pid="9" pindex="0"'))).nodes
    assert node.material.base_color == pytest.approx((0.75, 0, 0.25, 0.8))


def test_what_is_left_out_is_named():
    beams = cube('id="1" pid="3"').replace(
        "</mesh>", '<beamlattice xmlns="beams"><beams/></beamlattice></mesh>'
    )
    with pytest.warns(vd.FileWarning) as caught:
        assert loaded(model(beams)).to_mesh().volume == pytest.approx(8)
    assert "pid" in str(caught[0].message) and "<beamlattice>" in str(caught[1].message)


FAULTS = {
    r"triangle 3 uses vertices \[8, .*there are 8": model(
        cube().replace(
            '<triangle v1="{}" v2="{}" v3="{}"'.format(*CUBE_FACES[3]), '<triangle v1="8" v2="0" v3="1"'
        )
    ),
    '<object id="1">: vertex 8 is <vertex x="1,5"': model(
        cube().replace("</vertices>", '<vertex x="1,5" y="0" z="0"/></vertices>')
    ),
    "triangle 12 is .*v1, v2 and v3": model(
        cube().replace("</triangles>", '<triangle v1="0" v2="1"/></triangles>')
    ),
    "vertex 0 is not finite": model(
        cube().replace("<vertices>", '<vertices><vertex x="1e999" y="0" z="0"/>')
    ),
    "<vertx> does not belong": model(cube().replace("<vertex", "<vertx", 1)),
    "line 24: mismatched tag": model(cube().replace("</triangles>", "</vertices>")),
    "cut off at line": model(cube())[:-300],
    "property 3 of group 8": model(COLORS + cube(properties=lambda face: 'pid="8" p1="0" p3="3"')),
    "color 0 is": model(COLORS.replace("#FF0000", "#FF00") + cube()),
    "is no <texture2d>": model(TEXTURE.replace('texid="5"', 'texid="6"') + cube('id="1" pid="6"')),
    'objectid="2"> names no object': model(cube(), ['objectid="2"']),
    "id of an earlier": model(cube() * 2),
    "12 finite numbers": model(cube(), ['objectid="1" transform="1 0 0"']),
    "which the archive lacks": model(cube(), ['objectid="1" p:path="../../a.model"']),
    'unit="mile"': model(cube(), attributes='unit="mile"'),
    "not supported: beams": model(cube(), attributes='xmlns:b="beams" requiredextensions="m b"'),
    "no triangles": model(cube(), []),
    "component of itself": model(group(1, 'objectid="2"') + group(2, 'objectid="1"')),
    "DOCTYPE": model(cube()).replace("?>", '?><!DOCTYPE model [<!ENTITY a "aaaa">]>'),
    "64 levels": model("<a>" * 100),
    "1,000 levels": model(
        "".join(group(i, f'objectid="{i + 1}"') for i in range(1, 2000)) + cube('id="2000"')
    ),
    "limit is 1,000,000": model(
        "".join(group(i, *[f'objectid="{i + 1}"'] * 10) for i in range(1, 30)) + cube('id="30"')
    ),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_refused_with_its_cause(cause):
    with pytest.raises(vd.FileError, match=cause):
        loaded(FAULTS[cause])


def test_expat_is_called_a_few_times_for_long_lists_and_long_comments(monkeypatch):
    calls, give = [], _Parser.give
    monkeypatch.setattr(_Parser, "give", lambda *given, **more: calls.append(give(*given, **more)))
    rows = '<vertex x="1" y="2" z="3"/>' * 5000
    scene = loaded(model(cube().replace("</vertices>", f"{rows}<!--{rows}--></vertices>")))
    assert len(scene.nodes[0].geometry.vertices) == 5008 and len(calls) < 30


def test_an_archive_that_swells_is_refused_before_it_is_unpacked():
    data = archive(model(cube()) + " " * (1 << 25))
    tracemalloc.start()
    with pytest.raises(vd.FileError, match="unpacks to 33,5"):
        vd.load(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 24


def test_damaged_and_foreign_archives():
    stored = archive(model(cube()), method=zipfile.ZIP_STORED)
    with pytest.raises(vd.FileError, match="CRC"):
        vd.load(stored.replace(b'v1="0"', b'v1="1"', 1))
    with pytest.raises(vd.FileError, match="Deflate"):
        loaded(model(cube()), method=zipfile.ZIP_BZIP2)
    with pytest.raises(vd.FileError, match="without the 3MF model"):
        vd.load(archive("<document/>", {"_rels/.rels": "<Relationships/>"}, name="word/document.xml"))


@given(seed=st.integers(0, 2**32))
def test_mutated_xml_is_refused_or_gives_what_a_plain_parser_finds(seed):
    rng = random.Random(seed)
    layers = '<m:multiproperties id="9" pids="7 8 6"><m:multi pindices="0 1 1"/></m:multiproperties>'
    xml = model(BASES + COLORS + TEXTURE + layers + cube('id="1" pid="9"', lambda face: 'p1="0"'))
    for _ in range(10):
        at = rng.randrange(len(xml))
        mutated = xml[:at] + rng.choice(["", *"0189-.e \"'<>/=&#x"]) + xml[at + rng.choice([0, 1, 1, 5]) :]
        try:
            with warnings.catch_warnings(action="ignore", category=vd.FileWarning):
                mesh = loaded(mutated, {"3D/my wood.png": png((9, 8, 7))}).to_mesh()
        except vd.FileError:
            continue
        root = ElementTree.fromstring(mutated)
        vertices = np.array(
            [[float(each.get(key)) for key in "xyz"] for each in root.findall(".//{*}vertex")]
        )
        faces = [[int(each.get(f"v{key}")) for key in "123"] for each in root.findall(".//{*}triangle")]
        assert sorted(mesh.vertices[mesh.faces].tolist()) == sorted(vertices[faces].tolist())
