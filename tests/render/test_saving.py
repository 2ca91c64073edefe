import sys

import numpy as np
import OpenEXR
import PIL.Image
import pytest

import veduta as vd
from shapes import CAMERA_A, OUTPUTS, scene_of, wall
from veduta.images import read_image
from veduta.images.png import encode_png


@pytest.fixture(scope="module")
def frame():
    """The left half is a bright wall at depth 2.5."""
    scene = scene_of(wall(-2.5, x=(-10, 0.01)), material=vd.Material.emitter((4, 2, 1)))
    return vd.render(scene, CAMERA_A, outputs=OUTPUTS)


def test_depth_as_a_16_bit_png(frame, tmp_path):
    frame.save(tmp_path / "depth.png", "depth", scale=1000)
    with PIL.Image.open(tmp_path / "depth.png") as image:
        assert image.mode == "I;16" and "srgb" not in image.info
        np.testing.assert_array_equal(image, np.where(frame.depth > 0, 2500, 0))


@pytest.mark.parametrize(
    ("scale", "message"), [(None, "needs a scale"), (30_000, "overflows.*26214"), (0.1, "outside 1 to")]
)
def test_depth_that_does_not_fit_is_refused_and_the_old_file_stays(frame, tmp_path, scale, message):
    (tmp_path / "depth.png").write_bytes(b"old")
    with pytest.raises(ValueError, match=message):
        frame.save(tmp_path / "depth.png", "depth", scale=scale)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_numpy_files_are_exact(frame, tmp_path):
    frame.save(tmp_path / "all.NPZ")
    frame.save(tmp_path / "depth.npy", "depth")
    np.testing.assert_array_equal(np.load(tmp_path / "depth.npy"), frame.depth)
    with np.load(tmp_path / "all.NPZ") as saved:
        assert tuple(saved) == OUTPUTS
        for name in OUTPUTS:
            np.testing.assert_array_equal(saved[name], getattr(frame, name), strict=True)


def test_a_stack_of_views_goes_to_numpy_files_alone(tmp_path):
    views = vd.render(wall(-2), [CAMERA_A] * 2, outputs="depth")
    views.save(tmp_path / "a.npy")
    assert np.load(tmp_path / "a.npy").shape == (2, 48, 64)
    with pytest.raises(ValueError, match="2 views"):
        views.save(tmp_path / "a.exr")


def test_exr_holds_every_output(frame, tmp_path):
    frame.save(tmp_path / "a.exr")
    saved = {
        name: each.pixels for name, each in OpenEXR.File(str(tmp_path / "a.exr"), True).channels().items()
    }
    np.testing.assert_array_equal(np.stack([saved[each] for each in "RGB"], 2), frame.radiance)
    np.testing.assert_allclose(saved["A"], frame.color[..., 3] / 255, atol=1e-7)
    np.testing.assert_array_equal(saved["Z"], frame.depth)
    np.testing.assert_array_equal(saved["face_id"].view(np.int32), frame.face_id)
    # Read back with straight alpha, the edge is as bright as the rest.
    np.testing.assert_allclose(read_image(tmp_path / "a.exr").pixels[5, 31, :3], (4, 2, 1), rtol=0.01)


def test_exr_of_color_alone_is_linear(tmp_path):
    scene = scene_of(wall(-2), material=vd.Material((0.5, 0.2, 0.05), unlit=True))
    vd.render(scene, CAMERA_A).save(tmp_path / "a.exr")
    np.testing.assert_allclose(read_image(tmp_path / "a.exr").pixels[5, 5], (0.5, 0.2, 0.05, 1), atol=0.004)


def test_exr_without_its_package_names_the_install_command(frame, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "OpenEXR", None)
    with pytest.raises(vd.FileError, match=r"pip install 'veduta\[exr\]'"):
        frame.save(tmp_path / "a.exr")


def test_what_a_format_cannot_keep_is_refused(frame, tmp_path):
    with pytest.raises(vd.FileError, match="cannot keep radiance; use .npy"):
        frame.save(tmp_path / "a.jpg", "radiance")
    with pytest.raises(ValueError, match="only for depth"):
        frame.save(tmp_path / "a.png", scale=10)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_of_any_depth_and_channels(dtype, channels):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (5, 7, channels), dtype)
    decoded = read_image(encode_png(pixels[:, ::-1])).pixels[:, ::-1]
    # Pillow keeps only the high byte of 16-bit colour.
    np.testing.assert_array_equal(decoded[..., 0], pixels[..., 0] >> 8 * (pixels.itemsize - decoded.itemsize))
