import numpy as np
import pytest

import veduta as vd
from model_files import TRIANGLE, only_mesh

VERTICES = "0 0 0\n1 0 0\n0 1 0\n"
PLAIN = f"OFF\n3 1 0\n{VERTICES}3 0 1 2\n"


@pytest.mark.parametrize(
    "header",
    [
        "OFF\n3 1 0",
        "OFF 3 1 0",
        "OFF3 1 0",
        "3 1 3",
        "OFF\n3 1",
        "# a\nOFF # b\n\n#\n3 1 0 # c",
        "nOFF\n3\n3 1 0",
    ],
)
def test_headers(load, header):
    mesh = only_mesh(load("a.off", f"{header}\n0 0 0 # origin\n1 0 0#x\n# y\n0 1 0\n\n3 0 1 2\n# end"))
    assert (mesh.vertices.tolist(), mesh.faces.tolist()) == (TRIANGLE.tolist(), [[0, 1, 2]])


@pytest.mark.parametrize(
    ("keyword", "line", "expected"),
    [
        ("COFF", "1 2 3 255 51 0 255", {"colors": [1, 0.2, 0, 1]}),
        ("COFF", "1 2 3 255 51 0 1.0", {"colors": [1, 0.2, 0, 1]}),
        ("NOFF", "1 2 3 0 0 1", {"normals": [0, 0, 1], "colors": None}),
        ("NCOFF", "1 2 3 0 0 1 1 .5 0", {"normals": [0, 0, 1], "colors": [1, 0.5, 0]}),
        ("STCNOFF", "1 2 3 0 0 1 1 .5 0 1 .5 .25", {"colors": [1, 0.5, 0, 1], "uv": [0.5, 0.75]}),
        ("4OFF", "2 4 6 2", {"vertices": [1, 2, 3]}),
        ("nOFF 2", "1 2", {"vertices": [1, 2, 0]}),
    ],
)
def test_what_a_vertex_holds(load, keyword, line, expected):
    mesh = only_mesh(load("a.off", f"{keyword}\n1 1 0\n{line}\n3 0 0 0\n"))
    found = {name: getattr(mesh, name) for name in expected}
    assert {name: None if rows is None else rows[0].tolist() for name, rows in found.items()} == expected


def test_polygons_with_every_kind_of_colour(load):
    faces = "4 0 1 3 2 255 0 0\n3 0 1 2 0 255 0 51\n3 0 1 2\n3 0 1 2 7\n2 0 3 0 0 255\n"
    with pytest.warns(vd.FileWarning, match="properties of lines"):
        mesh, lines = (node.geometry for node in load("a.off", f"OFF\n4 5 0\n{VERTICES}1 1 0\n{faces}").nodes)
    grey = [2 / 3] * 3 + [1]
    assert mesh.colors[:, 0].tolist() == [[1, 0, 0, 1]] * 2 + [[0, 1, 0, 0.2], grey, grey]
    assert mesh.face_data["color_index"].tolist() == [-1, -1, -1, -1, 7]
    assert (lines.length, lines.colors[0].tolist()) == (2**0.5, [0, 0, 1, 1])


def test_points_alone_and_a_closing_list_of_edges(load):
    cloud = only_mesh(load("a.off", "OFF\n1 0 0\n1 2 3 4 5\n"))
    assert (cloud.points.tolist(), cloud.vertex_data["extra"].tolist()) == ([[1, 2, 3]], [[4, 5]])
    assert only_mesh(load("a.off", PLAIN + "0 1\n1 2\n2 0\n")).area == 0.5


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_large_enough_to_be_scanned_in_parts(load, ending):
    rng, count = np.random.default_rng(0), 20_000
    vertices, faces = rng.normal(size=(count, 3)).round(9), rng.integers(0, count, (count, 3))
    lines = [f"{x} {y} {z} # 1 2" for x, y, z in vertices.tolist()] + [f"3 {a} {b} {c}" for a, b, c in faces]
    mesh = only_mesh(load("a.off", ending.join([f"OFF {count} {count} 0", *lines])))
    assert np.array_equal(mesh.vertices, vertices) and np.array_equal(mesh.faces, faces)
    with pytest.raises(vd.FileError, match="line 30002 "):
        load("a.off", ending.join([f"OFF {count} {count} 0", *lines[:30_000], "?", *lines[30_000:], "?"]))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3 1 0", "353535235358 1 0", "cut off"),
        ("3 1 0", "3 2 0", "cut off"),
        ("3 1 0", "3 0 0", "line 6.*more than"),
        ("3 1 0", "three", "line 2"),
        ("OFF", "OFF BINARY", "binary"),
        ("OFF", "NOFF", "line 3.*expected 6"),
        ("1 0 0", "1 0", "line 4"),
        ("1 0 0", "1,0 0 0", "line 4"),
        ("3 0 1 2", "4 0 1 2", "line 6.*4 corners"),
        ("3 0 1 2", "3 1 2 3", "face 0 uses vertex 3"),
        ("3 0 1 2", "3 0 1 1.5", "vertex 1.5"),
    ],
)
def test_a_damaged_file_is_refused(load, old, new, message):
    with pytest.raises(vd.FileError, match=message):
        load("a.off", PLAIN.replace(old, new))
