"""Saving 8-bit pictures as PNG, JPEG or WebP."""

import functools
import io
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.errors import FileError
from veduta.files import FilePath, atomic_write, extension
from veduta.images.image import check_size
from veduta.images.png import encode_png
from veduta.images.srgb import linear_to_srgb, srgb_to_linear
from veduta.simd import Array, Byte, after, kernel


def check_image_path(path: FilePath) -> None:
    """Raise `FileError` unless `write_image` knows the extension: a check to make before rendering."""
    if extension(path) not in _ENCODERS:
        raise FileError(path, f"cannot write this kind of image; expected one of {', '.join(_ENCODERS)}")


def write_image(path: FilePath, image: ArrayLike) -> None:
    """Save a picture or a mask, in the format that the extension names: PNG, JPEG or WebP.

    A picture is uint8 sRGB: (H, W) grey, (H, W, 3), or (H, W, 4) with straight alpha. A mask is (H, W)
    booleans, which become 255 and 0.
    """
    check_image_path(path)
    pixels = checks.as_array("image", image)
    if pixels.dtype == bool and pixels.ndim == 2:
        pixels = pixels * np.uint8(255)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(
            f"image is {pixels.shape} of {pixels.dtype}; "
            "expected (height, width) of bool or uint8, or (height, width, 3 or 4) of uint8"
        )
    check_size(pixels.shape[1], pixels.shape[0])
    with atomic_write(path) as file:
        file.write(_ENCODERS[extension(path)](pixels))


def over_white(rgba: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(H, W, 3) uint8: the picture laid over white, blended in linear light."""
    return _blended(rgba, 3)


def _blended(rgba: NDArray[np.uint8], width: int) -> NDArray[np.uint8]:
    """`over_white`, at the start of pixels that are `width` bytes wide."""
    assert rgba.shape[-1] == 4
    pixels = np.empty((*rgba.shape[:-1], width), np.uint8)
    _blend(np.ascontiguousarray(rgba), _blends_with_white(), width, pixels)
    return pixels


@functools.cache
def _blends_with_white() -> NDArray[np.uint8]:
    """(256, 256), by alpha and by level."""
    levels = np.arange(256) / 255
    alpha = levels[:, None]
    return np.asarray(np.rint(255 * linear_to_srgb(alpha * srgb_to_linear(levels) + (1 - alpha))), np.uint8)


@kernel
def _blend(rgba: Array[Byte], blends: Array[Byte], width: int, pixels: Array[Byte]) -> None:
    for i in range(len(rgba) // 4):
        given, pixel = after(rgba, 4 * i), after(pixels, width * i)
        row = after(blends, 256 * given[3])
        pixel[0], pixel[1], pixel[2] = row[given[0]], row[given[1]], row[given[2]]


def _encode_jpeg(pixels: NDArray[np.uint8]) -> bytes:
    import PIL.Image

    if pixels.shape[2:] == (4,):  # Pillow keeps four bytes for each pixel, and shares those that come so
        image = PIL.Image.frombuffer("RGBX", pixels.shape[1::-1], _blended(pixels, 4), "raw", "RGBX", 0, 1)
    else:
        image = PIL.Image.fromarray(pixels)
    # Chroma subsampling would smear the hard coloured edges that renders are full of.
    return _encode_with_pillow(image, "JPEG", quality=92, subsampling=0)


def _encode_webp(pixels: NDArray[np.uint8]) -> bytes:
    import PIL.Image

    return _encode_with_pillow(PIL.Image.fromarray(pixels), "WEBP", quality=92)


def _encode_with_pillow(image: Any, format: str, **options: Any) -> bytes:
    file = io.BytesIO()
    try:
        image.save(file, format, **options)
    except ValueError as error:  # such as WebP's own limit on size
        raise OSError(str(error)) from error
    return file.getvalue()


_ENCODERS: dict[str, Callable[[NDArray[np.uint8]], bytes]] = {
    ".png": encode_png,
    ".jpg": _encode_jpeg,
    ".jpeg": _encode_jpeg,
    ".webp": _encode_webp,
}
PICTURE_EXTENSIONS = tuple(_ENCODERS)
