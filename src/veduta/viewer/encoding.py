"""Pictures as bytes for the page: quick while they move, and exact at rest."""

import io

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from veduta.images.png import encode_png

_JPEG_QUALITY = 85


def encoded(pixels: NDArray[np.uint8], format: str) -> bytes:
    """Of (H, W, 4) pixels, as "png" or "jpeg". A JPEG ignores alpha."""
    if format == "png":
        return encode_png(pixels)
    height, width, _ = pixels.shape
    # As RGBX, Pillow reads the array where it lies.
    image = PIL.Image.frombuffer("RGBX", (width, height), np.ascontiguousarray(pixels), "raw", "RGBX", 0, 1)
    image.save(file := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
    return file.getvalue()
