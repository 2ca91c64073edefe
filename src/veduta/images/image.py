"""`Image`: checked, read-only pixels that textures and backgrounds share."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from veduta import checks
from veduta.images.png import encode_png
from veduta.images.srgb import Linear, linear_to_srgb

if TYPE_CHECKING:
    import PIL.Image
    from numpy.typing import ArrayLike, NDArray

MAX_IMAGE_SIDE = 16384
_STRIP_PIXELS = 1 << 16
_KEPT_FILES = {"jpg": b"\xff\xd8\xff", "png": b"\x89PNG"}

# Resampling and colour conversion in float32 leave values a rounding error outside 0-1.
_ROUNDING = 1e-4


class Image:
    """An immutable picture, compared and hashed by identity.

    Takes an array (H, W) or (H, W, 1 to 4), the same wrapped in `linear`, or a Pillow image.
    uint16 spans 0-65535, other integers 0-255, and floats 0-1 unless they are marked linear.
    """

    __slots__ = ("__weakref__", "_file", "_is_linear", "_pixels")

    def __init__(self, pixels: ArrayLike | Linear | PIL.Image.Image) -> None:
        pillow = sys.modules.get("PIL.Image")  # a caller who has such an image has imported it
        if pillow is not None and isinstance(pixels, pillow.Image):
            array = from_pillow(pixels)
        else:
            array = checks.as_array("image", pixels.values if isinstance(pixels, Linear) else pixels)
            _check_shape(array.shape)
            array = array.copy()
        self._keep(array, is_linear=isinstance(pixels, Linear))

    def _keep(self, array: NDArray[Any], *, is_linear: bool) -> None:
        self._file: tuple[str, bytes] | None = None
        self._is_linear = is_linear
        self._pixels = np.ascontiguousarray(_with_three_colors(_in_stored_type(array, is_linear)))
        self._pixels.flags.writeable = False

    @property
    def pixels(self) -> NDArray[Any]:
        """(H, W, 3 or 4) of uint8, uint16 or float32; read-only and C-contiguous. Alpha is straight."""
        return self._pixels

    @property
    def is_linear(self) -> bool:
        """Whether the colours are linear light rather than sRGB."""
        return self._is_linear

    @property
    def size(self) -> tuple[int, int]:
        """(width, height) in pixels."""
        return self._pixels.shape[1], self._pixels.shape[0]

    def encoded(self) -> tuple[str, bytes]:
        """("jpg" or "png", a file's contents): the very file that it was decoded from, if that was either.

        Otherwise a PNG in sRGB, of 16 bits unless 8 lose nothing. Light brighter than white is clipped.
        """
        if self._file is not None:
            return self._file
        pixels = self._pixels
        if self._is_linear or pixels.dtype.kind == "f":
            values = (
                np.clip(pixels, 0, 1) if pixels.dtype.kind == "f" else pixels / np.iinfo(pixels.dtype).max
            )
            if self._is_linear:
                values[..., :3] = linear_to_srgb(values[..., :3])
            pixels = np.rint(values * 65535).astype(np.uint16)
            if not (pixels % 257).any():
                pixels = (pixels // 257).astype(np.uint8)
        return "png", encode_png(pixels)

    def __reduce__(self) -> tuple[Any, ...]:
        pixels = Linear(self._pixels) if self._is_linear else self._pixels
        return Image, (pixels,), (None, {"_file": self._file})

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        extension, data = self.encoded()
        return data if extension == "png" else encode_png(self._pixels)

    def __repr__(self) -> str:
        height, width, channels = self._pixels.shape
        encoding = "linear" if self._is_linear else "sRGB"
        return f"<Image {width}x{height}, {channels} channels of {self._pixels.dtype}, {encoding}>"


def decoded_image(pixels: NDArray[Any], data: bytes | memoryview = b"", *, is_linear: bool = False) -> Image:
    """Keeps a decoder's own array rather than copy it; and its file, for `encoded`, if a JPEG or a PNG."""
    image = object.__new__(Image)
    image._keep(pixels, is_linear=is_linear)
    for extension, start in _KEPT_FILES.items():
        if data[: len(start)] == start:
            image._file = extension, bytes(data)
    return image


def check_size(width: int, height: int) -> None:
    """Refuse an image that is empty or past the limit."""
    if not (0 < width <= MAX_IMAGE_SIDE and 0 < height <= MAX_IMAGE_SIDE):
        raise ValueError(f"image is {width}x{height} pixels; expected 1 to {MAX_IMAGE_SIDE} a side")


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 and not (len(shape) == 3 and 1 <= shape[2] <= 4):
        raise ValueError(f"image has shape {shape}; expected (height, width) or (height, width, 1 to 4)")
    check_size(shape[1], shape[0])


def from_pillow(image: PIL.Image.Image) -> NDArray[Any]:
    """A new array of its pixels."""
    check_size(*image.size)
    if image.mode.startswith("I"):  # 16-bit grey, which some readers hold as 32-bit
        return np.asarray(np.clip(np.asarray(image), 0, 65535), np.uint16)
    if image.mode == "F":
        return np.asarray(image)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    width, height = image.size
    pixels = np.empty((height, width, len(mode)), np.uint8)
    # Pillow exports through two temporary copies. Strip by strip, those stay small and in cache.
    rows = max(_STRIP_PIXELS // width, 1)
    for top in range(0, height, rows):
        strip = image.crop((0, top, width, min(top + rows, height)))
        pixels[top : top + rows] = np.asarray(strip if strip.mode == mode else strip.convert(mode))
    return pixels


def _in_stored_type(array: NDArray[Any], is_linear: bool) -> NDArray[Any]:
    if array.dtype.kind == "u" and array.itemsize <= 2:
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"image has dtype {array.dtype}; expected integers or floats")
    low, high = float(array.min()), float(array.max())
    found = f"image has values from {low:g} to {high:g}"
    if array.dtype.kind in "iu":
        if low < 0 or high > 255:
            raise ValueError(f"{found}; expected {array.dtype} in 0-255 (16-bit images are uint16)")
        return array.astype(np.uint8)
    largest = float(np.finfo(np.float32).max)
    if not -largest <= low <= high <= largest:
        raise ValueError(f"{found}; expected finite numbers")
    if is_linear:
        return array.astype(np.float32, copy=False)
    if low < -_ROUNDING or high > 1 + _ROUNDING:
        raise ValueError(
            f"{found}; expected floats in 0-1. Divide by 255, or mark linear light with vd.linear(array)"
        )
    return np.asarray(np.clip(array, 0.0, 1.0), np.float32)


def _with_three_colors(array: NDArray[Any]) -> NDArray[Any]:
    array = np.atleast_3d(array)
    grey_channels = {1: [0, 0, 0], 2: [0, 0, 0, 1]}.get(array.shape[2])
    return array if grey_channels is None else np.stack([array[..., c] for c in grey_channels], axis=2)
