"""Saving pictures as PNG, JPEG or WebP."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.errors import FileError
from veduta.files import FilePath, atomic_write, extension
from veduta.images.image import Image, check_size
from veduta.images.png import encode_png
from veduta.images.rgbx import rgbx_over_white, shared_with_pillow


def check_image_path(path: FilePath) -> None:
    """Raise `FileError` unless `write_image` knows the extension: a check to make before rendering."""
    if extension(path) not in _ENCODERS:
        raise FileError(path, f"cannot write this kind of image; expected one of {', '.join(_ENCODERS)}")


def write_image(path: FilePath, image: ArrayLike | Image) -> None:
    """Save a picture or a mask, in the format that the extension names: PNG, JPEG or WebP.

    A picture is uint8 sRGB: (H, W) grey, (H, W, 3), or (H, W, 4) with straight alpha. A mask is (H, W)
    booleans, which become 255 and 0. A PNG may be uint16 too.
    """
    check_image_path(path)
    if isinstance(image, Image) and image.is_linear:
        raise ValueError("image is linear light; expected sRGB")
    pixels = image.pixels if isinstance(image, Image) else checks.as_array("image", image)
    if pixels.dtype == bool and pixels.ndim == 2:
        pixels = pixels * np.uint8(255)
    dtypes = (np.uint8, np.uint16) if extension(path) == ".png" else (np.uint8,)
    if pixels.dtype not in dtypes or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(
            f"image is {pixels.shape} of {pixels.dtype}; "
            "expected (height, width) of bool or uint8, or (height, width, 3 or 4) of uint8; "
            "a PNG takes uint16 too"
        )
    check_size(pixels.shape[1], pixels.shape[0])
    with atomic_write(path) as file:
        file.write(_ENCODERS[extension(path)](pixels))


def _encode_jpeg(pixels: NDArray[np.uint8]) -> bytes:
    import PIL.Image

    has_alpha = pixels.shape[2:] == (4,)
    image = shared_with_pillow(rgbx_over_white(pixels)) if has_alpha else PIL.Image.fromarray(pixels)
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
