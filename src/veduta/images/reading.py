"""Decoding image files, through Pillow."""

import io

from veduta.errors import FileError
from veduta.files import FilePath, read_bytes
from veduta.images.image import Image


def read_image(source: FilePath | bytes | memoryview) -> Image:
    """Decode an image from a path or from a file's contents. Raises `FileError`."""
    import PIL.Image

    if isinstance(source, bytes | memoryview):
        name: FilePath = "image data"
        data = source
    else:
        name, data = source, read_bytes(source)
    try:
        with PIL.Image.open(io.BytesIO(data), formats=_FORMATS) as decoded:
            return Image(decoded)
    except PIL.UnidentifiedImageError:
        raise FileError(name, f"not an image in one of the formats {', '.join(_FORMATS)}") from None
    except Exception as error:  # Pillow's decoders report damage with many kinds of exception
        raise FileError(name, f"cannot decode the image: {error}") from error


# Pillow knows more, some of which (EPS) start other programs: not something a model may ask for.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "DDS", "TGA")
