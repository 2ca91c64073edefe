"""Radiance and OpenEXR files."""

import sys

import numpy as np
import OpenEXR
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from veduta.images import read_image

RGBE = np.random.default_rng(0).integers((128, 0, 0, 120), (256, 256, 256, 150), (3, 10, 4), np.uint8)
RGBE[:, 4:] = RGBE[:, 3:4]
RADIANCE = RGBE[..., :3] * 2.0 ** (RGBE[..., 3:].astype(int) - 136)

FLAT = RGBE.tobytes()
OLD_RUNS = b"".join(row[:4].tobytes() + b"\1\1\1\6" for row in RGBE)
RUNS = b"".join(
    b"\2\2\0\x0a" + b"".join(bytes([3, *channel[:3], 128 + 7, channel[3]]) for channel in row.T)
    for row in RGBE
)


def hdr(body, size="-Y 3 +X 10", header="FORMAT=32-bit_rle_rgbe", newline="\n"):
    return f"#?RADIANCE\n# a comment\n{header}\n\n{size}\n".replace("\n", newline).encode() + body


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("body", [FLAT, OLD_RUNS, RUNS], ids=["flat", "old", "runs"])
def test_each_coding(body, newline):
    image = read_image(hdr(body, newline=newline))
    assert image.is_linear
    assert_array_equal(image.pixels, RADIANCE)


def test_orientation_and_exposure():
    assert_array_equal(read_image(hdr(RUNS, "+Y 3 -X 10")).pixels, RADIANCE[::-1, ::-1])
    assert_array_equal(read_image(hdr(RUNS, "+X 3 +Y 10")).pixels, RADIANCE.swapaxes(0, 1)[::-1])
    assert_array_equal(read_image(hdr(RUNS, header="EXPOSURE=2\nEXPOSURE= 4")).pixels, RADIANCE / 8)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (hdr(RUNS[:-1]), "scanline 3 of 3"),
        (hdr(RUNS, "-Y 3 +X 11"), "scanline 1 of 3"),
        (hdr(RUNS, "-Y 3 +X 99999"), "expected 1 to 16384"),
        (hdr(RUNS, "-Y 3 +Y 10"), "such as -Y 512"),
        (hdr(RUNS, header="FORMAT=32-bit_rle_xyze"), "xyze.*expected 32-bit_rle_rgbe"),
        (hdr(RUNS, header="EXPOSURE=0"), "EXPOSURE is '0'"),
    ],
    ids=range(6),
)
def test_bad_files(data, message):
    with pytest.raises(vd.FileError, match=message):
        read_image(data)


@pytest.mark.parametrize("body", [OLD_RUNS, RUNS], ids=["old", "runs"])
def test_damage_gives_an_error_or_a_picture(body):
    for i in range(len(body)):
        with pytest.raises(vd.FileError):
            read_image(hdr(body[:i]))
        for byte in (0, 1, 127, 255):
            try:
                assert read_image(hdr(body[:i] + bytes([byte]) + body[i + 1 :])).size == (10, 3)
            except vd.FileError as error:
                assert "scanline" in str(error)


def exr(folder, **channels):
    OpenEXR.File({"type": OpenEXR.scanlineimage}, channels).write(str(folder / "a.exr"))
    return folder / "a.exr"


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_exr(tmp_path, dtype):
    pixels = (RADIANCE / 64).astype(dtype)
    assert_array_equal(vd.Environment(exr(tmp_path, RGB=pixels)).image.pixels, pixels)
    assert_array_equal(read_image(exr(tmp_path, Y=pixels[..., 0].copy())).pixels, pixels[..., [0, 0, 0]])
    premultiplied = np.full((2, 2, 4), (1, 2, 3, 0.5), dtype)
    assert_allclose(read_image(exr(tmp_path, RGBA=premultiplied)).pixels[0, 0], (2, 4, 6, 0.5))


def test_bad_exr(tmp_path, monkeypatch):
    with pytest.raises(vd.FileError, match="channels Z; expected R, G and B"):
        read_image(exr(tmp_path, Z=np.ones((2, 2), np.float32)))
    data = exr(tmp_path, RGB=RADIANCE.astype(np.float32)).read_bytes()
    for length in (20, len(data) - 20):
        with pytest.raises(vd.FileError, match="cannot decode"):
            read_image(data[:length])
    monkeypatch.setitem(sys.modules, "OpenEXR", None)
    with pytest.raises(vd.FileError, match=r"veduta\[exr\]"):
        read_image(data)
