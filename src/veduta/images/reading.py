"""Decoding image files, through Pillow except for PNG and those of high dynamic range."""

import io
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from veduta.errors import FileError
from veduta.files import FilePath, read_bytes
from veduta.images import exr, hdr
from veduta.images.image import Image, check_size, decoded_image, from_pillow
from veduta.images.orientation import turned_upright
from veduta.images.png import chunks, decoding
from veduta.images.rgbx import shared_with_pillow, to_rgb

if TYPE_CHECKING:
    import PIL.Image

_DECODERS = {
    chunks.SIGNATURE: decoding.decode_png,
    hdr.SIGNATURE: hdr.decode_hdr,
    exr.SIGNATURE: exr.decode_exr,
}
# Pillow knows more, some of which (EPS) start other programs: not something a model may ask for.
_FORMATS = ("JPEG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "DDS", "TGA")


def read_image(source: FilePath | bytes | memoryview, *, upright: bool = False) -> Image:
    """Decode an image from a path or from a file's contents. Raises `FileError`.

    `upright` turns a photograph by its EXIF orientation. A texture's UVs refer to its pixels as stored.
    """
    if isinstance(source, bytes | memoryview):
        name: FilePath = "image data"
        data = source
    else:
        name, data = source, read_bytes(source)
    decode = next((own for start, own in _DECODERS.items() if data[: len(start)] == start), _with_pillow)
    try:
        image = decode(data)
        if image and upright:
            image = turned_upright(image, _exif(data))
    except Exception as error:  # decoders report damage with many kinds of exception
        raise FileError(name, f"cannot decode the image: {error}") from error
    if image is None:
        raise FileError(name, f"not an image in one of the formats PNG, {', '.join(_FORMATS)}, HDR, EXR")
    return image


def read_photo(path: FilePath) -> Image:
    """An image file, turned upright by its EXIF orientation, as OpenCV reads it. Raises `FileError`."""
    return read_image(path, upright=True)


def declared_pixels(data: bytes | memoryview) -> int:
    """The pixels that decoding would give, from the header alone; 0 for HDR, EXR and what is damaged."""
    try:
        header = decoding.read_header(data) if _is_png(data) else _opened(data)
    except Exception:  # which decoding will report
        return 0
    return header.width * header.height if header else 0


def _opened(data: bytes | memoryview) -> "PIL.Image.Image | None":
    """With only its header read. None if it is not of a format that Pillow may read."""
    import PIL.Image

    try:
        return PIL.Image.open(io.BytesIO(data), formats=_FORMATS)
    except PIL.UnidentifiedImageError:
        return None


def _is_png(data: bytes | memoryview) -> bool:
    return data[: len(chunks.SIGNATURE)] == chunks.SIGNATURE


def _exif(data: bytes | memoryview) -> bytes:
    """A file's block of EXIF; empty if it has none. Nor has a TIFF, which Pillow turns as it decodes."""
    if _is_png(data):
        return bytes(dict(chunks.chunks_of(data)).get(b"eXIf", b""))
    return bytes(opened.info.get("exif", b"")) if (opened := _opened(data)) else b""


def _with_pillow(data: bytes | memoryview) -> Image | None:
    if (opened := _opened(data)) is None:
        return None
    is_colored_jpeg = opened.format in ("JPEG", "MPO") and opened.mode == "RGB"
    return decoded_image(_jpeg_pixels(data, *opened.size) if is_colored_jpeg else from_pillow(opened), data)


def _jpeg_pixels(data: bytes | memoryview, width: int, height: int) -> NDArray[np.uint8]:
    """Decoded into an array's memory: getting pixels out of Pillow's own takes as long as decoding them."""
    check_size(width, height)
    rgbx = np.empty((height, width, 4), np.uint8)
    canvas = shared_with_pillow(rgbx)
    canvas.frombytes(bytes(data), "jpeg", "RGB", "")
    # Pillow does not promise to go on sharing, but clears this flag when it moves to a copy.
    return to_rgb(rgbx if canvas.readonly else np.asarray(canvas))
