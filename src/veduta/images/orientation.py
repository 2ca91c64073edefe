"""Turning a photograph the way that its camera was held."""

import struct

from veduta.images.image import Image, decoded_image

_TAG = 0x0112
# For each orientation but the plain one: whether rows become columns, and then the steps down and across.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def turned_upright(image: Image, exif: bytes) -> Image:
    """The same image if the block of EXIF is empty or unreadable, or says that it is upright."""
    if not exif or (turn := _TURNS.get(_orientation(exif))) is None:
        return image
    is_transposed, down, across = turn
    whole = image.pixels.view(f"V{image.pixels[0, 0].nbytes}")  # NumPy moves a pixel quicker as one item
    turned = (whole.swapaxes(0, 1) if is_transposed else whole)[::down, ::across]
    return decoded_image(turned.copy().view(image.pixels.dtype), is_linear=image.is_linear)


def _orientation(exif: bytes) -> int:
    import PIL.Image

    tags = PIL.Image.Exif()
    try:
        tags.load(exif)
    except (SyntaxError, struct.error):
        return 1
    return tags.get(_TAG, 1)  # type: ignore[no-any-return]
