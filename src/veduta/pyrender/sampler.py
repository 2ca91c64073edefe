"""How a texture is filtered and repeated."""

from veduta.pyrender.constants import GLTF
from veduta.pyrender.fields import Named


class Sampler(Named):
    """Filters and wrapping, as codes from `GLTF`. Filters left as None are trilinear."""

    def __init__(
        self,
        name: object = None,
        magFilter: int | None = None,
        minFilter: int | None = None,
        wrapS: int = GLTF.REPEAT,
        wrapT: int = GLTF.REPEAT,
    ) -> None:
        self.name = name
        self.magFilter, self.minFilter = magFilter, minFilter
        self.wrapS, self.wrapT = wrapS, wrapT
