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
from veduta.io.gltf.reading import compression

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


@pytest.fixture
def decoded_sizes(monkeypatch):
    """The room that each call of meshopt's decoder takes, with claims trusted only up to 8 KiB."""
    sizes, decode = [], meshopt.decode_gltf_buffer

    def spy(data, count, stride, *rest):
        sizes.append(count * stride)
        return decode(data, count, stride, *rest)

    monkeypatch.setattr(meshopt, "decode_gltf_buffer", spy)
    monkeypatch.setattr(compression, "_TRUSTED_BYTES", 8192)
    return sizes


def packed_points(rows, version, claimed):
    gltf, stride = Gltf(), rows[0].nbytes
    gltf.view(meshopt.encode_gltf_buffer(rows, "ATTRIBUTES", version))
    (view,) = gltf.json["bufferViews"]
    packing = view | {"count": claimed, "byteStride": stride, "mode": "ATTRIBUTES"}
    view.update(byteStride=stride, extensions={"KHR_meshopt_compression": packing})
    position = gltf.add("accessors", bufferView=0, componentType=5126, count=claimed, type="VEC3")
    gltf.show({"attributes": {"POSITION": position}, "mode": 0})
    return gltf


@pytest.mark.parametrize("version", [0, 1])
@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize("shape", [(1024, 3), (1025, 3), (3000, 11), (700, 64)])
def test_meshopt_gets_room_only_for_what_it_holds(load, decoded_sizes, version, spread, shape):
    rows = spread * np.random.default_rng(0).random(shape, np.float32)
    cloud = only_mesh(load("a.glb", packed_points(rows, version, len(rows)).glb()))
    np.testing.assert_array_equal(cloud.points, rows[:, :3])
    with pytest.raises(vd.FileError, match=r"bufferViews\[0\].*count is 400000; expected no more"):
        load("a.glb", packed_points(rows, version, 400_000).glb())
    assert max(decoded_sizes) <= 2 * rows.nbytes


@pytest.mark.parametrize(
    ("view", "change", "message"),
    [
        (2, {"count": 30_000}, "no more elements"),
        (2, {"count": 30_000, "mode": "INDICES"}, "no more elements"),
        (1, {"byteStride": 1000}, "no more elements"),
        (0, {"count": 10**9}, "would unpack to"),
    ],
)
def test_impossible_meshopt_claims_get_no_room(load, decoded_sizes, view, change, message):
    gltf = meshopted()
    gltf.json["bufferViews"][view]["extensions"]["EXT_meshopt_compression"].update(change)
    with pytest.raises(vd.FileError, match=message):
        load("a.glb", gltf.glb())
    assert decoded_sizes == ([VERTICES.nbytes] if view == 2 else [])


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
