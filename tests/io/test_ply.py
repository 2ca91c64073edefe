import contextlib
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
    with pytest.warns(vd.FileWarning, match="'other' elements"):
        mesh = only_mesh(load("a.ply", ply(encoding, faces, other, ("vertex", XYZ, CUBE_VERTICES.tolist()))))
    assert mesh.face_data["quality"].tolist() == [0.5] * 12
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
        (b"element face", b"element vertex", "two elements"),
        (b"end_header", b"property float _\n" * 5000 + b"end_header", "limit of 4,096"),
        (b"end_header", b"", "end_header"),
        (b"ply\n", b"plx\n", "not a PLY"),
        (b"vertex_indices", b"other", "no faces"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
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
        ((3, 0, 1), "cut off: line 14"),
        ((3, 0, 1, 2, 1), "line 14.*more numbers"),
        ((-3, 0, 1, 2), "line 14"),
        ((3, 0, 1, "x"), "line 14"),
    ],
)
def test_a_wrong_face_is_refused(load, row, message):
    with pytest.raises(vd.FileError, match=message):
        load("a.ply", ply("ascii", VERTEX, ("face", INDICES, [row])))


@every_encoding
def test_a_point_cloud_keeps_its_extra_properties(load, encoding):
    extra = ["float scalar_Return Number", "ushort Label", "list uchar int pair", "uchar _", "uchar _"]
    rows = [(i, 0, 0, 1, 2, 3, i / 4, 60000 + i, 2, i, -i, 0, 0) for i in range(3)]
    cloud = only_mesh(
        load("a.ply", ply(encoding, ("vertex", XYZ + RGB + extra, rows), ("face", INDICES, [])))
    )
    assert isinstance(cloud, vd.PointCloud) and cloud.colors.tolist() == [[1, 2, 3]] * 3
    assert {name: values.tolist() for name, values in cloud.vertex_data.items()} == {
        "scalar_Return Number": [0, 0.25, 0.5],
        "Label": [60000, 60001, 60002],
        "pair": [[0, 0], [1, -1], [2, -2]],
    }
    assert cloud.vertex_data["Label"].dtype == np.uint16


@every_encoding
def test_what_a_depth_camera_did_not_see_is_dropped(load, encoding):
    nan = float("nan")
    rows = [(0, 0, 0, 0, 0, 1), (nan,) * 6, (1, 0, 0, nan, nan, nan), (0, 1, 0, 0, 0, 1)]
    vertex = "vertex", [*XYZ, "float nx", "float ny", "float nz"], rows
    with pytest.warns(vd.FileWarning, match="NaN"):
        cloud = only_mesh(load("a.ply", ply(encoding, vertex)))
        mesh = only_mesh(load("a.ply", ply(encoding, vertex, ("face", INDICES, [(3, 0, 2, 3)]))))
    assert cloud.points.tolist() == mesh.vertices.tolist() == TRIANGLE.tolist()
    assert cloud.normals is None and cloud.vertex_data["normal"][0].tolist() == [0, 0, 1]
    with pytest.raises(vd.FileError, match="finite"):
        load("a.ply", ply(encoding, vertex, FACE))


@pytest.mark.parametrize(
    ("kind", "names", "written", "expected"),
    [
        ("float", "red green blue", (1, 0.5, 0), (1, 0.5, 0)),
        ("float", "R G B", (255, 51, 0), (1, 0.2, 0)),
        ("ushort", "red green blue", (255, 51, 0), (1, 0.2, 0)),
        ("int", "diffuse_red diffuse_green diffuse_blue", (65535, 13107, 0), (1, 0.2, 0)),
        ("float", "f_dc_0 f_dc_1 f_dc_2", (9, 0, -np.sqrt(np.pi)), (1, 0.5, 0)),
    ],
)
def test_spellings_of_colour(load, kind, names, written, expected):
    vertex = "vertex", XYZ + [f"{kind} {name}" for name in names.split()], [(0, 0, 0, *written)]
    (color,) = only_mesh(load("a.ply", ply("binary_big_endian", vertex))).colors
    white = 1 if color.dtype.kind == "f" else np.iinfo(color.dtype).max
    np.testing.assert_allclose(color / white, expected, atol=1e-6)


@every_encoding
def test_edges_and_faces_of_fewer_than_three_corners(load, encoding):
    faces = "face", INDICES, [(1, 2), (0,), (3, 0, 1, 2), (2, 2, 1)]
    edges = "edge", ["int vertex1", "int vertex2", *RGB], [(0, 1, 9, 9, 9), (1, 2, 7, 7, 7)]
    mesh, line, point, lines = (n.geometry for n in load("a.ply", ply(encoding, VERTEX, faces, edges)).nodes)
    assert (mesh.area, point.points.tolist()) == (0.5, [[0, 1, 0]])
    assert line.points[line.segments].tolist() == [[[0, 1, 0], [1, 0, 0]]]
    assert (lines.length, lines.colors[lines.segments, 0].tolist()) == (1 + 2**0.5, [[9, 9], [7, 7]])
    with pytest.raises(vd.FileError, match="edge 0 uses vertex 3"):
        load("a.ply", ply(encoding, VERTEX, ("edge", edges[1][:2], [(0, 3)])))


@every_encoding
def test_strips_keep_their_winding(load, encoding):
    vertex = "vertex", XYZ, [(i // 2, 1 - i % 2, 0) for i in range(12)]
    rows = [(9, 0, 1, 2, 3, 4, -1, 4, 5, 6), (10, 6, 7, 8, 9, 9, 8, 8, 9, 10, 11)]
    mesh = only_mesh(
        load("a.ply", ply(encoding, vertex, ("tristrips", ["list int int vertex_indices"], rows)))
    )
    a, b, c = mesh.vertices[mesh.faces.T]
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 1]] * 8


@every_encoding
def test_faces_choose_among_several_textures(load, tmp_path, encoding):
    for shade in 1, 2:
        write(tmp_path / f"{shade}.png", png((shade,) * 3))
    mapped = [(3, 0, 1, 2, 6, *[number / 4] * 6, number) for number in (1, 0, 1, 2)]
    face = "face", [*INDICES, "list uchar float texcoord", "int texnumber"], [*mapped, (3, 0, 1, 2, 0, 0)]
    comment = "\ncomment ".join(f"TextureFile {name}.png" for name in (1, 2, "gone"))
    with pytest.warns(vd.FileWarning, match="gone.png"):
        nodes = load("a.ply", ply(encoding, VERTEX, face, comment=comment)).nodes
    assert [
        (n.material and n.material.base_color_texture.image.pixels[0, 0, 0], n.geometry.uv[:, 0, 0].tolist())
        for n in nodes
    ] == [(None, [0]), (1, [0]), (2, [0.25, 0.25]), (None, [0.5])]


def test_rows_of_text_may_be_spread_over_lines(load):
    head, body = ply("ascii", VERTEX, FACE).split(b"end_header\n")
    for spread in body.replace(b"\n", b" "), body.replace(b" ", b"\n"):
        assert only_mesh(load("a.ply", head + b"end_header\n" + spread)).area == 0.5


@pytest.mark.parametrize("ending", [b"\r", b"\r\n"])
def test_a_binary_body_may_begin_with_the_byte_for_a_line_feed(load, ending):
    data = ply("binary_little_endian", ("vertex", ["uchar a", *XYZ], [(10, 1, 2, 3)]))
    cloud = only_mesh(load("a.ply", data[:-13].replace(b"\n", ending) + data[-13:]))
    assert cloud.points.tolist() == [[1, 2, 3]]


def test_data_that_would_be_repeated_without_end_is_refused(load):
    face = "face", ["list int uchar vertex_indices", "list int uchar a"], [(30000, *[0] * 30000) * 2]
    with pytest.raises(vd.FileError, match="the limit is"):
        load("a.ply", ply("binary_little_endian", VERTEX, face))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("real", ["f4", "f8"])
def test_a_file_large_enough_for_the_kernels(load, order, real):
    rng, count = np.random.default_rng(0), 70_001
    vertices = np.zeros(count, [("flag", "u1"), ("xyz", order + real, 3)])
    faces = np.full(count, 3, [("size", "u1"), ("corners", order + "i4", 3)])
    vertices["xyz"], faces["corners"] = rng.normal(size=(count, 3)), rng.integers(0, count, (count, 3))
    properties = ["uchar flag", *(f"{'float' if real == 'f4' else 'double'} {axis}" for axis in "xyz")]
    encoding = "binary_big_endian" if order == ">" else "binary_little_endian"
    header = ply(encoding, ("vertex", properties, []), ("face", INDICES, [])).replace(b" 0\n", b" 70001\n")
    mesh = only_mesh(load("a.ply", header + vertices.tobytes() + faces.tobytes()))
    assert np.array_equal(mesh.vertices, vertices["xyz"]) and np.array_equal(mesh.faces, faces["corners"])
    assert type(mesh.vertices) is type(mesh.faces) is np.ndarray
    assert not mesh.vertices.flags.writeable and not mesh.faces.flags.writeable


@every_encoding
@given(seed=st.integers(0, 2**32))
def test_a_mutated_file_loads_soundly_or_is_refused(encoding, seed):
    face = ["uchar a", *INDICES, "list ushort float texcoord", *RGB]
    data = bytearray(
        ply(
            encoding,
            ("vertex", [*XYZ, "float s", "float t"], [(*xyz, 0, 1) for xyz in CUBE_VERTICES.tolist()]),
            ("face", face, [(1, 4, 0, 1, 3, 2, 0, 1, 2, 3), (1, 3, 0, 1, 2, 6, *[0] * 6, 4, 5, 6)]),
            ("tristrips", ["list int int vertex_indices"], [(5, 0, 1, 2, 3, -1)]),
            ("edge", ["int vertex1", "int vertex2"], [(0, 7)]),
        )
    )
    rng = np.random.default_rng(seed)
    for at in rng.integers(data.index(b"end_header") * rng.integers(2), len(data), rng.integers(1, 4)):
        data[at] = rng.choice(list(b"0123456789 \n-e\0\1\2\4\x7f\xff"))
    with contextlib.suppress(vd.FileError), warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", vd.FileWarning)
        assert np.isfinite(vd.load(bytes(data), format="ply").bounds).all()


@pytest.mark.parametrize("word", ["nan", "-nan(ind)", "1.#QNAN", "-1.#IND00"])
def test_spellings_of_nan(load, word):
    cloud = only_mesh(load("a.ply", ply("ascii", ("vertex", ["float a", *XYZ], [(word, 1, 2, 3)]))))
    assert np.isnan(cloud.vertex_data["a"][0]) and cloud.points.tolist() == [[1, 2, 3]]
