import io
import pickle
import weakref
import zlib

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from veduta.errors import FileError
from veduta.images import (
    Image,
    check_image_path,
    linear,
    linear_to_srgb,
    read_image,
    read_photo,
    srgb_to_linear,
    write_image,
)
from veduta.images.rgbx import over_white


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def test_srgb_has_its_known_values_and_round_trips():
    assert np.rint(255 * linear_to_srgb([0.5, 0.2, 0.05])).tolist() == [188, 124, 63]
    levels = np.linspace(0, 1, 256, dtype=np.float32)
    assert srgb_to_linear(levels).dtype == np.float32
    np.testing.assert_allclose(linear_to_srgb(srgb_to_linear(levels)), levels, atol=1e-6)


@pytest.mark.parametrize(
    ("given", "dtype", "pixel"),
    [
        ([[7]], np.uint8, [7, 7, 7]),
        (np.array([[[7, 9]]], np.uint8), np.uint8, [7, 7, 7, 9]),
        (np.array([[[1, 2, 300]]], ">u2"), np.uint16, [1, 2, 300]),
        ([[[0.0, 0.5, 1.0, 0.25]]], np.float32, [0, 0.5, 1, 0.25]),
        ([[True]], np.float32, [1, 1, 1]),
        (linear([[40.0]]), np.float32, [40, 40, 40]),
        (PIL.Image.new("LA", (1, 1), (7, 9)), np.uint8, [7, 7, 7, 9]),
        (PIL.Image.new("I;16", (1, 1), 300), np.uint16, [300, 300, 300]),
    ],
)
def test_pixels_take_one_of_three_types(given, dtype, pixel):
    pixels = Image(given).pixels
    assert pixels.dtype == dtype
    assert pixels.tolist() == [[pixel]]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros(3), "shape"),
        (np.zeros((2, 2, 5)), "shape"),
        (np.zeros((0, 2)), "2x0"),
        (np.broadcast_to(0, (10**6, 10**6)), "16384"),
        ([[256]], "0-255"),
        ([[255.0]], "vd.linear"),
        (linear([[np.nan]]), "finite"),
        (linear([[1e300]]), "finite"),
    ],
)
def test_bad_pixels_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        Image(given)


def test_an_image_is_an_immutable_copy_that_survives_pickling():
    array = np.ones((4, 6, 3), np.float32)
    image = Image(linear(array[:, ::2]))
    array[:] = 0
    assert weakref.ref(image)() is image
    assert image != Image(image.pixels)
    for each in (image, pickle.loads(pickle.dumps(image))):
        assert each.is_linear and each.size == (3, 4) and (each.pixels == 1).all()
        assert each.pixels.flags.c_contiguous and not each.pixels.flags.writeable


def test_palette_transparency_becomes_alpha():
    picture = PIL.Image.new("P", (2, 1))
    picture.putpalette([10, 20, 30, 40, 50, 60])
    picture.putpixel((1, 0), 1)
    assert read_image(encoded(picture, transparency=1)).pixels.tolist() == [
        [[10, 20, 30, 255], [40, 50, 60, 0]]
    ]


def test_unreadable_images_name_the_file(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    (tmp_path / "cut.jpg").write_bytes(encoded(PIL.Image.fromarray(noise), "JPEG")[:1500])
    (tmp_path / "text.png").write_text("hello")
    (tmp_path / "wide.png").write_bytes(encoded(PIL.Image.new("1", (20_000, 1))))
    for name in ("cut.jpg", "text.png", "wide.png", "absent.png"):
        with pytest.raises(FileError, match=name):
            read_image(tmp_path / name)


@pytest.mark.parametrize("size", [(1, 1), (3, 5), (700, 500)])
def test_pillow_reads_our_png_exactly(tmp_path, size):
    rgba = np.random.default_rng(1).integers(0, 256, (*size, 4), np.uint8)[:, ::-1]
    write_image(tmp_path / "a.PNG", rgba)
    with PIL.Image.open(tmp_path / "a.PNG") as picture:
        np.testing.assert_array_equal(picture, rgba)


def test_jpeg_gets_white_behind_in_linear_light_and_webp_keeps_alpha(tmp_path):
    half_black = np.full((8, 8, 4), (0, 0, 0, 128), np.uint8)
    write_image(tmp_path / "a.jpg", half_black)
    write_image(tmp_path / "a.webp", half_black)
    np.testing.assert_allclose(read_image(tmp_path / "a.jpg").pixels, 187, atol=1)
    assert (read_image(tmp_path / "a.webp").pixels[..., 3] == 128).all()


@pytest.mark.parametrize(("kind", "loss"), [("png", 0), ("jpg", 2), ("webp", 2)])
def test_masks_and_grey_and_rgb_pictures_are_written(tmp_path, kind, loss):
    mask = np.arange(32)[:, None].repeat(16, axis=1) < 16
    grey, rgb = np.full((32, 16), 90, np.uint8), np.full((32, 16, 3), (200, 90, 30), np.uint8)
    for given, expected in (mask, 255 * mask), (grey, grey), (rgb, rgb):
        write_image(tmp_path / f"a.{kind}", given)
        with PIL.Image.open(tmp_path / f"a.{kind}") as picture:
            found = np.asarray(picture.convert("L" if given.ndim == 2 else "RGB"), int)
        assert np.abs(found - expected).max() <= loss


def test_a_photograph_is_read_upright(tmp_path):
    stored, exif = np.arange(18, dtype=np.uint8).reshape(2, 3, 3), PIL.Image.Exif()
    exif[0x0112] = 6  # a quarter turn clockwise
    PIL.Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    photo = read_photo(tmp_path / "a.png")
    assert photo.size == (2, 3)
    np.testing.assert_array_equal(photo.pixels, np.rot90(stored, -1))


@pytest.mark.parametrize("kind", ["png", "jpg", "webp", "tiff"])
def test_every_orientation_is_undone_once(tmp_path, kind):
    stored, exif = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8), PIL.Image.Exif()
    for orientation in range(10):
        exif[0x0112] = orientation
        PIL.Image.fromarray(stored).save(path := tmp_path / f"a.{kind}", exif=exif)
        expected = PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(path.read_bytes())))
        np.testing.assert_array_equal(read_photo(path).pixels, expected)


@pytest.mark.parametrize("kind", ["png", "jpg"])
def test_a_notebook_shows_an_image_as_a_png(tmp_path, kind):
    write_image(tmp_path / f"a.{kind}", np.full((2, 3, 4), (200, 90, 30, 255), np.uint8))
    image = read_image(tmp_path / f"a.{kind}")
    with PIL.Image.open(io.BytesIO(image._repr_png_()), formats=["PNG"]) as shown:
        np.testing.assert_array_equal(shown, image.pixels)


def test_writing_checks_the_extension_and_the_pixels(tmp_path):
    with pytest.raises(FileError, match=r"a\.xyz.*\.png"):
        check_image_path("a.xyz")
    with pytest.raises(ValueError, match="uint8"):
        write_image(tmp_path / "a.png", np.zeros((2, 2, 4)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rows", [1, 511, 512, 513, 1100])
def test_a_png_of_any_number_of_strips_has_a_whole_stream_and_right_checksums(tmp_path, rows):
    rgba = np.zeros((rows, 256, 4), np.uint8)
    rgba[::7, 100:140] = np.arange(160).reshape(40, 4)
    write_image(tmp_path / "a.png", rgba)
    with PIL.Image.open(tmp_path / "a.png") as picture:
        picture.verify()
    data = (tmp_path / "a.png").read_bytes()
    stream = zlib.decompress(data[data.index(b"IDAT") + 4 : data.rindex(b"IEND") - 8])
    filtered = np.frombuffer(stream, np.uint8).reshape(rows, -1)[:, 1:]
    np.testing.assert_array_equal(filtered.cumsum(axis=0, dtype=np.uint8), rgba.reshape(rows, -1))
    assert len(data) < rgba.nbytes / 10 + 400


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"keep_rgb": True}, {"subsampling": 1}])
def test_a_jpeg_has_the_pixels_that_pillow_finds(mode, options):
    noise = PIL.Image.fromarray(np.random.default_rng(2).integers(0, 256, (37, 51, 3), np.uint8))
    data = encoded(noise.convert(mode), "JPEG", **options)
    expected = PIL.Image.open(io.BytesIO(data)).convert("RGB")
    np.testing.assert_array_equal(read_image(data).pixels, expected)
    np.testing.assert_array_equal(read_image(memoryview(data + b"trailer")).pixels, expected)
    with pytest.raises(FileError):
        read_image(data[:-100])


def test_blending_over_white_at_every_width():
    rng = np.random.default_rng(3)
    for width in range(1, 80):
        rgba = rng.integers(0, 256, (1, width, 4), np.uint8)
        rgba[..., 3] = rng.choice([0, 255, 77], width, p=[0.48, 0.48, 0.04])
        alpha = rgba[..., 3:] / 255
        expected = 255 * linear_to_srgb(alpha * srgb_to_linear(rgba[..., :3] / 255) + 1 - alpha)
        np.testing.assert_allclose(over_white(rgba), expected, atol=0.501)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_an_array_and_the_image_read_from_it_are_written_exactly(tmp_path, dtype, channels):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (5, 14, *channels), dtype)[:, ::2]
    write_image(tmp_path / "a.png", pixels)
    write_image(tmp_path / "b.png", read_photo(tmp_path / "a.png"))
    np.testing.assert_array_equal(read_photo(tmp_path / "b.png").pixels, Image(pixels).pixels)
    with pytest.raises(ValueError, match="linear light"):
        write_image(tmp_path / "c.png", Image(linear(pixels)))
