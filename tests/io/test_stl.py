import numpy as np
import pytest

import veduta as vd
from model_files import CUBE_FACES, CUBE_VERTICES, binary_stl, only_mesh, text_stl
from veduta.images.srgb import srgb_bytes
from veduta.scene.materials import LIGHT_GREY

CUBE = CUBE_VERTICES[CUBE_FACES]


def test_c21_a_binary_file_that_begins_with_solid(load):
    data = binary_stl(CUBE, b"solid part")
    scene = load("a.stl", data)
    mesh = only_mesh(scene)
    assert (len(data), len(mesh.vertices), len(mesh.faces), mesh.volume) == (684, 8, 12, 8)
    assert mesh.normals is None and scene.up == (0, 0, 1)
    a, b, c = mesh.vertices[mesh.faces.T]
    assert ((np.cross(b - a, c - a) / 4 * a).sum(axis=1) == 1).all()


@pytest.mark.parametrize("encode", [binary_stl, text_stl])
def test_welding_joins_equal_corners_and_moves_nothing(load, encode):
    rng = np.random.default_rng(0)
    triangles = rng.integers(0, 6, (500, 3, 3)) * rng.choice([-0.25, 0.25], (500, 3, 3))  # -0.0 among them
    mesh = only_mesh(load("a.stl", encode(triangles)))
    np.testing.assert_array_equal(mesh.vertices[mesh.faces], triangles)
    assert list(map(tuple, mesh.vertices)) == list(dict.fromkeys(map(tuple, triangles.reshape(-1, 3))))


@pytest.mark.parametrize(
    ("contents", "triangles"),
    [(binary_stl(CUBE) + b"\r\n", 12), (binary_stl([]), 0), (text_stl(CUBE) * 2, 24), (text_stl([]), 0)],
    ids=["padded", "empty binary", "two solids", "empty text"],
)
def test_unusual_files(load, contents, triangles):
    assert len(only_mesh(load("a.stl", contents)).faces) == triangles


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (binary_stl(CUBE)[:-50], "cut off"),
        (binary_stl(CUBE) + binary_stl(CUBE), "more than the 12"),
        (bytes(80) + b"\xff" * 4, "cut off"),
        (binary_stl(CUBE * np.nan), "finite"),
        (text_stl(CUBE).rpartition("endsolid")[0], "cut off"),
        (text_stl(CUBE).replace("1.0", "1,0"), "line 4"),
        (text_stl(CUBE).replace("endloop", "vertex 0 0 0\nendloop", 1), "line 8"),
    ],
    ids=lambda value: "" if len(value) > 20 else value,
)
def test_a_damaged_file_is_refused(load, contents, message):
    with pytest.raises(vd.FileError, match=f"a.stl: .*{message}"):
        load("a.stl", contents)


@pytest.mark.parametrize(
    ("old", "new"), [("my vertex", "a\0\0\0"), ("endsolid", "END SOLID"), ("endloop", "end loop")]
)
def test_habits_of_text_exporters(load, old, new):
    assert only_mesh(load("a.stl", text_stl(CUBE).replace(old, new))).volume == 8


@pytest.mark.filterwarnings("error")
def test_a_part_made_of_primitives_is_saved_without_a_warning(tmp_path):
    part = vd.modeling.difference(vd.modeling.box(2), vd.modeling.box((1, 1, 3)))
    vd.save(part, tmp_path / "part.stl")
    assert vd.load(tmp_path / "part.stl").to_mesh().volume == pytest.approx(6)


def test_many_triangles_are_written_with_their_normals_and_come_back(tmp_path):
    corners = np.random.default_rng(0).normal(size=(40_000, 3, 3)).astype(np.float32)
    vd.save(vd.Mesh(corners.reshape(-1, 3), np.arange(120_000).reshape(-1, 3)), tmp_path / "a.stl")
    data = (tmp_path / "a.stl").read_bytes()
    normals = np.frombuffer(data, "(4,3)<f4,<u2", offset=84)["f0"][:, 0]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    np.testing.assert_allclose(normals, areas / np.linalg.norm(areas, axis=1, keepdims=True), atol=1e-3)
    mesh = only_mesh(vd.load(data))
    assert np.array_equal(mesh.vertices[mesh.faces], corners) and not data.startswith(b"solid")


def test_writing_says_what_is_lost(tmp_path):
    scene = vd.Scene()
    scene.add(
        vd.Mesh(CUBE_VERTICES, CUBE_FACES, colors=np.ones((8, 3))),
        transform=vd.translation((4e6 + 0.1, 0, 0)),
    )
    scene.add(vd.PointCloud(CUBE_VERTICES))
    with pytest.warns(vd.FileWarning, match="vertex colours, the precision.*points and lines"):
        vd.save(scene, tmp_path / "a.stl")


def test_one_undeclared_facet_is_not_taken_for_padding():
    facet = np.float32([0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0]).tobytes() + bytes(2)
    with pytest.raises(vd.FileError, match="more than the 0 triangles"):
        vd.load(bytes(84) + facet, format="stl")


@pytest.mark.parametrize(
    ("header", "spare", "colors"),
    [
        (b"", [0xFC00, 0x801F], [(255, 0, 0), (0, 0, 255)]),
        (b"COLOR=\1\2\3\xff", [0x001F, 0x8000], [(255, 0, 0), (1, 2, 3)]),
        (b"COLOR=\1\2\3\xff", [0x801F, 0x83E0], [(255, 0, 0), (0, 255, 0)]),
        (b"COLOR=\1\2\3\xff", [0, 0], None),
        (b"", [0xCCCC, 0xCCCC], None),
        (b"", [1, 2], None),  # numbers of parts
        (b"", [0x7FFF, 0x8000], None),  # numbers of facets, or stray memory
        (b"", [0xFC00, 0], [(255, 0, 0), tuple(srgb_bytes(LIGHT_GREY[:3]))]),
    ],
)
def test_facet_colours(header, spare, colors):
    data = bytearray(binary_stl(CUBE[:2], header))
    data[132:134], data[182:184] = (each.to_bytes(2, "little") for each in spare)
    found = only_mesh(vd.load(data, format="stl")).colors
    assert colors == (None if found is None else list(map(tuple, found[:, 0].tolist())))
