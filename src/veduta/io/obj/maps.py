"""From MTL's maps, each a file of its own, to the textures of a `Material`, which share channels."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.images import Image
from veduta.io.obj.definitions import Definition, Map
from veduta.io.source import MAX_PIXELS, Source
from veduta.scene import Texture
from veduta.scene.materials import roughness_of
from veduta.scene.textures import FILE_ANISOTROPY

_AS_THEY_ARE = {
    "map_ke": "emissive_texture",
    "map_ks": "specular_color_texture",
    "map_ps": "sheen_color_texture",
}
_READ = (*_AS_THEY_ARE, "map_kd", "map_d", "map_ns", "map_pr", "map_pm", "norm", "bump")
_UNREAD = {"disp": "displacement maps", "refl": "reflection maps", "decal": "decal maps"}

#: The top of the range of Ns.
GREATEST_EXPONENT = 1000

# MTL gives heights no unit. White stands this far above black, as a share of the image's width.
_BUMP_HEIGHT = 1 / 256


class _Channel(NamedTuple):
    """One value for each texel: "r", "g", "b", "m" for alpha (the matte), or anything else for luminance."""

    image: Image
    name: str

    def values(self) -> NDArray[np.uint8]:
        pixels = self.image.pixels
        if self.name in ("r", "g", "b", "m")[: pixels.shape[2]]:
            return _as_bytes(pixels[..., "rgbm".index(self.name)])
        red, green, blue = (_as_bytes(pixels[..., i]).astype(np.uint16) for i in range(3))
        return ((54 * red + 183 * green + 19 * blue) >> 8).astype(np.uint8)


class Maps:
    """The maps of some definitions. Each file is decoded once, and each mixture of files is made once."""

    def __init__(self, source: Source, definitions: Sequence[Definition]) -> None:
        named = [(each, key, line) for each in definitions for key in _READ if (line := each.map(key))]
        images = source.read_images((line.file, each.library.parent) for each, _, line in named)
        self._found: dict[str, dict[str, tuple[Image, Map]]] = {each.name: {} for each in definitions}
        for (each, keyword, line), image in zip(named, images, strict=True):
            if image is not None:
                self._found[each.name][keyword] = image, line
        self._source, self._pixels = source, 0
        self._has_alpha = functools.cache(has_alpha)
        self._made: dict[tuple[Any, ...], Image] = {}

    def keywords(self, definition: Definition) -> set[str]:
        """Those of a definition's maps whose images could be read."""
        return set(self._found[definition.name])

    def arguments(self, definition: Definition) -> dict[str, Any]:
        """The arguments of `Material` that a definition's maps give."""
        for keyword in filter(definition.map, _UNREAD):
            self._source.leave_out(_UNREAD[keyword])
        found = self._found[definition.name]
        arguments: dict[str, Any] = {
            name: self._texture(*found[keyword]) for keyword, name in _AS_THEY_ARE.items() if keyword in found
        }
        arguments["base_color_texture"] = self._base_color(found)
        arguments["metallic_roughness_texture"] = self._metallic_roughness(found, definition)
        if relief := found.get("norm") or found.get("bump"):
            image, line = relief
            # Many exporters name a normal map as a bump map.
            if "norm" not in found and not _is_normal_map(image):
                image = self._make(_normals_of_heights, image, _channel(image, line))
            arguments.update(normal_texture=self._texture(image, line), normal_scale=line.numbers("bm", 1)[0])
        return arguments

    def _base_color(self, found: dict[str, tuple[Image, Map]]) -> Texture | None:
        color, color_line = found.get("map_kd", (None, None))
        if "map_d" not in found or found["map_d"][0] is color:
            return self._texture(*found["map_kd"]) if color else None
        image, line = found["map_d"]
        opacity = _channel(image, line, "m" if self._has_alpha(image) else "l")
        mixed = self._make(_with_alpha, _largest(color, image), color, opacity)
        return self._texture(mixed, color_line or line, line)

    def _metallic_roughness(
        self, found: dict[str, tuple[Image, Map]], definition: Definition
    ) -> Texture | None:
        rough, metal = found.get("map_pr") or found.get("map_ns"), found.get("map_pm")
        if not (given := [each for each in (rough, metal) if each]):
            return None
        exponent = (
            (definition.number("ns", 0) or GREATEST_EXPONENT) if rough and "map_pr" not in found else None
        )
        channels = (each and _channel(*each) for each in (rough, metal))
        mixed = self._make(_packed, _largest(*(image for image, _ in given)), *channels, exponent)
        return self._texture(mixed, *(line for _, line in given))

    def _make(self, recipe: Callable[..., NDArray[np.uint8]], like: Image, *ingredients: object) -> Image:
        """`recipe(shape, *ingredients)`, as an image of the size of `like`."""
        key, (width, height) = (recipe, *ingredients), like.size
        if key not in self._made:
            self._pixels += width * height
            if self._pixels > MAX_PIXELS:
                raise ValueError(f"the textures made from the maps pass the limit of {MAX_PIXELS:,} pixels")
            self._made[key] = Image(recipe((height, width), *ingredients))
        return self._made[key]

    def _texture(self, image: Image, line: Map, *others: Map) -> Texture:
        """Placed by the options on `line`. `others` are the lines of maps that share the image."""
        if any(_placement(other) != _placement(line) for other in others):
            self._source.leave_out("a separate -s or -o for opacity and metalness maps")
        if line.numbers("mm", 0, 1) != (0, 1) or any(line.numbers("t", 0, 0)):
            self._source.leave_out("the map options -mm and -t")
        scale_u, scale_v, offset_u, offset_v = placement = _placement(line)
        # The options apply to a v that points up, and the mesh's points down.
        transform = [[scale_u, 0.0, offset_u], [0.0, scale_v, 1 - scale_v - offset_v], [0.0, 0.0, 1.0]]
        return Texture(
            image,
            wrap="clamp" if line.options.get("clamp") == ["on"] else "repeat",
            anisotropy=FILE_ANISOTROPY,
            transform=None if placement == (1, 1, 0, 0) else transform,
        )


def _placement(line: Map) -> tuple[float, ...]:
    return *line.numbers("s", 1, 1), *line.numbers("o", 0, 0)


def _channel(image: Image, line: Map, default: str = "l") -> _Channel:
    return _Channel(image, line.options.get("imfchan", [default])[0])


def _largest(*images: Image | None) -> Image:
    return max(filter(None, images), key=lambda image: image.size[0] * image.size[1])


def _as_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    if values.dtype.kind == "f":
        return np.asarray(np.clip(values, 0, 1) * 255 + 0.5, np.uint8)
    return np.asarray(values >> 8 if values.dtype == np.uint16 else values, np.uint8)


def _stretched(values: NDArray[np.uint8], shape: tuple[int, int]) -> NDArray[np.uint8]:
    if values.shape[:2] == shape:
        return values
    import PIL.Image

    return np.asarray(PIL.Image.fromarray(values).resize(shape[::-1], PIL.Image.Resampling.BILINEAR))


def has_alpha(image: Image) -> bool:
    return image.pixels.shape[2] == 4 and bool(_as_bytes(image.pixels[..., 3]).min() < 255)


def _is_normal_map(image: Image) -> bool:
    """Tangent-space normals point up on the whole, which is the colour (128, 128, 255)."""
    width, height = image.size
    red, green, blue = _as_bytes(image.pixels[:: 1 + height // 64, :: 1 + width // 64, :3]).mean(axis=(0, 1))
    # Not the colour itself but its hue, as the space between an atlas's islands may be black.
    return bool(blue > 1.3 * max(red, green) and min(red, green) > 0.6 * max(red, green))


def _with_alpha(shape: tuple[int, int], color: Image | None, opacity: _Channel) -> NDArray[np.uint8]:
    pixels = np.full((*shape, 4), 255, np.uint8)
    if color is not None:
        pixels[..., :3] = _stretched(_as_bytes(color.pixels[..., :3]), shape)
    pixels[..., 3] = _stretched(opacity.values(), shape)
    return pixels


def _packed(
    shape: tuple[int, int], rough: _Channel | None, metal: _Channel | None, exponent: float | None
) -> NDArray[np.uint8]:
    """Roughness in green and metalness in blue. If there is an `exponent`, `rough` holds shares of that."""
    pixels = np.full((*shape, 3), 255, np.uint8)
    for place, channel in (1, rough), (2, metal):
        if channel is not None:
            pixels[..., place] = _stretched(channel.values(), shape)
    if exponent is not None:
        pixels[..., 1] = _as_bytes(roughness_of(np.linspace(0, min(exponent, GREATEST_EXPONENT), 256)))[
            pixels[..., 1]
        ]
    return pixels


def _normals_of_heights(shape: tuple[int, int], channel: _Channel) -> NDArray[np.uint8]:
    """By central differences, which wrap round as the texture does."""
    heights = channel.values() * np.float32(shape[1] * _BUMP_HEIGHT / 255 / 2)
    right = np.roll(heights, 1, axis=1) - np.roll(heights, -1, axis=1)
    up = np.roll(heights, -1, axis=0) - np.roll(heights, 1, axis=0)
    half = 0.5 / np.sqrt(right * right + up * up + 1)
    return np.stack([_as_bytes(part * half + 0.5) for part in (right, up, 1)], axis=2)
