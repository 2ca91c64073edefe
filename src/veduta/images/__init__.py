"""Images: the pixel container, sRGB, and the codecs."""

from veduta.images.image import MAX_IMAGE_SIDE, Image
from veduta.images.reading import read_image, read_photo
from veduta.images.srgb import Linear, linear, linear_to_srgb, srgb_to_linear
from veduta.images.writing import check_image_path, write_image

__all__ = [
    "MAX_IMAGE_SIDE",
    "Image",
    "Linear",
    "check_image_path",
    "linear",
    "linear_to_srgb",
    "read_image",
    "read_photo",
    "srgb_to_linear",
    "write_image",
]
