"""Draco and meshopt data, made here by those libraries' encoders."""

import DracoPy
import meshopt
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import veduta as vd
from model_files import Gltf, only_mesh
from shapes import icosphere

BALL = icosphere(2)
VERTICES = BALL.vertices.astype(np.float32)
WEIGHTS = np.tile(np.uint8([51, 0, 255, 102]), (len(VERTICES), 1))
DRACO = "KHR_draco_mesh_compression"


def draco(has_faces=True, **fields):
    faces = BALL.faces.astype(np.uint32) if has_faces else None
    data = DracoPy.encode(VERTICES, faces, quantization_bits=16, preserve_order=True, colors=WEIGHTS)
    ids = {each["num_components"]: each["unique_id"] for each in DracoPy.decode(data).attributes}
    gltf = Gltf(extensionsRequired=[DRACO])
    attributes = {
        "POSITION": gltf.accessor(VERTICES, bufferView=None),
        "COLOR_0": gltf.accessor(WEIGHTS, "u1", bufferView=None, normalized=True),
    }
    if has_faces:
        fields["indices"] = gltf.accessor(BALL.faces.ravel(), "u2", bufferView=None)
    gltf.binary = b""
    packing = {"bufferView": gltf.view(data), "attributes": {"POSITION": ids[3], "COLOR_0": ids[4]}}
    gltf.show({"attributes": attributes, "extensions": {DRACO: packing}, **fields})
    return gltf


def meshopted(extension="EXT_meshopt_compression", version=0):
    gltf = Gltf(extensionsRequired=[extension])

    def view(rows, mode, filter="NONE"):
        data, span = meshopt.encode_gltf_buffer(rows, mode, version), {"count": len(rows)}
        index = gltf.view(data)
        span |= gltf.json["bufferViews"][index]
        span |= {"byteStride": rows.nbytes // len(rows), "mode": mode, "filter": filter}
        gltf.json["bufferViews"][index] = {
            "buffer": 1,
            "byteLength": rows.nbytes,
            "extensions": {extension: span},
        }
        return index

    normals = view(
        meshopt.encode_filter_oct(np.pad(VERTICES, [(0, 0), (0, 1)]), 8, 16), "ATTRIBUTES", "OCTAHEDRAL"
    )
    gltf.json["bufferViews"][normals]["byteStride"] = 8
    common = {"count": len(VERTICES), "type": "VEC3"}
    attributes = {
        "POSITION": gltf.add(
            "accessors", bufferView=view(VERTICES, "ATTRIBUTES"), componentType=5126, **common
        ),
        "NORMAL": gltf.add("accessors", bufferView=normals, componentType=5122, normalized=True, **common),
    }
    corners = view(BALL.faces.ravel().astype(np.uint16), "TRIANGLES")
    indices = gltf.add(
        "accessors", bufferView=corners, componentType=5123, count=BALL.faces.size, type="SCALAR"
    )
    gltf.show({"attributes": attributes, "indices": indices})
    fallback = {"byteLength": 10**5, "extensions": {extension: {"fallback": True}}}
    gltf.json["buffers"] = [{"byteLength": len(gltf.binary)}, fallback]
    return gltf


def test_a_draco_mesh(load):
    mesh = only_mesh(load("a.glb", draco().glb()))
    np.testing.assert_allclose(mesh.vertices[mesh.faces], VERTICES[BALL.faces], atol=1e-4)
    np.testing.assert_allclose(mesh.linear_colors[7], (0.2, 0, 1, 0.4))


def test_draco_points(load):
    np.testing.assert_allclose(
        only_mesh(load("a.glb", draco(False, mode=0).glb())).points, VERTICES, atol=1e-4
    )


@pytest.mark.parametrize(("prefix", "version"), [("EXT", 0), ("KHR", 1)])
def test_meshopt_with_a_filter(load, prefix, version):
    mesh = only_mesh(load("a.glb", meshopted(f"{prefix}_meshopt_compression", version).glb()))
    np.testing.assert_array_equal(mesh.vertices, VERTICES)
    np.testing.assert_allclose(mesh.normals, VERTICES, atol=1e-3)
    assert mesh.volume == pytest.approx(BALL.volume)


def test_claims_beyond_the_data_are_refused(load):
    gltf = draco()
    gltf.json["accessors"][0]["count"] = 10**9
    with pytest.raises(vd.FileError, match=r"primitives\[0\], it would unpack to .* limit"):
        load("a.glb", gltf.glb())
    gltf = draco()
    gltf.json["bufferViews"][-1]["byteLength"] //= 2
    with pytest.raises(vd.FileError, match=r"bufferViews\[3\] has damaged Draco data"):
        load("a.glb", gltf.glb())
    for count, message in [(10**9, "would unpack to"), (10**4, "cannot be decoded")]:
        gltf = meshopted()
        gltf.json["bufferViews"][1]["extensions"]["EXT_meshopt_compression"]["count"] = count
        with pytest.raises(vd.FileError, match=rf"bufferViews\[1\].* {message}"):
            load("a.glb", gltf.glb())


@pytest.mark.filterwarnings("ignore::veduta.FileWarning")
@pytest.mark.parametrize(("build", "examples"), [(draco, 6), (meshopted, 100)])
def test_damaged_data_loads_or_is_refused(build, examples):
    @settings(max_examples=examples)  # each that Draco refuses costs a new worker
    @given(seed=st.integers(0, 2**32))
    def check(seed):
        rng, gltf = np.random.default_rng(seed), build()
        data = np.frombuffer(gltf.binary, np.uint8).copy()
        data[rng.integers(0, len(data), 3)] = rng.integers(0, 256, 3)
        gltf.binary = data.tobytes()
        try:
            mesh = only_mesh(vd.load(gltf.glb()))
        except vd.FileError as error:
            assert error.cause.startswith(("bufferViews[", "meshes[0]"))
        else:
            assert len(mesh.faces) == len(BALL.faces)

    check()
