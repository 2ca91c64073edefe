"""How a texture is filtered and repeated."""

from veduta import checks
from veduta.pyrender.constants import GLTF
from veduta.pyrender.fields import Checked, Named, optional


class Sampler(Named):
    """Filters and wrapping, as codes from `GLTF`. Filters left as None are trilinear."""

    magFilter = Checked(optional(checks.integer))
    minFilter = Checked(optional(checks.integer))
    wrapS = Checked(optional(checks.integer))
    wrapT = Checked(optional(checks.integer))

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
