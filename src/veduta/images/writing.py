"""Saving 8-bit pictures as PNG, JPEG or WebP."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from veduta.errors import FileError
from veduta.files import FilePath, atomic_write, extension
from veduta.images.image import check_size
from veduta.images.png import encode_png
from veduta.images.srgb import linear_to_srgb, srgb_to_linear

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


def check_image_path(path: FilePath) -> None:
    """Raise `FileError` unless `write_image` knows the extension: a check to make before rendering."""
    if extension(path) not in _ENCODERS:
        raise FileError(path, f"cannot write this kind of image; expected one of {', '.join(_ENCODERS)}")


def write_image(path: FilePath, rgba: ArrayLike) -> None:
    """Save (H, W, 4) uint8 sRGB with straight alpha, in the format that the extension names."""
    check_image_path(path)
    pixels = np.asarray(rgba)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 4:
        raise ValueError(f"rgba is {pixels.shape} of {pixels.dtype}; expected (height, width, 4) of uint8")
    check_size(pixels.shape[1], pixels.shape[0])
    with atomic_write(path) as file:
        file.write(_ENCODERS[extension(path)](pixels))


def over_white(rgba: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(H, W, 3) uint8: the picture laid over white, blended in linear light."""
    levels = np.arange(256) / 255
    alpha = levels[:, None]
    blended = linear_to_srgb(alpha * srgb_to_linear(levels) + (1 - alpha))
    by_alpha_and_level: NDArray[np.uint8] = np.rint(255 * blended).astype(np.uint8)
    return by_alpha_and_level[rgba[..., 3:], rgba[..., :3]]


def _encode_jpeg(rgba: NDArray[np.uint8]) -> bytes:
    # Chroma subsampling would smear the hard coloured edges that renders are full of.
    return _encode_with_pillow(over_white(rgba), "JPEG", quality=92, subsampling=0)


def _encode_webp(rgba: NDArray[np.uint8]) -> bytes:
    return _encode_with_pillow(rgba, "WEBP", quality=92)


def _encode_with_pillow(pixels: NDArray[np.uint8], format: str, **options: Any) -> bytes:
    import PIL.Image

    file = io.BytesIO()
    try:
        PIL.Image.fromarray(pixels).save(file, format, **options)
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
