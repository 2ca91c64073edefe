"""Textures, with their samplers, images and transforms."""

import io
import math

import numpy as np
from numpy.typing import NDArray

from veduta.images import Image
from veduta.io.gltf.vocabulary import MAG_FILTERS, MIN_FILTERS, WRAPS, code_of
from veduta.io.gltf.writing.builder import Builder, Json, extras, present
from veduta.scene import Texture
from veduta.scene.textures import FILE_ANISOTROPY

_MEDIA_TYPES = {"jpg": "image/jpeg", "png": "image/png"}


class Textures:
    """Writes each image once."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._images: dict[tuple[Image, bool], int] = {}

    def reference(self, texture: Texture, *, is_color: bool) -> Json:
        """What a material holds to use a texture. glTF's colours are sRGB, and other data is as it is."""
        sampler = {
            "magFilter": code_of(texture.filter, MAG_FILTERS),
            "minFilter": code_of((texture.min_filter, texture.mipmaps), MIN_FILTERS),
            "wrapS": code_of(texture.wrap[0], WRAPS),
            "wrapT": code_of(texture.wrap[1], WRAPS),
            **extras(anisotropy=None if texture.anisotropy == FILE_ANISOTROPY else texture.anisotropy),
        }
        fields = {
            "source": self._image(texture.image, is_color),
            "sampler": self._builder.share("samplers", sampler),
        }
        info = present(index=self._builder.share("textures", fields), texCoord=texture.uv_set or None)
        if texture.transform is not None:
            self._builder.extend(info, "KHR_texture_transform", _transform(texture.transform))
        return info

    def _image(self, image: Image, is_color: bool) -> int:
        is_linear_data = image.is_linear and not is_color
        if (image, is_linear_data) not in self._images:
            pixels = image.pixels
            if pixels.dtype.kind == "f":
                if pixels.min() < 0 or pixels.max() > 1:
                    self._builder.target.leave_out("texels outside 0-1 (clipped)")
                pixels = pixels.clip(0, 1)
            extension, data = (Image(pixels) if is_linear_data else image).encoded()
            if extension == "jpg" and _is_cmyk(data):  # which glTF does not allow
                extension, data = Image(pixels).encoded()
            fields = {"bufferView": self._builder.view(data), "mimeType": _MEDIA_TYPES[extension]}
            self._images[image, is_linear_data] = self._builder.add("images", fields)
        return self._images[image, is_linear_data]


def _is_cmyk(jpeg: bytes) -> bool:
    import PIL.Image

    with PIL.Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as opened:
        return opened.mode == "CMYK"


def _transform(image_from_uv: NDArray[np.float64]) -> Json:
    """A scale, a rotation and an offset. Only veduta will see any shear."""
    (a, b, offset_u), (c, d, offset_v), _ = image_from_uv.tolist()
    angle = math.atan2(-c, a) if a or c else math.atan2(b, d)
    cos, sin = math.cos(angle), math.sin(angle)
    shear = cos * b - sin * d
    return {
        "offset": [offset_u, offset_v],
        "rotation": angle,
        "scale": [cos * a - sin * c, sin * b + cos * d],
        **extras(shear=shear if abs(shear) > 1e-12 * math.hypot(b, d) else None),
    }
