"""The images in an archive."""

import numpy as np
from numpy.typing import NDArray

from veduta.images import Image, srgb_to_linear
from veduta.images.srgb import srgb_bytes
from veduta.io.source import Source
from veduta.io.threemf.archive import Archive, Part

_MAX_BACKINGS = 8  # each is a copy of the image


class Images:
    """Each image is decoded once, when it is first used."""

    def __init__(self, source: Source, archive: Archive) -> None:
        self._source, self._archive = source, archive
        self._decoded: dict[Part, Image | None] = {}
        self._backed: dict[Image, dict[bytes, Image]] = {}

    def at(self, path: str, beside: Part) -> Image | None:
        """None, with a warning, if it is missing or unreadable."""
        if (part := self._archive.find(path, beside)) is None:
            self._source.warn(f"left out the texture {path}: not in the archive")
            return None
        if part not in self._decoded:
            (result,) = self._source.decode_images([b"".join(self._archive.chunks(part))])
            if not isinstance(result, Image):
                self._source.warn(f"left out the texture {path}: {result.cause}")
            self._decoded[part] = result if isinstance(result, Image) else None
        return self._decoded[part]

    def laid_over(self, image: Image, colors: NDArray[np.float64]) -> Image:
        """An image with the first of (N, 3) linear colours showing through it, as round a decal."""
        pixels, color = image.pixels, colors[0]
        if pixels.shape[2] < 4 or pixels.dtype != np.uint8:
            return image
        backed = self._backed.setdefault(image, {})
        if color.tobytes() not in backed and len(backed) < _MAX_BACKINGS:
            # A table by alpha and value, for each channel, spares converting every pixel.
            alpha, over = np.arange(256)[:, None] / 255, srgb_to_linear(np.arange(256) / 255)
            tables = (srgb_bytes(under + alpha * (over - under)) for under in color)
            channels = [table[pixels[..., 3], pixels[..., i]] for i, table in enumerate(tables)]
            backed[color.tobytes()] = Image(np.dstack(channels))
        if color.tobytes() not in backed or (colors != color).any():
            self._source.leave_out("colours that vary under a texture")
        return backed.get(color.tobytes(), image)
