import random
import warnings

import numpy as np
import pytest

import veduta as vd
from model_files import only_mesh, png, write
from veduta.geometry.normals import corner_normals

VERTICES = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
TEXTURED = f"mtllib a.mtl\n{VERTICES}vt 0 0\nusemtl m\nf 1/1 2/1 3/1\n"


def test_c17_vertices_keep_their_order_and_negative_indices_count_back(load):
    mesh = only_mesh(load("a.obj", f"{VERTICES}f -1 -3 -2\nv 0 0 5\nv 1 0 5\nv 0 1 5\nf -3 -2 -1\nv 9 9 9"))
    assert mesh.vertices.tolist() == [
        [0, 0, 0],
        [1, 0, 0],
        [0, 1, 0],
        [0, 0, 5],
        [1, 0, 5],
        [0, 1, 5],
        [9, 9, 9],
    ]
    assert mesh.faces.tolist() == [[2, 0, 1], [3, 4, 5]]


def test_c18_a_concave_polygon_is_not_filled_as_a_fan(load):
    outline = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]
    mesh = only_mesh(load("a.obj", "".join(f"v {x} {y} 0\n" for x, y in outline) + "f 1 2 3 4 5 6 7 8\n"))
    assert (len(mesh.faces), mesh.area) == (6, 7)
    offsets = mesh.vertices[mesh.faces] - (1.5, 2, 0)
    turns = np.cross(offsets, np.roll(offsets, -1, axis=1))[..., 2]
    assert not (turns >= 0).all(axis=1).any()  # no triangle surrounds that point


def test_c19_a_texture_is_found_or_named(load, tmp_path):
    write(tmp_path / "a.mtl", "newmtl m\r\nKd 1 1 1\r\nmap_Kd -s 1 1 1 -clamp on maps\\old oak.png\r\n")
    image = write(tmp_path / "maps" / "old oak.png", png((200, 100, 50)))
    material = load("a.obj", TEXTURED.replace("\n", "\r\n")).nodes[0].material
    assert material.base_color == (1, 1, 1, 1)
    assert material.base_color_texture.image.pixels.tolist() == [[[200, 100, 50]]]
    assert material.base_color_texture.wrap == ("clamp", "clamp")
    scene = load("a.obj", TEXTURED)
    scene.nodes[0].material = material.replace(unlit=True)
    assert (200, 100, 50, 255) in map(tuple, vd.render(scene, size=(16, 16)).color.reshape(-1, 4).tolist())
    image.unlink()
    with pytest.warns(vd.FileWarning, match="old oak.png") as caught:
        assert len(only_mesh(load("a.obj", TEXTURED)).faces) == 1
    assert len(caught) == 1


def test_a_missing_library_gives_one_warning(load):
    with pytest.warns(vd.FileWarning, match="a.mtl") as caught:
        assert load("a.obj", TEXTURED).nodes[0].material is None
    assert len(caught) == 1


def test_numbers_agree_with_python(load):
    rng = np.random.default_rng(0)
    values = rng.normal(size=900) * 10.0 ** rng.integers(-7, 7, 900)
    short = [*(f"{value:.9g}" for value in values), "+.5", "5.", "-1E+003", "0e999", "007", "-0"]
    long = [*map(repr, values.tolist()), "0." + "0" * 30 + "123", "1" * 25, "3." + "3" * 400]
    for words, tolerance in ((short, 0), (long, 0)):
        lines = (f"v {' '.join(words[i : i + 3])}\n" for i in range(0, len(words), 3))
        mesh = only_mesh(load("a.obj", "".join(lines) + "f 1 2 3"))
        np.testing.assert_allclose(mesh.vertices.ravel(), list(map(float, words)), rtol=tolerance)


def test_uv_and_normals_never_split_vertices(load):
    lists = f"{VERTICES}v 1 1 0\nvt 0 0.25\nvt 1\nvn 0 0 1\nvn 0 1 0\n"
    mesh = only_mesh(load("a.obj", f"{lists}f 1/1/2 2/1/1 3/1/1\nf 2/2/1 4/2/1 3/2/1\n"))
    assert len(mesh.vertices) == 4
    assert mesh.uv.tolist() == [[[0, 0.75]] * 3, [[1, 1]] * 3]
    assert mesh.normals.tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 1], [0, 0, 1]]


@pytest.mark.parametrize(
    "rest", ["vn nan nan nan\nf 1//1 2//1 3//1\n", "vn 0 0 1\nf 1//1 2//1 3//1\nf 1 3 2\n"]
)
def test_incomplete_normals_are_left_to_be_computed(load, rest):
    assert only_mesh(load("a.obj", VERTICES + rest)).normals is None


@pytest.mark.parametrize("full", [1, 255])
def test_vertex_colours(load, full):
    mesh = only_mesh(load("a.obj", f"v 0 0 0 {full} 0 0\nv 1 0 0 0 {full / 2} 0\nv 0 1 0\nf 1 2 3\n"))
    assert mesh.colors.tolist() == [[1, 0, 0], [0, 0.5, 0], [1, 1, 1]]


def test_objects_and_materials_make_nodes(load, tmp_path):
    write(tmp_path / "a.mtl", "newmtl  Red #1\nKd 1 0 0\n")
    write(tmp_path / "b.mtl", "newmtl blue\nKd 0 0 1\n")
    runs = (
        "o A\nusemtl Red #1\nf 1 2 3\nusemtl blue\nf 2 4 3\nusemtl Red #1\ng x\nf 3 2 1\no B # c\nf 1 2 4\n"
    )
    top, red, blue, other = load("a.obj", f"mtllib a.mtl b.mtl\n{VERTICES}v 1 1 0\n{runs}").nodes
    assert (top.name, top.children, other.name, other.parent) == ("A", (red, blue), "B", None)
    assert red.material is other.material and blue.material.base_color == (0, 0, 1, 1)
    assert red.geometry.faces.tolist() == [[0, 1, 2], [2, 1, 0]]
    assert blue.geometry.vertices[blue.geometry.faces].tolist() == [[[1, 0, 0], [1, 1, 0], [0, 1, 0]]]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            "Kd 0.5\nKs 0 0 0\nKe 17 12 4",
            {"base_color": (0.5, 0.5, 0.5, 1), "specular": 0, "emissive": (17, 12, 4)},
        ),
        ("Kd 1 1 1\nd 0.25\nTr 0.5", {"base_color": (1, 1, 1, 0.25), "alpha_mode": "blend"}),
        ("Kd 1 1 1\nTr 0.25", {"base_color": (1, 1, 1, 0.75)}),
        ("Tr 1\nKa 1 1 1", {"alpha_mode": "opaque", "emissive": (0, 0, 0)}),
        ("Ka 20 20 20", {"emissive": (20, 20, 20)}),
        ("Ns 510\nKs 0.5 0.5 0.5\nNi 1", {"roughness": 0.25, "specular": 1, "ior": 1.5}),
        ("Kd 0 0 0\nKs 0.75 0.5 0.25", {"base_color": (0.75, 0.5, 0.25, 1), "metallic": 1}),
        ("Kd 0 0 0\nKs 0.5 0.5 0.5", {"base_color": (0, 0, 0, 1), "metallic": 0}),
        ("Ns 510\nPr 0.75\nPm 1", {"roughness": 0.75, "metallic": 1}),
        ("Kd 0 0 0\nmap_Kd t.png", {"base_color": (1, 1, 1, 1), "alpha_mode": "opaque"}),
        ("map_Kd t.png\nmap_d t.png", {"alpha_mode": "blend"}),
        ("Ks 0 0 0", {"has_base_color": False}),
        ("Kd 0.01\nKs 0.9\nNs 9\nillum 5", {"base_color": (0.9, 0.9, 0.9, 1), "metallic": 1, "roughness": 0}),
        ("Kd 0.8\nKs 0.5\nillum 3", {"base_color": (0.8, 0.8, 0.8, 1), "metallic": 0}),
        ("Kd 0\nKs 0.9\nillum 1", {"metallic": 0, "specular": 0}),
        ("Kd 0\nTf 0.25\nNi 2\nillum 7", {"base_color": (0.75, 0.75, 0.75, 1), "transmission": 1, "ior": 2}),
        ("Tf 0 1 0\nd 0.1\nillum 6", {"base_color": (0, 1, 0, 1), "thickness": None, "alpha_mode": "opaque"}),
        ("Kd 0\nNi 1.5\nillum 4", {"base_color": (1, 1, 1, 1), "transmission": 1, "roughness": 0}),
        ("Kd 0\nTf 1 1 1\nNi 1\nillum 4", {"base_color": (0, 0, 0, 1), "transmission": 0}),
        ("Kd 1\nd 0.5\nNi 1.45\nillum 9", {"alpha_mode": "blend", "transmission": 0}),
        ("Pr 0.5\nTf 1 1 1\nillum 2", {"transmission": 0}),
        ("Pc 0.5\nPcr 0.25\nPs 1", {"clearcoat": 0.5, "clearcoat_roughness": 0.25, "sheen_color": (1, 1, 1)}),
        ("Pm 0\nmap_Pm t.png\nmap_Pr t.png", {"metallic": 1, "roughness": 1}),
    ],
)
def test_mtl_becomes_metallic_roughness(load, tmp_path, lines, expected):
    write(tmp_path / "a.mtl", f"newmtl m\n{lines}\n")
    write(tmp_path / "t.png", png((1, 2, 3, 4)))
    material = load("a.obj", TEXTURED).nodes[0].material
    assert {name: getattr(material, name) for name in expected} == expected


def test_texture_options_act_on_the_files_own_coordinates(load, tmp_path):
    write(tmp_path / "a.mtl", "newmtl m\nmap_Kd -o 0.5 0.25 -s 2 3 -bm 1 1.png\n")
    write(tmp_path / "1.png", png((1, 2, 3)))
    transform = load("a.obj", TEXTURED).nodes[0].material.base_color_texture.transform
    u, v = 0.1, 0.2
    np.testing.assert_allclose(transform @ (u, 1 - v, 1), (2 * u + 0.5, 1 - (3 * v + 0.25), 1))


def test_comments_and_continued_lines(load):
    text = "# C:\\folder\\\nv 0 0 0#a\nv 1 \\\r\n 0 0 1\nv 0 1 0 # b\nf 1\\\n2 \\ \n3 # 4\n"
    mesh = only_mesh(load("a.obj", text))
    assert mesh.vertices[mesh.faces].tolist() == [[[0, 0, 0], [1, 0, 0], [0, 1, 0]]]


@pytest.mark.parametrize(
    "line",
    [
        *("f 1 2 4", "f 0 1 2", "f -4 1 2", "f 1 2", "f", "f 1 2 3x", "f 1/2 2/1 3/1", "f 1 2 " + "9" * 30),
        *("v 1 2", "v 1,5 2 3", "v 1 nan 3", "v 1 2 1e999", "v 1 2 3e", "v 1-2 3", "vt", "vn 0 1"),
        *("l 1", "l 1 4", "p", "p 4"),
    ],
)
def test_a_bad_line_is_quoted(load, line):
    with pytest.raises(vd.FileError, match=rf"a.obj: line 6 \('{line}'\): expected"):
        load("a.obj", f"{VERTICES}vt 0 0\r\nf 1 2 3\r{line}")


def test_other_faults(load, tmp_path):
    with pytest.raises(vd.FileError, match="no faces; is it cut off"):
        load("a.obj", f"{VERTICES}vn 0 0 1\n")
    with pytest.raises(vd.FileError, match="only free-form"):
        load("a.obj", f"{VERTICES}curv 0 1 1 2 3\n")
    with pytest.raises(vd.FileError, match="no vertices"):
        load("a.obj", "Dear reader")
    with pytest.raises(vd.FileError, match="cut off"):
        load("a.obj", TEXTURED[:-3])
    write(tmp_path / "a.mtl", "newmtl m\nKd 0,5 0,5 0,5\n")
    with pytest.raises(vd.FileError, match="material m in a.mtl.*decimal points"):
        load("a.obj", TEXTURED)


def test_lines_and_points_beside_faces(load):
    top, faces, lines, points = load("a.obj", f"{VERTICES}v 0 0 7\nl 1 2 -1\np 4 2\nf 1 2 3\nl 2 1\n").nodes
    assert top.children == (faces, lines, points) and len(faces.geometry.vertices) == 3
    assert lines.geometry.segments.tolist() == [[0, 1], [1, 2], [1, 0]]
    assert lines.geometry.points[2].tolist() == [0, 0, 7]
    assert points.geometry.points.tolist() == [[1, 0, 0], [0, 0, 7]]


def test_vertices_alone_are_a_point_cloud(load):
    cloud = only_mesh(load("a.obj", "vn 0 0 1\nv 1 2 3 1 0 0\nvn 0 1 0\nv 4 5 6 0 1 0\n"))
    assert cloud.points.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert cloud.normals.tolist() == [[0, 0, 1], [0, 1, 0]] and cloud.colors[1].tolist() == [0, 1, 0]


def test_an_object_without_colours_is_not_painted_white(load):
    painted, plain = load("a.obj", f"v 0 0 1 1 0 0\n{VERTICES}o a\nf 1 2 3\no b\nf 2 3 4\n").nodes
    assert painted.geometry.colors[0].tolist() == [1, 0, 0] and plain.geometry.colors is None


def test_faces_without_corners_enough_are_skipped(load):
    with pytest.warns(vd.FileWarning, match="too few corners"):
        mesh = only_mesh(load("a.obj", f"{VERTICES}v 9 9 9\nf\nf 3 1 2\nf 1 2\n"))
    assert mesh.faces.tolist() == [[2, 0, 1]] and len(mesh.vertices) == 4


@pytest.mark.parametrize("undefined", ["nan", "-nan(ind)", "-1.#IND00", "1.#QNAN0"])
def test_undefined_normals_and_uv_do_not_stop_a_file(load, undefined):
    lists = f"{VERTICES}vt {undefined} {undefined}\nvn {undefined} {undefined} {undefined}\n"
    mesh = only_mesh(load("a.obj", f"{lists}f 1/1/1 2/1/1 3/0/0\n"))
    assert mesh.normals is None and mesh.uv.tolist() == [[0, 1]] * 3


FLOOR, WALL, BETWEEN = (0, 0, 1), (0, 1, 0), (0, 0.5**0.5, 0.5**0.5)


@pytest.mark.parametrize(
    ("before", "between", "on_floor", "on_wall"),
    [
        ("s 1", "", BETWEEN, BETWEEN),
        ("s on", "usemtl other", BETWEEN, BETWEEN),
        ("s 2147483648\nl 3 4", "s 5\ns 2147483648\no other", BETWEEN, BETWEEN),
        ("s 1", "s 2", FLOOR, WALL),
        ("", "s 2", FLOOR, WALL),
        ("s off", "", FLOOR, WALL),
        ("s 0", "usemtl other", FLOOR, WALL),
    ],
)
def test_smoothing_groups_decide_the_normals_on_an_edge(load, before, between, on_floor, on_wall):
    scene = load("a.obj", f"{VERTICES}v 0 0 1\n{before}\nf 1 2 3\n{between}\nf 1 4 2\n")
    meshes = [node.geometry for node in scene.nodes if isinstance(node.geometry, vd.Mesh)]
    normals = np.concatenate([corner_normals(mesh) for mesh in meshes])
    np.testing.assert_allclose(normals[:, 0], [on_floor, on_wall], atol=1e-3)


def test_given_normals_go_before_smoothing_groups(load):
    mesh = only_mesh(load("a.obj", f"{VERTICES}v 0 0 1\nvn 1 0 0\ns 1\nf 1//1 2//1 3//1\nf 1 4 2\n"))
    np.testing.assert_allclose(corner_normals(mesh)[:, 0], [(1, 0, 0), BETWEEN], atol=1e-3)


def test_names_in_another_encoding_stay_distinct(load, tmp_path):
    write(tmp_path / "a.mtl", b"newmtl \xe9\nKd 1 0 0\nnewmtl \xe8\nKd 0 1 0\n")
    scene = load("a.obj", TEXTURED.encode().replace(b"usemtl m", b"usemtl \xe9"))
    assert scene.nodes[0].material.base_color == (1, 0, 0, 1)


@pytest.fixture
def mapped(load, tmp_path):
    """The material that some lines of MTL define, with images beside it given by their stems."""

    def material(lines, top="", **images):
        for stem, pixels in images.items():
            write(tmp_path / f"{stem}.png", vd.Image(np.array(pixels, np.uint8)).encoded()[1])
        write(tmp_path / "a.mtl", f"{top}\nnewmtl m\n{lines}\n")
        return load("a.obj", TEXTURED).nodes[0].material

    return material


def test_an_opacity_map_becomes_the_colours_alpha(mapped):
    material = mapped("map_Kd c.png\nmap_d d.png", c=[[(9, 8, 7)]], d=[[0, 200]])
    assert material.alpha_mode == "blend"
    assert material.base_color_texture.image.pixels.tolist() == [[[9, 8, 7, 0], [9, 8, 7, 200]]]
    for option, alpha in ("", 40), ("-imfchan g", 20):
        texture = mapped(f"map_d {option} d.png", d=[[(10, 20, 30, 40)]]).base_color_texture
        assert texture.image.pixels.tolist() == [[[255, 255, 255, alpha]]]


def test_roughness_and_metalness_maps_share_a_texture(mapped):
    def packed(*lines, **images):
        return mapped(*lines, **images).metallic_roughness_texture.image.pixels[0, :, 1:].tolist()

    assert packed("map_Pr r.png\nmap_Pm m.png", r=[[10, 255]], m=[[70]]) == [[10, 70], [255, 70]]
    assert packed("map_Ns r.png\nmap_refl m.png", "# Blender 4.2 MTL File") == [[10, 70], [255, 70]]
    assert packed("Ns 510\nmap_Ns r.png", r=[[0, 255]]) == [[255, 255], [64, 255]]
    assert mapped("Ks 0\nmap_Ks m.png").specular_color_texture.image.pixels.max() == 70


def test_a_bump_map_holds_heights_or_normals(mapped):
    # Rising by a texel's width for each texel to the right.
    ramp = np.tile(np.clip(np.arange(4096) * 255 / 16, 0, 255), (3, 1)).round()
    material = mapped("bump h.png -bm 0.5", h=ramp)
    assert material.normal_scale == 0.5
    np.testing.assert_allclose(material.normal_texture.image.pixels[1, 8], (37, 128, 218), atol=2)
    _, green, _ = mapped("map_Bump h.png", h=np.tile(ramp[:1, :16].T, 512)).normal_texture.image.pixels[8, 9]
    assert green > 140  # a slope that rises downwards faces up
    normals = [[(100, 140, 250)]]
    assert (mapped("map_Bump -bm 1 n.png", n=normals).normal_texture.image.pixels == normals).all()


def test_what_is_not_read_is_named(mapped):
    with pytest.warns(vd.FileWarning, match="displacement maps, the map options -mm and -t"):
        mapped("disp c.png\nmap_Kd -mm 0.5 2 c.png", c=[[1]])


def test_the_cornell_boxes_are_as_their_libraries_say(corpus):
    scene = vd.load(corpus / "obj/cornell/CornellBox-Original.obj")
    measured = vd.load(corpus / "obj/cornell-measured/cornell_box.obj")
    blocks = [scene.node(name) for name in ("shortBox", "tallBox")]
    for node in scene.nodes + measured.nodes:
        if node.geometry:
            material = node.material
            assert (material.metallic, material.specular) == ((1, 1) if node in blocks else (0, 0))
            assert material.transmission == 0 and any(material.emissive) == (material.name == "light")


def test_a_mutated_model_or_library_loads_or_is_refused(load, tmp_path):
    write(tmp_path / "t.png", png((1, 2, 3, 4)))
    texts = {
        "a.obj": f"{TEXTURED}v 1 1 1 1 0 0\nvn 0 0 1\ns 1\nf 1//1 2//1 4//1 3//1\n"
        "s 2\nf 1 4 2\nl 1 2 3\np 4\n",
        "a.mtl": "newmtl m\nKd 1 1 1\nNs 9\nNi 2\nTf 1 0 1\nillum 7\nPs 1\nd 1\nmap_d -s 1 2 -o 3 t.png\n"
        "bump -bm 2 -imfchan r t.png\nmap_Ns t.png\n",
    }
    rng, refused = random.Random(0), 0
    warnings.simplefilter("ignore", vd.FileWarning)
    for _ in range(500):
        name = rng.choice(list(texts))
        text = list(texts[name])
        for _ in range(rng.randint(1, 3)):
            text[rng.randrange(len(text))] = rng.choice([*"0149 \n-/\\#.flps", "", "1e300", "1e999", "nan"])
        files = texts | {name: "".join(text)}
        write(tmp_path / "a.mtl", files["a.mtl"])
        try:
            assert np.isfinite(load("a.obj", files["a.obj"]).bounds).all()
        except vd.FileError:
            refused += 1
    assert 50 < refused < 450
