"""What holds for every format."""

import contextlib
import io
import os
import random
import warnings

import numpy as np
import pytest

import veduta as vd
from model_files import CUBE_FACES, CUBE_QUADS, CUBE_VERTICES, Gltf, binary_stl, ply, png, text_stl, write


def cube_ply(encoding):
    rows = [(4, *CUBE_QUADS[0].tolist()), *((3, *face) for face in CUBE_FACES[2:].tolist())]
    vertex = "vertex", ["float x", "float y", "float z"], CUBE_VERTICES.tolist()
    return ply(encoding, vertex, ("face", ["list uchar int vertex_indices"], rows))


def cube_obj():
    vertices = "".join(f"v {x} {y} {z}\n" for x, y, z in CUBE_VERTICES.tolist())
    faces = "".join(f"f {' '.join(f'{i + 1}/1/-1' for i in quad)}\n" for quad in CUBE_QUADS)
    return f"{vertices}vt 0 1\nvn 0 0 1\no cube\n{faces}".encode()


def cube_gltf(uri=None):
    gltf = Gltf(
        scenes=[{"nodes": [0]}],
        textures=[{"source": 0, "sampler": 0}],
        samplers=[{"wrapS": 33071}],
        materials=[{"emissiveTexture": {"index": 0, "texCoord": 0}, "emissiveFactor": [1, 1, 1]}],
        cameras=[{"type": "perspective", "perspective": {"yfov": 1, "aspectRatio": 2, "znear": 1}}],
        extensions={"KHR_lights_punctual": {"lights": [{"type": "point", "intensity": 9}]}},
    )
    gltf.add("images", **({"uri": uri} if uri else {"bufferView": gltf.view(png((1, 2, 3)))}))
    primitive = gltf.primitive(
        CUBE_VERTICES, indices=gltf.accessor(CUBE_FACES.ravel(), "u2"), material=0, mode=4
    )
    gltf.show(primitive, camera=0, rotation=[0, 0, 0, 1], extensions={"KHR_lights_punctual": {"light": 0}})
    return gltf


def cube_off():
    rows = [*CUBE_VERTICES.tolist(), *([4, *quad] for quad in CUBE_QUADS.tolist())]
    return ("OFF\n8 6 0\n" + "".join(f"{' '.join(map(str, row))}\n" for row in rows)).encode()


def saved_cube(format):
    file = io.BytesIO()
    vd.save(vd.Mesh(CUBE_VERTICES, CUBE_FACES), file, format=format)
    return file.getvalue()


TEXT = {
    "a.off": cube_off(),
    "a.obj": cube_obj(),
    "a.ply": cube_ply("ascii"),
    "a.stl": text_stl(CUBE_VERTICES[CUBE_FACES]).encode(),
    "a.gltf": cube_gltf().text().replace(", ", ",\n").encode(),
}
BINARY = {
    "b.ply": cube_ply("binary_big_endian"),
    "b.stl": binary_stl(CUBE_VERTICES[CUBE_FACES]),
    "b.3mf": saved_cube("3mf"),
    "b.glb": cube_gltf().glb(),
}
HABITS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "tabs": lambda data: data.replace(b" ", b"\t"),
    "airy": lambda data: b"\n" + data.replace(b"\n", b" \n\n  "),
    "no final newline": bytes.rstrip,
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("name", TEXT)
def test_text_as_people_save_it(load, name, habit):
    clean, saved = (
        load(name, TEXT[name]).to_mesh(),
        load(f"É {name.upper()}", HABITS[habit](TEXT[name])).to_mesh(),
    )
    assert clean.volume == pytest.approx(8)
    np.testing.assert_array_equal(saved.vertices, clean.vertices)
    np.testing.assert_array_equal(saved.faces, clean.faces)


@pytest.mark.parametrize("name", [*BINARY, "a.gltf", "a.off", "a.ply", "a.stl"])
def test_a_cut_off_file_never_loads(load, name):
    data = (TEXT | BINARY)[name].removesuffix(b" my vertex\n").rstrip(b"\n")
    for length in range(len(data) - 1, -1, -7):
        with pytest.raises(vd.FileError, match=name):
            load(name, data[:length])


@pytest.mark.parametrize("name", TEXT | BINARY)
def test_a_mutated_file_loads_soundly_or_is_refused(load, name):
    rng, refused = random.Random(0), 0
    warnings.simplefilter("ignore", vd.FileWarning)
    for _ in range(200):
        data = bytearray((TEXT | BINARY)[name])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice([0, 1, 1, 1, 4])] = [rng.choice(b"0123456789 \n-/\\#e.\0\x7f\xff")]
        try:
            mesh = load(name, bytes(data)).to_mesh()
        except vd.FileError:
            refused += 1
        else:
            assert np.isfinite(mesh.vertices[mesh.faces]).all()
    assert refused > 50


def test_any_value_anywhere_in_gltf_loads_or_is_refused(load):
    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield value, key
            yield from places(value[key])

    gltf, tried = cube_gltf(), 0
    warnings.simplefilter("ignore", vd.FileWarning)
    for holder, key in list(places(gltf.json)):
        original = holder[key]
        for holder[key] in (None, -1, 0, 1, 1e300, 10**400, "x", [], [[]], {}, True):
            with contextlib.suppress(vd.FileError):
                assert isinstance(load("a.glb", gltf.glb()), vd.Scene)
            tried += 1
        holder[key] = original
    assert tried > 500


@pytest.mark.parametrize("name", TEXT | BINARY)
def test_bytes_and_file_objects_are_recognised(name):
    data = (TEXT | BINARY)[name]
    for given in data, bytearray(data), memoryview(data), io.BytesIO(data):
        assert vd.load(given).to_mesh().volume == pytest.approx(8)
    assert vd.load(data, format=name[1:].upper()).to_mesh().volume == pytest.approx(8)


def test_a_table_needs_its_format_named():
    with pytest.raises(vd.FileError, match="<bytes>: .*format="):
        vd.load(b"1 2 3\n")
    assert vd.load(io.StringIO("1 2 3\n"), format="xyz").bounds.tolist() == [[1, 2, 3]] * 2
    with pytest.raises(ValueError, match="format must be one of"):
        vd.load(b"1 2 3\n", format="txt")
    with pytest.raises(TypeError, match="a path, bytes or a file object"):
        vd.load(3)


def test_bytes_pull_in_nothing_without_root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image, data = write(tmp_path / "a.png", png((9, 8, 7))), cube_gltf("a.png").glb()
    upload = io.BytesIO(data)
    upload.name = str(write(tmp_path / "a.glb", data))
    for given in data, upload, cube_gltf(str(image)).glb():
        with pytest.warns(vd.FileWarning, match="a.png.*root="):
            assert texture_of(vd.load(given)) is None
    assert texture_of(vd.load(data, root=tmp_path)) is not None
    with open("a.glb", "rb") as file:
        assert texture_of(vd.load(file)) is not None


def test_too_many_pixels_in_all_are_refused_before_any_is_decoded(load, tmp_path, monkeypatch):
    monkeypatch.setattr("veduta.io.source.MAX_PIXELS", 0)
    write(tmp_path / "a.png", png((9, 8, 7)))
    for gltf in cube_gltf(), cube_gltf("a.png"):
        with pytest.raises(vd.FileError, match="1 pixels in all"):
            load("a.glb", gltf.glb())


def test_unusable_paths(tmp_path):
    (tmp_path / "folder.obj").mkdir()
    write(tmp_path / "empty.obj", "")
    write(tmp_path / "a.doc", "Dear reader")
    write(tmp_path / "deep.gltf", "[" * 100_000)
    causes = {
        "absent.obj": "",
        "folder.obj": "regular file",
        "empty.obj": "empty",
        "a.doc": "glb",
        "deep.gltf": "JSON",
    }
    for name, cause in causes.items():
        with pytest.raises(vd.FileError, match=f"{name}: .*{cause}"):
            vd.load(tmp_path / name)


def texture_of(scene):
    return scene.nodes[0].material.emissive_texture


@pytest.mark.parametrize(
    ("reference", "place"),
    [
        ("maps/a.png", "model/maps/a.png"),
        ("MAPS\\A.PNG", "model/maps/a.png"),
        ("../textures/wood/a.png", "textures/wood/a.png"),
        ("C:\\Users\\me\\a.png", "model/a.png"),
        ("/home/me/chair/maps/a.png", "model/maps/a.png"),
        ("a.png", "textures/a.png"),
    ],
)
def test_textures_within_bounds_are_found(load, tmp_path, reference, place):
    write(tmp_path / place, png((9, 8, 7)))
    assert texture_of(load("model/a.glb", cube_gltf(reference).glb())).image.pixels.tolist() == [[[9, 8, 7]]]


def test_a_texture_out_of_bounds_needs_root(load, tmp_path):
    outside = write(tmp_path / "model-2" / "a.png", png((9, 8, 7)))
    for reference in ("../model-2/a.png", "..%2Fmodel-2%2Fa.png", str(outside)):
        with pytest.warns(vd.FileWarning, match="a.png"):
            assert texture_of(load("model/a.glb", cube_gltf(reference).glb())) is None
        assert texture_of(load("model/a.glb", cube_gltf(reference).glb(), root=tmp_path)) is not None


@pytest.mark.parametrize("link", ["model/a.png", "textures"])
def test_symbolic_links_do_not_escape(load, tmp_path, link):
    outside = write(tmp_path / "private" / "a.png", png((9, 8, 7)))
    (tmp_path / "model").mkdir()
    try:
        (tmp_path / link).symlink_to(outside.parent if link == "textures" else outside)
    except OSError:
        pytest.skip("this user cannot make symbolic links")
    with pytest.warns(vd.FileWarning, match="a.png"):
        assert texture_of(load("model/a.glb", cube_gltf("a.png").glb())) is None


def test_only_images_come_from_the_textures_folder_and_nothing_from_a_url(load, tmp_path):
    gltf = cube_gltf()
    write(tmp_path / "textures" / "a.bin", gltf.binary)
    for uri, cause in [("../textures/a.bin", "not found"), ("made-up://a.bin", "network")]:
        with pytest.raises(vd.FileError, match=cause):
            load("model/a.gltf", gltf.text(uri))


TRIANGLE_OBJ = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl b\nf 1/1 2/1 3/1\n"


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("ch\u00eane.png", "model/che\u0302ne.png"),
        ("CHE\u0302NE.png", "model/ch\u00eane.png"),
        ("oak.png", "Textures/oak.png"),
        ("../textures/wood/oak.png", "Textures/Wood/oak.png"),
        ("../Textures/wood/oak.png", "textures/wood/oak.png"),
    ],
)
def test_a_texture_is_found_however_its_accents_and_folder_are_spelled(written, stored, tmp_path):
    for name, data in {
        "model/a.obj": TRIANGLE_OBJ.encode(),
        "model/a.mtl": f"newmtl b\nmap_Kd {written}\n".encode(),
        stored: vd.Image(np.uint8([[[1, 2, 3]]])).encoded()[1],
    }.items():
        write(tmp_path / name, data)
    assert vd.load(tmp_path / "model/a.obj").nodes[0].material.base_color_texture is not None


def test_invisible_characters_hide_no_line_of_an_obj_or_mtl(tmp_path):
    text = "# joined\n\ufeff" + TRIANGLE_OBJ.replace("f ", "f\u00a0").replace("v 1", "\ufeffv 1")
    write(tmp_path / "a.mtl", "newmtl a\nKd 1 0 0\n\ufeffnewmtl b\n\u00a0Kd\u00a00 1 0\n".encode())
    (node,) = vd.load(text.encode(), format="obj", root=tmp_path).nodes
    assert node.geometry.area == 0.5 and node.material.base_color == (0, 1, 0, 1)


@pytest.mark.parametrize(("format", "line"), [("obj", b"v 1 2 3\n"), ("xyz", b"1 2 3\n")])
def test_text_that_turns_to_nulls_is_cut_off(format, line):
    assert len(vd.load(line + bytes(500), format=format).nodes[0].geometry.points) == 1
    with pytest.raises(vd.FileError, match=f"cut off: from byte {len(line)} on"):
        vd.load(line + bytes(5000), format=format)


def test_a_colour_that_is_cut_off_does_not_become_grey(tmp_path):
    write(tmp_path / "a.mtl", b"newmtl b\nKd 0.5 0.2")
    with pytest.raises(vd.FileError, match="material b in a.mtl: kd has two numbers"):
        vd.load(TRIANGLE_OBJ.encode(), format="obj", root=tmp_path)


def test_a_folder_is_listed_once_for_all_missing_textures(load, monkeypatch):
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or listdir(path))
    header = "\n".join(f"comment TextureFile absent{number}.png" for number in range(20))
    faces = "".join(f"3 0 1 2 {number}\n" for number in range(20))
    text = (
        f"ply\nformat ascii 1.0\n{header}\nelement vertex 3\n"
        + "".join(f"property float {name}\n" for name in "xyzst")
        + "element face 20\nproperty list uchar int vertex_indices\nproperty int texnumber\nend_header\n"
        + f"0 0 0 0 0\n1 0 0 1 0\n0 1 0 0 1\n{faces}"
    )
    with pytest.warns(vd.FileWarning, match="absent") as caught:
        load("a.ply", text)
    assert len(caught) == 20 and len(set(listed)) == len(listed) > 0
