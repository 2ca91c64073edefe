"""pyrender's textures and samplers as veduta's."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import veduta as vd
from veduta.pyrender.constants import GLTF
from veduta.pyrender.drawing.memo import Memo, last_for_each
from veduta.pyrender.texture import Texture

_WRAPS = {GLTF.CLAMP_TO_EDGE: "clamp", GLTF.MIRRORED_REPEAT: "mirror"}
_MINIFYING: dict[int | None, tuple[str, bool | str]] = {
    GLTF.NEAREST: ("nearest", False),
    GLTF.LINEAR: ("linear", False),
    GLTF.NEAREST_MIPMAP_NEAREST: ("nearest", "nearest"),
    GLTF.LINEAR_MIPMAP_NEAREST: ("linear", "nearest"),
    GLTF.NEAREST_MIPMAP_LINEAR: ("nearest", True),
}


class Map(NamedTuple):
    texture: vd.Texture | None
    has_alpha: bool


_NO_MAP = Map(None, False)
_maps: Memo[Map] = Memo(budget=32 << 20)


def map_of(texture: Texture | None) -> Map:
    """What a texture's pixels and sampler are now."""
    if texture is None:
        return _NO_MAP
    sampler = texture.sampler
    options = sampler.wrapS, sampler.wrapT, sampler.magFilter, sampler.minFilter
    return _map_under(texture, texture._seal or object(), options)


@last_for_each
def _map_under(texture: Texture, seal: object, options: tuple[Any, ...]) -> Map:
    """Comparing a large image can take longer than drawing it, and is not done while its seal holds."""
    if (source := texture._source) is None:
        return _NO_MAP
    return _maps.get(texture, options, (source,), (), lambda _: _new_map(source, *options))


def _new_map(source: NDArray[Any], across: int, up: int, near: int | None, far: int | None) -> Map:
    pixels = np.atleast_3d(source)[::-1]  # OpenGL's v runs up the image
    if pixels.shape[2] < 3:
        pixels = np.pad(pixels, ((0, 0), (0, 0), (0, 3 - pixels.shape[2])))
    has_alpha = pixels.shape[2] == 4 and bool(pixels[..., 3].min() < 255)
    min_filter, mipmaps = _MINIFYING.get(far, ("linear", True))
    texture = vd.Texture(
        pixels,
        wrap=(_WRAPS.get(across, "repeat"), _WRAPS.get(up, "repeat")),
        filter="nearest" if near == GLTF.NEAREST else "linear",
        min_filter=min_filter,
        mipmaps=mipmaps,
    )
    return Map(texture, has_alpha)
