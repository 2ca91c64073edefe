"""`Texture`: an image, and how to sample it."""

import os
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.immutable import Immutable
from veduta.images import Image, Linear, read_image
from veduta.scene.foreign import kinds_in

Wrap = Literal["repeat", "clamp", "mirror"]
Filter = Literal["linear", "nearest"]
ImageLike = Image | Linear | ArrayLike | str | bytes | os.PathLike[str]

#: What textures get whose files do not say.
FILE_ANISOTROPY = 8
MAX_ANISOTROPY = 16


class Texture(Immutable):
    """An image to map onto a surface. UV (0, 0) is its top left.

    Attributes:
        image: the pixels, given as an array, a path, a file's bytes, a Pillow image or an `Image`.
            Textures made from one `Image` share it.
        wrap: what lies outside 0-1, for (u, v): "repeat", "clamp" or "mirror". One word sets both.
        filter, min_filter: "linear" or "nearest", where texels are larger than pixels and where they
            are smaller. The first sets both, unless the second is given.
        mipmaps: whether a distant texture is averaged, rather than sampled. True blends the two
            nearest levels, and "nearest" takes one.
        anisotropy: the most samples, 1 to 16, that keep a mip-mapped texture sharp when seen at a slant.
        uv_set: 0 for the mesh's `uv`, 1 for its `uv1`.
        transform: a 3×3 matrix applied to (u, v, 1) before sampling, or None.
    """

    image: Image
    wrap: tuple[Wrap, Wrap]
    filter: Filter
    min_filter: Filter
    mipmaps: bool | Literal["nearest"]
    anisotropy: int
    uv_set: int
    transform: NDArray[np.float64] | None

    def __init__(
        self,
        image: ImageLike,
        *,
        wrap: str | tuple[str, str] = "repeat",
        filter: str = "linear",
        min_filter: str | None = None,
        mipmaps: bool | str = True,
        anisotropy: int = 1,
        uv_set: int = 0,
        transform: ArrayLike | None = None,
    ) -> None:
        pair = wrap if isinstance(wrap, tuple | list) and len(wrap) == 2 else (wrap, wrap)
        vars(self).update(
            wrap=tuple(checks.choice("wrap", mode, get_args(Wrap)) for mode in pair),
            filter=checks.choice("filter", filter, get_args(Filter)),
            min_filter=checks.choice(
                "min_filter", filter if min_filter is None else min_filter, get_args(Filter)
            ),
            mipmaps=checks.choice("mipmaps", mipmaps, (True, False, "nearest")),
            anisotropy=checks.integer("anisotropy", anisotropy, 1, MAX_ANISOTROPY),
            uv_set=checks.integer("uv_set", uv_set, 0, 1),
            transform=None if transform is None else _checked_transform(transform),
            image=_as_image(image),
        )

    def __repr__(self) -> str:
        return f"<Texture of {self.image!r}>"


TextureLike = Texture | ImageLike


def as_texture(name: str, value: TextureLike | None) -> Texture | None:
    """Anything that can be a texture, as one, with default sampling."""
    if value is None or isinstance(value, Texture):
        return value
    try:
        return Texture(value)
    except (TypeError, ValueError) as error:
        if type(error) not in (TypeError, ValueError):  # A FileError already names its file.
            raise
        raise type(error)(f"{name}: {error}") from None


def from_top_left(uv: ArrayLike) -> NDArray[np.float64]:
    """(..., 2) texture coordinates whose origin was the image's bottom left, as in OpenGL and OBJ."""
    flipped = np.array(uv, np.float64)
    flipped[..., 1] = 1 - flipped[..., 1]
    return flipped


def _as_image(value: Any) -> Image:
    if isinstance(value, Image):
        return value
    if "Texture" in kinds_in("pyvista", value):
        value = value.to_array()
    return read_image(value) if isinstance(value, str | bytes | os.PathLike) else Image(value)


def _checked_transform(transform: ArrayLike) -> NDArray[np.float64]:
    matrix = checks.floats("transform", transform, (3, 3))
    if not np.allclose(matrix[2], (0, 0, 1)):
        raise ValueError(f"transform must be affine, with last row [0, 0, 1], got {matrix[2].tolist()}")
    return matrix
