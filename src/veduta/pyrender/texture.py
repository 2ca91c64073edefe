"""An image for a material."""

from typing import Any

from veduta.pyrender.fields import Checked, Named
from veduta.pyrender.sampler import Sampler
from veduta.pyrender.utils import format_texture_source

GL_TEXTURE_2D, GL_UNSIGNED_BYTE, GL_FLOAT = 0x0DE1, 0x1401, 0x1406


class Texture(Named):
    """`source` is an array or a Pillow image, top row first. It is kept as a copy, in bytes.

    `source_channels` names the channels to keep: "R", "RG", "GB", "RGB" or "RGBA".
    """

    sampler: Checked[Sampler] = Checked(lambda _, value: Sampler() if value is None else value)
    source = Checked(lambda _, value, channels: format_texture_source(value, channels), "source_channels")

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

    def is_transparent(self, cutoff: float = 1.0) -> bool:
        """Whether any texel's alpha, from 0 to 1, is below `cutoff`."""
        if self.source is None or self.source.shape[2:] != (4,):
            return False
        # Alpha is a texel's highest byte, and whole texels are many times quicker to scan.
        return int(self.source.view("<u4").min(initial=2**32 - 1)) >> 24 < 255 * cutoff

    def delete(self) -> None:
        """There is no OpenGL texture to free."""
