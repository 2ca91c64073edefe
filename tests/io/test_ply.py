import numpy as np
import pytest

import veduta as vd
from model_files import CUBE_QUADS, CUBE_VERTICES, TRIANGLE, only_mesh, ply, png, write

XYZ = ["float x", "float y", "float z"]
RGB = ["uchar red", "uchar green", "uchar blue"]
INDICES = ["list uchar int vertex_indices"]
VERTEX = ("vertex", XYZ, TRIANGLE.tolist())
FACE = ("face", INDICES, [(3, 0, 1, 2)])

every_encoding = pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])


@every_encoding
def test_c20_mixed_polygons_with_face_colours(load, encoding):
    vertices = [(-1, 0, -1), (1, 0, -1), (1, 0, 1), (-1, 0, 1), (0, 3, 0)]
    faces = [(4, 0, 1, 2, 3, 9, 8, 7), *((3, (i + 1) % 4, i, 4, i, 200, 255) for i in range(4))]
    data = ply(encoding, ("vertex", XYZ, vertices), ("face", INDICES + RGB, faces))
    mesh = only_mesh(load("pyramid.ply", data))
    assert (len(mesh.vertices), len(mesh.faces), mesh.volume) == (5, 6, pytest.approx(4))
    assert mesh.colors[:, 0].tolist() == [[9, 8, 7]] * 2 + [[i, 200, 255] for i in range(4)]
    with pytest.raises(vd.FileError, match="pyramid.ply: cut off"):
        load("pyramid.ply", data[:-5])


@every_encoding
def test_faces_may_come_first_and_unknown_data_is_stepped_over(load, encoding):
    faces = (
        "face",
        ["double quality", "list ushort ushort vertex_index"],
        [(0.5, 4, *q) for q in CUBE_QUADS.tolist()],
    )
    other = ("other", ["list uchar float a", "list int uchar b"], [(0, 2, 1, 1), (1, 0.5, 0)])
    mesh = only_mesh(load("a.ply", ply(encoding, faces, other, ("vertex", XYZ, CUBE_VERTICES.tolist()))))
    np.testing.assert_array_equal(mesh.vertices, CUBE_VERTICES)
    assert mesh.polygons.tolist() == CUBE_QUADS.tolist()


@every_encoding
def test_vertex_attributes(load, encoding):
    properties = [
        *RGB,
        "double x",
        "double y",
        "double z",
        "float nx",
        "float ny",
        "float nz",
        "float s",
        "float t",
    ]
    rows = [(10 * i, 20, 30, 4000000.001, i, i * i, 0, 0, 1, 0.5, 0.25) for i in range(3)]
    mesh = only_mesh(load("a.ply", ply(encoding, ("vertex", properties, rows), FACE)))
    assert (mesh.vertices[2].tolist(), mesh.colors[2].tolist()) == ([4000000.001, 2, 4], [20, 20, 30])
    assert (mesh.normals[2].tolist(), mesh.uv[2].tolist()) == ([0, 0, 1], [0.5, 0.75])


@every_encoding
def test_a_texture_with_coordinates_at_the_corners(load, tmp_path, encoding):
    write(tmp_path / "My Scan.png", png((1, 2, 3)))
    face = ("face", [*INDICES, "list uchar float texcoord"], [(3, 2, 1, 0, 6, 0, 0, 1, 0, 0, 1)])
    (node,) = load("a.ply", ply(encoding, VERTEX, face, comment="TextureFile My Scan.png")).nodes
    assert node.geometry.uv.tolist() == [[[0, 1], [1, 1], [0, 0]]]
    assert node.material.base_color_texture.image.pixels.tolist() == [[[1, 2, 3]]]


@every_encoding
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"vertex 3", b"vertex 99999999999999999999", "cut off"),
        (b"face 2", b"face 1", "more data than its header declares"),
        (b"float z", b"float w", "x, y and z"),
        (b"float z", b"float y", "same name"),
        (b"float z", b"quad z", "line 7"),
        (b"end_header", b"", "end_header"),
        (b"ply\n", b"plx\n", "not a PLY"),
        (b"vertex_indices", b"other", "no faces"),
    ],
)
def test_a_wrong_header_is_refused(load, encoding, old, new, message):
    with pytest.raises(vd.FileError, match=message):
        load("a.ply", ply(encoding, VERTEX, ("face", INDICES, [(3, 0, 1, 2)] * 2)).replace(old, new))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((3, 0, 1, 3), "vertex 3"),
        ((3, 0, 1, -1), "-1"),
        ((3, 0, 1, 1.5), "1.5"),
        ((2, 0, 1), "3 corners"),
        ((3, 0, 1, "x"), "line 14"),
    ],
)
def test_a_wrong_face_is_refused(load, row, message):
    with pytest.raises(vd.FileError, match=message):
        load("a.ply", ply("ascii", VERTEX, ("face", INDICES, [row])))
