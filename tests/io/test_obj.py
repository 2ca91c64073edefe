import numpy as np
import pytest

import veduta as vd
from model_files import only_mesh, png, write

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
    for words, tolerance in ((short, 0), (long, 1e-15)):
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
    text = "# C:\\folder\\\nv 0 0 0#a\nv 1 \\\r\n 0 0 1\nv 0 1 0 # b\nf 1\\\n2 \\ \n3 # 4\nl 1 2\n"
    with pytest.warns(vd.FileWarning, match="lines"):
        mesh = only_mesh(load("a.obj", text))
    assert mesh.vertices[mesh.faces].tolist() == [[[0, 0, 0], [1, 0, 0], [0, 1, 0]]]


@pytest.mark.parametrize(
    "line",
    [
        *("f 1 2 4", "f 0 1 2", "f -4 1 2", "f 1 2", "f", "f 1 2 3x", "f 1/2 2/1 3/1", "f 1 2 " + "9" * 30),
        *("v 1 2", "v 1,5 2 3", "v 1 nan 3", "v 1 2 1e999", "v 1 2 3e", "v 1-2 3", "vt", "vn 0 1"),
    ],
)
def test_a_bad_line_is_quoted(load, line):
    with pytest.raises(vd.FileError, match=rf"a.obj: line 6 \('{line}'\): expected"):
        load("a.obj", f"{VERTICES}vt 0 0\r\nf 1 2 3\r{line}")


def test_other_faults(load, tmp_path):
    with pytest.raises(vd.FileError, match="no faces"):
        load("a.obj", VERTICES)
    with pytest.raises(vd.FileError, match="cut off"):
        load("a.obj", TEXTURED[:-3])
    write(tmp_path / "a.mtl", "newmtl m\nKd 0,5 0,5 0,5\n")
    with pytest.raises(vd.FileError, match="material m in a.mtl.*decimal points"):
        load("a.obj", TEXTURED)
