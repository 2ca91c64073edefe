"""`Image.encoded`: the file that the writers of models store for a texture."""

import io
import pickle

import numpy as np
import PIL.Image
import pytest

from veduta.images import Image, linear, read_image

PIXELS = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)


def file_of(format):
    file = io.BytesIO()
    PIL.Image.fromarray(PIXELS).save(file, format)
    return file.getvalue()


@pytest.mark.parametrize(("format", "extension"), [("JPEG", "jpg"), ("PNG", "png")])
def test_a_jpeg_or_png_is_given_back_untouched(format, extension):
    image = read_image(memoryview(file_of(format)))
    assert image.encoded() == pickle.loads(pickle.dumps(image)).encoded() == (extension, file_of(format))


@pytest.mark.parametrize("image", [read_image(file_of("BMP")), Image(PIXELS), Image(PIXELS / 255)])
def test_anything_else_becomes_a_png(image):
    extension, data = image.encoded()
    assert extension == "png"
    assert np.array_equal(read_image(data).pixels, PIXELS)


def test_linear_light_is_encoded_as_srgb_but_alpha_is_not():
    _, data = Image(linear([[(0.2159, 0.0, 7.0, 0.2)]])).encoded()
    assert np.rint(read_image(data).pixels / 257).tolist() == [[[128, 0, 255, 51]]]
