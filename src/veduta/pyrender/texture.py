"""An image for a material."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.pyrender.fields import Checked, Named, real
from veduta.pyrender.sampler import Sampler
from veduta.pyrender.utils import format_texture_source

GL_TEXTURE_2D, GL_UNSIGNED_BYTE, GL_FLOAT = 0x0DE1, 0x1401, 0x1406


def _sampler(name: str, value: Any) -> Sampler:
    return Sampler() if value is None else checks.instance(name, value, Sampler)


class Texture(Named):
    """`source` is an array or a Pillow image, top row first. It is kept as a copy, in bytes.

    `source_channels` names the channels to keep: "R", "RG", "GB", "RGB" or "RGBA".
    """

    sampler: Checked[Sampler] = Checked(_sampler)
    # Stands for the texels until they are handed out. From then on a renderer must compare them to see edits.
    _seal: object | None

    def __init__(
        self,
        name: object = None,
        sampler: Sampler | None = None,
        source: Any = None,
        source_channels: str | None = None,
        width: int | None = None,
        height: int | None = None,
        tex_type: int = GL_TEXTURE_2D,
        data_format: int = GL_UNSIGNED_BYTE,
    ) -> None:
        self.name, self.sampler = name, sampler
        self.source_channels, self.source = source_channels, source
        self.width, self.height = width, height
        self.tex_type, self.data_format = tex_type, data_format

    @property
    def source(self) -> NDArray[np.uint8] | None:
        self._seal = None
        return self._source

    @source.setter
    def source(self, value: Any) -> None:
        self._set_source("source", value)

    def _set_source(self, name: str, value: Any) -> None:
        self._source, self._seal = format_texture_source(value, self.source_channels, name), object()

    def __copy__(self) -> Self:
        """The two share their texels, so either may be edited through the other."""
        self._seal, twin = None, object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def is_transparent(self, cutoff: float = 1.0) -> bool:
        """Whether any texel's alpha, from 0 to 1, is below `cutoff`."""
        if self._source is None or self._source.shape[2:] != (4,):
            return False
        # Alpha is a texel's highest byte, and whole texels are many times quicker to scan.
        return int(self._source.view("<u4").min(initial=2**32 - 1)) >> 24 < 255 * real("cutoff", cutoff)

    def delete(self) -> None:
        """There is no OpenGL texture to free."""
