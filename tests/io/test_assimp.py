"""What holds for both formats that assimp reads."""

import io
import random
import subprocess
import sys
import tempfile
import warnings
import zipfile

import numpy as np
import pytest

import veduta as vd
from assimp_files import dae, dae_material, fbx, fbx_binary, fbx_material, fbx_text
from model_files import png, write
from veduta.io.assimp import importing
from veduta.isolation import WorkerLost

pytest.importorskip("assimp_py")

SHADING = '<diffuse><texture texture="sampler"/></diffuse><shininess><float>9</float></shininess>'
RECORDS = fbx(objects=[fbx_material(3, {"DiffuseColor": (1, 0, 0)})], connections=[(3, 2)])
FILES = {
    "a.dae": dae(libraries=dae_material(SHADING, f"<data>{png((1, 2, 3)).hex()}</data>"), material="m"),
    "a.fbx": fbx_text(RECORDS),
    "b.fbx": fbx_binary(RECORDS),
}
HABITS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "tabs": lambda data: data.replace(b" ", b"\t"),
    "airy": lambda data: b"\n" + data.replace(b"\n", b" \n\n  "),
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("name", ["a.dae", "a.fbx"])
def test_text_as_people_save_it(load, name, habit):
    (node,) = load(f"É {name.upper()}", HABITS[habit](FILES[name])).nodes
    assert (node.name, node.material.name) == ("pièce", "émail")
    np.testing.assert_array_equal(node.geometry.vertices, load(name, FILES[name]).to_mesh().vertices)


@pytest.mark.parametrize("name", FILES)
def test_bytes_are_recognised_and_no_copy_is_left(name, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert vd.load(FILES[name]).to_mesh().volume == pytest.approx(8)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", FILES)
def test_a_cut_off_file_never_loads(name):
    data = FILES[name].rstrip(b"\n")
    for length in range(len(data)):
        with pytest.raises(vd.FileError):
            vd.load(data[:length], format=name[1:])


@pytest.mark.parametrize("name", FILES)
def test_a_mutated_file_loads_soundly_or_is_refused(load, name):
    rng, refused = random.Random(0), 0
    warnings.simplefilter("ignore", vd.FileWarning)
    for _ in range(300):
        data = bytearray(FILES[name])
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 1, 1, 4])] = [rng.choice(b'0123456789 \n-,"#e.\0\x7f\xff')]
        try:
            mesh = load(name, bytes(data)).to_mesh()
        except vd.FileError as error:
            assert "assimp" not in error.cause  # The checks that can name a place come first.
            refused += 1
        else:
            assert np.isfinite(mesh.vertices).all() and len(mesh.faces) in (0, 10, 11, 12, 13)
    assert 100 < refused < 300


@pytest.mark.parametrize("name", ["a.dae", "a.fbx"])
def test_other_formats_under_these_names_never_reach_assimp(load, name, monkeypatch):
    monkeypatch.delattr(importing, "call_isolated")
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("a.dae", FILES["a.dae"])
    obj = b"mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
    for data in obj, archive.getvalue(), b'<X3D><Scene><Inline url="a.x3d"/></Scene></X3D>':
        with pytest.raises(vd.FileError, match="line 1"):
            load(name, data)


def test_assimp_never_runs_in_the_users_process(tmp_path):
    paths = [str(write(tmp_path / name, data)) for name, data in FILES.items()]
    script = f"import sys, veduta; [veduta.load(p) for p in {paths}]; assert 'assimp_py' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_lost_worker_or_a_lost_mesh_is_a_file_error(load, monkeypatch):
    def crash(*arguments, **limits):
        raise WorkerLost("crashed")

    def lose_meshes(function, path, **limits):
        imported = function(path)
        return imported._replace(nodes=imported.nodes[:1])

    for fault, cause in (crash, "assimp crashed"), (lose_meshes, "12 triangles, but assimp read 0"):
        monkeypatch.setattr(importing, "call_isolated", fault)
        with pytest.raises(vd.FileError, match=f"a.dae: .*{cause}"):
            load("a.dae", FILES["a.dae"])


@pytest.mark.parametrize("name", FILES)
def test_without_the_extra_the_error_names_it(load, name, monkeypatch):
    monkeypatch.setitem(sys.modules, "assimp_py", None)
    with pytest.raises(vd.FileError, match=r"pip install 'veduta\[assimp\]'"):
        load(name, FILES[name])
