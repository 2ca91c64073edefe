"""Decoding image files, through Pillow except for those of high dynamic range."""

import functools
import io

from veduta.errors import FileError
from veduta.files import FilePath, read_bytes
from veduta.images import exr, hdr
from veduta.images.image import Image, check_size, with_file


def read_image(source: FilePath | bytes | memoryview, *, upright: bool = False) -> Image:
    """Decode an image from a path or from a file's contents. Raises `FileError`.

    `upright` turns a photograph by its EXIF orientation. A texture's UVs refer to its pixels as stored.
    """
    if isinstance(source, bytes | memoryview):
        name: FilePath = "image data"
        data = source
    else:
        name, data = source, read_bytes(source)
    others = functools.partial(_decode_with_pillow, upright=upright)
    decode = next((own for start, own in _DECODERS.items() if data[: len(start)] == start), others)
    try:
        image = decode(data)
    except Exception as error:  # decoders report damage with many kinds of exception
        raise FileError(name, f"cannot decode the image: {error}") from error
    if image is None:
        raise FileError(name, f"not an image in one of the formats {', '.join(_FORMATS)}, HDR, EXR")
    return image


def read_photo(path: FilePath) -> Image:
    """An image file, turned upright by its EXIF orientation, as OpenCV reads it. Raises `FileError`."""
    return read_image(path, upright=True)


def declared_pixels(data: bytes | memoryview) -> int:
    """The pixels that decoding would give, from a Pillow format's header alone; 0 for anything else."""
    import PIL.Image

    try:
        with PIL.Image.open(io.BytesIO(data), formats=_FORMATS) as opened:
            return opened.width * opened.height
    except Exception:  # which decoding will report
        return 0


def _decode_with_pillow(data: bytes | memoryview, upright: bool) -> Image | None:
    import PIL.Image

    try:
        with PIL.Image.open(io.BytesIO(data), formats=_FORMATS) as decoded:
            if upright:
                from PIL import ImageOps

                check_size(*decoded.size)
                return Image(ImageOps.exif_transpose(decoded))
            return with_file(Image(decoded), data)
    except PIL.UnidentifiedImageError:
        return None


_DECODERS = {hdr.SIGNATURE: hdr.decode_hdr, exr.SIGNATURE: exr.decode_exr}

# Pillow knows more, some of which (EPS) start other programs: not something a model may ask for.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "DDS", "TGA")
