"""NPY, MetaImage and NIfTI."""

import gzip
import io
import struct
import sys
import zlib

import numpy as np
import pytest

import veduta as vd

VALUES = np.arange(-4, 20, dtype=np.int16).reshape(2, 3, 4)
RAW = VALUES.astype("<i2").tobytes("F")
TURNED = vd.translation((5, 6, 7)) @ vd.rotation((1, 2, 3), 1) @ vd.scaling((-1, 2, 3))


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def mha(data=RAW, file="LOCAL", **fields):
    fields = {"NDims": 3, "DimSize": "2 3 4", "ElementType": "MET_SHORT"} | fields | {"ElementDataFile": file}
    return "".join(f"{key} = {value}\n" for key, value in fields.items()).encode() + data


def nii(values=VALUES, version="Nifti1Image"):
    image = getattr(pytest.importorskip("nibabel"), version)(values, TURNED)
    image.header.set_xyzt_units("mm")
    return image.to_bytes()


def volume_in(file):
    (node,) = vd.load(file).nodes
    return node.geometry


def world_from_index(file):
    (node,) = vd.load(file).nodes
    return node.world_transform @ vd.translation(node.geometry.origin) @ vd.scaling(node.geometry.spacing)


FILES = {
    "plain.npy": lambda: npy(VALUES),
    "fortran.npy": lambda: npy(np.asfortranarray(VALUES[None], ">i2")),
    "plain.mha": mha,
    "big.mha": lambda: mha(VALUES.astype(">i2").tobytes("F"), ElementByteOrderMSB=True),
    "packed.mha": lambda: mha(zlib.compress(RAW), CompressedData=True),
    "one.nii": nii,
    "two.nii": lambda: nii(version="Nifti2Image"),
    "packed.nii.gz": lambda: gzip.compress(nii()),
    "streams.nii.gz": lambda: gzip.compress(nii()[:360]) + gzip.compress(nii()[360:]),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_its_values_by_name_or_by_content_and_is_refused_if_cut(name, tmp_path):
    (tmp_path / name).write_bytes(data := FILES[name]())
    for volume in volume_in(tmp_path / name), volume_in(data):
        assert volume.values.dtype == np.int16
        np.testing.assert_array_equal(volume.values, VALUES)
    for length in range(len(data)):
        with pytest.raises(vd.FileError):
            vd.load(data[:length], format=name.partition(".")[2])


@pytest.mark.filterwarnings("ignore:Reading `.npy`", "ignore::DeprecationWarning", "ignore::SyntaxWarning")
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_a_volume_or_a_file_error(name):
    random, data, refused = np.random.default_rng(0), np.frombuffer(FILES[name](), np.uint8), 0
    for _ in range(200):
        damaged = data.copy()
        damaged[random.integers(len(data), size=3)] = random.choice([0, 1, 45, 57, 127, 128, 255], 3)
        try:
            assert np.isfinite(vd.load(damaged.tobytes(), format=name.partition(".")[2]).bounds).all()
        except vd.FileError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (npy(np.full((1, 1, 1), None)), "holds object"),
        (npy(np.ones((5, 3))), "three axes"),
        (mha(DimSize="99999 99999 99999"), "cut off"),
        (mha(DimSize="2 3 2"), "declares 24 bytes"),
        (mha(DimSize="2 -3 4"), "DimSize"),
        (mha(ElementSpacing="1 0 1"), "flatten"),
        (mha(ElementSpacing="1,5 1 1"), "ElementSpacing"),
        (mha(zlib.compress(RAW), CompressedData=True, DimSize="999 999 999"), "cannot hold"),
        (mha(zlib.compress(bytes(1 << 20)), CompressedData=True), "more than the 48 bytes"),
        (mha(file="LIST"), "for each slice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(data, cause):
    with pytest.raises(vd.FileError, match=cause):
        vd.load(data)


def test_a_data_file_is_read_only_from_the_headers_folder(tmp_path):
    (header := tmp_path / "scan" / "a.mhd").parent.mkdir()
    (tmp_path / "a b.raw").write_bytes(b"skip" + RAW)
    header.write_bytes(mha(b"", "../a b.raw", HeaderSize=-1))
    with pytest.raises(vd.FileError, match=r"a\.mhd: its data file .* not found"):
        vd.load(header)
    np.testing.assert_array_equal(vd.load(header, root=tmp_path).nodes[0].geometry.values, VALUES)


def test_voxels_are_placed_as_the_header_says():
    turned = mha(TransformMatrix="0 1 0 -1 0 0 0 0 1", Offset="5 6 7", ElementSpacing="1 2 3")
    assert (world_from_index(turned) @ (1, 1, 1, 1)).tolist() == [3, 7, 10, 1]
    assert volume_in(mha(Position="5 6 7")).origin.tolist() == [5, 6, 7]
    np.testing.assert_allclose(world_from_index(nii()), TURNED, atol=1e-6)
    assert vd.load(nii()).units == 0.001


def test_channels_and_scales_are_kept():
    series = np.stack([VALUES, VALUES + 1], axis=3)
    interleaved = mha(series.transpose(2, 1, 0, 3).astype("<i2").tobytes(), ElementNumberOfChannels=2)
    for data in interleaved, nii(series):
        np.testing.assert_array_equal(volume_in(data).voxel_data["channels"], series)
    struct.pack_into("=ff", scaled := bytearray(nii()), 112, 0.5, -1000)
    np.testing.assert_array_equal(volume_in(scaled).values, VALUES * 0.5 - 1000)


def test_nifti_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "nibabel.spatialimages", None)
    with pytest.raises(vd.FileError, match=r"pip install 'veduta\[nifti\]'"):
        vd.load(bytes(400), format="nii")


def test_the_mri_agrees_with_vtk(corpus):
    path = corpus / "volume/HeadMRVolume.mhd"
    volume, image = volume_in(path), pytest.importorskip("pyvista").read(path)
    assert volume.shape == image.dimensions and tuple(volume.spacing) == image.spacing
    np.testing.assert_array_equal(volume.values.ravel("F"), image.active_scalars)
